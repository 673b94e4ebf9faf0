"""The methods of simulation."""

from exprlab.simulate.simulation import Simulation


def paragraphs(result: Simulation) -> list[str]:
    return [result.description]
