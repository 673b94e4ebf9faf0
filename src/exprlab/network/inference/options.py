"""The options of network inference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from exprlab._prepare.options import between_option
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import (
    COLUMN,
    GENE_LIST,
    Options,
    Range,
    Typed,
    as_names,
    option,
    seed_option,
)
from exprlab.network.functions.names import parse_class
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    import pandas as pd

Binarization: TypeAlias = Literal["two-means", "largest-gap", "first-gap"]
InferenceMethod: TypeAlias = Literal["bayes", "best-fit"]
Edges: TypeAlias = "Iterable[tuple[str, str]] | pd.DataFrame"
"""Pairs of (regulator, target), or a table with those two columns."""

MAX_LEARNT_INPUTS = 6
"""A convention: six inputs give 64 rows, each of which needs examples of its own."""
_EDGES = Typed(reader="read_edges", hint="A table with the columns regulator and target.")


def genes_option(help: str) -> Sequence[str] | None:
    return option(None, help, convert=as_names, typed=GENE_LIST)


@dataclass(frozen=True, kw_only=True)
class BinarizeOptions(Options):
    """How a table becomes on and off."""

    binarize: Binarization = option("two-means", "How each gene's on/off threshold is found.")
    between: Between | None = between_option()


@dataclass(frozen=True, kw_only=True)
class CourseOptions(BinarizeOptions):
    """How time courses become transitions."""

    genes: Sequence[str] | None = genes_option("Use only these genes.")
    weights: str | None = option(
        None,
        "The column of the sample sheet that weighs examples. A transition gets the smaller of "
        "its two weights.",
        typed=COLUMN,
    )


@dataclass(frozen=True, kw_only=True)
class LearnOptions(CourseOptions):
    """The options of `learn_pbn`."""

    max_inputs: int = option(
        3, "The most regulators of a gene.", within=Range(0, MAX_LEARNT_INPUTS)
    )


@dataclass(frozen=True, kw_only=True)
class InferOptions(CourseOptions):
    """The options of ``network infer``."""

    method: InferenceMethod | None = option(
        None,
        "How edges are ranked: by averaging over models (bayes), or by the optimal rules "
        "(best-fit). By default best-fit for 0/1 data, and otherwise bayes.",
    )
    max_inputs: int = option(3, "The most regulators in one rule.", within=Range(1, 10))
    regulators: Sequence[str] | None = genes_option(
        "Only these genes, such as the transcription factors, may regulate others."
    )
    required: Edges = option((), "Edges that the rules must have.", typed=_EDGES)
    forbidden: Edges = option((), "Edges that the rules may not have.", typed=_EDGES)
    prior: "pd.DataFrame | None" = option(
        None,
        "How probable some edges are beforehand. Others keep odds of 1 to n, for n regulators.",
        typed=Typed(reader="read_prior", hint="A table of regulator, target and probability."),
    )
    function_class: str = option(
        "all",
        "Restrict rules to a class: forcing, nested, A2, a2, Ainf and so on.",
        convert=lambda _, name: parse_class(name).name,
    )
    max_error: float | None = option(
        None,
        "Also list every function with at most this error; 0 lists the consistent ones.",
        within=Range(0),
    )
    max_ties: int | None = option(
        None, "The most tied sets, or functions, to list per gene.", within=Range(1, 100_000)
    )
    candidates: int | None = option(
        None,
        "Screen each gene's regulators down to this many. By default only a search that would "
        "take minutes is screened; the number of genes makes any search exact.",
    )
    surrogates: int | None = option(
        None,
        "How many surrogate series to compare with; 0 skips them. By default 99, or 19 if slow.",
        within=Range(0, 100_000),
    )
    shared_noise: bool = option(
        False,
        "Also demand that the time steps beat surrogates which keep the noise that all rows share. "
        "For rows that average many genes, such as regulators' activities.",
    )
    probabilistic: bool = option(False, "Also learn a probabilistic network.")
    seed: int = seed_option()

    def check(self) -> None:
        if self.prior is not None and self.method == "best-fit":
            raise InputError(
                f"{flag('prior')} weighs the edges of {flag('method', 'bayes')}. With best-fit, "
                f"use {flag('required')} or {flag('forbidden')}."
            )
        if self.candidates is not None:
            Range(self.max_inputs, 1e6).require("candidates", self.candidates, whole=True)
        if self.probabilistic:
            Range(1, MAX_LEARNT_INPUTS).require("max_inputs", self.max_inputs, whole=True)
        if self.probabilistic and self.function_class != "all":
            raise InputError(
                f"{flag('function_class')} cannot restrict the rules of "
                f"{flag('probabilistic', True)}. Choose one of them."
            )
