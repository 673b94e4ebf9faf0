"""Unmix heterogeneous samples into the fractions and pure profiles of their cell types."""

from exprlab.mixture.analysis import unmix
from exprlab.mixture.result import Unmixing
from exprlab.mixture.signature import build_signature

__all__ = ["Unmixing", "build_signature", "unmix"]
