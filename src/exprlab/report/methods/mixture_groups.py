"""The methods of mixture groups."""

from exprlab.mixture.result import Unmixing


def _fraction_tests_methods(result: Unmixing) -> str:
    return (
        "Fractions were compared between groups by a linear model of their arcsine square roots, "
        "with any covariates, and with each subject averaged within its group. Each p-value is the "
        "larger of a t-test's and that from permuting the residuals of the model without the "
        "contrast, with Benjamini–Hochberg correction over the types."
    )


def _composition_methods(result: Unmixing) -> str:
    return (
        "Genes that differed at a 5% false discovery rate were refitted with the fractions as "
        "covariates. Composition was taken to explain a gene if the change that it predicted was "
        "significant and over half of the whole, and the rest not significant or under a quarter."
    )


def _within_types_methods(result: Unmixing) -> str:
    options, _tests = result.provenance.parameters, result.differences
    methods = (
        f"Differences from {options['baseline']} within each cell type were tested by regressing "
        "linear expression on the fractions and their interactions with group, with "
        f"{'moderated' if options['moderated'] else 'ordinary'} t-tests and Benjamini–Hochberg "
        "correction within each type and group."
    )
    if options["moderated"]:
        methods += (
            " Values were weighted by their expected noise, and curvature in the fractions and "
            "hidden factors were allowed for where the genes showed them. A type's genes were "
            "called only if its Simes test passed the same correction over the types."
        )
    return methods


def paragraphs(result: Unmixing) -> list[str]:
    return [
        text(result)
        for text, table in (
            (_fraction_tests_methods, result.fraction_tests),
            (_composition_methods, result.composition),
            (_within_types_methods, result.differences),
        )
        if len(table)
    ]
