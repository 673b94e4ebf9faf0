"""Fractions from genes that belong to one type each, whether listed or discovered.

Divided by its mean, such a gene is proportional to its type's fraction. Every other gene is a
blend of these patterns, so the genes fill a simplex and the types are its vertices. This is the
idea of DSA and linseed, and needs genes that each type alone expresses. The constants were set on
simulations.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import mean_levels
from exprlab.mixture.components import Weighted, components
from exprlab.mixture.noise import bin_medians, level_bins
from exprlab.mixture.result import Estimates, fraction_estimates

_MAX_ANCHORS = 30
"""For each type: enough to average out noise, and few enough to stay at the vertex."""
_DRAWS = 200
"""Enough to fix a standard error within about 5%."""
_SLACK = 0.02
"""Genes this close to a vertex, as a share of the simplex, are as good as on it."""
_STAND_OUT = 4
"""Standard errors by which a gene must stand out, as the best of thousands is being picked."""
_TOTAL_SPREAD = 0.2
"""How much the total signals of types are expected to differ, as a share."""


@dataclass(frozen=True)
class Anchors:
    """The genes of one type: their rows in the table, their patterns and their weights.

    ``overshoot`` is how far out picking extreme genes may have put them, in simplex widths.
    """

    rows: Ints
    patterns: Floats
    weights: Floats
    overshoot: float = 0.0


def find_anchors(genes: Weighted, n_types: int) -> list[Anchors]:
    """Find, for each type, the genes that lie at its vertex."""
    basis = components(genes.scatter)[1][:, :n_types]
    rows, points, noise = _project(genes, basis)
    vertices = _first_vertices(points, noise)
    for _ in range(20):
        shares = points @ np.linalg.pinv(vertices)
        errors = noise[:, None] * np.linalg.norm(_contrast(vertices), axis=0)
        chosen = [_near_vertex(shares[:, k], errors[:, k]) for k in range(n_types)]
        moved = np.array([weights @ points[members] for members, weights in chosen])
        if np.allclose(moved, vertices, atol=1e-6):
            break
        vertices = moved
    to_samples = basis.T * genes.sample_noise
    return [
        Anchors(
            rows[members], points[members] @ to_samples, weights, weights @ errors[members, k] / 2
        )
        for k, (members, weights) in enumerate(chosen)
    ]


def _project(genes: Weighted, basis: Floats) -> tuple[Ints, Floats, Floats]:
    """Return genes' rows, their coordinates at mean 1, and the standard error of each."""
    n, k = basis.shape
    points = genes.values @ basis
    misfit = np.maximum(np.sum(genes.values**2, axis=1) - np.sum(points**2, axis=1), 0) / (n - k)
    typical = bin_medians(misfit, level_bins(np.arange(len(misfit), dtype=float)))
    # Few samples say little about a gene's own noise, and the luckiest genes would be chosen.
    variance = ((n - k) * misfit + 4 * typical) / (n - k + 4)
    means = points @ (genes.sample_noise @ basis / n)
    positive = means > 0
    noise = np.sqrt(np.maximum(variance, typical)) / np.abs(means)
    return genes.rows[positive], points[positive] / means[positive, None], noise[positive]


def _contrast(vertices: Floats) -> Floats:
    """Map a gene's noise to that of its shares, which sum to one because its mean is fixed."""
    inverse = np.linalg.pinv(vertices)
    total = inverse.sum(axis=1)
    centred: Floats = inverse - np.outer(total, total @ inverse) / (total @ total)
    return centred


def _first_vertices(points: Floats, noise: Floats) -> Floats:
    """Take the gene that is surely farthest from the span of the vertices so far, in turn."""
    k = points.shape[1]
    left = points.copy()
    vertices = []
    for found in range(k):
        lengths = np.linalg.norm(left, axis=1)
        best = int(np.argmax(lengths - (_STAND_OUT + np.sqrt(k - found)) * noise))
        vertices.append(points[best])
        direction = left[best] / max(lengths[best], 1e-300)
        left -= np.outer(left @ direction, direction)
    return np.array(vertices)


def _near_vertex(shares: Floats, errors: Floats) -> tuple[Ints, Floats]:
    """Return the genes that are surely near one vertex and may be on it, and their weights."""
    best = np.argsort(_STAND_OUT * errors - shares, kind="stable")[:_MAX_ANCHORS]
    surely = np.sort(shares[best] - errors[best])[-min(2, len(best))]
    members = best[shares[best] + 2 * errors[best] + _SLACK >= surely]
    weights = 1 / (errors[members] ** 2 + _SLACK**2)
    return members, weights / weights.sum()


def listed_anchors(values: Floats, rows: Ints) -> Anchors:
    """Weight one type's listed markers by the root of their level; a gap takes their mean."""
    levels = mean_levels(values[rows])
    patterns, weights = values[rows] / levels[:, None], np.sqrt(levels) / np.sqrt(levels).sum()
    seen = np.isfinite(patterns)
    typical = weights @ np.where(seen, patterns, 0) / (weights @ seen)
    return Anchors(rows, np.where(seen, patterns, typical), weights)


def anchored_fractions(
    anchors: Sequence[Anchors], values: Floats, confidence: float, rng: np.random.Generator
) -> tuple[Estimates, Floats]:
    """Return samples × types fractions, and others from reweighting the anchors at random.

    A type with a single gene shows no noise, so the fractions then have no intervals.
    """
    counted = np.isfinite(values) & informative_rows(values)[:, None]
    totals = np.abs(values).sum(axis=0, where=counted) / (mean_levels(values) @ counted)
    patterns = np.column_stack([group.weights @ group.patterns for group in anchors])
    fractions = _scaled(patterns, totals)
    draws = np.stack([_reweighted(group, rng) for group in anchors], axis=-1)
    outward = (patterns - patterns.mean(axis=1, keepdims=True)) * [g.overshoot for g in anchors]
    draws += rng.standard_normal((_DRAWS, 1, len(anchors))) * outward
    others = np.array([_scaled(draw, totals) for draw in draws])
    df = min(1 / float(group.weights @ group.weights) for group in anchors) - 1
    errors = np.sqrt(np.mean((others - fractions) ** 2, axis=0))
    return fraction_estimates(
        fractions, errors, max(df, 1) if df > 0 else np.nan, confidence
    ), others


def _reweighted(group: Anchors, rng: np.random.Generator) -> Floats:
    """Draw the type's pattern again, with each gene's departure from it given a random factor."""
    pattern = group.weights @ group.patterns
    departures = group.weights[:, None] * (group.patterns - pattern)
    departures /= np.sqrt(max(1 - float(group.weights @ group.weights), 0.01))
    draws: Floats = pattern + rng.standard_normal((_DRAWS, len(departures))) @ departures
    return draws


def _scaled(levels: Floats, totals: Floats) -> Floats:
    """Find the factor that turns each type's pattern into its fraction.

    The types must add up to each sample's total signal. As far as the samples prove to be on one
    scale, they must rather add up to one, which lets types differ in their total signal.
    """
    levels = np.maximum(levels / levels.mean(axis=0), 0)
    n, k = levels.shape
    factors = np.linalg.lstsq(levels, totals / totals.mean())[0]
    shares = levels * np.maximum(factors, 0.02 / k)
    gaps = 1 - shares.sum(axis=1)
    misfit = gaps - shares @ np.linalg.lstsq(shares, gaps)[0]
    scale_variance = (misfit @ misfit + 1e-4) / (n - k + 0.01)
    gram = shares.T @ shares + np.eye(k) * scale_variance / _TOTAL_SPREAD**2
    shares = shares * np.maximum(1 + np.linalg.solve(gram, gaps @ shares), 0.05) + 1e-12
    fractions: Floats = shares / shares.sum(axis=1, keepdims=True)
    return fractions
