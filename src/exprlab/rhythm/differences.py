"""Fit each condition's wave, and test whether the waves differ."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import fdtrc

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.autoregression import (
    AUTOCORRELATIONS,
    noise_covariance,
    noise_posterior,
    project_out_times,
    shared_by_replicates,
)
from exprlab._stats.averages import row_means
from exprlab._stats.covariance import Covariance
from exprlab._stats.gene_tests import GeneFits, LinearModel, fit_and_moderate
from exprlab._stats.harmonic import waves
from exprlab._stats.linear import LinearFit, fit_genes
from exprlab._stats.moderation import moderate
from exprlab._stats.options import Centre
from exprlab._stats.projection import Projection, centred, decompose, less_fit, project_out
from exprlab._stats.timecourse import average_replicates
from exprlab._stats.unequal_noise import relative_variances
from exprlab.rhythm.conditions import Conditions
from exprlab.rhythm.contrasts import Estimate, Noise, Pair, Wave, mean_difference
from exprlab.rhythm.noise import MIN_TIME_DF
from exprlab.rhythm.samples import column_rank

_MIN_DF_FOR_AUTOCORRELATION = 6
"""A convention: fewer residuals say too little about their autocorrelation."""
_EXACT = 1e-20
"""The least variance. Values that fit exactly leave only rounding error."""


@dataclass(frozen=True, eq=False)
class Differences:
    """Estimates and tests. Lists follow the conditions; those of changes omit the baseline.

    Attributes
    ----------
    p_value, change_p_values
        For any difference between the conditions' waves, and for each one's from the baseline's.
    own_p_values
        For each condition's wave.
    noise, correlation
        The noise of the waves, and the correlations of all sines and then all cosines.
    adjusted
        Genes × samples, less the effects of subjects and covariates.
    steps
        What was learnt about the noise.
    """

    p_value: Floats
    change_p_values: list[Floats]
    mean_changes: list[Estimate]
    own_p_values: list[Floats]
    means: list[Floats]
    waves: list[Wave]
    noise: Noise
    correlation: Floats
    adjusted: Floats
    steps: tuple[str, ...]

    def pair(self, first: int, second: int) -> Pair:
        """Return the waves of two conditions."""
        return _pair(self.waves, self.correlation, self.noise, first, second)


def _pair(each: list[Wave], correlation: Floats, noise: Noise, first: int, second: int) -> Pair:
    one, other, n = each[first], each[second], len(each)
    block = correlation[first::n, second::n, None] * np.sqrt(
        one.spread[:2, None] * other.spread[:2]
    )
    joint = np.array([block[0, 0], block[1, 1], (block[0, 1] + block[1, 0]) / 2])
    return Pair(one, other, joint, noise)


def fit_differences(
    values: Floats, conditions: Conditions, period: float, weights: Floats | None, centre: Centre
) -> Differences:
    """Run the F-test of ``diff`` or, as far as a gene's noise is correlated, one for that."""
    design, n = conditions.design(period), len(conditions.names)
    means, sines, cosines = np.split(np.eye(design.shape[1])[: 3 * n], 3)
    changes = np.vstack([sines[1:] - sines[0], cosines[1:] - cosines[0]])
    # The variance of sine + cosine gives their covariance.
    contrasts = np.vstack([sines, cosines, sines + cosines, means, means[1:] - means[0]])
    each = fit_genes(values, design, weights=weights, contrasts=contrasts)
    residuals = values - each.coefficients @ design.T
    if weights is not None:
        residuals *= np.sqrt(weights)
    variances, steps = _condition_variances(residuals, design, conditions)
    correlations = _learn_correlations(values, conditions, variances, period)
    scaled = values
    if steps:
        scaled, design = values / np.sqrt(variances), design / np.sqrt(variances)[:, None]
        each = fit_genes(scaled, design, weights=weights, contrasts=contrasts)
    model = LinearModel(design=design, contrasts=changes, groups=conditions.labels, weights=weights)
    levels, usable = row_means(values), np.ones(len(values), dtype=bool)
    fits = fit_and_moderate(scaled, model, levels=levels, usable=usable, centre=centre)
    tests = _Tests.of(fits, project_out(design), correlations)

    sine, cosine, _, mean, shifts = np.split(each.estimates.T.copy(), n * np.arange(1, 5))
    ss, cc, both, _, of_shifts = np.split(each.unscaled_variance.T.copy(), n * np.arange(1, 5))
    spreads = np.stack([ss, cc, (both - ss - cc) / 2], axis=1)
    own = [Wave(*parts) for parts in zip(sine, cosine, spreads, strict=True)]
    estimators = contrasts @ decompose(design)[1]
    noise, correlation = tests.noise(fits.estimators), _cosines(estimators[: 2 * n])
    of_changes = [overall := tests.of_change(fits)]
    if n > 2:
        pairs = (_pair(own, correlation, noise, 0, k) for k in range(1, n))
        of_changes = [tests.of_change(_one_change(fits, k, p.change)) for k, p in enumerate(pairs)]
    of_means = _between_subjects(values, conditions, period, each) or [
        (unscaled, tests.noise(estimator[None]))
        for unscaled, estimator in zip(of_shifts, estimators[4 * n :], strict=True)
    ]
    if fits.shifts.any():
        steps += ("A difference in the wave that most genes share was put down to normalization.",)
    offsets = each.coefficients[:, 3 * n :][:, : conditions.offsets.shape[1]]
    return Differences(
        overall,
        of_changes,
        [mean_difference(shift, *error) for shift, error in zip(shifts, of_means, strict=True)],
        [tests.p_values(wave.mean_square, 2) for wave in own],
        list(mean),
        own,
        noise,
        correlation,
        values - offsets @ conditions.offsets.T,
        (
            *steps,
            *correlations.steps,
            *(
                ()
                if len(correlations.covariances) > 1 or correlations.independent is None
                else fits.describe_noise(conditions.names)
            ),
        ),
    )


def _cosines(rows: Floats) -> Floats:
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    cosines: Floats = unit @ unit.T
    return cosines


def _one_change(fits: GeneFits, place: int, change: Wave) -> GeneFits:
    """Narrow the fits to one condition's sine and cosine, less the baseline's."""
    asked = slice(place, None, len(fits.estimators) // 2)
    estimates = fits.fit.estimates[:, asked]
    squares = 2 * Wave(estimates[:, 0], estimates[:, 1], change.spread).mean_square
    fit = replace(
        fits.fit,
        estimates=estimates,
        joint_ss=np.nan_to_num(squares),
        joint_df=2.0 * ~np.isnan(squares),
    )
    return replace(fits, fit=fit, estimators=fits.estimators[asked])


def _between_subjects(
    values: Floats, conditions: Conditions, period: float, fit: LinearFit
) -> list[tuple[Floats, Noise]]:
    """Return each change of mean's unscaled variance and noise, if subjects have own levels.

    More samples of the same subjects do not make that change more certain, so each subject's level
    counts once. Subjects that were followed in several conditions are paired.
    """
    n, first = len(conditions.names), np.unique(conditions.courses, return_index=True)[1]
    if conditions.subjects is None or len(first) == n:
        return []
    of_time = conditions.design(period)
    of_time[:, :n] = of_time[:, 3 * n : 3 * n + conditions.offsets.shape[1]] = 0
    levels = average_replicates(values - fit.coefficients @ of_time.T, conditions.courses)
    design = conditions.members[first]
    subjects = np.equal.outer(conditions.subjects[first], np.unique(conditions.subjects)) * 1.0
    paired = np.hstack([design, subjects])
    if column_rank(less_fit(design, subjects)) == n - 1 and project_out(paired).df:
        design = paired
    terms = np.eye(design.shape[1])
    found = fit_genes(levels, design, contrasts=terms[1:n] - terms[0])
    shrunk = moderate(np.maximum(found.variance, _EXACT), found.df)
    noise = Noise(shrunk.variance, np.where(shrunk.df > 0, shrunk.df, np.nan))
    return [(unscaled, noise) for unscaled in found.unscaled_variance.T]


def wave_tail(f: Floats, df: Floats | float) -> Floats:
    """Return the p-value of an F test of two terms, which has a closed form."""
    tail: Floats = np.exp(-df / 2 * np.log1p(2 * np.maximum(f, 0) / df))
    return tail


@dataclass(frozen=True, eq=False)
class _Tests:
    """Each gene's moderated variance and freedom under each candidate correlation."""

    correlations: "Correlations"
    inflations: Floats
    variances: Floats
    dfs: Floats

    @classmethod
    def of(cls, fits: GeneFits, residual: Projection, correlations: "Correlations") -> Self:
        fit, noise = fits.fit, fits.moderated
        effects = np.array([_effects_on_residuals(residual, c) for c in correlations.covariances])
        shrink, df_share = (correlations.posterior @ effects).T
        if len(effects) > 1 or correlations.independent is None:
            own = np.maximum(fit.variance / shrink, _EXACT)
            noise = moderate(own, fit.df * df_share, trend=fits.trend)
        left, share = effects.T[:, :, None]
        own = fit.df * share / np.maximum(fit.df * share + noise.prior_df, 1e-12)
        variances = own * fit.variance / left + (1 - own) * np.nan_to_num(noise.prior_variance)
        dfs = np.where(fit.df > 0, noise.df + fit.df * (share - df_share), np.nan)
        inflations = _inflations(fits.estimators, correlations.covariances)
        return cls(correlations, inflations, np.maximum(variances, _EXACT), dfs)

    def p_values(self, mean_square: Floats, df: int, independent: Floats | None = None) -> Floats:
        """Average the p-values under each correlation, by how likely it is for the gene."""
        f = mean_square / self.inflations / self.variances
        tails = wave_tail(f, self.dfs) if df == 2 else np.asarray(fdtrc(df, self.dfs, f), float)
        if independent is not None and (k := self.correlations.independent) is not None:
            tails[k] = np.where(np.isnan(independent), tails[k], independent)
        p_values: Floats = np.minimum(np.einsum("gk,kg->g", self.correlations.posterior, tails), 1)
        return p_values

    def of_change(self, fits: GeneFits) -> Floats:
        """Test that all contrasts of the fits are zero, in the genes that determine them."""
        fit, df = fits.fit, len(fits.estimators)
        independent = None if self.correlations.independent is None else fits.test().p_value
        p_values = self.p_values(fit.joint_ss / df, df, independent)
        return np.where((fit.joint_df == df) & (fit.df > 0), p_values, np.nan)

    def noise(self, estimators: Floats) -> Noise:
        """Return the noise that some contrasts feel, averaged over the correlations."""
        posterior = self.correlations.posterior.T
        inflations = _inflations(estimators, self.correlations.covariances)
        variance = (posterior * inflations * self.variances).sum(axis=0)
        # Rounded, since each distinct number costs a quantile of t.
        return Noise(variance, np.round((posterior * self.dfs).sum(axis=0), 1))


def _inflations(estimators: Floats, covariances: list[Covariance]) -> Floats:
    """Return candidates × 1 of factors on the mean square of some contrasts."""
    tested = np.linalg.qr(estimators.T)[0]
    return np.array([[each.along(tested.T) / len(estimators)] for each in covariances])


def _effects_on_residuals(residual: Projection, covariance: Covariance) -> list[float]:
    """Return factors on the residual mean square, and on its degrees of freedom."""
    trace, of_square = covariance.left_by(residual.basis)
    return [trace / residual.df, trace**2 / of_square / residual.df]


@dataclass(frozen=True, eq=False)
class Correlations:
    """Candidate covariances of the weighted samples, and genes × candidates of probabilities.

    ``independent`` is the place of the candidate without any correlation, if it is among them.
    """

    covariances: list[Covariance]
    posterior: Floats
    independent: int | None
    steps: tuple[str, ...]


def _condition_variances(
    residuals: Floats, design: Floats, conditions: Conditions
) -> tuple[Floats, tuple[str, ...]]:
    """Return each sample's relative variance, which is its condition's, and a note if they differ.

    One variance for all would give far too many calls if a small condition were the noisier.
    """
    members = conditions.members
    gaps = np.isnan(residuals)
    df = (1 - np.square(project_out(design).basis).sum(axis=1) - gaps) @ members
    variances = relative_variances(np.where(gaps, 0, residuals) ** 2 @ members, df)
    if np.ptp(variances) == 0:
        return variances[conditions.labels], ()
    ratios = zip(conditions.names, np.sqrt(variances / variances[0]), strict=True)
    listed = preview(f"{name} {ratio:.2g}×" for name, ratio in ratios)
    step = f"The conditions differ in noise ({listed}), so their samples were weighted."
    return variances[conditions.labels], (step,)


def _learn_correlations(
    values: Floats, conditions: Conditions, variances: Floats, period: float
) -> Correlations:
    """Weigh, for each gene, noise that drifts along a course and noise that replicates share.

    What the conditions have in common at each time is removed first, so that the shape of a rhythm
    is not taken for noise.
    """
    times, design = conditions.times, conditions.design(period)
    cells = np.unique(np.column_stack([conditions.labels, times]), axis=0, return_inverse=True)[1]
    plain, wider = project_out(design), project_out_times(times, design)
    # As in the test of one course, a few times do not tell drift from what genes share by chance.
    long = plain.df >= MIN_TIME_DF * len(conditions.names)
    white = wider if wider.df >= _MIN_DF_FOR_AUTOCORRELATION else plain
    followed = len(np.unique(np.column_stack([conditions.courses, times]), axis=0)) == len(times)
    drifts = long and followed and white.df >= _MIN_DF_FOR_AUTOCORRELATION
    # A rhythm that changes shape looks like shared noise, so the flatter genes decide.
    swing = np.square(centred(values) @ waves(times, period)).sum(axis=1)
    shared = shared_by_replicates(
        values[swing <= np.median(swing)], cells.astype(float), white.basis
    )
    shares = (0.0, shared / 3, shared, 3 * shared) if shared else (0.0,)
    rhos = AUTOCORRELATIONS if drifts else (0.0,)
    candidates = np.array([(rho, share) for share in shares for rho in rhos])
    found = (noise_covariance(times, r, s, conditions.courses, cells) for r, s in candidates)
    covariances = [each or Covariance.within(np.arange(len(times))) for each in found]
    scaled = [each.scaled(np.sqrt(variances)) for each in covariances]
    alike = np.zeros(len(values), dtype=np.int64)
    posterior = noise_posterior(values, alike, white, scaled)
    rho, share = np.mean(posterior @ candidates, axis=0)
    steps = []
    if followed and not drifts:
        steps.append("There are too few times to estimate autocorrelation, so none was assumed.")
    if rho >= 0.05:
        steps.append(
            f"Noise is correlated from one time to the next (about {rho:.1f} on average), and the "
            "tests allowed for that."
        )
    if share:
        steps.append(
            "Replicates resemble each other more than independent samples would, and the tests "
            "allowed for that."
        )
    used = np.flatnonzero(posterior.any(axis=0))
    independent = next((k for k, i in enumerate(used) if not candidates[i].any()), None)
    return Correlations(
        [covariances[i] for i in used], posterior[:, used], independent, tuple(steps)
    )
