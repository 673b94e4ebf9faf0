"""The methods of a comparison of groups of mixtures."""

from exprlab.mixture.fraction_tests import FDR
from exprlab.mixture.result import Unmixing
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import (
    BH,
    allowing_for,
    group_sizes,
    modelled,
    named,
    quoted,
    terms,
)


def write(result: Unmixing, draft: Draft) -> None:
    if result.fraction_tests.empty:
        return
    tested, subjects = named(result, "tested"), named(result, "subject")
    # In a study, the model is that of its test for differences, which has been described.
    model = "with the same design as for the genes"
    if tested:
        model = f"on {quoted(*tested)}, {group_sizes(result.labels)}{allowing_for(terms(result))}"
    draft.add(
        f"Fractions were compared by a linear model of their arcsine square roots {model}.",
        "The share of each sample that the signature did not explain was tested likewise."
        if len(result.absolute)
        else "",
        f"Samples of the same {quoted(*subjects)} were averaged within a group."
        if subjects
        else "",
        "Each p-value was the larger of that of a t test and that from permuting the residuals "
        f"of the model without the contrast, and was adjusted over the types by {BH}.",
        "Because the unexplained share differed between samples or groups, genes were fitted to "
        "each type’s share of the whole sample."
        if result.shares is result.absolute
        else "",
        *_composition(result, own_test=bool(tested)),
        *_within_types(result),
    )


def _composition(result: Unmixing, *, own_test: bool) -> list[str]:
    if result.composition.empty:
        return []
    test = " in moderated t tests of their normalized log2 values (Smyth 2004)" * own_test
    return [
        f"Genes that differed at q < {FDR}{test} were refitted with the fractions as covariates, "
        "starting with the types that differed most and using up to a third of the residual "
        "degrees of freedom.",
        "Composition was taken to explain a gene if the change that it predicted was significant "
        "and over half of the whole, and the rest was not significant or under a quarter.",
    ]


def _within_types(result: Unmixing) -> list[str]:
    if result.differences.empty:
        return []
    options = result.provenance.parameters
    others = ", without the covariates" if terms(result) else ""
    if "covariates within types" in modelled(result):
        others = ", beside the same covariates"
    tests = "moderated t tests (Smyth 2004)" if options["moderated"] else "ordinary t tests"
    sentences = [
        f"Differences from {quoted(options['baseline'])} within each cell type were tested by "
        "regressing linear expression on the fractions and their interactions with "
        f"group{others}, with "
        f"{tests} and the same adjustment within each type and group."
    ]
    if options["moderated"]:
        sentences += [
            "Values were weighted by their expected noise, and the tests allowed for the "
            "samples’ brightness and, where the genes showed them, for curvature in the "
            "fractions and hidden factors.",
            "A type’s genes were called only if its Simes test passed the same adjustment over "
            "the types.",
        ]
    if "refined fractions" in modelled(result):
        sentences.append(
            "For these tests, the estimated fractions were refined on the genes that a first "
            "round of tests found unchanged."
        )
    return sentences
