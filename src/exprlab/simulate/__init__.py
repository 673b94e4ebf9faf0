"""Data with known truth."""

from exprlab.simulate.rhythm import rhythm_data
from exprlab.simulate.simulation import Simulation

__all__ = ["Simulation", "rhythm_data"]
