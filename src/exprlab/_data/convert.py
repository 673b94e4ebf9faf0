"""The one converter from what users pass to an `Expression`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.samples import Where
from exprlab._runtime.errors import InputError, analysis_name, preview
from exprlab._runtime.options import as_names

if TYPE_CHECKING:
    from anndata import AnnData

_SCANNER_FORMATS = ("Agilent", "GenePix", "Spot")


ExpressionLike: TypeAlias = Union[Expression, pd.DataFrame, "AnnData"]


def as_expression(
    data: ExpressionLike,
    *,
    samples: pd.DataFrame | None = None,
    where: Where | None = None,
    scale: str | None = None,
    layer: str | None = None,
    time: str | None = None,
    subject: str | None = None,
    factors: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> Expression:
    """Make an `Expression` of a DataFrame or an AnnData, by the rules that files are read by.

    Parameters
    ----------
    data
        A DataFrame of genes × samples (or with a ``time`` column and samples in rows), an AnnData
        of samples × genes, or an `Expression`. Text columns of a DataFrame become annotation.
    samples
        A sample sheet, joined by the names in its index or in any column.
    where
        Keep only the samples with these values in it, such as ``{"tissue": "liver"}``.
    scale
        ``counts``, ``linear``, ``log2``, ``ln``, ``log10`` or ``ct``. By default it is inferred.
    layer
        The layer of an AnnData to use in place of ``X``, or ``raw``.
    time, subject, factors, ignore
        Columns of the sample sheet, as for `exprlab.read`.

    Examples
    --------
    >>> frame = pd.DataFrame({"ZT0": [2.0], "ZT12": [3.0]}, index=["Dbp"])
    >>> as_expression(frame, scale="log2").samples["time"].tolist()
    [0.0, 12.0]
    """
    labels, unused = as_names("factors", factors), as_names("ignore", ignore)
    reread = where or scale or layer or time or unused
    if not isinstance(data, Expression) or samples is not None or reread:
        # The rules for guessing what a table holds are the readers', so this import points up.
        from exprlab.io.tables.frames import read_object

        data = read_object(
            data, samples=samples, where=where, scale=scale, layer=layer, time=time, ignore=unused
        )
    if subject is None and not factors and not ignore:
        return data
    return data.with_roles(subject=subject, factors=labels, ignore=unused)


def as_table(data: ExpressionLike) -> Expression:
    """Accept any table but the bare values of scanner files, which would pass for normalized."""
    table = as_expression(data)
    if table.format in _SCANNER_FORMATS:
        raise InputError(
            "Scanner files must first be normalized with their backgrounds, flags and channels, "
            f"which a plain table lacks. Begin with {analysis_name('normalize', 'io.read_spots')}."
        )
    if len(infinite := np.flatnonzero(np.isinf(table.matrix).any(axis=1))):
        genes = preview(table.values.index[infinite])
        raise InputError(f"These genes have infinite values: {genes}. Replace those with NaN.")
    return table
