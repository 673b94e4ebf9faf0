"""From a table as it was found to an `Expression`: names, times, sheet, choice and scale."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.facts import Selected
from exprlab._data.names import matching, unique_names
from exprlab._data.samples import (
    Notes,
    Where,
    chosen,
    has_names,
    join_sheet,
    lists_all,
    typed_columns,
)
from exprlab._data.scale import (
    BITS_PER_UNIT,
    LAST_CYCLE,
    Hint,
    Scale,
    ScaleKind,
    check_scale,
    inferred_origin,
    log_offset,
)
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.headers import HeaderTimes, times_from_names
from exprlab.io.tables.time_columns import TimeChoice, with_chosen_time, with_times

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|mrz|mär|okt|dez"
_DATE = (
    r"(?=\d|....?-)"
    rf"(?i:\d\d?[-/. ]+({_MONTH})([-/ ]\d{{2,4}})?|({_MONTH})-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?"
    r"|\d\d?[/.]\d\d?[/.](19|20)\d\d)"
)
_PROBE_MARKS = ("_at\n", "_st\n", "\nILMN_", "\nA_23_P", "\nA_24_P", "\nA_33_P", "\nA_5")
"""How Affymetrix, Illumina and Agilent name their probes, with one name on each line."""
_CYCLES = re.compile(
    r"(?<![A-Za-z])(?:d{0,2}|Δ+|[Dd]elta)C[tqp](?![A-Za-z\d])|\b[Cc][TtQq].values\b"
)
_NOT_CYCLES = re.compile(
    r"2\s*\^|[-−]\s*(d+|Δ+|[Dd]elta.?)C|\d\s*[-−]\s*C|(?i:fold|relative|negative)"
)
"""Measures made from Ct, such as 2^−ΔΔCt or 40 − Ct, which already rise with expression."""


@dataclass(frozen=True, kw_only=True)
class RawTable:
    """A table as a reader found it.

    Attributes
    ----------
    values
        Genes × samples. Names may repeat on both sides.
    samples, genes
        Metadata, in the order of the columns and of the rows. They may be text.
    format
        The kind of file.
    scale
        The scale that the format declares, or ``log`` for logarithms of an unknown base.
    offset
        What the format says was added before logs were taken.
    label
        What the file calls its values, in its name, its corner cell or a title.
    hint
        What the format suggests of the scale.
    time_unit
        The unit of the times in ``samples``, if the format states it.
    titles
        Names to read times from, where the samples' own names are accessions.
    """

    values: pd.DataFrame
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    genes: pd.DataFrame = field(default_factory=pd.DataFrame)
    format: str = "table"
    scale: str | None = None
    offset: float | None = None
    label: str = ""
    hint: Hint = None
    time_unit: str | None = None
    titles: list[str] | None = None
    notes: Notes = field(default_factory=Notes)


def assemble(
    raw: RawTable,
    *,
    sheet: pd.DataFrame | None = None,
    where: Where | None = None,
    scale: str | None = None,
    timing: TimeChoice,
) -> Expression:
    """Join the sheet, choose the samples, and only then settle times and scale."""
    notes = Notes([*raw.notes.steps], [*raw.notes.warnings])
    headers = [str(name) for name in raw.values.columns]
    names = pd.Index(unique_names(headers))
    if list(names) != headers:
        repeated = preview(dict.fromkeys(h for h, n in zip(headers, names, strict=True) if h != n))
        notes.steps.append(f"Repeated sample names ({repeated}) were numbered as replicates.")
    own = raw.samples.set_axis(names) if raw.samples.shape[1] else pd.DataFrame(index=names)
    own, unit = with_times(typed_columns(own), "the table", notes, timing)
    data = Expression(
        _finite(raw.values.set_axis(names, axis="columns"), notes),
        own,
        raw.genes.set_axis(raw.values.index) if raw.genes.shape[1] else pd.DataFrame(),
        time_unit=unit or raw.time_unit,
        format=raw.format,
    )
    titles = pd.Series(raw.titles or headers, index=names)
    found = HeaderTimes() if "time" in own else times_from_names(titles.tolist())
    data = _with_header_times(data, found)
    from_names = "time" not in own and timing.column is None
    if sheet is not None:
        data, timed_by_sheet = with_sheet(data, sheet, notes, timing)
        from_names &= not timed_by_sheet
    data = select(data, where, notes)
    if from_names and where:
        # A part of the names may be readable, or in one unit, where the whole was not.
        again = times_from_names(titles[data.values.columns].tolist())
        if again.axis and (not found.axis or again.axis.unit not in (None, found.axis.unit)):
            data, found = _with_header_times(data, again), again
    if from_names and found.ambiguity:
        notes.warnings.append(found.ambiguity)
    elif from_names and found.axis:
        notes.steps.append(
            f"Times were read from the sample {'titles' if raw.titles else 'names'}."
        )
    notes.warnings.extend(_date_warnings(data.values.index))
    data = data.noted(steps=notes.steps, warnings=notes.warnings)
    data = with_chosen_time(data, timing)
    if scale is None:
        return _with_own_scale(data, raw)
    return with_scale(data, scale, raw.offset)


def with_sheet(
    data: Expression, sheet: pd.DataFrame, notes: Notes, timing: TimeChoice
) -> tuple[Expression, bool]:
    """Add a sheet's columns, which override the table's own. Also tell whether it gave times."""
    source = str(sheet.attrs.get("source", "the sample sheet"))
    names = list(data.values.columns)
    if has_names(list(map(str, sheet.columns)), names) and not lists_all(sheet, names):
        # A DataFrame that lies sideways, with its labels in the index or the first column.
        unlabelled = isinstance(sheet.index, pd.RangeIndex)
        sheet = (sheet.set_index(sheet.columns[0]) if unlabelled else sheet).T
    metadata, unit = with_times(join_sheet(names, sheet, source, notes), source, notes, timing)
    replaced = {str(name).casefold() for name in metadata}
    if "time" not in metadata or (
        "time" in data.samples and metadata["time"].equals(data.samples["time"])
    ):
        unit = unit or data.time_unit
    else:
        replaced.add("clock")
    kept = data.samples[[name for name in data.samples if str(name).casefold() not in replaced]]
    return replace(data, samples=kept.join(metadata), time_unit=unit), "time" in metadata


def select(data: Expression, where: Where | None, notes: Notes) -> Expression:
    """Keep the samples that meet every condition. ``sample`` stands for their names."""
    for column, wanted in (where or {}).items():
        by_name = column.casefold() == "sample" and column not in data.samples
        metadata = data.values.columns.to_series() if by_name else data.sample_column(column)
        mask = chosen(metadata, wanted)
        listed = tuple(map(str, wanted if isinstance(wanted, list | tuple) else [wanted]))
        values = " or ".join(listed)
        notes.steps.append(f"{mask.sum():,} of {len(mask):,} samples have {column}={values}.")
        data = data.recorded(Selected(column, listed, int(mask.sum()))).take_samples(mask)
    return data


def with_scale(data: Expression, declared: str, offset: float | None = None) -> Expression:
    """Declare the scale. Logarithms of other bases, and Ct values, become log2."""
    origin = data.origin
    if data.scale == "log2" and declared == ("ct" if origin.cycles else origin.log_base):
        return data  # It must not be converted twice.
    check_scale(data.values, declared)
    plain: dict[str, ScaleKind] = {"counts": "counts", "linear": "linear"}
    if declared in plain:
        return replace(data, scale=plain[declared], origin=Scale(plain[declared]))
    if declared == "ct":
        step = f"Ct values fall as expression rises, so they were turned into {LAST_CYCLE} − Ct."
        data = data.with_values(LAST_CYCLE - data.matrix, scale="log2", step=step)
        return replace(data, origin=Scale("log2", log_base="log2", cycles=True))
    if declared != "log2":
        step = f"Values were converted from {declared} to log2."
        data = data.with_values(data.matrix * BITS_PER_UNIT[declared], step=step)
    offset = log_offset(data.matrix) if offset is None else offset
    return replace(data, scale="log2", origin=Scale("log2", log_base=declared, offset=offset))


def _with_own_scale(data: Expression, raw: RawTable) -> Expression:
    """Take the format's word for the scale, unless the values have since been changed."""
    if raw.scale is not None:
        try:
            data = with_scale(data, "log2" if raw.scale == "log" else raw.scale, raw.offset)
        except InputError:
            warning = f"The file's format suggests {raw.scale} values, which these cannot be."
            data = data.noted(warnings=[warning])
        else:
            return replace(data, origin=Scale("log2", False)) if raw.scale == "log" else data
    hint = raw.hint or _hint(raw.label, data.values.index)
    if (origin := inferred_origin(data.matrix, hint)) is None:
        return with_scale(data, "ct")
    return replace(data, scale=origin.kind, origin=origin)


def _hint(label: str, genes: pd.Index) -> Hint:
    if _CYCLES.search(label) and not _NOT_CYCLES.search(label):
        return "ct"
    names = "\n".join(["", *genes.tolist(), ""])
    if 2 * sum(map(names.count, _PROBE_MARKS)) > len(genes):
        return "intensities"
    counted = re.search(r"(?i)(?<![a-z])(raw|read|norm|gene)?counts?(?![a-z])", label)
    return "counts" if counted and not re.search(r"(?i)[tc]pm|pkm|log|million", label) else None


def _with_header_times(data: Expression, found: HeaderTimes) -> Expression:
    if found.axis is None:
        return data
    metadata = data.samples.assign(time=found.axis.times)
    if any(found.series) and "series" not in metadata:
        metadata["series"] = [label or "unnamed" for label in found.series]
    if found.axis.clock:
        metadata["clock"] = found.axis.clock
    return replace(data, samples=metadata, time_unit=found.axis.unit)


def _finite(values: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    infinite = np.isinf(values.to_numpy(dtype=float))
    if not infinite.any():
        return values
    notes.warnings.append(
        f"{infinite.sum():,} infinite values, perhaps logarithms of zero, were taken as missing. "
        f"They are in: {preview(values.index[infinite.any(axis=1)])}."
    )
    return values.astype(float).mask(infinite)


def _date_warnings(identifiers: pd.Index) -> list[str]:
    names = identifiers.tolist()
    dates = matching(_DATE, names)
    numeric = list(filter(str.isdecimal, names))
    if 20 * len(numeric) < len(names):  # A spreadsheet counts days from 1900.
        dates += [name for name in numeric if len(name) == 5 and 36_500 < int(name) < 55_000]
    if not dates:
        return []
    return [
        f"These identifiers look like gene symbols that a spreadsheet turned into dates: "
        f"{preview(dates, 40)}. They were kept as they are; restore them from the original data."
    ]
