from .model import MarkerModel as MarkerModel
from .prediction import Predictions as Predictions
from .prediction import predict as predict
from .result import Markers as Markers
from .selection import select as select
