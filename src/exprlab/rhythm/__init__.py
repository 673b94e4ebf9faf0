"""Rhythm detection."""

from exprlab.rhythm.detection import detect
from exprlab.rhythm.result import Rhythms

__all__ = ["Rhythms", "detect"]
