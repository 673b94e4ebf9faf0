"""Tables that arrive as a DataFrame or an AnnData."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.cells import filled_text
from exprlab._data.expression import Expression
from exprlab._data.names import is_identifier_header
from exprlab._data.numbers import looks_numeric, parse_number
from exprlab._data.samples import Notes, Where
from exprlab._data.scale import infer_scale
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.assembly import RawTable, assemble, select, with_scale, with_sheet
from exprlab.io.tables.columns import annotation_headers, has_samples_in_rows
from exprlab.io.tables.layouts import from_long_layout, samples_from_rows, without_summaries
from exprlab.io.tables.time_columns import TimeChoice, with_chosen_time


def read_object(
    data: Any,
    *,
    samples: pd.DataFrame | None,
    where: Where | None,
    scale: str | None,
    layer: str | None,
    time: str | None,
    ignore: Sequence[str],
) -> Expression:
    """Do the work of `exprlab.as_expression`."""
    if samples is not None and not isinstance(samples, pd.DataFrame):
        raise InputError(f"samples must be a DataFrame, not {type(samples).__name__}.")
    timing = TimeChoice(time, ignore)
    if hasattr(data, "obs") and hasattr(data, "layers") and not isinstance(data, pd.DataFrame):
        return assemble(
            from_anndata(data, layer), sheet=samples, where=where, scale=scale, timing=timing
        )
    if layer is not None:
        raise InputError("Only an AnnData has layers.")
    if isinstance(data, pd.DataFrame):
        return assemble(_from_frame(data), sheet=samples, where=where, scale=scale, timing=timing)
    if not isinstance(data, Expression):
        raise InputError(
            f"Expected an Expression, a DataFrame or an AnnData, not {type(data).__name__}. "
            "To open a file, use exprlab.read."
        )
    notes = Notes()
    table = select(
        data if samples is None else with_sheet(data, samples, notes, timing)[0], where, notes
    )
    table = with_chosen_time(table.noted(steps=notes.steps, warnings=notes.warnings), timing)
    return table if scale is None else with_scale(table, scale)


def from_anndata(data: Any, layer: str | None) -> RawTable:
    """Return one matrix of an AnnData, transposed, with its metadata."""
    layers = [name for name in data.layers if name] + ([] if data.raw is None else ["raw"])
    matrix, genes = data.X, data.var
    if layer is not None and layer in data.layers:
        matrix = data.layers[layer]
    elif layer == "raw" and data.raw is not None:
        matrix, genes = data.raw.X, data.raw.var
    elif layer not in (None, "X") or matrix is None:
        raise InputError(
            f"The AnnData has no layer '{layer or 'X'}'. Choose from: {preview(layers, 20) or 'X'}."
        )
    dense = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    values = pd.DataFrame(np.asarray(dense).T, genes.index, data.obs.index, dtype=float)
    _require_cells(values)
    notes = Notes()
    if layers:
        notes.steps.append(f"Values are from {layer or 'X'}, of: {preview(['X', *layers], 12)}.")
    # Only what exprlab itself wrote about X is trusted.
    stored = data.uns.get("exprlab", {}) if layer in (None, "X") else {}
    raw = RawTable(
        values=values,
        samples=data.obs,
        genes=genes,
        format="AnnData",
        scale=stored.get("scale"),
        time_unit=stored.get("time_unit"),
        label=layer or "",
        notes=notes,
    )
    return _as_log1p(raw, data.uns["log1p"].get("base")) if _is_log1p(data, layer, raw) else raw


def _is_log1p(data: Any, layer: str | None, raw: RawTable) -> bool:
    """Tell whether scanpy's note is about this matrix. It stays after scaling or going back."""
    if not hasattr(data.uns.get("log1p"), "get"):
        return False
    values = raw.values.to_numpy()
    logged = np.nanmin(values, initial=0) >= 0 and (values % 1 > 0).any()
    # In a layer, the values are as often counts that were only normalized.
    return bool(logged and (layer in (None, "X", "raw") or infer_scale(values) == "log2"))


def _as_log1p(raw: RawTable, base: float | None) -> RawTable:
    raw.notes.steps.append("The AnnData states that its values are log(x + 1).")
    names = {None: "ln", math.e: "ln", 2: "log2", 10: "log10"}
    values = raw.values if base in names else raw.values * math.log2(base or math.e)
    return replace(raw, values=values, scale=names.get(base, "log2"), offset=1.0)


def _from_frame(frame: pd.DataFrame) -> RawTable:
    _require_cells(frame)
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        raise InputError("The DataFrame has a MultiIndex. Give each gene and sample one name.")
    if long := from_long_layout(frame, "The DataFrame", Notes()):
        return replace(long, format="DataFrame")
    names = [str(name) for name in frame.columns]
    numeric = np.array([pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes])
    in_rows = has_samples_in_rows(names)
    measured = ~np.array(annotation_headers(names)) | in_rows
    for place in np.flatnonzero(measured & ~numeric).tolist():
        converted = _as_numbers(frame.iloc[:, place])
        measured[place] = converted is not None
        if converted is not None:
            frame = frame.copy(deep=False)
            frame.isetitem(place, converted.to_numpy())
    values, metadata = frame.iloc[:, measured].astype(float), frame.iloc[:, ~measured]
    if values.shape[1] == 0:
        raise InputError(f"The DataFrame has no column of values, only: {preview(names)}.")
    if in_rows:
        if not isinstance(frame.index, pd.RangeIndex) and frame.index.dtype.kind not in "iuf":
            metadata = metadata.assign(sample=frame.index)
        return samples_from_rows(RawTable(values=values, genes=metadata, format="DataFrame"))
    if frame.index.name is None and frame.index.dtype.kind == "i" and metadata.shape[1]:
        first = next(
            (name for name in metadata if is_identifier_header(str(name))), metadata.columns[0]
        )
        if isinstance(frame.index, pd.RangeIndex) or is_identifier_header(str(first)):
            values, metadata = (
                values.set_axis(pd.Index(metadata[first])),
                metadata.drop(columns=first),
            )
    if values.index.hasnans:
        raise InputError(
            "Some genes have no name. pandas reads the gene NA as missing: use exprlab.read."
        )
    label = str(frame.index.name or "")
    return without_summaries(
        RawTable(values=values, genes=metadata, format="DataFrame", label=label)
    )


def _as_numbers(column: pd.Series) -> pd.Series | None:
    """Convert a column of numbers held as text. Return None for a column of words."""
    texts = filled_text(column)
    filled = texts[texts != ""]
    if 2 * sum(map(looks_numeric, filled)) < len(filled):
        return None
    values = [None if "," in text else parse_number(text) for text in texts]
    if None in values:
        row = values.index(None)
        raise InputError(
            f"Row {column.index[row]}, column '{column.name}': '{texts.iloc[row]}' is not a number."
        )
    return pd.Series(values, index=column.index, dtype=float)


def _require_cells(values: pd.DataFrame) -> None:
    if 0 in values.shape:
        raise InputError(f"The table is empty: {len(values)} rows × {values.shape[1]} columns.")
