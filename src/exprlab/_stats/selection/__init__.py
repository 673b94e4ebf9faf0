"""Bayesian variable selection, from arrays to a posterior over sets of candidates."""

from exprlab._stats.selection.classes import Slab
from exprlab._stats.selection.classify import select_classes
from exprlab._stats.selection.linear import select_linear
from exprlab._stats.selection.posterior import Draws, Posterior
from exprlab._stats.selection.runs import Sampling

__all__ = ["Draws", "Posterior", "Sampling", "Slab", "select_classes", "select_linear"]
