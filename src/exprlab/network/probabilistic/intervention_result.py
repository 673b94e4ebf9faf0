"""The ranked interventions, as tables and findings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab.network.probabilistic.model import ProbabilisticNetwork

_SIMULATED_GAIN = 0.05
"""About three standard errors of the difference between two shares of 2,048 runs."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Interventions(Result):
    """What knock-outs, over-expressions, flips and the best policy do for a goal.

    Attributes
    ----------
    network
        The network, with the perturbation that was used.
    table
        Permanent changes and then flips, each best first: ``intervention``, ``gene``, ``rank``
        and ``in_goal``. Permanent changes have the long-run ``goal_probability``, its ``change``
        and the ``margin`` of its 95% interval. Flips have the mean ``passage_time`` to the goal,
        and the probability that it is ``reached`` within the horizon.
    policy
        For each state: its ``probability`` and ``passage_time`` without control, the gene to
        ``flip``, and the expected ``cost``. It is empty after a simulation.
    figures
        The same measures without intervention, and under the policy.
    """

    command, view = "network intervene", "network_intervene"

    network: ProbabilisticNetwork
    table: pd.DataFrame
    policy: pd.DataFrame
    figures: Mapping[str, Any]

    @property
    def goal(self) -> str:
        """The goal, as text."""
        return ", ".join(f"{g}={on}" for g, on in self.provenance.parameters["goal"].items())

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"interventions": self.table} | ({"policy": self.policy} if len(self.policy) else {})

    def summary(self) -> dict[str, Any]:
        return dict(self.figures)

    def own_findings(self) -> list[str]:
        figures, table = self.figures, self.table
        lines = [
            f"Left alone, the goal ({self.goal}) holds {figures['goal_probability']:.1%} of the "
            "time."
        ]
        helpful = table[table["change"] > table["margin"] + figures["margin"] + 5e-4]
        if len(indirect := helpful[helpful["in_goal"] == 0]):
            best = indirect.iloc[0]
            lines.append(
                f"Apart from the goal's own genes, the best permanent change is the "
                f"{best['intervention']} of {best['gene']}: {best['goal_probability']:.1%}."
            )
        else:
            lines.append("No permanent change of a gene outside the goal raises that clearly.")
        lines.append(self._best_flip())
        if figures.get("policy_goal_probability") is not None:
            lines.append(
                f"The optimal policy holds the goal {figures['policy_goal_probability']:.1%} of "
                f"the time, and flips a gene in {figures['policy_flip_rate']:.1%} of steps."
            )
        return lines

    def _best_flip(self) -> str:
        flips = self.table[self.table["intervention"] == "flip"]
        flip = flips.sort_values("in_goal", kind="stable").iloc[0]
        kind = "single flip" + " of another gene" * (flips["in_goal"].nunique() > 1)
        time, alone = flip["passage_time"], self.figures["passage_time"]
        if np.isfinite(time) and (alone is None or round(time, 1) < round(alone, 1)):
            before = "no certain arrival" if alone is None else f"{alone:,.1f}"
            return (
                f"The best {kind} is {flip['gene']}: the goal is then {time:,.1f} steps away on "
                f"average, against {before}."
            )
        least_gain = 5e-4 if self.figures["method"] == "exact" else _SIMULATED_GAIN
        if not np.isfinite(time) and flip["reached"] > self.figures["reached"] + least_gain:
            return (
                f"The best {kind} is {flip['gene']}: {flip['reached']:.1%} of runs then meet the "
                f"goal within {self.provenance.parameters['horizon']:,} steps, against "
                f"{self.figures['reached']:.1%}."
            )
        return f"No {kind} clearly brings the goal nearer."
