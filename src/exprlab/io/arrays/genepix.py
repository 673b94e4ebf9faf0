"""GenePix Results files."""

import re

import numpy as np
import pandas as pd

from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.io.arrays.scan import (
    annotate_spots,
    column_of,
    one_array,
    position_of,
    read_spot_table,
)
from exprlab.io.text import PathName, first_bytes

SIGNATURE = re.compile(r'\t"?F\d+ (Median|Mean)"?\t', re.IGNORECASE)
_ANNOTATION = ("name", "genename", "description", "controltype")


def read_genepix(path: PathName) -> Spots:
    """Read a ``.gpr`` file with one or two channels."""
    table = read_spot_table(
        path,
        lambda header: {"block", "row", "column"} <= set(header),
        numbers=r"block|row|column|flags|[FB]\d+ (mean|median|sd|% sat\.)|B\d+",
        texts="|".join(["id", *_ANNOTATION]),
    )
    channels = {colour: _channel(table, wave) for colour, wave in _colours(table, path).items()}
    block, row, column = (position_of(table, name) for name in ("Block", "Row", "Column"))
    identifiers = table.get("id", table.get("name", pd.Series("", table.index)))
    annotation = table[[name for name in _ANNOTATION if name in table]]
    flags = column_of(table, "Flags") if "flags" in table else np.zeros(len(table))
    genes = annotate_spots(identifiers, (block, row, column), annotation)
    return one_array(path, "GenePix", channels, flags, genes)


def _colours(table: pd.DataFrame, path: PathName) -> dict[str, str]:
    """Tell the colour of each channel by its wavelength."""
    found = (re.fullmatch(r"f(\d{1,4}) (mean|median)", name) for name in table.columns)
    waves = {match[1]: int(match[1]) for match in found if match}
    listed = re.search(rb"Wavelengths=(\d{3})\D+(\d{3})\b", first_bytes(path))
    if set(waves) == {"1", "2"}:  # Early versions number the channels.
        waves = {"1": int(listed[1]), "2": int(listed[2])} if listed else {"1": 635, "2": 532}
    if len(waves) > 2 and {"635", "532"} <= set(waves):
        waves = {"635": 635, "532": 532}
    order = sorted(waves, key=waves.__getitem__, reverse=True)
    if len(order) == 1:
        return {"red" if waves[order[0]] > 600 else "green": order[0]}
    if len(order) != 2:
        raise InputError(
            f"{path} has {len(order)} channels ({preview(order)}). Export it with one or two."
        )
    return {"red": order[0], "green": order[1]}


def _channel(table: pd.DataFrame, wave: str) -> dict[str, Floats]:
    measures = {
        "foreground": column_of(table, f"F{wave} Mean", f"F{wave} Median"),
        "foreground_median": column_of(table, f"F{wave} Median", f"F{wave} Mean"),
        "background": column_of(table, f"B{wave} Median", f"B{wave} Mean", f"B{wave}"),
    }
    if f"b{wave} sd" in table:
        measures["background_sd"] = column_of(table, f"B{wave} SD")
    if f"f{wave} % sat." in table:
        measures["saturation"] = column_of(table, f"F{wave} % Sat.") / 100
    return measures
