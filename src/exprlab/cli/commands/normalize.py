"""``exprlab normalize``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.normalize.options import NormalizeOptions


def command(table: Path, /, *, options: NormalizeOptions, reading: Reading, run: Session) -> Result:
    """Turn counts, intensities or scanner files into comparable log2 values.

    Parameters
    ----------
    table
        An expression table, or a targets file that lists scanner files.
    """
    return exprlab.normalize.normalize(run.read_arrays(table, reading), **options.keywords())
