"""The methods of marker selection."""

from exprlab.markers.preprocessing import Preprocessing
from exprlab.markers.result import CROSS_VALIDATION, TEST, Markers
from exprlab.markers.tables import MIN_CORRELATION
from exprlab.normalize.options import MIN_COUNT
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import counted, group_sizes, listed, named, quoted, terms


def write(result: Markers, draft: Draft) -> None:
    model, n_candidates = result.model, result.table["prior"].count()
    sizes = f": {group_sizes(result.outcome)}" if model.classes else ""
    unused = result.predictions["sample"][result.predictions["role"] == "left out"]
    fewer = " or, if fewer, in as many as the smallest class had" if model.classes else ""
    draft.add(
        f"Markers of {quoted(model.column)} were selected among {counted(n_candidates, 'gene')} "
        f"by Bayesian variable selection, in {len(result.outcome):,} training samples{sizes}.",
        f"Candidates needed a count of at least {MIN_COUNT}, scaled to the median library size, "
        f"in a fifth of those samples{fewer}."
        if model.preprocessing.scale == "counts"
        else "",
        "Labelled samples that were alone in their class, or lacked values, were not used for "
        f"training ({listed(unused)})."
        if len(unused)
        else "",
        describe_preprocessing(model.preprocessing),
        "Repeated samples of a subject were averaged for the selection."
        if "subject" in result.predictions
        else "",
        *_model(result),
        _sampling(result),
        "The Bayes factor against a model without genes was below 10."
        if result.beyond_chance is False
        else "",
        "Genes were grouped as substitutes if they correlated with the group’s most probable "
        f"gene (|r| ≥ {MIN_CORRELATION}) and entered the model together with the group less often "
        "than expected under independence.",
    )
    draft.add(*_predictions(result))


def describe_preprocessing(learned: Preprocessing) -> str:
    """Say how a model prepares each sample."""
    generalized = f"by a generalized logarithm (offset {learned.offset:.4g})"
    steps = {
        "counts": [f"its counts were converted to log2 counts per million {generalized}"],
        "linear": [
            f"its values were converted to log2 {generalized if learned.offset else ''}".strip()
        ],
        "log2": [],
    }[learned.scale] + ["it was centred and scaled"] * learned.scale_samples
    alone = f"Each sample was prepared on its own, from the values as measured{': ' * bool(steps)}"
    return (
        f"{alone}{listed(steps)}; each gene was then standardized by its mean and standard "
        "deviation in the training samples."
    )


def _model(result: Markers) -> list[str]:
    options, classes = result.provenance.parameters, result.model.classes
    prior, kind = result.table["prior"].dropna(), "linear, with a g-prior (g = n; Zellner 1986)"
    if classes:
        slab = f"{options['slab']:g}"
        if options["slab_spread"]:
            slab = (
                f"c, itself log-normal with median {slab} and a standard deviation of "
                f"{options['slab_spread']:g} in its logarithm"
            )
        link = "probit" if len(classes) == 2 else "multinomial logit"
        kind = f"a {link} regression whose coefficients had normal priors of variance {slab}"
    priors = ""
    if options["priors"]:
        priors = f"Prior probabilities were supplied for {counted(len(options['priors']), 'gene')}."
    elif prior.nunique() > 1:
        priors = "The least variable genes had a tenth of the others’ prior probability."
    always = terms(result, named(result, "covariate", "batch"))
    return [
        f"The model was {kind}.",
        f"Every model included {listed(always)}." if always else "",
        "The prior mean number of genes in the model was "
        f"{prior.sum():.3g}{', with a beta prior on their rate' if options['learn_size'] else ''}.",
        priors,
    ]


def _sampling(result: Markers) -> str:
    options, classes = result.provenance.parameters, result.model.classes
    if result.agreement is None:
        integrated = ", with the coefficients integrated out by importance sampling"
        return f"All sets of genes were enumerated{integrated if classes else ''}."
    collapsed = options["sampler"] == "collapsed" or not classes
    coupled = f" of {options['chains']} Metropolis-coupled chains" if options["chains"] > 1 else ""
    return (
        "Sets of genes were sampled by Metropolis–Hastings add, drop and swap moves, with the "
        f"coefficients {'integrated out' if collapsed else 'sampled too'}, in {options['runs']} "
        f"independent runs{coupled}; after {result.agreement.proposals:,} proposals, the largest "
        "Monte Carlo standard error of an inclusion probability was "
        f"{result.agreement.largest_error:.2g}."
    )


def _predictions(result: Markers) -> list[str]:
    model, roles = result.model, result.predictions["role"]
    sentences = [f"Predictions were averaged over {len(model.draws):,} posterior draws."]
    if n_dense := model.dense.n_genes:
        sentences.append(
            "Beside the selected genes, these draws held a ridge regression score over "
            f"{n_dense:,} genes, whose coefficient was fitted on cross-validated scores."
        )
    if model.effects.batches.size:
        sentences.append("The patterns of the training batches were regressed out of each sample.")
    if model.covariates:
        sentences.append("The predictions used the covariates as well as the genes.")
    if n_tested := int((roles == TEST).sum()):
        sentences.append(
            f"Accuracy was measured on {counted(n_tested, 'test sample')} that took no part in "
            "filtering, scaling or selection."
        )
    if (roles == CROSS_VALIDATION).any():
        folds = result.provenance.parameters["folds"]
        whole = "of whole subjects, " if "subject" in result.predictions else ""
        by = (
            f"defined by {quoted(folds)}"
            if isinstance(folds, str)
            else f"{whole}balanced on the outcome"
        )
        sentences.append(
            f"Cross-validation used {result.predictions['fold'].nunique()} folds {by}; filtering, "
            "scaling and selection were repeated without each fold."
        )
    return sentences
