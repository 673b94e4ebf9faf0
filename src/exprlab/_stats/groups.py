"""Split samples into groups, one of which is the baseline."""

import numpy as np

from exprlab._core.arrays import Ints
from exprlab._core.errors import InputError, preview
from exprlab._core.expression import Expression
from exprlab._stats.levels import level_name, order_levels

MAX_GROUPS = 50


def split_groups(
    data: Expression, column: str, *, baseline: str | None = None
) -> tuple[list[str], Ints]:
    """Return the groups' names, the baseline first, and each sample's place among them.

    By default the baseline is the group that is named like a control, or else the first in order.
    """
    fact = data.fact(column)
    if fact.isna().any():
        raise InputError(
            f"These samples have no '{column}': {preview(fact.index[fact.isna()])}. "
            "Fill it in, or leave them out with --where."
        )
    texts = fact.map(level_name)
    names = order_levels(texts.unique(), column, baseline)
    if not 2 <= len(names) <= MAX_GROUPS:
        raise InputError(
            f"A comparison needs 2 to {MAX_GROUPS} groups, but '{column}' has {len(names)}: "
            f"{preview(names)}. Name the column that tells the conditions apart."
        )
    return names, np.array([names.index(text) for text in texts], dtype=np.int64)
