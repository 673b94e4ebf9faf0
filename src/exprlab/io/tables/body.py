"""Read the rows of a table whose shape is known, and name any cell that is wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from exprlab._data.numbers import DecimalMark
from exprlab._data.samples import Notes
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.grid import Grid, Row, clean, split_line
from exprlab.io.tables.shape import Shape
from exprlab.io.tables.values import JOINT, CellError, NumberReader

MAX_CELLS = 500_000_000
BATCH_CELLS = 1_500_000

_REMARK = re.compile(r"[#*!]|\S+:(\s|$)|\S+\s+\S+\s+\S")


@dataclass(frozen=True)
class Body:
    """The values, the text columns by position, and each row's line number."""

    matrix: Floats
    texts: dict[int, list[str]]
    lines: list[int]


def check_cells(name: object, n_rows: int, n_columns: int) -> None:
    """Refuse a table past the limit, before any memory is spent on it."""
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"{name} has about {n_rows:,} × {n_columns:,} values, past the limit of "
            f"{MAX_CELLS:,}. Use a part of it."
        )


def read_body(grid: Grid, shape: Shape, notes: Notes, decimal: DecimalMark | None = None) -> Body:
    """Read every row below the header."""
    n_rows = max(grid.n_rows - shape.after, 0) if grid.separator else grid.n_rows
    check_cells(grid.name, n_rows, len(shape.values))
    reader = _Reader(grid, shape, NumberReader(notes, grid.separator, decimal))
    matrix = np.empty((n_rows, len(shape.values)))
    for batch in _batches(grid, shape):
        start = len(reader.lines)
        block = reader.read(batch)
        matrix[start : start + len(block)] = block
    if not reader.lines:
        raise InputError(f"{grid.name} has a header, but no rows of values below it.")
    if reader.remarks:
        notes.warnings.append(
            f"Rows of text without values were left out: {preview(reader.remarks)}."
        )
    return Body(matrix[: len(reader.lines)], reader.texts, reader.lines)


def _batches(grid: Grid, shape: Shape) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in grid.rows():
        if row.number > shape.after:
            batch.append(row)
            size += max(len(shape.header), len(row.content) // 20, 20)
            if size >= BATCH_CELLS:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


@dataclass
class _Reader:
    grid: Grid
    shape: Shape
    numbers: NumberReader
    texts: dict[int, list[str]] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        first = [] if self.shape.identifier is None else [self.shape.identifier]
        self.texts = {place: [] for place in first + self.shape.annotation}

    def read(self, batch: list[Row]) -> Floats:
        """Return a batch's values, and keep its text."""
        places, rows = self.shape.values, batch
        # Values that stand together at the end of their line need not be split one by one.
        together = places[0] > 0 and places[0] + len(places) == len(self.shape.header)
        parts = [self._split_off(row) for row in batch] if together else []
        split = [cells for cells, _ in parts]
        block = self.numbers.in_bulk([run for _, run in parts], len(places)) if all(split) else None
        if block is None:
            checked = [(row, cells) for row in batch if (cells := self._checked(row))]
            rows, split = [row for row, _ in checked], [cells for _, cells in checked]
            block = self._from_cells(rows, [[cells[place] for place in places] for cells in split])
        for place, column in self.texts.items():
            column.extend(clean(cells[place]) for cells in split)
        self.lines.extend(row.number for row in rows)
        return block

    def _split_off(self, row: Row) -> tuple[list[str], str]:
        """Split a line into its first cells and the run of its values, or give no cells."""
        line, separator, start = row.content, self.grid.separator, self.shape.values[0]
        if isinstance(line, str) and separator != " " and '"' not in line:
            *cells, run = line.split(separator, start)
        elif isinstance(line, str) and separator != " " and line.count('"') <= 2 * start:
            end = line.find(separator, line.rindex('"'))
            cells = split_line(line[:end], separator) if end > 0 else []
            *more, run = line[end + 1 :].split(separator, max(start - len(cells), 0))
            cells = cells and cells + more
        else:
            cells = self.grid.cells(row)
            cells, run, separator = cells[:start], JOINT.join(cells[start:]), JOINT
        if len(cells) != start or not run.strip(JOINT + separator):
            return [], run  # Perhaps a remark.
        return cells, run.replace(separator, JOINT) if separator != JOINT else run

    def _from_cells(self, rows: list[Row], texts: list[list[str]]) -> Floats:
        places = self.shape.values
        block = self.numbers.in_bulk([JOINT.join(cells) for cells in texts], len(places))
        if block is not None:
            return block
        try:
            return self.numbers.one_by_one(texts).reshape(len(rows), len(places))
        except CellError as error:
            row, name = rows[error.row], self.shape.header[places[error.column]]
            gene = self.grid.texts(row)[self.shape.identifier or 0]
            raise InputError(
                f"{self.grid.place(row.number)} ({preview([gene])}), column '{preview([name])}': "
                f"{error}"
            ) from None

    def _checked(self, row: Row) -> list[str] | None:
        """Return a row's cells, one for each column, or None if it is only a remark."""
        cells, header = self.grid.cells(row), self.shape.header
        filled = filter(None, map(clean, cells))
        first = next(filled, "")
        if _REMARK.match(first) and not any(filled):
            self.remarks.append(first)
            return None
        if len(cells) <= max(self.shape.values[-1], self.shape.identifier or 0):
            raise InputError(
                f"{self.grid.place(row.number)} ({preview([first])}) has {len(cells)} cells, but "
                f"the header has {len(header)}. The file may be truncated; if values are missing, "
                "write NA for them."
            )
        if any(map(clean, cells[len(header) :])):
            raise InputError(
                f"{self.grid.place(row.number)} ({preview([first])}) has {len(cells)} cells, but "
                f"the header has {len(header)}. Quote any cell that holds the separator."
            )
        for place in range(self.shape.values[0], min(len(header), len(cells))):
            if not header[place] and place not in self.texts and clean(cells[place]):
                raise InputError(
                    f"{self.grid.place(row.number)}: column {place + 1} holds "
                    f"'{preview([cells[place]])}', but has no name. Name it, or remove it."
                )
        return cells + [""] * (len(header) - len(cells))
