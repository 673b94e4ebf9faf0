"""The methods of a simulation."""

from exprlab.report.methods.draft import Draft
from exprlab.simulate.simulation import Simulation


def write(result: Simulation, draft: Draft) -> None:
    del draft.paragraphs[0][1:]  # The table was made, and not read.
    draft.add("The data were simulated.", result.description)
