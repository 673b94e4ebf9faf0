"""The methods of differences."""

from exprlab._data.provenance import Role
from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.differential.result import Differences
from exprlab.report.methods.kinds import paragraphs_of


def _named(result: Differences, *roles: Role) -> list[str]:
    return [column.name for column in result.provenance.design if column.role in roles]


def _methods(result: Differences) -> str:
    options = result.provenance.parameters
    repeated = ""
    if result.correlation is not None:
        repeated = (
            f" Samples of one subject shared a correlation of {result.correlation:.2f} "
            "(Smyth et al. 2005)."
        )
    terms = _named(result, "tested") or ["the samples in the two channels"]
    terms += _named(result, "covariate", "batch", "block") + ["dye"] * options["dye_effect"]
    formula = f" ({options['formula']})" if options["formula"] else ""
    asked = {
        "Fold changes were centred on their mode. ": result.shifts.any(),
        "Errors were enlarged where a comparison rested on noisier samples than the rest. ": (
            options["method"] == "auto"
        ),
        f"A second test allowed for {result.n_hidden_factors} factors of the residuals, and the "
        "two p-values were combined by a weighted harmonic mean. ": result.n_hidden_factors,
        f"The null hypothesis was a log2 fold change within ±{options['min_change']:g}. ": (
            options["min_change"]
        ),
    }
    weights = (
        ", with precision weights from the mean–variance trend of the counts (Law et al. 2014)"
    )
    return (
        f"A linear model with terms for {', '.join(terms)}{formula} was fitted to each gene's "
        f"log2 values{weights if len(result.count_trend) else ''}.{repeated} Residual variances "
        "were moderated by empirical Bayes (Smyth 2004) towards "
        f"{'a spline in mean expression' if result.trended else 'a common value'}, with "
        f"{result.prior_df:.3g} prior degrees of freedom. Comparisons were tested by moderated t "
        f"statistics. {''.join(filter(asked.get, asked))}P-values were adjusted within each "
        f"comparison by the {CORRECTION_NAMES[options['fdr']]} method."
    )


def paragraphs(result: Differences) -> list[str]:
    return [_methods(result), *paragraphs_of(result.gene_sets)]
