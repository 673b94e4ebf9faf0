"""Fractions from genes that belong to one type each, whether listed or discovered.

Divided by its mean, such a gene is proportional to its type's fraction. Every other gene is a
blend of these patterns, so the genes fill a simplex and the types are its vertices. This is the
idea of DSA and linseed, and needs genes that each type alone expresses. The constants were set on
simulations, unless they say otherwise.

Arrays do not respond linearly. The most extreme genes are then those that curve upwards, and dim
genes give other fractions than bright ones. Where the types' own genes show curvature, the vertices
are sought among the genes that carry most of the RNA, and put where a straight gene would lie.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import mean_levels
from exprlab.mixture.components import Weighted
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
_CURVED, _ENOUGH = 2.5, 20
"""A type's genes curve if so many have this multiple of their noise along the curve. Few
linear simulations reach it."""
_OWN, _PURE = 0.5, 0.8
"""Shares in one type. Genes above the first show its curvature; this was chosen on mixed rat
tissues. The bright genes must include some above the second, for every type."""

MISFIT = (0.2, 0.1)
"""Errors that no anchor gene can show, as standard deviations: in the scale of a type, and in how
far its vertex lies from the others, as when they express its genes too. They give the best interval
score over three sets of real mixtures."""


@dataclass(frozen=True)
class Anchors:
    """The genes of one type: their rows in the table, their patterns and their weights.

    ``overshoot`` is how far out picking extreme genes may have put them, in simplex widths, and
    ``doubt`` is what curvature made of the pattern, less what it is taken to be.
    """

    rows: Ints
    patterns: Floats
    weights: Floats
    overshoot: float = 0.0
    doubt: Floats | float = 0.0


@dataclass(frozen=True)
class _Cloud:
    """Genes as points: their places among ``genes``, coordinates at mean 1, and standard errors."""

    genes: Weighted
    basis: Floats
    places: Ints
    means: Floats
    points: Floats
    noise: Floats

    def pattern(self, points: Floats) -> Floats:
        """Return the values that points have in the samples."""
        return points @ (self.basis.T * self.genes.sample_noise)

    def shares(self, vertices: Floats) -> tuple[Floats, Floats]:
        """Return genes × types: the share of each gene that comes from each, and its error."""
        errors = self.noise[:, None] * np.linalg.norm(_contrast(vertices), axis=0)
        return self.points @ np.linalg.pinv(vertices), errors


def find_anchors(genes: Weighted, n_types: int, skipped: Sequence[int] = ()) -> list[Anchors]:
    """Find, for each type, the genes that lie at its vertex. Some components may be ``skipped``."""
    count = n_types + len(skipped)
    cloud = _project(genes, np.delete(genes.leading(count).patterns[:, :count], skipped, axis=1))
    vertices, plain = _settle(cloud, _first_vertices(cloud.points, cloud.noise))
    if max(_curvature(cloud, vertices, k)[2] for k in range(n_types)) < _CURVED:
        return plain
    bright = genes.brightest(_bright_count(cloud, vertices))
    near = _project(bright, bright.leading(n_types).patterns[:, :n_types])
    before = cloud.pattern(vertices)
    moved = _settle(near, before / bright.sample_noise @ near.basis)[0]
    for _ in range(2):
        moved, found = _settle(_straightened(near, moved), moved)
    after = near.pattern(moved)
    if np.diag(after @ np.linalg.pinv(before)).min() < _OWN:  # The bright genes lost a type.
        return plain
    return [replace(group, doubt=gap) for group, gap in zip(found, before - after, strict=True)]


def _project(genes: Weighted, basis: Floats) -> _Cloud:
    n, k = basis.shape
    points = genes.values @ basis
    squares = np.einsum("ij,ij->i", genes.values, genes.values)
    misfit = np.maximum(squares - np.sum(points**2, axis=1), 0) / (n - k)
    typical = bin_medians(misfit, level_bins(genes.levels))
    # Few samples say little about a gene's own noise, and the luckiest genes would be chosen.
    variance = ((n - k) * misfit + 4 * typical) / (n - k + 4)
    means = points @ (genes.sample_noise @ basis / n)
    kept = np.flatnonzero(means > 0)
    noise = np.sqrt(np.maximum(variance, typical))[kept] / means[kept]
    return _Cloud(genes, basis, kept, means[kept], points[kept] / means[kept, None], noise)


def _settle(cloud: _Cloud, vertices: Floats) -> tuple[Floats, list[Anchors]]:
    """Move each vertex to the mean of the genes near it, until it stays."""
    for _ in range(20):
        shares, errors = cloud.shares(vertices)
        chosen = [_near_vertex(*gene) for gene in zip(shares.T, errors.T, strict=True)]
        moved = np.array([weights @ cloud.points[members] for members, weights in chosen])
        if np.allclose(moved, vertices, atol=1e-6):
            break
        vertices = moved
    rows = cloud.genes.rows[cloud.places]
    return moved, [
        Anchors(rows[near], cloud.pattern(cloud.points[near]), w, w @ errors[near, k] / 2)
        for k, (near, w) in enumerate(chosen)
    ]


def _curvature(cloud: _Cloud, vertices: Floats, k: int) -> tuple[Ints, Floats, float]:
    """Return a type's own genes, how each curves, and their mean square of that over their noise.

    A gene that follows a power of the fraction f departs from a line by a multiple of f·log f.
    """
    (shares, errors), basis = cloud.shares(vertices), cloud.basis
    own = np.flatnonzero((shares[:, k] > _OWN) & (errors[:, k] < 0.1))
    fraction = np.maximum(cloud.pattern(vertices[k]), 0.02)
    curve = fraction * np.log(fraction) / cloud.genes.sample_noise
    curve -= basis @ (basis.T @ curve)
    if len(own) < _ENOUGH or len(basis) < len(vertices) + 2 or curve @ curve < 1e-12:
        return own[:0], np.empty(0), 0.0
    curve /= np.linalg.norm(curve)
    left = cloud.genes.values[cloud.places[own]] / cloud.means[own, None]
    left -= cloud.points[own] @ basis.T
    bends = left @ curve
    free = np.maximum(1 - np.sum(basis**2, axis=1) - curve**2, 1e-9)
    noise = (left - np.outer(bends, curve)) ** 2 @ (curve**2 / free)
    # Bright genes curve most. The ratio is lowered by its standard error, as a few may decide it.
    weights = cloud.genes.levels[cloud.places[own]]
    chance = np.sqrt(2 * weights @ weights) / weights.sum()
    return own, bends, float(weights @ bends**2 / (weights @ (noise + 1e-9)) / (1 + chance))


def _straightened(cloud: _Cloud, vertices: Floats) -> _Cloud:
    """Take from the place of each type's own genes the part that goes with their curvature."""
    points, errors = cloud.points.copy(), cloud.shares(vertices)[1]
    for k in range(len(vertices)):
        own, bends, _ = _curvature(cloud, vertices, k)
        if len(own):
            weights = 1 / np.hypot(errors[own, k], _SLACK)[:, None]
            line = np.column_stack([np.ones(len(own)), bends])
            slope = np.linalg.lstsq(line * weights, cloud.points[own] * weights)[0][1]
            points[own] -= np.outer(bends, slope)
    return replace(cloud, points=points)


def _bright_count(cloud: _Cloud, vertices: Floats) -> int:
    """Count the genes that hold half of the signal, or more if a type has too few among them."""
    levels, pure = cloud.genes.levels, cloud.shares(vertices)[0].T > _PURE
    dimmest = int(np.searchsorted(np.cumsum(levels), levels.sum() / 2))
    for own in (cloud.places[genes] for genes in pure):
        dimmest = min(dimmest, own[-_ENOUGH // 2] if len(own) >= _ENOUGH // 2 else 0)
    return len(levels) - dimmest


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
    anchors: Sequence[Anchors],
    values: Floats,
    confidence: float,
    rng: np.random.Generator,
    *,
    misfit: bool,
) -> tuple[Estimates, Floats]:
    """Return samples × types fractions, and others from reweighting the anchors at random.

    A type with a single gene shows no noise, so the fractions then have no intervals.
    """
    counted = np.isfinite(values) & informative_rows(values)[:, None]
    totals = np.abs(values).sum(axis=0, where=counted) / (mean_levels(values) @ counted)
    patterns = np.column_stack([group.weights @ group.patterns for group in anchors])
    fractions = _scaled(patterns[None], totals)[0]
    draws = np.stack([_reweighted(group, rng) for group in anchors], axis=-1)
    outward, shape = patterns - patterns.mean(axis=1, keepdims=True), (_DRAWS, 1, len(anchors))
    draws += rng.standard_normal(shape) * outward * [group.overshoot for group in anchors]
    doubts = np.column_stack([np.broadcast_to(g.doubt, len(patterns)) for g in anchors])
    draws += rng.standard_normal(shape) * doubts
    others = _scaled(draws, totals)
    df = min(1 / float(group.weights @ group.weights) for group in anchors) - 1
    noise, added = np.mean((others - fractions) ** 2, axis=0), None
    if misfit:
        others = _scaled(draws + rng.normal(0, MISFIT[1], shape) * outward, totals)
        others *= rng.lognormal(0, MISFIT[0], shape)
        others /= others.sum(axis=2, keepdims=True)
        added = np.maximum(np.mean((others - fractions) ** 2, axis=0) - noise, 0)
    df = max(df, 1) if df > 0 else np.nan
    return fraction_estimates(fractions, np.sqrt(noise), df, confidence, added), others


def _reweighted(group: Anchors, rng: np.random.Generator) -> Floats:
    """Draw the type's pattern again, with each gene's departure from it given a random factor."""
    pattern = group.weights @ group.patterns
    departures = group.weights[:, None] * (group.patterns - pattern)
    departures /= np.sqrt(max(1 - float(group.weights @ group.weights), 0.01))
    draws: Floats = pattern + rng.standard_normal((_DRAWS, len(departures))) @ departures
    return draws


def _scaled(levels: Floats, totals: Floats) -> Floats:
    """Turn each type's pattern into its fraction by a factor, for draws × samples × types.

    The types must add up to each sample's total signal. As far as the samples prove to be on one
    scale, they must rather add up to one, which lets types differ in their total signal.
    """
    levels = np.maximum(levels / levels.mean(axis=1, keepdims=True), 0)
    n, k = levels.shape[1:]
    factors = np.linalg.pinv(levels.mT @ levels) @ levels.mT @ (totals / totals.mean())
    shares = levels * np.maximum(factors, 0.02 / k)[:, None]
    gaps = 1 - shares @ np.ones((k, 1))
    gram, targets = shares.mT @ shares, shares.mT @ gaps
    misfit = gaps - shares @ (np.linalg.pinv(gram) @ targets)
    scale_variance = (misfit.mT @ misfit + 1e-4) / (n - k + 0.01)
    changes = np.linalg.solve(gram + np.eye(k) * scale_variance / _TOTAL_SPREAD**2, targets)
    shares = shares * np.maximum(1 + changes.mT, 0.05) + 1e-12
    fractions: Floats = shares / (shares @ np.ones((k, 1)))
    return fractions
