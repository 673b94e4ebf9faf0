"""Set apart the many columns of a design that share no sample."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import level_sums

MANY_COLUMNS = 32
"""Fewer disjoint columns are not worth setting apart. No answer depends on it."""


@dataclass(frozen=True)
class Disjoint:
    """The ``columns`` of a design that share no sample, as those of pairs, and the ``others``.

    They are orthogonal already, so thousands cost little. Each sample has its column's place among
    them in ``owners``, which is one past the last if it has none, and its value in ``entries``.
    """

    columns: Ints
    others: Ints
    owners: Ints
    entries: Floats

    @classmethod
    def of(cls, design: Floats) -> "Disjoint | None":
        """Choose them, the sparsest first, if there are many."""
        if design.shape[1] < MANY_COLUMNS:
            return None
        filled = np.ascontiguousarray((design != 0).T)
        counts, owners = np.count_nonzero(filled, axis=1), np.full(len(design), -1)
        chosen: list[int] = []
        for column in np.argsort(counts, kind="stable")[np.sum(counts == 0) :]:
            if (owners[samples := np.flatnonzero(filled[column])] < 0).all():
                owners[samples] = len(chosen)
                chosen.append(column)
        if len(chosen) < MANY_COLUMNS:
            return None
        columns, owned = np.array(chosen), owners >= 0
        entries = design[np.arange(len(design)), columns[owners]] * owned
        others = np.setdiff1d(np.arange(design.shape[1]), columns)
        return cls(columns, others, np.where(owned, owners, len(columns)), entries)

    def sums(self, values: Floats) -> Floats:
        """Multiply samples × anything by the transposed columns."""
        return level_sums(self.entries[:, None] * values, self.owners)[: len(self.columns)]

    def fitted(self, coefficients: Floats) -> Floats:
        """Multiply columns × anything by the columns."""
        return self.entries[:, None] * coefficients.take(self.owners, axis=0, mode="clip")

    def regress(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the columns' squared lengths, and the slopes and residuals of some others."""
        squares = self.sums(self.entries[:, None])
        slopes = self.sums(values) / squares
        return squares[:, 0], slopes, values - self.fitted(slopes)

    def beside(self, squares: Floats, rest: Floats) -> Floats:
        """Return the columns at length 1, and then the ``rest`` of an orthonormal basis."""
        basis = np.zeros((len(rest), len(squares) + rest.shape[1]))
        owned = np.flatnonzero(self.entries)
        basis[owned, self.owners[owned]] = self.fitted(squares[:, None] ** -0.5)[owned, 0]
        basis[:, len(squares) :] = rest
        return basis
