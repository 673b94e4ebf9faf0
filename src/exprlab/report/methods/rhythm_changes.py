"""The methods of a comparison of rhythms."""

from exprlab.report.methods.draft import Draft
from exprlab.report.methods.rhythms import ESTIMATED, ROBUST_TEST
from exprlab.report.methods.wording import (
    CORRECTIONS,
    allowing_for,
    counted,
    group_sizes,
    modelled,
    quoted,
    sampling,
    terms,
    untested,
)
from exprlab.rhythm.changes import RhythmChanges
from exprlab.rhythm.result import Q_LIMIT

_EXTRAS = {
    "trend": "a linear trend in each condition",
    "second harmonic": "a second harmonic shared by all conditions",
}


def write(result: RhythmChanges, draft: Draft) -> None:
    options, period = result.provenance.parameters, result.period.describe(result.data.time_unit)
    extras = [text for what, text in _EXTRAS.items() if what in modelled(result)]
    sizes = group_sizes(result.conditions[label] for label in result.labels)
    draft.add(
        f"Rhythms were compared between the levels of {quoted(options['compare'])}, {sizes}, in "
        f"{counted(result.overall['p_value'].count(), 'gene')} over {sampling(result)}.",
        untested(result.overall["status"]),
        "Each gene’s log2 values were fitted with a mean, a sine and a cosine for each "
        f"condition, at a period of {period}{allowing_for(terms(result, result.terms) + extras)}.",
        f"That period was {ESTIMATED}." if result.period.source == "estimated" else "",
        "Counts were given precision weights (voom; Law et al. 2014)."
        if result.data.origin.kind == "counts" and result.weighted
        else "",
        f"Each condition’s wave was compared with that of {quoted(result.conditions[0])} by an F "
        "test, with variances moderated by empirical Bayes (Smyth 2004).",
        "Where the genes showed them, the test allowed for conditions of unequal noise, for "
        "noise that was correlated over time or between replicates, for hidden factors, and for "
        "a difference that most genes shared.",
        f"The p-values for a difference were adjusted by {CORRECTIONS[options['fdr']]}, weighted "
        "towards rhythmic genes.",
        f"Genes with q < {Q_LIMIT} were classed as having gained, lost or altered a rhythm, by "
        "which conditions had a wave.",
        "The others were classed as the same if a one-sided test at 5% put the two waves within "
        "two thirds of their mean’s amplitude of each other, as arrhythmic if there was no sign "
        "of a wave and a twofold swing was ruled out, and otherwise as undecided.",
        "The 95% intervals of differences came from the t distribution for means, the delta "
        "method with an allowance for bias for amplitudes, and the likelihood ratio for peak "
        "times.",
    )
    draft.describe(result.gene_sets)
    if result.rhythms:
        draft.add(
            f"Each condition that had enough samples ({quoted(*result.rhythms)}) was also "
            "prepared and tested for rhythms on its own, at the same period and with the same "
            "correction.",
            *ROBUST_TEST,
        )
