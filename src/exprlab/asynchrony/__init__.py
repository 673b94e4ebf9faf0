"""Correction for cell asynchrony."""

from exprlab.asynchrony.analysis import resync
from exprlab.asynchrony.assay import Assay
from exprlab.asynchrony.estimate import PopulationFit
from exprlab.asynchrony.population import Population, PopulationTable
from exprlab.asynchrony.result import Resynchronized
from exprlab.asynchrony.sources import fit_population

__all__ = [
    "Assay",
    "Population",
    "PopulationFit",
    "PopulationTable",
    "Resynchronized",
    "fit_population",
    "resync",
]
