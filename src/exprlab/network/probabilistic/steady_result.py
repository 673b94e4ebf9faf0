"""The result of a search for the steady state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab.network.model.contexts import briefly
from exprlab.network.probabilistic.model import ProbabilisticNetwork


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SteadyState(Result):
    """Where a network spends its time in the long run.

    Attributes
    ----------
    network
        The network, with the perturbation that was used.
    marginals
        ``gene``, its ``probability`` of being on, and the 95% interval ``lower`` to ``upper``,
        which has no width if the result is exact. With free inputs this is the average over
        their combinations, which range from ``lowest_in_context`` to ``highest_in_context``.
    contexts
        The same for each ``context``, a combination of the free inputs; alike ones are merged. The
        other tables count all combinations equally. It is empty if no input is free.
    states
        The likeliest states: ``state``, ``probability``, and a column per gene.
    influence
        ``regulator``, ``target``, and the ``influence`` over all states and in the steady state.
    closed_classes
        Without perturbation, the sets of states that are never left, and the chance of each.
    distribution
        The exact probability of every state of the genes that are not fixed, in ascending order.
        It is empty after a simulation.
    diagnostics
        The ``method`` and whether it ``converged``, with its estimated error or its run length.
    """

    command = "network steady"

    network: ProbabilisticNetwork
    marginals: pd.DataFrame
    contexts: pd.DataFrame
    states: pd.DataFrame
    influence: pd.DataFrame
    closed_classes: pd.DataFrame
    distribution: Floats
    diagnostics: Mapping[str, Any]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"marginals": self.marginals, "states": self.states, "influence": self.influence}
        further = {"contexts": self.contexts, "closed_classes": self.closed_classes}
        return tables | {name: table for name, table in further.items() if len(table)}

    def summary(self) -> dict[str, Any]:
        network = self.network
        return {
            "n_genes": len(network.genes),
            "perturbation": network.perturbation,
            **self.diagnostics,
        }

    def own_findings(self) -> list[str]:
        if self.contexts.empty or self.contexts["context"].nunique() == 1:
            return self._overall()
        by_gene = self.contexts.groupby("gene", sort=False)["probability"]
        gene = (by_gene.max() - by_gene.min()).round(9).idxmax()
        own = self.contexts[self.contexts["gene"] == gene].sort_values("probability")
        low, high = own.iloc[0], own.iloc[-1]
        first = (
            f"The answer depends on the inputs: {len(own):,} contexts differ. "
            f"{gene} differs most, from {low['probability']:.1%} with {briefly(low['context'])} to "
            f"{high['probability']:.1%} with {briefly(high['context'])}. "
            "What follows is their average."
        )
        return [first, *self._overall()]

    def _overall(self) -> list[str]:
        steps, solver = self.provenance.parameters["steps"], self.diagnostics
        when = "In the long run" if steps is None else f"After {steps:,} steps"
        chances, genes = self.marginals["probability"], self.marginals["gene"]
        on, off = genes[chances >= 0.8], genes[chances <= 0.2]
        lines = [
            f"{when}, {len(on):,} of {len(genes):,} genes are on with a probability of 80% or more"
            f"{f' ({preview(on)})' if len(on) else ''}, and {len(off):,} with 20% or less"
            f"{f' ({preview(off)})' if len(off) else ''}."
        ]
        if on.empty and off.empty:
            lines = [
                f"{when}, no gene is settled: their chances of being on range from "
                f"{chances.min():.0%} ({genes.iloc[chances.argmin()]}) to {chances.max():.0%} "
                f"({genes.iloc[chances.argmax()]})."
            ]
        if solver["method"] == "simulate":
            return [
                *lines,
                f"These are estimates from {solver['n_chains']:,} chains of {solver['n_steps']:,} "
                f"steps; the widest 95% interval is ±{solver['margin']:.2g}.",
            ]
        likeliest = self.states.iloc[0]
        active = preview(likeliest.index[2:][likeliest.to_numpy()[2:] > 0], 10) or "no gene"
        lines.append(f"The likeliest state ({likeliest.iloc[1]:.1%}) has {active} on.")
        if len(self.closed_classes) > 1:
            lines.append(
                f"The network ends in one of {len(self.closed_classes):,} closed classes of "
                "states, so these figures depend on the start."
            )
        return lines
