"""Turn a table's cells into numbers: quickly if they are regular, and with care if not."""

import csv
import io
from dataclasses import dataclass
from itertools import chain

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
from exprlab._runtime.errors import flag, preview
from exprlab.io.tables.grid import clean

JOINT = "\t"
BULK_CELLS = 5_000
"""Batches of this size or more go to pandas first, which is fast but cannot explain a fault."""
_ROW_END = 918_273_645_546_372
"""A number after each row shows that all rows are equally long, without counting their cells."""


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
