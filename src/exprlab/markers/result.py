"""What `select` returns, with the diagnostics of its sampling."""

from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import analysis_name, flag, preview
from exprlab._selection import Posterior
from exprlab.markers.model import MarkerModel, describe_score, score

TOP = 20
"""A convention: runs are compared on about as many leading genes as a reader looks at."""
_HISTORY_POINTS = 300

TEST, CROSS_VALIDATION, TRAINING, UNLABELLED = "test", "cross-validation", "training", "unlabelled"

_WORTH_NAMING = 0.02
_NOTABLE = 0.25
"""Probabilities that decide only which genes the findings name."""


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
        correlation = np.asarray(np.corrcoef(by_run))[pairs].mean() if varied else np.nan
        return cls(
            agreed=posterior.agreed,
            proposals=posterior.proposals,
            budget=posterior.budget,
            largest_error=float(posterior.error.max()),
            largest_gap=float(np.ptp(by_run, axis=0).max()),
            correlation=float(correlation),
            top_shared=float(np.mean([len(a & b) for a, b in combinations(tops, 2)])),
            rhat_size=split_rhat(draws.sizes.reshape(len(by_run), -1).astype(np.float64)),
            rhat_log_likelihood=split_rhat(draws.log_likelihood.reshape(len(by_run), -1)),
            exchange_rates=posterior.exchange_rates.tolist(),
        )


def split_rhat(traces: Floats) -> float:
    """Return the split R-hat of runs × draws; 1 if nothing varies."""
    if np.ptp(traces) == 0:
        return 1.0
    n = traces.shape[1] // 2
    halves = np.vstack([traces[:, :n], traces[:, -n:]])
    between, within = halves.mean(axis=1).var(ddof=1), halves.var(axis=1, ddof=1).mean()
    with np.errstate(divide="ignore"):  # Runs that are stuck apart have an infinite R-hat.
        return float(np.sqrt((n - 1) / n + between / within))


def history(posterior: Posterior) -> pd.DataFrame:
    """Return evenly spaced draws of each run, for the history plots."""
    n_runs, draws = len(posterior.by_run), posterior.draws
    length = 0 if posterior.enumerated else len(draws) // n_runs
    shown = np.arange(0, length, max(length // _HISTORY_POINTS, 1))
    run, draw = np.repeat(np.arange(n_runs), len(shown)), np.tile(shown, n_runs)
    at = run * length + draw
    columns = {"size": draws.sizes[at], "log_likelihood": draws.log_likelihood[at]}
    return pd.DataFrame({"run": run + 1, "draw": draw + 1, **columns})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Markers(Result):
    """Marker genes, with a model that predicts from them.

    Attributes
    ----------
    table
        A row per gene, most probable first, indexed by its row in ``data``.
    runs
        Each candidate's probability in each run, in the same order.
    sets
        The most probable gene sets.
    groups
        Genes that stand in for each other, and the probability that at least one is in.
    predictions
        A row per predicted sample. ``role`` tells how it was kept apart from the training.
    model
        What `predict` needs; written as ``model.json``.
    profiles
        The leading genes' standardized values, genes × training samples.
    outcome
        The class or response of each training sample.
    beyond_chance
        Whether the data clearly prefer some genes to none. If not, the top genes may be noise.
        None if the prior leaves the empty set too little to tell.
    agreement, history
        Diagnostics of the sampling, and thinned traces. None and empty after an enumeration.
    """

    command = "markers"

    table: pd.DataFrame
    runs: pd.DataFrame
    sets: pd.DataFrame
    groups: pd.DataFrame
    predictions: pd.DataFrame
    model: MarkerModel
    profiles: pd.DataFrame
    outcome: pd.Series
    beyond_chance: bool | None
    agreement: Agreement | None
    history: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "markers": self.table,
            "predictions": self.predictions,
            "groups": self.groups,
            "sets": self.sets,
            "runs": self.runs,
        }

    def scores(self) -> dict[str, dict[str, float]]:
        """Score the test samples and the cross-validation, where there are any."""
        roles = self.predictions["role"]
        found = {
            role: score(self.predictions[roles == role], self.model.classes)
            for role in (TEST, CROSS_VALIDATION)
        }
        return {role: figures for role, figures in found.items() if figures}

    def summary(self) -> dict[str, Any]:
        probability, scores = self.table["probability"], self.scores()
        return {
            "classes": list(self.model.classes),
            "n_training_samples": len(self.outcome),
            "n_candidates": len(self.runs),
            "beyond_chance": self.beyond_chance,
            "n_markers": 0 if self.beyond_chance is False else int((probability > 0.5).sum()),
            "mean_set_size": float(probability.sum()),
            "n_dense_genes": self.model.dense.n_genes,
            "top_genes": list(self.runs["gene"][:10]),
            "test": scores.get(TEST),
            "cross_validation": scores.get(CROSS_VALIDATION),
            "sampling": None if self.agreement is None else asdict(self.agreement),
        }

    def own_findings(self) -> list[str]:
        lines = self._chance_findings() if self.beyond_chance is False else self._gene_findings()
        if n_dense := self.model.dense.n_genes:
            lines.append(
                f"Many genes each say a little, so predictions also use a score over {n_dense:,} "
                f"genes ({flag('dense', False)} leaves it out)."
            )
        lines += [f"{role.capitalize()}: {describe_score(s)}." for role, s in self.scores().items()]
        if not self.scores():
            lines.append(
                "Accuracy on new samples was not measured: "
                f"{analysis_name('markers', 'markers.select')} does that with {flag('folds')} or "
                f"{flag('test')}."
            )
        if self.agreement is not None and self.agreement.agreed:
            lines.append(
                f"The {self.runs.shape[1] - 1} runs agree: Monte Carlo errors are at most "
                f"{self.agreement.largest_error:.3f}, after {self.agreement.proposals:,} proposals."
            )
        return lines

    def _leading(self) -> str:
        top = self.table[self.table["probability"] >= _WORTH_NAMING].iloc[:5]
        named = zip(top.get("symbol", top["gene"]), top["probability"], strict=True)
        return preview(f"{gene} ({probability:.2f})" for gene, probability in named)

    def _chance_findings(self) -> list[str]:
        lines = [
            f"No markers of '{self.model.column}' can be told from chance in {len(self.outcome):,} "
            "samples: the data do not clearly prefer any genes to none. The signal is weak, or "
            "the samples are too few to single out genes."
        ]
        if leading := self._leading():
            lines.append(f"The most probable genes, which may be noise: {leading}.")
        return lines

    def _gene_findings(self) -> list[str]:
        column, highest = self.model.column, self.table["probability"].max()
        if not (leading := self._leading()):
            return [
                f"No marker of '{column}' stands out: too many genes fit these samples about "
                f"equally well, and the highest probability is {highest:.2g}."
            ]
        lines = [f"Most probable markers of '{column}': {leading}."]
        shared = self.groups[(self.groups["size"] > 1) & (self.groups["probability"] >= _NOTABLE)]
        if len(shared):
            first = shared.iloc[0]
            lead = self.table[self.table["gene"] == first["lead"]].iloc[0]
            lines.append(
                f"{first['size']} genes like {lead.get('symbol', lead['gene'])} stand in for each "
                f"other: at least one is in the model with probability "
                f"{first['probability']:.2f}."
            )
        elif highest < _NOTABLE:
            lines.append("No gene stands out: the signal is weak, or spread over many genes.")
        return lines
