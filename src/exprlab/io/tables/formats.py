"""Tell a file's format by its content, and hand it to its reader."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from exprlab._data.numbers import DecimalMark
from exprlab._data.samples import Notes
from exprlab._data.spots import Spots
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.io import arrays as scanner
from exprlab.io.tables import gct, geo, h5ad
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.counts import as_counting_tool
from exprlab.io.tables.grid import delimited
from exprlab.io.tables.shape import NAMED_AFTER_FILE, find_shape
from exprlab.io.tables.table import read_table
from exprlab.io.tables.targets import Targets, find_targets, folder_targets
from exprlab.io.tables.workbook import (
    choose_sheet,
    has_uncomputed_formulas,
    is_workbook,
    sheet_grid,
    sheet_names,
)
from exprlab.io.text import PathName, TextFile, first_bytes, first_text

_NAMED_FORMATS = (
    (geo.SERIES_MATRIX, geo.read_series_matrix),
    (geo.SOFT, geo.read_soft),
    (gct.GCT, gct.read_gct),
    (gct.STANFORD, gct.read_stanford),
)
_OTHER_FILES = {
    b"%%MatrixMarket": "a Matrix Market file. Save it with its names as h5ad",
    b"%PDF": "a PDF. Fetch the table as text or a workbook",
    b"RDX": "an R data file. Export the table with write.csv",
    b"X\n\0\0": "an R data file. Export the table with write.csv",
    b"[CEL]": "an Affymetrix CEL file. Use the table that RMA makes of it",
    b"<!DOCTYPE": "a web page, perhaps from a failed download. Fetch the table again",
    b"<html": "a web page, perhaps from a failed download. Fetch the table again",
}


@dataclass(frozen=True)
class Hints:
    """What the user has said about the file."""

    sheet: str | int | None = None
    layer: str | None = None
    decimal: DecimalMark | None = None
    samples_in_rows: bool = False
    samples: PathName | None = None


def read_raw(path: PathName, hints: Hints) -> RawTable:
    """Read a file of any known format."""
    if Path(path).is_dir():
        return _joined_samples(folder_targets(path, hints.samples), hints)
    start = first_bytes(path)
    for signature, kind in _OTHER_FILES.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {kind}.")
    if hints.sheet is not None and not is_workbook(start):
        raise InputError(
            f"{path} is not a workbook, so it has no sheets. Leave out {flag('sheet')}."
        )
    if hints.layer is not None and not start.startswith(h5ad.HDF5):
        raise InputError(
            f"{path} is not an h5ad file, so it has no layers. Leave out {flag('layer')}."
        )
    if is_workbook(start) or start.startswith(h5ad.HDF5):
        with Path(path).open("rb") as stream:
            if stream.read(4) != start[:4]:
                raise InputError(f"{path} is a compressed workbook or h5ad file. Unpack it first.")
    if start.startswith(h5ad.HDF5):
        _refuse_hints(path, hints, "an h5ad file")
        return h5ad.read_h5ad(path, hints.layer)
    text = "" if is_workbook(start) else first_text(path)
    for pattern, reader in _NAMED_FORMATS:
        if pattern.match(text):
            _refuse_hints(path, replace(hints, decimal=None), "a format with genes in rows")
            return reader(TextFile.open(path), hints.decimal)
    if scanner.is_spots_file(path):
        _refuse_hints(path, hints, "from a scanner")
        return _from_spots(scanner.read_spots(path))
    if gct.CLS.match(text):
        raise InputError(f"{path} is a CLS file. Give it as {flag('samples')}, with its GCT file.")
    if text.lstrip('"').startswith("ATF") and "ArrayList" in text:
        raise InputError(f"{path} is a GAL file, which only names spots. Open a scanner file.")
    if hints.sheet is None and (targets := find_targets(path)):
        return _joined_samples(targets, hints)
    return _read_plain(path, hints)


def _refuse_hints(path: PathName, hints: Hints, kind: str) -> None:
    """Refuse an option that this kind of file would ignore."""
    if hints.samples_in_rows or hints.decimal:
        option = flag("samples_in_rows" if hints.samples_in_rows else "decimal")
        raise InputError(f"{path} is {kind}, so {option} does not apply. Leave it out.")


def _read_plain(path: PathName, hints: Hints) -> RawTable:
    if is_workbook(first_bytes(path)):
        return as_counting_tool(_read_workbook(path, hints), path)
    grid, notes = delimited(TextFile.open(path)), Notes()
    shape = find_shape(grid, notes, in_rows=hints.samples_in_rows)
    return as_counting_tool(read_table(grid, shape, notes, decimal=hints.decimal, found=True), path)


def _read_workbook(path: PathName, hints: Hints) -> RawTable:
    """Read the chosen sheet, or else the first that has a table of numbers."""
    names = sheet_names(path)
    failures = []
    for name in names if hints.sheet is None else [choose_sheet(names, hints.sheet, path)]:
        grid, notes = sheet_grid(path, name), Notes()
        try:
            shape = find_shape(grid, notes, in_rows=hints.samples_in_rows)
        except InputError as error:
            failures.append((grid.n_rows, error))
            continue
        if failures and max(size for size, _ in failures) > grid.n_rows:
            continue  # The fault of a larger sheet is not hidden by reading a smaller one.
        if hints.sheet is None and len(names) > 1:
            others = preview((other for other in names if other != name), 12)
            notes.warnings.append(
                f"Sheet '{name}' was read. Give {flag('sheet')} for another: {others}."
            )
        raw = read_table(grid, shape, notes, decimal=hints.decimal, found=True)
        if raw.values.isna().any(axis=None) and has_uncomputed_formulas(path):
            notes.warnings.append(
                "The workbook has formulas that were never computed, which count as missing. "
                "Open it in a spreadsheet program and save it."
            )
        return replace(raw, format="workbook")
    if not failures:
        raise InputError(f"{path} has no worksheets.")
    raise max(failures, key=lambda failure: failure[0])[1]


def _from_spots(spots: Spots) -> RawTable:
    channels = spots.foreground_median
    if spots.two_colour:
        red, green = (np.where(channels[c] > 0, channels[c], np.nan) for c in ("red", "green"))
        matrix, what = np.log2(red / green), "log2(red / green) of the median foregrounds"
    else:
        (matrix,), what = channels.values(), "the median foregrounds"
    step = (
        f"Values are {what}, without background correction, flags or normalization; "
        "exprlab normalize applies those."
    )
    return RawTable(
        values=pd.DataFrame(matrix, spots.genes.index, spots.targets.index),
        samples=spots.targets,
        genes=spots.genes,
        format=spots.format,
        scale="log2" if spots.two_colour else "linear",
        notes=Notes(
            [step], list(spots.provenance.warnings), [f.path for f in spots.provenance.inputs]
        ),
    )


def _joined_samples(targets: Targets, hints: Hints) -> RawTable:
    """Join files of one sample each, such as HTSeq's, by the names of their genes."""
    first = _read_plain(targets.files[0], hints)
    genes, columns, notes = first.values.index, [], Notes(files=list(map(str, targets.files)))
    for file in targets.files:
        one = first if file == targets.files[0] else _read_plain(file, hints)
        notes.steps += [step for step in one.notes.steps if step != NAMED_AFTER_FILE]
        notes.warnings += one.notes.warnings
        values = one.values
        if values.shape[1] != 1:
            raise InputError(
                f"{file} has {values.shape[1]} samples, but a file to be joined needs one."
            )
        if not values.index.equals(genes):
            odd = values.index.symmetric_difference(genes)
            if len(odd) or genes.has_duplicates or values.index.has_duplicates:
                raise InputError(
                    f"{file} and {targets.files[0]} list different genes ({preview(odd)}). "
                    "Count all samples against one annotation."
                )
            values = values.loc[genes]
        columns.append(values.to_numpy())
    values = pd.DataFrame(np.hstack(columns), genes, targets.metadata.index, copy=False)
    notes.steps.append(f"The {len(columns):,} files were joined by gene.")
    return replace(first, values=values, samples=targets.metadata, notes=notes)
