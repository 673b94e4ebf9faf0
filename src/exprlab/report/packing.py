"""The report's data in few bytes. ``assets/data.js`` reads what is written here."""

import base64
import hashlib
import io
import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xopen import xopen

from exprlab._runtime.arrays import Floats
from exprlab._stats.ranks import evenly

_MAX_FINE_VALUES = 300_000
"""Larger matrices keep one byte for each value, a 254th of its row's range, and not two."""
_FEWEST_POINTS, _MOST_POINTS, _PROBED_ROWS = 12, 500, 300
"""Curves of this many points are tried as sums of a few shapes, which this many rows suggest."""


class Store:
    """Arrays of bytes, each kept once however often it is used."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._places: dict[bytes, int] = {}
        self._matrices: dict[int, tuple[Floats, dict[str, Any]]] = {}
        self._size = 0

    def _add(self, data: bytes) -> int:
        digest = hashlib.sha256(data).digest()
        if digest not in self._places:
            self._places[digest] = self._size
            self._parts.append(data)
            self._size += len(data)
        return self._places[digest]

    def numbers(self, values: ArrayLike, *, rough: bool = False) -> dict[str, int]:
        """Keep six digits at any exponent, or nearly four if ``rough``; all of large integers."""
        doubles = np.array(values, dtype=np.float64).ravel()
        large = doubles[np.isfinite(doubles) & (np.abs(doubles) >= 1e6)]
        width = 8 if len(large) and (large % 1 == 0).all() else 3 if rough else 4
        bits = np.where(np.isnan(doubles), np.nan, doubles).view(np.uint64)
        rounded = (bits + np.uint64((1 << (64 - 8 * width)) // 2)).astype(">u8")
        # Like bytes side by side compress far better.
        planes = rounded.view(np.uint8).reshape(-1, 8)[:, :width].T
        return {"at": self._add(planes.tobytes()), "length": len(doubles), "width": width}

    def matrix(self, values: Floats) -> dict[str, Any]:
        """Keep rows well enough to plot them."""
        if id(values) not in self._matrices:
            rows = values.reshape(len(values), -1)
            packed = {"size": rows.shape[1]} | (self._as_shapes(rows) or self._as_steps(rows))
            self._matrices[id(values)] = values, packed
        return self._matrices[id(values)][1]

    def _as_shapes(self, rows: Floats) -> dict[str, Any] | None:
        """Fitted curves have few terms, so their weights are smaller than their points."""
        if rows.size <= _MAX_FINE_VALUES or not _FEWEST_POINTS <= rows.shape[1] <= _MOST_POINTS:
            return None
        finite = np.isfinite(rows)
        whole = np.flatnonzero(finite.all(axis=1))
        if not len(whole) or finite.sum() > len(whole) * rows.shape[1]:
            return None
        probed = rows[whole[evenly(len(whole), _PROBED_ROWS)]]
        _, sizes, shapes = np.linalg.svd(probed - probed.mean(axis=1, keepdims=True), False)
        shapes = shapes[sizes > 1e-7 * sizes[0]]
        if not 0 < 4 * len(shapes) <= rows.shape[1] + 4:
            return None
        rows = np.where(finite, rows, np.nan)
        levels = rows.mean(axis=1)
        rows -= levels[:, None]
        curves = rows[whole]
        if np.abs(curves @ shapes.T @ shapes - curves).max() > 1e-6 * np.abs(curves).max():
            return None
        weights = [self.numbers(row, rough=True) for row in shapes @ rows.T]
        basis = self.numbers(np.vstack([np.ones(rows.shape[1]), shapes]))
        return {"basis": basis, "weights": [self.numbers(levels), *weights]}

    def _as_steps(self, rows: Floats) -> dict[str, Any]:
        """Count steps between each row's own extremes. The top code means missing."""
        rows = np.where(np.isfinite(rows), rows, np.nan)
        code_type = np.dtype("<u2" if rows.size <= _MAX_FINE_VALUES else "u1")
        missing = np.iinfo(code_type).max
        low = np.nan_to_num(np.fmin.reduce(rows, axis=1))
        step = np.nan_to_num(np.fmax.reduce(rows, axis=1) - low) / (missing - 1)
        rows -= low[:, None]
        rows /= np.where(step > 0, step, 1)[:, None]
        codes = np.nan_to_num(np.round(rows, out=rows), nan=missing, copy=False).astype(code_type)
        return {
            "at": self._add(codes.tobytes()),
            "width": code_type.itemsize,
            "low": self.numbers(low),
            "step": self.numbers(step, rough=True),
        }

    def packed(self, contents: dict[str, Any]) -> str:
        """Return ``contents``, which refer to the arrays, and the arrays themselves."""
        text = json.dumps(contents, separators=(",", ":"), allow_nan=False, default=_plain).encode()
        return compressed(b"".join([len(text).to_bytes(4, "little"), text, *self._parts]))


def _plain(array: np.ndarray | np.generic) -> object:
    """Return NumPy's numbers for JSON: an array as the typed bytes that plotly.js reads."""
    if not array.ndim or not array.size:
        return array.tolist()
    kind = f"f{array.itemsize}" if array.dtype.kind == "f" else "f8"
    if array.dtype.kind in "iu":
        fits = (name for name in ("i1", "i2", "i4") if (array.astype(name) == array).all())
        kind = next(fits, kind)
    typed = {"dtype": kind, "bdata": base64.b64encode(array.astype(f"<{kind}").tobytes()).decode()}
    return typed | ({"shape": ", ".join(map(str, array.shape))} if array.ndim > 1 else {})


def compressed(data: bytes, level: int = 4) -> str:
    """Return gzip in base 64, which is safe within a script element."""
    buffer = io.BytesIO()
    with xopen(buffer, "wb", compresslevel=level, threads=0, format="gz") as stream:
        stream.write(data)
    return base64.b64encode(buffer.getvalue()).decode()
