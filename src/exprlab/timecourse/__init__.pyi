from .analysis import analyse as analyse
from .result import TimeCourse as TimeCourse
