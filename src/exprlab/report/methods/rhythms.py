"""The methods of rhythms."""

from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.report.methods.kinds import paragraphs_of
from exprlab.rhythm.result import Q_LIMIT, Rhythms

_TESTS = {
    "robust": (
        "A wave, as peaked and as fading as those of the best genes, was fitted by generalized "
        "least squares to a mix of each gene's values and ranks, and tested against simulated "
        "series. The distributions over genes of the variance and, where the times allowed, of "
        "first-order autocorrelation were estimated from the residuals, and each gene's p-value "
        "was averaged over its posterior."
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
    if result.n_one_off:
        sentences.append("Genes that a single pulse explained better were not called.")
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


def paragraphs(result: Rhythms) -> list[str]:
    return [] if result.untested else [methods_paragraph(result), *paragraphs_of(result.gene_sets)]
