"""The methods of rhythm changes."""

from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.report.methods.kinds import paragraphs_of
from exprlab.rhythm.changes import RhythmChanges


def _sections_methods(result: RhythmChanges) -> str:
    parameters = result.provenance.parameters
    return (
        f"Log2 expression was fitted with a mean and a sine and cosine wave (period "
        f"{result.period.describe(result.data.time_unit)}) for each condition"
        + (f", allowing for {', '.join(result.terms)}" if result.terms else "")
        + (", with precision weights for counts" if result.weighted else "")
        + ". Each condition's wave was compared with the baseline's by an F-test with empirical "
        f"Bayes moderation of the variances, corrected by the "
        f"{CORRECTION_NAMES[parameters['fdr']]} method with weights that favour rhythmic genes. "
        "Genes with q < 0.05 were classed as gain, loss or altered by which conditions had a wave. "
        "Others were classed as same if a one-sided test at 5% put the waves within two thirds of "
        "their average's amplitude, as arrhythmic if no wave was shown and a twofold swing was "
        "ruled out, and otherwise as undecided. Intervals (95%) are by the t distribution for "
        "means, the delta method with an allowance for bias for amplitudes, and the likelihood "
        "ratio for peak times."
    )


def paragraphs(result: RhythmChanges) -> list[str]:
    return [_sections_methods(result), *paragraphs_of(result.gene_sets)]
