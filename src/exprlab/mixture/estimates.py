"""Estimates with their intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from exprlab._runtime.arrays import Floats


@dataclass(frozen=True)
class Estimates:
    """Estimates with a column per type, and the ends of their intervals."""

    value: Floats
    lower: Floats
    upper: Floats


def fraction_estimates(
    fractions: Floats, errors: Floats, df: Floats | float, confidence: float
) -> Estimates:
    """Return t intervals, cut off at 0 and 1."""
    margins = errors * stdtrit(df, (1 + confidence) / 2)
    return Estimates(
        fractions, np.maximum(fractions - margins, 0), np.minimum(fractions + margins, 1)
    )
