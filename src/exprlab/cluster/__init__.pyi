from .result import Clusters as Clusters
from .stable import find as find
