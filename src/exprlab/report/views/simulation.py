"""The report of a simulation."""

from exprlab.report.blocks import Section, Table
from exprlab.simulate.simulation import Simulation


def sections(result: Simulation) -> list[Section]:
    table = Table("What an analysis should find", result.truth)
    return [Section("The truth", [table])]
