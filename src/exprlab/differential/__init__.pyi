from .moderated import compare as compare
from .result import Differences as Differences
