"""The measures of order, as tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Bools

MODEL = "model"
"""What stands in the ``class`` column when a model was measured."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Order(Result):
    """How ordered or chaotic a model is, or each of some ensembles. Intervals are 95%.

    Attributes
    ----------
    derrida
        For each ``class`` and number of ``flips``: the ``distance`` between two states as a share
        of genes, and the ``next_distance`` one step later, ``lower`` to ``upper``.
    damage
        For each ``class`` and ``step``: the ``damage``, the share of genes in which a state and a
        slightly changed copy differ, ``lower`` to ``upper``.
    percolation
        For each ``class``: the ``frozen_fraction`` of a lattice, and the ``spanning_probability``
        that frozen cells join opposite sides, with their intervals.
    frozen
        For a model, the share of starts after which each ``gene`` stops changing.
    lattices, spreads
        A picture for each class: the frozen cells, and genes × steps of one damaged pair.
    """

    command = "network order"

    derrida: pd.DataFrame
    damage: pd.DataFrame
    percolation: pd.DataFrame
    frozen: pd.DataFrame
    lattices: Mapping[str, Bools]
    spreads: Mapping[str, Bools]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"derrida": self.derrida, "damage": self.damage, "percolation": self.percolation}
        return tables | ({"frozen": self.frozen} if len(self.frozen) else {})

    def summary(self) -> dict[str, Any]:
        return {"classes": {name: self._figures(name) for name in self.spreads}}

    def own_findings(self) -> list[str]:
        lines = []
        for name, figures in self.summary()["classes"].items():
            lines.append(
                f"{'The model' if name == MODEL else f'Class {name}'}: {figures['regime']}. One "
                f"flip changes {figures['slope']:.2f} genes in the next step. Damage to "
                f"{figures['initial_damage']:.1%} of genes becomes {figures['damage']:.1%} after "
                f"{self.provenance.parameters['steps']:,} steps."
            )
            if "frozen_fraction" in figures:
                lines[-1] += (
                    f" On a lattice {figures['frozen_fraction']:.0%} of cells freeze, and they "
                    f"span it in {figures['spanning_probability']:.0%} of runs."
                )
        return lines

    def _figures(self, name: str) -> dict[str, Any]:
        one_flip = self.derrida[self.derrida["class"] == name].iloc[0]
        course = self.damage[self.damage["class"] == name]
        first, last = float(course["damage"].iloc[0]), course.iloc[-1]
        slope = float(one_flip["next_distance"] / one_flip["distance"])
        # In a small network any damage is soon as large as it can be, so the slope has a say.
        if last["upper"] < first and (slope < 0.95 or last["upper"] < first / 2):
            regime = "ordered"
        elif last["lower"] > 2 * first and slope > 1.05:
            regime = "chaotic"
        else:
            regime = "between order and chaos"
        figures = {"regime": regime, "slope": slope, "initial_damage": first}
        lattice = self.percolation[self.percolation["class"] == name]
        if len(lattice):
            figures |= {
                x: float(lattice[x].iloc[0]) for x in ("frozen_fraction", "spanning_probability")
            }
        return figures | {"damage": float(last["damage"])}
