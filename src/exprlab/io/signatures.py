"""Signatures: a table of types, or pure samples or single cells to average by type."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from exprlab._data.expression import Expression
from exprlab._data.provenance import InputFile
from exprlab._runtime.errors import InputError, flag
from exprlab.io.tables.h5ad import HDF5, open_h5ad
from exprlab.io.tables.reader import read
from exprlab.io.text import first_bytes
from exprlab.mixture.options import SignatureFiles
from exprlab.mixture.reference import build_signature, require_averaged


def load_signature(path: Path, files: SignatureFiles) -> Expression:
    """Read the signature that a command was given."""
    if files.signature_samples is None and (cells := _from_sparse_cells(path, files)):
        return cells
    scale, layer = files.signature_scale, files.signature_layer
    data = read(path, samples=files.signature_samples, scale=scale, layer=layer)
    if files.pure is None:
        return data
    if data.samples.columns.empty:
        raise InputError(
            f"To average the columns of {flag('signature')}, give both "
            f"{flag('signature_samples')}, their sheet, and {flag('pure')}, the column that names "
            "their types."
        )
    return build_signature(data, label=files.pure)


def _from_sparse_cells(path: Path, files: SignatureFiles) -> Expression | None:
    """Average the cells of an h5ad file in blocks, reading no matrix but the chosen one."""
    if not path.is_file() or not first_bytes(path).startswith(HDF5):
        return None
    layer = files.signature_layer
    with open_h5ad(path) as (file, anndata):
        sheet = anndata.io.read_elem(file["obs"])
        if files.pure is None:
            require_averaged(sheet)
            return None
        raw = layer == "raw" and "layers/raw" not in file
        place = "X" if layer in (None, "X") else "raw/X" if raw else f"layers/{layer}"
        if place not in file:
            layers = [*file.get("layers", ()), *(name for name in ("raw", "X") if name in file)]
            raise InputError(
                f"{path} has no layer '{layer or 'X'}'. Choose from: {', '.join(layers)}."
            )
        if hasattr(file[place], "shape"):  # A dense matrix is read as any table is.
            return None
        # An AnnData would need every matrix in it to have the same genes, which raw has not.
        cells: Any = SimpleNamespace(
            obs=sheet,
            var=anndata.io.read_elem(file["raw/var" if raw else "var"]),
            layers={layer or "X": anndata.io.sparse_dataset(file[place])},
            uns={"log1p": anndata.io.read_elem(file["uns/log1p"])} if "uns/log1p" in file else {},
        )
        signature = build_signature(
            cells, label=files.pure, scale=files.signature_scale, layer=layer or "X"
        )
    return replace(signature, provenance=signature.provenance.add(inputs=[InputFile.of(path)]))
