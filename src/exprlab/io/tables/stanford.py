"""Stanford's PCL and CDT tables, as Cluster and TreeView write them."""

import re
from dataclasses import replace
from itertools import islice, takewhile

from exprlab._data.numbers import DecimalMark
from exprlab._data.samples import Notes
from exprlab.io.tables.assembly import Draft
from exprlab.io.tables.grid import delimited
from exprlab.io.tables.shape import fixed_shape
from exprlab.io.tables.table import read_table
from exprlab.io.text import TextFile

STANFORD = re.compile(r'[^\r\n]*[\t,;]"?GWEIGHT"?[\t,;]|([^\r\n]*+[\r\n]++){1,2}"?EWEIGHT"?[\t,;]')
_COLUMNS = ("GID", "NAME", "SYMBOL", "DESCRIPTION", "GWEIGHT", "GORDER")
_ROWS = ("AID", "EWEIGHT", "EORDER")


def read_stanford(file: TextFile, decimal: DecimalMark | None) -> Draft:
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
