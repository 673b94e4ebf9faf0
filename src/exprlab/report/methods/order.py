"""The methods of order."""

from exprlab.network.order.measures import SETTLING_STEPS, WATCHED_STEPS
from exprlab.network.order.result import Order


def _sections_methods(result: Order) -> str:
    parameters = result.provenance.parameters
    return (
        "Derrida curves give the mean Hamming distance one synchronous step after flipping genes "
        f"of a uniformly random state; damage was followed for {parameters['steps']:,} steps. "
        f"Intervals are 95% t intervals over {parameters['repeats']:,} independent repeats of 64 "
        "pairs of states."
    )


def _percolation_methods(result: Order) -> str:
    parameters = result.provenance.parameters
    return (
        f"Percolation was measured on {parameters['lattices']:,} tori of {parameters['side']} × "
        f"{parameters['side']} cells. Cells that did not change in {WATCHED_STEPS} steps, after "
        f"{SETTLING_STEPS} steps of settling, count as frozen; they span if a 4-connected cluster "
        "joins opposite sides."
    )


def paragraphs(result: Order) -> list[str]:
    return [_sections_methods(result), *([_percolation_methods(result)] if result.lattices else [])]
