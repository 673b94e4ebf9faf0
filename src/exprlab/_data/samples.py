"""Metadata about samples: typing them, joining a sheet by name, and choosing samples by them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.names import plain_name, positions_by
from exprlab._data.numbers import MISSING, find_decimal_mark, is_ambiguous, parse_number
from exprlab._data.times import Moment, common_axis, parse_moment, time_column
from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.errors import InputError, preview

Where: TypeAlias = Mapping[str, object]
"""For each column, the value to keep, or a list of them."""

SAMPLE_HEADERS = ("sample", "samples", "sampleid", "samplename", "name", "id", "array", "run")
_ABSENT = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>"})
_FILE_ENDING = re.compile(
    r"([._](aligned|sortedbycoord|sorted|out|markdup|counts?|htseq|agilent|genes))*"
    r"([._]?readspergene\.out)?"
    r"(\.(bam|sam|cram|cel|txt|tsv|csv|tab|gpr|spot|fastq|fq|counts?|results|sf|gz))+$",
    re.IGNORECASE,
)


@dataclass
class Notes:
    """Steps, warnings and further files, gathered while a table is read."""

    steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


def short_name(path: str) -> str:
    """Return a file's name without its folder and its usual endings.

    >>> short_name("/data/HBR_1.sorted.bam")
    'HBR_1'
    """
    name = re.split(r"[/\\]", path)[-1].encode(errors="replace").decode()  # It may not be UTF-8.
    return _FILE_ENDING.sub("", name[:300]) or name


def typed_columns(metadata: pd.DataFrame) -> pd.DataFrame:
    """Make numbers of the text columns that hold only numbers, and NaN of missing cells."""
    return pd.DataFrame({name: _typed(metadata[name]) for name in metadata}, index=metadata.index)


def _typed(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype(str).str.strip()
    text = text.mask(text.isin(_ABSENT))
    cells = text.dropna().unique().tolist()
    mark = find_decimal_mark(cells)
    values = {}
    for cell in cells:
        values[cell] = parse_number(cell, mark or ".")
        # Codes such as 007, TRUE and 1E5 are labels.
        label = re.match(r"0\d|[A-Za-z]|\d+E\d+$|\d{16}", cell) and cell not in MISSING
        if values[cell] is None or label or (mark is None and is_ambiguous(cell)):
            return text
    if all(cell in MISSING for cell in cells):
        return text
    numeric = text.map(values).astype(float)
    whole = (numeric.abs() < 1e15).all() and (numeric == numeric.round()).all()
    return numeric.astype(np.int64) if whole else numeric


def with_times(
    metadata: pd.DataFrame, source: str, notes: Notes, *, strict: bool = True
) -> tuple[pd.DataFrame, str | None]:
    """Give metadata a float ``time`` and a text ``series``, if they have them; also return the unit.

    With ``strict``, a ``time`` column that holds anything else than times is refused.
    """
    metadata = metadata.rename(columns=dict.fromkeys(_named(metadata, "series")[:1], "series"))
    if "series" in metadata:
        metadata["series"] = metadata["series"].map(_label, na_action="ignore").astype("str")
    exact = _named(metadata, "time")[:1]
    candidates = exact or [name for name in metadata.columns if time_column(str(name))]
    candidates = [name for name in candidates if "time" in str(name).lower()] or candidates
    if len(candidates) != 1:
        return metadata, None
    name = candidates[0]
    texts = metadata[name].astype(str).fillna("").tolist()
    if all(re.match(r"(?i)[zc]t-", text) for text in texts if text):  # A hyphen, and no minus.
        texts = [text.replace("-", "", 1) for text in texts]
    moments = [parse_moment(text) for text in texts]
    stated = time_column(str(name)) or Moment(0)
    read = [Moment(m.value, m.unit or stated.unit, m.clock or stated.clock) for m in moments if m]
    axis = common_axis(read) if len(read) == len(texts) else None
    if axis is None or (plain_name(name) == "ct" and len(set(texts)) == len(texts) > 24):
        if exact:
            _refuse_times(metadata[name], moments, source, notes, strict=strict)
        return metadata.rename(columns=dict.fromkeys(exact, "time_label")), None
    if not exact:
        notes.steps.append(f"Times were taken from the column '{name}' of {source}.")
    metadata = metadata.rename(columns=dict.fromkeys(exact, "time")).assign(time=axis.times)
    if axis.clock:
        metadata["clock"] = axis.clock
    return metadata, "h" if "clock" in metadata and metadata["clock"].isin(
        ["ZT", "CT"]
    ).all() else axis.unit


def _refuse_times(
    column: pd.Series, moments: list[Moment | None], source: str, notes: Notes, *, strict: bool
) -> None:
    unread = column[[moment is None for moment in moments]]
    cause = "mixes units with plain numbers"
    if len(unread):
        cause = f"has '{preview(unread[:1])}' for {unread.index[0]}, which is not a time"
    message = f"The column '{column.name}' of {source} {cause}."
    if strict and column.astype(str).str.contains(r"\d").any():
        raise InputError(f"{message} Give the time since the start, such as 4, 4 h or ZT4.")
    notes.warnings.append(f"{message} It was kept as 'time_label'.")


def _named(metadata: pd.DataFrame, name: str) -> list[str]:
    return sorted(
        (n for n in metadata.columns if str(n).strip().casefold() == name), key=lambda n: n != name
    )


def _label(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def join_sheet(
    names: Sequence[str], sheet: pd.DataFrame, source: str, notes: Notes
) -> pd.DataFrame:
    """Return the sheet's row for each sample, found by name in whichever column has the names."""
    if sheet.columns.has_duplicates:
        raise InputError(f"The columns of {source} must have different names.")
    keys = _key_columns(sheet)
    for how, match in _MATCHERS.items():
        for column, listed in keys.items():
            rows = match(names, listed)
            if (rows >= 0).all():
                metadata = sheet.drop(columns=[] if column is None else [column])
                _refuse_conflicts(metadata, listed, rows, source)
                if how:
                    example = f"{names[0]} is {listed[rows[0]]}"
                    notes.warnings.append(f"Samples were matched to {source} {how}: {example}.")
                if unused := sorted(set(listed) - {listed[row] for row in rows} - {""}):
                    notes.steps.append(f"Rows of {source} without a sample: {preview(unused)}.")
                metadata = typed_columns(metadata.iloc[rows].set_axis(pd.Index(names)))
                notes.warnings.extend(_suspect_columns(metadata, source))
                return metadata
    listed = max(keys.values(), key=lambda listed: len(set(listed) & set(names)), default=[])
    absent, spare = sorted(set(names) - set(listed)), sorted(set(listed) - set(names))
    raise InputError(
        f"{len(absent)} of the table's {len(names)} samples have no row in {source}. "
        f"Only in the table: {preview(absent, 12)}. Only in the sheet: "
        f"{preview(spare, 12) or 'none'}. Give each sample a row, under the table's name for it."
    )


def lists_all(sheet: pd.DataFrame, names: Iterable[str]) -> bool:
    """Tell whether a column of the sheet has every one of the names."""
    return any(set(names) <= set(listed) for listed in _key_columns(sheet).values())


def _key_columns(sheet: pd.DataFrame) -> dict[str | None, list[str]]:
    """List the columns that may hold the names, the likeliest first. None is the index."""
    columns = sorted(sheet.columns, key=lambda name: plain_name(name) not in SAMPLE_HEADERS)
    keys: dict[str | None, list[str]] = {}
    # Row numbers are positions, and samples are never matched by position.
    if sheet.index.name != "line" and not isinstance(sheet.index, pd.RangeIndex):
        keys[None] = [_label(name).strip() for name in sheet.index]
    named = any(plain_name(name).startswith("sample") for name in columns)
    for name in columns:
        cells = [_label(cell).strip() for cell in sheet[name]]
        # Replicates 1, 2, 3 must not stand in for the names of samples 1, 2, 3.
        if not named or plain_name(name).startswith("sample") or not "".join(cells).isdecimal():
            keys[name] = cells
    return keys


def _respelled(name: str) -> str:
    """Undo what R and file systems do to a name."""
    name = re.sub(r"^X(?=\d)", "", short_name(name))
    return re.sub(r"(?<=\w)[_. -]+(?=\w)", ".", name.casefold())


def _without_shared_ending(names: Sequence[str], listed: Sequence[str]) -> Ints:
    """Match after cutting an ending that all names of one side have, such as ``fb``."""
    for cut_table in (False, True):
        side = names if cut_table else listed
        shared = os.path.commonprefix([name[::-1] for name in side])  # noqa: RUF071
        for length in range(1, min(len(shared), 60) + 1):
            cut = [name[:-length] for name in side]
            rows = positions_by(cut, listed, str) if cut_table else positions_by(names, cut, str)
            # Cutting digits would turn sample 10 into sample 1.
            if (rows >= 0).all() and len(set(side)) > 1 and not shared[length - 1].isdigit():
                return rows
    return np.full(len(names), -1)


_MATCHERS: dict[str, Callable[[Sequence[str], Sequence[str]], Ints]] = {
    "": lambda names, listed: positions_by(names, listed, str),
    "apart from letter case, punctuation and file endings": (
        lambda names, listed: positions_by(names, listed, _respelled)
    ),
    "after removing an ending that all names share": _without_shared_ending,
}


def _refuse_conflicts(metadata: pd.DataFrame, listed: list[str], rows: Ints, source: str) -> None:
    keys = pd.Index(listed)
    distinct = keys[~pd.DataFrame(np.column_stack([listed, metadata.astype(str)])).duplicated()]
    if repeated := sorted(set(distinct[distinct.duplicated()]) & set(keys[rows])):
        raise InputError(
            f"In {source}, these samples have several rows that differ: {preview(repeated)}. "
            "Keep one row for each."
        )


def _suspect_columns(metadata: pd.DataFrame, source: str) -> Iterator[str]:
    for name in metadata:
        if pd.api.types.is_numeric_dtype(metadata[name]) or time_column(str(name)):
            continue
        levels = pd.Series(metadata[name].dropna().unique(), dtype=str)
        if len(alike := levels[levels.str.casefold().duplicated(keep=False)]):
            yield f"In {source}, '{name}' has values that differ only in case: {preview(alike)}."
        words = [level for level in levels if parse_number(level) is None]
        if 0 < 2 * len(words) < len(levels):
            yield f"In {source}, '{name}' is text and not numbers, because of: {preview(words)}."


def chosen(column: pd.Series, wanted: object) -> Bools:
    """Find the samples whose column has the wanted value, or one of a list of values."""
    mask = np.zeros(len(column), dtype=bool)
    texts = column.map(_label, na_action="ignore").astype("str")
    for value in wanted if isinstance(wanted, list | tuple | set) else [wanted]:
        text = _label(value).strip()
        hits = texts == text
        if not hits.any():
            hits = texts.str.casefold() == text.casefold()
        if not hits.any() and pd.api.types.is_numeric_dtype(column):
            number = parse_number(text)
            hits = pd.Series(np.isclose(column, np.nan if number is None else number, 1e-6, 0))
        if not hits.any():
            raise InputError(
                f"No sample has {column.name}={text}. "
                f"The values are: {preview(texts.dropna().unique(), 12)}."
            )
        mask |= hits.to_numpy()
    return mask
