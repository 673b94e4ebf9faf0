"""``exprlab predict``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.markers.options import PredictOptions


def command(
    model: Path, table: Path, /, *, options: PredictOptions, reading: Reading, run: Session
) -> Result:
    """Predict new samples from a marker model.

    Parameters
    ----------
    model
        The model.json that exprlab markers wrote.
    table
        New samples: one is enough, but from another platform give 10 or more.
    """
    fitted = exprlab.io.read_marker_model(model)
    return exprlab.markers.predict(fitted, run.read(table, reading), **options.keywords())
