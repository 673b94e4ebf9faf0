"""The numbers behind a quality report. Large tables are judged on evenly spread genes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.design import level_codes, unit_codes
from exprlab._data.expression import Expression
from exprlab._data.provenance import Column
from exprlab._prepare.courses import is_time_course
from exprlab._prepare.overview import MIN_GENES, Overview
from exprlab._runtime.arrays import Floats
from exprlab._stats.ranks import evenly
from exprlab.normalize.counts import log_cpm
from exprlab.normalize.scales import glog, glog_offset

QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
MIN_SAMPLES = 5
"""Fewer cannot show what distance between samples is usual."""
_FAR, _DEVIATIONS = 1.75, 4
"""A failed sample's distance, over the usual one and in robust standard deviations above it.
Sound samples of human cohorts reach 1.5, and failed libraries of yeast 1.8 to 2.8."""
_CELLS, _MIN_ROWS = 3_000_000, 500
_PCA_GENES, _COMPARED_SAMPLES, _MAPPED_SAMPLES = 1000, 1000, 120
"""Conventions that bound the time and the size of a plot: more would add little to an overview."""


@dataclass(frozen=True)
class Quality:
    """How samples are distributed, and how they resemble each other.

    Attributes
    ----------
    samples
        By sample: ``missing`` (a share), ``total`` for counts, the `QUANTILES`, ``pc1``, ``pc2``,
        ``distance`` to the nearest samples, and ``outlier``.
    correlation
        Pearson correlation between samples, or between 120 evenly spread ones.
    explained
        The share of variance on each of the two components.
    n_genes, unit
        How many genes were used, and on what scale.
    """

    samples: pd.DataFrame
    correlation: pd.DataFrame
    explained: Floats
    n_genes: int
    unit: str


def assess(data: Expression) -> Quality:
    """Summarize each sample, and find those that are far from all others."""
    names = data.values.columns
    table = pd.DataFrame({"missing": np.isnan(data.matrix).mean(axis=0)}, index=names)
    if data.scale == "counts":
        table["total"] = np.sum(data.matrix, axis=0, where=~np.isnan(data.matrix))
    logs, unit = _comparable(data, table)
    if "total" in table and table["total"].max() < 1e15:  # Whole numbers are shown in full.
        table["total"] = table["total"].round().astype(np.int64)
    table[list(QUANTILES)] = _quantiles(logs)
    # A gap takes its gene's mean, where it adds nothing to any difference.
    means = np.nanmean(logs, axis=1, keepdims=True)
    logs = np.where(np.isnan(logs), means, logs)
    scores, explained = components(logs - means)
    table[["pc1", "pc2"]] = scores
    table = table.join(failed_samples(Overview(data), data.provenance.design))
    table.loc[table["missing"] == 1, ["distance", "outlier"]] = np.nan, False
    shown = evenly(len(names), _MAPPED_SAMPLES)
    correlation = pd.DataFrame(_correlation(logs[:, shown]), names[shown], names[shown])
    return Quality(table, correlation, explained, len(logs), unit)


def _comparable(data: Expression, table: pd.DataFrame) -> tuple[Floats, str]:
    rows = data.matrix[evenly(len(data.values), max(_CELLS // len(table), _MIN_ROWS))]
    rows = rows[~np.isnan(rows).all(axis=1)]
    if data.scale == "counts":
        detected = np.nanmean(rows, axis=1) >= 5
        rows = rows[detected] if detected.sum() >= 50 else rows
        return log_cpm(rows, table["total"].to_numpy()), "log2 counts per million"
    if data.scale == "linear":
        return glog(rows, glog_offset(rows)), "log2 value"
    return np.clip(rows, -1e70, 1e70), "log2 value" if data.scale == "log2" else "value"


def _quantiles(logs: Floats) -> Floats:
    """Interpolate as ``np.quantile`` does, for all samples at once and past their gaps."""
    ordered = np.sort(np.vstack([logs, np.full(logs.shape[1], np.nan)]).T, axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(logs), axis=0) - 1, 0)
    places = np.outer(last, list(QUANTILES.values()))
    low, high = (np.take_along_axis(ordered, f(places).astype(int), 1) for f in (np.floor, np.ceil))
    found: Floats = low + (high - low) * (places % 1)
    return found


def components(centred: Floats) -> tuple[Floats, Floats]:
    top = centred[np.argsort(-np.square(centred).sum(axis=1), kind="stable")[:_PCA_GENES]]
    scores, explained = np.zeros((centred.shape[1], 2)), np.zeros(2)
    if not top.any():
        return scores, explained
    few_samples = top.shape[1] <= top.shape[0]
    variances, vectors = np.linalg.eigh(top.T @ top if few_samples else top @ top.T)
    variances, vectors = np.maximum(variances[::-1], 0), vectors[:, ::-1][:, :2]
    found = vectors * np.sqrt(variances[:2]) if few_samples else top.T @ vectors
    k = found.shape[1]
    # A component's sign is arbitrary; fixing it keeps the picture when columns are shuffled.
    scores[:, :k] = found * np.sign(found[np.abs(found).argmax(axis=0), range(k)])
    explained[:k] = variances[:2] / variances.sum()
    return scores, explained


def failed_samples(view: Overview, roles: Iterable[Column]) -> pd.DataFrame:
    """Return each sample's ``distance`` to its neighbours, and whether it is an ``outlier``.

    Failed samples resemble each other, so the neighbour that counts is a sixth of the way through
    the others, but no further than the middle of the sample's own group. In a time course only
    the nearest is alike.
    """
    data, values, n_samples = view.data, view.typical, len(view.typical)
    peers = np.full(n_samples, n_samples - 1)
    groups = np.zeros(n_samples, dtype=np.int64)
    subjects = np.arange(n_samples)
    for column in roles:
        if column.role == "subject" and column.name in data.samples:
            subjects = unit_codes(data.samples[column.name])
        if column.role in ("tested", "series") and column.name in data.samples:
            groups = groups * n_samples + level_codes(data.samples[column.name])
        if column.is_label and column.name in data.samples and column.role != "subject":
            codes = level_codes(data.samples[column.name])
            if column.role == "tested" or 2 * codes.max() < n_samples:
                peers = np.minimum(peers, np.bincount(codes)[codes] - (column.role == "tested"))
    timed = is_time_course(data)
    others = evenly(n_samples, _COMPARED_SAMPLES)
    ranks = (
        np.clip(peers // 2, 1, 1 if timed else max(n_samples // 6, 1)) * len(others) // n_samples
    )
    norms = np.square(values).sum(axis=1)
    squares = norms[:, None] + norms[others] - 2 * values @ values[others].T
    squares[others, np.arange(len(others))] = np.inf
    sizes = np.bincount(subjects)
    if sizes.min() == 1 < sizes.max() <= n_samples / 2:  # Or the only sample of one would seem far.
        squares[subjects[:, None] == subjects[others]] = np.inf
    chosen = np.sort(squares, axis=1)[np.arange(n_samples), np.maximum(ranks - 1, 0)]
    distance = np.sqrt(np.maximum(chosen, 0) / max(values.shape[1], 1))
    table = pd.DataFrame(
        {"distance": np.where(np.isfinite(distance), distance, np.nan)}, data.values.columns
    )
    usual = np.median(distance)
    if (
        n_samples < MIN_SAMPLES
        or values.shape[1] < MIN_GENES
        or usual < 1e-6
        or data.scale == "boolean"
    ):
        return table.assign(outlier=False)
    limit = max(_FAR * usual, usual + _DEVIATIONS * 1.4826 * np.median(np.abs(distance - usual)))
    # Some tissues are noisier than others.
    own = pd.Series(distance).groupby(groups)
    limit = np.fmax(
        limit, _FAR * own.transform("median").where(own.transform("size") >= MIN_SAMPLES).to_numpy()
    )
    # The only sample of a group is far from the others for a reason, as are those of a fast change.
    outlier = (distance > limit) & (peers > 0)
    if timed:
        times = data.samples["time"].to_numpy(float)
        for sample in np.flatnonzero(outlier):
            same = times == times[sample]
            nearest = np.argsort(np.abs(times - times[sample]), kind="stable")[: max(same.sum(), 3)]
            around = distance[nearest[nearest != sample]]
            at_end = same.sum() == 1 and times[sample] in (np.nanmin(times), np.nanmax(times))
            outlier[sample] = not at_end and distance[sample] > _FAR * np.median(around)
    return table.assign(outlier=outlier)


def _correlation(logs: Floats) -> Floats:
    centred = logs - logs.sum(axis=0) / max(len(logs), 1)
    norms = np.sqrt(np.square(centred).sum(axis=0))
    centred /= np.where(norms > 0, norms, np.nan)
    correlation: Floats = np.where(np.outer(norms, norms) > 0, centred.T @ centred, np.nan)
    return np.clip(correlation, -1, 1)
