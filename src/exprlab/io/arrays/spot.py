"""Output of the Spot program, whose genes are named by a GAL file beside it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from exprlab._data.provenance import InputFile
from exprlab._data.spots import Spots
from exprlab._runtime.errors import InputError, preview
from exprlab.io.arrays.scan import (
    annotate_spots,
    column_of,
    one_array,
    position_of,
    read_spot_table,
)
from exprlab.io.text import PathName

SIGNATURE = re.compile(r'\bgrid\.r"?\t"?grid\.c"?\t')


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
