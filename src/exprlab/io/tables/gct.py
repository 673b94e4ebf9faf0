"""GCT 1.2 and 1.3 tables, and the CLS files that give their classes."""

import re
from dataclasses import replace
from itertools import islice

import pandas as pd

from exprlab._data.numbers import DecimalMark
from exprlab._data.samples import Notes
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.assembly import Draft
from exprlab.io.tables.columns import annotation_headers
from exprlab.io.tables.grid import delimited
from exprlab.io.tables.shape import fixed_shape
from exprlab.io.tables.table import read_table
from exprlab.io.text import PathName, TextFile, read_text

GCT = re.compile(r'"?#1\.[23]"?[ \t,;]*[\r\n]')
CLS = re.compile(r"\s*+(\d++\s++\d++\s++1\s++#|#numeric\s)", re.IGNORECASE)
_MAX_FACT_ROWS = 10_000


def read_gct(file: TextFile, decimal: DecimalMark | None) -> Draft:
    """Read a GCT file, and hold it to the size that its second line states."""
    grid = delimited(file)
    top = list(islice(grid.rows(), 3))
    sizes = re.findall(r'[^\s,;"]+', str(top[1].content)) if len(top) == 3 else []
    if len(sizes) not in (2, 4) or not all(re.fullmatch(r"\d{1,9}", size) for size in sizes):
        raise InputError(
            f"{grid.name}: a GCT file needs the numbers of rows and of samples on its second "
            "line, and a header on its third."
        )
    n_genes, n_samples, n_annotation, n_facts = [*map(int, sizes), 1, 0][:4]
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
    fact_rows = list(islice(grid.rows(), 3, 3 + min(n_facts, _MAX_FACT_ROWS)))
    facts = {}
    for row in fact_rows:
        # −666 means "missing" among the facts. Among the values it is a number.
        cells = ["" if cell in ("-666", "na") else cell for cell in grid.texts(row)]
        facts[cells[0]] = cells + [""] * (len(header) - len(cells))
    shape = replace(fixed_shape(grid, top[2], values), facts=facts)
    shape = replace(shape, after=(top + fact_rows)[-1].number)
    draft = read_table(grid, shape, Notes(), decimal=decimal, expected_rows=n_genes)
    return replace(draft, format=f"GCT 1.{2 if len(sizes) == 2 else 3}")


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
    # GSEA pairs names with labels as they appear, and GenePattern by number. Both must agree.
    in_order = not all(map(str.isdecimal, met)) or met == sorted(met, key=lambda n: (len(n), n))
    if len(met) == len(names) and in_order and not set(met) & set(names):
        return [names[met.index(label)] for label in labels]
    raise InputError(
        f"{path}: it is unclear which of the labels ({preview(met)}) stands for which class "
        f"({preview(names)}). Write the classes' names as the labels on the third line."
    )
