"""Marker genes by Bayesian variable selection, and predictions from them."""

from exprlab.markers.model import MarkerModel
from exprlab.markers.prediction import Predictions, predict
from exprlab.markers.result import Markers
from exprlab.markers.selection import select

__all__ = ["MarkerModel", "Markers", "Predictions", "predict", "select"]
