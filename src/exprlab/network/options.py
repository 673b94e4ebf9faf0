"""The options of the analyses of models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import (
    NAMES,
    REQUIRED,
    Options,
    Range,
    Typed,
    as_names,
    option,
    seed_option,
    split_list,
    split_pair,
)
from exprlab.network.inference.options import BinarizeOptions, genes_option

Update: TypeAlias = Literal["sync", "async"]
SearchMethod: TypeAlias = Literal["auto", "exhaustive", "sat"]
Only: TypeAlias = Literal["steady", "traps"]
Solver: TypeAlias = Literal["auto", "exact", "simulate"]
PerturbationModel: TypeAlias = Literal["flip", "noise"]
State: TypeAlias = str | Mapping[str, bool | int]
"""A 0 or 1 for each gene in order, or values by name, with the other genes off."""


def _parse_values(keyword: str, texts: Iterable[str]) -> dict[str, int]:
    """Read ``A=1,B=0``, perhaps from a flag that was repeated."""
    values: dict[str, int] = {}
    for gene, text in (split_pair(keyword, item) for each in texts for item in split_list(each)):
        if not (len(text) == 1 and text.isdecimal()):
            raise InputError(
                f"{flag(keyword)}: {gene} can be set to 0 or 1, or to a level, not to '{text}'."
            )
        if values.setdefault(gene, int(text)) != int(text):
            both = " and ".join(sorted([str(values[gene]), text]))
            raise InputError(f"{flag(keyword)}: {gene} is set to both {both}. Choose one.")
    return values


def _parse_state(keyword: str, text: str) -> State:
    return _parse_values(keyword, [text]) if "=" in text else text


_VALUES = Typed(metavar="GENE=0,GENE=1", parse=_parse_values, type=tuple[str, ...])


def _fix_option() -> Mapping[str, int] | None:
    help = "Genes to hold, from the start, at 0 (knock-out), 1 (over-expression) or a level."
    return option(None, help, typed=_VALUES)


def _contexts_option(default: int) -> int:
    help = "The most combinations of free inputs to analyse. If there are more, some are drawn."
    return option(default, help, within=Range(1, 10_000))


def _time_option(default: float) -> float:
    help = "Stop after this many seconds, and mark the answer as partial."
    return option(default, help, within=Range(1e-9, 1e6))


@dataclass(frozen=True, kw_only=True)
class AttractorOptions(Options):
    """The options of ``network attractors``."""

    update: Update = option("sync", "Update all genes at once, or one at a time in any order.")
    fix: Mapping[str, int] | None = _fix_option()
    only: Only | None = option(
        None, "Find only the steady states, or the minimal trap spaces, and count them all."
    )
    method: SearchMethod = option(
        "auto",
        "The synchronous search: exhaustive follows every state and gives basins, and sat suits "
        "large models. auto is exhaustive for up to 26 free genes.",
    )
    start: State | None = option(
        None,
        "Also follow this state: values by gene, with the others off, or a 0 or 1 for each gene.",
        typed=Typed(metavar="GENE=1,…", parse=_parse_state),
    )
    steps: int | None = option(None, "The most steps to follow it for; by default 1,000.")
    max_attractors: int = option(
        1_000_000,
        "List at most this many, and mark the answer as partial. Where only steady states or trap "
        "spaces are counted, 2,000 are listed unless this is changed.",
        within=Range(1, 1e7),
    )
    time_limit: float = _time_option(60.0)
    seed: int = seed_option()

    def check(self) -> None:
        if self.update == "async" and self.method != "auto":
            raise InputError(f"{flag('method')} applies to synchronous updates only. Leave it out.")
        if self.only and (given := self.changed("method", "start")):
            raise InputError(f"{flag(given[0])} does not go with {flag('only')}. Leave one out.")
        if self.start is None and self.steps is not None:
            raise InputError(f"{flag('steps')} limits a path. Give its state with {flag('start')}.")


@dataclass(frozen=True, kw_only=True)
class FateOptions(Options):
    """The options of ``network fates``."""

    start: State | None = option(
        None,
        "Initial values by gene, with the others at random; or a digit for each gene.",
        typed=Typed(metavar="GENE=1,…", parse=_parse_state),
    )
    fix: Mapping[str, int] | None = _fix_option()
    duration: float = option(
        20.0,
        "The length of the time course. A gene takes 1, on average, to follow its rule.",
        within=Range(1e-3, 1000),
    )
    method: Solver = option(
        "auto", "auto is exact where up to 16,384 states can be reached, and otherwise simulates."
    )
    runs: int = option(10_000, "Simulated runs in each context.", within=Range(10, 1e7))
    max_contexts: int = _contexts_option(64)
    time_limit: float = _time_option(600.0)
    seed: int = seed_option()

    def check(self) -> None:
        if self.method == "exact" and self.changed("runs"):
            raise InputError(
                f"{flag('runs')} applies to a simulation, not to {flag('method', 'exact')}."
            )


@dataclass(frozen=True, kw_only=True)
class ScreenOptions(Options):
    """The options of ``network screen``."""

    phenotype: Sequence[str] = option(
        REQUIRED, "The genes whose long-run probability is wanted.", convert=as_names, typed=NAMES
    )
    fix: Mapping[str, int] | None = _fix_option()
    double: bool = option(False, "Also screen every pair of genes.")
    genes: Sequence[str] | None = genes_option("The genes to mutate. By default, all but inputs.")
    runs: int | None = option(
        None,
        "Simulated runs for each mutant. By default 10,000, or 1,000 in a screen of pairs. Models "
        "of up to 1,024 states are solved exactly.",
        within=Range(10, 1e6),
    )
    max_contexts: int = _contexts_option(64)
    time_limit: float = _time_option(600.0)
    seed: int = seed_option()


@dataclass(frozen=True, kw_only=True)
class PerturbationOptions(Options):
    """How genes are perturbed."""

    perturbation: float | None = option(
        None,
        "Each gene's chance of flipping in a step. By default the model's own. For analyses, a "
        "model without any noise gets 0.01, or 0.2 / n for flip beyond 20 genes.",
    )
    perturbation_model: PerturbationModel | None = option(
        None,
        "flip (the default): if any gene flips, the flips are the whole step. noise: genes flip "
        "after the rules are applied.",
    )


@dataclass(frozen=True, kw_only=True)
class SolverOptions(PerturbationOptions):
    """How long-run probabilities are found."""

    method: Solver = option(
        "auto", "auto solves exactly where that fits in memory, and otherwise simulates."
    )
    tolerance: float = option(
        0.01,
        "The widest 95% interval, as ±, that a simulation may end with.",
        within=Range(1e-5, 0.5),
    )
    seed: int = seed_option()

    def check(self) -> None:
        if self.method == "exact" and self.changed("tolerance"):
            raise InputError(
                f"{flag('tolerance')} applies to a simulation, not to {flag('method', 'exact')}."
            )


@dataclass(frozen=True, kw_only=True)
class SteadyOptions(SolverOptions):
    """The options of ``network steady``."""

    fix: Mapping[str, int] | None = _fix_option()
    max_contexts: int = _contexts_option(256)
    start: Mapping[str, int] | None = option(
        None,
        "Initial values; other genes start at random. They matter without perturbation, or for a "
        "given number of steps.",
        typed=_VALUES,
    )
    steps: int | None = option(
        None, "Report the distribution after this many steps, not its limit.", within=Range(0, 1e8)
    )
    max_steps: int | None = option(
        None,
        "The longest run of each simulated chain. By default, about a minute of work.",
        within=Range(2, 1e8),
    )

    def check(self) -> None:
        super().check()
        if self.max_steps is not None and (self.method == "exact" or self.steps is not None):
            raise InputError(
                f"{flag('max_steps')} limits a simulation of the long run, so it does not go "
                f"with {flag('method', 'exact')} or {flag('steps')}."
            )


@dataclass(frozen=True, kw_only=True)
class InterventionOptions(SolverOptions):
    """The options of ``network intervene``."""

    goal: Mapping[str, int] = option(
        REQUIRED, "The values that some genes should have, all at once.", typed=_VALUES
    )
    fix: Mapping[str, int] | None = _fix_option()
    max_contexts: int = _contexts_option(32)
    genes: Sequence[str] | None = genes_option(
        "The genes that may be changed. By default, all but inputs."
    )
    start: Mapping[str, int] | None = option(
        None,
        "Values of the state in which a single flip is made. By default it is made in the steady "
        "state, outside the goal.",
        typed=_VALUES,
    )
    method: Solver = option(
        "auto", "auto is exact for up to 18 genes. A simulation gives no passage times or policy."
    )
    horizon: int = option(
        10, "The steps within which a flip should lead to the goal.", within=Range(1, 10_000)
    )
    flip_cost: float = option(
        0.5,
        "What the policy pays for a flip, if a step outside the goal costs 1.",
        within=Range(0, 1e6),
    )
    discount: float = option(
        0.95,
        "How much the policy values the next step, relative to this one.",
        within=Range(0.01, 0.9999),
    )


@dataclass(frozen=True, kw_only=True)
class SmoothOptions(PerturbationOptions, BinarizeOptions):
    """The options of ``network smooth``."""

    fix: Mapping[str, int] | None = _fix_option()
    error: float | None = option(
        None, "The chance that a reading is wrong. By default, estimated.", within=Range(0, 0.49)
    )
    step: float | None = option(
        None,
        "The time that one update takes. By default, the shortest interval of the series.",
        within=Range(1e-9, 1e12),
    )


@dataclass(frozen=True, kw_only=True)
class OrderOptions(Options):
    """How order is measured."""

    repeats: int = option(
        100,
        "The number of random networks or, for a model, of batches of 64 pairs of states.",
        within=Range(2, 10_000),
    )
    steps: int = option(100, "For how long damage is followed.", within=Range(1, 10_000))
    lattices: int = option(40, "The number of lattices for percolation; 0 skips it.")
    side: int = option(50, "The side of a lattice, in cells.", within=Range(5, 500))
    seed: int = seed_option()

    def check(self) -> None:
        if self.lattices != 0:  # One lattice gives no interval.
            Range(2, 10_000).require("lattices", self.lattices, whole=True)
        elif self.changed("side"):
            raise InputError(f"{flag('side')} sizes a lattice, and none is run. Leave it out.")


@dataclass(frozen=True, kw_only=True)
class FixOptions(Options):
    """The genes to hold, for commands that take a model as a whole."""

    fix: Mapping[str, int] | None = _fix_option()


@dataclass(frozen=True, kw_only=True)
class ModelOrderOptions(OrderOptions, FixOptions):
    """The options of ``network order``, for a model."""


@dataclass(frozen=True, kw_only=True)
class EnsembleOptions(OrderOptions):
    """The options of ``network order``, for random networks."""

    classes: Sequence[str] = option(
        (),
        "One or more of all, forcing, nested, A2, A3, …, Ainf, a2, a3, …, ainf, or a union such "
        "as A2_or_a2.",
        convert=as_names,
        typed=Typed(("--class",), "A,B", parse=lambda _, x: split_list(",".join(x)), repeated=True),
    )
    n_inputs: int | None = option(
        None, "Each gene's number of regulators; 4 by default.", typed=Typed(flags=("--inputs",))
    )
    scale_free: float | None = option(
        None,
        "Instead, draw 1 to 12 regulators from a power law with this exponent.",
        within=Range(0, 10),
    )
    n_genes: int = option(1000, "The genes in a random network.", within=Range(2, 100_000))
    bias: float = option(
        0.5, "For the class all, the chance that a row of a truth table is 1.", within=Range(0, 1)
    )

    def check(self) -> None:
        super().check()
        if self.n_inputs is not None and self.scale_free is not None:
            raise InputError(
                f"Give either {flag('n_inputs')} for a fixed in-degree, or {flag('scale_free')}."
            )
