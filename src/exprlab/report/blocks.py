"""What a report is made of. All text is plain text: the page escapes it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class Text:
    """A paragraph; with ``caution``, one that stands out."""

    text: str
    caution: bool = False


@dataclass(frozen=True)
class KeyValues:
    """Labelled lines."""

    lines: Mapping[str, str]


@dataclass(frozen=True)
class Plot:
    """A figure. Two that are not ``wide`` share a row. The caption says how to read it."""

    title: str
    figure: "Figure"
    caption: str = ""
    wide: bool = False


@dataclass(frozen=True)
class RowValues:
    """Numbers that replace an attribute of a trace (``y``, ``z``, ``error_y.array``…).

    ``values`` has an entry along its first axis for each row of the table.
    """

    trace: int
    attribute: str
    values: Floats


@dataclass(frozen=True)
class RowPlot:
    """A figure that is redrawn for the chosen row of a table, and named for its first cell."""

    figure: "Figure"
    values: Sequence[RowValues]
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """A table that can be searched and sorted. Every row is included; the index is not."""

    title: str
    frame: pd.DataFrame
    caption: str = ""
    row_plot: RowPlot | None = None


Block: TypeAlias = Text | KeyValues | Plot | Table


@dataclass(frozen=True)
class Section:
    """A titled part of the report."""

    title: str
    blocks: Sequence[Block]


def sections_of(result: Result) -> list[Section]:
    """Return a result's own sections, from the view that is named for its type."""
    view = re.sub(r"(?<!^)(?=[A-Z])", "_", type(result).__name__).lower()
    return list(import_module(f"exprlab.report.views.{view}").sections(result))
