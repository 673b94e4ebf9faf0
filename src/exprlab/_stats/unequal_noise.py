"""Learn from all genes whether some groups of samples are noisier than others."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints

_MIN_GENES = 10
"""A convention: fewer genes say too little about a sample's noise to weight it."""
_MIN_STANDARD_ERRORS = 4
_MIN_RATIO = 1.15
"""Both are conventions: weights are given only for a difference that is certain and not slight."""
_STEPS = 50
"""A convention that trades time for the convergence of the estimated variances."""
_UNEVEN = 0.9
"""A contrast whose samples hold this share of the degrees of freedom rests on them all."""


@dataclass(frozen=True)
class SampleNoise:
    """What the residuals say about the noise of each sample.

    ``squares`` and ``seen`` are genes × samples. ``basis`` is an orthonormal one of the design,
    and ``left`` each sample's share of a residual degree of freedom. ``of_groups`` has the relative
    variance of each of the samples' ``groups``.
    """

    squares: Floats
    seen: Bools
    basis: Floats
    left: Floats
    groups: Ints
    of_groups: Floats

    def inflation(self, leaning: Floats, measured: Floats | None = None) -> float:
        """Return how much noisier a contrast's samples are than those that ``measured`` the noise.

        Both give each sample's share. It is at least 1, and 1 for two groups of one size.
        """
        measured = self.left if measured is None else measured
        variances = self.of_groups[self.groups]
        return max(1.0, float(leaning @ variances / np.average(variances, weights=measured)))

    def own_variance(self, leaning: Floats, *, irregular: bool) -> tuple[Floats, float] | None:
        """Return each gene's variance in the samples that a contrast rests on, and its df.

        This is the sandwich estimate HC2, which for two groups is Welch's. It is None where it
        would add nothing: if the contrast rests on all samples alike, or if the noise is not
        known to be ``irregular`` and shows no sign of it here.
        """
        left, total_df = self.left, self.left.sum()
        leaning = np.where(left > 1e-6, leaning, 0)
        if leaning.sum() < 1e-6:
            return None
        weights = leaning / leaning.sum() / np.maximum(left, 1e-6)
        # A lower bound of the df, which spares a balanced design the product below.
        if 1 / (np.square(weights) @ left) > _UNEVEN * total_df:
            return None
        fitted = np.square((self.basis.T * weights) @ self.basis).sum()
        df = 1 / float(np.square(weights) @ (2 * left - 1) + fitted)
        if df > _UNEVEN * total_df:
            return None
        own = (
            self.squares @ weights / np.maximum(1 - _weighted_gaps(self.seen, weights * left), 1e-6)
        )
        totals = self.squares.sum(axis=1)
        complete = self.seen.all(axis=1) & (totals > 1e-20)
        if not irregular and np.ptp(self.of_groups) == 0:
            if complete.sum() < _MIN_GENES:
                return None
            # Do genes differ in this variance, over the pooled one, more than normal noise would?
            ratios = own[complete] / totals[complete]
            spread = np.square(ratios / (ratios.mean() or 1) - 1)
            excess = spread.mean() - 2 * (total_df / df - 1) / (total_df + 2)
            if excess <= _MIN_STANDARD_ERRORS * spread.std() / np.sqrt(len(spread)):
                return None
        return own, df


def sample_noise(squares: Floats, seen: Bools, basis: Floats, groups: Ints) -> SampleNoise:
    """Describe squared residuals, which are 0 at gaps, of a design with this orthonormal basis."""
    left, members = 1 - np.einsum("ij,ij->i", basis, basis), np.eye(groups.max() + 1)[groups]
    df = left @ members - _weighted_gaps(seen, members)
    variances = relative_variances(squares @ members, df)
    return SampleNoise(squares, seen, basis, left, groups, variances)


def _weighted_gaps(seen: Bools, weights: Floats) -> Floats:
    sums, gapped = np.zeros((len(seen), *weights.shape[1:])), ~seen.all(axis=1)
    sums[gapped] = ~seen[gapped] @ weights
    return sums


def relative_variances(squares: Floats, df: Floats) -> Floats:
    """Return each group's noise variance over the typical group's; all 1 unless they differ.

    ``squares`` and ``df`` are genes × groups of residual sums of squares and their degrees of
    freedom. The factors give each group, on average, its due share of a gene's squares. Shares are
    bounded, so neither a noisy gene nor a stray value counts for much.

    >>> squares = np.random.default_rng(0).chisquare(4, (5000, 2)) * [1, 4]
    >>> relative_variances(squares, np.full((5000, 2), 4)).round(1).tolist()
    [0.5, 2.0]
    """
    factors = np.ones(squares.shape[1])
    known = df >= 0.5
    genes = (known & (squares > 1e-20)).sum(axis=1) > 1
    squares, df = (np.where(known, part, 0)[genes] for part in (squares, df))
    measured = (df > 0).sum(axis=0) >= _MIN_GENES
    if measured.sum() < 2:
        return factors
    squares, df = squares[:, measured], df[:, measured]

    def shares(parts: Floats) -> Floats:
        totals: Floats = parts.sum(axis=1, keepdims=True)
        return parts / np.maximum(totals, 1e-300)

    due = shares(df)
    excess = shares(squares) - due
    errors = excess.std(axis=0) / np.sqrt(len(excess))
    if (np.abs(excess.mean(axis=0)) <= _MIN_STANDARD_ERRORS * errors).all():
        return factors
    found = factors[measured]
    for _ in range(_STEPS):
        found = found * shares(squares / found).sum(axis=0) / due.sum(axis=0)
        found = np.clip(found / (np.median(found) or 1), 1e-3, 1e3)
    if found.max() > _MIN_RATIO * found.min():
        factors[measured] = found / np.exp(np.log(found).mean())
    return factors
