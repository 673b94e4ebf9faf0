"""The numbers behind a quality report. Large tables are judged on evenly spread genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats, Ints
from exprlab.normalize.counts import log_cpm
from exprlab.normalize.scales import glog, glog_offset

QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
_CELLS, _MIN_GENES = 3_000_000, 500
_PCA_GENES, _COMPARED_SAMPLES, _MAPPED_SAMPLES = 1000, 1000, 120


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
    scores, explained = _components(logs - means)
    table[["pc1", "pc2"]] = scores
    table["distance"] = np.where(table["missing"] < 1, _distances(logs - means), np.nan)
    table["outlier"] = _outlying(table["distance"]) & (len(logs) >= 50) & (data.scale != "boolean")
    shown = spread(len(names), _MAPPED_SAMPLES)
    correlation = pd.DataFrame(_correlation(logs[:, shown]), names[shown], names[shown])
    return Quality(table, correlation, explained, len(logs), unit)


def spread(n: int, limit: int) -> Ints:
    """Return at most ``limit`` evenly spread positions below ``n``."""
    return np.linspace(0, n - 1, min(n, limit)).round().astype(np.int64)


def _comparable(data: Expression, table: pd.DataFrame) -> tuple[Floats, str]:
    rows = data.matrix[spread(len(data.values), max(_CELLS // len(table), _MIN_GENES))]
    rows = rows[~np.isnan(rows).all(axis=1)]
    if data.scale == "counts":
        detected = np.nanmean(rows, axis=1) >= 5
        rows = rows[detected] if detected.sum() >= 50 else rows
        return log_cpm(rows, table["total"].to_numpy()), "log2 counts per million"
    if data.scale == "linear":
        return glog(rows, glog_offset(rows)), "log2 value"
    return np.clip(rows, -1e70, 1e70), "log2 value" if data.scale == "log2" else "value"


def _quantiles(logs: Floats) -> Floats:
    found = np.full((logs.shape[1], len(QUANTILES)), np.nan)
    for place, column in enumerate(logs.T):
        if (seen := column[~np.isnan(column)]).size:
            found[place] = np.quantile(seen, list(QUANTILES.values()))
    return found


def _components(centred: Floats) -> tuple[Floats, Floats]:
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


def _distances(centred: Floats) -> Floats:
    """Return each sample's root-mean-square distance to its nearest other sample."""
    n_genes, n_samples = centred.shape
    if n_samples < 2 or n_genes == 0:
        return np.full(n_samples, np.nan)
    levelled = centred - centred.mean(axis=0)
    others = spread(n_samples, _COMPARED_SAMPLES)
    norms = np.square(levelled).sum(axis=0)
    squares = norms[:, None] + norms[others] - 2 * levelled.T @ levelled[:, others]
    squares[others, np.arange(len(others))] = np.inf
    distances: Floats = np.sqrt(np.maximum(squares.min(axis=1), 0) / n_genes)
    return distances


def _outlying(distances: pd.Series) -> pd.Series:
    """Find distances over 1.75 times the median, and 5 robust deviations above it."""
    seen = distances.dropna()
    if len(seen) < 5 or seen.median() < 1e-6:
        return pd.Series(False, distances.index)
    deviation = 1.4826 * (seen - seen.median()).abs().median()
    return distances > float(max(1.75 * seen.median(), seen.median() + 5 * deviation))


def _correlation(logs: Floats) -> Floats:
    centred = logs - logs.sum(axis=0) / max(len(logs), 1)
    norms = np.sqrt(np.square(centred).sum(axis=0))
    centred /= np.where(norms > 0, norms, np.nan)
    correlation: Floats = np.where(np.outer(norms, norms) > 0, centred.T @ centred, np.nan)
    return np.clip(correlation, -1, 1)
