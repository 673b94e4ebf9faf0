"""Which genes of a time course can be tested."""

import numpy as np
from numpy.typing import NDArray

from exprlab.normalize.scales import LOW_COUNTS, Logged

OK = "ok"
MIN_VALUES = 6


def gene_status(logged: Logged) -> NDArray[np.object_]:
    """Return ``ok`` for each gene, or the reason why it cannot be tested."""
    values = logged.data.matrix
    observed = (~np.isnan(values)).sum(axis=1)
    status = np.full(len(values), OK, dtype=object)
    status[np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)] = "constant"
    status[~logged.expressed] = LOW_COUNTS
    status[(observed < MIN_VALUES) | (3 * observed < 2 * values.shape[1])] = "too few values"
    return status
