"""``exprlab network classify``."""

from pathlib import Path

from exprlab.cli.probabilistic import read_model
from exprlab.cli.session import Running, session


def command(model: Path, /, *, running: Running) -> None:
    """Test a model's rules for the forcing, nested canalizing and Post classes.

    Parameters
    ----------
    model
        A .bnet, .pbn, .sbml or .bif file.
    """
    from exprlab.network.functions.classification import classify

    with session(running) as run:
        run.finish(classify(read_model(run, model), seed=running.seed))
