"""``exprlab network smooth``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.models import read_model
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.network.options import SmoothOptions


def command(
    model: Path, table: Path, /, *, options: SmoothOptions, reading: Reading, run: Session
) -> Result:
    """Fill the gaps and correct the errors of a time course with a network.

    Parameters
    ----------
    model
        A .pbn or .bif file, or any model that 'network attractors' reads.
    table
        One or more time courses. Genes and values may be missing.
    """
    network = read_model(run, model)
    return exprlab.network.smooth(network, run.read(table, reading), **options.keywords())
