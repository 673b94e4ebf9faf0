"""The prior over sets of candidates, draws of such sets, and what is read from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import betaln, logit, ndtr, softmax

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError

MAX_SIZE = 200
"""No set holds more candidates than this."""


@dataclass(frozen=True)
class Draws:
    """Sets of candidates with their coefficients, laid end to end.

    Attributes
    ----------
    sizes
        The number of candidates in each draw.
    members
        The candidates of the first draw, then those of the second, and so on.
    coefficients
        A row for each entry of ``members``, and a column for each linear predictor.
    fixed
        Draws × (intercept and forced covariates) × linear predictors. The linear model
        integrates these out, and has none.
    log_likelihood
        Of each draw. For the linear model it is the marginal likelihood of the set.
    """

    sizes: Ints
    members: Ints
    coefficients: Floats
    fixed: Floats
    log_likelihood: Floats

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put draws one after another."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, which: Ints) -> Self:
        """Return the draws at these positions."""
        sizes = self.sizes[which]
        shift = np.cumsum(self.sizes)[which] - np.cumsum(sizes)
        entries = np.repeat(shift, sizes) + np.arange(sizes.sum())
        ragged = self.members[entries], self.coefficients[entries]
        return type(self)(sizes, *ragged, self.fixed[which], self.log_likelihood[which])

    def spread(self, count: int) -> Self:
        """Return at most ``count`` draws, evenly spaced."""
        count = min(count, len(self))
        return self.take(np.arange(count) * len(self) // count)

    def predictors(self, rows: NDArray[np.floating], fixed_rows: NDArray[np.floating]) -> Floats:
        """Return draws × linear predictors × samples, from a row per candidate and fixed term."""
        used, members = np.unique(self.members, return_inverse=True)
        compact, values = replace(self, members=members), rows[used].astype(np.float64)
        parts = [compact.matrix(len(used), b) @ values for b in self.coefficients.T]
        eta: Floats = np.stack(parts, axis=1) + np.einsum("tfd,fn->tdn", self.fixed, fixed_rows)
        return eta

    def matrix(self, n_candidates: int, values: Floats | None = None) -> csr_array:
        """Return draws × candidates, holding ``values`` or else 1 for each member."""
        values = np.ones(len(self.members)) if values is None else values
        starts = np.append(0, np.cumsum(self.sizes))
        return csr_array((values, self.members, starts), (len(self), n_candidates), copy=True)

    def member_lists(self) -> list[Ints]:
        """Return each draw's members."""
        return np.split(self.members, np.cumsum(self.sizes))[:-1]


@dataclass(frozen=True)
class Posterior:
    """The posterior over sets of candidates, sampled or enumerated.

    Attributes
    ----------
    draws, weights
        The draws of all runs, run after run, and their weights, which sum to 1.
    by_run
        Runs × candidates: the inclusion probabilities of each run. One row if enumerated.
    renormalized
        Inclusion probabilities from the scores of the visited sets, in place of their frequency.
    enumerated
        Whether every set was evaluated.
    agreed
        Whether the runs met the tolerance within the budget.
    proposals, budget
        The proposals made by all runs and chains, burn-in included, and the most allowed.
    exchange_rates
        The share of exchanges accepted between each chain and the next hotter one.
    """

    draws: Draws
    weights: Floats
    by_run: Floats
    renormalized: Floats
    enumerated: bool = False
    agreed: bool = True
    proposals: int = 0
    budget: int = 0
    exchange_rates: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of_every_set(cls, draws: Draws, weights: Floats, n_candidates: int) -> Self:
        """Return the posterior that an enumeration gives."""
        by_run = np.minimum(weights @ draws.matrix(n_candidates), 1)[None]
        return cls(draws, weights, by_run, by_run[0], enumerated=True)

    @cached_property
    def probability(self) -> Floats:
        """Each candidate's marginal inclusion probability, pooled over runs."""
        pooled: Floats = self.by_run.mean(axis=0)
        return pooled

    @property
    def error(self) -> Floats:
        """The Monte Carlo standard error of `probability`, from the spread between runs."""
        return monte_carlo_error(self.by_run)

    @cached_property
    def coefficients(self) -> Floats:
        """Candidates × linear predictors: model-averaged, counting 0 where a candidate is out."""
        n_candidates = self.by_run.shape[1]
        matrices = (self.draws.matrix(n_candidates, b) for b in self.draws.coefficients.T)
        return np.column_stack([self.weights @ matrix for matrix in matrices])

    @cached_property
    def sets(self) -> tuple[Draws, Floats]:
        """One draw of each distinct set, most probable first, and the sets' probabilities."""
        keys = np.random.PCG64(0).random_raw(int(self.by_run.shape[1]))
        running = np.append(np.uint64(0), np.cumsum(keys[self.draws.members]))
        hashes = np.diff(running[np.append(0, np.cumsum(self.draws.sizes))])
        _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        weights = np.bincount(which, self.weights).astype(np.float64)
        order = np.argsort(-weights, kind="stable")
        return self.draws.take(first[order]), weights[order]

    @cached_property
    def inclusion(self) -> csr_array:
        """Candidates × draws: 1 where the draw holds the candidate."""
        return self.draws.matrix(self.by_run.shape[1]).T.tocsr()

    def any_of(self, group: Sequence[int] | Ints) -> float:
        """Return the probability that at least one candidate of the group is in."""
        holding = np.zeros(len(self.weights), dtype=bool)
        holding[self.inclusion[np.asarray(group, dtype=np.int64)].indices] = True
        return min(float(self.weights[holding].sum()), 1.0)


def class_probabilities(eta: Floats) -> Floats:
    """Turn … × predictors × samples into … × classes × samples."""
    if eta.shape[-2] == 1:
        lesser = ndtr(-np.abs(eta))
        leads = (eta > 0) == np.array([[False], [True]])
        return np.where(leads, 1 - lesser, lesser)
    shares: Floats = softmax(eta, axis=-2)
    return shares


def monte_carlo_error(by_run: Floats) -> Floats:
    """Return the standard error of the mean of independent runs."""
    n_runs = len(by_run)
    error: Floats = by_run.std(axis=0) / np.sqrt(max(n_runs - 1, 1))
    return error


def resample(weights: Floats, count: int) -> Ints:
    """Return ``count`` positions, each about as often as its weight asks, without randomness."""
    total = np.cumsum(weights)
    positions: Ints = np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)
    return positions


class SetPrior(NamedTuple):
    """A set's log prior is the sum of its members' ``log_odds``, plus ``by_size`` at its size.

    ``by_size`` ends at the largest size allowed.
    """

    log_odds: Floats
    by_size: Floats


def set_prior(
    probability: float | Floats, n_candidates: int, *, learn_size: bool, max_size: int = MAX_SIZE
) -> SetPrior:
    """Include candidates independently or, with ``learn_size``, at a shared Beta(1, b) rate.

    The rate's mean is the mean of ``probability``.
    """
    each = np.broadcast_to(np.asarray(probability, dtype=np.float64), n_candidates)
    if n_candidates == 0:
        raise InputError("There are no candidates to select from.")
    if not ((each > 0) & (each < 1)).all():
        raise InputError("Prior probabilities must lie between 0 and 1, and be neither.")
    sizes = np.arange(min(n_candidates, max_size, MAX_SIZE) + 1)
    by_size = np.zeros(len(sizes))
    if learn_size:
        rate = each.mean()
        by_size = betaln(1 + sizes, 1 / rate - 1 + n_candidates - sizes) - sizes * logit(rate)
    return SetPrior(logit(each), by_size)


def log_prior(prior: SetPrior, draws: Draws) -> Floats:
    """Return the log prior of each draw's set, up to a constant."""
    logs: Floats = draws.matrix(len(prior.log_odds)) @ prior.log_odds + prior.by_size[draws.sizes]
    return logs


def renormalize(prior: SetPrior, sets: Draws, scores: Floats) -> Floats:
    """Return inclusion probabilities as if these distinct sets were the only ones."""
    shares = softmax(scores + log_prior(prior, sets)) @ sets.matrix(len(prior.log_odds))
    capped: Floats = np.minimum(shares, 1)
    return capped
