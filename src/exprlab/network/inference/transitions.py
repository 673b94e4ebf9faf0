"""The examples that rules are learnt from: a state, and what each gene did next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exprlab._data.convert import ExpressionLike
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import documented_by
from exprlab.network.inference.binarization import thresholds
from exprlab.network.inference.courses import Courses, courses_of
from exprlab.network.inference.options import Binarization, CourseOptions
from exprlab.normalize.options import Between


@dataclass(frozen=True, eq=False)
class Transitions:
    """Examples, as three arrays of genes × transitions without missing values.

    Attributes
    ----------
    before, after
        The states at the start and at the end: numbers, or Booleans once binarized.
    weights
        What each example counts for each target: 0 where the target was missing or forced.
    usable
        Which genes may be regulators.
    """

    genes: tuple[str, ...]
    before: NDArray[Any]
    after: NDArray[Any]
    weights: Floats
    usable: Bools
    provenance: Provenance = field(default_factory=Provenance)

    def binarized(self, cuts: Floats) -> Self:
        """Return the examples with True for values above each gene's threshold."""
        column = cuts[:, None]
        return replace(self, before=self.before > column, after=self.after > column)

    def row_counts(self, target: int, regulators: ArrayLike) -> tuple[Floats, Floats]:
        """Return the weight of the examples labelled 0, and 1, in each row of a truth table.

        ``regulators`` holds positions: one set, or several of one size as sets × size.
        """
        sets = np.asarray(regulators, dtype=np.int64)
        *shape, size = sets.shape
        count = math.prod(shape)
        cells = np.arange(count).reshape(*shape, 1)
        for place in range(size):
            cells = 2 * cells + self.before[sets[..., place]]
        cells = 2 * cells + self.after[target]
        weights = np.broadcast_to(self.weights[target], cells.shape)
        totals = np.bincount(cells.ravel(), weights.ravel(), count << (size + 1))
        rows = totals.reshape(*shape, 1 << size, 2).astype(np.float64, copy=False)
        return rows[..., 0], rows[..., 1]


@documented_by(CourseOptions)
def transitions_of(
    data: ExpressionLike,
    *,
    genes: Sequence[str] | None = None,
    binarize: Binarization = "two-means",
    weights: str | None = None,
    between: Between | None = None,
) -> Transitions:
    """Return the binarized transitions of one or more time courses.

    Examples
    --------
    >>> import pandas as pd
    >>> examples = transitions_of(pd.DataFrame([[0, 1, 1, 0], [1, 0, 1, 1]], index=["A", "B"]))
    >>> [counts.tolist() for counts in examples.row_counts(1, [0])]
    [[1.0, 0.0], [0.0, 2.0]]
    """
    _, courses = courses_of(data, CourseOptions.of(locals()))
    return examples_of(courses).binarized(thresholds(courses.values, binarize))


def examples_of(courses: Courses, *, prefer_complete: bool = True) -> Transitions:
    """Pair the states. All regulator sets of a target are judged on the same examples.

    With ``prefer_complete``, transitions from a state with missing values are dropped if at least
    half remain. Otherwise a missing regulator keeps its last observed value.
    """
    missing, starts = np.isnan(courses.values), courses.starts
    unknown = missing[:, starts] | missing[:, starts + 1]
    weights = np.where(unknown | courses.forced[:, starts + 1], 0, courses.weights)
    incomplete = missing[courses.usable][:, starts].any(axis=0)
    steps = []
    if incomplete.any() and prefer_complete and incomplete.mean() <= 0.5:
        weights[:, incomplete] = 0
        steps = [f"{incomplete.sum():,} transitions start with missing values, and were left out."]
    elif incomplete.any():
        steps = ["Where a regulator's value is missing, its last observed value was used."]
    if not weights.any():
        raise InputError("No transition is left to learn from: check missing values and weights.")
    filled = carry_forward(courses.values, courses)
    record = courses.provenance.add(steps=steps)
    before, after = filled[:, starts], filled[:, starts + 1]
    return Transitions(courses.genes, before, after, weights, courses.usable, record)


def carry_forward(values: Floats, courses: Courses) -> Floats:
    """Fill gaps with the last value of their series or, failing that, with the gene's median."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    opens = np.diff(courses.series, prepend=-1) != 0
    source = np.maximum.accumulate(np.where(missing & ~opens, 0, np.arange(len(opens))), axis=1)
    filled = np.take_along_axis(values, source, axis=1)
    middle = np.maximum((~missing).sum(axis=1, keepdims=True) - 1, 0) // 2
    medians = np.nan_to_num(np.take_along_axis(np.sort(values, axis=1), middle, axis=1))
    return np.where(np.isnan(filled), medians, filled)
