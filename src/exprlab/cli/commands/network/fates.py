"""``exprlab network fates``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_boolean
from exprlab.cli.session import Session
from exprlab.network.options import FateOptions


def command(model: Path, /, *, options: FateOptions, run: Session) -> Result:
    """Find the probability of each cell fate, and of each gene over time.

    Parameters
    ----------
    model
        A .bnet, BoolNet, .aeon, BooleanNet, GINsim or SBML-qual file.
    """
    return exprlab.network.fates(read_boolean(run, model), **options.keywords())
