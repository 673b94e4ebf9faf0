"""Agilent Feature Extraction files, of whose three tables only FEATURES is data."""

import re

import numpy as np
import pandas as pd

from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab.io.arrays.scan import (
    annotate_spots,
    column_of,
    one_array,
    position_of,
    read_spot_table,
)
from exprlab.io.text import PathName

SIGNATURE = re.compile(r'(^|[\r\n])"?(FEPARAMS|FEATURES)"?\t"?(Protocol_|FeatureNum)')
_ANNOTATION = ("genename", "systematicname", "description", "controltype")
_REJECTED = ("gisfeatnonunifol", "risfeatnonunifol", "ismanualflag")


def read_agilent(path: PathName) -> Spots:
    """Read a Feature Extraction text file with one or two channels."""
    measures = r"[gr]((BG)?(Mean|Median)Signal|BGUsed|BGPixSDev|NumPix|NumSatPix|IsSaturated)"
    table = read_spot_table(
        path,
        lambda header: header[0] == "features" and {"row", "col"} <= set(header),
        numbers="|".join(["row", "col", measures, *_REJECTED]),
        texts="|".join(["probename", *_ANNOTATION]),
    )
    channels = {
        colour: _channel(table, colour[0])
        for colour in ("red", "green")
        if f"{colour[0]}mediansignal" in table or f"{colour[0]}meansignal" in table
    }
    if not channels:
        raise InputError(f"{path} lacks the column 'gMedianSignal'. Export it in full or compact.")
    rejected = (table[[name for name in _REJECTED if name in table]] > 0).any(axis="columns")
    positions = (np.ones(len(table)), position_of(table, "Row"), position_of(table, "Col"))
    annotation = table[[name for name in _ANNOTATION if name in table]]
    genes = annotate_spots(
        table.get("probename", pd.Series("", table.index)), positions, annotation
    )
    return one_array(path, "Agilent", channels, np.where(rejected, -100.0, 0.0), genes)


def _channel(table: pd.DataFrame, c: str) -> dict[str, Floats]:
    measures = {
        "foreground": column_of(table, f"{c}MeanSignal", f"{c}MedianSignal"),
        "foreground_median": column_of(table, f"{c}MedianSignal", f"{c}MeanSignal"),
        "background": column_of(table, f"{c}BGMedianSignal", f"{c}BGMeanSignal", f"{c}BGUsed"),
    }
    if f"{c}bgpixsdev" in table:
        measures["background_sd"] = column_of(table, f"{c}BGPixSDev")
    if f"{c}numsatpix" in table and f"{c}numpix" in table:
        pixels = np.maximum(column_of(table, f"{c}NumPix"), 1)
        measures["saturation"] = column_of(table, f"{c}NumSatPix") / pixels
    elif f"{c}issaturated" in table:
        measures["saturation"] = column_of(table, f"{c}IsSaturated")
    return measures
