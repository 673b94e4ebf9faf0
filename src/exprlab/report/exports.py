"""The files other than tables that a result brings. Each imports only the formats it needs."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from exprlab._data.result import Result

if TYPE_CHECKING:
    from exprlab.markers import Markers
    from exprlab.motif import Motifs
    from exprlab.network import InferredNetwork, LearnedNetwork
    from exprlab.regulators import Regulators


def exported_files(result: Result) -> dict[str, str]:
    """Return the text of each file, by name."""
    export = _BY_TYPE.get(type(result).__name__)
    return export(result) if export else {}


def _marker_model(result: "Markers") -> dict[str, str]:
    from exprlab.io.marker_model import format_model

    return {"model.json": format_model(result.model)}


def _matrices(result: "Motifs") -> dict[str, str]:
    from exprlab.io.sequences.motifs import format_meme

    # Readers take the first word for the name, and it should be the one in the table.
    matrices = [replace(matrix, identifier="") for matrix in result.matrices.values()]
    return {"motifs.meme": format_meme(matrices, gc=result.gc)}


def _inferred_network(result: "InferredNetwork") -> dict[str, str]:
    from exprlab.io.networks.bnet import format_bnet
    from exprlab.io.networks.graphml import format_graphml
    from exprlab.io.networks.sbml import format_sbml

    nodes = result.genes.filter(["gene", "rule", "error", "status", "symbol"])
    graph = {"network.graphml": format_graphml(nodes, result.credible)}
    if not result.n_transitions:
        return graph
    return {
        "network.bnet": format_bnet(result.network),
        "network.sbml": format_sbml(result.network),
        **graph,
    } | (_learned_network(result.probabilistic) if result.probabilistic else {})


def _learned_network(result: "LearnedNetwork") -> dict[str, str]:
    from exprlab.io.networks.pbn import format_pbn

    return {"network.pbn": format_pbn(result.network)}


def _regulators(result: "Regulators") -> dict[str, str]:
    from exprlab.io.networks.graphml import format_graphml

    edges = result.network.drop(columns=["regulator_symbol", "target_symbol"])
    return {"network.graphml": format_graphml(result.nodes, edges)}


_BY_TYPE: dict[str, Callable[[Any], dict[str, str]]] = {
    "InferredNetwork": _inferred_network,
    "LearnedNetwork": _learned_network,
    "Markers": _marker_model,
    "Motifs": _matrices,
    "Regulators": _regulators,
    "Simulation": lambda result: dict(result.extra_files),
}
