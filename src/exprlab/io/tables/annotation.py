"""More facts about genes, from a table of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.names import plain_name
from exprlab._data.numbers import MISSING
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.io.records import find_column, open_grid, records_of
from exprlab.io.tables.table import annotation_types
from exprlab.io.text import PathName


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
    table = table.loc[:, ~table.columns.duplicated()].rename(columns=str).astype(str).fillna("")
    if table.shape[1] < 2:
        raise InputError(f"{source} needs a column of identifiers and at least one of annotation.")
    names = data.values.index
    stems = set(names.str.casefold().str.split(".").str[0])
    key = max(table, key=lambda n: len(stems & {c.casefold().split(".")[0] for c in table[n]}))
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
    labels = data.genes[found].astype(str).fillna("").to_numpy(dtype=object)
    absent = np.array([label in MISSING or not plain_name(label) for label in labels])
    absent &= labels != "nan"  # A gene of the fly.
    names = pd.Index(np.where(absent, data.values.index, labels))
    genes = data.genes.drop(columns=found).assign(original_id=data.values.index)
    renamed = replace(data, values=data.values.set_axis(names), genes=genes.set_axis(names))
    step = f"Rows were named by '{found}'; {absent.sum():,} without one kept their identifier."
    return renamed.noted(steps=[step])
