"""The methods of pure profiles."""

from exprlab.mixture.result import Unmixing

_ESTIMATORS = {
    "shrunken": "an empirical Bayes estimate that shrinks the types towards each other and is "
    "constrained to be positive",
    "least-squares": "least squares",
    "nnls": "non-negative least squares",
    "huber": "Huber regression (tuning constant 1.345, scaled by each sample's leverage)",
    "huber-rlm": "Huber regression (tuning constant 1.345)",
}


_INTERVALS = {
    "moderated": "t intervals from empirical Bayes moderated variances",
    "pooled": "Gaussian intervals from the variance pooled over genes of similar expression",
    "bootstrap": "percentile intervals from resampling leverage-corrected residuals among genes "
    "of similar expression",
}


def percent(result: Unmixing) -> str:
    return f"{100 * result.provenance.parameters['confidence']:g}%"


def _profile_section_methods(result: Unmixing) -> str:
    options = result.provenance.parameters
    methods = (
        "Each gene's expression in the pure types was estimated from the fractions by "
        f"{_ESTIMATORS[options['method']]}, with {percent(result)} "
        f"{_INTERVALS[options['interval']]}."
    )
    if options["misfit"]:
        methods += " They were widened by the error that curvature in the fractions would cause."
    return methods


def paragraphs(result: Unmixing) -> list[str]:
    return (
        [_profile_section_methods(result)]
        if len(result.profiles) and result.known != "signature"
        else []
    ) + (
        [
            "Sets of cell types were compared by leaving out one sample at a time"
            + (
                (
                    ", with composition learned from "
                    "half of the genes and tested on the other half. The "
                    "number supported is the smallest "
                    "that removes 98% of the removable squared error, "
                    "not counting weak patterns that follow the brightness of the genes."
                )
                if result.known == "nothing"
                else ", with the fractions held fixed."
            )
        ]
        if len(result.selection)
        else []
    )
