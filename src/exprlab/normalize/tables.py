"""Normalize a table of counts, linear values or logs."""

import numpy as np

from exprlab._core.arrays import Bools, Floats, Ints
from exprlab._core.convert import ExpressionLike, as_expression
from exprlab._core.errors import InputError, preview
from exprlab._core.expression import Expression
from exprlab._stats.averages import column_medians, row_means
from exprlab._stats.counts import log_cpm
from exprlab._stats.scales import Logged, to_linear, to_log2
from exprlab.normalize.columns import BETWEEN_STEPS, fill_gaps, match_columns
from exprlab.normalize.options import DEFAULT_SPOTS, Between, Plan
from exprlab.normalize.result import Normalized, Snapshot
from exprlab.normalize.vsn import vsn

MIN_GENES = 200
"""Fewer genes are a chosen panel, in which most genes may well change."""
_SHOWN_GENES = 4000
_SCANNER_FORMATS = ("Agilent", "GenePix", "Spot")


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
    else:
        table = logged.data.with_values(_matched(logged, method), step=step)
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


def as_table(data: ExpressionLike) -> Expression:
    """Accept any table but the bare values of scanner files, which would pass for normalized."""
    table = as_expression(data)
    if table.format in _SCANNER_FORMATS:
        raise InputError(
            "exprlab.read keeps no backgrounds, flags or channels of scanner files, and "
            "normalization needs them. Read the files with exprlab.io.read_spots."
        )
    if (infinite := np.isinf(table.matrix).any(axis=1)).any():
        genes = preview(table.values.index[infinite])
        raise InputError(f"These genes have infinite values: {genes}. Replace those with NaN.")
    return table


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
    return "quantile", ", the default for intensities"


def level_gap(logs: Floats) -> float:
    """Return how far apart the highest and lowest samples are, for a typical gene."""
    values = logs[shown_rows(logs, np.ones(len(logs), dtype=bool))]
    offsets = column_medians(values - row_means(values)[:, None])
    return float(np.nan_to_num(np.fmax.reduce(offsets) - np.fmin.reduce(offsets)))


def shown_rows(logs: Floats, expressed: Bools) -> Ints:
    """Pick genes evenly along the range of expression, whatever their order in the table."""
    means = row_means(logs)
    rows = np.flatnonzero(expressed & ~np.isnan(means))
    rows = rows[np.argsort(means[rows].round(9), kind="stable")]
    places: Ints = np.linspace(0, len(rows) - 1, min(len(rows), _SHOWN_GENES)).round().astype(int)
    return rows[places]


def _matched(logged: Logged, method: Between) -> Floats:
    values, names = logged.data.matrix, logged.data.values.columns
    if method in ("none", "tmm") or logged.expressed.all():
        return match_columns(values, names, method)
    # Genes with hardly any counts would distort the fit, and only follow the others' correction.
    kept = values[logged.expressed]
    changes = match_columns(kept, names, method) - kept
    matched = values.copy()
    for column, own, change in zip(matched.T, kept.T, changes.T, strict=True):
        order = np.argsort(own)[: np.isfinite(own).sum()]
        column += np.interp(column, own[order], change[order])
    matched[logged.expressed] = kept + changes
    return matched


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
    if plan.between == "tmm" and data.scale != "counts":
        raise InputError(
            f"--between tmm needs read counts, but the values are on the scale '{data.scale}'. "
            "Use --between quantile, or give --scale counts if they are counts."
        )
    if plan.between == "vsn" and data.scale == "counts":
        raise InputError(
            "--between vsn models intensities, not counts. Use --between tmm, or give "
            "--scale linear if these are intensities."
        )
    if not np.isfinite(data.matrix).any():
        raise InputError("The table has no values to normalize.")
