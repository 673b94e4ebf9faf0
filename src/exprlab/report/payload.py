"""Blocks as the data that the page's script draws."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from plotly.io.json import to_json_plotly

from exprlab.report.blocks import Plot, RowValues, Table
from exprlab.report.style import literal

_MAX_FINE_VALUES = 2_000_000
"""Row plots with more values keep one byte for each, a 254th of the row's range, not two."""


def payload(block: Plot | Table) -> str:
    """Return JSON that is safe inside a script element."""
    content = {"figure": literal(block.figure)} if isinstance(block, Plot) else _table(block)
    return str(to_json_plotly(content, engine="json")).replace("<", "\\u003c")


def _table(table: Table) -> dict[str, Any]:
    frame = table.frame
    columns = [_column(str(name), frame.iloc[:, i]) for i, name in enumerate(frame.columns)]
    content: dict[str, Any] = {"columns": columns}
    if table.row_plot is not None and len(frame):
        content["figure"] = literal(table.row_plot.figure)
        content["rowValues"] = [_packed(part, len(frame)) for part in table.row_plot.values]
    return content


def _column(name: str, cells: pd.Series) -> dict[str, Any]:
    if pd.api.types.is_float_dtype(cells):
        numbers = cells.to_numpy(dtype=float, na_value=np.nan).tolist()
        # As text, because JSON has no infinity.
        texts = (f"{x:.0f}" if 1e6 <= abs(x) < 1e15 else f"{x:.6g}" for x in numbers)
        return {"name": name, "numeric": True, "cells": " ".join(texts)}
    if pd.api.types.is_integer_dtype(cells):
        return {"name": name, "numeric": True, "cells": " ".join(map(str, cells.tolist()))}
    words = cells.astype(object).where(cells.notna(), "").astype(str)
    return {"name": name, "numeric": False, "cells": words.tolist()}


def _packed(part: RowValues, n_rows: int) -> dict[str, Any]:
    """Store each row as steps between its own extremes; the top code means missing."""
    if len(part.values) != n_rows:
        raise ValueError(f"A row plot has {len(part.values)} entries for {n_rows} rows.")
    rows = part.values.reshape(n_rows, -1).astype(np.float32)
    rows[np.isinf(rows)] = np.nan
    code_type = np.dtype("<u2" if rows.size <= _MAX_FINE_VALUES else "u1")
    missing = np.iinfo(code_type).max
    low = np.fmin.reduce(rows, axis=1, keepdims=True)
    step = (np.fmax.reduce(rows, axis=1, keepdims=True) - low) / (missing - 1)
    rows -= low
    rows /= np.where(step > 0, step, 1)
    codes = np.nan_to_num(np.round(rows, out=rows), nan=missing, copy=False).astype(code_type)
    return {
        "trace": part.trace,
        "attribute": part.attribute,
        "shape": part.values.shape[1:],
        "bytes": code_type.itemsize,
        "codes": base64.b64encode(codes.tobytes()).decode(),
        "low": base64.b64encode(low.astype("<f4").tobytes()).decode(),
        "step": base64.b64encode(step.astype("<f4").tobytes()).decode(),
    }
