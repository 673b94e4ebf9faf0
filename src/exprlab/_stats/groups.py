"""Split samples into groups, one of which is the baseline."""

import numpy as np

from exprlab._core.arrays import Ints
from exprlab._core.errors import InputError, preview
from exprlab._core.expression import Expression

MAX_GROUPS = 50

_CONTROL_NAMES = {"control", "ctrl", "ctl", "wt", "wildtype", "untreated", "vehicle", "mock"}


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
    texts = fact.map(lambda value: f"{value:.10g}" if isinstance(value, float) else str(value))
    order = fact if fact.dtype.kind in "iuf" else texts
    names: list[str] = list(texts.iloc[np.argsort(order.to_numpy())].unique())
    if not 2 <= len(names) <= MAX_GROUPS:
        raise InputError(
            f"A comparison needs 2 to {MAX_GROUPS} groups, but '{column}' has {len(names)}: "
            f"{preview(names)}. Name the column that tells the conditions apart."
        )
    first = _default_baseline(names) if baseline is None else _find(str(baseline), names, column)
    names.sort(key=lambda name: name != first)
    return names, np.array([names.index(text) for text in texts], dtype=np.int64)


def _default_baseline(names: list[str]) -> str:
    plain = {"".join(filter(str.isalnum, name.casefold())): name for name in names}
    return next((name for key, name in plain.items() if key in _CONTROL_NAMES), names[0])


def _find(wanted: str, names: list[str], column: str) -> str:
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if wanted in names or len(alike) == 1:
        return wanted if wanted in names else alike[0]
    raise InputError(f"--baseline cannot be '{wanted}'. '{column}' has: {preview(names, 12)}.")
