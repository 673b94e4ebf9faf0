"""Write tables as one workbook."""

import io
import math
import re
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_MAX_NAME = 31


def write_xlsx(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write a sheet per table. Text is typed as text, so ``SEPT2`` and ``=A1`` stay as they are.

    A table past Excel's limits continues on further sheets, which repeat its header and its first
    column. Missing values are empty cells, and infinities the text ``inf`` and ``-inf``.
    """
    packed = io.BytesIO()
    # Rows wait in temporary files. These go beside the workbook, since /tmp is often small.
    with tempfile.TemporaryDirectory(prefix=".exprlab-partial-", dir=path.parent) as folder:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": folder}
        book = xlsxwriter.Workbook(packed, options)
        try:
            _fill(book, tables)
            book.close()
        except FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # Closes the unfinished archive.
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
    path.write_bytes(packed.getbuffer())


def _fill(book: Any, tables: Mapping[str, pd.DataFrame]) -> None:
    # With the text format, a name also survives being edited.
    text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    taken = {"history"}  # Excel keeps that name for itself.
    for name, table in tables.items():
        for part in _parts(table):
            sheet = book.add_worksheet(_sheet_name(name, taken))
            sheet.freeze_panes(1, 1)
            for column, label in enumerate(part.columns):
                sheet.write_string(0, column, str(label), bold)
            for row, cells in enumerate(part.itertuples(index=False, name=None), start=1):
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell, text)


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    n_rows, n_columns = table.shape
    for top in range(0, max(n_rows, 1), MAX_ROWS - 1):
        for left in range(1, max(n_columns, 2), MAX_COLUMNS - 1):
            columns = [0, *range(left, min(left + MAX_COLUMNS - 1, n_columns))][:n_columns]
            yield table.iloc[top : top + MAX_ROWS - 1, columns]


def _sheet_name(name: str, taken: set[str]) -> str:
    """Return a name that Excel accepts and that no other sheet has, in any letter case."""
    stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name).strip() or "table"
    candidate, number = stem[-_MAX_NAME:].strip(), 1
    while candidate.lower() in taken:
        number += 1
        candidate = f"{stem} ({number})"[-_MAX_NAME:].strip()
    taken.add(candidate.lower())
    return candidate


def _write_cell(sheet: Any, row: int, column: int, cell: Any, text: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float | np.integer | np.floating) and math.isfinite(cell):
        sheet.write_number(row, column, cell)
    elif pd.isna(cell) is not True:
        string = str(cell)
        if string.startswith("<r>") and string.endswith("</r>"):
            string += " "  # Or XlsxWriter would take it for its own markup.
        sheet.write_string(row, column, string, text)
