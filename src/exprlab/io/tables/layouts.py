"""Tables that do not have genes in rows and samples in columns."""

from dataclasses import replace

import pandas as pd

from exprlab._data.names import plain_name
from exprlab._data.samples import SAMPLE_HEADERS
from exprlab._data.times import parse_moment
from exprlab._runtime.errors import InputError
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.columns import describes_samples, is_time_header


def samples_from_rows(raw: RawTable) -> RawTable:
    """Turn a table with samples in rows, whose text columns are in ``genes``."""
    is_metadata = [describes_samples(str(name)) for name in raw.values.columns]
    values = raw.values.loc[:, [not meta for meta in is_metadata]]
    parts = (raw.genes, raw.values.loc[:, is_metadata])
    metadata = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
    metadata = metadata.loc[:, ~metadata.columns.duplicated()]
    if values.shape[1] == 0:
        raise InputError("The table has samples in rows, but no column of values for a gene.")
    named = [name for name in metadata.columns if plain_name(name) in (*SAMPLE_HEADERS, "")]
    timing = [name for name in metadata.columns if is_time_header(str(name))]
    timing.sort(key=lambda name: "time" not in str(name).lower())
    for name in timing[:1]:
        for row, cell in enumerate(metadata[name].astype(str).fillna(""), start=1):
            if parse_moment(cell) is None:
                raise InputError(f"Sample {row} has '{cell}' for '{name}', which is not a time.")
    if named or not timing:
        key = (named or list(metadata.columns) or [None])[0]
        names = (raw.values.index if key is None else metadata.pop(key)).astype(str).tolist()
    else:
        keys = tuple(
            metadata[n]
            for n in [*(n for n in metadata.columns if plain_name(n) == "series"), timing[0]]
        )
        names = ["_time".join(map(_short, cells)) for cells in zip(*keys, strict=True)]
    raw.notes.steps.append("The table has its samples in rows, and was turned.")
    turned = values.set_axis(pd.Index(names)).T
    return replace(raw, values=turned, samples=metadata, genes=pd.DataFrame())


def _short(cell: object) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
