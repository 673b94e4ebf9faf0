"""The file of a learnt probabilistic network."""

from exprlab.io.networks.pbn import format_pbn
from exprlab.network.probabilistic.learning import LearnedNetwork


def files(result: LearnedNetwork) -> dict[str, str]:
    return {"network.pbn": format_pbn(result.network)}
