"""Where a table or a result came from, and what was done to it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar

from exprlab._runtime.errors import InputError
from exprlab._runtime.options import Options

if TYPE_CHECKING:
    from exprlab._data.facts import Fact

T = TypeVar("T")
Role: TypeAlias = Literal[
    "tested", "time", "series", "subject", "block", "batch", "covariate", "unused"
]


@dataclass(frozen=True)
class Column:
    """What a column of the sample sheet is to an analysis, and why."""

    name: str
    role: Role
    is_label: bool
    reason: str = ""

    def describe(self) -> str:
        """Give the role and its reason, for people."""
        kind = "labels" if self.is_label else "numbers"
        return f"{self.role} ({kind})" + (f": {self.reason}" if self.reason else "")


design_listener: ContextVar[Callable[[tuple[Column, ...]], None]] = ContextVar(
    "design listener", default=lambda _: None
)
"""Hears of a design as soon as it is decided, so that a command can show it before the analysis."""


@dataclass(frozen=True)
class InputFile:
    """A file that was read, with the hash of its bytes."""

    path: str
    sha256: str

    @classmethod
    def of(cls, path: str | PathLike[str]) -> Self:
        """Hash the file at ``path``."""
        try:
            with Path(path).open("rb") as stream:
                return cls(str(path), hashlib.file_digest(stream, "sha256").hexdigest())
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _unchecked() -> tuple[list[str], list[str]]:
    return [], []


@dataclass(frozen=True)
class Provenance:
    """The record that travels from the file to the report.

    Attributes
    ----------
    inputs
        The files read.
    steps
        What was assumed or done to the values, a sentence each.
    warnings
        What the reader of the result should check, a sentence each.
    parameters
        The options of the analysis, as values that JSON can hold.
    seed
        The seed, if the analysis draws random numbers.
    design
        Each column of the sample sheet, with the role that the analysis gave it.
    alerts
        What the design means for the findings, a sentence each. They come before them.
    sample_checks
        Returns further alerts, and what else the checks of the samples found. It works only when
        it is asked, so that a script which wants the table alone does not wait for it.
    facts
        What was done to the analysed table, in order and as values. The methods are written from
        them. `merge` leaves out those of other records, which describe other tables.
    """

    inputs: tuple[InputFile, ...] = ()
    steps: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    design: tuple[Column, ...] = ()
    alerts: tuple[str, ...] = ()
    sample_checks: Callable[[], tuple[list[str], list[str]]] = field(
        default=_unchecked, compare=False
    )
    facts: "tuple[Fact, ...]" = ()

    def add(
        self,
        *,
        inputs: Iterable[InputFile] = (),
        steps: Iterable[str] = (),
        warnings: Iterable[str] = (),
        parameters: Mapping[str, Any] | None = None,
        seed: int | None = None,
        facts: "Iterable[Fact]" = (),
    ) -> Self:
        """Return a longer record. Nothing is listed twice."""
        return replace(
            self,
            inputs=_union(self.inputs, inputs),
            steps=_union(self.steps, steps),
            warnings=_union(self.warnings, warnings),
            parameters={**self.parameters, **(parameters or {})},
            seed=self.seed if seed is None else seed,
            facts=_union(self.facts, facts),
        )

    def with_options(self, options: Options, **resolved: object) -> Self:
        """Record an analysis's options, and what it ``resolved`` those to that were left open."""
        given = options.record()
        settled = {
            k: self.parameters[k] for k in given if given[k] is None and k in self.parameters
        }
        return self.add(parameters=given | settled | resolved, seed=getattr(options, "seed", None))

    def leading(self) -> list[str]:
        """Return the sentences that come before the findings."""
        return [*self.alerts, *self.sample_checks()[0]]

    def trailing(self) -> list[str]:
        """Return the sentences that come after the findings."""
        return self.sample_checks()[1]

    def design_record(self) -> dict[str, dict[str, str]]:
        """Return the ``design`` of ``run.json``."""
        return {
            c.name: {
                "role": c.role,
                "kind": "label" if c.is_label else "number",
                "reason": c.reason,
            }
            for c in self.design
        }

    def merge(self, *others: "Provenance") -> Self:
        """Take in the files, steps and warnings of other records."""
        merged = self
        for other in others:
            merged = merged.add(inputs=other.inputs, steps=other.steps, warnings=other.warnings)
        return merged


def _union(first: Iterable[T], second: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys((*first, *second)))
