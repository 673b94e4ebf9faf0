"""The probabilistic Boolean network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview, require_choice
from exprlab.network.model.boolean import BooleanNetwork, note_inputs, undefined_names
from exprlab.network.model.levels import Genes
from exprlab.network.model.rule import FALSE, TRUE, Rule
from exprlab.network.model.syntax import format_rule, parse_rule
from exprlab.network.options import PerturbationModel

MIN_PERTURBATION = 1e-9
"""A convention: at this size, 1 − p still holds about seven digits of p in double precision."""
MAX_NETWORKS = 5000
SUM_TOLERANCE = 1.001e-4
"""Lets probabilities written to four decimals, such as three of 0.3333, sum to 1."""


class Predictor(NamedTuple):
    """A rule, and the probability that it is the one used in a step."""

    rule: Rule
    probability: float


@dataclass(frozen=True, repr=False)
class ProbabilisticNetwork(Genes):
    """Genes that each choose among several rules at every step. It never changes.

    Attributes
    ----------
    genes
        Their real names. A state lists its values in this order.
    predictors
        Each gene's rules with their probabilities.
    dependent
        If true, all genes use their first rule together, or their second, and so on. Otherwise
        each chooses on its own.
    perturbation
        The probability that a gene, other than an input, flips in a step.
    perturbation_model
        ``flip``: if any gene flips, the flips are the whole step. ``noise``: the rules are
        applied, and then genes flip.
    provenance
        The file that it came from, and what was assumed or changed.
    levels
        The highest level of each multi-valued gene, as in `BooleanNetwork`.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": [("B", 0.7), ("!A", 0.3)], "B": "A"})
    >>> network.on_probabilities(np.array([[False, True], [False, True]])).tolist()
    [[0.3, 0.7], [0.0, 1.0]]
    """

    genes: tuple[str, ...]
    predictors: tuple[tuple[Predictor, ...], ...]
    dependent: bool = False
    perturbation: float = 0.0
    perturbation_model: PerturbationModel = "flip"
    provenance: Provenance = field(default_factory=Provenance, compare=False)
    levels: Mapping[str, int] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "genes", tuple(self.genes))
        if not self.genes or not len(self.genes) == len(self.positions) == len(self.predictors):
            raise InputError("A network needs one or more distinct genes, and rules for each.")
        object.__setattr__(self, "predictors", tuple(map(_checked, self.genes, self.predictors)))
        rules = (rule for choices in self.predictors for rule, _ in choices)
        if unknown := undefined_names(self.genes, rules):
            raise InputError(f"These are used in rules, but are not genes: {preview(unknown)}.")
        require_choice("perturbation_model", self.perturbation_model, get_args(PerturbationModel))
        if not (self.perturbation == 0 or MIN_PERTURBATION <= self.perturbation <= 0.5):
            raise InputError(
                f"{flag('perturbation')} is a gene's chance of flipping in one step: 0, or from "
                f"{MIN_PERTURBATION:g} to 0.5, not {self.perturbation}."
            )
        if self.dependent and len({tuple(c for _, c in rules) for rules in self.predictors}) > 1:
            raise InputError(
                "In a dependent network every gene needs a rule for each constituent network, "
                "in the same order and with the same probabilities."
            )

    @classmethod
    def from_rules(
        cls,
        rules: Mapping[str, Rule | str | Sequence[tuple[Rule | str, float]]],
        *,
        dependent: bool = False,
        provenance: Provenance | None = None,
    ) -> Self:
        """Build a network from each gene's rule, or from its pairs of rule and probability.

        A name that is used but has no rule is an input: it keeps its value.
        """
        parsed = {
            gene: [
                Predictor(_parsed(gene, rule), probability)
                for rule, probability in ([(given, 1)] if isinstance(given, Rule | str) else given)
            ]
            for gene, given in rules.items()
        }
        inputs = undefined_names(parsed, (rule for each in parsed.values() for rule, _ in each))
        record = note_inputs(provenance or Provenance(), list(parsed), inputs)
        parsed |= {name: [Predictor(Rule.copy_of(name), 1)] for name in inputs}
        if dependent:
            longest = max(parsed.values(), key=len, default=[])
            for gene, choices in parsed.items():
                if len(choices) == 1 and choices[0].probability == 1:
                    parsed[gene] = [Predictor(choices[0].rule, weight) for _, weight in longest]
        predictors = tuple(map(tuple, parsed.values()))
        return cls(tuple(parsed), predictors, dependent, provenance=record)

    def rules_of(self, position: int) -> Sequence[Rule]:
        return [rule for rule, _ in self.predictors[position]]

    @cached_property
    def parents(self) -> tuple[tuple[int, ...], ...]:
        """For each gene, the positions of the genes that any of its rules reads, in order."""
        return tuple(
            tuple(sorted({self.positions[name] for rule, _ in choices for name in rule.inputs}))
            for choices in self.predictors
        )

    @cached_property
    def spared(self) -> frozenset[int]:
        """The positions that are never perturbed: the inputs, unless there is nothing else."""
        inputs = frozenset(x for gene in self.inputs for x in self.components[gene])
        return inputs if len(inputs) < len(self.genes) else frozenset()

    def perturbed(self, perturbation: float | None, model: PerturbationModel | None = None) -> Self:
        """Return the network with another perturbation. None keeps what it has."""
        if perturbation is None and model is None:
            return self
        rate = self.perturbation if perturbation is None else perturbation
        return replace(self, perturbation=rate, perturbation_model=model or self.perturbation_model)

    def outputs(self, rule: Rule, columns: Bools | Mapping[int, Bools], size: int) -> Bools:
        """Evaluate a rule on ``size`` states, given a row of values per gene."""
        values = rule.evaluate([columns[self.positions[name]] for name in rule.inputs])
        return np.broadcast_to(values, size)

    def on_probability(self, gene: int, columns: Bools | Mapping[int, Bools], size: int) -> Floats:
        """Return one gene's chance of being on after each state, perturbation aside."""
        on, always = np.zeros(size), np.ones(size, dtype=bool)
        for rule, probability in self.predictors[gene]:
            outputs = self.outputs(rule, columns, size)
            on += probability * outputs
            always &= outputs
        return np.where(always, 1.0, np.minimum(on, 1.0))

    def on_probabilities(self, columns: Bools) -> Floats:
        """Like `on_probability`, as genes × states."""
        size = columns.shape[1]
        return np.array([self.on_probability(i, columns, size) for i in range(len(self.genes))])

    def conditional_table(self, gene: int) -> Floats:
        """Return a gene's chance of being on for each row of its `parents`."""
        rows = state_columns(len(self.parents[gene]))
        columns = dict(zip(self.parents[gene], rows, strict=True))
        return self.on_probability(gene, columns, rows.shape[1])

    def without(self, fixed: Mapping[int, bool]) -> Self:
        """Return the network of the other genes, while those at some positions are held."""
        if not fixed:
            return self
        values = {self.genes[position]: value for position, value in fixed.items()}
        free = [position for position in range(len(self.genes)) if position not in fixed]
        if not free:
            raise InputError("Every gene is fixed, so nothing can change. Leave one free.")
        predictors = tuple(
            tuple(Predictor(_holding(rule, values), weight) for rule, weight in self.predictors[i])
            for i in free
        )
        return replace(self, genes=tuple(self.genes[i] for i in free), predictors=predictors)

    def fix(self, values: Mapping[str, bool | int] | None) -> Self:
        """Return the network with constant rules for some genes. Perturbation still flips them."""
        held, predictors = self.values_of(values), list(self.predictors)
        for position, value in held.items():
            choices = predictors[position] if self.dependent else [(None, 1.0)]
            predictors[position] = tuple(Predictor(Rule.constant(value), p) for _, p in choices)
        steps = [f"{gene} was fixed at {level}." for gene, level in self.described(held).items()]
        return replace(
            self, predictors=tuple(predictors), provenance=self.provenance.add(steps=steps)
        )

    def as_dependent(self) -> Self:
        """Return the same process as a choice among whole networks, one per combination."""
        if self.dependent:
            return self
        digits = sum(math.log10(len(choices)) for choices in self.predictors)
        if digits > math.log10(MAX_NETWORKS):
            raise InputError(
                f"The rules combine into about 10^{digits:.1f} networks, and a dependent network "
                f"may have {MAX_NETWORKS:,}. Keep it independent."
            )
        networks = list(product(*self.predictors))
        weights = [math.prod(weight for _, weight in network) for network in networks]
        predictors = tuple(
            tuple(Predictor(rule, weight) for (rule, _), weight in zip(rules, weights, strict=True))
            for rules in zip(*networks, strict=True)
        )
        return replace(self, predictors=predictors, dependent=True)

    def most_likely(self) -> BooleanNetwork:
        """Return the Boolean network of the likeliest rules, without perturbation."""
        rules = [max(choices, key=lambda p: p.probability).rule for choices in self.predictors]
        return BooleanNetwork(self.genes, tuple(rules), self.provenance, self.levels)

    def rule_table(self) -> pd.DataFrame:
        """Return each ``gene`` with its rules in words and their probabilities."""
        rows = [
            (gene, format_rule(rule, words=True), probability)
            for gene, choices in zip(self.genes, self.predictors, strict=True)
            for rule, probability in choices
        ]
        return pd.DataFrame(rows, columns=["gene", "rule", "probability"])

    def __repr__(self) -> str:
        return f"<ProbabilisticNetwork of {len(self.genes):,} genes: {preview(self.genes)}>"


NetworkLike: TypeAlias = ProbabilisticNetwork | BooleanNetwork


def as_probabilistic(network: NetworkLike) -> ProbabilisticNetwork:
    """Accept a probabilistic network, or a Boolean one as the case of one rule per gene."""
    if isinstance(network, ProbabilisticNetwork):
        return network
    if not isinstance(network, BooleanNetwork):
        raise InputError(
            f"Expected a network, not {type(network).__name__}. Read a file with read_pbn first."
        )
    predictors = tuple((Predictor(rule, 1.0),) for rule in network.rules)
    return ProbabilisticNetwork(
        network.genes, predictors, provenance=network.provenance, levels=network.levels
    )


def state_columns(n_genes: int, numerals: np.ndarray | None = None) -> Bools:
    """Return, as genes × states, the states with these numerals, or all in ascending order."""
    numerals = np.arange(1 << n_genes, dtype=np.int32) if numerals is None else numerals
    rows = [numerals & (1 << shift) != 0 for shift in reversed(range(n_genes))]
    return np.array(rows, dtype=bool).reshape(n_genes, len(numerals))


def _parsed(gene: str, rule: Rule | str) -> Rule:
    return parse_rule(rule, source=f"A rule of {gene}") if isinstance(rule, str) else rule


def _checked(gene: str, choices: Sequence[Predictor]) -> tuple[Predictor, ...]:
    weights = [float(weight) for _, weight in choices]
    if not all(0 <= weight <= 1 + SUM_TOLERANCE for weight in weights):
        raise InputError(
            f"The rules of {gene} have the probabilities {preview(weights)}. "
            "Each must be from 0 to 1, and none negative."
        )
    total = math.fsum(weights)
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(
            f"The probabilities of the rules of {gene} ({preview(weights)}) sum to {total:.6g}. "
            "Make them sum to 1."
        )
    scale = total if abs(total - 1) > 1e-14 else 1.0
    return tuple(Predictor(rule, float(weight) / scale) for rule, weight in choices if weight > 0)


def _holding(rule: Rule, values: Mapping[str, bool]) -> Rule:
    if values.keys().isdisjoint(rule.inputs):
        return rule
    free = {name: i for i, name in enumerate(n for n in rule.inputs if n not in values)}
    codes = [free.get(name, TRUE if values.get(name) else FALSE) for name in rule.inputs]
    return Rule(tuple(free), tuple(codes[code] if code >= 0 else code for code in rule.program))
