"""Match measured fractions to the table, and check them."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._data.samples import Notes, join_sheet
from exprlab._runtime.errors import InputError, preview
from exprlab.mixture.inputs import record_of, require_types

_LEAST_TOTAL = 0.8
"""A convention. Flow cytometry leaves up to a tenth of the cells ungated in published studies; a
much larger rest is a type that was forgotten."""


def match_fractions(
    table: pd.DataFrame, data: Expression, *, source: str = "the fractions"
) -> tuple[pd.DataFrame, Provenance]:
    """Return fractions that sum to one, a row for each sample of ``data``."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Give {source} as a DataFrame of samples × types.")
    record, samples = record_of(table), data.values.columns
    table = table.rename(index=str, columns=str)
    if "sample" in table:
        table = table.set_index("sample").rename(index=str)
    if samples.isin(table.columns).sum() > samples.isin(table.index).sum():
        table = table.T
    require_types(list(table.columns), source)
    notes = Notes()
    rows = join_sheet(list(samples), table, source, notes).apply(pd.to_numeric, errors="coerce")
    fractions, steps = _shares(rows.astype(float).set_axis(samples), source)
    if ignored := table.index.nunique() - len(samples):
        steps.append(
            f"Rows of {source} for samples that the table lacks were ignored: {ignored:,}."
        )
    fractions.attrs = {}
    return fractions.rename_axis(columns=None), record.add(steps=steps, warnings=notes.warnings)


def _shares(rows: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    bad = np.argwhere(~(np.isfinite(rows.to_numpy()) & (rows.to_numpy() >= 0)))
    if len(bad):
        row, column = bad[0]
        fault = "negative" if rows.iloc[row, column] < 0 else "missing or not a number"
        raise InputError(
            f"In {source}, {rows.columns[column]} of sample {rows.index[row]} is {fault}. "
            "Give every fraction, with 0 for a type that is absent."
        )
    totals = rows.sum(axis="columns")
    whole = 100 if totals.median() > 10 else 1
    # Each type may have been rounded to a whole percent.
    rounding, covered = min(0.005 * rows.shape[1], 0.03) + 1e-9, totals / whole
    wrong = totals[~covered.between(_LEAST_TOTAL - 1e-9, 1 + rounding)]
    if len(wrong):
        sums = preview((f"{name} ({total:.4g})" for name, total in wrong.items()), 4)
        raise InputError(
            f"In {source}, each sample must sum to 1 or each to 100, or up to "
            f"{1 - _LEAST_TOTAL:.0%} less, but these do not: {sums}. The columns are "
            f"{preview(rows.columns)}. Correct them, or add a type for the rest."
        )
    steps = [f"Percentages in {source} were divided by 100."] if whole == 100 else []
    if covered.min() < 1 - rounding:
        steps.append(
            f"In {source}, the types make up as little as {covered.min():.0%} of a sample "
            f"({covered.idxmin()}). They were scaled to sum to one, so the profiles share the rest."
        )
    return rows.div(totals, axis="index"), steps
