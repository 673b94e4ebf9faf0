"""``exprlab predict``."""

from pathlib import Path

import exprlab
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading


def command(
    model: Path,
    table: Path,
    /,
    *,
    best_set: bool = False,
    reading: Reading,
    running: Running,
) -> None:
    """Predict new samples from a marker model.

    Parameters
    ----------
    model
        The model.json that exprlab markers wrote.
    table
        New samples, measured like the training ones. One sample is enough.
    best_set
        Use only the most probable gene set, in place of the average over sets.
    """
    with session(running) as run:
        fitted = exprlab.io.read_marker_model(model)
        run.finish(exprlab.markers.predict(fitted, run.read(table, reading), best_set=best_set))
