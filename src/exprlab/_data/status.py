"""Whether a gene can be analysed: one rule, and one vocabulary for the ``status`` column."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats

Statuses: TypeAlias = NDArray[np.object_]

OK = "ok"
TOO_FEW = "too few values"
LOW_COUNTS = "low counts"
CONSTANT = "constant"
# What only some methods cannot take.
HAS_GAPS = "has gaps"
GAPS_AT_LEVEL = "gaps at this level"
UNRESOLVED = "unresolved"
NO_PERIOD = "no period"
IDENTICAL_REPLICATES = "identical replicates"
NOT_ABOVE_ZERO = "not above zero"


def row_ranges(values: Floats) -> tuple[Floats, Floats]:
    """Return each row's least and greatest value; NaN if it has none."""
    # NumPy takes a step for each row, unless they lie side by side.
    values = np.asfortranarray(values) if values.shape[1] < 50 else values
    return np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)


def gene_status(
    values: Floats, *, expressed: Bools | None = None, min_values: float = 2
) -> Statuses:
    """Return ``ok`` for each row of measured values, or the first reason to leave it out.

    ``expressed`` is false for the genes that a count filter left out.

    >>> gene_status(np.array([[1.0, 2.0], [3.0, 3.0], [4.0, np.nan]])).tolist()
    ['ok', 'constant', 'too few values']
    """
    status = np.full(len(values), OK, dtype=object)
    status[np.equal(*row_ranges(values))] = CONSTANT
    if expressed is not None:
        status[~expressed] = LOW_COUNTS
    status[np.count_nonzero(~np.isnan(values), axis=1) < min_values - 1e-9] = TOO_FEW
    return status


def describe_status(status: "Statuses | pd.Series") -> str:
    """Count the genes that were left out, by reason."""
    counts = pd.Series(status).value_counts().drop(OK, errors="ignore")
    return ", ".join(f"{count:,} ({reason})" for reason, count in counts.items())


def informative_rows(values: Floats) -> Bools:
    """Find the rows that may shape a scale or a normalization: all but the constant ones.

    A row of zeros, or of a detection floor, is no measurement, and adding one must change
    nothing. Two values can be equal by chance, so it takes three to make a row constant.
    """
    flat = np.flatnonzero(np.equal(*row_ranges(values)))
    rows = np.ones(len(values), dtype=bool)
    rows[flat] = np.count_nonzero(~np.isnan(values[flat]), axis=1) < 3
    return rows if rows.any() else ~rows
