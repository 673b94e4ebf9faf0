"""``exprlab network classify``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_model
from exprlab.cli.session import Session
from exprlab.network.options import FixOptions


def command(model: Path, /, *, held: FixOptions, run: Session) -> Result:
    """Test a model's rules for the forcing, nested canalizing and Post classes.

    Parameters
    ----------
    model
        A .pbn or .bif file, or any model that 'network attractors' reads.
    """
    return exprlab.network.classify(read_model(run, model), fix=held.fix, seed=run.running.seed)
