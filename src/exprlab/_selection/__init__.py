"""Bayesian variable selection, from arrays to a posterior over sets of candidates."""

from exprlab._selection.classes import Slab
from exprlab._selection.classify import select_classes
from exprlab._selection.linear import select_linear
from exprlab._selection.posterior import Draws, Posterior
from exprlab._selection.runs import Sampling

__all__ = ["Draws", "Posterior", "Sampling", "Slab", "select_classes", "select_linear"]
