"""Read the rows of a table whose shape is known, and name any cell that is wrong."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from exprlab._core.arrays import Floats
from exprlab._core.errors import InputError, preview
from exprlab._core.facts import Notes
from exprlab._core.numbers import (
    MISSING,
    DecimalMark,
    find_decimal_mark,
    is_ambiguous,
    parse_number,
)
from exprlab.io.grid import Grid, Row, clean
from exprlab.io.shape import Shape

MAX_CELLS = 500_000_000
BATCH_CELLS = 2_000_000
BULK_CELLS = 5_000
"""Batches of this size or more go to pandas first, which is fast but cannot explain a fault."""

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
    reader = _Reader(grid, shape, notes, decimal)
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
    notes: Notes
    mark: DecimalMark | None
    texts: dict[int, list[str]] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        first = [] if self.shape.identifier is None else [self.shape.identifier]
        self.texts = {place: [] for place in first + self.shape.annotation}

    def read(self, batch: list[Row]) -> Floats:
        """Return a batch's values, and keep its text."""
        mark = self.mark or self._find_mark(batch[: max(20_000 // len(self.shape.header), 2)])
        if mark and len(batch) * len(self.shape.header) >= BULK_CELLS:
            block = self._in_bulk(batch, mark)
            if block is not None:
                return block
        mark = self.mark or self._find_mark(batch)
        rows = [(row.number, cells) for row in batch if (cells := self._checked(row))]
        for place, column in self.texts.items():
            column.extend(clean(cells[place]) for _, cells in rows)
        self.lines.extend(number for number, _ in rows)
        values = [self._numbers(number, cells, mark) for number, cells in rows]
        return np.array(values, dtype=float).reshape(len(rows), len(self.shape.values))

    def _find_mark(self, rows: list[Row]) -> DecimalMark | None:
        """Tell the decimal mark, and hold on to it once any number has shown it."""
        places = self.shape.values
        split = (cells for cells in map(self.grid.cells, rows) if len(cells) > places[-1])
        cells = [cells[place] for cells in split for place in places]
        mark = find_decimal_mark(cells, self.grid.separator)
        if mark and any(mark in cell and cell != "." and not is_ambiguous(cell) for cell in cells):
            self.mark = mark
        if mark == ",":
            self.notes.steps.append("Numbers were read with a decimal comma.")
        return mark

    def _in_bulk(self, batch: list[Row], mark: DecimalMark) -> Floats | None:
        """Read regular lines at speed. Return None if any of them needs a closer look."""
        separator = self.grid.separator
        lines = [row.content for row in batch if isinstance(row.content, str)]
        if not lines or separator == mark:
            return None
        width = len(self.grid.cells(batch[0]))
        for row, line in zip(batch, lines, strict=True):
            if line.count(separator) != width - 1 and (
                '"' not in line or len(self.grid.cells(row)) != width
            ):
                return None
        text = "\n".join(lines)
        if width <= max([*self.texts, self.shape.values[-1]]) or "\0" in text:
            return None
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                decimal=mark,
                header=None,
                converters=dict.fromkeys(self.texts, clean),
                na_values=list(MISSING),
                keep_default_na=False,
                low_memory=False,
            )
        except ValueError:
            return None
        if frame.shape != (len(batch), width):
            return None
        values = frame.iloc[:, self.shape.values]
        named = [place for place, name in enumerate(self.shape.header[:width]) if name]
        spare = frame.drop(columns=[*self.texts, *named, *range(self.shape.values[0])])
        if any(dtype.kind not in "fi" for dtype in set(values.dtypes)) or spare.notna().any(
            axis=None
        ):
            return None
        block: Floats = values.to_numpy(dtype=float)
        columns = {place: frame[place].tolist() for place in self.texts}
        empty = np.flatnonzero(np.isnan(block).all(axis=1))
        if any(_REMARK.match(self.grid.texts(batch[row])[0]) for row in empty):
            return None
        for place, column in columns.items():
            for at in [at for at, cell in enumerate(column) if not isinstance(cell, str)]:
                column[at] = self.grid.texts(batch[at])[place]  # The gene NA.
            self.texts[place].extend(column)
        self.lines.extend(row.number for row in batch)
        return block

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

    def _numbers(self, line: int, cells: list[str], mark: DecimalMark | None) -> list[float]:
        texts = [cells[place] for place in self.shape.values]
        if mark == "." and "_" not in "".join(texts):
            try:
                return [np.nan if text in MISSING else float(text) for text in texts]
            except ValueError:
                pass
        return [self._number(line, cells, place, mark) for place in self.shape.values]

    def _number(self, line: int, cells: list[str], place: int, mark: DecimalMark | None) -> float:
        text = clean(cells[place])
        value = parse_number(text, mark or ".")
        unsure = is_ambiguous(text) and (mark is None or mark not in text)
        if value is not None and not (unsure and mark is None):
            if unsure and not any("thousands" in warning for warning in self.notes.warnings):
                self.notes.warnings.append(f"Numbers such as {text} were read as thousands.")
            return value
        cause = "is not a number. Correct it, or write NA if the value is missing"
        if unsure:
            cause = "could have a decimal mark or a thousands mark. Give --decimal point or comma"
        elif parse_number(text, "." if mark == "," else ",") is not None:
            cause = f"has another decimal mark than the other numbers. Write all with '{mark}'"
        row = preview([clean(cells[self.shape.identifier or 0])])
        raise InputError(
            f"{self.grid.place(line)} ({row}), column '{preview([self.shape.header[place]])}': "
            f"'{preview([text])}' {cause}."
        )
