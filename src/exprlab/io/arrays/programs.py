"""The files of each scanner program: Agilent Feature Extraction, GenePix and Spot."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from exprlab._data.provenance import InputFile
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

# These patterns start with a literal, which makes the search of any other file quick.
_SPOT_HEADER = re.compile(r'grid(?<!\wgrid)\.r"?\t"?grid\.c"?\t')

_GENEPIX_HEADER = re.compile(r'\t"?F\d+ (Median|Mean)"?\t', re.IGNORECASE)
_GENEPIX_ANNOTATION = ("name", "genename", "description", "controltype")

_AGILENT_HEADER = re.compile(
    r'FE(?<![^\r\n"]FE)(?<![^\r\n]"FE)(PARAMS|ATURES)"?\t"?(Protocol_|FeatureNum)'
)
_AGILENT_ANNOTATION = ("genename", "systematicname", "description", "controltype")
_AGILENT_REJECTED = ("gisfeatnonunifol", "risfeatnonunifol", "ismanualflag")


def read_agilent(path: PathName) -> Spots:
    """Read a Feature Extraction text file with one or two channels. Only FEATURES is data."""
    measures = r"[gr]((BG)?(Mean|Median)Signal|BGUsed|BGPixSDev|NumPix|NumSatPix|IsSaturated)"
    table = read_spot_table(
        path,
        lambda header: header[0] == "features" and {"row", "col"} <= set(header),
        numbers="|".join(["row", "col", measures, *_AGILENT_REJECTED]),
        texts="|".join(["probename", *_AGILENT_ANNOTATION]),
    )
    channels = {
        colour: _agilent_channel(table, colour[0])
        for colour in ("red", "green")
        if f"{colour[0]}mediansignal" in table or f"{colour[0]}meansignal" in table
    }
    if not channels:
        raise InputError(f"{path} lacks the column 'gMedianSignal'. Export it in full or compact.")
    rejected = (table[[name for name in _AGILENT_REJECTED if name in table]] > 0).any(
        axis="columns"
    )
    positions = (np.ones(len(table)), position_of(table, "Row"), position_of(table, "Col"))
    annotation = table[[name for name in _AGILENT_ANNOTATION if name in table]]
    genes = annotate_spots(
        table.get("probename", pd.Series("", table.index)), positions, annotation
    )
    return one_array(path, "Agilent", channels, np.where(rejected, -100.0, 0.0), genes)


def _agilent_channel(table: pd.DataFrame, c: str) -> dict[str, Floats]:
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


def read_genepix(path: PathName) -> Spots:
    """Read a ``.gpr`` file with one or two channels."""
    table = read_spot_table(
        path,
        lambda header: {"block", "row", "column"} <= set(header),
        numbers=r"block|row|column|flags|[FB]\d+ (mean|median|sd|% sat\.)|B\d+",
        texts="|".join(["id", *_GENEPIX_ANNOTATION]),
    )
    channels = {
        colour: _genepix_channel(table, wave) for colour, wave in _colours(table, path).items()
    }
    block, row, column = (position_of(table, name) for name in ("Block", "Row", "Column"))
    identifiers = table.get("id", table.get("name", pd.Series("", table.index)))
    annotation = table[[name for name in _GENEPIX_ANNOTATION if name in table]]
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


def _genepix_channel(table: pd.DataFrame, wave: str) -> dict[str, Floats]:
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


def read_spot(path: PathName) -> Spots:
    """Read a ``.spot`` file, with the one GAL file in its folder."""
    table = read_spot_table(
        path,
        lambda header: "grid.r" in header,
        numbers=r"(grid|spot)\.[rc]|[GR](mean|median)|morph[GR]|bg[GR]med|badspot",
        texts="(?!)",
    )
    channels = {
        colour: {
            "foreground": column_of(table, f"{c}mean", f"{c}median"),
            "foreground_median": column_of(table, f"{c}median", f"{c}mean"),
            "background": column_of(table, f"morph{c}", f"bg{c}med"),
        }
        for colour, c in (("red", "R"), ("green", "G"))
    }
    across = position_of(table, "grid.c")
    block = (position_of(table, "grid.r") - 1) * across.max() + across
    positions = (block, position_of(table, "spot.r"), position_of(table, "spot.c"))
    flags = np.where(table.get("badspot", np.zeros(len(table))) > 0, -100.0, 0.0)
    gal = _gal_beside(Path(path))
    if gal is None:
        genes = annotate_spots(pd.Series("", table.index), positions, table[[]]).assign(
            control_type=""
        )
        spots = one_array(path, "Spot", channels, flags, genes)
        warning = "No GAL file lies beside the Spot files, so spots are named by their position."
        return replace(spots, provenance=spots.provenance.add(warnings=[warning]))
    names = _names_at(gal, pd.MultiIndex.from_arrays(positions), path)
    genes = annotate_spots(names["id"], positions, names.drop(columns="id"))
    spots = one_array(path, "Spot", channels, flags, genes)
    return replace(spots, provenance=spots.provenance.add(inputs=[InputFile.of(gal)]))


def _gal_beside(path: Path) -> Path | None:
    found = sorted(p for p in path.parent.iterdir() if p.name.lower().endswith((".gal", ".gal.gz")))
    if len(found) > 1:
        raise InputError(
            f"Several GAL files lie beside {path}: {preview(file.name for file in found)}. "
            "Keep only the one that describes these arrays."
        )
    return found[0] if found else None


def _names_at(gal: Path, positions: pd.MultiIndex, path: PathName) -> pd.DataFrame:
    table = read_spot_table(
        gal,
        lambda header: {"block", "row", "column", "id"} <= set(header),
        numbers="block|row|column",
        texts="id|name|genename|description|controltype",
    ).set_index(["block", "row", "column"])
    if (
        table.index.has_duplicates
        or len(table) != len(positions)
        or not positions.isin(table.index).all()
    ):
        raise InputError(
            f"The {len(table):,} spots of {gal} are not laid out like the {len(positions):,} of "
            f"{path}. One may be truncated, or the GAL file may be that of another array."
        )
    return table.reindex(positions).reset_index(drop=True)


READERS = (
    (_AGILENT_HEADER, read_agilent),
    (_GENEPIX_HEADER, read_genepix),
    (_SPOT_HEADER, read_spot),
)
"""Each reader, after the pattern that tells its files."""
