"""What a report is made of. All text is plain text: the page escapes it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import count
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats, Ints
from exprlab.report.figure import Figure, merge

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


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
class Marks:
    """Where genes lie in a figure, so that it follows the selection and can be clicked.

    ``names`` are identifiers of genes, drawn or not, in the order that the arrow keys take. With
    ``of_sets`` they are first cells of a table with ``members``. Without ``x``, each is a row of
    the figure, one unit high. Places are on the first axes; those of categories count from 0.
    A figure that is ``labelled`` has written out the names itself.
    """

    names: "Sequence[str] | pd.Series | pd.Index"
    y: "ArrayLike"
    x: "ArrayLike | None" = None
    of_sets: bool = False
    labelled: bool = False


@dataclass(frozen=True)
class Plot:
    """A figure. Two that are not ``wide`` share a row. The caption says how to read it.

    ``colourings`` offers other traces in place of the figure's, which are the first. ``named``
    offers to write out the text of traces with a ``textposition``, and says whether that starts
    on. A figure that is unreadable when narrow gives ``layout.meta.least_width``, and scrolls.
    """

    title: str
    figure: Figure
    caption: str = ""
    wide: bool = False
    marks: Marks | None = None
    colourings: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    named: bool | None = None


@dataclass(frozen=True)
class RowValues:
    """Numbers that replace an attribute of a trace (``y``, ``z``, ``error_y.array``…).

    ``values`` has an entry along its first axis for each row of the table. With ``groups``, each
    point is the mean, or its standard error, over some columns of that entry: one column gives its
    value, and none a gap. An array that several traces or tables use is stored once.
    """

    trace: int
    attribute: str
    values: Floats
    groups: Sequence[Sequence[int]] | None = None
    statistic: Literal["mean", "error"] = "mean"

    def of_row(self, row: int) -> Floats:
        """Return the numbers for one entry."""
        values: Floats = self.values[row]
        if self.groups is None:
            return values
        parts = (pd.Series(values[list(group)]) for group in self.groups)
        return np.array([part.mean() if self.statistic == "mean" else part.sem() for part in parts])


@dataclass(frozen=True)
class RowPlot:
    """A figure that is redrawn for the chosen row of a table, and named for its first cell.

    ``rows`` gives each row of the table its entry in the values, if that is not its own position.
    """

    figure: Figure
    values: Sequence[RowValues]
    caption: str = ""
    rows: Ints | None = None

    def of_row(self, row: int) -> Figure:
        """Return the figure of one row of the table."""
        figure, entry = deepcopy(self.figure), row if self.rows is None else self.rows[row]
        for part in self.values:
            *path, name = part.attribute.split(".")
            numbers = {name: part.of_row(entry)}
            merge(figure.data[part.trace], {path[0]: numbers} if path else numbers)
        return figure


@dataclass(frozen=True)
class Table:
    """A table that can be filtered, sorted and exported. Every row is included; the index is not.

    If it has the column ``gene``, of identifiers, its rows follow the selected gene and set, and
    begin with the symbol. If ``members`` lists the genes of each row, choosing a row selects that
    set. Columns are explained by `exprlab.report.columns`, or else by ``meanings``.
    """

    title: str
    frame: pd.DataFrame
    caption: str = ""
    row_plot: RowPlot | None = None
    members: Sequence[Sequence[str]] | None = None
    meanings: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    gene: str = "gene"


Block: TypeAlias = Text | KeyValues | Plot | Table


@dataclass(frozen=True)
class OnDemand(Sequence[Block]):
    """Blocks that are made when they are first read."""

    make: Callable[[], list[Block]]

    @cached_property
    def _blocks(self) -> list[Block]:
        return self.make()

    def __getitem__(self, place: Any) -> Any:
        return self._blocks[place]

    def __len__(self) -> int:
        return len(self._blocks)


@dataclass(frozen=True)
class Section:
    """A titled part of the report."""

    title: str
    blocks: Sequence[Block]
    view: str = field(default="", kw_only=True)

    @property
    def part(self) -> str:
        """What tells it from its like, such as the comparison in "Differences: b vs a"."""
        return self.title.split(": ", 1)[-1]


def sections_of(result: Result) -> list[Section]:
    """Return a result's own sections, from the view that is named for its type."""
    view = re.sub(r"(?<!^)(?=[A-Z])", "_", type(result).__name__).lower()
    sections = import_module(f"exprlab.report.views.{view}").sections(result)
    return [section if section.view else replace(section, view=view) for section in sections]


def keyed(sections: Sequence[Section]) -> dict[str, tuple[Section, Plot | Table]]:
    """Give each figure and table a key that names its view and title, and can name a file.

    The key is the same in a single command and in ``run``. Where a view repeats a title, as for
    each comparison, the end of the section's title tells them apart.
    """
    blocks = [(s, b) for s in sections for b in s.blocks if isinstance(b, Plot | Table)]
    plain = [_words(section.view, block.title) for section, block in blocks]
    counts, found = Counter(plain), {}
    for key, (section, block) in zip(plain, blocks, strict=True):
        stem = key if counts[key] == 1 else _words(key, section.part)
        free = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        found[next(name for name in free if name not in found)] = section, block
    return found


def _words(*texts: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", " ".join(texts).lower()))[:100]
