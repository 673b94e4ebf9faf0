"""The methods of wavelet analysis."""

from exprlab.wavelet import CurveAnova, WaveletAnalysis

_DENOISING = {
    "adaptive": (
        "scaling each coefficient by the share of its neighbourhood's energy that exceeds twice "
        "the noise variance, which was estimated from fourth differences"
    ),
    "hard": "hard thresholding at the universal threshold",
    "soft": "soft thresholding at the universal threshold",
}


def _sections_methods(result: WaveletAnalysis) -> str:
    shrinkage, parameters = result.shrinkage, result.provenance.parameters
    methods = (
        "Log2 expression was decomposed by the maximal-overlap discrete wavelet transform "
        f"({shrinkage.bank.name} filter, {shrinkage.levels} levels). Wavelet variances were "
        "estimated from the coefficients that touch neither an end nor a missing value, with "
        f"{100 * parameters['confidence']:g}% {parameters['interval']} intervals, and genes were "
        f"ranked by their variance at level {result.cycle_level} (periods of "
        f"{result.band(result.cycle_level)}). Series were denoised by "
        f"{_DENOISING[shrinkage.threshold]}, with their ends "
        f"{'mirrored' if shrinkage.boundary == 'mirror' else 'wrapped round'}."
    )
    if not result.series.even:
        methods += " The uneven times were transformed in their order, without interpolation."
    return methods


def _anova_methods(result: WaveletAnalysis, anova: CurveAnova) -> str:
    null = (
        "permutations of whole curves"
        if anova.smallest_p
        else "simulated Gaussian curves, with variances moderated across genes and outlying times "
        "down-weighted"
    )
    methods = (
        "Groups of replicate curves were compared in the wavelet domain. Group effects were "
        "standardized by the noise variance of each octave of frequency; the sum of their squared "
        f"coefficients that passed the universal threshold was referred to {null}. P-values were "
        "adjusted by the Benjamini–Hochberg method."
    )
    if anova.inflation > 1:
        methods += (
            f" Before that, their logs were divided by {anova.inflation:.2f}, the inflation found "
            "in mock comparisons among replicates."
        )
    return methods


def paragraphs(result: WaveletAnalysis) -> list[str]:
    return [
        _sections_methods(result),
        *([] if result.anova is None else [_anova_methods(result, result.anova)]),
    ]
