"""The methods of a search for regulators."""

from exprlab.regulators.binding import MIN_TARGETS
from exprlab.regulators.result import ACTIVE, PROBABLE, Regulators
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, allowing_for, counted, modelled, named, quoted, terms


def write(result: Regulators, draft: Draft) -> None:
    length = result.provenance.parameters.get("length")
    promoters = f"the last {length:,} bases of their promoters" if length else "their promoters"
    loadings = (
        f"the total affinity of {promoters} for each factor’s weight matrices, adjusted for GC "
        "content and length"
        if result.matrices
        else f"their weights in each factor’s regulon (of at least {MIN_TARGETS} genes)"
    )
    draft.add(
        f"The activities of {counted(len(result.table), 'transcription factor')} were estimated "
        "in each sample, by ridge regression of the centred and scaled log2 values of "
        f"{result.n_genes:,} genes on {loadings}.",
        "The matrices included motifs that were found in the same data, whose p-values are "
        "therefore too small."
        if "new motifs" in modelled(result)
        else "",
        *_tests(result),
        f"The factors’ p-values were adjusted by {BH}, and those with q < {ACTIVE} were called "
        "active.",
        "The log odds that a gene was a factor’s target added the evidence for binding to the "
        "gene’s agreement with the activity estimated without it, and targets with a probability "
        f"of at least {PROBABLE} were kept.",
    )


def _tests(result: Regulators) -> list[str]:
    others = allowing_for(terms(result))
    if result.test == "variation":
        return [
            "Activities were tested for more variation between samples than unrelated genes "
            f"would give, by a χ² test{others}."
        ]
    unit = f" {result.data.time_unit}" if result.data.time_unit else ""
    timed = "q_change" in result.table
    question = {
        "groups": (
            f"a difference{' in level or course' * timed} between the levels of "
            f"{quoted(result.design.group)}"
        ),
        "cycle": f"a cycle with a period of {result.period or 0:g}{unit}",
        "change": "a smooth change over time",
    }[result.test]
    subjects = named(result, "subject") or named(result, "series")
    return [
        f"Activities were tested for {question} by an F test{others}.",
        "They were also tested for a change over time in any group." if timed else "",
        f"Samples of the same {quoted(subjects[0])} were not counted as independent."
        if subjects
        else "",
        "The F test’s denominator was the larger of the variance expected of random genes and "
        "the factor’s residual variance, moderated by empirical Bayes (Smyth 2004).",
    ]
