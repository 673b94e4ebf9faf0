"""Read an expression table."""

from dataclasses import replace

import pandas as pd

from exprlab._core.draft import finish
from exprlab._core.expression import Expression
from exprlab._core.facts import SAMPLE_HEADERS, Notes, Where
from exprlab._core.provenance import InputFile
from exprlab.io.grid import delimited
from exprlab.io.records import read_records
from exprlab.io.shape import find_shape
from exprlab.io.table import read_table
from exprlab.io.text import PathName, TextFile


def read(
    path: PathName,
    *,
    samples: PathName | pd.DataFrame | None = None,
    where: Where | None = None,
    scale: str | None = None,
) -> Expression:
    """Read a table of genes × samples."""
    grid, notes, files = delimited(TextFile.open(path)), Notes(), [path]
    draft = read_table(grid, find_shape(grid, notes), notes)
    if samples is not None and not isinstance(samples, pd.DataFrame):
        files.append(samples)
        samples = read_records(samples, expect=SAMPLE_HEADERS)
    data = finish(draft, sheet=samples, where=where, scale=scale)
    return replace(data, provenance=data.provenance.add(inputs=map(InputFile.of, files)))
