"""The methods of a test for rhythms."""

from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import (
    CORRECTIONS,
    allowing_for,
    counted,
    sampling,
    terms,
    untested,
)
from exprlab.rhythm.result import Q_LIMIT, Rhythms
from exprlab.rhythm.robust import ONLY_RANKS_FROM, RANKS_FROM

ESTIMATED = "the one that explained most variance in the best-fitting 3% of the more variable genes"
ROBUST_TEST = (
    "The robust rhythm test fitted a cosine wave, as peaked and as damped as those of the "
    "best-fitting genes, by generalized least squares to a mix of each gene’s values and ranks "
    f"(values alone up to {RANKS_FROM} samples, ranks alone from {ONLY_RANKS_FROM}), and referred "
    "it to simulated noise.",
    "The distributions over genes of the residual variance and, where the times allowed, of "
    "first-order autocorrelation were estimated from all genes, and each gene’s p-value was "
    "averaged over its posterior.",
)


def write(result: Rhythms, draft: Draft) -> None:
    if result.untested:
        draft.add("No shared period could be estimated, so no gene was tested for a rhythm.")
        return
    others = ["a linear trend"] * result.trend + terms(result, result.terms)
    weighted = ", weighted towards genes with larger residual variance" * (
        result.method == "robust"
    )
    by = " by the robust rhythm test" * (result.method == "robust")
    draft.add(
        f"Rhythms were sought{by} in {counted(result.table['p_value'].count(), 'gene')}, over "
        f"{sampling(result)}{allowing_for(others)}.",
        untested(result.table["status"]),
        *_period(result),
        *_test(result),
        f"The p-values for rhythm were adjusted by {CORRECTIONS[result.fdr]}{weighted}, and genes "
        f"with q < {Q_LIMIT} were called rhythmic.",
        _not_repeating(result),
        _estimates(result),
    )
    draft.describe(result.gene_sets)


def _period(result: Rhythms) -> list[str]:
    if result.period is None:
        return ["All frequencies were searched for each gene."]
    text = result.period.describe(result.data.time_unit)
    if result.period.is_range:
        return [
            f"Periods from {text} were searched for each gene, and its p-value allowed for that."
        ]
    if result.period.source != "estimated":
        return [f"The period was set to {text}."]
    return [
        f"The period was estimated as {text}, {ESTIMATED}.",
        "The p-values of any genes that decided this choice were corrected for the search "
        "(Baluev 2008).",
    ]


def _test(result: Rhythms) -> tuple[str, ...]:
    options = result.provenance.parameters
    permutations = f"up to {options['permutations'] or 0:,} permutations of its values"
    match result.method:
        case "robust":
            return ROBUST_TEST
        case "spectrum":
            null = f"simulated series or, if it had gaps or many ties, {permutations}"
            return (
                "Each gene was tested by the g statistic of its rank-based spectrum (Ahdesmäki "
                "et al. 2005), with any replicates averaged, against "
                f"{permutations if options['null'] == 'permutation' else null}.",
            )
        case "fisher":
            return (
                "Each complete series was tested by Fisher’s exact g test on its periodogram "
                "(Wichert et al. 2004), with any replicates averaged.",
            )
        case "fourier":
            moderated = ", with variances moderated by empirical Bayes (Smyth 2004)"
            return (
                "A sine and a cosine were fitted to each gene by least squares and tested by an "
                f"F test{moderated if options['moderated'] else ''}.",
            )
        case "regression":
            return (
                "A sine and a cosine were fitted to each gene by robust regression with Tukey’s "
                f"biweight, and tested against {permutations} (after Ahdesmäki et al. 2007).",
            )
        case "jtk":
            return ("Each gene was tested by JTK_CYCLE, with its exact null (Hughes et al. 2010).",)
        case "lomb-scargle":
            return (
                "Each gene was tested by the peak of its Lomb–Scargle periodogram (Lomb 1976; "
                "Scargle 1982), against simulated Gaussian noise.",
            )


def _not_repeating(result: Rhythms) -> str:
    if not result.n_one_off:
        return ""
    if result.pattern != "rhythm":
        return "The genes that passed this test were not seen to repeat, so none was called."
    return f"Genes that passed the test but did not repeat ({result.n_one_off:,}) were not called."


def _estimates(result: Rhythms) -> str:
    fit = {
        "robust": "a cosine fit to the log2 values, in which outlying residuals were capped",
        "regression": "the robust fit",
    }.get(result.method, "a least-squares cosine fit to the log2 values")
    return f"Amplitudes and peak times came from {fit}."
