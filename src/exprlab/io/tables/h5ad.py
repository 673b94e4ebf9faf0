"""AnnData files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from exprlab._runtime.errors import InputError, import_extra
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.body import check_cells
from exprlab.io.tables.frames import from_anndata
from exprlab.io.text import PathName

HDF5 = b"\x89HDF"
MAX_STORED_BYTES = 8 * 2**30


def read_h5ad(path: PathName, layer: str | None) -> RawTable:
    """Read ``X`` or a layer, dense or sparse."""
    with open_h5ad(path) as (file, anndata):
        _check_contents(file, path, layer)
        return from_anndata(anndata.read_h5ad(path), layer)


@contextmanager
def open_h5ad(path: PathName) -> Iterator[tuple[Any, Any]]:
    """Yield the open file and the anndata package. A failure to read becomes an `InputError`."""
    anndata, h5py = (import_extra(name, extra="anndata") for name in ("anndata", "h5py"))
    try:
        with h5py.File(path, "r") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About older layouts and repeated names.
            if "obs" not in file or "var" not in file:
                raise InputError(f"{path} is an HDF5 file, but not AnnData. Convert it to h5ad.")
            yield file, anndata
    except (InputError, MemoryError):
        raise
    except Exception as error:  # h5py and anndata raise many kinds.
        raise InputError(
            f"Cannot read {path} as AnnData: it is truncated or damaged ({error}). Fetch it again."
        ) from error


def _check_contents(file: Any, path: PathName, layer: str | None) -> None:
    for name in {None: ["X"], "X": ["X"], "raw": ["raw/X"]}.get(layer, [f"layers/{layer}"]):
        if name in file:
            n_samples, n_genes = file[name].attrs.get("shape", getattr(file[name], "shape", (0, 0)))
            check_cells(path, int(n_genes), int(n_samples))
    sizes: list[int] = []
    file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    if sum(sizes) > MAX_STORED_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MAX_STORED_BYTES // 2**30} GiB, once "
            "decompressed. Remove the layers that are not needed."
        )
