"""The combinations of a model's inputs, each of which is a context with an answer of its own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import flag, preview
from exprlab._runtime.parallel import generator
from exprlab.network.model.levels import FREE, Genes, allowed_levels

ANY = "any"
_ALIKE = 5e-4
"""Probabilities this close read the same, as percentages to one decimal."""


@dataclass(frozen=True)
class Contexts:
    """Combinations of the inputs that were left free. Without any, there is one, which is empty.

    Attributes
    ----------
    choices
        The levels that each free input may have.
    settings
        A level for each of them, in every combination that is analysed.
    """

    network: Genes
    choices: Mapping[str, list[int]]
    settings: list[tuple[int, ...]]

    @classmethod
    def of(cls, network: Genes, given: Mapping[int, bool], *, most: int, seed: int) -> Self:
        """List the combinations or, if there are more than ``most``, draw that many."""
        levels = {x: allowed_levels(network.components[x], given) for x in network.inputs}
        choices = {gene: allowed for gene, allowed in levels.items() if len(allowed) > 1}
        if math.prod(map(len, choices.values())) <= most:
            return cls(network, choices, list(product(*choices.values())))
        rng, drawn = generator((seed, 7)), set[tuple[int, ...]]()
        while len(drawn) < most:
            drawn.add(tuple(each[rng.integers(len(each))] for each in choices.values()))
        return cls(network, choices, sorted(drawn))

    @property
    def n_in_all(self) -> int:
        return math.prod(map(len, self.choices.values()))

    @property
    def complete(self) -> bool:
        return len(self.settings) == self.n_in_all

    @property
    def values(self) -> list[dict[int, bool]]:
        """Each combination as Boolean values by position."""
        named = (dict(zip(self.choices, each, strict=True)) for each in self.settings)
        return list(map(self.network.values_of, named))

    @property
    def steps(self) -> list[str]:
        """What was done with the inputs, for the record."""
        step = (
            f"Free inputs ({preview(self.choices, 20)}) kept their values, in each of "
            f"{len(self.settings):,} contexts."
        )
        return [step] if self.choices else []

    @property
    def warnings(self) -> list[str]:
        warning = (
            f"This answer is partial: it covers {len(self.settings):,} random combinations of "
            f"the inputs, out of {self.n_in_all:,}. Hold inputs with {flag('fix')}, or raise "
            f"{flag('max_contexts')}."
        )
        return [] if self.complete else [warning]

    def merged(self, answers: Floats, margins: Floats) -> dict[str, int]:
        """Group the combinations whose answers, a row each, differ by no more than their margins.

        Returns each group's description, with the combination that stands for it.
        """
        groups: dict[int, list[tuple[int, ...]]] = {}
        answers, margins = np.nan_to_num(answers, nan=-1.0), np.nan_to_num(margins)
        for row, setting in enumerate(self.settings):
            firsts = list(groups)
            apart = np.abs(answers[firsts] - answers[row]) - margins[firsts] - margins[row]
            alike = np.flatnonzero((apart <= _ALIKE).all(axis=1))
            groups.setdefault(firsts[alike[0]] if len(alike) else row, []).append(setting)
        return {self.describe(members): first for first, members in groups.items()}

    def stacked(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """Join the tables of the groups, with their ``context`` if any input is free."""
        parts = [x.assign(context=label) if self.choices else x for label, x in tables.items()]
        return pd.concat(parts, ignore_index=True)

    def describe(self, settings: Sequence[tuple[int, ...]]) -> str:
        """Name some combinations, such as ``A=0 or A=1,B=0``. An input left out may be anything."""
        cubes = set(settings)
        for i, levels in reversed(list(enumerate(self.choices.values()))):
            for wider in {(*cube[:i], FREE, *cube[i + 1 :]) for cube in cubes}:
                parts = {(*wider[:i], level, *wider[i + 1 :]) for level in levels}
                if parts <= cubes:
                    cubes -= parts
                    cubes.add(wider)
        pairs = (zip(self.choices, cube, strict=True) for cube in sorted(cubes))
        texts = [",".join(f"{gene}={x}" for gene, x in each if x != FREE) for each in pairs]
        return " or ".join(texts) or ANY


def briefly(label: str) -> str:
    """Shorten a context's name for a sentence or a title. Tables have it in full.

    >>> briefly("A=0 or B=0 or C=0 or D=0")
    'A=0 or 3 more in the table'
    """
    first, *others = label.split(" or ")
    return label if len(others) < 3 else f"{first} or {len(others):,} more in the table"
