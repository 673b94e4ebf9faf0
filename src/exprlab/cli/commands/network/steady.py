"""``exprlab network steady``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_model
from exprlab.cli.session import Session
from exprlab.network.options import SteadyOptions


def command(model: Path, /, *, options: SteadyOptions, run: Session) -> Result:
    """Find how often each gene of a probabilistic network is on in the long run.

    Parameters
    ----------
    model
        A .pbn or .bif file, or any model that 'network attractors' reads.
    """
    return exprlab.network.steady_state(read_model(run, model), **options.keywords())
