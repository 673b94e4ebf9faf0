"""The Boolean network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.network.model.levels import Genes, find_gene
from exprlab.network.model.rule import SIGNS, Rule
from exprlab.network.model.syntax import format_rule, parse_rule


@dataclass(frozen=True, repr=False)
class BooleanNetwork(Genes):
    """Genes, and the rule that gives each one's next value. It never changes.

    Attributes
    ----------
    genes
        Their real names. A state lists its values in this order.
    rules
        A rule for each gene.
    provenance
        The file that it came from, and what was assumed or changed.
    levels
        The highest level of each multi-valued gene. ``genes`` has ``X:1``, ``X:2`` and so on for
        such a gene, which are on from that level upwards.

    Examples
    --------
    >>> network = BooleanNetwork.from_rules({"A": "!B & light", "B": "A"})
    >>> network.genes, network.inputs
    (('A', 'B', 'light'), ('light',))
    >>> network.step(np.array([[0, 0, 1], [1, 1, 1]])).astype(int).tolist()
    [[1, 0, 1], [0, 1, 1]]
    """

    genes: tuple[str, ...]
    rules: tuple[Rule, ...]
    provenance: Provenance = field(default_factory=Provenance, compare=False)
    levels: Mapping[str, int] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "genes", tuple(self.genes))
        object.__setattr__(self, "rules", tuple(self.rules))
        if not self.genes or not len(self.genes) == len(self.positions) == len(self.rules):
            raise InputError("A network needs one or more distinct genes, and a rule for each.")
        if unknown := undefined_names(self.genes, self.rules):
            raise InputError(f"These are used in rules, but are not genes: {preview(unknown)}.")

    @classmethod
    def from_rules(
        cls, rules: Mapping[str, Rule | str], *, provenance: Provenance | None = None
    ) -> Self:
        """Build a network from rules or their text, by gene.

        A name that is used but has no rule is an input: it keeps its value. Inputs follow the
        other genes, in alphabetical order.
        """
        parsed = {
            gene: parse_rule(rule, source=f"The rule of {gene}") if isinstance(rule, str) else rule
            for gene, rule in rules.items()
        }
        inputs = undefined_names(parsed, parsed.values())
        record = note_inputs(provenance or Provenance(), list(parsed), inputs)
        parsed |= {name: Rule.copy_of(name) for name in inputs}
        return cls(tuple(parsed), tuple(parsed.values()), record)

    def rules_of(self, position: int) -> Sequence[Rule]:
        return self.rules[position : position + 1]

    @cached_property
    def parents(self) -> tuple[tuple[int, ...], ...]:
        """The positions of each rule's inputs."""
        return tuple(tuple(self.positions[name] for name in rule.inputs) for rule in self.rules)

    def rule(self, gene: str) -> Rule:
        """Return one gene's rule."""
        return self.rules[find_gene(self.genes, gene)]

    def step(self, states: NDArray[Any]) -> NDArray[np.bool_]:
        """Update all genes at once. ``states`` has genes along its last axis."""
        current = np.asarray(states, dtype=bool)
        if current.shape[-1:] != (len(self.genes),):
            raise InputError(f"A state needs a value for each of the {len(self.genes)} genes.")
        columns = np.ascontiguousarray(np.moveaxis(current, -1, 0))
        return np.moveaxis(self.step_columns(columns), 0, -1)

    def step_columns(self, columns: NDArray[Any]) -> NDArray[Any]:
        """Like `step`, with genes along the first axis, as Booleans or as packed bits."""
        following = np.empty_like(columns)
        zero = np.zeros((), columns.dtype)
        for position, (rule, parents) in enumerate(zip(self.rules, self.parents, strict=True)):
            following[position] = rule.evaluate([columns[parent] for parent in parents] or [zero])
        return following

    def fix(self, values: Mapping[str, bool | int]) -> Self:
        """Return the network with some genes knocked out (0) or over-expressed (1)."""
        rules, steps, held = list(self.rules), [], self.values_of(values)
        for position, value in held.items():
            rules[position] = Rule.constant(value)
        for gene, level in self.described(held).items():
            change = f"over-expressed (fixed at {level})" if level else "knocked out (fixed at 0)"
            steps.append(f"{gene} was {change}.")
        return replace(self, rules=tuple(rules), provenance=self.provenance.add(steps=steps))

    def edges(self) -> pd.DataFrame:
        """Return ``regulator``, ``target`` and ``sign`` (1, -1, or 0 for both) of each effect."""
        rows = [
            (regulator, gene, SIGNS[sign])
            for gene, rule in zip(self.genes, self.rules, strict=True)
            for regulator, sign in zip(rule.inputs, rule.signs(), strict=True)
            if sign != "0"
        ]
        return pd.DataFrame(rows, columns=["regulator", "target", "sign"])

    def rule_table(self) -> pd.DataFrame:
        """Return each ``gene`` with its ``rule`` in words."""
        texts = [format_rule(rule, words=True) for rule in self.rules]
        return pd.DataFrame({"gene": self.genes, "rule": texts})

    def describe(self) -> dict[str, str]:
        """Say what the network holds, as labelled lines for people."""
        sizes = [len(rule.inputs) for rule in self.rules]
        return {
            "Genes": f"{len(self.components):,} ({preview(self.components)})",
            "Inputs": preview(self.inputs) or "none",
            "Regulators per gene": f"{min(sizes):,} to {max(sizes):,}",
        } | ({"Levels above 1": preview(self.levels)} if self.levels else {})

    def __repr__(self) -> str:
        return f"<BooleanNetwork of {len(self.genes):,} genes: {preview(self.genes)}>"


def require_network(network: object) -> None:
    """Refuse what is not a Boolean network, such as the path of its file."""
    if not isinstance(network, BooleanNetwork):
        raise InputError(
            f"Expected a BooleanNetwork, not {type(network).__name__}. Read a file with "
            "exprlab.io.read_network, or pass the .network of an inferred result."
        )


def undefined_names(genes: Iterable[str], rules: Iterable[Rule]) -> list[str]:
    """Return the names that rules use but that are not among ``genes``, sorted."""
    return sorted({name for rule in rules for name in rule.inputs}.difference(genes))


def note_inputs(record: Provenance, genes: Sequence[str], inputs: Sequence[str]) -> Provenance:
    """Record the names that were taken as inputs, and warn of any that look like slips."""
    if not inputs:
        return record
    by_letters = {gene.casefold(): gene for gene in genes}
    slips = [f"{x} and {by_letters[x.casefold()]}" for x in inputs if x.casefold() in by_letters]
    warning = f"Names that differ only in letter case were taken as two genes: {preview(slips)}."
    step = f"Names without a rule were taken as inputs that keep their value: {preview(inputs)}."
    return record.add(steps=[step], warnings=[warning] if slips else [])


def from_levels(
    rules: Mapping[str, Rule], tops: Mapping[str, int], record: Provenance
) -> BooleanNetwork:
    """Build a network from the rules of all levels, and each gene's highest level."""
    levels = {gene: top for gene, top in tops.items() if top > 1}
    if len(rules) != sum(tops.values()):
        raise InputError("A gene is named like a level of another, such as X:1. Rename it.")
    step = f"These genes have levels above 1, and move one level at a time: {preview(levels, 20)}."
    record = record.add(steps=[step] if levels else [])
    return BooleanNetwork(tuple(rules), tuple(rules.values()), record, levels)
