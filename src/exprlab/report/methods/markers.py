"""The methods of markers."""

from exprlab.markers.result import CROSS_VALIDATION, TEST, Markers
from exprlab.markers.tables import MIN_CORRELATION

_SUBSTITUTES = (
    f"Genes were grouped as substitutes if they correlated with the group's most probable gene "
    f"(|r| ≥ {MIN_CORRELATION}) and entered the model together with the group less often than "
    "expected under independence."
)


def _model_methods(result: Markers) -> str:
    """Describe the model and its priors."""
    options, classes = result.provenance.parameters, result.model.classes
    prior = result.table["prior"].dropna()
    kind = "a linear model with Zellner's g-prior (g = n)"
    if classes:
        slab = f"{options['slab']:g}"
        if options["slab_spread"]:
            slab = (
                f"c, where log c is normal with mean log {slab} and SD {options['slab_spread']:g}"
            )
        link = "probit" if len(classes) == 2 else "multinomial logit"
        kind = f"a {link} model whose coefficients have normal priors of variance {slab}"
    sentences = [
        f"Markers of '{result.model.column}' were selected among {len(prior):,} genes in "
        f"{len(result.outcome):,} samples by Bayesian variable selection, in {kind}.",
        f"The prior expected {prior.sum():.3g} genes in the model"
        + (", with a Beta prior on their rate." if options["learn_size"] else "."),
    ]
    if options["priors"]:
        sentences.append(f"Prior probabilities were given for {len(options['priors']):,} genes.")
    elif prior.nunique() > 1:
        sentences.append("The least variable genes had a tenth of the others' prior probability.")
    if options["covariates"]:
        sentences.append(f"Every model included {', '.join(options['covariates'])}.")
    if batches := [column.name for column in result.provenance.design if column.role == "batch"]:
        sentences.append(f"Genes were selected beside the batches in {', '.join(batches)}.")
    if "subject" in result.predictions:
        sentences.append("A subject's repeated samples were averaged before the selection.")
    if result.agreement is None:
        integrated = ", with coefficients integrated out by importance sampling" if classes else ""
        sentences.append(f"All gene sets were enumerated{integrated}.")
    if result.beyond_chance is False:
        sentences.append("The Bayes factor against a model without genes was below 10.")
    return " ".join(sentences)


def _sampling_methods(result: Markers) -> str:
    """Describe the runs."""
    assert result.agreement is not None
    options = result.provenance.parameters
    collapsed = options["sampler"] == "collapsed" or not result.model.classes
    coupled = f" of {options['chains']} Metropolis-coupled chains" if options["chains"] > 1 else ""
    return (
        f"Gene sets were sampled by Metropolis–Hastings add, drop and swap moves, "
        f"with the coefficients {'integrated out' if collapsed else 'sampled too'}, in "
        f"{options['runs']} independent runs{coupled}. After {result.agreement.proposals:,} "
        "proposals, the largest Monte Carlo standard error of an inclusion probability was "
        f"{result.agreement.largest_error:.4f}."
    )


def _prediction_methods(result: Markers) -> str:
    """Describe how samples were predicted, and kept apart from the training."""
    roles, folds = result.predictions["role"], result.provenance.parameters["folds"]
    sentences = [f"Predictions were averaged over {len(result.model.draws):,} posterior draws."]
    if n_dense := result.model.dense.n_genes:
        sentences.append(
            f"Beside the gene sets, these draws held a ridge regression score over {n_dense:,} "
            "genes, whose coefficient was fitted on cross-validated scores."
        )
    if result.model.effects.batches.size:
        sentences.append("The patterns of the training batches were regressed out of each sample.")
    if result.model.covariates:
        sentences.append("They used the covariates as well as the genes.")
    if (roles == TEST).any():
        sentences.append(
            f"{(roles == TEST).sum():,} test samples took no part in scaling or selection."
        )
    if (roles == CROSS_VALIDATION).any():
        by = f"defined by '{folds}'" if isinstance(folds, str) else "balanced on the outcome"
        if "subject" in result.predictions and not isinstance(folds, str):
            by = f"of whole subjects, {by}"
        sentences.append(
            f"Cross-validation used {result.predictions['fold'].nunique()} folds {by}; filtering, "
            "scaling and selection were repeated without each fold."
        )
    return " ".join(sentences)


def paragraphs(result: Markers) -> list[str]:
    return [
        _model_methods(result),
        _SUBSTITUTES,
        _prediction_methods(result),
        *([] if result.agreement is None else [_sampling_methods(result)]),
    ]
