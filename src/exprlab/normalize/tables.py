"""Normalize a table of counts, linear values or logs."""

import numpy as np

from exprlab._data.choices import Between
from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, preview
from exprlab._stats.averages import column_medians, row_means
from exprlab.normalize.columns import BETWEEN_STEPS, fill_gaps, match_columns
from exprlab.normalize.counts import library_totals, log_cpm, tmm_factors
from exprlab.normalize.options import DEFAULT_SPOTS, Plan
from exprlab.normalize.result import Normalized, Snapshot
from exprlab.normalize.scales import Logged, to_linear, to_log2
from exprlab.normalize.vsn import vsn

MIN_GENES = 200
"""Fewer genes are a chosen panel, in which most genes may well change."""
_SHOWN_GENES = 4000
_FLOORED = 0.01
_PRIOR_COUNT = 2


def normalize_table(data: Expression, plan: Plan, *, min_samples: int | None = None) -> Normalized:
    """Carry out a plan. Counts must reach the filter in ``min_samples`` samples."""
    _require_table_plan(data, plan)
    method, reason = (plan.between, "") if plan.between else default_between(data)
    logged = to_log2(data, min_samples=min_samples, tmm=method == "tmm")
    rows = shown_rows(logged.data.matrix, logged.expressed)
    before = Snapshot(_unnormalized(data, logged, rows))
    step = f"{BETWEEN_STEPS[method]}{reason}."
    if method == "vsn":
        linear = to_linear(data)
        table = linear.with_values(vsn(linear.matrix), scale="log2", step=step)
    elif method == "tmm" and data.scale == "linear":
        table = to_log2(data.with_values(_tmm_scaled(data), step=step)).data
    else:
        table = logged.data.with_values(_matched(data, logged, method), step=step)
    after = Snapshot(table.matrix[rows])
    table, imputed = fill_gaps(table, plan.impute)
    findings = {}
    if logged.library_sizes is not None:
        totals = _totals(data, logged.expressed)
        findings = {"library_size": totals, "factor": logged.library_sizes / totals}
    methods = {"background": "none", "within": "none", "between": method, "impute": plan.impute}
    return Normalized(
        data=table,
        expressed=logged.expressed,
        library_sizes=logged.library_sizes,
        sample_findings=findings,
        imputed=imputed,
        before=before,
        after=after,
        steps=table.provenance.steps[len(data.provenance.steps) :],
        provenance=table.provenance.add(parameters=methods),
    )


def default_between(data: Expression) -> tuple[Between, str]:
    """Choose a method for the kind of table, and give the reason as the end of a sentence."""
    if data.scale == "counts":
        return "tmm", ", the default for counts"
    if data.values.shape[1] < 2:
        return "none", ", since there is only one"
    if len(data.values) < MIN_GENES:
        return "none", f", the default under {MIN_GENES} genes, most of which might truly change"
    if data.scale == "log2" and (data.matrix < 0).sum() >= 0.2 * np.isfinite(data.matrix).sum():
        return "none", ", the default for log-ratios and other logs that lie around zero"
    # Quantiles shift unchanged genes when changes go mostly one way, and a robust curve does not.
    # But a curve would lift values off a floor that they share.
    floor = np.fmin.reduce(data.matrix, axis=None)
    if (data.matrix == floor).sum() < _FLOORED * np.isfinite(data.matrix).sum():
        return "cyclic-loess", ", the default for intensities"
    if data.scale == "linear" and floor == 0:
        return "tmm", ", the default for linear values with many zeros, such as TPM"
    return "quantile", ", the default when many values share a floor"


def level_gap(logs: Floats) -> float:
    """Return how far apart the highest and lowest samples are, for a typical bright gene.

    Genes at the floor of detection say nothing of a sample's level, and may be the majority.
    Log-ratios do not show which genes are bright, so there all genes count.
    """
    rows = shown_rows(logs, np.ones(len(logs), dtype=bool))
    ratios = np.std(row_means(logs[rows])) < np.median(np.nanstd(logs[rows], axis=1))
    values = logs[rows if ratios else rows[len(rows) * 3 // 4 :]]
    offsets = column_medians(values - row_means(values)[:, None])
    return float(np.nan_to_num(np.fmax.reduce(offsets) - np.fmin.reduce(offsets)))


def shown_rows(logs: Floats, expressed: Bools) -> Ints:
    """Pick genes evenly along the range of expression, whatever their order in the table."""
    means = row_means(logs)
    rows = np.flatnonzero(expressed & ~np.isnan(means))
    rows = rows[np.argsort(means[rows].round(9), kind="stable")]
    places: Ints = np.linspace(0, len(rows) - 1, min(len(rows), _SHOWN_GENES)).round().astype(int)
    return rows[places]


def _matched(data: Expression, logged: Logged, method: Between) -> Floats:
    values, names = logged.data.matrix, logged.data.values.columns
    if logged.library_sizes is None or logged.expressed.all():
        return match_columns(values, names, method)
    matched, low = values.copy(order="F"), ~logged.expressed
    if method not in ("none", "tmm"):
        matched[~low] = match_columns(values[~low], names, method)
    # voom's half a count is worth more in a small library, so genes with hardly any counts would
    # follow the depth of sequencing. As in edgeR's cpm, they get one amount in every sample.
    floor = _PRIOR_COUNT * 1e6 / logged.library_sizes.mean()
    for sample, size in enumerate(logged.library_sizes):
        before, after = values[:, sample], matched[:, sample]
        per_million = data.matrix[low, sample] * (1e6 / size)
        if method not in ("none", "tmm"):
            # They would distort the fit, and only follow the correction of the others.
            kept = np.flatnonzero(~low & ~np.isnan(before))
            kept = kept[np.argsort(before[kept])]
            per_million *= np.exp2(np.interp(before[low], before[kept], (after - before)[kept]))
        after[low] = np.log2(per_million + floor)
    return matched


def _tmm_scaled(data: Expression) -> Floats:
    """Divide linear values by their effective totals, and keep their unit."""
    totals = library_totals(data.matrix)
    if (totals == 0).any():
        empty = preview(data.values.columns[totals == 0])
        raise InputError(f"These samples have no values above zero: {empty}. Leave them out.")
    sizes = totals * tmm_factors(data.matrix)
    scaled: Floats = data.matrix * (np.exp(np.log(sizes).mean()) / sizes)
    return scaled


def _unnormalized(data: Expression, logged: Logged, rows: Ints) -> Floats:
    if logged.library_sizes is None:
        return logged.data.matrix[rows]
    return log_cpm(data.matrix[rows], np.full(1, logged.library_sizes.mean()))


def _totals(counts: Expression, expressed: Bools) -> Floats:
    return np.asarray(counts.matrix.sum(axis=0, where=expressed[:, None] & (counts.matrix > 0)))


def _require_table_plan(data: Expression, plan: Plan) -> None:
    for_spots = {
        "--background": plan.background not in (None, "none"),
        "--within": plan.within not in (None, "none"),
        "--controls": plan.controls is not None,
        "--between a-quantile": plan.between == "a-quantile",
        "An option for spots": plan.spots != DEFAULT_SPOTS,
    }
    for option in filter(for_spots.get, for_spots):
        raise InputError(
            f"{option} needs scanner files, but this is a table of values. Give the targets "
            "file instead, or use --between (quantile or cyclic-loess) alone."
        )
    if plan.between == "tmm" and (data.scale == "log2" or (data.matrix < 0).any()):
        raise InputError(
            "--between tmm needs read counts or abundances such as TPM, but these values are "
            "logs or have negatives. Use --between cyclic-loess or quantile."
        )
    if plan.between == "vsn" and data.scale == "counts":
        raise InputError(
            "--between vsn models intensities, not counts. Use --between tmm, or give "
            "--scale linear if these are intensities."
        )
    if not np.isfinite(data.matrix).any():
        raise InputError("The table has no values to normalize.")
