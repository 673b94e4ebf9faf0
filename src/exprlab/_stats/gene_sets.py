"""Tests of sets of genes. ``members`` is always sets × genes, sparse, with 1 for a member.

The genes of a pathway rise and fall together from sample to sample, so a test that takes them for
independent finds pathways in noise. Here a set is called only if it passes two tests: it moves
beyond its own variation between samples, as limma's ``fry`` asks, and more than other genes do,
as ``camera`` asks. Its p-value is the larger of the two.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betainc, fdtrc, gammaln, ndtr, stdtr

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.autoregression import (
    AUTOCORRELATIONS,
    noise_covariance,
    noise_posterior,
    shared_by_replicates,
)
from exprlab._stats.averages import median, row_means
from exprlab._stats.harmonic import fit_waves, waves
from exprlab._stats.moderation import moderate, spline_trend
from exprlab._stats.projection import centred, outside, project_out

MIN_SIZE = 5
"""A convention. Fewer genes are better judged one by one."""
_MAX_Z = 5.0
"""In standard deviations of the typical gene: one gene then cannot carry even a set of five."""
_PLAIN_PRIOR_DF, _ADJUSTED_PRIOR_DF = 4.0, 15.0
"""A few sets, such as the ribosome, are far noisier than the prior allows, so its weight is
capped. They were chosen by trial, with random labels on Pickrell's counts and leukaemia arrays."""
_MAX_FACTORS, _GENES_PER_FACTOR = 20, 50
"""Each factor that is taken out costs a set about one part in the number of genes."""
_EXPLAINED = 0.5
"""A set adds little to a better one if their shared genes give most of its signal."""


@dataclass(frozen=True)
class SetChanges:
    """Each set's mean ``change`` and its p-value, and each gene's ``z``."""

    change: Floats
    p_value: Floats
    z: Floats


def set_changes(
    values: Floats,
    design: Floats,
    contrast: Floats,
    members: csr_array,
    subjects: Ints | None = None,
    shifts: Floats | float = 0.0,
) -> SetChanges:
    """Test a contrast of a linear model in each set, for genes × samples of logs.

    A set's change is the mean of its genes', weighted by precision. Its noise is read from the
    same mean of the residuals, which holds whatever the genes share, and is moderated over sets.
    Unchanged genes lie at ``shifts``. A set must be beyond both them and the mean of all genes:
    where many genes rise, an unchanged set is below that mean, yet has not fallen.

    Much of that noise comes from a few factors that touch all genes, such as GC content. So the
    test is made again among genes that those factors treat alike. This can hide a real change that
    resembles a factor, so the harmonic mean of the two p-values is taken.
    """
    levels = row_means(values)
    values = np.where(np.isnan(values), levels[:, None], values)
    estimator, noise_axes = _axes(design, contrast, subjects)
    n_genes, df, error = len(values), noise_axes.shape[1], np.linalg.norm(estimator)
    if df == 0:
        unknown = np.full(members.shape[0], np.nan)
        return SetChanges(unknown, unknown, np.zeros(n_genes))
    # The effect first, then the residuals. Without a change, they are all alike.
    rotated = values @ np.column_stack([estimator / error, noise_axes])
    rotated[:, 0] -= shifts / error
    own = np.square(rotated[:, 1:]).mean(axis=1)
    variance = moderate(own, np.full(n_genes, df), trend=spline_trend(levels, own > 0)).variance
    roots = 1 / np.sqrt(np.maximum(variance, 1e-3 * median(variance)))
    weights, shares = np.square(roots), members @ np.square(roots)
    change = members @ (weights * rotated[:, 0]) / shares

    middle = median(rotated[:, 0])
    z = (rotated[:, 0] - middle) * roots
    limit = _MAX_Z * max(1.0, 1.4826 * median(np.abs(z)))
    rotated[:, 0] = middle + z.clip(-limit, limit) / roots
    # The effect from zero, the effect from the mean of all genes, and the residuals.
    scores = np.column_stack([rotated[:, 0], rotated - weights @ rotated / weights.sum()])
    scores *= weights[:, None] / np.sqrt(weights.mean())
    sizes = members.sum(axis=1)
    # Sums are scaled so that independent genes would give them the variance of one gene.
    scale = np.sqrt(weights.mean() / (shares * np.maximum(1 - shares / weights.sum(), 1e-9)))
    plain, adjusted = (
        _by_smaller_effect(members @ x * scale[:, None]) for x in (scores, _less_factors(scores))
    )
    p_plain = _between_samples(plain, sizes, _PLAIN_PRIOR_DF)
    p_adjusted = _between_samples(adjusted, sizes, _ADJUSTED_PRIOR_DF)
    p_adjusted[plain[:, 0] * adjusted[:, 0] <= 0] = 1
    p_samples = 2 * p_plain * p_adjusted / np.maximum(p_plain + p_adjusted, 1e-300)
    p_genes = 2 * ndtr(-np.abs(plain[:, 0]) / max(scores[:, 1].std(), 1e-12))
    # One wild gene can turn the mean round; the direction is that of the test.
    tamed = members @ (weights * rotated[:, 0]) / shares
    change = np.where(change * tamed > 0, change, tamed)
    return SetChanges(change * error, np.maximum(p_samples, p_genes), scores[:, 0])


def _by_smaller_effect(sums: Floats) -> Floats:
    """Replace the first two columns by the one nearer zero, or by zero if their signs differ."""
    sums[:, 1] = sums[:, 1].clip(np.minimum(sums[:, 0], 0), np.maximum(sums[:, 0], 0))
    return sums[:, 1:]


def _axes(design: Floats, contrast: Floats, subjects: Ints | None) -> tuple[Floats, Floats]:
    """Return each sample's weight in the contrast, and the directions of noise to judge it by.

    Those lie within subjects if the contrast can be estimated there, and otherwise between them.
    """
    if subjects is None:
        return contrast @ np.linalg.pinv(design), outside(design)
    indicators = np.eye(subjects.max() + 1)[subjects]
    blocked, padded = np.hstack([design, indicators]), np.pad(contrast, (0, subjects.max() + 1))
    estimator, within = padded @ np.linalg.pinv(blocked, rtol=1e-9), outside(blocked)
    if within.size and np.allclose(estimator @ blocked, padded, atol=1e-7):
        return estimator, within
    # Each subject counts once, however often it was sampled.
    averages = indicators / indicators.sum(axis=0)
    estimator, between = _axes(averages.T @ design, contrast, None)
    weights = averages @ estimator
    return weights, averages @ between * (np.linalg.norm(estimator) / np.linalg.norm(weights))


def _less_factors(scores: Floats) -> Floats:
    """Regress the effects on the residuals' main directions, and flatten those to the rest's."""
    effects, residuals = scores[:, :2], scores[:, 2:]
    sizes, axes = np.linalg.eigh(residuals.T @ residuals)
    sizes, residuals = sizes[::-1], residuals @ axes[:, ::-1]
    count = min(_MAX_FACTORS, len(scores) // _GENES_PER_FACTOR, int((sizes > 1e-9).sum()))
    if count:
        factors = residuals[:, :count] / np.sqrt(sizes[:count])
        effects = effects - factors @ (factors.T @ effects)
        residuals[:, :count] = factors * np.sqrt(sizes[count - 1])
    effect_sd, residual_sd = (max(part.std(), 1e-12) for part in (effects[:, 1], residuals))
    return np.hstack([effects / effect_sd, residuals / residual_sd])


def _between_samples(sums: Floats, sizes: Floats, max_prior_df: float) -> Floats:
    """Return the moderated t test of the first column against the others."""
    own, df = np.square(sums[:, 1:]).mean(axis=1), sums.shape[1] - 1
    variance, total_df = _moderated(own, df, sizes, max_prior_df)
    return np.asarray(2 * stdtr(total_df, -np.abs(sums[:, 0]) / np.sqrt(variance)), dtype=float)


def _moderated(own: Floats, df: int, sizes: Floats, max_prior_df: float) -> tuple[Floats, float]:
    """Shrink each set's variance towards that of sets of its size."""
    prior = moderate(own, np.full(len(own), df), trend=spline_trend(np.log(sizes), own > 0))
    # A prior is worth no more than the other sets that it was learned from.
    prior_df = min(prior.prior_df, max_prior_df, len(own) - 1)
    variance = (prior_df * np.nan_to_num(prior.prior_variance) + df * own) / (prior_df + df)
    return np.maximum(variance, 1e-24), df + prior_df


def set_waves(
    values: Floats, times: Floats, periods: Floats, design: Floats, members: csr_array
) -> Floats:
    """Test whether each set's mean profile, less that of all genes, is a wave of some period.

    ``design`` has the other terms. The noise of that profile may be correlated over time and
    between replicates, and the p-value is averaged over what its residuals say of that.
    """
    profiles, sizes = centred(values), members.sum(axis=1)
    profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-12)
    means = members @ profiles / sizes[:, None] - profiles.mean(axis=0)
    means /= max(means.std(), 1e-12)
    full = np.hstack([design, waves(times, float(np.median(periods)))])
    share = shared_by_replicates(means, times, full)
    covariances = [noise_covariance(times, rho, share) for rho in AUTOCORRELATIONS]
    posterior = noise_posterior(
        means, np.zeros(len(means), dtype=np.int64), project_out(full), covariances
    )
    p_values = np.zeros(len(means))
    for covariance, weights in zip(covariances, posterior.T, strict=True):
        if weights.any():
            fits = fit_waves(means, times, periods, project_out(design, covariance))
            df, rss = int(fits.df[0, 0]), np.fmin.reduce(fits.rss, axis=1)
            variance, total_df = _moderated(rss / df, df, sizes, _PLAIN_PRIOR_DF)
            p_values += weights * fdtrc(2, total_df, (fits.total[:, 0] - rss) / 2 / variance)
    return np.fmin(p_values * len(periods), 1)


def over_representation(members: csr_array, marked: Bools) -> tuple[Ints, Floats, Floats]:
    """Count each set's genes under each row of ``marked``, which is marks × genes.

    Returns sets × marks of the count, of its expectation, and of the hypergeometric p-value.
    """
    n_genes, sizes = marked.shape[1], members.sum(axis=1).astype(np.int64)[:, None]
    observed, totals = (members @ marked.T.astype(float)).astype(np.int64), marked.sum(axis=1)
    cases = np.stack(np.broadcast_arrays(observed, totals, sizes), axis=-1).reshape(-1, 3)
    distinct, which = np.unique(cases, axis=0, return_inverse=True)
    factorials = gammaln(np.arange(1.0, n_genes + 2))

    def choose(n: int, k: Ints | int) -> Floats:
        ways: Floats = factorials[n] - factorials[k] - factorials[n - k]
        return ways

    tails = np.empty(len(distinct))
    for place, (seen, total, size) in enumerate(distinct.tolist()):
        counts = np.arange(seen, min(total, size) + 1)
        ways = choose(total, counts) + choose(n_genes - total, size - counts)
        tails[place] = np.exp(ways - choose(n_genes, size)).sum()
    p_values = np.minimum(tails, 1)[which].reshape(observed.shape)
    return observed, sizes * totals / n_genes, p_values


def correlated_tail(observed: int, rate: float, residuals: Floats) -> float:
    """Return the chance that so many of a set's genes are called, if each is with this ``rate``.

    ``residuals`` is its genes × independent directions of noise. Two genes' tests are correlated
    by about the square of their own correlation, so the set counts as fewer genes (Kish's design
    effect).
    """
    size, df = residuals.shape
    unit = residuals / np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-12)
    products = unit.T @ unit if df < size else unit @ unit.T  # Either has the same sum of squares.
    squares = (np.square(products).sum() - size) / (size * (size - 1))
    inflation = 1 + (size - 1) * max((df * squares - 1) / max(df - 1, 1), 0)
    return float(betainc(observed / inflation, (size - observed) / inflation + 1, rate))


def representatives(members: csr_array, signal: csr_array, called: Ints, kinds: Ints) -> Ints:
    """Return the set that stands for each called set, and -1 for the others.

    ``called`` lists sets, best first, and ``signal`` has each member's part in its set's result.
    A set is represented by the best one of its kind, such as a direction, that holds most of its
    signal; a set with none stands for itself.
    """
    leaders, parts = np.full(members.shape[0], -1), signal[called]
    totals = parts.sum(axis=1)
    for best in called:
        if leaders[best] < 0:
            shared = parts @ members[[best]].toarray()[0] >= _EXPLAINED * totals
            leaders[called[shared & (leaders[called] < 0) & (kinds[called] == kinds[best])]] = best
            leaders[best] = best
    return leaders
