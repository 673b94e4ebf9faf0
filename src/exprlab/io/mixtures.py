"""What is known about mixtures: tables of fractions, and lists of marker genes."""

from pathlib import Path

import pandas as pd

from exprlab._data.names import is_identifier_header, plain_name
from exprlab._data.numbers import MISSING
from exprlab._data.provenance import InputFile, Provenance
from exprlab._data.samples import SAMPLE_HEADERS
from exprlab._runtime.errors import InputError, preview
from exprlab.io.gmt import read_gene_sets
from exprlab.io.records import find_column, numbers, read_records
from exprlab.io.text import PathName

_NOT_TYPES = {"pvalue", "correlation", "rmse", "total", "sum"}
"""Columns that CIBERSORT and spreadsheets add beside the fractions."""
_TYPE_HEADERS = ("type", "cell type", "cluster", "cell", "cell name", "tissue", "population")


def read_fractions(path: PathName) -> pd.DataFrame:
    """Read a table with a row per sample and a column per cell type, or the other way round.

    Cells may have a percent sign. Columns of text, totals and CIBERSORT's statistics are left out.
    """
    records = read_records(path, expect=SAMPLE_HEADERS)
    key = find_column(records, *SAMPLE_HEADERS) or _first_labels(records)
    names = pd.Index(records[key], name="sample")
    for column in records:
        records[column] = records[column].str.removesuffix("%").str.strip()
    others = [column for column in records.columns if column != key]
    types = [column for column in others if _holds_fractions(records[column])]
    table = pd.DataFrame({column: numbers(records, column).to_numpy() for column in types}, names)
    ignored = [column for column in others if column not in types]
    steps = [f"Columns of {path} that are not cell types were ignored: {preview(ignored)}."]
    table.attrs["provenance"] = Provenance((InputFile.of(path),), tuple(steps if ignored else ()))
    return table


def read_markers(path: PathName) -> pd.DataFrame:
    """Read marker genes into the columns ``gene`` and ``type``.

    The file has those two columns, or a column of genes under each type's name, or is a GMT file.
    """
    if ".gmt" in map(str.casefold, Path(path).suffixes):
        sets = read_gene_sets(path)
        pairs = [(gene, name) for name, genes in sets.members.items() for gene in genes]
        record = sets.provenance
    else:
        pairs = _marker_pairs(read_records(path, expect=("gene", *_TYPE_HEADERS)), path)
        record = Provenance((InputFile.of(path),))
    listed = [(gene, name) for gene, name in pairs if gene and name]
    if not listed:
        raise InputError(f"{path} lists no markers. Give it the columns 'gene' and 'type'.")
    table = pd.DataFrame(listed, columns=["gene", "type"])
    table.attrs["provenance"] = record
    return table


def _marker_pairs(records: pd.DataFrame, path: PathName) -> list[tuple[str, str]]:
    columns = [column for column in records.columns if not _numbers_rows(records[column])]
    gene = find_column(records, "gene", "marker", "marker gene", "markers")
    gene = gene or next(filter(is_identifier_header, columns), None)
    name = find_column(records, *_TYPE_HEADERS)
    if len(columns) == 1:
        raise InputError(
            f"{path} is one list, which does not say which type each gene marks. Give it the "
            "columns 'gene' and 'type'."
        )
    if not (gene or name):
        return [(cell, column) for column in columns for cell in records[column]]
    rest = [column for column in columns if column not in (gene, name)]
    if not (gene and name) and len(rest) != 1:
        raise InputError(
            f"{path} needs the columns 'gene' and 'type', or a column of genes under the name of "
            f"each type. Its columns are: {preview(records.columns)}."
        )
    return list(zip(records[gene or rest[0]], records[name or rest[0]], strict=True))


def _first_labels(records: pd.DataFrame) -> str:
    """Return the first column, unless it only numbers the rows and names follow it."""
    first, *rest = map(str, records.columns)
    numbered = rest and _numbers_rows(records[first]) and not _holds_fractions(records[rest[0]])
    return rest[0] if numbered else first


def _numbers_rows(cells: pd.Series) -> bool:
    unnamed = str(cells.name) == "column 1"
    return unnamed and bool(cells.str.isdecimal().all())


def _holds_fractions(cells: pd.Series) -> bool:
    if plain_name(cells.name) in _NOT_TYPES or _numbers_rows(cells):
        return False
    return bool(
        cells.isin(MISSING).all() or cells.str.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?").any()
    )
