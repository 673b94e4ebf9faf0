"""GEO series matrices and SOFT DataSets."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice, takewhile

import pandas as pd

from exprlab._data.numbers import DecimalMark
from exprlab._data.samples import Notes, typed_columns
from exprlab._data.scale import BITS_PER_UNIT, infer_scale
from exprlab._data.times import time_column
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.grid import Grid, Row, delimited
from exprlab.io.tables.headers import times_from_names
from exprlab.io.tables.shape import fixed_shape
from exprlab.io.tables.table import read_table
from exprlab.io.tables.time_columns import TimeChoice, with_times
from exprlab.io.text import TextFile, first_text

SERIES_MATRIX = re.compile(r'\s*"?!(series|sample)_\w+"?[\t,;\r\n]', re.IGNORECASE)
SOFT = re.compile(r"\s*\^(database|dataset|series|sample|platform)\b", re.IGNORECASE)

_MAX_HEADER_ROWS = 100_000
_SCALES = {"log2 ratio": "log2", "log10 ratio": "log10", "log e ratio": "ln", "log ratio": "log"}
_NOT_A_COURSE = re.compile(
    r"title|source|rep|individual|batch|subject|animal|mouse|sample|time|clock|\bage\b"
    r"|^(label|description)"
)
_LOG = re.compile(
    r"\b(?:log[ _(-]*(?:base[ -]*)?(?P<base>2|10|e)(?![\d.]\d|\d|[a-z]{3})"
    r"|ln\b|natural log|base[ -](?P<first>2|10) log)"
    r"(?![\s)(-]*(?:of )?(?:the )?(?:adjusted )?(?:[pq][ .-]?val|fdr|fc\b|fold))"
)
"""A base of logarithms, other than that of p-values or fold changes computed afterwards."""
_IF_VARIED = ("organism", "label", "description", "molecule", "platform")
"""Lines that every record has. They are kept only if they tell samples apart."""
_OUTCOME = re.compile(r"event|status|censor|surviv|death|dead|relapse|recurr")


def read_series_matrix(file: TextFile, decimal: DecimalMark | None) -> RawTable:
    """Read a series matrix, with its samples' titles and characteristics."""
    grid = delimited(file, "\t" if "\t" in first_text(file.path) else None)
    lines = [grid.texts(row) for row in _preamble(grid)]
    table = _Table(grid)
    if len(list(islice(table.grid.rows(), 2))) < 2:
        raise _empty_table(grid.name, lines, complete=table.ended)
    raw = table.read(decimal, n_annotation=0, needs_end=True)
    names = list(raw.values.columns)
    about = [(key.lower(), cells) for key, *cells in lines if key.lower().startswith("!sample_")]
    listed = next((cells for key, cells in about if key == "!sample_geo_accession"), names)
    metadata = _characteristics(about, listed)
    said = {key: " ".join(dict.fromkeys(cells)) for key, cells in about}
    processing = [c for key, cells in about if key == "!sample_data_processing" for c in set(cells)]
    kinds = " ".join(c for key, *cells in lines if key.lower() == "!series_type" for c in cells)
    arrayed = ("array" in kinds or said.get("!sample_type") == "RNA") and "sequencing" not in kinds
    raw = _with_metadata(raw, metadata, "GEO series matrix")
    return _as_processed(raw, " ".join(processing), arrayed=arrayed)


def read_soft(file: TextFile, decimal: DecimalMark | None) -> RawTable:
    """Read a DataSet in the old or the new layout, with its subsets as metadata."""
    grid = delimited(file, "\t")
    entries = []
    for row in _preamble(grid):
        key, _, value = str(row.content).partition("=")
        entries.append((key.strip(), value.strip()))
    stated = {key.lower(): value for key, value in entries}
    if "^dataset" not in stated:
        raise InputError(
            f"{grid.name} is a SOFT file, but not of a DataSet (GDS), so it has no table of all "
            "samples. Use the series matrix file from the same GEO record."
        )
    raw = _Table(grid).read(decimal, n_annotation=1, needs_end="!dataset_table_begin" in stated)
    scale = _SCALES.get(stated.get("!dataset_value_type", "").lower())
    technology = stated.get("!dataset_platform_technology_type", "")
    arrayed = bool(re.search("oligonucleotide|spotted", technology))
    raw = _with_metadata(raw, _subsets(entries), "GEO DataSet")
    return replace(raw, scale=scale, hint="intensities" if arrayed else None)


def _as_processed(raw: RawTable, processing: str, *, arrayed: bool) -> RawTable:
    """Take the scale from the submitter's prose, where it names one base that the values fit."""
    bases = {found["base"] or found["first"] for found in _LOG.finditer(processing.lower())}
    scales = {{"2": "log2", "10": "log10"}.get(base, "ln") for base in bases}
    scale = scales.pop() if len(scales) == 1 else None
    # No scanner or library reaches 2²⁵, so larger logs are of another base.
    fits = scale and raw.values.abs().max().max() * BITS_PER_UNIT[scale] <= 25
    if fits and infer_scale(raw.values.to_numpy()) in ("log2", "unknown"):
        raw.notes.steps.append(f"The record says that the values are {scale}.")
        return replace(raw, scale=scale)
    # Prose mentions Ct on the way to other measures too, so the values must lie where cycles do.
    if re.search(r"\bC[tq] values", processing) and raw.values.median().median() > 15:
        return replace(raw, label=processing)
    return replace(raw, hint="intensities" if arrayed else None)


def _is_marked(row: Row) -> bool:
    return str(row.content).lstrip('"').startswith(("!", "^", "#"))


def _preamble(grid: Grid) -> list[Row]:
    return list(islice(takewhile(_is_marked, grid.rows()), _MAX_HEADER_ROWS))


class _Table:
    """The table that follows the marked lines, and whether its end mark has been met."""

    def __init__(self, whole: Grid) -> None:
        self.ended = False
        self.whole = whole
        self.grid = whole.section(lambda row: not _is_marked(row), self._ends)

    def _ends(self, row: Row) -> bool:
        self.ended = bool(re.match(r'"?!\w+_table_end', str(row.content), re.IGNORECASE))
        return self.ended

    def read(self, decimal: DecimalMark | None, *, n_annotation: int, needs_end: bool) -> RawTable:
        first = next(self.grid.rows(), None)
        if first is None:
            raise InputError(f"{self.grid.name} ends before its table. Fetch it again.")
        header = self.grid.texts(first)
        values = [p for p, name in enumerate(header) if p and re.fullmatch(r"GSM\d+", name)]
        if len(values) == 0 or not n_annotation:
            values = [p for p, name in enumerate(header) if p > n_annotation and name]
        raw = read_table(self.grid, fixed_shape(self.grid, first, values), Notes(), decimal=decimal)
        if needs_end and not self.ended:
            raise InputError(
                f"{self.grid.name} is truncated: its table stops at {raw.values.index[-1]}, "
                "without the line that marks its end. Fetch it again."
            )
        if sum(_is_marked(row) and "_table_begin" in row.content for row in self.whole.rows()) > 1:
            raise InputError(
                f"{self.grid.name} holds several tables, as of two platforms whose files were "
                "joined. Their values are not comparable: read each file on its own."
            )
        return raw


def _empty_table(name: str, lines: list[list[str]], *, complete: bool) -> InputError:
    if not complete:
        return InputError(f"{name} is truncated: it ends before its table. Fetch it again.")
    files: dict[str, list[str]] = {"series": [], "sample": []}
    for key, *cells in lines:
        if found := re.match(r"!(series|sample)_supplementary_file", key.lower()):
            files[found[1]] += [c.rsplit("/", 1)[-1] for c in cells if c not in ("", "NONE")]
    listed = files["series"] or files["sample"]
    remedy = "Look for them among the supplementary files of its GEO record."
    if listed:
        remedy = f"Use a supplementary file of its GEO record instead: {', '.join(listed[:8])}."
    return InputError(
        f"{name} has an empty table: GEO does not put sequencing results in the matrix. {remedy}"
    )


def _characteristics(
    about: list[tuple[str, list[str]]], names: list[str]
) -> dict[str, dict[str, str]]:
    """Gather metadata by their own labels, since one line may hold different ones."""
    metadata: dict[str, dict[str, str]] = defaultdict(dict)
    for key, cells in about:
        kinds = "|".join(["title", "source", "characteristics", *_IF_VARIED])
        found = re.fullmatch(rf"!sample_({kinds})(?:_name|_id)?(?:_ch(\d))?", key)
        if not found or (found[1] in _IF_VARIED and len(set(cells)) < 2):
            continue
        for name, cell in zip(names, cells, strict=False):
            label, colon, value = cell.partition(":")
            if found[1] != "characteristics" or not colon:
                label, value = found[1], cell
            known = metadata[label.strip().lower() + ("" if found[2] in (None, "1") else " (ch2)")]
            if name and value.strip():
                known[name] = "; ".join(filter(None, [known.get(name), value.strip()]))
    return metadata


def _subsets(entries: list[tuple[str, str]]) -> dict[str, dict[str, str]]:
    metadata: dict[str, dict[str, str]] = defaultdict(dict)
    subsets: list[dict[str, str]] = [{}]
    for key, value in entries:
        if key.startswith("^"):
            subsets.append({})
        elif key.startswith("#GSM"):
            metadata["title"][key[1:]] = re.sub(r"^Value for GSM\d+: |; src:.*", "", value)
        subsets[-1][key.lower().removeprefix("!subset_")] = value
    for subset in subsets:
        for name in subset.get("sample_id", "").split(",") if "type" in subset else ():
            metadata[subset["type"]][name.strip()] = subset.get("description", "")
    return metadata


def _with_metadata(raw: RawTable, found: dict[str, dict[str, str]], kind: str) -> RawTable:
    names = list(raw.values.columns)
    columns = {label: [cells.get(name, "") for name in names] for label, cells in found.items()}
    metadata = pd.DataFrame({label: cells for label, cells in columns.items() if any(cells)}, names)
    timed, _ = with_times(typed_columns(metadata), "GEO", Notes(), TimeChoice())
    times = timed.get("time")
    if times is not None and not _is_course(times, metadata):
        metadata, times = (
            metadata.rename(columns=lambda n: f"{n}_label" if time_column(n) else n),
            None,
        )
    titles = metadata["title"].tolist() if "title" in metadata else None
    titled = times_from_names(titles or [])
    if not titled.axis and "description" in metadata:
        described = times_from_names(metadata["description"].tolist())
        if described.axis and described.axis.unit:
            titles, titled = metadata["description"].tolist(), described
    if times is None and titled.axis and len(set(titled.series)) == 1:
        times = pd.Series(titled.axis.times, names)
    if times is not None and "series" not in metadata and (parts := _courses(metadata, times)):
        metadata["series"] = metadata[parts].agg("_".join, axis="columns")
        raw.notes.steps.append(f"The time courses are told apart by: {preview(parts)}.")
    return replace(raw, samples=metadata, titles=titles, format=kind)


def _is_course(times: pd.Series, metadata: pd.DataFrame) -> bool:
    """One time for all describes the protocol, and one for each patient is their survival."""
    survival = any(map(_OUTCOME.search, metadata.columns)) and times.nunique() > len(times) / 2
    return times.nunique() >= 2 and not survival


def _courses(metadata: pd.DataFrame, times: pd.Series) -> list[str]:
    """Find the metadata that split the samples into groups with time courses of their own."""
    return [
        label
        for label in metadata.columns
        if not _NOT_A_COURSE.search(label)
        and (times.groupby(metadata[label].to_numpy()).nunique() >= 2).sum() >= 2
        and metadata[label].nunique() <= len(metadata) / 2
    ]
