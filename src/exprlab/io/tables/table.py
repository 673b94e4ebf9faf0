"""An expression table in delimited text or a sheet, whatever wrote it."""

from dataclasses import replace
from itertools import compress, count

import numpy as np
import pandas as pd

from exprlab._data.names import is_identifier_header, matching, plain_name
from exprlab._data.numbers import DecimalMark, parse_number
from exprlab._data.samples import Notes, typed_columns
from exprlab._data.scale import Hint
from exprlab._data.times import time_column
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.body import Body, read_body
from exprlab.io.tables.grid import Grid
from exprlab.io.tables.layouts import from_long_layout, samples_from_rows, without_summaries
from exprlab.io.tables.shape import Shape

_TOOLS = {"__no_feature": "HTSeq counts", "_empty": "DEXSeq counts", "N_unmapped": "STAR counts"}
_NOT_A_GENE = (
    r"(?=(?i:[_nagctsm]))(?:(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|_(ambiguous(_readpair_position)?|empty|lowaqual|notaligned)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|(?i:((grand|column) )?(totals?|sum|mean|average)( (reads|counts|of .*))?:?))"
)


def read_table(
    grid: Grid,
    shape: Shape,
    notes: Notes,
    *,
    decimal: DecimalMark | None = None,
    expected_rows: int | None = None,
    found: bool = False,
) -> RawTable:
    """Read a table of a known shape, and leave out the rows that are no genes.

    A shape that was ``found``, and not given by the format, may also be long or hold summaries.
    """
    body = read_body(grid, shape, notes, decimal)
    if expected_rows not in (None, len(body.lines)):
        raise InputError(
            f"{grid.name} states {expected_rows:,} rows, but has {len(body.lines):,}. It may be "
            "truncated; if rows were changed on purpose, correct the number."
        )
    names = [shape.header[place] for place in shape.values]
    metadata = pd.DataFrame(index=range(len(body.lines)))
    for place in shape.annotation:
        name = shape.header[place] or ("" if shape.in_rows else f"column {place + 1}")
        metadata[f"{name} ({place + 1})" if name in metadata else name] = body.texts[place]
    hint: Hint = "ct" if body.met_cycles else None
    if found and (long := _pivoted(grid, shape, body, metadata, notes)):
        return replace(long, hint=hint)
    if shape.in_rows:
        return replace(_turned(body, names, metadata, notes), hint=hint, label=shape.title)
    identifiers = body.texts[shape.identifier or 0]
    if not any(identifiers):
        raise InputError(f"{grid.name}: the column of identifiers is empty. Name each gene.")
    genes = _gene_rows(identifiers, body.matrix, shape, notes)
    if not genes.any():
        raise InputError(f"{grid.name} has no genes, only: {preview(identifiers)}.")
    labels = identifiers
    if not all(identifiers):
        labels = [name or f"line {line}" for name, line in zip(labels, body.lines, strict=True)]
        if unnamed := [labels[row] for row in np.flatnonzero(genes) if not identifiers[row]]:
            notes.warnings.append(
                f"Rows without an identifier are named by place: {preview(unnamed)}."
            )
    # Summary rows come last, where leaving them out needs no copy.
    kept = slice(int(genes.sum())) if genes[: genes.sum()].all() else genes
    values = pd.DataFrame(body.matrix[kept], pd.Index(labels)[kept], names, copy=False)
    ends = identifiers[:1] + identifiers[-9:]
    raw = RawTable(
        values=values,
        samples=_header_metadata(shape, names),
        genes=annotation_types(metadata.iloc[kept]),
        format=next((_TOOLS[name] for name in ends if name in _TOOLS), "table"),
        label=f"{shape.title} {shape.header[shape.identifier or 0]}",
        hint=hint,
        notes=notes,
    )
    return without_summaries(raw) if found else raw


def _pivoted(
    grid: Grid, shape: Shape, body: Body, texts: pd.DataFrame, notes: Notes
) -> RawTable | None:
    if len(shape.values) > 12:
        return None
    if shape.identifier is not None:
        names = body.texts[shape.identifier]
        if len(set(names)) == len(names) and shape.header[shape.identifier]:
            return None
        texts = pd.concat([pd.Series(names, name=shape.header[shape.identifier]), texts], axis=1)
    values = pd.DataFrame(body.matrix, columns=[shape.header[place] for place in shape.values])
    long = from_long_layout(pd.concat([texts, values], axis=1), grid.name, notes)
    return long and replace(long, genes=annotation_types(long.genes))


def annotation_types(metadata: pd.DataFrame) -> pd.DataFrame:
    """Make numbers of columns such as ``Length``. Identifiers stay text."""
    names = [name for name in metadata.columns if not is_identifier_header(name)]
    typed = typed_columns(metadata[[name for name in names if not name.lower().endswith("id")]])
    return pd.DataFrame(
        {name: typed.get(name, metadata[name]) for name in metadata}, index=metadata.index
    )


def _header_metadata(shape: Shape, names: list[str]) -> pd.DataFrame:
    metadata = pd.DataFrame(
        {n: [row[p] for p in shape.values] for n, row in shape.metadata.items()}
    )
    # Under groups, the same times are several time courses and not replicates.
    if len(set(names)) < len(names) and not any(
        plain_name(name) == "series" for name in metadata.columns
    ):
        groups = [
            name
            for name in metadata.columns
            if metadata[name].nunique() > 1 and not time_column(name)
        ]
        if groups and not metadata[groups[0]].str.fullmatch(r"(?i)(rep\w*)?\W*\d+").all():
            metadata["series"] = metadata[groups[0]]
    return metadata


def _gene_rows(identifiers: list[str], matrix: Floats, shape: Shape, notes: Notes) -> Bools:
    corner = shape.header[shape.identifier or 0]
    header = [parse_number(shape.header[place]) for place in shape.values]
    genes, blank = np.ones(len(identifiers), dtype=bool), []
    summaries = set(matching(_NOT_A_GENE, identifiers))
    for row in compress(count(), map({"", corner, *summaries}.__contains__, identifiers)):
        name = identifiers[row]
        repeated = name == corner and matrix[row].tolist() == header  # Two files were joined.
        genes[row] = name not in summaries and not repeated
        blank += [row] if not name and np.isnan(matrix[row]).all() else []
    if genes[-1] and _is_total(matrix):
        genes[-1] = False
    if not genes.all():
        left_out = preview(identifiers[row] or "the sums" for row in np.flatnonzero(~genes))
        notes.warnings.append(f"Rows that are not genes were left out: {left_out}.")
    genes[blank] = False
    return genes


def _is_total(matrix: Floats) -> bool:
    """Tell whether the last row is the sum of the others, whatever it is called."""
    if len(matrix) < 4 or matrix.shape[1] < 2 or np.count_nonzero(matrix[:-1, 0]) < 3:
        return False
    with np.errstate(all="ignore"):
        sums = (np.nansum(column[:-1]) for column in matrix.T)
        pairs = zip(sums, matrix[-1], strict=True)
        return all(last != 0 and abs(total - last) <= 1e-5 * abs(last) for total, last in pairs)


def _turned(body: Body, genes: list[str], metadata: pd.DataFrame, notes: Notes) -> RawTable:
    timing = [name for name in metadata.columns if time_column(name)]
    if timing and not any(plain_name(name) == "series" for name in metadata.columns):
        # Blank lines part the time courses, if each starts at the same time.
        starts = np.diff(body.lines, prepend=-1) > 1
        if starts.sum() > 1 and metadata[timing[0]][starts].nunique() == 1 and not starts.all():
            metadata["series"] = np.cumsum(starts).astype(str)
    raw = RawTable(values=pd.DataFrame(body.matrix, columns=genes, copy=False), notes=notes)
    return samples_from_rows(replace(raw, genes=metadata))
