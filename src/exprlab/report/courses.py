"""Pieces that the reports on time courses share."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Ints

_MAX_PLOTTED_VALUES = 4_000_000
_MAX_ANNOTATIONS = 2


def time_title(data: Expression, label: str = "Time") -> str:
    """Return the title of a time axis."""
    return f"{label} ({data.time_unit})" if data.time_unit else label


def p_value_bars(p_values: pd.Series, fill: str, name: str = "") -> go.Bar:
    """Return a histogram of p-values in twentieths."""
    counts, edges = np.histogram(p_values.dropna(), 20, (0, 1))
    return go.Bar(x=(edges[:-1] + edges[1:]) / 2, y=counts, name=name, marker_color=fill)


def annotation(data: Expression, table: pd.DataFrame) -> pd.DataFrame:
    """Return the first few columns of the genes' annotation that the table does not have."""
    return data.genes[[name for name in data.genes if name not in table][:_MAX_ANNOTATIONS]]


def gene_table(
    table: pd.DataFrame, data: Expression, values_per_row: int, file: str
) -> tuple[pd.DataFrame, Ints, str]:
    """Annotate a ranked table whose index is each gene's position in ``data``.

    Returns as many rows as a page can hold plots for, their positions, and a note for the caption
    if some were left out.
    """
    shown = table.head(_MAX_PLOTTED_VALUES // values_per_row + 1)
    rows = shown.index.to_numpy()
    known = annotation(data, table).iloc[rows].set_axis(shown.index)
    note = f" These are the first {len(shown):,} genes; {file} has all." * (len(shown) < len(table))
    names = [name for name in ("gene", "symbol") if name in shown]
    return pd.concat([shown[names], known, shown.drop(columns=names)], axis=1), rows, note
