"""Read the rows of a table whose shape is known, and name any cell that is wrong."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from operator import itemgetter

import numpy as np
import pandas as pd

from exprlab._data.numbers import (
    MISSING,
    DecimalMark,
    find_decimal_mark,
    is_ambiguous,
    parse_number,
)
from exprlab._data.samples import Notes
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.io.tables.grid import Grid, Row, clean, clean_all, split_line
from exprlab.io.tables.shape import Shape

JOINT = "\t"
BULK_CELLS = 5_000
"""Batches of this size or more go to pandas first, which is fast but cannot explain a fault."""
_ROW_END = 918_273_645_546_372
"""A number after each row shows that all rows are equally long, without counting their cells."""

MAX_CELLS = 500_000_000
BATCH_CELLS = 1_500_000

_NO_CYCLE = re.compile(r"(?i)undetermined|no c[tq]")
"""What qPCR instruments write where nothing was amplified."""
_REMARK = re.compile(r"[#*!]|\S+:(\s|$)|\S+\s+\S+\s+\S")


@dataclass(frozen=True)
class Body:
    """The values, the text columns by position, each row's line number, and any sign of qPCR."""

    matrix: Floats
    texts: dict[int, list[str]]
    lines: list[int]
    met_cycles: bool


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
    return Body(matrix[: len(reader.lines)], reader.texts, reader.lines, reader.numbers.met_cycles)


def _batches(grid: Grid, shape: Shape) -> Iterator[list[Row]]:
    rows = dropwhile(lambda row: row.number <= shape.after, grid.rows())
    while batch := list(islice(rows, 10)):
        # Long annotation takes memory too.
        cells = max(len(shape.header), 20) + max(len(row.content) for row in batch) // 100
        yield [*batch, *islice(rows, max(BATCH_CELLS // cells - len(batch), 0))]


class CellError(Exception):
    """A cell that cannot be read, and its place in the batch."""

    def __init__(self, row: int, column: int, text: str, cause: str) -> None:
        super().__init__(f"'{preview([text])}' {cause}.")
        self.row, self.column = row, column


@dataclass
class NumberReader:
    """Reads the batches of one table. ``mark`` is None until a number has shown it."""

    notes: Notes
    separator: str
    mark: DecimalMark | None = None
    met_cycles: bool = False
    _with_thousands: str = ""
    _with_other_mark: str = ""

    def in_bulk(self, runs: list[str], n_columns: int) -> Floats | None:
        """Read rows of cells joined by `JOINT`. Return None if any needs a closer look."""
        n_cells = len(runs) * n_columns
        if n_cells < max(BULK_CELLS, 1):
            return None
        mark = self.mark or self._find_mark(JOINT.join(runs[: 2000 // n_columns + 1]).split(JOINT))
        data = f"{JOINT}{_ROW_END}{JOINT}".join([*runs, ""]).encode()
        if mark is None or b"\0" in data:
            return None
        try:
            # As one long column: pandas spends more on a thousand columns than on their cells.
            frame = pd.read_csv(
                io.BytesIO(data),
                lineterminator=JOINT,
                sep="\x1f",
                decimal=mark,
                names=["value"],
                quoting=csv.QUOTE_NONE,
                na_values=list(MISSING),
                keep_default_na=False,
                skip_blank_lines=False,
                dtype=float,
            )
        except ValueError:
            return None
        values = frame["value"].to_numpy()
        if len(values) != n_cells + len(runs) or b"\x1f" in data:
            return None
        block: Floats = values.reshape(len(runs), -1)
        return block[:, :-1] if (block[:, -1] == _ROW_END).all() else None

    def one_by_one(self, rows: list[list[str]]) -> Floats:
        """Read rows of cells, and raise `CellError` for the first that is no number."""
        mark = self.mark or self._find_mark(list(chain.from_iterable(rows)))
        return np.array(
            [self._row(row, cells, mark) for row, cells in enumerate(rows)], dtype=float
        )

    def _find_mark(self, cells: list[str]) -> DecimalMark | None:
        mark = find_decimal_mark(cells, self.separator)
        if mark and any(mark in cell and cell != "." and not is_ambiguous(cell) for cell in cells):
            self.mark = mark
        if mark == ",":
            self.notes.steps.append("Numbers were read with a decimal comma.")
        return mark

    def _row(self, row: int, cells: list[str], mark: DecimalMark | None) -> list[float]:
        if mark == "." and "_" not in "".join(cells):
            try:
                return [np.nan if cell in MISSING else float(cell) for cell in cells]
            except ValueError:
                pass
        return [self._cell(row, column, clean(cell), mark) for column, cell in enumerate(cells)]

    def _cell(self, row: int, column: int, text: str, mark: DecimalMark | None) -> float:
        if _NO_CYCLE.fullmatch(text):
            self.met_cycles = True
            return np.nan
        value = parse_number(text, mark or ".")
        unsure = is_ambiguous(text) and (mark is None or mark not in text)
        if value is None:
            value = parse_number(text, "." if mark == "," else ",")
            if value is None:
                cause = "is not a number. Correct it, or write NA if the value is missing"
                raise CellError(row, column, text, cause)
            if not self._with_other_mark:
                self.notes.warnings.append(
                    f"Some numbers, such as {text}, have the other decimal mark."
                )
            self._with_other_mark = text
        elif unsure and mark is None:
            cause = (
                "could have a decimal mark or a thousands mark. "
                f"Give {flag('decimal', 'point')} or comma"
            )
            raise CellError(row, column, text, cause)
        elif unsure:
            if not self._with_thousands:
                self.notes.warnings.append(f"Numbers such as {text} were read as thousands.")
            self._with_thousands = text
        if self._with_thousands and self._with_other_mark:
            cause = (
                "is in a table that mixes decimal points and commas, which leaves "
                f"{self._with_thousands} unclear. Write all numbers with one mark"
            )
            raise CellError(row, column, text, cause)
        return value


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
        split, runs = self._split_off(batch) if together else ([], [])
        block = self.numbers.in_bulk(runs, len(places))
        if block is None:
            checked = [(row, cells) for row in batch if (cells := self._checked(row))]
            rows, split = [row for row, _ in checked], [cells for _, cells in checked]
            block = self._from_cells(rows, [[cells[place] for place in places] for cells in split])
        for place, column in self.texts.items():
            column += clean_all(list(map(itemgetter(place), split)))
        self.lines += map(itemgetter(0), rows)
        return block

    def _split_off(self, batch: list[Row]) -> tuple[list[list[str]], list[str]]:
        """Split lines into their first cells and the runs of their values, if all have values."""
        separator, start = self.grid.separator, self.shape.values[0]
        marked = separator not in ("", " ")
        split = [
            line.split(separator, start)
            if marked and isinstance(line, str) and '"' not in line
            else self._split_row(Row(number, line))
            for number, line in batch
        ]
        if set(map(len, split)) != {start + 1}:
            return [], []
        runs = list(map(list.pop, split))
        if marked and separator != JOINT:
            runs = [run.replace(separator, JOINT) for run in runs]
        remark = JOINT * (len(self.shape.values) - 1)
        return ([], []) if remark in runs else (split, runs)

    def _split_row(self, row: Row) -> list[str]:
        """Split a line with quotes or spaces, or a sheet's row, as ``str.split`` does others."""
        line, separator, start = row.content, self.grid.separator, self.shape.values[0]
        if isinstance(line, str) and separator != " " and line.count('"') <= 2 * start:
            end = line.find(separator, line.rindex('"'))
            cells = split_line(line[:end], separator) if end > 0 else []
            return cells and cells + line[end + 1 :].split(separator, max(start - len(cells), 0))
        cells = self.grid.cells(row)
        run = JOINT.join(cells[start:])
        # A quoted cell that holds the separator is one cell, and must not be split later.
        return [] if separator.strip() and separator in run else [*cells[:start], run]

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
