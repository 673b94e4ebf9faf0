"""The methods of a comparison of groups."""

import math

from exprlab.differential.result import FDR, Differences
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import (
    CORRECTIONS,
    allowing_for,
    counted,
    group_sizes,
    listed,
    named,
    quoted,
    terms,
    untested,
)


def write(result: Differences, draft: Draft) -> None:
    options, several = result.provenance.parameters, result.table["comparison"].nunique() > 1
    least = options["min_change"]
    against = (
        f", against the null hypothesis of a log2 fold change within ±{least:g} (McCarthy and "
        "Smyth 2009)"
    )
    together = (
        "their smallest p-value with Bonferroni’s correction" if least else "a moderated F test"
    )
    asked = listed(f"“{name}”" for name in result.table["comparison"].unique())
    draft.add(
        *_model(result),
        *_variances(result),
        f"{'The comparisons' if several else 'The comparison'} {asked} "
        f"{'were' if several else 'was'} tested by moderated t "
        f"statistics{against if least else ''}.",
        f"All comparisons were also tested together, by {together}." if several else "",
        *_adaptations(result),
        untested(result.overall["status"]),
        f"P-values were adjusted{' within each comparison' if several else ''} by "
        f"{CORRECTIONS[options['fdr']]}, and genes with an adjusted p-value (q) below {FDR} were "
        "called differentially expressed.",
    )
    draft.describe(result.gene_sets)


def _model(result: Differences) -> list[str]:
    options, tested = result.provenance.parameters, named(result, "tested")
    slopes = [c.name for c in result.provenance.design if c.name in tested and not c.is_label]
    others = terms(result) + ["a dye effect"] * options["dye_effect"]
    of = listed(terms(result, tested)) or "the samples in the two channels"
    sizes = group_sizes(result.labels) if slopes != tested or not tested else ""
    groups = "The groups were" if tested else "The arrays, as Cy5 / Cy3, were"
    return [
        "Differential expression was tested in "
        f"{counted(result.overall['p_value'].count(), 'gene')} by a linear model of each gene’s "
        f"log2 values on {of}{allowing_for(others)}.",
        f"The model’s formula was “{options['formula']}”." if options["formula"] else "",
        f"{groups} {sizes}." if sizes else "",
        f"Fold changes with {quoted(*slopes)} were those for one unit." if slopes else "",
    ]


def _variances(result: Differences) -> list[str]:
    sentences = []
    if len(result.count_trend):
        sentences.append(
            "Each value was weighted by the precision that the mean–variance trend of the counts "
            "predicted (voom; Law et al. 2014)."
        )
    if result.correlation is not None:
        sentences.append(
            f"Samples of the same {quoted(*named(result, 'subject'))} were treated as correlated, "
            f"with a correlation of {result.correlation:.2f} estimated from all genes (Smyth et "
            "al. 2005); a gene’s own variance between or within subjects was used where it gave "
            "a larger p-value."
        )
    if result.prior_df:
        prior = "a spline in mean expression" if result.trended else "a common value"
        weight = "infinite" if math.isinf(result.prior_df) else f"{result.prior_df:,.1f}"
        sentences.append(
            f"Residual variances were moderated by empirical Bayes towards {prior}, with {weight} "
            "prior degrees of freedom (Smyth 2004)."
        )
    return sentences


def _adaptations(result: Differences) -> list[str]:
    sentences = []
    if result.shifts.any():
        sentences.append(
            "Fold changes were measured from their mode over all genes, which was taken to "
            "represent the unchanged ones."
        )
    if result.provenance.parameters["method"] == "auto":
        sentences.append(
            "Standard errors were enlarged wherever a comparison rested on samples that were "
            "noisier than the rest."
        )
    if result.n_hidden_factors:
        sentences.append(
            f"A second test allowed for {counted(result.n_hidden_factors, 'hidden factor')} "
            "estimated from the residuals, and the two p-values were combined by a weighted "
            "harmonic mean."
        )
    return sentences
