"""Sample sheets: typing their columns, joining them by name, and choosing samples by them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.cells import as_text, filled_text
from exprlab._data.names import plain_name, positions_by
from exprlab._data.numbers import MISSING, find_decimal_mark, is_ambiguous, parse_number
from exprlab._data.times import time_column
from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.errors import InputError, preview

Where: TypeAlias = Mapping[str, object]
"""For each column, the value to keep, or a list of them."""

SAMPLE_HEADERS = ("sample", "samples", "sampleid", "samplename", "name", "id", "array", "run")
_ABSENT = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>"})
_ROW_NUMBERS = re.compile(r"|x1?|v1|column1|unnamed0|index|row|no|nr|none")
"""What R, pandas and spreadsheets call a column that only numbers the rows."""
_SEQUENCER_ENDING = re.compile(r"(_S\d+)?(_L\d{3})?(_R[12])?(_001)?$")
LANE = re.compile(r"[_.-]L00\d(_R[12])?(_001)?$")
_CODE = re.compile(r"0\d|[A-Za-z]|\d+E\d+$|\d{16}")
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
    if isinstance(column.dtype, pd.CategoricalDtype):  # Its owner has said that it holds labels.
        return column.mask(column.astype(str).isin(_ABSENT)).cat.remove_unused_categories()
    # Plain Python on the distinct cells, since pandas is slow on a sheet's many short columns.
    codes, distinct = pd.factorize(column.to_numpy(object))
    texts = [str(cell).strip() for cell in distinct]
    cells = [cell for cell in texts if cell not in _ABSENT]
    if (numbers := _as_numbers(cells)) is None:
        labels = [None if cell in _ABSENT else cell for cell in texts]
        return pd.Series(np.array([*labels, None], dtype=object)[codes], column.index, dtype="str")
    numeric = np.array([*(numbers.get(cell, np.nan) for cell in texts), np.nan])[codes]
    whole = ((np.abs(numeric) < 1e15) & (numeric == numeric.round())).all()
    return pd.Series(numeric.astype(np.int64) if whole else numeric, column.index)


def _as_numbers(cells: list[str]) -> dict[str, float] | None:
    """Return each cell's number, or None if they are labels."""
    mark, numbers = find_decimal_mark(cells), {}
    for cell in cells:
        number = parse_number(cell, mark or ".")
        # Codes such as 007, TRUE and 1E5 are labels.
        label = _CODE.match(cell) and cell not in MISSING
        if number is None or label or (mark is None and is_ambiguous(cell)):
            return None
        numbers[cell] = number
    return None if all(cell in MISSING for cell in cells) else numbers


def label_of(value: object) -> str:
    """Write a cell as text, and a whole number without its point."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def join_sheet(
    names: Sequence[str], sheet: pd.DataFrame, source: str, notes: Notes
) -> pd.DataFrame:
    """Return the sheet's row for each sample, found by name in whichever column has the names."""
    if sheet.columns.has_duplicates:
        raise InputError(f"The columns of {source} must have different names.")
    keys = _key_columns(sheet)
    for how, match in _MATCHERS.items():
        matched = {column: match(names, listed) for column, listed in keys.items()}
        if fitting := {column: rows for column, rows in matched.items() if (rows >= 0).all()}:
            column = _one_key(fitting, source)
            listed, rows = keys[column], fitting[column]
            metadata = sheet.drop(columns=[] if column is None else [column])
            samples = listed if match is not _by_stem else list(map(_stem, listed))
            metadata = _without_lanes(metadata, samples, rows, source, notes)
            if how:
                example = f"{names[0]} is {listed[rows[0]]}"
                notes.warnings.append(f"Samples were matched to {source} {how}: {example}.")
            if unused := sorted(set(samples) - {samples[row] for row in rows} - {""}):
                notes.steps.append(f"Rows of {source} without a sample: {preview(unused)}.")
            metadata = typed_columns(metadata.iloc[rows].set_axis(pd.Index(names)))
            notes.warnings.extend(_suspect_columns(metadata, source))
            return metadata
    listed = max(keys.values(), key=lambda listed: len(set(listed) & set(names)), default=[])
    absent, spare = sorted(set(names) - set(listed)), sorted(set(listed) - set(names))
    if len(absent) == 1 and absent[0] in sheet.columns:
        raise InputError(
            f"{source} has no header: its first row ({preview(sheet.columns)}) is already a "
            "sample. Add a row that names the columns, such as sample and group."
        )
    raise InputError(
        f"{len(absent)} of the table's {len(names)} samples have no row in {source}. "
        f"Only in the table: {preview(absent, 12)}. Only in the sheet: "
        f"{preview(spare, 12) or 'none'}. Give each sample a row, under the table's name for it."
    )


def lists_all(sheet: pd.DataFrame, names: Iterable[str]) -> bool:
    """Tell whether a column of the sheet has every one of the names."""
    wanted = set(names)
    return any(wanted <= set(listed) for listed in _key_columns(sheet).values())


def has_names(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Tell whether some cells name every sample, in any spelling that `join_sheet` accepts."""
    return len(cells) >= len(set(names)) > 1 and any(
        (match(names, cells) >= 0).all() for match in _MATCHERS.values()
    )


def _key_columns(sheet: pd.DataFrame) -> dict[str | None, list[str]]:
    """List the columns that may hold the names, the likeliest first. None is the index."""
    columns = sorted(sheet.columns, key=lambda name: plain_name(name) not in SAMPLE_HEADERS)
    keys: dict[str | None, list[str]] = {}
    # Row numbers are positions, and samples are never matched by position.
    if sheet.index.name != "line" and not isinstance(sheet.index, pd.RangeIndex):
        keys[None] = [label_of(name).strip() for name in sheet.index]
    named = any(plain_name(name).startswith("sample") for name in columns)
    for name in columns:
        cells = [label_of(cell).strip() for cell in sheet[name].tolist()]
        # Replicates 1, 2, 3 must not stand in for the names of samples 1, 2, 3.
        if not named or plain_name(name).startswith("sample") or not "".join(cells).isdecimal():
            keys[name] = cells
    counting = [list(map(str, range(start, start + len(sheet)))) for start in (0, 1)]
    others = {
        name: cells
        for name, cells in keys.items()
        if cells not in counting
        or not _ROW_NUMBERS.fullmatch(plain_name(sheet.index.name if name is None else name))
    }
    # Unnamed 1, 2, 3 are the names only in a sheet that has nothing else to tell its rows apart.
    distinct = (c for c in others.values() if len(set(c)) == len(c))
    rivals = any(not any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in c) for c in distinct)
    return others if rivals else keys


def _one_key(fitting: dict[str | None, Ints], source: str) -> str | None:
    """Choose among the columns that hold all names. If they disagree, only its name can tell."""
    named = [name for name in fitting if plain_name(name) in SAMPLE_HEADERS[:4]]
    if len(named) == 1:
        return named[0]
    if len({rows.tobytes() for rows in fitting.values()}) > 1:
        columns = preview("the index" if name is None else f"'{name}'" for name in fitting)
        raise InputError(
            f"In {source}, several columns hold the samples' names, in different orders: "
            f"{columns}. Rename the right one 'sample'."
        )
    return next(iter(fitting))


def _respelled(name: str) -> str:
    """Undo what R and file systems do to a name."""
    name = re.sub(r"^X(?=\d)", "", short_name(name))
    return re.sub(r"(?<=\w)[_. -]+(?=\w)", ".", name.casefold())


def _unpadded(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", _respelled(name))


def _stem(name: str) -> str:
    """Cut what a sequencer appends to a name, or what GEO appends to an accession."""
    name = _SEQUENCER_ENDING.sub("", short_name(name), count=1)
    return _unpadded(re.sub(r"^(GSM\d+)[_.-].*", r"\1", name))


def _by_stem(names: Sequence[str], listed: Sequence[str]) -> Ints:
    """Cut one side only, since ``liver_S1`` is not ``liver_S2``."""
    stems = list(map(_stem, names))
    # Names may share a row only as lanes, which the design then takes for one library.
    if len(set(stems)) == len({LANE.sub("", name) for name in names}):
        rows = positions_by(stems, listed, _unpadded)
        if (rows >= 0).all():
            return rows
    return positions_by(names, list(map(_stem, listed)), _unpadded)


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
    "apart from leading zeros": lambda names, listed: positions_by(names, listed, _unpadded),
    "apart from what a sequencer or GEO appended": _by_stem,
    "after removing an ending that all names share": _without_shared_ending,
}


def _without_lanes(
    metadata: pd.DataFrame, listed: list[str], rows: Ints, source: str, notes: Notes
) -> pd.DataFrame:
    """Where samples have a row for each lane or file, drop the columns that describe those."""
    same = pd.Index(listed)
    repeated = same.duplicated(keep=False) & same.isin(same[rows])
    if not repeated.any():
        return metadata
    cells = filled_text(metadata[repeated])
    varies = cells.groupby(same[repeated].to_numpy()).nunique() > 1
    lanes = []
    for name in metadata.columns[varies.any().to_numpy()]:
        # A lane differs within most samples that have several; a slip, within one.
        usual = varies[name].sum() >= max(2, len(varies) / 2)
        files = all(short_name(cell) != cell for cell in cells[name] if cell)
        if not (usual or files or re.search(r"lane|^run|flowcell", plain_name(name))):
            raise InputError(
                f"In {source}, these samples have several rows that differ: "
                f"{preview(varies.index[varies[name]])} (in '{name}'). Keep one row for each."
            )
        lanes.append(name)
    if lanes:
        notes.steps.append(
            f"{source} has several rows for a sample, as for lanes. The columns that differ "
            f"between them were left out: {preview(lanes)}."
        )
    return metadata.drop(columns=lanes)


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
    texts = as_text(column.map(label_of, na_action="ignore"))
    for value in wanted if isinstance(wanted, list | tuple | set) else [wanted]:
        text = label_of(value).strip()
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
