"""Name the groups of a sample fact, and choose their baseline."""

import math
import re
from collections.abc import Iterable

import pandas as pd

from exprlab._core.errors import InputError, preview
from exprlab._core.names import plain_name

_CONTROL = re.compile(
    "controls?|ctrl|ctl|wt|wildtype|untreated|normal|healthy|mock|vehicle|dmso|placebo|"
    "baseline|before|pre|ref|reference"
)


def level_name(value: object) -> str:
    """Spell a fact as the name of a group; empty if it is missing."""
    if pd.isna(value):
        return ""
    return f"{value:.12g}" if isinstance(value, float) else " ".join(str(value).split())


def order_levels(names: Iterable[str], column: str, baseline: str | float | None) -> list[str]:
    """List groups in natural order, after the baseline: by default, one named like a control.

    >>> order_levels(["day 10", "day 2", "Wild-type"], "group", None)
    ['Wild-type', 'day 2', 'day 10']
    """
    levels = sorted(names, key=_natural)
    if (alike := pd.Index(levels).str.casefold().duplicated(keep=False)).any():
        raise InputError(
            f"Groups of '{column}' differ only in letter case: {preview(pd.Index(levels)[alike])}. "
            "Spell them alike if they are one group, or rename them if they are not."
        )
    if baseline is None:
        first = next((name for name in levels if _CONTROL.fullmatch(plain_name(name))), levels[0])
    else:
        wanted = level_name(baseline)
        matches = [name for name in levels if _natural(name)[:2] == _natural(wanted)[:2]]
        if not matches:
            raise InputError(
                f"The baseline '{baseline}' is not a group of '{column}'. "
                f"Choose from: {preview(levels, 20)}."
            )
        first = wanted if wanted in matches else matches[0]
    return [first, *(name for name in levels if name != first)]


def _natural(name: str) -> tuple[float, str, str]:
    if re.fullmatch(r"-?\d+\.?\d*", name):
        return float(name), "", name
    return math.inf, re.sub(r"\d+", lambda number: number[0].zfill(12), name.casefold()), name
