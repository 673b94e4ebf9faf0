"""Regulons: each transcription factor's known targets."""

import pandas as pd

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError
from exprlab.io.gmt import read_gene_sets
from exprlab.io.records import find_column, numbers, read_records, require_column
from exprlab.io.text import PathName
from exprlab.regulators.binding import (
    SIGN_COLUMNS,
    SOURCE_COLUMNS,
    WEIGHT_COLUMNS,
    Regulons,
    as_regulons,
)


def read_regulons(path: PathName) -> Regulons:
    """Read a table of edges, as CollecTRI and DoRothEA give, or a file whose name has ``.gmt``.

    The table has ``source`` (or ``regulator``, ``tf``), ``target``, and perhaps ``weight`` (or
    ``mor``), which is negative for repression. A column ``sign`` or ``mode``, or OmniPath's
    ``is_inhibition``, may give the sign instead.
    """
    if ".gmt" in str(path).casefold()[-9:]:
        return as_regulons(read_gene_sets(path))
    records = read_records(path, expect=(*SOURCE_COLUMNS, "target"))
    # OmniPath's own tables hold proteins' accessions under the plain names.
    source = find_column(records, "source_genesymbol") or require_column(records, *SOURCE_COLUMNS)
    target = find_column(records, "target_genesymbol") or require_column(records, "target")
    edges = pd.DataFrame({"source": records[source], "target": records[target]})
    if weight := find_column(records, *WEIGHT_COLUMNS):
        edges["weight"] = numbers(records, weight)
    if (lacking := (edges.isna() | (edges == "")).any(axis="columns")).any():
        raise InputError(
            f"{path}, line {lacking.idxmax()}: an edge needs its {' and '.join(edges.columns)}."
        )
    signs = {name: records[found] for name in SIGN_COLUMNS if (found := find_column(records, name))}
    return as_regulons(Regulons(edges.assign(**signs), Provenance(inputs=(InputFile.of(path),))))
