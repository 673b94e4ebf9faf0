"""``exprlab network intervene``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_model
from exprlab.cli.session import Session
from exprlab.network.options import InterventionOptions


def command(model: Path, /, *, options: InterventionOptions, run: Session) -> Result:
    """Rank knock-outs, over-expressions and flips that steer a network to a goal.

    Parameters
    ----------
    model
        A .pbn or .bif file, or any model that 'network attractors' reads.
    """
    return exprlab.network.rank_interventions(read_model(run, model), **options.keywords())
