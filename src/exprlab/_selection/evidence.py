"""The marginal likelihood of a set, for classes, with the coefficients integrated out.

Laplace's approximation about the posterior mode serves for many sets at once. Where there are few
candidates, importance sampling about the same mode integrates every set closely.
"""

import math
from itertools import combinations

import numpy as np
from scipy.linalg import helmert
from scipy.special import gammaln, logsumexp, softmax, stdtrit

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import Seed, blocks, run_tasks
from exprlab._selection.classes import ClassModel
from exprlab._selection.posterior import Draws, Posterior, SetPrior, log_prior, resample

MAX_INTEGRATED = 10
_FREEDOM = 8.0
"""Of the t proposal, whose tails must be heavier than those of the posterior."""
_POINTS = 4096
_SLAB_NODES = 8
_DRAWS_PER_SET = 256
"""Quasi-random points for a set's evidence, Gauss–Hermite nodes for the slab, and the draws kept.
They trade time for Monte Carlo error."""

_BLOCK_CELLS = 2_000_000


def contrasts_of(model: ClassModel) -> Floats:
    """Return the matrix that takes a row's free coefficients to one per predictor."""
    contrasts: Floats = np.ones((1, 1)) if model.width == 1 else helmert(model.width)
    return contrasts


def design_of(model: ClassModel, members: Ints, slab: float) -> tuple[Floats, Floats]:
    """Return sets × rows × samples, the fixed rows last, and each free coefficient's variance."""
    problem, (n_sets, size) = model.problem, members.shape
    fixed = np.tile(model.n_candidates + np.arange(problem.n_fixed), (n_sets, 1))
    counts = np.array([size, problem.n_fixed]) * max(model.width - 1, 1)
    variances = np.repeat([slab, problem.fixed_variance], counts)
    return problem.rows[np.hstack([members, fixed])].astype(np.float64), variances


def predictors_at(model: ClassModel, theta: Floats, rows: Floats) -> Floats:
    """Return sets × predictors × samples, from each set's free coefficients."""
    b = theta.reshape(len(theta), rows.shape[1], -1) @ contrasts_of(model)
    return b.transpose(0, 2, 1) @ rows


def modes(model: ClassModel, rows: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return each set's posterior mode and the precision there, by Newton steps."""
    contrasts, theta = contrasts_of(model), np.zeros((len(rows), len(variances)))
    free = len(contrasts)
    precision = np.empty((len(rows), len(variances), len(variances)))
    going = np.arange(len(rows))
    for _ in range(100):
        eta = predictors_at(model, theta[going], rows)
        first, second = model.slopes(eta)
        shares = softmax(eta, axis=1)
        for u, v in zip(*np.triu_indices(free), strict=True):
            weights = second[:, 0]
            if model.width > 1:
                one, other = contrasts[u], contrasts[v]
                weights = (one * other) @ shares - (one @ shares) * (other @ shares)
            part = (rows * weights[:, None]) @ rows.transpose(0, 2, 1)
            precision[going, u::free, v::free] = precision[going, v::free, u::free] = part
        precision[going] += np.diag(1 / variances)
        gradient = (rows @ (contrasts @ first).transpose(0, 2, 1)).reshape(len(going), -1)
        gradient -= theta[going] / variances
        step = np.linalg.solve(precision[going], gradient[..., None])[..., 0]
        length = np.abs(step).max(axis=1)
        theta[going] += step / np.maximum(length, 1)[:, None]  # Long steps can overshoot.
        going, rows = going[length >= 0.01], rows[length >= 0.01]
        if not len(going):
            break
    return theta, precision


def log_marginals(model: ClassModel, sets: Draws, slab: float) -> Floats:
    """Return Laplace's approximation of each set's log marginal likelihood."""
    batches = []
    for size in np.unique(sets.sizes):
        alike = np.flatnonzero(sets.sizes == size)
        limit = _BLOCK_CELLS // (size + 1) // model.problem.is_class.size
        batches += [alike[block] for block in blocks(len(alike), limit)]
    members = [
        sets.take(which).members.reshape(len(which), sets.sizes[which[0]]) for which in batches
    ]
    parts = run_tasks(_log_marginals, members, shared=(model, slab), label="Weighing gene sets")
    scores = np.empty(len(sets))
    for which, part in zip(batches, parts, strict=True):
        scores[which] = part
    return scores


def _log_marginals(model: ClassModel, slab: float, members: Ints) -> Floats:
    rows, variances = design_of(model, members, slab)
    theta, precision = modes(model, rows, variances)
    volume = np.linalg.slogdet(precision)[1] + np.log(variances).sum()
    fit = model.log_likelihood(predictors_at(model, theta, rows))
    scores: Floats = fit - 0.5 * ((theta**2 / variances).sum(axis=1) + volume)
    return scores


def typical_slab(model: ClassModel, draws: Draws) -> float:
    """Return the slab's variance: as fixed, or else as the draws' coefficients show it."""
    if not (model.problem.slab_spread and len(draws.members)):
        return math.exp(model.problem.slab_centre)
    return float((draws.coefficients**2).sum()) / (max(model.width - 1, 1) * len(draws.members))


def enumerate_classes(model: ClassModel, seed: Seed) -> Posterior:
    """Integrate each set by importance sampling on Sobol points, about its posterior mode."""
    from scipy.stats import qmc

    p, problem = model.n_candidates, model.problem
    if p > MAX_INTEGRATED:
        raise InputError(
            f"Enumeration for classes is limited to {MAX_INTEGRATED} genes, not {p:,}. "
            f"Name fewer with {flag('genes')}, or use a sampler."
        )
    sets = [np.array(c, dtype=np.int64) for k in range(p + 1) for c in combinations(range(p), k)]
    sobol = qmc.Sobol((p + problem.n_fixed) * max(model.width - 1, 1), seed=0)
    points = stdtrit(_FREEDOM, np.clip(sobol.random(_POINTS), 1e-9, 1 - 1e-9))
    parts = run_tasks(
        _integrate_sets,
        [sets[block] for block in blocks(len(sets), 16)],
        shared=(model, points),
        seed=seed,
        label="Integrating every gene set",
    )
    draws = Draws.join([draws for part in parts for draws, _ in part])
    marginals = np.repeat([marginal for part in parts for _, marginal in part], _DRAWS_PER_SET)
    weights = softmax(marginals + log_prior(SetPrior(problem.log_odds, problem.by_size), draws))
    return Posterior.of_every_set(draws, weights, p)


def _integrate_sets(
    model: ClassModel, points: Floats, sets: list[Ints], rng: np.random.Generator
) -> list[tuple[Draws, float]]:
    return [_integrate(model, points, members, rng) for members in sets]


def _integrate(
    model: ClassModel, points: Floats, members: Ints, rng: np.random.Generator
) -> tuple[Draws, float]:
    problem, k = model.problem, len(members)
    nodes, masses = np.polynomial.hermite_e.hermegauss(_SLAB_NODES if problem.slab_spread else 1)
    parts = []
    for node, mass, share in zip(nodes, masses, np.split(points, len(nodes)), strict=True):
        slab = np.exp(problem.slab_centre + problem.slab_spread * node)
        b, fits, logs = _weighted_points(model, *design_of(model, members[None], slab), share)
        parts.append((b, fits, logs + np.log(mass / masses.sum() / len(share))))
    b, fits, logs = map(np.concatenate, zip(*parts, strict=True))
    order = rng.permutation(len(logs))
    kept = order[resample(softmax(logs[order]), _DRAWS_PER_SET)]
    ragged = np.tile(members, len(kept)), b[kept, :k].reshape(-1, model.width)
    return Draws(np.full(len(kept), k), *ragged, b[kept, k:], fits[kept]), float(logsumexp(logs))


def _weighted_points(
    model: ClassModel, rows: Floats, variances: Floats, points: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return coefficients (points × rows × predictors), their log likelihood and log weight."""
    (mode,), (precision,) = modes(model, rows, variances)
    root, t = np.linalg.cholesky(np.linalg.inv(precision)), points[:, : len(mode)]
    theta = mode + t @ root.T
    b = theta.reshape(len(t), rows.shape[1], -1) @ contrasts_of(model)
    fits = model.log_likelihood(b.transpose(0, 2, 1) @ rows)
    constant = gammaln((_FREEDOM + 1) / 2) - gammaln(_FREEDOM / 2) - np.log(_FREEDOM * np.pi) / 2
    proposal = constant - (_FREEDOM + 1) / 2 * np.log1p(t**2 / _FREEDOM) - np.log(np.diag(root))
    prior = -0.5 * (theta**2 / variances + np.log(2 * np.pi * variances))
    return b, fits, fits + (prior - proposal).sum(axis=1)
