"""Find the times among the columns of a sample sheet, or take them where the user says."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from exprlab._data.cells import filled_text
from exprlab._data.expression import Expression
from exprlab._data.names import plain_name
from exprlab._data.samples import Notes, label_of
from exprlab._data.times import TimeAxis, axis_of_dates, column_times, is_time_of_day, time_column
from exprlab._runtime.errors import InputError, flag


@dataclass(frozen=True)
class TimeChoice:
    """The column that the user named as the times, and those to leave alone."""

    column: str | None = None
    ignore: Sequence[str] = ()

    def ignores(self, name: Hashable) -> bool:
        """Tell whether a column is to be left out, in any letter case."""
        return str(name).strip().casefold() in {n.strip().casefold() for n in self.ignore}


def with_times(
    metadata: pd.DataFrame, source: str, notes: Notes, choice: TimeChoice
) -> tuple[pd.DataFrame, str | None]:
    """Give a sheet a float ``time`` and a text ``series``, if it has them; also return the unit.

    A column called time that holds anything else, such as stages, becomes ``time_label``.
    """
    metadata = metadata.rename(columns=dict.fromkeys(_named(metadata, "series")[:1], "series"))
    if "series" in metadata:
        metadata["series"] = _texts(metadata["series"]).mask(metadata["series"].isna())
    exact = _named(metadata, "time")[:1]
    untimed = metadata.rename(columns=dict.fromkeys(exact, "time_label"))
    candidates = [n for n in metadata.columns if time_column(str(n)) and not choice.ignores(n)]
    likely = [name for name in candidates if "time" in str(name).lower()]
    candidates = [name for name in candidates if name in exact] or likely or candidates
    if len(candidates) != 1 or choice.column is not None:
        return untimed, None
    name = candidates[0]
    if plain_name(name) == "ct" and metadata[name].nunique() == len(metadata) > 24:
        return untimed, None  # Cycles of a qPCR, and no circadian times.
    try:
        axis = _axis(metadata, name, choice)
    except InputError as error:
        if name in exact:
            notes.warnings.append(f"{error} It was kept as 'time_label'.")
        return untimed, None
    if name in exact:
        return _timed(metadata.rename(columns={name: "time"}), axis)
    notes.steps.append(f"Times were taken from the column '{name}' of {source}.")
    return _timed(untimed, axis)


def with_chosen_time(data: Expression, choice: TimeChoice) -> Expression:
    """Make the named column the times, in place of any that were found; or drop ignored times."""
    metadata = data.samples
    if choice.column is None:
        if "time" not in metadata or not any(_gave_times(data, name) for name in choice.ignore):
            return data
        metadata = metadata.drop(columns="clock", errors="ignore")
        if choice.ignores("time"):
            metadata = metadata.assign(time_label=metadata["time"])
        return replace(data, samples=metadata.drop(columns="time"), time_unit=None)
    if choice.ignores(choice.column):
        raise InputError(
            f"'{choice.column}' is given both as {flag('time')} and in {flag('ignore')}."
        )
    name = str(data.sample_column(choice.column).name)
    if choice.column.strip().casefold() == "time" and "time_label" in metadata:
        metadata = metadata.drop(columns="time", errors="ignore")
        metadata, name = metadata.rename(columns={"time_label": "time"}), "time"
    elif name == "time":
        return replace(data, roles={**data.roles, "time": "time"})
    axis = _axis(metadata, name, choice)
    if name != "clock":
        metadata = metadata.drop(columns="clock", errors="ignore")
    metadata, unit = _timed(metadata, axis)
    timed = replace(data, samples=metadata, time_unit=unit, roles={**data.roles, "time": "time"})
    return timed.noted(steps=[f"Times were taken from the column '{name}'."])


def _gave_times(data: Expression, name: str) -> bool:
    column = data.sample_column(name)
    if column.name == "time" or not time_column(name):
        return column.name == "time" and "time_label" not in data.samples
    try:
        times = _axis(data.samples, str(column.name), TimeChoice()).times
    except InputError:
        return False
    return data.samples["time"].equals(pd.Series(times, column.index))


def _axis(metadata: pd.DataFrame, name: str, choice: TimeChoice) -> TimeAxis:
    """Read a column. Times of day are joined with their dates, if one column has those."""
    cells = _texts(metadata[name])
    if all(map(is_time_of_day, cells)):
        others = (_texts(metadata[n]) for n in metadata.columns if not choice.ignores(n))
        dated = [axis for days in others if (axis := axis_of_dates((days + " " + cells).tolist()))]
        if len(dated) == 1:
            return dated[0]
    return column_times(str(name), cells.to_dict())


def _timed(metadata: pd.DataFrame, axis: TimeAxis) -> tuple[pd.DataFrame, str | None]:
    metadata = metadata.assign(time=axis.times)
    if axis.clock:
        metadata["clock"] = axis.clock
    circadian = "clock" in metadata and metadata["clock"].isin(["ZT", "CT"]).all()
    return metadata, "h" if circadian else axis.unit


def _texts(column: pd.Series) -> pd.Series:
    return filled_text(column.astype(object).map(label_of, na_action="ignore"))


def _named(metadata: pd.DataFrame, name: str) -> list[str]:
    alike = (n for n in metadata.columns if str(n).strip().casefold() == name)
    return sorted(alike, key=lambda n: n != name)
