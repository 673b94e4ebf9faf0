"""The report: one HTML file that needs no network, with the data that its script draws."""

import base64
from importlib.resources import files
from pathlib import Path
from typing import Any

import itables
import jinja2
import numpy as np
import pandas as pd
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from exprlab._data.result import Result
from exprlab._runtime.errors import preview
from exprlab._runtime.version import __version__
from exprlab.report.blocks import (
    Block,
    KeyValues,
    Plot,
    RowValues,
    Section,
    Table,
    Text,
    sections_of,
)
from exprlab.report.methods import methods_of
from exprlab.report.style import literal

_MAX_FINE_VALUES = 2_000_000
"""Row plots with more values keep one byte for each, a 254th of the row's range, not two."""


def render(result: Result) -> str:
    """Return the page: findings, what was read, the result's sections, and the methods."""
    sections = [*_what_was_read(result), *sections_of(result)]
    assets, bundle = files("exprlab.report") / "assets", files(itables) / "html"
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"payload": payload, "kind": lambda block: type(block).__name__}
    template = environment.from_string((assets / "page.html").read_text("utf-8"))
    inputs = [Path(file.path).name for file in result.provenance.inputs]
    return template.render(
        title=_title(result),
        command=result.command,
        version=__version__,
        findings=result.findings(),
        provenance=result.provenance,
        inputs=inputs,
        sections=sections,
        methods=methods_of(result),
        page_css=(assets / "page.css").read_text("utf-8"),
        page_js=(assets / "page.js").read_text("utf-8"),
        plotly_js=get_plotlyjs(),
        table_css=(bundle / "dt_bundle.css").read_text("utf-8"),
        table_js=base64.b64encode((bundle / "dt_bundle.js").read_bytes()).decode(),
    )


def _title(result: Result) -> str:
    """Name the main input or, if the result joins several experiments, that of each."""
    parts = [result] if result.data is not None else [*result.stages().values()] or [result]
    names = [Path(file.path).name for part in parts for file in part.provenance.inputs[:1]]
    return preview(names) if names else f"exprlab {result.command}"


def _what_was_read(result: Result) -> list[Section]:
    blocks: list[Block] = [] if result.data is None else [KeyValues(result.data.describe())]
    if design := result.provenance.design:
        blocks.insert(
            0, KeyValues({f"Column {column.name}": column.describe() for column in design})
        )
    blocks += map(Text, result.provenance.steps)
    return [Section("What was read and assumed", blocks)] if blocks else []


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
