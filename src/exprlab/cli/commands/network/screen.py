"""``exprlab network screen``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.network.options import ScreenOptions


def command(model: Path, /, *, options: ScreenOptions, run: Session) -> Result:
    """Screen every knock-out and over-expression, or every pair, against phenotypes.

    Parameters
    ----------
    model
        A .bnet, BoolNet, .aeon, BooleanNet, GINsim or SBML-qual file.
    """
    network = exprlab.io.read_network(model)
    run.terminal.labelled(str(model), network.describe())
    return exprlab.network.screen(network, **options.keywords())
