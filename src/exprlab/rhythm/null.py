"""Null distributions: simulated once for tests that fit waves, or permuted gene by gene."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import median
from exprlab._stats.covariance import Covariance
from exprlab._stats.harmonic import WaveModel
from exprlab._stats.projection import centred, project_out
from exprlab._stats.ranks import content_order, mid_ranks

_ENOUGH_EXCEEDANCES = 30
"""This many fix a p-value to within about 18%."""
_LONG, _FIRST_DRAWS, _OUT_OF_REACH = 200, 250, 6
"""In a series of more values, a statistic's tail is exponential. Its chance of passing this many
times the largest of the first draws is then about 250⁻⁶, so further draws would change nothing."""
_MIN_SPREAD = 0.5
"""That needs a median deviation of this many SD; normal noise has 0.67. A robust fit to an on/off
gene jumps in rare draws, which simulations showed at up to 0.25."""
_MAX_BATCH = 4096
_GENES_PER_TASK = 16

DRAWS = 200_000
"""A convention that trades time for precision: a p-value of 0.001 is known to about 7%."""
_MAX_CELLS = 5_000_000
_MIN_BLOCK = 128
"""Draws: enough for matrix products to run at their speed."""
_MIN_DRAWS = 20_000
"""A convention: even in a long series, about 20 draws lie beyond a p-value of 0.001."""
_GAP_PATTERNS = 10
"""A convention: several random patterns of gaps, so that no single one shapes the null."""
_TAIL_DRAWS = 300
"""The largest draws, which give the slope of the tail to within about 6%."""


@dataclass(frozen=True)
class WaveTest:
    """The F test of two waves, at the best of some periods, for noise of a given covariance.

    ``peakedness`` is how much of the second harmonic counts too. It never counts for more than the
    first, so that a rhythm of half the period is not called. ``drift`` makes the waves fade.
    """

    times: Floats
    periods: Floats
    nuisance: Floats
    covariance: Covariance | None = None
    peakedness: float = 0.0
    drift: float = 0.0

    @cached_property
    def model(self) -> WaveModel:
        periods = np.r_[self.periods, self.periods / 2] if self.peakedness else self.periods
        return WaveModel(
            self.times, periods, project_out(self.nuisance, self.covariance), self.drift
        )

    def evidence(self, values: Floats, *, best: bool = False) -> Floats:
        """Return -ln p by the F distribution at each period, or the ``best``; NaN if untested."""
        fits = self.model.fit(values)
        explained = fits.explained
        if self.peakedness:
            first, second = np.hsplit(explained, 2)
            left = np.maximum(fits.total - first, 0)
            explained = first + self.peakedness * np.minimum(
                np.fmax(second, 0), np.minimum(first, left)
            )
        explained = np.fmax.reduce(explained, axis=1, keepdims=True) if best else explained
        rss = np.maximum(fits.total - explained, 1e-14 * fits.total)
        return np.where(fits.df > 0, fits.df / 2 * np.log(fits.total / rss), np.nan)

    def on_samples(self, keep: Bools) -> Self:
        covariance = None if self.covariance is None else self.covariance.on_samples(keep)
        return replace(
            self, times=self.times[keep], nuisance=self.nuisance[keep], covariance=covariance
        )


@dataclass(frozen=True)
class _Curve:
    """The true -ln p against the nominal one: simulated quantiles, then a straight line."""

    knots: Floats
    minus_log_p: Floats
    slope: float

    @classmethod
    def fit(cls, draws: Floats) -> Self:
        draws = np.sort(np.round(draws[~np.isnan(draws)], 9))
        beyond = np.geomspace(len(draws), _TAIL_DRAWS / 3, 60).astype(int)
        knots = np.unique(draws[len(draws) - beyond])
        minus_log_p = -np.log(1 - np.searchsorted(draws, knots) / len(draws))
        mean_excess = float(np.mean(draws[-_TAIL_DRAWS:] - draws[-_TAIL_DRAWS]))
        # The F distribution has slope 1; no tail is taken to be thinner than that.
        return cls(knots, minus_log_p, 1 / max(mean_excess, 1))

    def __call__(self, evidence: Floats) -> Floats:
        tail = self.slope * np.maximum(evidence - self.knots[-1], 0)
        minus_log_p: Floats = np.interp(evidence, self.knots, self.minus_log_p) + tail
        return minus_log_p


@dataclass(frozen=True)
class Null:
    """The null for complete genes, and for those with the most gaps."""

    complete: _Curve
    gapped: _Curve
    max_gaps: int

    def p_values(self, evidence: Floats, n_gaps: Ints) -> Floats:
        """Return p-values. Between the two simulated cases, -ln p is interpolated."""
        share = n_gaps / max(self.max_gaps, 1)
        minus_log_p = (1 - share) * self.complete(evidence) + share * self.gapped(evidence)
        p_values: Floats = np.exp(-np.minimum(minus_log_p, 690))
        return p_values


def rank_scores(ranked: float, values: Floats) -> Floats:
    """Mix each row's values and ranks, both of unit length. ``ranked`` is the ranks' share."""
    if ranked == 1:
        return mid_ranks(values)
    scores = (1 - ranked) * _unit_rows(values)
    if ranked:
        scores += ranked * _unit_rows(mid_ranks(values))
    return np.where(np.isnan(values), np.nan, scores)


def _unit_rows(values: Floats) -> Floats:
    rows = centred(values)
    rows /= np.sqrt(np.einsum("gn,gn->g", rows, rows) + 1e-300)[:, None]
    return rows


def simulate_null(
    max_gaps: int, ranked: float, draws: int, test: WaveTest, rng: np.random.Generator
) -> Null:
    """Put Gaussian noise of the test's covariance, as `rank_scores`, through the test.

    Long series need fewer draws, since their null is close to the F distribution.
    """
    n = len(test.times)
    draws = max(min(draws, _MAX_CELLS // (n + len(test.periods))), _MIN_DRAWS)
    gap_draws = max(draws // 4, _MIN_DRAWS // 2) if max_gaps else 0
    complete = _Curve.fit(_draw(test, max(draws - gap_draws, _MIN_DRAWS), ranked, rng))
    if not max_gaps:
        return Null(complete, complete, 0)
    patterns = (rng.permutation(n) >= max_gaps for _ in range(_GAP_PATTERNS))
    count = gap_draws // _GAP_PATTERNS
    gapped = np.concatenate([_draw(test.on_samples(keep), count, ranked, rng) for keep in patterns])
    return Null(complete, complete if np.isnan(gapped).all() else _Curve.fit(gapped), max_gaps)


def _draw(test: WaveTest, count: int, ranked: float, rng: np.random.Generator) -> Floats:
    n = len(test.times)
    draws = np.empty(count)
    for block in blocks(count, max(40_000 // (n + len(test.periods)), _MIN_BLOCK)):
        noise = rng.standard_normal((block.stop - block.start, n))
        noise = noise if test.covariance is None else test.covariance.colour.forward(noise)
        noise = rank_scores(ranked, noise) if ranked else noise
        draws[block] = test.evidence(noise, best=True)[:, 0]
    return draws


def permutation_p_values(
    values: Floats,
    statistic: Callable[[Floats], Floats],
    *,
    limit: int,
    seed: int,
    scores: Floats | None = None,
) -> Floats:
    """Permute each gene among its observed positions (Besag and Clifford 1991).

    Drawing stops at the 30th permutation that does as well as the data, or after ``limit``.
    ``statistic`` maps rows to one number each, and must be picklable. If it needs only
    ``scores`` that move with the values, such as ranks, those are permuted in their place.
    """
    order, p_values = content_order(values), np.empty(len(values))
    scores = values if scores is None else scores
    items = [scores[order[block]] for block in blocks(len(values), _GENES_PER_TASK)]
    parts = run_tasks(_block, items, shared=(statistic, limit), seed=(seed, 1), label="Permuting")
    p_values[order] = np.concatenate([np.empty(0), *parts])
    return p_values


def _block(
    statistic: Callable[[Floats], Floats], limit: int, values: Floats, rng: np.random.Generator
) -> Floats:
    pairs = zip(values, statistic(values), strict=True)
    return np.array([_p_value(row, observed, statistic, limit, rng) for row, observed in pairs])


def _p_value(
    row: Floats,
    observed: float,
    statistic: Callable[[Floats], Floats],
    limit: int,
    rng: np.random.Generator,
) -> float:
    if np.isnan(observed):
        return np.nan
    present = ~np.isnan(row)
    seen = row[present]
    regular = len(seen) > _LONG and median(np.abs(seen - median(seen))) > _MIN_SPREAD * seen.std()
    drawn, exceeded, largest = 0, 0, 0.0
    while drawn < limit:
        size = min(max(drawn // 2, 2 * _ENOUGH_EXCEEDANCES), _MAX_BATCH, limit - drawn)
        shuffled = np.tile(row, (size, 1))
        shuffled[:, present] = rng.permuted(shuffled[:, present], axis=1)
        draws = statistic(shuffled)
        hits, largest = np.flatnonzero(~(draws < observed * (1 - 1e-9))), draws.max(initial=largest)
        if exceeded + len(hits) >= _ENOUGH_EXCEEDANCES:
            return _ENOUGH_EXCEEDANCES / float(drawn + hits[_ENOUGH_EXCEEDANCES - exceeded - 1] + 1)
        drawn, exceeded = drawn + size, exceeded + len(hits)
        if regular and drawn >= _FIRST_DRAWS and observed > _OUT_OF_REACH * largest:
            break
    return (exceeded + 1) / (limit + 1)
