"""Write tables as one workbook."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd


def write_xlsx(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write a sheet per table. Text is typed as text, so ``SEPT2`` and ``=A1`` stay as they are."""
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with pd.ExcelWriter(path, engine="xlsxwriter", engine_kwargs={"options": options}) as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name.replace("/", " ")[-31:], index=False)
