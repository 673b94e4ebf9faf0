"""Write tables as tab-separated text."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from exprlab.io.tables.rendering import chunks, number_rows

_FORMULA = re.compile(r"'*[=+\-@]")
"""Text that a spreadsheet would run gets an apostrophe, as does text that already has one."""
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
_SUSPECT = ('"', "\t", "\r", "\n", "\0'", "\0=", "\0+", "\0-", "\0@")
"""What shows, in cells that each follow a NUL, that one may need either."""


def write_tsv(table: pd.DataFrame, path: Path, *, digits: int | None = 10) -> None:
    """Write UTF-8 with ``NA`` for missing values, without the index.

    Numbers get ``digits`` significant digits or, with None, as many as reading them back needs.
    """
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as stream:
        stream.write("\t".join(_cell(str(name)) for name in table.columns) + "\n")
        for parts in chunks(table):
            texts = (
                _cells(p) if isinstance(p, pd.Series) else number_rows(p, digits) for p in parts
            )
            stream.write("\n".join(map("\t".join, zip(*texts, strict=True))) + "\n")


def _cells(column: pd.Series) -> list[str]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":  # These have no NA.
        return list(map(str, column.tolist()))
    values = column.to_numpy(dtype=object, na_value="NA").tolist()
    texts = list(map(str, values))
    joined = "\0" + "\0".join(texts)
    # One character is found much faster than two.
    suspect = any(mark[-1] in joined and mark in joined for mark in _SUSPECT)
    return list(map(_cell, values)) if suspect else texts


def _cell(value: object) -> str:
    text = f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
