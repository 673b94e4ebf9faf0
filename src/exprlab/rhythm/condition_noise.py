"""Learn from all genes how the noise of a comparison departs from equal and independent."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.autoregression import (
    AUTOCORRELATIONS,
    noise_covariance,
    noise_posterior,
    shared_by_replicates,
)
from exprlab._stats.harmonic import waves
from exprlab._stats.projection import centred, project_out
from exprlab._stats.unequal_noise import relative_variances
from exprlab.rhythm.conditions import Conditions

_MIN_DF_FOR_AUTOCORRELATION = 6


@dataclass(frozen=True, eq=False)
class Correlations:
    """Candidate covariances of the weighted samples, and genes × candidates of probabilities."""

    covariances: list[Floats]
    posterior: Floats
    steps: tuple[str, ...]


def condition_variances(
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


def learn_correlations(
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
    return Correlations([covariances[i] for i in used], posterior[:, used], tuple(steps))
