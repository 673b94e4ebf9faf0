"""``exprlab network screen``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_boolean
from exprlab.cli.session import Session
from exprlab.network.options import ScreenOptions


def command(model: Path, /, *, options: ScreenOptions, run: Session) -> Result:
    """Screen every knock-out and over-expression, or every pair, against phenotypes.

    Parameters
    ----------
    model
        A .bnet, BoolNet, .aeon, BooleanNet, GINsim or SBML-qual file.
    """
    return exprlab.network.screen(read_boolean(run, model), **options.keywords())
