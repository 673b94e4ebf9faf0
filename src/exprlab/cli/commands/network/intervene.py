"""``exprlab network intervene``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.models import read_model
from exprlab.cli.session import Session
from exprlab.network.options import InterventionOptions

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(model: Path, /, *, options: InterventionOptions, run: Session) -> "Result":
    """Rank knock-outs, over-expressions and flips that steer a network to a goal.

    Parameters
    ----------
    model
        A .pbn, .bnet, .sbml or .bif file.
    """
    return exprlab.network.rank_interventions(read_model(run, model), **options.keywords())
