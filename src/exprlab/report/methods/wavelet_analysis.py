"""The methods of a wavelet analysis."""

from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, counted, named, percent, quoted, sampling
from exprlab.wavelet.anova import MAX_PERMUTATIONS
from exprlab.wavelet.comparison import CurveAnova
from exprlab.wavelet.result import WaveletAnalysis

_DENOISING = {
    "adaptive": (
        "scaling each coefficient by the share of its neighbourhood’s energy that exceeded twice "
        "the noise variance, which was estimated from fourth differences"
    ),
    "hard": "hard thresholding at the universal threshold (Donoho and Johnstone 1994)",
    "soft": "soft thresholding at the universal threshold (Donoho and Johnstone 1994)",
}


def write(result: WaveletAnalysis, draft: Draft) -> None:
    options, shrinkage, series = result.provenance.parameters, result.shrinkage, result.series
    name, interval = shrinkage.bank.name, options["interval"].replace("gauss", "Gauss")
    replicated = series.data.samples["time"].duplicated().any()
    n_filled = int(result.ranking["n_filled"].sum())
    draft.add(
        f"The log2 values of {counted(int(series.usable.sum()), 'gene')}, over "
        f"{sampling(result)}, were decomposed by the maximal-overlap discrete wavelet transform "
        f"(Percival and Walden 2000), with the {'Haar' if name == 'haar' else name.upper()} "
        f"filter and {counted(shrinkage.levels, 'level')}.",
        "All samples of one time were averaged for this." if replicated else "",
        "" if series.even else "The uneven times were taken in order, without interpolation.",
        "Wavelet variances were estimated from the coefficients that touched neither an end nor "
        f"a missing value, with {percent(options['confidence'])} {interval} intervals, and genes "
        f"were ranked by their variance at level {result.cycle_level} (periods of "
        f"{result.band(result.cycle_level)}).",
        f"Series were denoised by {_DENOISING[shrinkage.threshold]}, with their ends "
        f"{'mirrored' if shrinkage.boundary == 'mirror' else 'wrapped round'}.",
        f"For denoising, missing values ({n_filled:,}) were interpolated linearly."
        if n_filled
        else "",
    )
    if result.anova is not None:
        _compare(result, result.anova, draft)


def _compare(result: WaveletAnalysis, anova: CurveAnova, draft: Draft) -> None:
    noise = (
        "the noise variance of each octave of frequency, moderated across genes and with "
        "outlying times down-weighted"
    )
    null = "simulated Gaussian curves"
    if result.provenance.parameters["null"] == "permutation":
        noise = "the variance of the finest octave of frequency, measured without the groups"
        null = f"up to {MAX_PERMUTATIONS:,} permutations of whole curves"
    draft.add(
        f"The replicate curves of the levels of {quoted(*named(result, 'tested'))} "
        f"({quoted(*anova.groups)}) were compared by analysis of variance in the wavelet domain, "
        f"in {counted(anova.table['p_value'].count(), 'gene')}.",
        f"Group effects were standardized by {noise}, and the sum of squares of their scaling "
        "coefficients and of the wavelet coefficients that passed the universal threshold "
        f"(Donoho and Johnstone 1994) was referred to {null}.",
        f"The logarithms of the p-values were divided by {anova.inflation:.2f}, the inflation "
        "found in mock comparisons among replicates."
        if anova.inflation > 1
        else "",
        f"P-values were adjusted by {BH}.",
    )
