"""One column of a table of test results, which has no samples for the usual reader to find."""

from dataclasses import replace

import numpy as np

from exprlab._data.expression import Expression
from exprlab._data.names import is_identifier_header
from exprlab._data.provenance import InputFile, Provenance
from exprlab.io.records import numbers, read_records, require_column
from exprlab.io.text import PathName
from exprlab.motif.table import statistic_table


def read_statistic(path: PathName, column: str) -> Expression:
    """Read the log fold changes or test statistics of exprlab, limma, edgeR or DESeq2.

    The first column names the genes, unless it only numbers the rows.
    """
    records = read_records(path, expect=[column])
    column = require_column(records, column)
    first, *others = records.columns
    names = [first, *filter(is_identifier_header, others)]
    row_numbers = np.arange(1, len(records) + 1).astype(str)
    if len(names) > 1 and set(records[first]) == set(row_numbers):
        del names[0]
    frame = records[names].assign(**{column: numbers(records, column)})
    table = statistic_table(frame.reset_index(drop=True), column)
    return replace(table, provenance=Provenance(inputs=(InputFile.of(path),)))
