"""Write tables as tab-separated text."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"'*[=+\-@]")
"""Text that a spreadsheet would run gets an apostrophe, as does text that already has one."""
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
_CHUNK_CELLS = 500_000


def write_tsv(table: pd.DataFrame, path: Path, *, digits: int | None = 10) -> None:
    """Write UTF-8 with ``NA`` for missing values, without the index.

    Numbers get ``digits`` significant digits or, with None, as many as reading them back needs.
    """
    step = max(_CHUNK_CELLS // max(table.shape[1], 1), 1)
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as stream:
        stream.write("\t".join(_cell(str(name)) for name in table.columns) + "\n")
        for start in range(0, len(table), step):
            pieces = _pieces(table.iloc[start : start + step], digits)
            stream.writelines("\t".join(row) + "\n" for row in zip(*pieces, strict=True))


def _pieces(table: pd.DataFrame, digits: int | None) -> Iterator[list[str]]:
    """Yield each row's text for a column, or for a run of float columns: one call formats those."""
    floats = [dtype.kind == "f" for dtype in table.dtypes]
    for is_float, run in groupby(range(len(floats)), floats.__getitem__):
        places = list(run)
        if not is_float:
            yield from (_cells(table.iloc[:, p]) for p in places)
            continue
        template = "\t".join(["%r" if digits is None else f"%.{digits}g"] * len(places)) + "\t"
        rows = table.iloc[:, places].to_numpy(dtype=float, na_value=np.nan).tolist()
        yield [
            (template % tuple(row)).replace("nan", "NA").replace(".0\t", "\t")[:-1] for row in rows
        ]


def _cells(column: pd.Series) -> list[str]:
    whole = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu"  # These have no NA.
    return list(map(str if whole else _cell, column.tolist()))


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "NA" if pd.isna(value) is True else _quoted(str(value))
    return _quoted(f"'{value}" if _FORMULA.match(value) else value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
