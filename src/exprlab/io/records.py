"""Small tables with a header, as users save them: sample sheets, fractions, counts of buds."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from exprlab._data.names import plain_name
from exprlab._data.numbers import MISSING, find_decimal_mark, is_ambiguous, parse_number
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.grid import Grid, delimited
from exprlab.io.tables.workbook import is_workbook, sheet_grid, sheet_names
from exprlab.io.text import PathName, TextFile, first_bytes

MAX_RECORD_BYTES = 512 * 2**20
MAX_RECORD_CELLS = 20_000_000


def read_records(path: PathName, *, expect: Collection[str] = ()) -> pd.DataFrame:
    """Read a small table with a header row, from delimited text or a workbook.

    Every cell is text, so that ``007`` and ``NA`` survive as names, and an empty cell is ``""``.
    Use `find_column` to look up a column, and `numbers` to convert one. The index holds the line
    numbers. Title rows, blank rows and empty columns are left out.

    Parameters
    ----------
    path
        The file, compressed or not.
    expect
        Names of which the header probably has one. They help to tell it from rows above it.
    """
    return records_of(open_grid(path), expect=expect)


def open_grid(path: PathName, separator: str | None = None) -> Grid:
    """Return the grid of a small text file, or of a workbook's first sheet with a table."""
    if not is_workbook(first_bytes(path)):
        return delimited(TextFile.open(path, max_bytes=MAX_RECORD_BYTES), separator)
    grids = (sheet_grid(path, name) for name in sheet_names(path))
    for grid in grids:
        if grid.n_rows > 1:
            return grid
    raise InputError(f"{path} has no sheet with a table.")


def records_of(grid: Grid, *, expect: Collection[str] = ()) -> pd.DataFrame:
    """Return the rows of a grid below its header, as `read_records` does."""
    start, header = _find_header(grid.head(), {plain_name(name) for name in expect})
    if grid.n_rows * len(header) > MAX_RECORD_CELLS:
        raise InputError(
            f"{grid.name} has more cells than the limit of {MAX_RECORD_CELLS:,} for a table of "
            "metadata. Remove the columns that are not needed."
        )
    body = {row.number: grid.texts(row) for row in grid.rows() if row.number > start}
    body = {
        number: cells
        for number, cells in body.items()
        if cells != header and not (cells[0].startswith("#") and not any(cells[1:]))
    }
    if not body:
        raise InputError(f"{grid.name} has a header ({preview(header)}) but no rows below it.")
    if all(len(cells) == len(header) + 1 for cells in body.values()) and all(
        cells[-1] for cells in body.values()
    ):
        header = ["", *header]  # R leaves out the header of the row names.
    for number, cells in body.items():
        if any(cells[len(header) :]):
            raise InputError(
                f"{grid.place(number)} has {len(cells)} cells, but the header has {len(header)}. "
                "Put quotes around any cell that holds the separator."
            )
    rows = [(cells + [""] * len(header))[: len(header)] for cells in body.values()]
    records = pd.DataFrame(rows, index=pd.Index(list(body), name="line"), dtype=str)
    kept = [place for place, name in enumerate(header) if name or (records[place] != "").any()]
    names = [header[place] or f"column {place + 1}" for place in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{grid.place(start)}: the header repeats {preview(repeated)}. Give each column its "
            "own name, in one header row."
        )
    records = records[kept].set_axis(names, axis="columns")
    records.attrs = {"source": grid.name, "separator": grid.separator}
    return records


def find_column(records: pd.DataFrame, *names: str) -> str | None:
    """Return the column that has the first of these names, in any case and punctuation."""
    for name in names:
        alike = [column for column in records if plain_name(column) == plain_name(name)]
        if alike:
            return name if name in alike else str(alike[0])
    return None


def require_column(records: pd.DataFrame, *names: str) -> str:
    """Return `find_column`, or refuse a table that has none of the names."""
    found = find_column(records, *names)
    if found is None:
        raise InputError(
            f"{records.attrs.get('source', 'The table')} needs a column named '{names[0]}'. "
            f"Its columns are: {preview(records.columns, 12)}."
        )
    return found


def numbers(records: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as floats, with NaN for missing cells. Refuse a cell that is no number."""
    cells = records[column].tolist()
    source, separator = records.attrs.get("source", "The table"), records.attrs.get("separator", "")
    mark = find_decimal_mark(cells, separator)
    if any(map(is_ambiguous, cells)):  # The other columns may settle it.
        mark = find_decimal_mark([*cells, *map(str, records.to_numpy().ravel())], separator)
    values = [parse_number(cell, mark or ".") for cell in cells]
    for line, cell, value in zip(records.index, cells, values, strict=True):
        place = f"{source}, line {line}, column '{column}': '{preview([cell])}'"
        if value is None or np.isinf(value):
            raise InputError(f"{place} is not a number. Correct it, or write NA.")
        if mark is None and is_ambiguous(cell):
            raise InputError(
                f"{place} could have a decimal mark or a thousands mark. Write it without "
                "thousands marks, and with a decimal point."
            )
    return pd.Series(values, index=records.index, name=column, dtype=float)


def _find_header(head: list[tuple[int, list[str]]], expected: set[str]) -> tuple[int, list[str]]:
    """Return the first row that is about as full as the table and is no title."""
    filled = [sum(map(bool, cells)) for _, cells in head]
    usual = sorted(filled)[len(filled) * 2 // 3]
    candidates: list[tuple[int, list[str]]] = []
    for (number, cells), count in list(zip(head, filled, strict=True))[:50]:
        names = [cell for cell in cells if cell]
        # The corner cell may be blank or, from R, left out.
        corner = not cells[0] or len(cells) == usual - 1
        wide = count >= usual or (count + corner >= usual and (count > 1 or not cells[0]))
        labelled = bool(names) and (names[0].endswith(":") or names[0].startswith("# "))
        if count >= min(usual, 2) and not labelled and expected & set(map(plain_name, names)):
            distinct = len(set(names)) == count and not MISSING.intersection(names)
            if distinct and len(candidates) < 4 and 2 * count >= usual:
                return number, cells
        if wide and not labelled:
            candidates.append((number, cells))
    return candidates[0] if candidates else head[0]
