"""The methods paragraph of rhythm detection."""

from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.rhythm.result import Q_LIMIT, Rhythms

_TESTS = {
    "robust": (
        "A sine and a cosine were fitted to each gene's ranks (its values, if fewer than eight) by "
        "generalized least squares. Where the times allowed, the distribution of first-order "
        "autocorrelation over genes was estimated from the residuals, and each gene's p-value was "
        "averaged over its posterior. Nulls came from simulated series."
    ),
    "spectrum": (
        "Each gene was tested by the g statistic of its rank-based spectrum (Ahdesmäki et al. "
        "2005), against simulated series or permutations of its own values."
    ),
    "fisher": "Each complete series was tested by Fisher's exact g test on its periodogram.",
    "fourier": "A sine and a cosine were fitted to each gene by least squares, with an F test.",
    "regression": (
        "A sine and a cosine were fitted to each gene by robust regression with Tukey's biweight, "
        "and tested against permutations of its values (after Ahdesmäki et al. 2007)."
    ),
    "jtk": "Each gene was tested by JTK_CYCLE (Hughes et al. 2010), with its exact null.",
    "lomb-scargle": (
        "Each gene was tested by the peak of its Lomb–Scargle periodogram, against simulated "
        "Gaussian noise."
    ),
}


def methods_paragraph(result: Rhythms) -> str:
    """Describe the analysis as it was run."""
    parameters = result.provenance.parameters
    sentences = [_TESTS[result.method], _period(result)]
    if terms := [*(["a linear trend"] if result.trend else []), *result.terms]:
        sentences.append(f"The analysis allowed for {' and '.join(terms)}.")
    if parameters["moderated"]:
        sentences.append("Variances were moderated by empirical Bayes (Smyth 2004).")
    weights = ", with weights that favour variable genes" if result.method == "robust" else ""
    sentences.append(
        f"P-values were adjusted by the {CORRECTION_NAMES[result.fdr]} method{weights}, and genes "
        f"with q < {Q_LIMIT} were called rhythmic."
    )
    if result.method == "robust":
        sentences.append(
            "Amplitude and peak time come from a Huber fit to the log2 values, and genes were "
            "ranked by amplitude relative to noise."
        )
    return " ".join(sentences)


def _period(result: Rhythms) -> str:
    if result.period is None:
        return "All frequencies were searched."
    text = result.period.describe(result.data.time_unit)
    if result.period.is_range:
        return f"Periods from {text} were searched for each gene, and the null allowed for that."
    if result.period.source == "estimated":
        return (
            f"The period, {text}, was the one that explained most variance in the best 3% of the "
            "more variable half of the genes."
        )
    return f"The period was fixed at {text}."
