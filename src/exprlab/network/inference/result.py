"""The result of network inference."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.errors import preview
from exprlab.network.inference.controls import Chance
from exprlab.network.model.boolean import BooleanNetwork

if TYPE_CHECKING:
    from exprlab.network.probabilistic.learning import LearnedNetwork

LIKELY = 0.5
"""An edge is named, drawn and exported if it is as likely as not."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InferredNetwork(Result):
    """Ranked edges, Best-Fit rules, one network to work with, and how far to trust them.

    Attributes
    ----------
    edges
        Best first: ``regulator``, ``target``, ``score``, ``sign`` (1 activates, -1 represses, 0
        does both), ``probability`` for Bayesian ranking, ``in_network`` and ``stability``.
        Where symbols are known, ``regulator_symbol`` and ``target_symbol`` follow.
    rules
        The optimum, a row per tied set: ``target``, ``regulators``, ``table``, ``error``.
    genes
        A row per gene: its ``rule`` in `network`, errors, ties, ``threshold`` and ``status``.
    network
        One rule per gene, with only as many inputs as the data supports.
    states
        The binarized data, genes × states, with ``(series, time)`` as columns.
    functions
        Every function within ``max_error``, if one was given.
    probabilistic
        The probabilistic network, if one was asked for.
    chance
        The comparison with surrogate series, unless it was skipped.
    exact
        Whether every regulator set was tried.
    log10_networks
        How many networks reach the optimum, as a power of ten.
    """

    command = "network infer"

    method: str
    edges: pd.DataFrame
    rules: pd.DataFrame
    genes: pd.DataFrame
    network: BooleanNetwork
    states: pd.DataFrame
    functions: pd.DataFrame | None
    probabilistic: "LearnedNetwork | None"
    chance: Chance | None
    exact: bool
    n_transitions: int
    log10_networks: float

    @property
    def unsupported(self) -> bool:
        """Whether the fit proved no better than chance. Reports do not draw such a network."""
        return self.chance is not None and self.chance.beaten is False

    @property
    def threshold_stability(self) -> float:
        """The share of the network's edges that other thresholds choose again, or NaN."""
        return float(self.edges["stability"].mean())

    @property
    def labels(self) -> dict[str, str]:
        """The genes' symbols by identifier, where they name one gene of the network each."""
        symbols = self.genes.get("symbol", self.genes["gene"])
        clear = ~symbols.duplicated(keep=False) & ~symbols.isin(self.network.genes)
        return dict(zip(self.genes["gene"][clear], symbols[clear], strict=True))

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"edges": self.edges, "rules": self.rules, "genes": self.genes}
        if self.functions is not None:
            tables["functions"] = self.functions
        if self.chance is not None:
            numbers = np.arange(len(self.chance.surrogates)) + 1
            tables["surrogates"] = pd.DataFrame(
                {"surrogate": numbers, "evidence": self.chance.surrogates}
            )
        return tables | (self.probabilistic.tables() if self.probabilistic else {})

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "n_genes": len(self.genes),
            "n_transitions": self.n_transitions,
            "n_edges": int(self.edges["in_network"].sum()),
            "exact": self.exact,
            "optimal_error": float(self.genes["optimal_error"].sum()),
            "network_error": float(self.genes["error"].sum()),
            "n_consistent_genes": int((self.genes["optimal_error"] == 0).sum()),
            "log10_equally_good_networks": self.log10_networks,
            "evidence": self.chance and self.chance.observed,
            "surrogate_p_value": self.chance and self.chance.p_value,
            "better_than_chance": self.chance and self.chance.beaten,
            "threshold_stability": self.threshold_stability,
            "probabilistic": self.probabilistic and self.probabilistic.summary(),
        }

    def verdict(self) -> str:
        """Say whether the fit is better than chance."""
        if self.chance is None:
            return "The network was not compared with chance, and short series fit almost anything."
        p_value, count = self.chance.p_value, len(self.chance.surrogates)
        figures = f"(p = {p_value:.2g}, {count:,} surrogate series)"
        if self.chance.beaten is None:
            return (
                f"Too few surrogates to compare the network with chance {figures}: use 19 or more."
            )
        if self.chance.beaten:
            return (
                "The network fits better than chance: the genes predict each other beyond their "
                f"own past and any shared rhythm {figures}. Edges may still be indirect, or come "
                "from a common cause such as a batch effect."
            )
        return (
            f"The network fits no better than chance {figures}, so its edges are no evidence of "
            "regulation; several series with different perturbations would say more."
        )

    def own_findings(self) -> list[str]:
        figures = self.summary()
        found = [self.verdict()]
        if self.unsupported:
            return found
        if self.method == "bayes":
            likely = self.edges[self.edges["probability"] >= LIKELY]
            ends, labels = likely[["regulator", "target", "sign"]].to_numpy(), self.labels
            texts = (
                f"{labels.get(regulator, regulator)} {'⊣' if sign < 0 else '→'} "
                f"{labels.get(target, target)}"
                for regulator, target, sign in ends
            )
            named = preview(texts, 4)
            found.append(
                f"Edges with a probability of {LIKELY} or more: {len(likely):,} ({named})."
                if len(likely)
                else f"No edge reaches a probability of {LIKELY}."
            )
        found.append(
            f"Rules for {figures['n_genes']:,} genes, with {figures['n_edges']:,} edges, get "
            f"{self._share_wrong('error'):.0%} of their updates wrong in {self.n_transitions:,} "
            f"transitions. The {'optimum' if self.exact else 'best of a screened search'} gets "
            f"{self._share_wrong('optimal_error'):.0%} wrong, and {self._network_count()}."
        )
        if not np.isnan(self.threshold_stability):
            found.append(
                f"With other on/off thresholds, {self.threshold_stability:.0%} of the rules' edges "
                "are chosen again."
            )
        return found + (self.probabilistic.own_findings() if self.probabilistic else [])

    def _share_wrong(self, column: str) -> float:
        return float(self.genes[column].sum() / self.genes["examples"].sum())

    def _network_count(self) -> str:
        if self.log10_networks < 0.1:
            return "only one network reaches it"
        if self.log10_networks < 6:
            return f"{round(10**self.log10_networks):,} networks reach it equally"
        return f"about 10^{self.log10_networks:.0f} networks reach it equally"
