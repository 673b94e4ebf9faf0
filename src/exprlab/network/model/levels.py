"""Genes with more than two levels, held as one Boolean gene per level (Van Ham's mapping).

``X:2`` is on when X is at level 2 or above. A state is admissible if no level is on above one
that is off. The rules move a gene by one level at a time, and never leave the admissible states.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.genes import GeneIndex
from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.model.rule import Rule
from exprlab.network.model.syntax import parse_rule

MAX_LEVEL = 9
"""A level is then one digit of a state's text."""
FREE = -1
"""Stands for either value in a subspace, which otherwise has a 0 or 1 for each gene."""


class Genes:
    """What Boolean and probabilistic networks share: their genes, and the levels of these."""

    genes: tuple[str, ...]
    levels: Mapping[str, int]

    def rules_of(self, position: int) -> Sequence[Rule]:
        """Return the rules that a gene may follow."""
        raise NotImplementedError

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each gene's position in a state."""
        return {gene: position for position, gene in enumerate(self.genes)}

    @cached_property
    def components(self) -> Mapping[str, list[int]]:
        """Each gene under the modeller's name, with its position or those of its levels."""
        owners = {x: gene for gene, top in self.levels.items() for x in level_genes(gene, top)}
        found: dict[str, list[int]] = {}
        for position, gene in enumerate(self.genes):
            found.setdefault(owners.get(gene, gene), []).append(position)
        return found

    @cached_property
    def level_pairs(self) -> Ints:
        """Rows of two positions: a level, and the one above it."""
        pairs = [own[i : i + 2] for own in self.components.values() for i in range(len(own) - 1)]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The genes that only keep their own value."""
        return tuple(gene for gene, own in self.components.items() if self._keeps_value(own))

    def _keeps_value(self, own: list[int]) -> bool:
        names = [self.genes[position] for position in own]
        rules = [(gene, rule) for gene in names for rule in self.rules_of(self.positions[gene])]
        if any(set(names).isdisjoint(rule.inputs) for _, rule in rules):
            return False
        signs = (pair for _, rule in rules for pair in zip(rule.inputs, rule.signs(), strict=True))
        if any(name not in names and sign != "0" for name, sign in signs):
            return False
        on = {gene: np.arange(len(own) + 1) > level for level, gene in enumerate(names)}
        idle = np.zeros(len(own) + 1, bool)
        return all(
            (r.evaluate([on.get(x, idle) for x in r.inputs]) == on[g]).all() for g, r in rules
        )

    def named(self, name: str) -> str:
        """Return a gene, or one level of it, as the model spells it."""
        if name in self.components or name in self.positions:
            return name
        names = list(dict.fromkeys([*self.components, *self.genes]))
        return names[find_gene(names, name)]

    def values_of(self, values: Mapping[str, Any] | None) -> dict[int, bool]:
        """Check the levels given to named genes, and return them as Boolean values by position.

        ``X:2=1`` means level 2 or above, and ``X:2=0`` below it.
        """
        found: dict[int, bool] = {}
        for name, value in (values or {}).items():
            gene = self.named(name)
            top = self.levels.get(gene, 1)
            if not any(value in (level, str(level)) for level in range(top + 1)):
                allowed = "0 or 1" if top == 1 else f"a level from 0 to {top}"
                raise InputError(f"{name} can be set to {allowed}, not to {value!r}.")
            level = int(value)
            if gene in self.components:
                given = {position: k < level for k, position in enumerate(self.components[gene])}
            else:
                own, at = self.components[gene.rpartition(":")[0]], self.positions[gene]
                given = {x: bool(level) for x in own if (x <= at if level else x >= at)}
            if any(found.setdefault(position, on) != on for position, on in given.items()):
                raise InputError(f"{name} is set to both 0 and 1. Choose one.")
        return found

    def described(self, values: Mapping[int, bool]) -> dict[str, int]:
        """Undo `values_of`."""
        owners = {position: gene for gene, own in self.components.items() for position in own}
        found = {}
        for position, value in values.items():
            own = self.components[owners[position]]
            if all(x in values for x in own):
                found[owners[position]] = sum(int(values[x]) for x in own)
            else:
                found[self.genes[position]] = int(value)
        return found

    def level_table(self, states: NDArray[Any]) -> pd.DataFrame:
        """Turn states × Boolean genes into a column per gene of levels, or of mean levels."""
        values = states.view(np.int8) if states.dtype == bool else states
        if self.levels:
            sums = [values[:, own].sum(1, dtype=values.dtype) for own in self.components.values()]
            values = np.column_stack(sums)
        return pd.DataFrame(values, columns=list(self.components))

    def digits(self, text: str) -> dict[str, str]:
        """Read a state that is written as a digit for each gene."""
        if len(text) != len(self.components) or not text.isdecimal():
            raise InputError(
                f"A state is GENE=1,… or a 0 or 1 for each of the {len(self.components)} genes "
                f"({preview(self.components)}), not '{preview([text])}'."
            )
        return dict(zip(self.components, text, strict=True))

    def changeable(self, genes: Sequence[str] | None, fixed: Mapping[int, bool]) -> list[str]:
        """Return the genes to mutate, in order: by default all but the inputs; never fixed ones."""
        listed = (
            self.components.keys() - self.inputs if genes is None else {*map(self.named, genes)}
        )
        return [
            x for x, own in self.components.items() if x in listed and fixed.keys().isdisjoint(own)
        ]

    def count_states(self, given: Mapping[int, bool]) -> int:
        """Count the admissible states that have the given values."""
        return math.prod(len(allowed_levels(own, given)) for own in self.components.values())

    def all_states(self, given: Mapping[int, bool]) -> Bools:
        """List those states, as states × genes."""
        numbers = np.arange(self.count_states(given))
        states = np.empty((len(numbers), len(self.genes)), bool)
        for own in reversed(list(self.components.values())):
            allowed = np.array(allowed_levels(own, given))
            numbers, choice = np.divmod(numbers, len(allowed))
            states[:, own] = allowed[choice, None] > np.arange(len(own))
        return states

    def random_states(
        self, rng: np.random.Generator, count: int, given: Mapping[int, bool]
    ) -> Bools:
        """Draw states × genes, with all admissible states alike that have the given values."""
        states = rng.integers(2, size=(count, len(self.genes)), dtype=bool)
        for own in (self.components[gene] for gene in self.levels if gene in self.components):
            drawn = rng.choice(allowed_levels(own, given), count)
            states[:, own] = drawn[:, None] > np.arange(len(own))
        states[:, list(given)] = list(given.values())
        return states

    def require_two_levels(self, task: str) -> None:
        """Refuse a multi-valued model, for a task that would mistake its levels for genes."""
        if self.levels:
            raise InputError(
                f"{task} needs a Boolean model, and this one has levels above 1 "
                f"({preview(self.levels)})."
            )


def find_gene(genes: Sequence[str], name: str) -> int:
    """Return a gene's position. Case and version matter only if they tell two genes apart."""
    if name in genes:
        return genes.index(name)
    match = GeneIndex(genes).find([str(name).strip()], sources=("the name", "the model"), minimum=0)
    if match.missing:
        raise InputError(f"There is no gene '{name}'. The genes are: {preview(genes, 20)}.")
    return int(match.right[0])


def starting_values(
    network: Genes, fixed: Mapping[int, bool], start: Mapping[str, int] | None
) -> dict[int, bool]:
    """Return the values at the start, with those that are fixed."""
    given = network.values_of(start)
    if clashes := preview(network.genes[i] for i, on in given.items() if fixed.get(i, on) != on):
        raise InputError(
            f"{flag('start')} and {flag('fix')} give different values to {clashes}. Choose one."
        )
    return given | dict(fixed)


def allowed_levels(own: Sequence[int], given: Mapping[int, bool]) -> list[int]:
    """Return the levels of the gene at these positions that agree with the given values."""
    return [
        level
        for level in range(len(own) + 1)
        if all(given.get(x, k < level) == (k < level) for k, x in enumerate(own))
    ]


def level_genes(gene: str, top: int) -> list[str]:
    """Name the Boolean genes that stand for a gene whose highest level is ``top``."""
    return [gene] if top == 1 else [f"{gene}:{level}" for level in range(1, top + 1)]


def between(gene: str, top: int, low: int, high: int) -> str:
    """Write, as a rule, that a gene is at a level from ``low`` to ``high``.

    A level counts only if all below it are on, so an inadmissible state acts as an admissible one.

    >>> between("X", 2, 1, 1)
    '(`X:1` & !(`X:1` & `X:2`))'
    """
    if low > min(high, top):
        return "0"
    names = [f"`{name.replace('`', '``')}`" for name in level_genes(gene, top)]
    above = [f"!({' & '.join(names[: high + 1])})"] if high < top else []
    return f"({' & '.join(names[:low] + above) or 1})"


def level_rules(
    gene: str, top: int, terms: Sequence[tuple[int, str]], default: int, *, source: str
) -> dict[str, Rule]:
    """Return the rules of a gene's levels, given the condition for each level that it tends to.

    Where several conditions hold, the highest level wins; where none does, the default.
    """
    if not 1 <= top <= MAX_LEVEL or not all(0 <= x <= top for x, _ in [*terms, (default, "")]):
        raise InputError(
            f"{source}: levels must run from 0 to the gene's highest, which is 1 to {MAX_LEVEL}."
        )
    rules = {}
    for level, name in enumerate(level_genes(gene, top), start=1):
        ways = [text for target, text in terms if target >= level and target > default]
        if default >= level:
            lower = " | ".join(text for target, text in terms if target < level)
            ways.append(f"!({lower})" if lower else "1")
        text = " | ".join(ways) or "0"
        if level > 1:
            text = f"{between(gene, top, level - 1, top)} & ({text})"
        if level < top:
            text = f"{text} | {between(gene, top, level + 1, top)}"
        rules[name] = parse_rule(text, source=source)
    return rules


def input_rules(gene: str, top: int, *, source: str) -> dict[str, Rule]:
    """Return the rules by which a gene keeps its level."""
    if top > MAX_LEVEL:
        raise InputError(f"{source}: a gene may have levels up to {MAX_LEVEL}.")
    names = enumerate(level_genes(gene, top), start=1)
    return {name: parse_rule(between(gene, top, level, top)) for level, name in names}
