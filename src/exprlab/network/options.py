"""The options of the analyses of models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import (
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
Solver: TypeAlias = Literal["auto", "exact", "simulate"]
PerturbationModel: TypeAlias = Literal["flip", "noise"]
State: TypeAlias = str | Mapping[str, bool | int]
"""A 0 or 1 for each gene in order, or values by name, with the other genes off."""


def _parse_values(keyword: str, texts: Iterable[str]) -> dict[str, int]:
    """Read ``A=1,B=0``, perhaps from a flag that was repeated."""
    values: dict[str, int] = {}
    for gene, text in (split_pair(keyword, item) for each in texts for item in split_list(each)):
        if text not in ("0", "1"):
            raise InputError(f"{flag(keyword)}: {gene} can be set to 0 or 1, not to '{text}'.")
        if values.setdefault(gene, int(text)) != int(text):
            raise InputError(f"{flag(keyword)}: {gene} is set to both 0 and 1. Choose one.")
    return values


def _parse_state(keyword: str, text: str) -> State:
    return _parse_values(keyword, [text]) if "=" in text else text


_VALUES = Typed(metavar="GENE=0,GENE=1", parse=_parse_values, type=tuple[str, ...])


def _fix_option() -> Mapping[str, int] | None:
    help = "Genes to hold, from the start, at 0 (knock-out) or 1 (over-expression)."
    return option(None, help, typed=_VALUES)


@dataclass(frozen=True, kw_only=True)
class AttractorOptions(Options):
    """The options of ``network attractors``."""

    update: Update = option("sync", "Update all genes at once, or one at a time in any order.")
    fix: Mapping[str, int] | None = _fix_option()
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
        1_000_000, "Stop at this many, and mark the answer as partial.", within=Range(1, 1e7)
    )
    time_limit: float = option(
        60.0,
        "Stop after this many seconds, and mark the answer as partial.",
        within=Range(1e-9, 1e6),
    )
    seed: int = seed_option()

    def check(self) -> None:
        if self.update == "async" and self.method != "auto":
            raise InputError(f"{flag('method')} applies to synchronous updates only. Leave it out.")
        if self.start is None and self.steps is not None:
            raise InputError(f"{flag('steps')} limits a path. Give its state with {flag('start')}.")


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
    genes: Sequence[str] | None = genes_option("The genes that may be changed. By default, all.")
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
    """The options of ``network order``, for a model."""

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
