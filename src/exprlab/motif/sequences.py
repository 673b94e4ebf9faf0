"""The inputs of a search, which are defined in the layer that `regulators` shares."""

from exprlab._sequence.matrix import KnownMotifs, Matrix
from exprlab._sequence.promoters import Promoters, cut_promoters

__all__ = ["KnownMotifs", "Matrix", "Promoters", "cut_promoters"]
