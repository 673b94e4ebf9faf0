"""Test contrasts in every gene: limma's moderated t and F, and what real noise asks beyond them.

limma takes the samples to be normalized, independent and equally noisy. The adaptive test checks
each of these on all genes together, and departs from limma only where one plainly fails:

- Fold changes are measured from the cluster of unchanged genes (`common_shift`).
- The prior variance follows the level of expression.
- A contrast that rests on noisier samples than the rest is judged by their noise.
- A second test allows for hidden factors. It is the stronger where they are mere noise, and the
  weaker where the real response lies along them, so the two p-values are combined.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.common_shift import bent_shift, common_shift
from exprlab._stats.fdr import adjust
from exprlab._stats.hidden_factors import HiddenFactors, find_factors, remove_factors
from exprlab._stats.linear import LinearFit, fit_genes, gene_blocks, whiten
from exprlab._stats.mixed import Strata, shared_correlation, split_strata
from exprlab._stats.moderation import Moderated, evident_trend, moderate, spline_trend
from exprlab._stats.options import Centre
from exprlab._stats.projection import ESTIMABLE, decompose, less_fit, orthonormal
from exprlab._stats.unequal_noise import SampleNoise, sample_noise

Noise: TypeAlias = tuple[Floats, Floats]
"""Each gene's variance, and its degrees of freedom."""

ROUNDING = 1e-20
"""A variance below this is the rounding error of logs that were equal."""
_BLOCK_CELLS = 100_000
_OWN_PRIOR_DF = 8
"""The weight of a gene's pooled variance against that of the samples on which a contrast rests.
Chosen on real cohorts: 20 gave too many calls at 30 against 3, and 4 cost a fifth of the power."""
_PRIOR_CALLS, _SHARPNESS = 20, 6
"""A few calls must not decide between two tests, but one that finds a third fewer should hardly
count. With equal weights, real contrasts that lie along the factors lost a fifth of their calls."""


@dataclass(frozen=True, kw_only=True)
class LinearModel:
    """The samples × terms ``design``, and the contrasts × terms that are asked of it.

    ``weights`` are genes × samples of precisions. ``groups`` numbers the samples that are taken
    to be equally noisy, and ``subjects`` those that are correlated.
    """

    design: Floats
    contrasts: Floats
    groups: Ints
    weights: Floats | None = None
    subjects: Ints | None = None

    def fit(self, values: Floats, correlation: float) -> LinearFit:
        """Fit each gene by weighted or, with subjects, generalized least squares."""
        return fit_genes(
            values,
            self.design,
            weights=self.weights,
            contrasts=self.contrasts,
            subjects=self.subjects,
            correlation=correlation,
        )

    def offsets(self, shifts: Floats) -> Floats:
        """Return genes × samples of values whose contrasts are ``shifts``."""
        offsets: Floats = shifts @ (self.design @ decompose(self.contrasts)[1]).T
        return offsets

    def residuals(
        self, values: Floats, fit: LinearFit, correlation: float, rows: Ints
    ) -> tuple[Floats, Bools]:
        """Return some genes' weighted and independent residuals, 0 at gaps, and which are seen."""
        shape = len(rows), len(self.design)
        residuals, seen = np.empty(shape), np.empty(shape, dtype=bool)
        for part in gene_blocks(len(rows), self.design, _BLOCK_CELLS):
            left = values[rows[part]] - fit.coefficients[rows[part]] @ self.design.T
            seen[part] = ~np.isnan(left)
            if self.weights is not None:
                left *= np.sqrt(weights := self.weights[rows[part]])
                seen[part] &= weights > 0
            residuals[part] = whiten(np.where(seen[part], left, 0), self.subjects, correlation)
        return residuals, seen


@dataclass(frozen=True)
class Test:
    """One hypothesis, in every gene.

    ``statistic`` is t for one contrast and F for several, and ``margin`` is half of one contrast's
    95% interval. With hidden factors, the ``adjusted`` statistic is that of the second test.
    """

    statistic: Floats
    p_value: Floats
    df: Floats
    margin: Floats
    adjusted_estimate: Floats | None = None
    adjusted_statistic: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class GeneFits:
    """The fitted genes with all that was learnt about their noise, ready to be tested.

    Attributes
    ----------
    fit, moderated
        Estimates, less their ``shifts``, and variances, which are NaN for unusable genes.
    estimators
        Contrasts × samples: how each is made from independent values without gaps or weights.
    trend
        The terms that the prior variance follows, if any.
    samples, factors
        For the adaptive test. They describe the genes that have residuals, which are ``rows``.
    """

    fit: LinearFit
    moderated: Moderated
    shifts: Floats
    estimators: Floats
    trend: Floats | None
    correlation: float | None
    strata: Strata | None
    rows: Bools
    samples: SampleNoise | None = None
    factors: HiddenFactors | None = None

    def test(self, contrast: int | None = None, *, min_change: float = 0.0) -> Test:
        """Test that one contrast is no larger than ``min_change``, or that all are zero.

        Where there are several estimates of a gene's noise, the statistic is by the first, and the
        p-value and the interval by the most cautious.
        """
        asked = slice(None) if contrast is None else slice(contrast, contrast + 1)
        tested, to_effects = _orthonormal_contrasts(self.estimators[asked])
        noises = self._noises((self.moderated.variance, self.moderated.df), asked, tested)
        variance, df = noises[0]
        if contrast is None:
            n_terms = np.where(self.fit.joint_df > 0, self.fit.joint_df, np.nan)
            sizes, scale = np.sqrt(self.fit.joint_ss / n_terms), np.ones(len(df))
            found = Test(sizes**2 / variance, _p_values(sizes, n_terms, noises), df, scale * np.nan)
            least = np.zeros(len(df))
        else:
            n_terms, scale = np.ones(len(df)), np.sqrt(self.fit.unscaled_variance[:, contrast])
            sizes, least = self.fit.estimates[:, contrast] / scale, min_change / scale
            t = sizes / np.sqrt(variance)
            margin = scale * np.fmax.reduce([_critical_t(d) * np.sqrt(v) for v, d in noises])
            p_values = _p_values(sizes, n_terms, noises, least)
            found = Test(t, p_values, np.where(np.isnan(t), np.nan, df), margin)
        if self.factors is None:
            return found
        # Effects in the unit of the residuals, even where a gene has weights or gaps.
        effects = self.fit.estimates[:, asked] @ to_effects
        lengths = np.sqrt(np.square(effects).mean(axis=1))
        effects *= (np.abs(sizes) / np.maximum(lengths, 1e-300))[:, None]
        adjusted, noises = self._without_factors(self.factors, effects, asked, tested)
        sizes = np.sqrt(np.square(adjusted).mean(axis=1))
        second = _p_values(sizes, n_terms, noises, least)
        agree = np.einsum("ij,ij->i", effects, adjusted) > 0
        found = replace(found, p_value=_combined(found.p_value, second, agree))
        if contrast is None:
            return replace(found, adjusted_statistic=sizes**2 / noises[0][0])
        signed = adjusted[:, 0] * np.sign(to_effects[0, 0])
        t = signed / np.sqrt(noises[0][0])
        return replace(found, adjusted_estimate=signed * scale, adjusted_statistic=t)

    def test_against(self, reduced: Floats, values: Floats, model: LinearModel) -> Test:
        """Test that a ``reduced`` design, which lacks some contrasts of the model, fits as well.

        ``values`` are those that were fitted, less the offsets of the shifts. A gene with gaps is
        tested on as many terms as its values can tell apart.
        """
        nested = replace(model, design=reduced, contrasts=np.empty((0, reduced.shape[1])))
        full, smaller = self.fit, nested.fit(values, self.correlation or 0.0)
        gained = np.nan_to_num(smaller.variance) * smaller.df
        gained = np.maximum(gained - np.nan_to_num(full.variance) * full.df, 0)
        dropped = orthonormal(less_fit(model.design, reduced))
        combine = dropped.T @ model.design @ decompose(model.contrasts)[1]
        estimates = full.estimates @ combine.T
        fit = replace(full, estimates=estimates, joint_ss=gained, joint_df=smaller.df - full.df)
        return replace(self, fit=fit, estimators=combine @ self.estimators).test()

    def describe_noise(self, groups: Sequence[str]) -> list[str]:
        """Say what the adaptive test allowed for, a sentence each."""
        steps = []
        if self.samples is not None and np.ptp(variances := self.samples.of_groups):
            ratio = np.sqrt(variances.max() / variances.min())
            steps.append(
                f"'{groups[int(variances.argmax())]}' has {ratio:.2g} times the noise of "
                f"'{groups[int(variances.argmin())]}', and the tests allowed for that."
            )
        if self.factors is not None:
            steps.append(
                f"Many genes vary together within the groups (hidden factors: "
                f"{self.factors.count}). Each p-value combines the tests with and without them."
            )
        return steps

    def _noises(
        self, noise: Noise, asked: slice, tested: Floats, measured: Floats | None = None
    ) -> list[Noise]:
        """List the estimates of noise for some contrasts, from one ``measured`` in the samples."""
        variance, df = noise
        others = []
        if self.strata is not None:
            others.append(self.strata.variance(self.estimators[asked]))
        if self.samples is None:
            return [noise, *others]
        leaning = np.square(tested).mean(axis=0)
        variance = variance * self.samples.inflation(leaning, measured)
        own = self.samples.own_variance(leaning, irregular=self.factors is not None)
        if own is not None and self.strata is None:
            pooled = self.moderated.variance * self.samples.inflation(leaning)
            ratio = np.fmax(_spread(own[0], self.rows) / pooled, 1)
            total = own[1] + _OWN_PRIOR_DF
            cautious = variance * (own[1] * ratio + _OWN_PRIOR_DF) / total
            others.append((cautious, np.minimum(df, total)))
        return [(variance, df), *others]

    def _without_factors(
        self, factors: HiddenFactors, effects: Floats, asked: slice, tested: Floats
    ) -> tuple[Floats, list[Noise]]:
        adjusted, own = remove_factors(effects[self.rows], factors)
        noise = _spread(own.variance, self.rows), _spread(own.df, self.rows)
        return _spread(adjusted, self.rows), self._noises(
            noise, asked, tested, factors.sample_shares
        )


def fit_and_moderate(
    values: Floats,
    model: LinearModel,
    *,
    levels: Floats,
    usable: Bools,
    adaptive: bool = True,
    centre: Centre = "constant",
    trend: bool = False,
    hidden: bool = True,
) -> GeneFits:
    """Fit genes × samples of log values, which may have gaps, and learn about their noise.

    Parameters
    ----------
    levels, usable
        Each gene's level of expression, and whether it is to be tested.
    adaptive
        Without it, the tests are those of limma's ``lmFit``, ``contrasts.fit`` and ``eBayes``.
    centre
        Where the adaptive test may put the unchanged genes. After a normalization that follows
        the level of expression, it needs a curve.
    trend
        Let the prior variance follow the level, however weak the evidence for that.
    hidden
        Whether the adaptive test may take noise that genes share for hidden factors.
    """
    design, subjects, rho, strata = model.design, model.subjects, 0.0, None
    if subjects is not None:
        rho = shared_correlation(values[usable], design, subjects)
    fit = model.fit(values, rho)
    if subjects is not None:
        strata = split_strata(
            values, fit, design, subjects, rho, weights=model.weights, usable=usable
        )
    df = np.where(usable, fit.df, 0)
    spline = spline_trend(levels, df > 0) if trend else None
    if adaptive and not trend and subjects is None:
        spline = evident_trend(fit.variance, levels, df > 0)
    moderated = moderate(np.where(usable, fit.variance, np.nan), df, trend=spline)
    usable = usable & (moderated.variance > 0)
    moderated = replace(moderated, variance=np.where(usable, moderated.variance, np.nan))
    basis, inverse = decompose(whiten(design.T, subjects, rho).T)
    shifts = np.zeros(fit.estimates.shape)
    if adaptive and centre != "none":
        for k, errors in enumerate(np.sqrt(fit.unscaled_variance.T * moderated.variance)):
            shifts[:, k] = shift = common_shift(fit.estimates[:, k], errors)
            if centre == "curve":
                shifts[:, k] = bent_shift(fit.estimates[:, k], errors, shift, levels)
    if shifts.any():
        estimates = fit.estimates - shifts
        joint_ss = np.nan_to_num(estimates[:, 0] ** 2 / fit.unscaled_variance[:, 0])
        if len(model.contrasts) > 1:
            joint_ss = model.fit(values - model.offsets(shifts), rho).joint_ss
        fit = replace(fit, estimates=estimates, joint_ss=joint_ss)
    rows, samples, factors = usable & (df > 0), None, None
    if adaptive and rows.any():
        residuals, seen = model.residuals(values, fit, rho, np.flatnonzero(rows))
        # Subjects that differ more in some genes than in others would pass for factors.
        if hidden and subjects is None:
            terms = None if spline is None else spline[rows]
            factors = find_factors(residuals, basis, moderated.variance[rows], df[rows], terms)
        samples = sample_noise(np.square(residuals, out=residuals), seen, basis, model.groups)
    return GeneFits(
        fit=fit,
        moderated=moderated,
        shifts=shifts,
        estimators=model.contrasts @ inverse,
        trend=spline,
        correlation=None if subjects is None else rho,
        strata=strata,
        rows=rows,
        samples=samples,
        factors=factors,
    )


def _orthonormal_contrasts(estimators: Floats) -> tuple[Floats, Floats]:
    """Return orthonormal rows that span the estimators, and what turns estimates into theirs."""
    left, sizes, right = np.linalg.svd(estimators, full_matrices=False)
    kept = sizes > ESTIMABLE * sizes.max()
    return right[kept], left[:, kept] / sizes[kept]


def _p_values(
    sizes: Floats, n_terms: Floats, noises: list[Noise], least: Floats | None = None
) -> Floats:
    """Return the largest p-value of root mean squares. One term may be tested against ``least``."""
    p_values = np.full(len(sizes), np.nan)
    rows = np.flatnonzero(~np.isnan(sizes / noises[0][0]))
    sizes = np.abs(sizes[rows])
    for variance, df in ((v[rows], d[rows]) for v, d in noises):
        if least is not None and (least > 0).any():
            ends = (least[rows] - sizes, -least[rows] - sizes)
            p = np.sum([stdtr(df, end / np.sqrt(variance)) for end in ends], axis=0)
        else:
            p = fdtrc(n_terms[rows], df, sizes**2 / variance)
        p_values[rows] = np.fmax(p_values[rows], p)
    return p_values


def _combined(first: Floats, second: Floats, agree: Bools) -> Floats:
    """Return a harmonic mean of two tests' p-values, weighted towards the one that finds more.

    Where they disagree in direction, the second can only weaken the first, as far as it is trusted.
    """
    both = ~np.isnan(second)
    calls = np.array([np.sum(adjust(p[both]) < 0.05) for p in (first, second)]) + _PRIOR_CALLS
    weight = 1 / (1 + float(calls[0] / calls[1]) ** _SHARPNESS)
    first, second = np.maximum(first, 1e-300), np.maximum(second, 1e-300)
    harmonic = 1 / ((1 - weight) / first + weight / second)
    weakened = first * (np.fmax(first, second) / first) ** min(2 * weight, 1)
    return np.where(agree, harmonic, weakened)


def _critical_t(df: Floats) -> Floats:
    distinct, which = np.unique(df, return_inverse=True)
    return np.asarray(stdtrit(distinct, 0.975)[which], dtype=float)


def _spread(part: Floats, rows: Bools) -> Floats:
    """Give every gene a row, with NaN beyond ``rows``."""
    whole = np.full((len(rows), *part.shape[1:]), np.nan)
    whole[rows] = part
    return whole
