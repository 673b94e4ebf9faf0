"""The methods of time course."""

from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.report.methods.kinds import paragraphs_of
from exprlab.timecourse.result import Q_LIMIT, TimeCourse


def _methods(result: TimeCourse) -> str:
    each = " in each condition" * bool(result.conditions)
    differences = (
        " Differences between conditions were tested against one common curve, and interactions "
        "against parallel curves."
    )
    return (
        f"Log2 expression was fitted{each} with a natural cubic spline of {result.n_terms} degrees "
        "of freedom in the order of the times, and tested against a constant by an F-test with "
        f"empirical Bayes moderation of the variances (Smyth 2004).{differences if each else ''} "
        f"P-values were adjusted by the {CORRECTION_NAMES[result.provenance.parameters['fdr']]} "
        f"method. Genes with q < {Q_LIMIT} were clustered by the correlation of their fitted "
        "curves, with bisecting k-means."
    )


def paragraphs(result: TimeCourse) -> list[str]:
    return [
        _methods(result),
        *(
            text
            for part in (result.gene_sets, result.motifs, result.regulators)
            for text in paragraphs_of(part)
        ),
    ]
