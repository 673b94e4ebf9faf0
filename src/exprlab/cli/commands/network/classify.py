"""``exprlab network classify``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_model
from exprlab.cli.session import Session


def command(model: Path, /, *, run: Session) -> Result:
    """Test a model's rules for the forcing, nested canalizing and Post classes.

    Parameters
    ----------
    model
        A .bnet, .pbn, .sbml or .bif file.
    """
    return exprlab.network.classify(read_model(run, model), seed=run.running.seed)
