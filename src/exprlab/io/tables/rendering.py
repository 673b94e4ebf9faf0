"""Turn a table into text in bulk."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import orjson
import pandas as pd

from exprlab._runtime.arrays import Floats

_CHUNK_CELLS = 100_000
"""Bounds the memory. No file depends on it."""
_POWERS = np.array([float(10**k) for k in range(23)])
"""The powers of ten that a float holds exactly."""
_LARGEST = np.finfo(float).max
"""Stands for infinity, which JSON lacks."""
_FROM_JSON = bytes.maketrans(b"nu,", b"NA\t")


def chunks(table: pd.DataFrame) -> Iterator[list[Floats | pd.Series]]:
    """Cut a table into rows, and those into runs of float columns and single other columns."""
    floats = [dtype.kind == "f" for dtype in table.dtypes]
    runs = [list(run) for _, run in groupby(range(len(floats)), floats.__getitem__)]
    step = max(_CHUNK_CELLS // max(len(floats), 1), 100)
    for start in range(0, len(table) if runs else 0, step):
        chunk = table.iloc[start : start + step]
        parts: list[Floats | pd.Series] = []
        for run in runs:
            if floats[run[0]]:
                parts.append(chunk.iloc[:, run[0] : run[-1] + 1].to_numpy(float, na_value=np.nan))
            else:
                parts += [chunk.iloc[:, place] for place in run]
        yield parts


def number_rows(numbers: Floats, digits: int | None = None) -> list[str]:
    r"""Return each row with tabs between its numbers, in at most so many significant ``digits``.

    >>> number_rows(np.array([[1.0, np.nan, 2 / 3], [-np.inf, 1e-30 / 3, 0.5]]), 3)
    ['1\tNA\t0.667', '-inf\t3.33e-31\t0.5']
    """
    numbers = numbers if digits is None else _rounded(numbers, digits)
    finite = np.ascontiguousarray(numbers.clip(-_LARGEST, _LARGEST))
    # A JSON library writes floats ten times as fast as Python does.
    text = orjson.dumps(finite, option=orjson.OPT_SERIALIZE_NUMPY)
    text = text.translate(_FROM_JSON, b"l[")
    if np.isinf(numbers).any():
        text = text.replace(orjson.dumps(float(_LARGEST)), b"inf")
    if (numbers == np.rint(numbers)).any():
        text = text.replace(b".0\t", b"\t").replace(b".0]", b"]")
    return text[:-2].decode().split("]\t")


def _rounded(numbers: Floats, digits: int) -> Floats:
    """Return the floats nearest to the rounded decimals, which are then written in full."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(numbers)))
        usual = (places >= 0) & (places < len(_POWERS))
        scales = _POWERS[np.where(usual, places, 0).astype(np.intp)]
    rounded: Floats = np.rint(numbers * scales) / scales
    extreme = np.isfinite(places) & ~usual
    rounded[extreme] = [float(f"{number:.{digits}g}") for number in numbers[extreme].tolist()]
    return rounded
