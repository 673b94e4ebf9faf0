"""Variable selection for two or more classes, by the direct or the collapsed sampler."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import log_ndtr

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import Seed
from exprlab._selection.classes import ClassModel, Slab
from exprlab._selection.evidence import enumerate_classes, log_marginals, typical_slab
from exprlab._selection.kernels import (
    TABLE_DENSITY,
    TABLE_HIGH,
    TABLE_LOW,
    Chains,
    Collapsed,
    Direct,
    Guess,
    Singles,
)
from exprlab._selection.posterior import Draws, Posterior, renormalize, set_prior
from exprlab._selection.runs import (
    Sampling,
    Schedule,
    promise_of,
    run_sweeps,
    sample,
)

ClassMethod: TypeAlias = Literal["direct", "collapsed", "enumerate"]
_SETS_RENORMALIZED = 10_000
_RENORMALIZING_WORK = 3e7
"""They bound the time of the ``renormalized`` column. No other result depends on them."""


def select_classes(
    candidates: Floats,
    labels: Ints,
    *,
    prior: float | Floats,
    n_classes: int | None = None,
    forced: Floats | None = None,
    learn_size: bool = False,
    slab: Slab | None = None,
    method: ClassMethod = "direct",
    renormalized: bool = True,
    sampling: Sampling | None = None,
    seed: Seed = 0,
) -> Posterior:
    """Find the sets of columns that tell classes apart. See `select_linear` for shared options.

    Parameters
    ----------
    candidates, forced
        Observations × columns, finite and standardized: the priors assume unit variance.
    labels
        Each observation's class, from 0. With two classes, the predictor favours class 1.
    renormalized
        Also weigh the most visited sets by Laplace's approximation of their evidence.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(60, 3))
    >>> found = select_classes(x, (x[:, 1] > 0).astype(int), prior=0.1, method="enumerate")
    >>> (found.probability > 0.5).tolist()
    [False, True, False]
    """
    (n, p), n_classes = candidates.shape, n_classes or int(labels.max()) + 1
    sets = set_prior(prior, p, learn_size=learn_size)
    forced = np.empty((n, 0)) if forced is None else forced
    model = ClassModel.of(candidates, labels, n_classes, forced, sets, slab or Slab())
    if method == "enumerate":
        return enumerate_classes(model, seed)
    if method == "collapsed" and n_classes > 2:
        raise InputError(f"The collapsed sampler is for two classes. Leave out {flag('sampler')}.")
    sampler = CollapsedSampler(model) if method == "collapsed" else DirectSampler(model)
    posterior = sample(sampler, sampling or Sampling(), seed)
    if not renormalized:
        return posterior
    visited = posterior.sets[0]
    work = n * ((visited.sizes + model.problem.n_fixed) * model.width) ** 2
    affordable = int(np.searchsorted(np.cumsum(work), _RENORMALIZING_WORK))
    visited = visited.take(np.arange(min(max(affordable, 1), _SETS_RENORMALIZED)))
    scores = log_marginals(model, visited, typical_slab(model, posterior.draws))
    return replace(posterior, renormalized=renormalize(sets, visited, scores))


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
        model, latent, room = self.model, state[1].copy(), state[0].members.shape[1]
        proposed = np.zeros(room, dtype=np.int64)
        work = Collapsed(np.zeros((room, room)), np.zeros(room), np.zeros(room), proposed)
        chains, draws, exchanges = run_sweeps(
            model.problem, work, state[0], visits, schedule, rng, latent
        )
        fits = model.log_likelihood(model.predictors(draws))
        return (chains, latent), replace(draws, log_likelihood=fits), exchanges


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
        guess, log_factors = self._guess(state.recent, math.exp(state.chains.log_slab.mean()))
        promise = visits + promise_of(problem.log_odds, log_factors)
        eta, trial = np.zeros((2, width, n), dtype=np.float32)
        top, mass = np.zeros((2, n), dtype=np.float32)
        work = Direct(guess, eta, trial, np.zeros(width), np.zeros(width))
        link = (log_phi_table(), None) if width == 1 else (None, (top, mass))
        chains, draws, exchanges = run_sweeps(
            problem, work, state.chains, promise, schedule, rng, *link
        )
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
    knots = np.arange(TABLE_LOW, TABLE_HIGH, 1 / TABLE_DENSITY)
    values = log_ndtr(knots)
    slopes = np.append(np.diff(values) * TABLE_DENSITY, 0)
    return np.column_stack([values - slopes * knots, slopes]).astype(np.float32)
