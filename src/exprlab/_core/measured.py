"""Accept a table whose values can be normalized or tested as they stand."""

import numpy as np

from exprlab._core.convert import ExpressionLike, as_expression
from exprlab._core.errors import InputError, preview
from exprlab._core.expression import Expression

_SCANNER_FORMATS = ("Agilent", "GenePix", "Spot")


def as_table(data: ExpressionLike) -> Expression:
    """Accept any table but the bare values of scanner files, which would pass for normalized."""
    table = as_expression(data)
    if table.format in _SCANNER_FORMATS:
        raise InputError(
            "exprlab.read keeps no backgrounds, flags or channels of scanner files, and "
            "normalization needs them. Read the files with exprlab.io.read_spots."
        )
    if (infinite := np.isinf(table.matrix).any(axis=1)).any():
        genes = preview(table.values.index[infinite])
        raise InputError(f"These genes have infinite values: {genes}. Replace those with NaN.")
    return table
