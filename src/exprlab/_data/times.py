"""Times written as text: with units, on a circadian clock, or as plain numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exprlab._data.numbers import MISSING, is_ambiguous

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "weeks": 604_800}
_SPELLINGS = {
    "s": "seconds?|secs?|s",
    "min": "minutes?|mins?|m|'|′",
    "h": "hours?|hrs?|hp[ift]|h",
    "d": "days?|dp[ift]|d",
    "weeks": "weeks?|wks?|w",
}
NUMBER = r"\d{1,9}(?:[.,]\d{1,20})?"
UNIT = "|".join(_SPELLINGS.values())
_VALUE = re.compile(
    rf"(?:(?P<clock>zt|ct)|(?P<before>days?|weeks?|hours?|d|h)|time|t)?[ _=]?"
    rf"(?P<number>[-+]?(?:{NUMBER}|\.\d+)(?:e[-+]?\d\d?)?)[ _]?(?P<after>{UNIT})?\.?",
    re.IGNORECASE,
)
_HOURS_MINUTES = re.compile(
    r"(\d{1,4})(?::| ?h ?)([0-5]\d|\d(?=min))(?::([0-5]\d)| ?min)?", re.IGNORECASE
)
_SINCE = re.compile(r"(?<=[a-z]) (after|post)[ -][a-z -]+$", re.IGNORECASE)
_TIME_COLUMN = re.compile(
    rf"(?:(?:sampling|collection)[ _.]?)?time(?:[ _.-]?points?|[ _.]of[ _.]day)?"
    rf"(?:[ _.(\[/]+(?:in )?(?P<unit>{UNIT}|zt|ct)[.)\]]*)?"
    r"|(?P<bare>minutes|hours?|days?|zt|ct|zeitgeber[ _.]time|circadian[ _.]time)",
    re.IGNORECASE,
)


class Moment(NamedTuple):
    """A time, with its unit and its clock (``ZT`` or ``CT``) if it names them."""

    value: float
    unit: str | None = None
    clock: str | None = None


@dataclass(frozen=True)
class TimeAxis:
    """A time for each sample, NaN where there is none, in one unit."""

    times: list[float]
    unit: str | None = None
    clock: str | None = None


def unit_named(word: str) -> str | None:
    """Return the unit that a word such as ``hrs`` stands for."""
    fitting = (unit for unit, words in _SPELLINGS.items() if re.fullmatch(words, word.lower()))
    return next(fitting, None)


def hours_on_clock(text: str) -> float | None:
    """Read ``01:30`` or ``1h30`` as hours, and anything else as None."""
    found = _HOURS_MINUTES.fullmatch(text)
    return int(found[1]) + int(found[2]) / 60 + int(found[3] or 0) / 3600 if found else None


def parse_moment(text: str) -> Moment | None:
    """Read one time. A missing one is NaN, and anything else None.

    >>> parse_moment("15 minutes"), parse_moment("ZT4").clock, parse_moment("late")
    (Moment(value=15.0, unit='min', clock=None), 'ZT', None)
    """
    text = text.strip().replace("−", "-")
    if text in MISSING:
        return Moment(math.nan)
    if (hours := hours_on_clock(text)) is not None:
        return Moment(hours, "h")
    found = _VALUE.fullmatch(_SINCE.sub("", text))
    if not found or ("," in text and is_ambiguous(found["number"])):
        return None
    clock = found["clock"].upper() if found["clock"] else None
    unit = unit_named(found["after"] or found["before"] or ("h" if clock else ""))
    return Moment(float(found["number"].replace(",", ".")), unit, clock)


def time_column(name: str) -> Moment | None:
    """Tell whether a column's name, such as ``Time (h)``, announces times, and in what unit."""
    if not (found := _TIME_COLUMN.fullmatch(name.strip())):
        return None
    word = (found["unit"] or found["bare"] or "").lower()
    clock = {"zt": "ZT", "ze": "ZT", "ct": "CT", "ci": "CT"}.get(word[:2])
    return Moment(math.nan, "h" if clock else unit_named(word), clock)


def common_axis(moments: Sequence[Moment]) -> TimeAxis | None:
    """Bring times to one unit: hours if any is in hours, or else the smallest.

    Returns None if several units are used and a time other than zero has none.
    """
    units = {moment.unit for moment in moments if moment.unit}
    if len(units) > 1 and any(not m.unit and abs(m.value) > 0 for m in moments):
        return None
    unit = "h" if "h" in units else min(units, key=_SECONDS.__getitem__, default=None)
    times = [
        m.value * _SECONDS[m.unit] / _SECONDS[unit]
        if unit and m.unit and m.unit != unit
        else m.value
        for m in moments
    ]
    clocks = sorted({moment.clock for moment in moments if moment.clock})
    return TimeAxis(times, unit, clocks[0] if clocks else None)
