"""Read an expression table, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product, zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from exprlab._data.cells import filled_text
from exprlab._data.collapse import collapse as collapse_rows
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.names import plain_name
from exprlab._data.numbers import MISSING, DecimalMark
from exprlab._data.options import CollapseRule
from exprlab._data.provenance import InputFile
from exprlab._data.samples import SAMPLE_HEADERS, Where, has_names, lists_all
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab.io.records import find_column, open_grid, records_of
from exprlab.io.tables.assembly import RawTable, assemble
from exprlab.io.tables.formats import Hints, read_raw
from exprlab.io.tables.gct import CLS, read_cls
from exprlab.io.tables.grid import Grid, Row
from exprlab.io.tables.options import Reading
from exprlab.io.tables.table import annotation_types
from exprlab.io.tables.time_columns import TimeChoice
from exprlab.io.tables.workbook import is_workbook, sheet_grid, sheet_names
from exprlab.io.text import PathName, first_bytes, first_text

_MAX_TURNED_ROWS = 100
"""A longer sheet with a column for each sample holds genes."""
_MARKS: dict[str | None, DecimalMark | None] = {None: None, "point": ".", "comma": ","}


@documented_by(Reading)
def read(
    path: PathName,
    *,
    samples: PathName | pd.DataFrame | None = None,
    where: Where | None = None,
    scale: str | None = None,
    time: str | None = None,
    subject: str | None = None,
    factors: Sequence[str] = (),
    ignore: Sequence[str] = (),
    sheet: str | int | None = None,
    layer: str | None = None,
    annotation: PathName | pd.DataFrame | None = None,
    collapse: bool | CollapseRule = False,
    collapse_by: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    samples_in_rows: bool = False,
) -> Expression:
    """Read an expression table, telling its format from its content.

    The formats are delimited text, workbooks, GEO series matrices and DataSets, GCT, PCL and CDT,
    the tables of counting tools, h5ad, and scanner files. What was assumed is recorded in
    ``provenance``; a file with two possible readings is refused. In R, this is the work of
    ``read.delim``, ``readxl``, ``GEOquery`` and limma's ``read.maimages``.

    Parameters
    ----------
    path
        The file, or a folder with a file of counts for each sample. Text may be compressed.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "liver.csv"
    >>> _ = path.write_text("gene;ZT0;ZT8;ZT16\\nDbp;-1,5;2,25;0,5\\n")
    >>> liver = read(path)
    >>> liver.values.loc["Dbp"].tolist(), liver.samples["time"].tolist(), liver.scale
    ([-1.5, 2.25, 0.5], [0.0, 8.0, 16.0], 'log2')
    """
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise InputError(f"Expected a path, not {type(path).__name__}. Use exprlab.as_expression.")
    options = Reading.of(locals())
    try:
        listed = None if isinstance(samples, pd.DataFrame) else samples
        hints = Hints(sheet, layer, _MARKS[decimal], samples_in_rows, listed)
        raw, metadata = _with_samples(path, hints, samples)
        raw = replace(raw, label=f"{raw.label} {Path(path).name}")
        timing = TimeChoice(time, options.ignore)
        data = assemble(raw, sheet=metadata, where=where, scale=scale, timing=timing)
    except MemoryError as error:
        raise InputError(f"{path} does not fit in the memory. Use a part of it.") from error
    data = data.with_roles(subject=subject, factors=options.factors, ignore=options.ignore)
    files = [*([] if Path(path).is_dir() else [path]), *raw.notes.files]
    if isinstance(annotation, pd.DataFrame):
        data = annotate(data, annotation)
    elif annotation is not None:
        data = annotate(data, read_annotation(annotation))
        files.append(annotation)
    if collapse_by is not None:
        data = rename_genes(data, collapse_by)
    if collapse or collapse_by is not None:
        data = collapse_rows(data, "auto" if isinstance(collapse, bool) else collapse)
    return replace(data, provenance=data.provenance.add(inputs=map(InputFile.of, files)))


def _with_samples(
    path: PathName, hints: Hints, samples: PathName | pd.DataFrame | None
) -> tuple[RawTable, pd.DataFrame | None]:
    """Read the table and its sheet, each of which can tell how the other is to be read."""
    raw = read_raw(path, hints)
    if samples is None and raw.format.startswith("GCT"):
        companion = Path(path).with_name(Path(path).name.removesuffix(".gz")).with_suffix(".cls")
        samples = companion if companion.is_file() else None
    if samples is None:
        return raw, None
    if isinstance(samples, pd.DataFrame):
        metadata = samples
    elif not is_workbook(first_bytes(samples)) and CLS.match(first_text(samples)):
        return _with_classes(raw, samples), None
    else:
        metadata = _read_sheet(samples, list(raw.values.columns))
    plain = raw.format in ("table", "workbook") and len(raw.values) > 1
    if (
        plain
        and not lists_all(metadata, raw.values.columns)
        and lists_all(metadata, raw.values.index)
    ):
        raw = read_raw(path, replace(hints, samples_in_rows=True))
    if not isinstance(samples, pd.DataFrame):
        raw.notes.files.append(str(samples))
    return raw, metadata


def _with_classes(raw: RawTable, path: PathName) -> RawTable:
    classes = read_cls(path, raw.values.shape[1])
    own = raw.samples.drop(columns=classes.columns, errors="ignore").reset_index(drop=True)
    raw.notes.steps.append(f"Classes were read from {path}, in the order of the columns.")
    raw.notes.files.append(str(path))
    return replace(raw, samples=classes.join(own))


def _read_sheet(path: PathName, samples: list[str]) -> pd.DataFrame:
    """Read a sample sheet. In a workbook, it is the first sheet that lists the samples."""
    names = sheet_names(path) if is_workbook(first_bytes(path)) else []
    # The table itself has the names along a row, so a sheet is turned only as a last resort.
    for turn, name in product((False, True), names):
        grid = sheet_grid(path, name)
        try:
            metadata = records_of(_upright(grid, samples) if turn else grid, expect=SAMPLE_HEADERS)
        except InputError:
            continue
        if lists_all(metadata, samples):
            return metadata
    return records_of(_upright(open_grid(path), samples), expect=SAMPLE_HEADERS)


def _upright(grid: Grid, samples: list[str]) -> Grid:
    """Turn a sheet that has the samples' names along a row."""
    head = grid.head()
    width = next((len(cells) for _, cells in head[:20] if has_names(cells, samples)), 0)
    columns = zip_longest(*(cells for _, cells in head), fillvalue="")
    if (
        not width
        or len(head) > _MAX_TURNED_ROWS
        or any(has_names(cells, samples) for cells in columns)
    ):
        return grid
    rows = [cells for row in grid.rows() if sum(map(bool, cells := grid.texts(row))) > 1]
    width = max(map(len, rows))
    if len(rows[0]) == width - 1:  # R leaves out the corner cell.
        rows[0].insert(0, "")
    turned = [Row(n, [*cells]) for n, cells in enumerate(zip_longest(*rows, fillvalue=""), start=1)]
    return replace(grid, rows=lambda: (row for row in turned if any(row.content)), n_rows=width)


def read_annotation(path: PathName) -> pd.DataFrame:
    """Read a table of annotation, such as GEO's for a platform, past any marked lines."""
    grid = open_grid(path)
    if grid.separator and str(next(grid.rows(), (0, ""))[1]).startswith(("^", "!")):
        grid = open_grid(path, "\t").section(
            lambda row: not str(row.content).startswith(("^", "!", "#")),
            lambda row: str(row.content).startswith("!"),
        )
    return records_of(grid, expect=("id", "gene", "gene id", "probe", "probe set id", "symbol"))


def annotate(data: Expression, table: pd.DataFrame) -> Expression:
    """Add a table's columns to ``genes``, joined by the column that shares the most identifiers."""
    source = str(table.attrs.get("source", "the annotation"))
    if table.index.name != "line" and not isinstance(table.index, pd.RangeIndex):
        table = table.reset_index(allow_duplicates=True)
    table = filled_text(table.loc[:, ~table.columns.duplicated()].rename(columns=str))
    if table.shape[1] < 2:
        raise InputError(f"{source} needs a column of identifiers and at least one of annotation.")
    names = data.values.index
    spellings = {gene.casefold().partition(".")[0] for gene in names}
    # Only a rough count chooses the column, since platforms have dozens of long ones.
    shared = {
        name: len(spellings & {cell.casefold().partition(".")[0] for cell in table[name].tolist()})
        for name in table.columns
    }
    key = max(shared, key=shared.__getitem__)
    match = GeneIndex(table[key]).find(names, sources=("the table", source))
    rows = np.full(len(names), -1)
    rows[match.left] = match.right
    added = table.drop(columns=key).reset_index(drop=True).reindex(rows).fillna("")
    added = annotation_types(added.reset_index(drop=True))
    kept = data.genes.drop(columns=added.columns, errors="ignore").reset_index(drop=True)
    warnings = []
    distinct = table.drop_duplicates()[key]
    if len(several := distinct[distinct.duplicated() & distinct.isin(names)].unique()):
        warnings.append(f"{source} has several rows for {preview(several)}; the first was used.")
    if 2 * len(match.left) < len(names):
        warnings.append(f"Most genes are not in {source}, such as {preview(match.missing)}.")
    annotated = replace(data, genes=kept.join(added).set_axis(names))
    return annotated.noted(steps=[match.step], warnings=warnings)


def rename_genes(data: Expression, column: str) -> Expression:
    """Name the rows by a column of annotation. Those without a value there keep their name."""
    found = find_column(data.genes, column)
    if found is None:
        known = preview(data.genes.columns, 12) or f"none; give a table with {flag('annotation')}"
        raise InputError(f"The genes have no annotation '{column}'. Known: {known}.")
    labels = filled_text(data.genes[found]).to_numpy(dtype=object)
    absent = np.array([label in MISSING or not plain_name(label) for label in labels])
    absent &= labels != "nan"  # A gene of the fly.
    names = pd.Index(np.where(absent, data.values.index, labels))
    genes = data.genes.drop(columns=found).assign(original_id=data.values.index)
    renamed = replace(data, values=data.values.set_axis(names), genes=genes.set_axis(names))
    step = f"Rows were named by '{found}'; {absent.sum():,} without one kept their identifier."
    return renamed.noted(steps=[step])
