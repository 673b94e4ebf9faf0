"""The probit sampler with latent variables, and the renormalized probabilities that they give."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax, xlogy

from exprlab._core.arrays import Floats
from exprlab._core.parallel import blocks
from exprlab._stats.selection import _latent_kernel as kernel
from exprlab._stats.selection._class_kernel import Chains
from exprlab._stats.selection.classes import ClassModel
from exprlab._stats.selection.direct import first_chains
from exprlab._stats.selection.posterior import Draws
from exprlab._stats.selection.runs import Schedule, draw_buffers, entry_by, filled


@dataclass(frozen=True)
class CollapsedSampler:
    """Moves on the set given z, alternating with draws of z given the set. Two classes only."""

    model: ClassModel

    @property
    def n_candidates(self) -> int:
        return self.model.n_candidates

    @property
    def round_length(self) -> int:
        return int(np.clip(1e8 // (self.model.problem.rows.shape[1] + 150), 20_000, 500_000))

    def start(self, chains: int, rng: np.random.Generator) -> tuple[Chains, Floats]:
        latent = np.abs(rng.normal(size=(chains, self.model.problem.rows.shape[1])))
        return first_chains(self.model, chains, rng), latent

    def advance(
        self,
        state: tuple[Chains, Floats],
        visits: Floats,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> tuple[tuple[Chains, Floats], Draws, Floats]:
        model, problem = self.model, self.model.problem
        chains, latent = Chains._make(part.copy() for part in state[0]), state[1].copy()
        room = chains.members.shape[1]
        proposed = np.zeros(room, dtype=np.int64)
        work = kernel.Work(np.zeros((room, room)), np.zeros(room), np.zeros(room), proposed)
        out = draw_buffers(schedule.sweeps, room, problem.n_fixed, 1)
        exchanges, entry = np.zeros(len(schedule.heats)), entry_by(visits)
        used = kernel.sweep(problem, entry, chains, latent, work, schedule, out, exchanges, rng)
        draws = filled(out, used)
        fits = model.log_likelihood(model.predictors(draws))
        return (chains, latent), replace(draws, log_likelihood=fits), exchanges


def latent_scores(model: ClassModel, draws: Draws, sets: Draws) -> Floats:
    """Return log p(z | set) for each of ``sets``, at the draws' mean z and mean slab."""
    latent = _mean_latent(model, model.predictors(draws))
    problem, p, free = model.problem, model.n_candidates, max(model.width - 1, 1)
    noise = 1.0 if model.width == 1 else math.pi**2 / 6
    slab = math.exp(problem.slab_centre)
    if problem.slab_spread and len(draws.members):
        slab = float((draws.coefficients**2).sum()) / (free * len(draws.members))
    scores = np.empty(len(sets))
    for size in np.unique(sets.sizes):
        alike = np.flatnonzero(sets.sizes == size)
        ridge = noise / np.repeat([slab, problem.fixed_variance], [size, problem.n_fixed])
        for block in blocks(len(alike), 2_000_000 // (len(ridge) * latent.shape[1])):
            which = alike[block]
            fixed = np.tile(p + np.arange(problem.n_fixed), (len(which), 1))
            members = sets.take(which).members.reshape(len(which), size)
            rows = problem.rows[np.hstack([members, fixed])].astype(np.float64)
            gram, products = rows @ rows.transpose(0, 2, 1) + np.diag(ridge), rows @ latent.T
            fit = (np.linalg.solve(gram, products) * products).sum(axis=(1, 2)) / noise
            scores[which] = 0.5 * (fit - free * (np.linalg.slogdet(gram)[1] - np.log(ridge).sum()))
    return scores


def _mean_latent(model: ClassModel, eta: Floats) -> Floats:
    """Average z given the classes: truncated normals, or Gumbel utilities for softmax."""
    if model.width == 1:
        lift = model.slopes(eta)[0]
    else:
        shares = np.clip(softmax(eta, axis=1), 1e-300, 1 - 1e-12)
        lost = xlogy(shares, shares) / (1 - shares)
        lift = np.where(model.problem.is_class > 0, -np.log(shares), lost)
        lift -= lift.mean(axis=1, keepdims=True)
    mean: Floats = (eta + lift).mean(axis=0)
    return mean
