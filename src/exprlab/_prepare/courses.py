"""Which samples make a time course, and which period they imply."""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.cells import filled_text
from exprlab._data.design import level_codes, level_names, name_words
from exprlab._data.expression import Expression
from exprlab._data.facts import LeftOut
from exprlab._data.times import column_times
from exprlab._prepare.conditions import SeveralConditions, shares_times
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.options import PeriodOption
from exprlab._stats.period import Period
from exprlab._stats.timecourse import median_step

_MIN_CYCLES = 0.75
"""Over less of a cycle, a wave cannot be told from a curved trend."""
_MIN_PATIENTS = 10
"""Shorter series are often sampled at uneven times."""
_EVENTS = {
    "event",
    "status",
    "dead",
    "death",
    "died",
    "censor",
    "censored",
    "relapse",
    "vital",
    "os",
}


def is_time_course(data: Expression) -> bool:
    """Tell whether the samples follow something over time. Two times are only two groups."""
    if "time" not in data.samples or data.roles.get("time") == "unused":
        return False
    return data.samples["time"].nunique() >= 3 and event_column(data) is None


def groups_share_course(data: Expression, group: str) -> bool:
    """Tell whether groups can be compared over time.

    They were sampled at the same times, or else the times are known for what they are. Plain
    numbers that no two groups share are as likely to number the animals, but not if several are 0.
    """
    if data.time_unit or "clock" in data.samples or data.roles.get("time") == "time":
        return True
    codes = level_codes(data.sample_column(group))
    if not codes.any() or (data.samples["time"] == 0).sum() > 1:
        return True
    return shares_times(codes, times_of(data), np.zeros_like(codes))


def event_column(data: Expression) -> str | None:
    """Return the column of events, if the times are how long each patient was followed.

    Then nearly every sample has a time of its own, at no regular step, beside a column of 0 and 1.
    """
    times = data.samples["time"].dropna()
    if data.roles.get("time") == "time" or "clock" in data.samples or len(times) < _MIN_PATIENTS:
        return None
    steps = pd.Series(np.diff(np.unique(times))).round(6)
    own, repeats = times.nunique() >= 0.7 * len(times), times.value_counts()
    # Whole months coincide by chance, some often and some not. Planned times repeat alike.
    uneven = len(repeats) >= _MIN_PATIENTS and 0.2 <= (repeats == 1).mean() <= 0.8
    if not own and not (uneven and repeats.max() > 2):
        return None
    regular = steps.value_counts().iloc[:2].sum() >= 0.6 * len(steps)
    for name, values in data.samples.items():
        named = bool(_EVENTS & set(name_words(name)))
        coded = own and not regular and set(values.dropna().tolist()) == {0, 1}
        if values.nunique() == 2 and (named or coded) and data.roles.get(str(name)) != "unused":
            return str(name)
    return None


def timed_samples(data: Expression) -> Expression:
    """Return the samples that have a time, ordered by time and then by name.

    The order makes every result independent of the order of the table's columns.
    """
    if "time" not in data.samples or data.samples["time"].isna().all():
        if "time_label" in data.samples and "time_label" not in data.roles:
            # Reading it again raises the reason why it holds no times.
            column_times("time", filled_text(data.samples["time_label"]).to_dict())
        raise InputError(
            f"No times could be read from the sample names ({preview(data.values.columns)}). "
            f"Give a sample sheet with a 'time' column, using {flag('samples')}, or name another "
            f"column with {flag('time')}."
        )
    if data.roles.get("time") == "unused":
        raise InputError(f"This analysis needs the times, so {flag('ignore')} cannot have them.")
    if (event := event_column(data)) and _EVENTS & set(name_words(event)):
        raise InputError(
            f"These are survival times and no time course: nearly every sample has its own, "
            f"beside the column '{event}'. If they are times of sampling, say so with "
            f"{flag('time', 'time')}."
        )
    times = data.samples["time"].to_numpy(dtype=float)
    order = np.lexsort((data.values.columns.to_numpy(dtype=str), times))
    timed = data.take_samples(order[: np.isfinite(times).sum()])
    if np.isnan(times).any():
        untimed = preview(data.values.columns[np.isnan(times)])
        fact = LeftOut(tuple(data.values.columns[np.isnan(times)]), "time")
        timed = replace(timed, provenance=data.recorded(fact).provenance)
        return timed.noted(warnings=[f"Samples without a time were left out: {untimed}."])
    return timed


def single_course(data: Expression) -> Expression:
    """Return `timed_samples`, and refuse a table that holds several time courses."""
    timed = timed_samples(data)
    if "series" in timed.samples and timed.samples["series"].nunique() > 1:
        raise SeveralConditions("series", level_names(timed.samples["series"]))
    return timed


def times_of(data: Expression) -> Floats:
    """Return the time of each sample."""
    times: Floats = data.samples["time"].to_numpy(dtype=float)
    return times


def stated_period(data: Expression, period: PeriodOption) -> Period | None:
    """Return the period that the user gave or that ZT or CT headers imply, checked."""
    if period is not None:
        bounds = np.ravel(np.asarray(period, dtype=float))
        if len(bounds) > 2 or not (0 < bounds[0] <= bounds[-1] < np.inf):
            raise InputError(
                f"{flag('period')} must be a positive number, or a range; not {period}."
            )
        stated = Period(float(bounds[0]), float(bounds[-1]), "given")
    elif "clock" in data.samples and data.time_unit in (None, "h"):
        stated = Period(24.0, 24.0, "clock")
    else:
        return None
    _require_resolvable(stated, times_of(data))
    return stated


def _require_resolvable(period: Period, times: Floats) -> None:
    step, span = median_step(times), float(np.ptp(times))
    hint = "Check that the period is in the unit of the times."
    if period.low <= 2 * step * (1 + 1e-9):
        raise InputError(
            f"A period of {period.low:g} cannot be resolved by samples {step:g} apart: it must "
            f"be longer than two steps ({2 * step:g}). {hint}"
        )
    if span + step < _MIN_CYCLES * period.high:
        raise InputError(
            f"A period of {period.high:g} cannot be resolved by times from {times.min():g} to "
            f"{times.max():g}: they must cover three quarters of a cycle. {hint}"
        )


def times_without_values(data: Expression) -> pd.Series:
    """Return the times of the empty samples that `prepare` leaves out, by their names."""
    times = (
        data.samples["time"] if "time" in data.samples else pd.Series(np.nan, data.samples.index)
    )
    return times[np.asarray(np.isnan(data.matrix).all(axis=0))].dropna().astype(float)
