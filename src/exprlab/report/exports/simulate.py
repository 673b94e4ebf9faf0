"""Simulated files that are not tables."""

from exprlab.simulate.simulation import Simulation


def files(result: Simulation) -> dict[str, str]:
    return dict(result.extra_files)
