from .analysis import analyse as analyse
from .comparison import CurveAnova as CurveAnova
from .result import Transform as Transform
from .result import WaveletAnalysis as WaveletAnalysis
from .steps import denoise as denoise
from .steps import estimate_variance as estimate_variance
from .steps import map_periods as map_periods
from .steps import transform as transform
