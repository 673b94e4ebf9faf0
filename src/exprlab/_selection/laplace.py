"""Posterior modes of many sets at once, and the marginal likelihoods that they approximate."""

import math

import numpy as np
from scipy.linalg import helmert
from scipy.special import softmax

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._selection.classes import ClassModel
from exprlab._selection.posterior import Draws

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
    for _ in range(100):
        eta = predictors_at(model, theta, rows)
        first, second = model.slopes(eta)
        shares = softmax(eta, axis=1)
        for u, v in zip(*np.triu_indices(free), strict=True):
            weights = second[:, 0]
            if model.width > 1:
                one, other = contrasts[u], contrasts[v]
                weights = (one * other) @ shares - (one @ shares) * (other @ shares)
            part = (rows * weights[:, None]) @ rows.transpose(0, 2, 1)
            precision[:, u::free, v::free] = precision[:, v::free, u::free] = part
        precision += np.diag(1 / variances)
        gradient = (rows @ (contrasts @ first).transpose(0, 2, 1)).reshape(theta.shape)
        step = np.linalg.solve(precision, (gradient - theta / variances)[..., None])[..., 0]
        length = np.abs(step).max(axis=1, keepdims=True)
        theta += step / np.maximum(length, 1)  # Long steps can overshoot.
        if length.max() < 0.01:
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
