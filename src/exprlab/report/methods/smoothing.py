"""The methods of smoothing."""

from exprlab.network.probabilistic.smoothing import Smoothing
from exprlab.report.methods.probabilistic import model_methods


def _sections_methods(result: Smoothing) -> str:
    source = (
        "estimated from the likelihood"
        if result.provenance.parameters["error"] is None
        else "given"
    )
    return (
        "The network was used as a dynamic Bayesian network whose states are read with an "
        f"independent error of {result.error:.3g} ({source}). Each gene's probability of being on "
        "was computed exactly by the forward-backward algorithm, from a uniform initial state."
    )


def paragraphs(result: Smoothing) -> list[str]:
    return [_sections_methods(result), model_methods(result.network)]
