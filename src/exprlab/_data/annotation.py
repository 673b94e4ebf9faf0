"""Write a result into the AnnData that it came from."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from exprlab._data.genes import GeneIndex
from exprlab._runtime.errors import InputError, flag, preview

if TYPE_CHECKING:
    from anndata import AnnData

    from exprlab._data.result import Result

_REPEATED_BY = ("comparison", "condition", "cell_type", "type", "level")
"""A table with several rows for a gene gets columns for each value of one of these."""


def add_columns(result: "Result", adata: "AnnData", *, prefix: str | None, force: bool) -> None:
    """Add all the columns or, if any would be lost or misplaced, none."""
    parts = list(_parts(result, result.command.split()[-1] if prefix is None else prefix))
    by_gene = [_named(frame, name) for name, part in parts if (frame := _by_gene(part)) is not None]
    by_sample = [_named(frame, name) for name, part in parts for frame in _by_sample(part)]
    if not by_gene and not by_sample:
        raise InputError("This result has no table with a row for each gene or sample.")
    new = {
        "var": _aligned(by_gene, adata.var, "genes"),
        "obs": _aligned(by_sample, adata.obs, "samples"),
    }
    for side, columns in new.items():
        old = getattr(adata, side)
        clashing = [name for name in columns if name in old and not old[name].equals(columns[name])]
        if clashing and not force:
            raise InputError(
                f"The AnnData's .{side} has other values in {preview(clashing)}. Choose another "
                f"{flag('prefix')}, or add {flag('force')} to replace them."
            )
    for side, columns in new.items():
        old = getattr(adata, side)
        kept = old.drop(columns=[name for name in columns if name in old])
        setattr(adata, side, pd.concat([kept, columns], axis=1))


def _parts(result: "Result", name: str) -> Iterator[tuple[str, "Result"]]:
    """The stages of a whole study go by their own names."""
    if result.command != "run":
        yield name, result
    for stage, part in getattr(result, "results", result.stages()).items():
        if stage != "normalize":
            yield from _parts(part, stage if name == "run" else f"{name}_{stage}")


def _by_gene(result: "Result") -> pd.DataFrame | None:
    """Return the first table of genes that holds more than the input did, with one row for each."""
    own = [] if result.data is None else [*result.data.genes, *result.data.values.columns]
    known = ["symbol", *set(own) - {"gene"}]
    tables = (x.drop(columns=known, errors="ignore") for x in result.tables().values())
    table = next((table for table in tables if "gene" in table and table.shape[1] > 1), None)
    if table is None:
        return None
    key = next((name for name in _REPEATED_BY if name in table), None)
    if key is not None and table["gene"].duplicated().any():
        parts = table.groupby(key, sort=False)
        wide = [_once(part.drop(columns=key)).add_suffix(f"_{value}") for value, part in parts]
        return pd.concat(wide, axis=1)
    return _once(table)


def _by_sample(result: "Result") -> list[pd.DataFrame]:
    """Where two tables share a column, the first has it."""
    return [table.set_index("sample") for table in result.by_sample()]


def _once(table: pd.DataFrame) -> pd.DataFrame:
    if len(repeated := table["gene"][table["gene"].duplicated()]):
        raise InputError(
            f"The result has several rows for {preview(repeated.unique())}, which cannot be told "
            "apart by name. Call var_names_make_unique() before the analysis."
        )
    return table.set_index("gene")


def _named(frame: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """Name and type the columns so that an h5ad file can hold them."""
    frame = frame.rename(columns=lambda name: f"{prefix}_{name}".lstrip("_").replace("/", "_"))
    numeric = frame.select_dtypes("number").columns
    kinds = {name: "boolean" if frame[name].dtype == bool else "category" for name in frame}
    return frame.astype({name: kind for name, kind in kinds.items() if name not in numeric})


def _aligned(frames: list[pd.DataFrame], target: pd.DataFrame, what: str) -> pd.DataFrame:
    """Put the rows in the order of ``target``. Samples have one name, and genes may have more."""
    columns = []
    for frame in frames:
        if what == "genes":
            sources = ("the result", "the AnnData")
            match = GeneIndex(target.index, target).find(frame.index, sources=sources)
            places = pd.Series(match.every_left, match.every_right)
            places = places[~places.index.duplicated()].reindex(range(len(target)))
            columns.append(frame.reset_index(drop=True).reindex(places).set_axis(target.index))
        elif frame.index.isin(target.index).any():
            columns.append(frame.reindex(target.index))
        else:
            raise InputError(
                f"The AnnData has none of the result's samples, such as {preview(frame.index, 3)}."
            )
    joined = pd.concat([target[[]], *columns], axis=1)
    return joined.loc[:, ~joined.columns.duplicated()]
