"""``exprlab network attractors``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.session import Session
from exprlab.network.options import AttractorOptions

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(model: Path, /, *, options: AttractorOptions, run: Session) -> "Result":
    """Find the steady states and cycles of a Boolean network, and their basins.

    Parameters
    ----------
    model
        A .bnet, BoolNet or SBML-qual file.
    """
    network = exprlab.io.read_network(model)
    run.terminal.labelled(str(model), network.describe())
    return exprlab.network.attractors(network, **options.keywords())
