"""The methods of a deconvolution."""

from exprlab._data.facts import Matched
from exprlab.mixture.result import Unmixing
from exprlab.report.methods import mixture_groups
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import counted, listed, percent, quoted

_HUBER = "Huber regression (tuning constant 1.345; Huber 1964)"
_ESTIMATORS = {
    "shrunken": (
        "least squares, shrunk by empirical Bayes towards the other types and constrained to be "
        "positive"
    ),
    "least-squares": "least squares",
    "nnls": "non-negative least squares",
    "huber": f"{_HUBER}, with residuals scaled by leverage",
    "huber-rlm": _HUBER,
}
_INTERVALS = {
    "moderated": "t intervals from variances moderated by empirical Bayes",
    "pooled": "Gaussian intervals from the variance pooled over genes of similar expression",
    "bootstrap": (
        "percentile intervals from resampling leverage-corrected residuals among genes of "
        "similar expression"
    ),
}


def write(result: Unmixing, draft: Draft) -> None:
    n_samples, n_types = result.fractions.shape
    normalized = any(isinstance(fact, Matched) for fact in result.provenance.facts)
    raw = "" if normalized else ", without normalization between them,"
    names = "" if result.known == "nothing" else f" ({quoted(*result.fractions.columns)})"
    draft.add(
        f"For deconvolution, {counted(n_samples, 'sample')} {'was' if n_samples == 1 else 'were'} "
        f"modelled on the linear scale{raw} as mixtures of {counted(n_types, 'cell type')}{names}.",
        *_number(result),
        *(_by_signature(result) if result.known == "signature" else _fractions(result)),
        _profiles(result),
    )
    mixture_groups.write(result, draft)


def _level(result: Unmixing) -> str:
    return percent(result.provenance.parameters["confidence"])


def _number(result: Unmixing) -> list[str]:
    if result.selection.empty:
        return []
    if result.known != "nothing":
        return [
            "Other sets of types were compared by the error of predicting each sample from the "
            "rest, with the fractions held fixed."
        ]
    chosen = result.provenance.parameters["types"] == "auto"
    return [
        "Numbers of types were compared by leaving out one sample at a time, with composition "
        "learned from half of the genes and tested on the other half.",
        "The smallest number that removed 98% of the removable squared error was chosen, not "
        "counting weak patterns that followed the genes’ brightness."
        if chosen
        else "The number that was used had been set beforehand.",
    ]


def _by_signature(result: Unmixing) -> list[str]:
    yields = result.provenance.parameters["yields"]
    per_cell = listed(f"{quoted(name)} {value:g}" for name, value in yields.items())
    return [
        f"Each sample was fitted to a signature of {len(result.profiles):,} genes by non-negative "
        "Huber regression (Huber 1964) with a ridge penalty, and the amounts were scaled to sum "
        "to one.",
        "The worse a sample matched the signature, the more its fit rested on relative errors "
        "and on the genes that differed most between types, above a constant background.",
        "Genes at over four times the level of their brightest type were set aside.",
        "Fractions were converted to shares of cells by the types’ relative RNA yields "
        f"({per_cell})."
        if yields
        else "Fractions were shares of the RNA signal, not of cells.",
        f"Their {_level(result)} intervals added misfit, and error in each type’s scale, to a "
        "sandwich estimate of the variance over genes.",
    ]


def _fractions(result: Unmixing) -> list[str]:
    if len(result.measured):
        return [
            "The measured fractions were refined by alternating least squares for profiles and "
            "fractions; of the equally good solutions, the closest to the measurements was taken."
        ]
    if result.known == "fractions":
        return ["The measured fractions were scaled to sum to one, and taken as exact."]
    if result.anchors.empty:
        return []
    misfit = ", and allowed for error in each type’s scale and in the purity of its genes"
    misfit *= result.provenance.parameters["misfit"]
    source = f"its marker genes ({len(result.anchors):,} in all)"
    if result.known == "nothing":
        source = (
            "the genes at its corner of the simplex that the mean-scaled genes filled "
            f"({len(result.anchors):,} in all)"
        )
    return [
        f"Each type’s fractions were taken as proportional to the expression of {source}, and "
        "scaled to sum to one; they were shares of the RNA signal, not of cells.",
        f"Their {_level(result)} intervals came from reweighting those genes at random{misfit}."
        if result.anchors["type"].value_counts().min() > 1
        else "",
    ]


def _profiles(result: Unmixing) -> str:
    if result.known == "signature" or result.profiles.empty:
        return ""
    options = result.provenance.parameters
    widened = ", widened for mixing that was not quite linear" * options["misfit"]
    return (
        "Each gene’s expression in the pure types was estimated from the fractions by "
        f"{_ESTIMATORS[options['method']]}, with {_level(result)} "
        f"{_INTERVALS[options['interval']]}{widened}."
    )
