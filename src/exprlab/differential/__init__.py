"""Differential expression."""

from exprlab.differential.moderated import compare
from exprlab.differential.result import Differences

__all__ = ["Differences", "compare"]
