"""How well the runs agree."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._selection import Posterior

TOP = 20
_HISTORY_POINTS = 300


@dataclass(frozen=True)
class Agreement:
    """Diagnostics of the sampling.

    Attributes
    ----------
    agreed
        Whether the runs met the tolerance within the budget.
    proposals, budget
        The proposals made, and the most allowed.
    largest_error, largest_gap
        Over all genes: the pooled probability's Monte Carlo error, and the range of the runs.
    correlation, top_shared
        Means over pairs of runs: of the probabilities, and of the genes that both top 20s hold.
    rhat_size, rhat_log_likelihood
        Split R-hat, which is near 1 if the runs, and their halves, look alike.
    exchange_rates
        The share of exchanges accepted between each chain and the next hotter one.
    """

    agreed: bool
    proposals: int
    budget: int
    largest_error: float
    largest_gap: float
    correlation: float
    top_shared: float
    rhat_size: float
    rhat_log_likelihood: float
    exchange_rates: list[float]

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        """Diagnose a sampled posterior."""
        by_run, draws = posterior.by_run, posterior.draws
        tops = [set(np.argsort(-run, kind="stable")[:TOP]) for run in by_run]
        varied = np.ptp(by_run, axis=1).all()
        pairs = np.triu_indices(len(by_run), 1)
        return cls(
            agreed=posterior.agreed,
            proposals=posterior.proposals,
            budget=posterior.budget,
            largest_error=float(posterior.error.max()),
            largest_gap=float(np.ptp(by_run, axis=0).max()),
            correlation=float(np.mean(np.asarray(np.corrcoef(by_run))[pairs]))
            if varied
            else np.nan,
            top_shared=float(np.mean([len(a & b) for a, b in combinations(tops, 2)])),
            rhat_size=split_rhat(draws.sizes.reshape(len(by_run), -1).astype(np.float64)),
            rhat_log_likelihood=split_rhat(draws.log_likelihood.reshape(len(by_run), -1)),
            exchange_rates=posterior.exchange_rates.tolist(),
        )


def split_rhat(traces: Floats) -> float:
    """Return the split R-hat of runs × draws; 1 if nothing varies."""
    from arviz_stats.base import array_stats  # Slow to import, and `predict` does not need it.

    if np.ptp(traces) == 0:
        return 1.0
    with np.errstate(divide="ignore"):  # Runs that are stuck apart have an infinite R-hat.
        return float(array_stats.rhat(traces, method="split"))


def history(posterior: Posterior) -> pd.DataFrame:
    """Return evenly spaced draws of each run, for the history plots."""
    n_runs, draws = len(posterior.by_run), posterior.draws
    length = 0 if posterior.enumerated else len(draws) // n_runs
    shown = np.arange(0, length, max(length // _HISTORY_POINTS, 1))
    run, draw = np.repeat(np.arange(n_runs), len(shown)), np.tile(shown, n_runs)
    at = run * length + draw
    columns = {"size": draws.sizes[at], "log_likelihood": draws.log_likelihood[at]}
    return pd.DataFrame({"run": run + 1, "draw": draw + 1, **columns})
