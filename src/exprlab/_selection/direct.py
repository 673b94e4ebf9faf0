"""The sampler for classes that keeps the coefficients and needs no latent variables."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from exprlab._runtime.arrays import Floats
from exprlab._selection import class_kernel as kernel
from exprlab._selection.class_kernel import Chains, Guess, Singles, Work
from exprlab._selection.classes import ClassModel
from exprlab._selection.posterior import Draws
from exprlab._selection.runs import Schedule, draw_buffers, entry_by, filled, promise_of


class _State(NamedTuple):
    chains: Chains
    recent: Draws


@dataclass(frozen=True)
class DirectSampler:
    """Add, drop and swap moves that carry coefficients, tuned on each run's own history."""

    model: ClassModel

    @property
    def n_candidates(self) -> int:
        return self.model.n_candidates

    @property
    def round_length(self) -> int:
        # Shorter where proposals are dear, so that a task stays near a second.
        return int(np.clip(1e9 // (self.model.problem.is_class.size + 1000), 20_000, 500_000))

    def start(self, chains: int, rng: np.random.Generator) -> _State:
        problem, width = self.model.problem, self.model.width
        first = first_chains(self.model, chains, rng)
        fixed = np.zeros((1, problem.n_fixed, width))
        empty = np.empty(0, dtype=np.int64), np.empty((0, width))
        return _State(first, Draws(np.zeros(1, dtype=np.int64), *empty, fixed, np.zeros(1)))

    def advance(
        self, state: _State, visits: Floats, schedule: Schedule, rng: np.random.Generator
    ) -> tuple[_State, Draws, Floats]:
        problem, width, n = self.model.problem, self.model.width, self.model.problem.rows.shape[1]
        chains = Chains._make(part.copy() for part in state.chains)
        guess, log_factors = self._guess(state.recent, math.exp(chains.log_slab.mean()))
        entry = entry_by(visits + promise_of(problem.log_odds, log_factors))
        eta, trial = np.zeros((2, width, n), dtype=np.float32)
        top, mass = np.zeros((2, n), dtype=np.float32)
        work = Work(eta, trial, top, mass, np.zeros(width), np.zeros(width))
        out = draw_buffers(schedule.sweeps, len(problem.by_size), problem.n_fixed, width)
        exchanges, table = np.zeros(len(schedule.heats)), log_phi_table() if width == 1 else None
        used = kernel.sweep(
            problem, table, entry, guess, chains, work, schedule, out, exchanges, rng
        )
        draws = filled(out, used)
        return _State(chains, draws.spread(64)), draws, exchanges

    def _guess(self, recent: Draws, slab: float) -> tuple[Guess, Floats]:
        """Take one Newton step for every row, and return its rough log Bayes factor too."""
        model, p, free = self.model, self.n_candidates, max(self.model.width - 1, 1)
        first, second = (part.mean(axis=0) for part in model.slopes(model.predictors(recent)))
        gradient = (model.problem.rows @ first.T.astype(np.float32)).astype(np.float64)
        curvature = second.sum() / free  # Rows have unit variance.
        held = np.zeros_like(gradient)
        np.add.at(held, recent.members, recent.coefficients / len(recent))
        precision = curvature + 1 / slab
        means = (gradient + curvature * held) / precision
        if model.width > 1:
            means -= means.mean(axis=1, keepdims=True)
        log_factors = precision * (means[:p] ** 2).sum(axis=1) - free * math.log(slab * precision)
        return Guess(means, 1.3 / math.sqrt(precision)), 0.5 * log_factors


def first_chains(model: ClassModel, count: int, rng: np.random.Generator) -> Chains:
    """Return chains that each hold one random candidate, with all coefficients 0."""
    problem, p = model.problem, model.n_candidates
    n_fixed, (n_classes, n) = problem.n_fixed, problem.is_class.shape
    members = np.zeros((count, n_fixed + len(problem.by_size)), dtype=np.int64)
    members[:, :n_fixed] = p + np.arange(n_fixed)
    members[:, n_fixed] = rng.integers(p, size=count)
    return Chains(
        members,
        np.zeros((*members.shape, model.width)),
        np.full(count, n_fixed + 1),
        np.full(count, problem.slab_centre),
        np.full(count, -n * math.log(n_classes)),
        np.arange(count),
    )


@cache
def log_phi_table() -> Singles:
    """Return the intercept and slope of log Φ in each cell. The first extends to the left."""
    knots = np.arange(kernel.TABLE_LOW, kernel.TABLE_HIGH, 1 / kernel.TABLE_DENSITY)
    values = log_ndtr(knots)
    slopes = np.append(np.diff(values) * kernel.TABLE_DENSITY, 0)
    return np.column_stack([values - slopes * knots, slopes]).astype(np.float32)
