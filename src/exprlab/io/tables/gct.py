"""The formats of GenePattern (GCT, with its classes in CLS) and of Cluster (PCL and CDT)."""

import re
from dataclasses import replace
from itertools import islice, takewhile

import pandas as pd

from exprlab._data.numbers import DecimalMark
from exprlab._data.samples import Notes
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.columns import annotation_headers
from exprlab.io.tables.grid import delimited
from exprlab.io.tables.shape import fixed_shape
from exprlab.io.tables.table import read_table
from exprlab.io.text import PathName, TextFile, read_text

STANFORD = re.compile(r'[^\r\n]*[\t,;]"?GWEIGHT"?[\t,;]|([^\r\n]*+[\r\n]++){1,2}"?EWEIGHT"?[\t,;]')
_COLUMNS = ("GID", "NAME", "SYMBOL", "DESCRIPTION", "GWEIGHT", "GORDER")
_ROWS = ("AID", "EWEIGHT", "EORDER")

GCT = re.compile(r'"?#1\.[23]"?[ \t,;]*[\r\n]')
CLS = re.compile(r"\s*+(\d++\s++\d++\s++1\s++#|#numeric\s)", re.IGNORECASE)
_MAX_METADATA_ROWS = 10_000


def read_gct(file: TextFile, decimal: DecimalMark | None) -> RawTable:
    """Read a GCT file, and hold it to the size that its second line states."""
    grid = delimited(file)
    top = list(islice(grid.rows(), 3))
    sizes = re.findall(r'[^\s,;"]+', str(top[1].content)) if len(top) == 3 else []
    if len(sizes) not in (2, 4) or not all(re.fullmatch(r"\d{1,9}", size) for size in sizes):
        raise InputError(
            f"{grid.name}: a GCT file needs the numbers of rows and of samples on its second "
            "line, and a header on its third."
        )
    n_genes, n_samples, n_annotation, n_metadata = [*map(int, sizes), 1, 0][:4]
    header = grid.texts(top[2])
    values = [place for place, name in enumerate(header) if place > n_annotation and name]
    extra = values[: max(len(values) - n_samples, 0)]
    if all(annotation_headers([header[place] for place in extra])):  # As GTEx adds a third.
        values = values[len(extra) :]
    if len(values) != n_samples:
        raise InputError(
            f"{grid.place(top[1].number)} states {n_samples:,} samples, but the header has "
            f"{len(values):,} after the identifier and {n_annotation} of annotation. Correct one."
        )
    described = list(islice(grid.rows(), 3, 3 + min(n_metadata, _MAX_METADATA_ROWS)))
    metadata = {}
    for row in described:
        # −666 means "missing" among the metadata. Among the values it is a number.
        cells = ["" if cell in ("-666", "na") else cell for cell in grid.texts(row)]
        metadata[cells[0]] = cells + [""] * (len(header) - len(cells))
    shape = replace(fixed_shape(grid, top[2], values), metadata=metadata)
    shape = replace(shape, after=(top + described)[-1].number)
    raw = read_table(grid, shape, Notes(), decimal=decimal, expected_rows=n_genes)
    return replace(raw, format=f"GCT 1.{2 if len(sizes) == 2 else 3}")


def read_cls(path: PathName, n_samples: int) -> pd.DataFrame:
    """Read a CLS file. It has no names: its labels follow the columns of its table."""
    lines = [line.strip() for line in read_text(path, max_bytes=2**26).split("\n") if line.strip()]
    if lines[0].lower() == "#numeric":
        profiles = re.findall(r"#([^\n]*)\n([^#]*)", "\n".join(lines[1:]))
        columns = {name.strip(): cells.split() for name, cells in profiles}
    else:
        labels = " ".join(lines[2:]).split()
        columns = {"class": _class_names(labels, "".join(lines[1:2])[1:].split(), path)}
    for count in set(map(len, columns.values())) or {0}:
        if count != n_samples:
            raise InputError(
                f"{path} has {count:,} labels, but the table has {n_samples:,} samples. "
                "A CLS file needs one label for each column, in their order."
            )
    return pd.DataFrame(columns)


def _class_names(labels: list[str], names: list[str], path: PathName) -> list[str]:
    met = list(dict.fromkeys(labels))
    if set(met) <= set(names):
        return labels
    folded = {name.casefold(): name for name in names}
    if len(folded) == len(names) and all(label.casefold() in folded for label in met):
        return [folded[label.casefold()] for label in labels]
    # GSEA pairs names with labels as they appear, and GenePattern by number. Both must agree.
    in_order = not all(map(str.isdecimal, met)) or met == sorted(met, key=lambda n: (len(n), n))
    if len(met) == len(names) and in_order and not set(met) & set(names):
        return [names[met.index(label)] for label in labels]
    raise InputError(
        f"{path}: it is unclear which of the labels ({preview(met)}) stands for which class "
        f"({preview(names)}). Write the classes' names as the labels on the third line."
    )


def read_stanford(file: TextFile, decimal: DecimalMark | None) -> RawTable:
    """Read a PCL or CDT file. Its weights and tree nodes are not data."""
    grid = delimited(file)
    first, *below = islice(grid.rows(), 40)
    header = [name.upper() for name in grid.texts(first)]
    clustered = header[0] == "GID"
    last = max([int(clustered), *(p for p, name in enumerate(header) if name in _COLUMNS)])
    values = [place for place, name in enumerate(header) if place > last and name]
    labels = [grid.texts(row)[0].upper() for row in below]
    # Everything down to the weights is about the arrays.
    n_about = labels.index("EWEIGHT") if "EWEIGHT" in labels else 0
    n_about += len(list(takewhile(_ROWS.__contains__, labels[n_about:])))
    shape = fixed_shape(grid, first, values, identifier=int(clustered))
    annotation = [p for p in shape.annotation if header[p] not in ("GID", "GWEIGHT", "GORDER")]
    shape = replace(shape, annotation=annotation, after=[first, *below][n_about].number)
    return replace(
        read_table(grid, shape, Notes(), decimal=decimal), format="CDT" if clustered else "PCL"
    )
