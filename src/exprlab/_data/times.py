"""Times written as text: with units, on a clock, as dates, or as plain numbers."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exprlab._data.numbers import MISSING, is_ambiguous
from exprlab._runtime.errors import InputError, preview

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
_AM_PM = re.compile(r"(0?[1-9]|1[0-2])(?:[:.]([0-5]\d)(?::00)?)? ?([ap])\.?m\.?", re.IGNORECASE)
_DATE = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?:[ T_]+(.+?)Z?)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORDED_DATE = re.compile(
    rf"(?:(\d\d?)[ .-]+)?({'|'.join(_MONTHS)})[a-z]*[ .-]+(?:(\d\d?),? )?(\d{{4}})( .+)?"
)
_SINCE = re.compile(r"(?<=[a-z]) (after|post)[ -][a-z -]+$", re.IGNORECASE)
_TIME_COLUMN = re.compile(
    rf"(?:(?:sampling|collection)[ _.]?)?time(?:[ _.-]?points?|[ _.]of[ _.]day)?"
    rf"(?:[ _.(\[/]+(?:in )?(?P<unit>{UNIT}|zt|ct)[.)\]]*)?"
    r"|(?P<bare>seconds|minutes?|mins|hours?|hrs|days?|weeks?|(?-i:[hd]p[ift])|zt|ct"
    r"|zeitgeber[ _.]time|circadian[ _.]time)",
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
    """Read ``01:30``, ``1h30`` or ``4 pm`` as hours, and anything else as None."""
    if found := _AM_PM.fullmatch(text):
        return int(found[1]) % 12 + int(found[2] or 0) / 60 + 12 * (found[3].lower() == "p")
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


def is_time_of_day(text: str) -> bool:
    """Tell whether a time, such as ``22:00`` or ``4 pm``, may be read off a clock on the wall."""
    hours = hours_on_clock(text)
    return hours is not None and hours < 24 and "h" not in text.lower()


def past_midnight(hours: Sequence[float]) -> list[float]:
    """Add 24 to the times of day that follow midnight.

    Either the times run on through midnight in the order given, by a step no longer than their
    others, or they are evenly spaced only if a later one is the first.

    >>> past_midnight([16, 20, 0, 4, 8, 12, 16]), past_midnight([0, 2, 20, 22])
    ([16, 20, 24, 28, 32, 36, 40], [24, 26, 20, 22])
    """
    onward = [later - earlier for earlier, later in pairwise(hours) if later > earlier]
    back = [later + 24 - earlier for earlier, later in pairwise(hours) if later < earlier]
    if back and max(back) <= min(max(onward, default=0), 12) + 1e-6:
        days = np.cumsum(np.diff(hours, prepend=hours[0]) < 0).tolist()
        if np.median(onward + back) <= 2 * min(onward + back):  # Shuffled times jump further.
            return [hour + 24 * day for hour, day in zip(hours, days, strict=True)]
    distinct = sorted(set(hours))
    gaps = np.diff(distinct, prepend=distinct[-1] - 24).round(6)
    first = int(gaps.argmax())
    if len(distinct) > 2 and len(set(np.delete(gaps, first))) == 1:
        return [hour + 24 * (hour < distinct[first]) for hour in hours]
    return list(hours)


def axis_of_dates(texts: Sequence[str]) -> TimeAxis | None:
    """Read dates as days since the first or, with times of day, as hours since its midnight.

    Returns None unless all are dates, and they show whether the day or the month comes first.

    >>> axis_of_dates(["2024-02-28 20:00", "2024-03-01 08:00"]).times
    [20.0, 56.0]
    """
    filled = [text for text in texts if text not in MISSING]
    found = [match for text in filled if (match := _DATE.fullmatch(_numbered_month(text)))]
    if not found or len(found) < len(filled):
        return None
    hours = [hours_on_clock(match[5] or "0:00") for match in found]
    readings = {
        days for order in ((1, 3, 4), (4, 3, 1), (4, 1, 3)) if (days := _days(found, order))
    }
    if len(readings) != 1 or None in hours:
        return None
    days, timed = readings.pop(), any(hours)
    times = [
        24 * day + (hour or 0) if timed else day for day, hour in zip(days, hours, strict=True)
    ]
    known = dict(zip(filled, map(float, times), strict=True))
    return TimeAxis([known.get(text, math.nan) for text in texts], "h" if timed else "d")


def _numbered_month(text: str) -> str:
    """Write ``1 Mar 2024`` and ``March 1, 2024`` as ``2024-3-1``."""
    found = _WORDED_DATE.fullmatch(text.lower())
    if not found or bool(found[1]) == bool(found[3]):
        return text
    return f"{found[4]}-{_MONTHS.index(found[2]) + 1}-{found[1] or found[3]}{found[5] or ''}"


def _days(found: list[re.Match[str]], order: tuple[int, int, int]) -> tuple[int, ...]:
    """Count the days since the first date, given the groups of the year, month and day."""
    # Nobody puts the month first with points, or a short year first.
    if any(
        len(m[order[0]]) < (4 if order[0] == 1 else 2) or (m[2], order[1]) == (".", 1)
        for m in found
    ):
        return ()
    try:
        days = [date(*(int(match[group]) for group in order)).toordinal() for match in found]
    except ValueError:
        return ()
    first = min(days)
    return tuple(day - first for day in days)


def column_times(name: str, cells: Mapping[Hashable, str]) -> TimeAxis:
    """Read a column of the sample sheet, by sample, or say why it holds no times."""
    texts = list(cells.values())
    if axis := axis_of_dates(texts):
        return axis
    if all(re.match(r"(?i)[zc]t-", text) for text in texts if text):  # A hyphen, and no minus.
        texts = [text.replace("-", "", 1) for text in texts]
    stated = time_column(name) or _unit_in(name)
    moments = []
    for sample, text in zip(cells, texts, strict=True):
        if (moment := parse_moment(text)) is None:
            cause = "is not a time. Give the time since the start, such as 4, 4 h or ZT4"
            if _DATE.fullmatch(text):
                cause = "is a date that leaves day and month unclear. Write all as 2024-03-28"
            raise InputError(
                f"The column '{name}' has '{preview([text])}' for {sample}, which {cause}."
            )
        moments.append(
            Moment(moment.value, moment.unit or stated.unit, moment.clock or stated.clock)
        )
    if (axis := common_axis(moments)) is None:
        raise InputError(f"The column '{name}' mixes units with plain numbers. Give each its unit.")
    of_day = [text for text in texts if text not in MISSING]
    if of_day and not axis.clock and all(map(is_time_of_day, of_day)):
        # In a sheet, a time that comes again belongs to another group or replicate.
        hours = list(dict.fromkeys(hour for hour in axis.times if not math.isnan(hour)))
        later = dict(zip(hours, past_midnight(hours), strict=True))
        return TimeAxis([later.get(hour, hour) for hour in axis.times], "h")
    return axis


def _unit_in(name: str) -> Moment:
    """Find the unit in a name such as ``age (days)`` or ``hours_fasted``."""
    units = {unit_named(word) for word in re.split(r"[\W_]+", name) if len(word) > 1 or word == "h"}
    return Moment(math.nan, next(filter(None, units)) if len(units - {None}) == 1 else None)
