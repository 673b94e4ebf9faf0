"""Correction for many tests."""

from typing import get_args

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import require_choice
from exprlab._stats.options import Correction

_NULL_ABOVE = 0.5
"""Storey's λ: larger p-values are taken to be null. One half is the usual fixed choice."""

CORRECTION_NAMES: dict[Correction, str] = {
    "bh": "Benjamini–Hochberg",
    "by": "Benjamini–Yekutieli",
    "storey": "Storey (adaptive)",
    "bonferroni": "Bonferroni",
}


def adjust(p_values: Floats, method: Correction = "bh", *, weights: Floats | None = None) -> Floats:
    """Return q-values, as R's ``p.adjust`` and ``qvalue(lambda = 0.5)`` do.

    NaN stays NaN and is not counted as a test. Weights must not depend on the p-values under
    the null; they are scaled to mean 1.

    >>> adjust(np.array([0.01, np.nan, 0.04])).tolist()
    [0.02, nan, 0.04]
    """
    require_choice("fdr", method, get_args(Correction))
    q_values = np.full(p_values.shape, np.nan)
    tested = ~np.isnan(p_values)
    count = int(tested.sum())
    if count == 0:
        return q_values
    weight = np.ones(count) if weights is None else weights[tested] / weights[tested].mean()
    p = p_values[tested] / weight
    if method == "bonferroni":
        q_values[tested] = np.minimum(p * count, 1)
        return q_values
    order = np.argsort(p)
    rank = np.arange(1, count + 1)
    q = np.empty(count)
    q[order] = np.minimum.accumulate((p[order] * count / rank)[::-1])[::-1]
    if method == "by":
        q *= np.sum(1 / rank)
    q = np.minimum(q, 1)
    if method == "storey":
        # With no large p-value the estimated share of nulls, and every q, would be zero.
        large = max(weight[p_values[tested] >= _NULL_ABOVE].sum(), weight.max())
        q *= min(1, large / (1 - _NULL_ABOVE) / count)
    q_values[tested] = q
    return q_values
