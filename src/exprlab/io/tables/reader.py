"""Read an expression table, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from exprlab._data.collapse import collapse as collapse_rows
from exprlab._data.expression import Expression
from exprlab._data.numbers import DecimalMark
from exprlab._data.options import CollapseRule
from exprlab._data.provenance import InputFile
from exprlab._data.samples import SAMPLE_HEADERS, Where, lists_all
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import documented_by
from exprlab.io.records import read_records, records_of
from exprlab.io.tables.annotation import annotate, read_annotation, rename_genes
from exprlab.io.tables.assembly import Draft, finish
from exprlab.io.tables.formats import Hints, read_draft
from exprlab.io.tables.gct import CLS, read_cls
from exprlab.io.tables.options import Reading
from exprlab.io.tables.workbook import is_workbook, sheet_grid, sheet_names
from exprlab.io.text import PathName, first_bytes, first_text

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
        The file. Text may be compressed.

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
        hints = Hints(sheet, layer, _MARKS[decimal], samples_in_rows)
        draft, facts = _with_samples(path, hints, samples)
        data = finish(draft, sheet=facts, where=where, scale=scale)
    except MemoryError as error:
        raise InputError(f"{path} does not fit in the memory. Use a part of it.") from error
    data = data.with_roles(subject=subject, factors=options.factors, ignore=options.ignore)
    files = [path, *draft.notes.files]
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
) -> tuple[Draft, pd.DataFrame | None]:
    """Read the table and its sheet, each of which can tell how the other is to be read."""
    draft = read_draft(path, hints)
    if samples is None and draft.format.startswith("GCT"):
        companion = Path(path).with_name(Path(path).name.removesuffix(".gz")).with_suffix(".cls")
        samples = companion if companion.is_file() else None
    if samples is None:
        return draft, None
    if isinstance(samples, pd.DataFrame):
        facts = samples
    elif CLS.match(first_text(samples)):
        return _with_classes(draft, samples), None
    else:
        facts = _read_sheet(samples, list(draft.values.columns))
    plain = draft.format in ("table", "workbook") and len(draft.values) > 1
    if (
        plain
        and not lists_all(facts, draft.values.columns)
        and lists_all(facts, draft.values.index)
    ):
        draft = read_draft(path, replace(hints, samples_in_rows=True))
    if not isinstance(samples, pd.DataFrame):
        draft.notes.files.append(str(samples))
    return draft, facts


def _with_classes(draft: Draft, path: PathName) -> Draft:
    classes = read_cls(path, draft.values.shape[1])
    own = draft.samples.drop(columns=classes.columns, errors="ignore").reset_index(drop=True)
    draft.notes.steps.append(f"Classes were read from {path}, in the order of the columns.")
    draft.notes.files.append(str(path))
    return replace(draft, samples=classes.join(own))


def _read_sheet(path: PathName, samples: list[str]) -> pd.DataFrame:
    """Read a sample sheet. In a workbook, it is the first sheet that lists the samples."""
    for name in sheet_names(path) if is_workbook(first_bytes(path)) else []:
        try:
            facts = records_of(sheet_grid(path, name), expect=SAMPLE_HEADERS)
        except InputError:
            continue
        if lists_all(facts, samples):
            return facts
    return read_records(path, expect=SAMPLE_HEADERS)
