"""The one converter from what users pass to an `Expression`."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Union

import pandas as pd

from exprlab._core.errors import InputError
from exprlab._core.expression import Expression
from exprlab._core.scale import infer_scale

if TYPE_CHECKING:
    from anndata import AnnData

ExpressionLike: TypeAlias = Union[Expression, pd.DataFrame, "AnnData"]


def as_expression(data: ExpressionLike) -> Expression:
    """Accept an `Expression` or a DataFrame of genes × samples."""
    if isinstance(data, Expression):
        return data
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"Expected an Expression or a DataFrame, not {type(data).__name__}.")
    table = Expression(data)
    times = pd.to_numeric(table.values.columns.to_series(), errors="coerce")
    samples = times.astype(float).to_frame("time") if times.notna().all() else table.samples
    return replace(table, samples=samples, scale=infer_scale(table.matrix), scale_declared=False)
