"""The methods of a test for change over time."""

from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import (
    CORRECTIONS,
    allowing_for,
    counted,
    group_sizes,
    listed,
    modelled,
    named,
    quoted,
    sampling,
    terms,
    untested,
)
from exprlab.timecourse.result import Q_LIMIT, TimeCourse


def write(result: TimeCourse, draft: Draft) -> None:
    options, each = result.provenance.parameters, " in each condition" * bool(result.conditions)
    curve = (
        f"a natural cubic spline in the rank of the times, with {result.n_terms} degrees of freedom"
    )
    if result.n_terms + 1 == result.data.samples["time"].nunique():
        curve = "a mean for each time"
    draft.add(
        f"Change over time was tested in {counted(result.table['p_value'].count(), 'gene')}, over "
        f"{sampling(result)}.",
        _conditions(result),
        untested(result.table["status"]),
        f"Each gene’s log2 values were fitted{each} with {curve}{allowing_for(terms(result))}.",
        "Counts were given precision weights (voom; Law et al. 2014)."
        if "weights" in modelled(result)
        else "",
        "The fit was tested against no change by an F test, with variances moderated by "
        "empirical Bayes (Smyth 2004).",
        _differences(result),
        _allowances(result),
        f"The p-values of each test were adjusted by {CORRECTIONS[options['fdr']]}, and genes "
        f"with q < {Q_LIMIT} were called.",
        _clusters(result),
    )
    for part in (result.gene_sets, result.motifs, result.regulators):
        draft.describe(part)


def _conditions(result: TimeCourse) -> str:
    if not result.conditions:
        return ""
    sizes = group_sizes(result.conditions[label] for label in result.labels)
    return f"The conditions were the levels of {quoted(*named(result, 'tested'))}: {sizes}."


def _differences(result: TimeCourse) -> str:
    if not result.conditions:
        return ""
    if "common start" in modelled(result):
        return (
            f"The samples of time 0, counted with {quoted(result.conditions[0])}, were taken as "
            "the common start of all conditions, and any difference between conditions was "
            "tested against one common curve."
        )
    if modelled(result) & {"subjects", "autocorrelation"}:
        return (
            "An interaction of condition and time was tested against parallel curves, and any "
            "difference between conditions by Simes’s combination of that test with one of their "
            "mean levels."
        )
    return (
        "Any difference between conditions was tested against one common curve, and an "
        "interaction of condition and time against parallel curves."
    )


def _allowances(result: TimeCourse) -> str:
    texts = {
        "subjects": (
            f"a correlation between samples of the same {quoted(*named(result, 'subject'))} "
            "(Smyth et al. 2005)"
        ),
        "autocorrelation": "autocorrelation of the noise over time",
        "common shift": "a shift that most genes shared",
        "hidden factors": "hidden factors estimated from the residuals",
    }
    found = [text for what, text in texts.items() if what in modelled(result)]
    return f"The tests allowed for {listed(found)}." if found else ""


def _clusters(result: TimeCourse) -> str:
    if not (count := result.table["cluster"].nunique()):
        return ""
    given = result.provenance.parameters["clusters"]
    until = "" if given else ", which stopped when no cluster had two distinct halves"
    return (
        f"The genes that changed over time were grouped into {counted(count, 'cluster')} by the "
        f"correlation of their fitted curves, with bisecting k-means{until}."
    )
