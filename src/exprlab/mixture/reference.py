"""Make a signature of a reference: labelled pure samples, or single cells."""

import math
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.numbers import MISSING
from exprlab._data.options import DeclaredScale
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, command_flags, flag, preview, require_choice
from exprlab._runtime.parallel import blocks
from exprlab.mixture.inputs import require_types, signature_builder, type_labels
from exprlab.mixture.options import MAX_SIGNATURE_TYPES
from exprlab.normalize.scales import to_linear

_MIN_CELLS = 5
"""A convention. A gene seen in fewer cells of its brightest type marks that type by chance."""
_BLOCK_VALUES = 2_000_000
"""Stored values at a time, so that memory does not grow with the reference."""
_LOG_BASES = {"log2": 2, "ln": math.e, "log10": 10}
_HIGHEST_LOG = 20
"""log2 of a million. Single cells that stay under it, and are not counts, may be logarithms."""
_CENTRED, _UNIT = 0.2, 0.01
"""Conventions. Cells were scaled if the typical gene's mean is within the first of 0, in standard
deviations, or if a quarter of the genes have a standard deviation within the second of 1."""


def build_signature(
    pure: ExpressionLike, *, label: str, scale: str | None = None, layer: str | None = None
) -> Expression:
    """Average labelled pure samples or single cells, on the linear scale, into a column per type.

    Genes seen in under five cells of their brightest type, and in under a quarter, are left out.

    Parameters
    ----------
    pure
        Samples or cells of one type each, normalized together, or counts of all genes. A sparse
        AnnData, in memory or backed, is never made dense.
    label
        The column of the sample sheet, or of ``obs``, that names their types. Those without one
        are left out.
    scale, layer
        As for `exprlab.as_expression`. Sparse logarithms are those of x + 1.

    Examples
    --------
    >>> import pandas as pd
    >>> logs = pd.DataFrame({"a": [1, 3], "b": [2, 3], "c": [5, 0]}, index=["Alb", "Gfap"])
    >>> sheet = pd.DataFrame({"tissue": ["brain", "brain", "liver"]}, index=["a", "b", "c"])
    >>> build_signature(Expression(logs, sheet, scale="log2"), label="tissue").values.to_dict()
    {'brain': {'Alb': 3.0, 'Gfap': 8.0}, 'liver': {'Alb': 32.0, 'Gfap': 1.0}}
    """
    if _is_anndata(pure) and (sparse := _sparse_matrix(pure, layer)):
        return _from_cells(pure, *sparse, label, scale, layer)
    data = as_expression(pure, scale=scale, layer=layer)
    labels = _labels(data, label)
    if len(data.samples) > MAX_SIGNATURE_TYPES and _is_centred(data.values):
        raise _scaled_error("each gene is centred on zero")
    linear = linear_reference(data.take_samples(data.values.columns.isin(labels.index)))
    means = linear.values.T.groupby(labels).mean().T
    seen = (linear.values != 0).T.groupby(labels).sum().T
    table = Expression(means, genes=linear.genes, scale="linear", provenance=linear.provenance)
    return _without_chance_genes(table, seen.to_numpy(), labels)


def as_signature(signature: Any) -> Expression:
    """Refuse cells that were not averaged, before they are made dense, and lose no type unseen."""
    if _is_anndata(signature):
        require_averaged(signature.obs)
    table = as_expression(signature)
    numeric = [
        str(name)
        for name, column in table.genes.items()
        if pd.to_numeric(column.astype(object), errors="coerce").notna().all()
    ]
    if symbols := [name for name in numeric if "symbol" in name.casefold()]:
        raise InputError(
            f"The signature's column '{symbols[0]}' holds numbers, and no gene symbols. Rename it "
            "if it is a type, or else remove it."
        )
    step = f"These columns of numbers were taken as annotation, not as types: {preview(numeric)}."
    return table.noted(steps=[step]) if numeric else table


def require_averaged(sheet: pd.DataFrame) -> None:
    """Refuse a signature of more cells or samples than there can be types."""
    if len(sheet) > MAX_SIGNATURE_TYPES:
        raise InputError(
            f"The signature has {len(sheet):,} cells or samples. Average them with "
            f"{signature_builder()}, by the column that names their types. Its columns are: "
            f"{preview(sheet.columns, 12) or 'none'}."
        )


def scale_option() -> str:
    """In Python, a signature is a table of its own, and is read with its own ``scale``."""
    return _own("scale")


def linear_reference(pure: Expression) -> Expression:
    """Return a signature, or its pure samples, with one linear row for each gene."""
    try:
        return to_linear(collapse(pure), option=scale_option())
    except InputError as error:
        raise InputError(f"Signature: {error}") from None


def _own(keyword: str) -> str:
    return keyword if command_flags.get() is None else f"signature_{keyword}"


def _is_anndata(data: object) -> bool:
    return hasattr(data, "obs") and hasattr(data, "layers") and not isinstance(data, pd.DataFrame)


def _sparse_matrix(cells: Any, layer: str | None) -> tuple[Any, pd.DataFrame] | None:
    """Return the chosen matrix of an AnnData with its genes, if it is there and is sparse."""
    matrix, genes = None, cells.var
    if layer is not None and layer in cells.layers:
        matrix = cells.layers[layer]
    elif layer == "raw" and cells.raw is not None:
        matrix, genes = cells.raw.X, cells.raw.var
    elif layer in (None, "X"):
        matrix = cells.X
    return (matrix, genes) if getattr(matrix, "format", None) in ("csr", "csc") else None


def _labels(data: Expression, label: str) -> pd.Series:
    labels = type_labels(data.sample_column(label).dropna())
    labels = labels[~labels.isin(MISSING)]
    require_types(list(labels.unique()), f"column '{label}'", MAX_SIGNATURE_TYPES)
    return labels


def _is_centred(values: pd.DataFrame) -> bool:
    some = values.iloc[:: len(values) // 200 + 1]
    offsets = some.mean(axis="columns").abs() / some.std(axis="columns")
    return bool((some < 0).any(axis=None) and offsets.median() < _CENTRED)


def _has_unit_spread(sums: Floats, squares: Floats, n_cells: int) -> bool:
    spreads = np.sqrt(np.maximum(squares - sums**2 / n_cells, 0) / (n_cells - 1))
    return bool(np.sum(np.abs(spreads - 1) < _UNIT) > np.sum(spreads > 0) / 4)


def _scaled_error(sign: str) -> InputError:
    return InputError(
        f"Signature: {sign}, as after scaling, which loses the levels that unmixing needs. Give "
        f"the cells' counts; in an h5ad, {flag(_own('layer'))} finds them in raw or a layer."
    )


def _without_chance_genes(means: Expression, seen: Floats, labels: pd.Series) -> Expression:
    """Record the averaging. ``seen`` counts the cells of each type that express each gene."""
    sizes = labels.value_counts()[means.values.columns]
    listed = preview((f"{name}: {n:,}" for name, n in sizes.items()), 12)
    steps = [f"Each type is the mean of its pure samples or cells ({listed})."]
    brightest = np.nan_to_num(means.matrix).argmax(axis=1)
    support = seen[np.arange(len(seen)), brightest]
    chance = (support > 0) & (support < np.minimum(_MIN_CELLS, sizes.to_numpy()[brightest] / 4))
    if chance.any():
        steps.append(f"Genes seen in too few cells of their type were left out: {chance.sum():,}.")
    return means.take_genes(np.flatnonzero(~chance)).noted(steps=steps)


def _from_cells(
    cells: Any, matrix: Any, genes: pd.DataFrame, label: str, scale: str | None, layer: str | None
) -> Expression:
    """Average sparse cells in two passes: one for their totals and scale, and one for the sums."""
    n_cells, n_genes = matrix.shape
    # Barcodes repeat between the samples of an atlas, so cells go by their place.
    places = pd.RangeIndex(n_cells).astype(str)
    sheet = Expression(
        pd.DataFrame(np.empty((0, n_cells)), columns=places), cells.obs.set_axis(places)
    )
    labels = _labels(sheet, label)
    codes = np.full(n_cells, -1)
    codes[labels.index.astype(int)], types = pd.factorize(labels, sort=True)
    totals, whole, lowest, highest = np.zeros(n_cells), True, 0.0, 0.0
    moments = np.zeros((2, n_genes))
    for rows, columns, values in _entries(matrix, np.ones(n_cells, dtype=bool)):
        totals += np.bincount(rows, values, n_cells)
        whole = whole and bool((values == np.rint(values)).all())
        if not whole:
            moments += [np.bincount(columns, part, n_genes) for part in (values, values**2)]
        lowest, highest = values.min(initial=lowest), values.max(initial=highest)
    if not (lowest >= 0 and np.isfinite(highest)):
        raise _scaled_error("the cells have negative or missing values")
    if _has_unit_spread(moments[0], moments[1], n_cells):
        raise _scaled_error("the genes have a standard deviation of 1")
    base = None
    if scale is not None:
        require_choice(scale_option(), scale, [s for s in get_args(DeclaredScale) if s != "ct"])
        base = _LOG_BASES.get(scale)
    elif not whole and highest < _HIGHEST_LOG:
        base = _stated_base(cells)
    counts = scale == "counts" or (scale is None and whole)
    k = len(types)
    sums, seen = np.zeros(n_genes * k), np.zeros(n_genes * k)
    for rows, columns, values in _entries(matrix, codes >= 0):
        linear = np.expm1(values * math.log(base)) if base else values
        bins = columns * k + codes[rows]
        sums += np.bincount(bins, linear * 1e6 / totals[rows] if counts else linear, len(sums))
        seen += np.bincount(bins, minlength=len(seen))
    steps = [f"Values are from {layer or 'X'}, and were taken as linear."]
    if counts or base:
        were = "counts, and converted to counts per million" if counts else "log(x + 1), and undone"
        steps = [f"Values are from {layer or 'X'}; they were taken as {were}."]
    means = sums.reshape(n_genes, k) / np.bincount(codes[codes >= 0])
    table = Expression(pd.DataFrame(means, genes.index, types), genes=genes, scale="linear")
    table = _without_chance_genes(table.noted(steps=steps), seen.reshape(n_genes, k), labels)
    return collapse(table, "sum" if counts else "mean")


def _stated_base(cells: Any) -> float:
    """Return the base of the logarithms that scanpy noted. It is never guessed."""
    if not hasattr(note := cells.uns.get("log1p"), "get"):
        raise InputError(
            "Signature: the cells' values look like logarithms, whose base changes the answer. "
            f"Give {flag(scale_option())} as ln (scanpy and Seurat), log2, log10 or linear, or "
            f"choose their counts with {flag(_own('layer'))}."
        )
    return float(note.get("base") or math.e)


def _entries(matrix: Any, labelled: Bools) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Yield the cells, genes and values of the non-zero entries, in blocks of the stored order."""
    # anndata 0.12 cannot slice a backed matrix with a recent SciPy, so read the stored arrays.
    data, indices, starts = (
        matrix.group[name] if hasattr(matrix, "group") else getattr(matrix, name)
        for name in ("data", "indices", "indptr")
    )
    starts = starts[:]
    for part in blocks(int(starts[-1]), _BLOCK_VALUES):
        along = np.repeat(np.arange(len(starts) - 1), np.diff(starts.clip(part.start, part.stop)))
        across, values = indices[part].astype(np.int64), data[part].astype(float)
        rows, columns = (along, across) if matrix.format == "csr" else (across, along)
        kept = (values != 0) & labelled[rows]
        yield rows[kept], columns[kept], values[kept]
