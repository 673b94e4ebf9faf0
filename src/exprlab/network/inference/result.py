"""The result of network inference."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.errors import flag, preview
from exprlab.network.inference.controls import Chance
from exprlab.network.model.boolean import BooleanNetwork

if TYPE_CHECKING:
    from exprlab.network.probabilistic.learning import LearnedNetwork

CREDIBLE = 0.5
"""An edge is counted, drawn and exported if it is as likely as not."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InferredNetwork(Result):
    """Ranked edges, Best-Fit rules, one network to work with, and how far to trust them.

    Attributes
    ----------
    edges
        Best first: ``regulator``, ``target``, ``score``, ``sign`` (1 activates, -1 represses, 0
        does both), ``probability`` for Bayesian ranking, ``in_network``, ``stability`` and ``lag``
        (1 if the probability rests on time steps, 0 if on co-expression at the same time).
        Where symbols are known, ``regulator_symbol`` and ``target_symbol`` follow.
    rules
        The optimum, a row per tied set: ``target``, ``regulators``, ``table``, ``error``.
    genes
        A row per gene: its ``rule`` in `network`, errors, ties, ``threshold`` and ``status``.
    network
        One rule per gene, with only as many inputs as the data supports. With Bayesian
        ranking they are the gene itself and its `credible` regulators.
    states
        The binarized data, genes × states, with ``(series, time)`` as columns.
    functions
        Every function within ``max_error``, if one was given.
    probabilistic
        The probabilistic network, if one was asked for.
    chance
        The comparison of the time steps with surrogate series, unless it was skipped.
    same_time_chance
        That of co-expression, if there are no times or a credible edge rests on it.
    same_time_share
        The share of genes that are better explained at the same time than across a step.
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
    functions: pd.DataFrame | None = None
    probabilistic: "LearnedNetwork | None" = None
    chance: Chance | None = None
    same_time_chance: Chance | None = None
    same_time_share: float | None = None
    exact: bool = True
    n_transitions: int = 0
    log10_networks: float = 0.0

    @property
    def credible(self) -> pd.DataFrame:
        """The edges with a probability of 0.5 or more or, for Best-Fit, those of the rules."""
        if self.method == "bayes":
            return self.edges[self.edges["probability"] >= CREDIBLE]
        return self.edges[self.edges["in_network"] == 1]

    @property
    def n_same_time(self) -> int:
        """How many credible edges rest on co-expression."""
        return int((self.credible["lag"] == 0).sum()) if self.method == "bayes" else 0

    @property
    def unsupported(self) -> bool:
        """Whether the rules, or without times the edges, proved no better than chance."""
        chance = self.chance or self.same_time_chance
        return chance is not None and chance.beaten is False

    @property
    def worth_showing(self) -> bool:
        """False if no kind of evidence beats chance. Then no edge is named or drawn."""
        return not self.unsupported or bool(self.same_time_chance and self.same_time_chance.beaten)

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
        if not self.n_transitions:
            del tables["rules"]
        if chance := self.chance or self.same_time_chance:
            numbers = np.arange(len(chance.surrogates)) + 1
            tables["surrogates"] = pd.DataFrame(
                {"surrogate": numbers, "evidence": chance.surrogates}
            )
        return tables | (self.probabilistic.tables() if self.probabilistic else {})

    def summary(self) -> dict[str, Any]:
        chance, same_time = self.chance or self.same_time_chance, self.same_time_chance
        figures = {
            "method": self.method,
            "n_genes": len(self.genes),
            "n_transitions": self.n_transitions,
            "n_credible_edges": len(self.credible),
            "evidence": chance and chance.observed,
            "surrogate_p_value": chance and chance.p_value,
            "better_than_chance": chance and chance.beaten,
            "same_time_p_value": same_time and same_time.p_value,
        }
        if not self.n_transitions:
            return figures
        return figures | {
            "same_time_share": self.same_time_share,
            "n_edges": int(self.edges["in_network"].sum()),
            "exact": self.exact,
            "optimal_error": float(self.genes["optimal_error"].sum()),
            "network_error": float(self.genes["error"].sum()),
            "n_consistent_genes": int((self.genes["optimal_error"] == 0).sum()),
            "log10_equally_good_networks": self.log10_networks,
            "threshold_stability": self.threshold_stability,
            "probabilistic": self.probabilistic and self.probabilistic.summary(),
        }

    def verdict(self) -> str:
        """Say whether the fit is better than chance."""
        chance = self.chance or self.same_time_chance
        if chance is None:
            return "The network was not compared with chance, and short series fit almost anything."
        if chance.beaten is None:
            return (
                f"Too few surrogates to compare the network with chance {_test(chance)}: "
                "use 19 or more."
            )
        if not self.worth_showing:
            better = "several series with" if self.n_transitions else "more samples, with"
            return (
                f"The network fits no better than chance {_test(chance)}, so its edges are no "
                f"evidence of regulation; {better} different perturbations would say more."
            )
        sentences = []
        if self.same_time_chance is not None:
            test = _test(self.same_time_chance)
            sentences.append(
                f"Genes vary together at the same time more than by chance {test}, as they also do "
                "when they only share a cause, so take such edges as candidates."
                if self.same_time_chance.beaten
                else f"The edges at the same time may be due to chance {test}."
            )
        if self.chance is not None:
            sentences.append(
                "The network fits better than chance: the genes predict each other beyond their "
                f"own past and any shared rhythm {_test(self.chance)}. Edges may still be "
                "indirect, or come from a common cause such as a batch effect."
                if self.chance.beaten
                else "From one time to the next, genes predict each other no more than surrogates "
                f"do {_test(self.chance)}, so the rules and the edges across steps have no support."
            )
        return " ".join(sentences)

    def headline(self) -> str:
        """Count the credible edges, and name the best."""
        credible, labels = self.credible, self.labels
        if credible.empty:
            return f"No edge is credible: none reaches a probability of {CREDIBLE}."
        texts = (
            f"{labels.get(regulator, regulator)} {'⊣' if sign < 0 else '→'} "
            f"{labels.get(target, target)}"
            for regulator, target, sign in credible[["regulator", "target", "sign"]].to_numpy()
        )
        count = f"{len(credible):,} edges are" if len(credible) > 1 else "1 edge is"
        text = f"{count} credible, with a probability of {CREDIBLE} or more: {preview(texts, 4)}."
        if self.n_transitions and self.n_same_time:
            text += f" For {self.n_same_time:,}, the evidence is co-expression at the same time."
        return text

    def own_findings(self) -> list[str]:
        found = [self.verdict()]
        if not self.worth_showing:
            return found
        if self.method == "bayes":
            found.insert(0, self.headline())
        if not self.n_transitions:
            found.append(
                "The samples have no times, so there are no rules, and only a list of factors "
                f"({flag('regulators')}) gives edges a direction: a pair of candidates is listed "
                "both ways."
            )
        if self.unsupported or not self.n_transitions:
            return found
        figures = self.summary()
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


def _test(chance: Chance) -> str:
    return f"(p = {chance.p_value:.2g}, {len(chance.surrogates):,} surrogates)"
