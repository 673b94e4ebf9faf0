"""The Boolean network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.network.model.rule import SIGNS, Rule
from exprlab.network.model.syntax import format_rule, parse_rule


@dataclass(frozen=True, repr=False)
class BooleanNetwork:
    """Genes, and the rule that gives each one's next value. It never changes.

    Attributes
    ----------
    genes
        Their real names. A state lists its values in this order.
    rules
        A rule for each gene.
    provenance
        The file that it came from, and what was assumed or changed.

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

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each gene's position in a state."""
        return {gene: position for position, gene in enumerate(self.genes)}

    @cached_property
    def parents(self) -> tuple[tuple[int, ...], ...]:
        """The positions of each rule's inputs."""
        return tuple(tuple(self.positions[name] for name in rule.inputs) for rule in self.rules)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The genes that only keep their own value."""
        pairs = zip(self.genes, self.rules, strict=True)
        return tuple(gene for gene, rule in pairs if rule == Rule.copy_of(gene))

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
        rules, steps = list(self.rules), []
        for position, value in gene_values(self.genes, values).items():
            rules[position] = Rule.constant(value)
            change = "over-expressed (fixed at 1)" if value else "knocked out (fixed at 0)"
            steps.append(f"{self.genes[position]} was {change}.")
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
            "Genes": f"{len(self.genes):,} ({preview(self.genes)})",
            "Inputs": preview(self.inputs) or "none",
            "Regulators per gene": f"{min(sizes):,} to {max(sizes):,}",
        }

    def __repr__(self) -> str:
        return f"<BooleanNetwork of {len(self.genes):,} genes: {preview(self.genes)}>"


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


def find_gene(genes: Sequence[str], name: str) -> int:
    """Return a gene's position. Case and version matter only if they tell two genes apart."""
    if name in genes:
        return genes.index(name)
    match = GeneIndex(genes).find([str(name).strip()], sources=("the name", "the model"), minimum=0)
    if match.missing:
        raise InputError(f"There is no gene '{name}'. The genes are: {preview(genes, 20)}.")
    return int(match.right[0])


def gene_values(genes: Sequence[str], values: Mapping[str, Any]) -> dict[int, bool]:
    """Check an assignment of 0 or 1 to named genes, and return it by position."""
    found: dict[int, bool] = {}
    for name, value in values.items():
        if value not in (0, 1, "0", "1"):
            raise InputError(f"{name} can be set to 0 or 1, not to {value!r}.")
        if found.setdefault(find_gene(genes, name), bool(int(value))) != bool(int(value)):
            raise InputError(f"{name} is set to both 0 and 1. Choose one.")
    return found
