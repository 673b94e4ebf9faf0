"""The methods of probabilistic."""

from exprlab.network.probabilistic.conditions import describe_network, describe_perturbation
from exprlab.network.probabilistic.model import ProbabilisticNetwork


def model_methods(network: ProbabilisticNetwork) -> str:
    return (
        "Dynamics were modelled as a probabilistic Boolean network with synchronous updates. "
        f"{describe_network(network)} {describe_perturbation(network)}"
    )
