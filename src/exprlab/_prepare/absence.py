"""Keep the genes that are plainly there in one group, and never seen in another.

Where zeros mean "not seen" they are missing values, and such a gene could not be tested at all.
But faint proteins go unseen by chance, so filling in every absence would invent differences.
"""

import numpy as np

from exprlab._data.expression import Expression
from exprlab._data.facts import Filled
from exprlab._runtime.arrays import Bools, Ints
from exprlab._stats.averages import row_means
from exprlab._stats.fdr import adjust

_BANDS = 10
"""Genes of like level go unseen about equally often."""
_LIMIT, _FDR = 0.01, 0.05
"""By convention, the limit of detection is this quantile of the values that were seen."""


def absences_at_limit(logs: Expression, unseen: Bools, groups: Ints) -> Expression:
    """Put a group at the limit of detection, where chance cannot explain that it was never seen."""
    members = np.eye(groups.max() + 1)[groups]
    sizes, levels = members.sum(axis=0), row_means(logs.matrix)
    zeros, seen = unseen @ members, ~np.isnan(logs.matrix) @ members
    bands = np.nanquantile(levels, np.arange(1, _BANDS) / _BANDS).searchsorted(levels)
    chances = np.ones(zeros.shape)
    for rows in (bands == band for band in np.unique(bands)):
        # How often a group's other samples miss a gene of this level that one of them saw.
        some = seen[rows] > 0
        rates = ((zeros[rows] * some).sum(axis=0) + 1) / (some.sum(axis=0) * (sizes - 1) + 1)
        chances[rows] = np.where(some, 1, np.minimum(rates, 1) ** zeros[rows])
    on = (2 * seen > sizes).any(axis=1)
    absent = np.zeros(zeros.shape, dtype=bool)
    absent[on] = adjust(chances[on].ravel()).reshape(-1, len(sizes)) < _FDR
    if not absent.any():
        return logs
    limits = np.minimum(np.nanquantile(logs.matrix, _LIMIT), levels)[:, None]
    step = (
        f"{absent.any(axis=1).sum():,} genes are never seen in some group, though they are too "
        "abundant in another to be missed by chance. There they were put at the limit of detection."
    )
    logs = logs.recorded(Filled("limit", int(absent.any(axis=1).sum())))
    return logs.with_values(np.where(absent[:, groups] & unseen, limits, logs.matrix), step=step)
