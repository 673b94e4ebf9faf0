"""Independent runs of a sampler, extended until they agree or their budget is spent."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import Seed, run_tasks
from exprlab._selection.kernels import (
    Chains,
    ClassProblem,
    Collapsed,
    Direct,
    Linear,
    LinearProblem,
    Singles,
    sweep,
)
from exprlab._selection.posterior import Draws, Posterior, monte_carlo_error

_MAX_DRAWS = 600_000
_COOLING = 0.7
"""Each chain sees the likelihood to this power of its cooler neighbour. It sets only the speed."""
_ROUNDS = 20
"""The default budget of each run, in rounds."""


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Independent runs, the coupled chains in each, and when to stop.

    The runs agree once no inclusion probability has a Monte Carlo error above ``tolerance``.
    The ``budget`` counts the proposals of all runs and chains; by default it is 20 rounds. If even
    that would not meet the tolerance, the runs stop once no error is above ``settle_for``.
    """

    runs: int = 9
    chains: int = 3
    tolerance: float = 0.005
    budget: int | None = None
    settle_for: float = 0.0


class Schedule(NamedTuple):
    """Each sweep, chain m makes ``steps[m]`` proposals with its likelihood to the ``heats[m]``.

    Then neighbouring chains may exchange states, and the cold chain gives one draw.
    """

    heats: Floats
    steps: Ints
    sweeps: int


class Sampler(Protocol):
    """A Markov chain over sets. Its state is its own business, and is never changed in place."""

    @property
    def n_candidates(self) -> int:
        """The number of candidates."""

    @property
    def round_length(self) -> int:
        """The proposals that one run makes between checks of agreement."""

    def start(self, chains: int, rng: np.random.Generator) -> Any:
        """Return a random first state."""

    def advance(
        self, state: Any, visits: Floats, schedule: Schedule, rng: np.random.Generator
    ) -> tuple[Any, Draws, Floats]:
        """Return the next state, the draws, and the exchanges accepted after each chain.

        ``visits`` holds this run's inclusion probabilities so far, to tune the proposals.
        """


class _Run(NamedTuple):
    state: Any
    visits: Floats
    rounds: int


def promise_of(log_odds: Floats, log_factors: Floats) -> Floats:
    """Return rough chances of entering, from rough Bayes factors. They sum to 1 at most."""
    chances: Floats = expit(log_odds + log_factors)
    return chances / max(float(chances.sum()), 1.0)


def run_sweeps(
    problem: ClassProblem | LinearProblem,
    work: Direct | Collapsed | Linear,
    chains: Chains,
    promise: Floats,
    schedule: Schedule,
    rng: np.random.Generator,
    extra: Singles | Floats | None = None,
    spare: tuple[Singles, Singles] | None = None,
) -> tuple[Chains, Draws, Floats]:
    """Return the chains after the sweeps, the cold one's draws, and the exchanges accepted."""
    # Candidates are proposed mostly by their promise, yet all of them now and then. Each is in a
    # pool as often as its proposal weight asks, so that drawing one takes constant time.
    capped = np.minimum(promise, 0.25) + 1e-12
    counts = np.ceil(2.5 + 7 * capped / capped.mean()).astype(np.int64)
    entry = np.repeat(np.arange(len(counts)), counts), np.log(counts / counts.sum())
    chains, exchanges = Chains._make(part.copy() for part in chains), np.zeros(len(schedule.heats))
    n, (_, room, width) = schedule.sweeps, chains.coefficients.shape
    # Unused room costs no memory.
    sizes, members = np.empty(n, dtype=np.int64), np.empty(n * room, dtype=np.int64)
    b, fixed = np.empty((n * room, width)), np.empty((n, room - len(problem.by_size), width))
    out = sizes, members, b, fixed, np.empty(n)
    direct = work if isinstance(work, Direct) else None
    collapsed = work if isinstance(work, Collapsed) else None
    linear = work if isinstance(work, Linear) else None
    samplers = direct, collapsed, linear
    used = sweep(problem, extra, spare, *samplers, entry, chains, schedule, out, exchanges, rng)
    return chains, Draws(sizes, members[:used].copy(), b[:used].copy(), *out[3:]), exchanges


def sample(sampler: Sampler, sampling: Sampling, seed: Seed) -> Posterior:
    """Run in rounds of a fixed number of proposals, so that the seed fixes the result.

    The caller knows how to score a set, and fills in ``renormalized``.
    """
    budget = sampling.budget or _ROUNDS * sampler.round_length * sampling.runs
    per_run = budget // sampling.runs
    # Burn-in is half a round. Rounds shrink a little, so that a whole number fills the budget.
    most_rounds = max(math.ceil(per_run / sampler.round_length - 0.5), 1)
    schedule = _schedule(sampling.chains, int(per_run / (most_rounds + 0.5)))
    burn_in = schedule._replace(sweeps=schedule.sweeps // 8)
    round_cost = schedule.sweeps * int(schedule.steps.sum())
    spent = 4 * burn_in.sweeps * int(schedule.steps.sum())
    stream = [int(part) for part in np.atleast_1d(np.asarray(seed, dtype=object))]
    runs = run_tasks(
        _burn_in,
        range(sampling.runs),
        shared=(sampler, burn_in),
        seed=(*stream, 0),
        label="Starting the runs",
    )
    record = _Record(sampling.runs)
    agreed = False
    # One round could agree by luck: the spread of a few runs is itself uncertain.
    while (not agreed or len(record.exchanges) < 2) and spent + round_cost <= per_run:
        results = run_tasks(
            _advance,
            runs,
            shared=(sampler, schedule),
            seed=(*stream, len(record.exchanges) + 1),
            label="Sampling until the runs agree",
        )
        runs = [run for run, _, _ in results]
        record.add(results)
        spent += round_cost
        by_run = np.array([_frequencies(draws, sampler.n_candidates) for draws in record.kept()])
        error, rounds = monte_carlo_error(by_run).max(), len(record.exchanges)
        agreed = bool(error <= sampling.tolerance)
        out_of_reach = error * math.sqrt(rounds / most_rounds) > sampling.tolerance
        if rounds >= 2 and out_of_reach and error <= sampling.settle_for:
            break
    draws = Draws.join(list(record.kept()))
    return Posterior(
        draws,
        np.full(len(draws), 1 / len(draws)),
        by_run,
        renormalized=np.full(sampler.n_candidates, np.nan),
        agreed=agreed,
        proposals=spent * sampling.runs,
        budget=budget,
        exchange_rates=np.mean(record.exchanges, axis=0)[:-1] / schedule.sweeps,
    )


class _Record:
    """What the rounds gave. The first fifth of them count as further burn-in.

    Once the draws would fill too much memory, every other one is dropped.
    """

    def __init__(self, n_runs: int) -> None:
        self.draws: list[list[Draws]] = [[] for _ in range(n_runs)]
        self.exchanges: list[Floats] = []
        self.stride = 1

    def add(self, results: list[tuple[_Run, Draws, Floats]]) -> None:
        self.exchanges.append(np.mean([accepted for _, _, accepted in results], axis=0))
        for rounds, (_, draws, _) in zip(self.draws, results, strict=True):
            rounds.append(_every(self.stride, draws))
        if sum(map(len, self.draws[0])) * len(self.draws) > _MAX_DRAWS:
            self.stride *= 2
            self.draws = [[_every(2, draws) for draws in rounds] for rounds in self.draws]

    def kept(self) -> Iterator[Draws]:
        return (Draws.join(rounds[len(rounds) // 5 :]) for rounds in self.draws)


def _every(stride: int, draws: Draws) -> Draws:
    return draws if stride == 1 else draws.take(np.arange(0, len(draws), stride))


def _frequencies(draws: Draws, n_candidates: int) -> Floats:
    return np.bincount(draws.members, minlength=n_candidates) / len(draws)


def _schedule(chains: int, proposals: int) -> Schedule:
    # Only the cold chain counts, so the heated ones get fewer proposals.
    steps = np.full(chains, 20, dtype=np.int64)
    steps[0] = 100
    return Schedule(
        np.power(_COOLING, np.arange(chains), dtype=np.float64),
        steps,
        proposals // int(steps.sum()),
    )


def _burn_in(sampler: Sampler, schedule: Schedule, _: int, rng: np.random.Generator) -> _Run:
    run = _Run(sampler.start(len(schedule.heats), rng), np.zeros(sampler.n_candidates), 0)
    for _stage in range(4):
        run = _advance(sampler, schedule, run._replace(rounds=min(run.rounds, 1)), rng)[0]
    return run._replace(rounds=1)


def _advance(
    sampler: Sampler, schedule: Schedule, run: _Run, rng: np.random.Generator
) -> tuple[_Run, Draws, Floats]:
    state, draws, exchanges = sampler.advance(run.state, run.visits, schedule, rng)
    # A running mean: the tuning of the proposals dies away as the run grows.
    latest = _frequencies(draws, sampler.n_candidates)
    visits = run.visits + (latest - run.visits) / (run.rounds + 1)
    return _Run(state, visits, run.rounds + 1), draws, exchanges
