from .analysis import fit_population as fit_population
from .analysis import resync as resync
from .assay import Assay as Assay
from .population import Population as Population
from .population import PopulationFit as PopulationFit
from .population import PopulationTable as PopulationTable
from .result import Resynchronized as Resynchronized
