from .analysis import find as find
from .binding import Regulons as Regulons
from .result import Regulators as Regulators
