"""Every set of a few candidates, for classes. Coefficients are integrated out numerically."""

from itertools import combinations

import numpy as np
from scipy.special import gammaln, logsumexp, softmax, stdtrit

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import Seed, blocks, run_tasks
from exprlab._selection.classes import ClassModel
from exprlab._selection.laplace import contrasts_of, design_of, modes
from exprlab._selection.posterior import Draws, Posterior, resample
from exprlab._selection.prior import SetPrior, log_prior

MAX_INTEGRATED = 10
_FREEDOM = 8.0
_POINTS = 4096
_SLAB_NODES = 8
_DRAWS_PER_SET = 256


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
