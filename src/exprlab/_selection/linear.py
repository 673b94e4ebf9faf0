"""Variable selection for a continuous response, under Zellner's g-prior."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.linalg import orth
from scipy.special import softmax

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab._runtime.parallel import Seed
from exprlab._selection.kernels import SINGULAR, Chains, Linear, LinearProblem
from exprlab._selection.posterior import (
    Draws,
    Posterior,
    SetPrior,
    log_prior,
    renormalize,
    set_prior,
)
from exprlab._selection.runs import (
    Sampling,
    Schedule,
    promise_of,
    run_sweeps,
    sample,
)

MAX_ENUMERATED = 16
"""Each further candidate doubles the sets, which are 65,536 here."""
_MAX_GRAM = 4000


def select_linear(
    candidates: Floats,
    response: Floats,
    *,
    prior: float | Floats,
    forced: Floats | None = None,
    learn_size: bool = False,
    method: Literal["auto", "direct", "collapsed", "enumerate"] = "auto",
    sampling: Sampling | None = None,
    seed: Seed = 0,
) -> Posterior:
    """Find the sets of columns that explain a response, as R's ``BMS::bms`` with ``g="UIP"``.

    The intercept and the forced covariates have flat priors, and g is the number of observations.
    Constant candidates, and sets with collinear members, have probability 0.

    Parameters
    ----------
    candidates
        Observations × candidates, finite, on any scale. Coefficients are per unit of a column.
    response
        A finite value per observation.
    prior
        The prior inclusion probability: one for all candidates, or one each.
    forced
        Observations × covariates that are in every model.
    learn_size
        Put a Beta prior on the inclusion rate.
    method
        ``auto`` enumerates up to 16 candidates. The two samplers are one here.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(100, 6))
    >>> posterior = select_linear(x, 2 * x[:, 3] + rng.normal(size=100), prior=0.1)
    >>> int(posterior.probability.argmax()), round(posterior.any_of([2, 3]), 2)
    (3, 1.0)
    """
    n, p = candidates.shape
    basis = orth(_unit_columns(np.empty((n, 0)) if forced is None else forced))
    freedom = n - 1 - basis.shape[1]
    if freedom < 2:
        raise InputError(f"{n} observations are too few for a model with these covariates.")
    rows, lengths = _residual_rows(candidates, basis)
    (target,), (spread,) = _residual_rows(response[:, None], basis)
    if not np.isfinite(spread):
        raise InputError("The response does not vary, or the covariates explain all of it.")
    sets = set_prior(prior, p, learn_size=learn_size, max_size=freedom - 1)
    gram = rows @ rows.T if p <= _MAX_GRAM else np.empty((0, 0))
    if not len(gram):
        sets.log_odds[np.isinf(lengths)] = -1e300
    needed_rows = np.empty((0, 0)) if len(gram) else rows
    problem = LinearProblem(needed_rows, gram, rows @ target, float(n), float(freedom), *sets)
    if method == "enumerate" or (method == "auto" and p <= MAX_ENUMERATED):
        posterior = _enumerate(problem, sets)
    else:
        posterior = sample(_LinearSampler(problem), sampling or Sampling(), seed)
        visited = posterior.sets[0]
        renormalized = renormalize(sets, visited, visited.log_likelihood)
        posterior = replace(posterior, renormalized=renormalized)
    draws = posterior.draws
    per_unit = (n / (n + 1) * spread / lengths)[draws.members, None]
    return replace(posterior, draws=replace(draws, coefficients=draws.coefficients * per_unit))


def _unit_columns(columns: Floats) -> Floats:
    return _residual_rows(columns, np.empty((len(columns), 0)))[0].T


def _residual_rows(columns: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Return the columns' residuals as unit rows, and their lengths (infinite for none)."""
    rows = np.array(columns.T, dtype=np.float64, order="C")
    before = np.linalg.norm(rows, axis=1)
    if not np.isfinite(before).all():
        raise InputError("Variable selection needs finite values, with none missing.")
    rows -= rows.mean(axis=1, keepdims=True)
    if basis.size:
        rows -= (rows @ basis) @ basis.T
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths <= 1e-12 * before] = np.inf
    rows /= lengths[:, None]
    return rows, lengths


def _enumerate(problem: LinearProblem, sets: SetPrior) -> Posterior:
    p = len(problem.with_response)
    if p > MAX_ENUMERATED:
        raise InputError(f"Enumeration is limited to {MAX_ENUMERATED} candidates, not {p:,}.")
    draws = Draws.join([_sets_of_size(problem, size) for size in range(len(sets.by_size))])
    return Posterior.of_every_set(draws, softmax(draws.log_likelihood + log_prior(sets, draws)), p)


def _sets_of_size(problem: LinearProblem, size: int) -> Draws:
    members = np.array(list(combinations(range(len(problem.gram)), size)), dtype=np.int64)
    grams = problem.gram[members[:, :, None], members[:, None, :]]
    regular = np.linalg.eigvalsh(grams).min(axis=1, initial=1) > SINGULAR / 2
    members, grams = members[regular], grams[regular]
    products = problem.with_response[members]
    beta = np.linalg.solve(grams, products[..., None])
    unexplained = np.abs(1 - (beta[..., 0] * products).sum(axis=1))
    g, freedom = problem.g, problem.freedom
    marginal = 0.5 * ((freedom - size) * np.log1p(g) - freedom * np.log1p(g * unexplained))
    sizes, fixed = np.full(len(members), size), np.empty((len(members), 0, 1))
    return Draws(sizes, members.ravel(), beta.reshape(-1, 1), fixed, marginal)


@dataclass(frozen=True)
class _LinearSampler:
    problem: LinearProblem
    round_length: int = 300_000

    @property
    def n_candidates(self) -> int:
        return len(self.problem.with_response)

    def start(self, chains: int, rng: np.random.Generator) -> Chains:
        members = np.zeros((chains, len(self.problem.by_size)), dtype=np.int64)
        usable = np.flatnonzero(self.problem.with_response)
        if usable.size:
            members[:, 0] = rng.choice(usable, chains)
        sizes, (log_slab, fits) = np.full(chains, min(usable.size, 1)), np.zeros((2, chains))
        b = np.zeros((*members.shape, 1))
        return Chains(members, b, sizes, log_slab, fits, np.arange(chains))

    def advance(
        self, state: Chains, visits: Floats, schedule: Schedule, rng: np.random.Generator
    ) -> tuple[Chains, Draws, Floats]:
        room = len(self.problem.by_size)
        work = Linear(np.zeros((room, room)), np.zeros(room), np.zeros(room), np.zeros(room))
        promise = visits + promise_of(self.problem.log_odds, self._log_factors(state))
        return run_sweeps(self.problem, work, state, promise, schedule, rng)

    def _log_factors(self, state: Chains) -> Floats:
        """Score each candidate against the hottest chain's residual."""
        problem, chain = self.problem, state.order[-1]
        members = state.members[chain, : state.sizes[chain]]
        rows, gram, products = problem.rows, problem.gram, problem.with_response
        cross = gram[:, members] if len(gram) else rows @ rows[members].T
        beta = np.linalg.lstsq(cross[members], products[members])[0]
        unexplained = abs(1 - beta @ products[members]) + 1 / problem.g
        gain: Floats = problem.freedom * (products - cross @ beta) ** 2 / unexplained
        return 0.5 * (gain - float(np.log1p(problem.g)))
