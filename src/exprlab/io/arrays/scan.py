"""What the readers of scanner files share."""

from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from exprlab._data.provenance import InputFile, Provenance
from exprlab._data.samples import Notes, short_name
from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab.io.tables.body import read_body
from exprlab.io.tables.grid import Grid, Row, delimited
from exprlab.io.tables.shape import Shape
from exprlab.io.text import PathName, TextFile

_MAX_PREAMBLE_ROWS = 5000


def read_spot_table(
    path: PathName, is_header: Callable[[list[str]], bool], *, numbers: str, texts: str
) -> pd.DataFrame:
    """Read the columns whose names match the patterns ``numbers`` and ``texts``."""
    grid = delimited(TextFile.open(path), "\t")
    row, header = _find_header(grid, is_header)
    below = next((grid.texts(r) for r in grid.rows() if r.number > row.number), [])
    if len(below) == len(header) + 1 and below[-1]:
        header = ["", *header]  # R leaves out the header of the row names.
    names = pd.Series(header)
    numeric = names.index[names.str.fullmatch(numbers, case=False) & ~names.duplicated()].tolist()
    worded = names.index[names.str.fullmatch(texts, case=False) & ~names.duplicated()].tolist()
    labels = [name or f"column {place + 1}" for place, name in enumerate(header)]
    shape = Shape(
        header=labels, after=row.number, identifier=None, annotation=worded, values=numeric
    )
    body = read_body(grid, shape, Notes())
    table = pd.DataFrame(body.matrix, columns=names[numeric].str.lower().tolist())
    table = table.assign(**{header[place].lower(): body.texts[place] for place in worded})
    table.attrs["source"] = str(path)
    return table


def _find_header(grid: Grid, is_header: Callable[[list[str]], bool]) -> tuple[Row, list[str]]:
    for row in islice(grid.rows(), _MAX_PREAMBLE_ROWS):
        cells = grid.texts(row)
        if is_header([cell.lower() for cell in cells]):
            return row, cells
    raise InputError(f"{grid.name} has no table of spots. It may be truncated; export it again.")


def column_of(table: pd.DataFrame, *names: str) -> Floats:
    """Return the first of these columns that the table has."""
    for name in names:
        if name.lower() in table:
            values: Floats = table[name.lower()].to_numpy(dtype=float)
            return values
    raise InputError(f"{table.attrs['source']} lacks the column '{names[0]}'. Export it again.")


def position_of(table: pd.DataFrame, name: str) -> Floats:
    """Return a column of block, row or column numbers."""
    values = column_of(table, name)
    if not (np.abs(values) < 1e9).all():
        raise InputError(f"{table.attrs['source']}: some spots have no '{name}'. Export it again.")
    return values


def annotate_spots(
    identifiers: pd.Series, positions: tuple[Floats, Floats, Floats], annotation: pd.DataFrame
) -> pd.DataFrame:
    """Return the ``genes`` of `Spots`. A spot without an identifier is named by its position."""
    spots = pd.DataFrame(np.column_stack(positions).astype(np.int64))
    spots.columns = ["block", "row", "column"]
    stated = annotation.get("controltype", pd.Series("", spots.index)).str.lower()
    codes = {"0": "", "false": "", "1": "positive", "pos": "positive", "true": "control"}
    kinds = stated.replace(codes | {"-1": "negative", "neg": "negative"})
    named = identifiers.str.lower().replace({"blank": "empty", "": "empty"})
    spots["control_type"] = kinds.mask((kinds == "") & named.isin(["control", "empty"]), named)
    spots = spots.join(annotation.drop(columns="controltype", errors="ignore"))
    return spots.set_axis(pd.Index(identifiers.mask(identifiers == "", places(spots)), name="gene"))


def places(genes: pd.DataFrame) -> list[str]:
    """Name each spot by its position."""
    rows = genes[["block", "row", "column"]].itertuples(index=False)
    return [f"block {block} row {row} column {column}" for block, row, column in rows]


def one_array(
    path: PathName,
    kind: str,
    channels: Mapping[str, Mapping[str, Floats]],
    flags: Floats,
    genes: pd.DataFrame,
) -> Spots:
    """Make the `Spots` of one file from each channel's measures, named as in `Spots`."""

    def measure(name: str) -> dict[str, Floats]:
        return {colour: found[name][:, None] for colour, found in channels.items() if name in found}

    return Spots(
        foreground=measure("foreground"),
        foreground_median=measure("foreground_median"),
        background=measure("background"),
        background_sd=measure("background_sd"),
        saturation=measure("saturation"),
        flags=np.nan_to_num(flags)[:, None],
        genes=genes,
        targets=pd.DataFrame(index=pd.Index([short_name(str(path))], name="sample")),
        format=kind,
        provenance=Provenance(inputs=(InputFile.of(path),)),
    )
