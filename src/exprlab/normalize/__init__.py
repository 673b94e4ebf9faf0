"""Background correction, normalization and imputation."""

from exprlab.normalize.api import normalize
from exprlab.normalize.options import SpotOptions
from exprlab.normalize.result import Normalized
from exprlab.normalize.spots import choose_arrays

__all__ = ["Normalized", "SpotOptions", "choose_arrays", "normalize"]
