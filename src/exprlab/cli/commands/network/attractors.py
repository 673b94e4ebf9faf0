"""``exprlab network attractors``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_boolean
from exprlab.cli.session import Session
from exprlab.network.options import AttractorOptions


def command(model: Path, /, *, options: AttractorOptions, run: Session) -> Result:
    """Find the steady states and cycles of a Boolean network, and their basins.

    Parameters
    ----------
    model
        A .bnet, BoolNet, .aeon, BooleanNet, GINsim or SBML-qual file.
    """
    return exprlab.network.attractors(read_boolean(run, model), **options.keywords())
