"""Write tables as tab-separated text."""

from pathlib import Path

import pandas as pd

FORMULA_START = r"^(?='*[=+\-@])"
"""Text that a spreadsheet would run gets an apostrophe, as does text that already has one."""


def write_tsv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 with ``NA`` for missing values and 10 significant digits, without the index."""
    guarded = table.set_axis(_guard(pd.Series(table.columns.astype(str))), axis="columns")
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            guarded.isetitem(position, _guard(table.iloc[:, position].astype(object)))
    guarded.to_csv(
        path, sep="\t", index=False, na_rep="NA", float_format="%.10g", lineterminator="\n"
    )


def _guard(cells: pd.Series) -> pd.Series:
    return cells.replace(FORMULA_START, "'", regex=True)
