"""Data with known truth."""

from exprlab.simulate.network import network_data
from exprlab.simulate.rhythm import rhythm_data
from exprlab.simulate.simulation import Simulation

__all__ = ["Simulation", "network_data", "rhythm_data"]
