"""What was done to a table before its analysis, a sentence or two for each fact."""

from collections.abc import Sequence

from exprlab._data.expression import Expression
from exprlab._data.facts import (
    Averaged,
    Collapsed,
    Converted,
    Fact,
    Filled,
    Filtered,
    Input,
    LeftOut,
    Matched,
    Removed,
    Scanned,
    Selected,
    SpotsAveraged,
    Summed,
    Unseen,
)
from exprlab._data.scale import LAST_CYCLE
from exprlab.report.methods.wording import counted, listed, quoted

_VALUES = {
    "counts": "read counts",
    "linear": "expression values on a linear scale",
    "log2": "log2 expression values",
    "boolean": "on/off values",
    "unknown": "expression values",
}
_CPM = "Counts were converted to log2 counts per million, after adding 0.5"
_CONVERSIONS = {
    "log2": "Values were converted to log2.",
    "log2 CPM": f"{_CPM}.",
    "log2 TMM CPM": (
        f"{_CPM}, with library sizes scaled by the trimmed mean of M-values (TMM; Robinson and "
        "Oshlack 2010)."
    ),
    "CPM": "Counts were converted to counts per million.",
    "linear": "Values were returned to the linear scale.",
}
_BETWEEN = {
    "none": "No further normalization between samples was applied.",
    "scale": "Samples were scaled to the same median absolute log value (Yang et al. 2002).",
    "quantile": "Samples were quantile-normalized (Bolstad et al. 2003).",
    "a-quantile": (
        "Mean spot intensities were quantile-normalized between arrays (Bolstad et al. 2003), "
        "which left the log-ratios unchanged."
    ),
    "cyclic-loess": (
        "Samples were normalized to their mean by three rounds of fast cyclic loess (Ballman et "
        "al. 2004)."
    ),
    "pairwise-loess": (
        "Samples were normalized pair by pair, by three rounds of cyclic loess (Bolstad et al. "
        "2003)."
    ),
    "anova": (
        "Each sample’s overall level was estimated by analysis of variance of the log2 values "
        "and removed (Kerr et al. 2000)."
    ),
    "vsn": (
        "Samples were calibrated and transformed to a generalized log2 scale by "
        "variance-stabilizing normalization (Huber et al. 2002)."
    ),
    "tmm": "Samples were scaled by the trimmed mean of M-values (TMM; Robinson and Oshlack 2010).",
}
_OF_CHANNELS = {
    "vsn": (
        "Before the ratios were taken, the channels of all arrays were calibrated and "
        "transformed by variance-stabilizing normalization (Huber et al. 2002)."
    ),
    "anova": (
        "The effects of array and channel, and each gene’s dye effect, were removed by analysis "
        "of variance (Kerr et al. 2000)."
    ),
}
_BACKGROUNDS = {
    "none": "The background was not subtracted",
    "subtract": "The local background was subtracted",
    "half": "The local background was subtracted, with a floor of 0.5",
    "minimum": "The local background was subtracted, with a floor of half the least positive value",
    "normexp": "The background was corrected by maximum-likelihood normexp (Silver et al. 2009)",
}
_WITHIN = {
    "loess": "a loess curve in mean intensity (span {:g}; Yang et al. 2002)",
    "print-tip": "a loess curve in mean intensity for each print tip (span {:g}; Yang et al. 2002)",
    "control": "a loess curve through its control spots (span {:g}; Smyth and Speed 2003)",
    "composite": "a blend of control-spot and print-tip loess curves (span {:g}; Yang et al. 2002)",
    "rank-invariant": "a loess curve through spots of similar rank in both channels (span {:g})",
    "median": "subtracting their median",
}
_FILLS = {
    "knn": (
        "Missing values ({:,}) were imputed from the ten nearest genes (Troyanskaya et al. 2001)."
    ),
    "covariance": (
        "Missing values ({:,}) were imputed by their expectation given the gene’s other values, "
        "under a multivariate normal model of the samples."
    ),
    "limit": (
        "Genes that were never detected in a group, although too abundant in another to be "
        "missed by chance ({:,}), were set there to the limit of detection: the first percentile "
        "of the detected values, or the gene’s mean if that was lower."
    ),
    "lowest": (
        "Because missing values went with low expression, the rhythm test set them below the "
        "lowest value of each gene that had them ({:,})."
    ),
}


def describe_input(data: Expression, size: Input | None, facts: Sequence[Fact]) -> str:
    """Say what the table held."""
    size, origin = size or Input(*data.values.shape), data.origin
    for fact in facts:
        if isinstance(fact, Scanned):
            arrays = counted(size.n_samples, f"{'two' if fact.within else 'one'}-colour microarray")
            return f"The data were scans of {arrays} with {counted(size.n_genes, 'spot')}."
    shape = f"{counted(size.n_genes, 'gene')} in {counted(size.n_samples, 'sample')}"
    if origin.cycles:
        return f"The data were threshold cycles (Ct) of {shape}, analysed as {LAST_CYCLE} − Ct."
    if origin.log_base in ("ln", "log10"):
        base = "natural" if origin.log_base == "ln" else "base-10"
        return f"The data were {base} logarithms of the expression of {shape}, converted to log2."
    if origin.kind == "log2" and origin.log_base is None:
        return f"The data were logarithms, taken as log2, of the expression of {shape}."
    return f"The data were {_VALUES[origin.kind]} of {shape}."


def selection(fact: Selected) -> str:
    """Name the samples that were kept."""
    levels = quoted(*fact.values, joint="or")
    return f"the {counted(fact.n_samples, 'sample')} whose {quoted(fact.column)} was {levels}"


def describe_fact(fact: Fact, facts: Sequence[Fact], data: Expression) -> str:
    """Put one of a table's ``facts`` into words. Some need none, or belong to the analysis."""
    match fact:
        case Selected():
            return f"The analysis was restricted to {selection(fact)}."
        case LeftOut(samples, column):
            lacking = f"a value for {quoted(column)}" if column else "any measurement"
            return f"Samples without {lacking} were left out ({listed(sorted(samples))})."
        case Collapsed("highest"):
            return "Of rows that shared an identifier, the one with the highest mean was kept."
        case Collapsed(rule):
            return f"Rows that shared an identifier were merged by their {rule}."
        case Summed(column, n_samples):
            return (
                f"Samples with the same {quoted(column)} varied only as the sampling of reads "
                f"would, and were summed as technical replicates, which left {n_samples:,}."
            )
        case Averaged(None):
            return (
                "Replicates shared most of their noise, so the rhythm test used their mean at "
                "each time."
            )
        case Averaged(subject):
            return f"Samples of the same {quoted(subject)} at the same time were averaged."
        case Unseen():
            return "Zeros were taken to mean no detection, and were treated as missing values."
        case Filled(method, count):
            return _FILLS[method].format(count)
        case Filtered(min_count, min_samples, n_genes):
            least = f"a count of at least {min_count:g}, scaled to the median library size,"
            return (
                f"Genes were kept if they had {least if min_count else 'a count above zero'} in "
                f"at least {counted(min_samples, 'sample')}, which left {n_genes:,}."
            )
        case Converted("log2", offset) if offset:
            return (
                "Because some values were zero or negative, all were converted by the "
                f"generalized logarithm log2((x + √(x² + c²)) / 2), with c = {offset:.4g}."
            )
        case Converted(scale):
            return _CONVERSIONS[scale]
        case Matched(method):
            return _between(method, facts, data)
        case Removed(columns, kept):
            keeping = f" that also held {quoted(*kept)}" if kept else ""
            return (
                f"The effects of {quoted(*columns)} were estimated for each gene in a linear "
                f"model{keeping}, and subtracted."
            )
        case Scanned():
            return _scans(fact)
        case SpotsAveraged(n_genes):
            return f"Replicate spots were averaged, which left {counted(n_genes, 'row')}."
    return ""


def _between(method: str, facts: Sequence[Fact], data: Expression) -> str:
    with_counts = Converted("log2 TMM CPM") in facts
    before = facts[: facts.index(Matched(method))]
    done = with_counts or any(isinstance(fact, Matched) for fact in before)
    if (method == "tmm" and with_counts) or (
        method == "none" and (done or data.scale == "boolean")
    ):
        return ""
    channels = any(isinstance(fact, Scanned) and fact.within for fact in facts)
    return (_BETWEEN | _OF_CHANNELS if channels else _BETWEEN)[method]


def _scans(fact: Scanned) -> str:
    filters = {
        "were flagged below {:g}": fact.min_flag,
        "were saturated (limit {:g})": fact.saturation,
        "had a signal-to-noise ratio below {:g} in every channel": fact.min_snr,
        "had replicates with a coefficient of variation above {:g}": fact.max_cv,
    }
    failed = [text.format(limit) for text, limit in filters.items() if limit is not None]
    sentences = [
        f"Spots that {listed(failed, 'or')} were given no weight ({fact.n_failed:,} over all "
        "arrays)."
        if fact.n_failed
        else "",
        _BACKGROUNDS[fact.background]
        + (f", and {fact.offset:g} was added." if fact.offset else "."),
    ]
    if fact.within is None:
        sentences.append("Intensities were converted to log2.")
    elif fact.within == "none":
        sentences.append("The log2 ratios of Cy5 to Cy3 were not normalized within arrays.")
    else:
        how = _WITHIN[fact.within].format(fact.span)
        sentences.append(f"Each array’s log2 ratios of Cy5 to Cy3 were normalized by {how}.")
    return " ".join(filter(None, sentences))
