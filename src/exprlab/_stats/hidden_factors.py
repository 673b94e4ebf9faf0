"""Allow for what moves many genes together, though no column of the sample sheet records it.

A model splits each gene into its effects and its residuals. Directions in which the residuals of
many genes agree are hidden factors. If the groups happen to differ in a factor, each gene's effect
follows its own score on that factor, and a regression across genes tells how far. It needs no
control genes: the regression is robust, so that genes that truly change do not steer it, and it is
shrunk to what a chance imbalance could give.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import blocks
from exprlab._stats.averages import median
from exprlab._stats.moderation import Moderated, moderate

MIN_DF = 8
"""With fewer residual degrees of freedom, random labels on real samples gave too many calls."""
_MIN_GENES, _MIN_PRESENT = 200, 0.8
"""The genes that it takes to learn factors, and the share of its values that such a gene has."""
_BLOCK_CELLS = 500_000
_MAX_FACTORS = 30
"""Bounds the time. Further factors are left in the noise."""
_MARGIN = 1.1
"""Over the largest eigenvalue that independent genes give, which varies by a few percent."""
_ROUNDS, _OUTLYING = 10, 2.5
"""A gene whose effect is this many standard errors from the regression has a quarter the weight."""
_SIGNAL_SHARE, _CHANCE = 0.05, 9.0
"""The share of real effects that is taken to lie along a factor, and the square of the standard
errors beyond which an imbalance is not taken for chance. Chosen by trial on real cohorts."""


@dataclass(frozen=True, kw_only=True)
class HiddenFactors:
    """The directions of the residuals, the strongest first.

    Attributes
    ----------
    sizes, shares
        Each direction's variance over that of plain noise, and its say in a gene's own noise.
    sample_shares
        Each sample's say in that.
    scores, own
        Each gene's residuals along the directions that are beyond chance, and its own variance.
    variance, trend, present
        Each gene's moderated variance with the factors, what its prior follows, and the share of
        the degrees of freedom that its gaps leave.
    """

    sizes: Floats
    shares: Floats
    sample_shares: Floats
    scores: Floats
    own: Floats
    variance: Floats
    trend: Floats | None
    present: Floats

    @property
    def count(self) -> int:
        """The number of factors."""
        return int(self.scores.shape[1])

    def noise(self, inflation: float, left: Floats) -> Moderated:
        """Moderate a multiple of the own variance plus shares of the factors' (Satterthwaite)."""
        variance = inflation * self.own + np.square(self.scores) @ left
        expected = inflation * self.shares * self.sizes
        expected[: self.count] += left * self.sizes[: self.count]
        df = expected.sum() ** 2 / np.square(expected).sum()
        return moderate(variance / self.present, df * self.present, trend=self.trend)


def find_factors(
    residuals: Floats, basis: Floats, variance: Floats, df: Floats, trend: Floats | None
) -> HiddenFactors | None:
    """Return the factors in genes × samples of residuals, if any is beyond chance.

    ``basis`` is an orthonormal one of the design. Residuals are weighted, and 0 at gaps.
    """
    n_directions = len(basis) - basis.shape[1]
    # Gaps that many genes share would look like a direction with little noise.
    full = df >= _MIN_PRESENT * n_directions
    if n_directions < MIN_DF or full.sum() < max(_MIN_GENES, 2 * n_directions):
        return None
    space = np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]
    parts, scales = blocks(len(df), _BLOCK_CELLS // len(basis)), full / np.sqrt(variance)
    products = np.zeros((len(basis), len(basis)))
    for rows in parts:
        scaled = residuals[rows] * scales[rows, None]
        products += scaled.T @ scaled
    sizes, axes = np.linalg.eigh(space.T @ products @ space)
    if (typical := median(sizes)) <= 1e-8 * sizes[-1]:
        return None
    sizes, axes = np.maximum(sizes[::-1] / typical, 1), space @ axes[:, ::-1]
    # The upper edge of the Marchenko–Pastur law, over its median.
    shape = n_directions / full.sum()
    count = int(np.sum(sizes > _MARGIN * (1 + np.sqrt(shape)) ** 2 / (1 - shape / 3)))
    if count == 0:
        return None
    shares = sizes**-2 / np.sum(sizes**-2)
    # The shares are equal from the median on, so only the directions above it need be looked at.
    above = int(np.sum(sizes > 1))
    own = shares[-1] * np.einsum("ij,ij->i", residuals, residuals)
    for rows in parts:
        own[rows] -= np.square(residuals[rows] @ axes[:, :above]) @ (shares[-1] - shares[:above])
    return HiddenFactors(
        sizes=sizes,
        shares=shares,
        sample_shares=np.square(axes) @ shares,
        scores=residuals @ axes[:, : min(count, _MAX_FACTORS)],
        own=np.maximum(own, 0),
        variance=variance,
        trend=trend,
        present=df / n_directions,
    )


def remove_factors(effects: Floats, factors: HiddenFactors) -> tuple[Floats, Moderated]:
    """Return effects less the factors' part, and the noise that each gene's are left with.

    ``effects`` is genes × orthonormal contrasts, in the unit of the residuals. They are NaN in the
    result for a gene that lacks too many values to tell its scores.
    """
    scores, sizes, df = factors.scores, factors.sizes[: factors.count], len(factors.sizes)
    known = ~np.isnan(effects).any(axis=1) & (factors.present >= _MIN_PRESENT)
    own = factors.noise(1.0, np.zeros(factors.count))
    if known.sum() < _MIN_GENES:
        return np.full(effects.shape, np.nan), own
    slopes, excess = _robust_slopes(
        effects[known], scores[known], factors.variance[known], own.variance[known]
    )
    chance = (1 - 1 / sizes) / df
    signal = _SIGNAL_SHARE * max(excess - 1, 0) / sizes
    signal += np.maximum(np.square(slopes).mean(axis=1) - _CHANCE * chance, 0)
    kept = chance / (chance + signal)
    slopes *= kept[:, None]
    # The scores bring their own noise, and what is not removed of a factor remains noise too.
    noise = factors.noise(1 + np.square(slopes).sum() / effects.shape[1], chance * (1 - kept))
    return np.where(known[:, None], effects - scores @ slopes, np.nan), noise


def _robust_slopes(
    effects: Floats, scores: Floats, variance: Floats, own: Floats
) -> tuple[Floats, float]:
    """Regress across genes, and say by what factor the typical gene's misfit exceeds its noise."""
    n_terms, left, excess = effects.shape[1], effects, 1.0
    for _ in range(_ROUNDS):
        misfit = np.square(left).mean(axis=1) / own
        excess = max(median(misfit) * n_terms / chdtri(n_terms, 0.5), 1e-12)
        weighted = scores / (variance * np.square(1 + misfit / (_OUTLYING**2 * excess)))[:, None]
        slopes = np.linalg.lstsq(weighted.T @ scores, weighted.T @ effects)[0]
        left = effects - scores @ slopes
    return slopes, excess
