"""How much brighter each sample is than its composition explains."""

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._stats.averages import mean_levels
from exprlab._stats.linear import solve_genes

_MIN_GENES = 100
_MAX_GENES = 2000
_ROUNDS = 5


def sample_brightness(values: Floats, fractions: Floats) -> Floats | None:
    """Return each sample's median ratio to its fit; None if too few genes can tell.

    Most genes are taken to be unchanged. The half that fit worst are left out, so that many
    changes in one direction do not pull the median.
    """
    positive = np.flatnonzero((values > 0).mean(axis=1) >= 0.7)
    if len(positive) < _MIN_GENES:
        return None
    brighter = positive[np.argsort(mean_levels(values[positive]))[len(positive) // 2 :]]
    genes = values[brighter[:: len(brighter) // _MAX_GENES + 1]]
    genes = np.where(genes > 0, genes, np.nan)
    brightness = np.ones(values.shape[1])
    for _ in range(_ROUNDS):
        scaled = genes / brightness
        fitted = solve_genes(scaled, fractions).fitted
        logs = pd.DataFrame(np.log(scaled / np.where(fitted > 0, fitted, np.nan)))
        misfit = (logs**2).mean(axis="columns")
        steady = logs[misfit <= misfit.median()]
        brightness *= np.exp(steady.median().fillna(0).to_numpy())
        brightness /= np.median(brightness)
    return brightness
