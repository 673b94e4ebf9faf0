from .changes import RhythmChanges as RhythmChanges
from .combination import CombinedRhythms as CombinedRhythms
from .combination import combine as combine
from .comparison import compare as compare
from .detection import detect as detect
from .gene_sets import PeakingSets as PeakingSets
from .gene_sets import enrich as enrich
from .result import Rhythms as Rhythms
