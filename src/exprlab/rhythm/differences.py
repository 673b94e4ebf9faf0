"""Fit each condition's wave, and test whether the waves differ."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.autoregression import (
    AUTOCORRELATIONS,
    noise_covariance,
    noise_posterior,
    shared_by_replicates,
)
from exprlab._stats.gene_tests import LinearModel, fit_and_moderate
from exprlab._stats.harmonic import waves
from exprlab._stats.linear import fit_genes
from exprlab._stats.moderation import moderate
from exprlab._stats.options import Centre
from exprlab._stats.projection import centred, project_out
from exprlab._stats.unequal_noise import relative_variances
from exprlab.rhythm.conditions import Conditions

_MIN_DF_FOR_AUTOCORRELATION = 6
"""A convention: fewer residuals say too little about their autocorrelation."""


@dataclass(frozen=True, eq=False)
class Differences:
    """Estimates and tests; all but the first two have a column per condition.

    Attributes
    ----------
    p_value
        For any difference between the conditions' waves.
    shared_p_value, own_p_value
        For the average of the conditions' waves, and for each one.
    adjusted
        Genes × samples, less the effects of subjects and covariates.
    steps
        What was learnt about the noise.
    """

    p_value: Floats
    shared_p_value: Floats
    own_p_value: Floats
    mean: Floats
    sine: Floats
    cosine: Floats
    adjusted: Floats
    steps: tuple[str, ...]


def fit_differences(
    values: Floats, conditions: Conditions, period: float, weights: Floats | None, centre: Centre
) -> Differences:
    """Run the F-test of ``diff`` or, as far as a gene's noise is correlated, one for that."""
    design, n_conditions = conditions.design(period), len(conditions.names)
    means, sines, cosines = np.split(np.eye(design.shape[1])[: 3 * n_conditions], 3)
    changes = np.vstack([sines[1:] - sines[0], cosines[1:] - cosines[0]])
    residuals = values - fit_genes(values, design, weights=weights).coefficients @ design.T
    if weights is not None:
        residuals *= np.sqrt(weights)
    variances, steps = _condition_variances(residuals, design, conditions)
    correlations = _learn_correlations(values, conditions, variances, period)
    scaled, design = values / np.sqrt(variances), design / np.sqrt(variances)[:, None]
    model = LinearModel(design=design, contrasts=changes, groups=conditions.labels, weights=weights)
    levels, usable = np.nanmean(values, axis=1), np.ones(len(values), dtype=bool)
    fits = fit_and_moderate(scaled, model, levels=levels, usable=usable, centre=centre)
    fit = fits.fit
    effects = np.array([_effects_on_fit(design, changes, c) for c in correlations.covariances])
    _, shrink, df_share = (correlations.posterior @ effects).T
    # Values that fit exactly, such as a flat line in each condition, leave only rounding error.
    noise = moderate(np.maximum(fit.variance / shrink, 1e-20), fit.df * df_share, trend=fits.trend)

    def p_values(mean_square: Floats, df: int, independent: Floats | None = None) -> Floats:
        """Average the p-values under each correlation, by how likely it is for the gene."""
        p = np.zeros(mean_square.T.shape)
        for k, (inflation, left, share) in enumerate(effects):
            own = fit.df * share / np.maximum(fit.df * share + noise.prior_df, 1e-12)
            variance = own * fit.variance / left + (1 - own) * np.nan_to_num(noise.prior_variance)
            f = mean_square.T / inflation / np.maximum(variance, 1e-20)
            tail = fdtrc(df, noise.df + fit.df * (share - df_share), f)
            if independent is not None and k == correlations.independent:
                tail = np.where(np.isnan(independent), tail, independent)
            p += correlations.posterior[:, k] * tail
        return np.minimum(p.T, 1)

    # The last of each is the average wave. The variance of sine + cosine gives their covariance.
    sines, cosines = (np.vstack([part, part.mean(axis=0)]) for part in (sines, cosines))
    contrasts = np.vstack([sines, cosines, sines + cosines, means])
    each = fit_genes(scaled, design, weights=weights, contrasts=contrasts)
    cuts = (n_conditions + 1) * np.arange(1, 4)
    sine, cosine, _, mean = np.split(each.estimates, cuts, axis=1)
    ss, cc, both, _ = np.split(each.unscaled_variance, cuts, axis=1)
    sc = (both - ss - cc) / 2
    squares = (sine**2 * cc - 2 * sine * cosine * sc + cosine**2 * ss) / (ss * cc - sc**2)
    of_waves = p_values(squares / 2, 2)
    of_changes = p_values(fit.joint_ss / len(changes), len(changes), fits.test().p_value)
    if fits.shifts.any():
        steps += ("A difference in the wave that most genes share was put down to normalization.",)
    complete = (fit.joint_df == len(changes)) & (fit.df > 0)
    offsets = fit.coefficients[:, 3 * n_conditions :][:, : conditions.offsets.shape[1]]
    return Differences(
        np.where(complete, of_changes, np.nan),
        of_waves[:, -1],
        of_waves[:, :-1],
        mean,
        sine[:, :-1],
        cosine[:, :-1],
        values - offsets @ conditions.offsets.T,
        (
            *steps,
            *correlations.steps,
            *(() if correlations.steps else fits.describe_noise(conditions.names)),
        ),
    )


def _effects_on_fit(design: Floats, contrasts: Floats, covariance: Floats) -> list[float]:
    """Return factors on the tested mean square, the residual one, and the residual freedom."""
    residual = project_out(design)
    tested = np.linalg.qr((contrasts @ np.linalg.pinv(design)).T)[0]
    left = residual.matrix @ covariance
    inflation = np.trace(tested.T @ covariance @ tested) / len(contrasts)
    df = np.trace(left) ** 2 / np.sum(left * left.T)
    return [inflation, np.trace(left) / residual.df, df / residual.df]


@dataclass(frozen=True, eq=False)
class Correlations:
    """Candidate covariances of the weighted samples, and genes × candidates of probabilities.

    ``independent`` is the place of the candidate without any correlation, if it is among them.
    """

    covariances: list[Floats]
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
    df = project_out(design).matrix.diagonal() @ members - np.isnan(residuals) @ members
    variances = relative_variances(np.nan_to_num(residuals) ** 2 @ members, df)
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
    wider = np.hstack([design, times[:, None] == np.unique(times)])
    roomy = project_out(wider).df >= _MIN_DF_FOR_AUTOCORRELATION
    design = wider if roomy else design
    followed = len(np.unique(np.column_stack([conditions.courses, times]), axis=0)) == len(times)
    drifts = followed and project_out(design).df >= _MIN_DF_FOR_AUTOCORRELATION
    # A rhythm that changes shape looks like shared noise, so the flatter genes decide.
    swing = np.square(centred(values) @ waves(times, period)).sum(axis=1)
    shared = shared_by_replicates(values[swing <= np.median(swing)], cells.astype(float), design)
    shares = (0.0, shared / 3, shared, 3 * shared) if shared else (0.0,)
    rhos = AUTOCORRELATIONS if drifts else (0.0,)
    candidates = np.array([(rho, share) for share in shares for rho in rhos])
    found = (noise_covariance(times, r, s, conditions.courses, cells) for r, s in candidates)
    covariances = [np.eye(len(times)) if each is None else each for each in found]
    scales = np.sqrt(np.outer(variances, variances))
    alike = np.zeros(len(values), dtype=np.int64)
    posterior = noise_posterior(values, alike, design, [scales * each for each in covariances])
    rho, share = np.mean(posterior @ candidates, axis=0)
    steps = []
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
