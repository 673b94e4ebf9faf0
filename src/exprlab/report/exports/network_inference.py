"""An inferred network, for other programs."""

from exprlab.io.networks.bnet import format_bnet
from exprlab.io.networks.graphml import format_graphml
from exprlab.io.networks.sbml import format_sbml
from exprlab.network.inference.result import LIKELY, InferredNetwork


def files(result: InferredNetwork) -> dict[str, str]:
    edges = result.edges
    kept = (edges["in_network"] == 1) | (edges.get("probability", 0) >= LIKELY)
    nodes = result.genes.filter(["gene", "rule", "error", "status", "symbol"])
    texts = {
        "network.bnet": format_bnet(result.network),
        "network.sbml": format_sbml(result.network),
        "network.graphml": format_graphml(nodes, edges[kept]),
    }
    if result.probabilistic is not None:
        from exprlab.report.exports import network_learned

        texts |= network_learned.files(result.probabilistic)
    return texts
