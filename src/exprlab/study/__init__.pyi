from .clusters import find_clusters as find_clusters
from .differences import find_differences as find_differences
from .power import Power as Power
from .power import plan_rhythm as plan_rhythm
from .responses import find_responses as find_responses
from .result import Study as Study
from .whole import run as run
