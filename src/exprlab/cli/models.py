"""What the commands for network models share."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab._runtime.errors import preview

if TYPE_CHECKING:
    from exprlab.cli.session import Session
    from exprlab.network.model.boolean import BooleanNetwork
    from exprlab.network.probabilistic.model import ProbabilisticNetwork


def read_boolean(run: "Session", path: Path) -> "BooleanNetwork":
    """Read a Boolean model, and show what was understood."""
    network = exprlab.io.read_network(path)
    run.terminal.labelled(str(path), network.describe())
    return network


def read_model(run: "Session", path: Path) -> "ProbabilisticNetwork":
    """Read a model, and show what was understood."""
    network = exprlab.io.read_pbn(path)
    lines = {
        "Genes": f"{len(network.components):,} ({preview(network.components)})",
        "Inputs": preview(network.inputs) or "none",
        "Rules": f"{sum(map(len, network.predictors)):,}",
    }
    run.terminal.labelled(str(path), lines)
    run.terminal.record(network.provenance)
    return network
