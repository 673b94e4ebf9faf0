"""``exprlab markers``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.markers.options import MarkerOptions


def command(table: Path, /, *, options: MarkerOptions, reading: Reading, run: Session) -> Result:
    """Select small sets of genes that predict a class or a measurement.

    Parameters
    ----------
    table
        Expression values, raw or normalized.
    """
    return exprlab.markers.select(run.read(table, reading), **options.keywords())
