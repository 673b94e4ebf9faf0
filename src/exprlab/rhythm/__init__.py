"""Find rhythms, compare them between conditions, and combine experiments."""

from exprlab.rhythm.changes import RhythmChanges
from exprlab.rhythm.combination import CombinedRhythms, combine
from exprlab.rhythm.comparison import compare
from exprlab.rhythm.detection import detect
from exprlab.rhythm.gene_sets import PeakingSets, enrich
from exprlab.rhythm.result import Rhythms

__all__ = [
    "CombinedRhythms",
    "PeakingSets",
    "RhythmChanges",
    "Rhythms",
    "combine",
    "compare",
    "detect",
    "enrich",
]
