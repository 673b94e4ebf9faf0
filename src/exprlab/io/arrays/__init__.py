"""Scanner files, singly or joined by a targets file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from exprlab._data.provenance import InputFile, Provenance
from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._runtime.progress import track
from exprlab.io.arrays.programs import READERS
from exprlab.io.arrays.scan import places
from exprlab.io.tables.targets import find_targets
from exprlab.io.text import PathName, first_text

__all__ = ["is_scanner_file", "is_spots_file", "read_spots"]


def read_spots(path: PathName) -> Spots:
    """Read the raw intensities of a scanner file, or of the files that a targets file lists.

    GenePix, Agilent Feature Extraction and Spot files are told apart by their content. Arrays
    are joined by the position of each spot. The R equivalent is limma's ``read.maimages``.

    Parameters
    ----------
    path
        A scanner file, or a table with a row for each array: its file, which lies beside the
        table, and for two colours the samples in ``Cy3`` and ``Cy5``.
    """
    targets = None if is_scanner_file(path) else find_targets(path)
    if targets is None:
        return _read_array(path)
    files = track(targets.files, label="Reading arrays", total=len(targets.files))
    arrays = [_read_array(file) for file in files]
    provenance = Provenance(inputs=(InputFile.of(path),)).merge(*(a.provenance for a in arrays))
    return replace(_joined(arrays, targets.files), targets=targets.metadata, provenance=provenance)


def is_scanner_file(path: PathName) -> bool:
    """Tell whether a file is from GenePix, Agilent Feature Extraction or Spot."""
    return _reader_for(path) is not None


def is_spots_file(path: PathName) -> bool:
    """Tell whether `read_spots` is the reader for a file: a scanner file, or a list of them."""
    if Path(path).is_dir():
        return False
    if is_scanner_file(path):
        return True
    targets = find_targets(path)
    return targets is not None and any(map(is_scanner_file, targets.files[:3]))


def _reader_for(path: PathName) -> Callable[[PathName], Spots] | None:
    start = first_text(path)
    return next((reader for signature, reader in READERS if signature.search(start)), None)


def _read_array(path: PathName) -> Spots:
    reader = _reader_for(path)
    if reader is None:
        raise InputError(
            f"{path} is not a GenePix, Agilent Feature Extraction or Spot file, nor a targets file "
            "with a column that lists such files."
        )
    return reader(path)


def _joined(arrays: list[Spots], files: Sequence[PathName]) -> Spots:
    first = arrays[0]
    orders = [
        _order(first, array, files[0], file) for array, file in zip(arrays, files, strict=True)
    ]

    def side_by_side(columns: list[Floats]) -> Floats:
        return np.hstack([column[order] for column, order in zip(columns, orders, strict=True)])

    def measure(name: str) -> dict[str, Floats]:
        found = [getattr(array, name) for array in arrays]
        shared = [colour for colour in found[0] if all(colour in each for each in found)]
        return {colour: side_by_side([each[colour] for each in found]) for colour in shared}

    return replace(
        first,
        foreground=measure("foreground"),
        foreground_median=measure("foreground_median"),
        background=measure("background"),
        background_sd=measure("background_sd"),
        saturation=measure("saturation"),
        flags=side_by_side([array.flags for array in arrays]),
    )


def _order(first: Spots, other: Spots, first_file: PathName, file: PathName) -> Ints:
    """Find the first array's spots in another, and refuse an array of another design."""
    order = np.arange(len(first.genes))
    cause = ""
    if set(other.foreground) != set(first.foreground):
        cause = f"it has the channels {' and '.join(other.foreground)}"
    elif len(other.genes) != len(first.genes):
        cause = f"it has {len(other.genes):,} spots, not {len(first.genes):,}, and may be truncated"
    elif not np.array_equal(other.layout, first.layout):
        ours, theirs = pd.Index(places(first.genes)), pd.Index(places(other.genes))
        order = theirs.get_indexer(ours) if theirs.is_unique else order * 0 - 1
        cause = "its spots are laid out differently" if (order < 0).any() else ""
    if not cause and (differ := np.flatnonzero(other.genes.index[order] != first.genes.index)).size:
        row = differ[0]
        cause = f"it has {other.genes.index[order[row]]} in place of {first.genes.index[row]}"
    if cause:
        raise InputError(f"{file} does not match {first_file}: {cause}. List arrays of one design.")
    return order
