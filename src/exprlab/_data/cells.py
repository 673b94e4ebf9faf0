"""Cells as text, alike on every pandas: before version 3, ``astype(str)`` spells gaps as 'nan'."""

from typing import TypeVar

import pandas as pd

Cells = TypeVar("Cells", pd.Series, pd.DataFrame)


def as_text(cells: Cells) -> Cells:
    """Return the cells as text, and those that are missing as missing.

    >>> as_text(pd.Series([1.5, None])).tolist()
    ['1.5', nan]
    """
    return cells.astype(str).where(cells.notna().to_numpy())


def filled_text(cells: Cells) -> Cells:
    """Return the cells as text, and those that are missing as empty.

    >>> filled_text(pd.Series([1.5, None])).tolist()
    ['1.5', '']
    """
    return cells.astype(str).where(cells.notna().to_numpy(), "")
