from .api import normalize as normalize
from .options import SpotOptions as SpotOptions
from .result import Normalized as Normalized
from .spots import choose_arrays as choose_arrays
