"""Write an expression table to a file."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, flag
from exprlab.io.tables.tsv import write_tsv
from exprlab.io.text import PathName


def write(data: ExpressionLike, path: PathName, *, force: bool = False) -> Path:
    """Write the values as ``.tsv``, ``.xlsx`` or ``.h5ad``, whole or not at all.

    A TSV file has one column of identifiers, then the samples. A workbook adds the metadata about
    samples and genes as further sheets, and an h5ad file holds them too.

    Parameters
    ----------
    data
        The table.
    path
        The file, whose extension gives the format.
    force
        Replace the file if it exists. A file that the table was read from is never replaced.
    """
    table, target = as_expression(data), Path(path)
    check_target(target, force=force)
    values = table.values.reset_index(allow_duplicates=True)
    with replacing(target, table.provenance) as partial:
        if target.suffix.lower() == ".h5ad":
            write_h5ad(table, partial)
        elif target.suffix.lower() == ".xlsx":
            from exprlab.io.tables.xlsx import write_xlsx

            metadata = {"samples": table.samples, "genes": table.genes}
            sheets = {
                n: f.reset_index(allow_duplicates=True) for n, f in metadata.items() if f.size
            }
            write_xlsx({"expression": values} | sheets, partial)
        else:
            write_tsv(values, partial, digits=None)
    return target


@contextmanager
def replacing(target: Path, record: Provenance) -> Iterator[Path]:
    """Give a path to write to, which becomes the target on success. Inputs are never replaced."""
    sources = [Path(file.path) for file in record.inputs]
    if target.exists() and any(file.exists() and file.samefile(target) for file in sources):
        raise InputError(f"{target} is an input, and would be lost. Choose another name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".exprlab-partial-", dir=target.parent) as folder:
            partial = Path(folder) / target.name
            yield partial
            partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error


def check_target(path: Path, *, force: bool) -> None:
    """Refuse a file of an unknown format, or one that exists."""
    if path.suffix.lower() not in (".tsv", ".xlsx", ".h5ad"):
        raise InputError(f"Cannot write {path}: its name must end in .tsv, .xlsx or .h5ad.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Add {flag('force')} to replace it.")


def write_h5ad(data: Expression, path: Path) -> None:
    """Write the values with their metadata."""
    table = data.to_anndata()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table.write_h5ad(path)
