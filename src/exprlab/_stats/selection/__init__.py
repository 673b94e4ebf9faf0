"""Bayesian variable selection, from arrays to a posterior over sets of candidates."""

from exprlab._stats.selection.linear import select_linear
from exprlab._stats.selection.posterior import Posterior
from exprlab._stats.selection.runs import Sampling

__all__ = ["Posterior", "Sampling", "select_linear"]
