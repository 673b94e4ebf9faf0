"""``exprlab network classify``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.models import read_model
from exprlab.cli.session import Session

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(model: Path, /, *, run: Session) -> "Result":
    """Test a model's rules for the forcing, nested canalizing and Post classes.

    Parameters
    ----------
    model
        A .bnet, .pbn, .sbml or .bif file.
    """
    return exprlab.network.classify(read_model(run, model), seed=run.running.seed)
