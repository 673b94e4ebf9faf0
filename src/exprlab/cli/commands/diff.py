"""``exprlab diff``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.differential.options import DiffOptions
from exprlab.io.tables.options import Reading


def command(table: Path, /, *, options: DiffOptions, reading: Reading, run: Session) -> Result:
    """Find the genes that differ between groups, from counts, logs or scanner files.

    Parameters
    ----------
    table
        An expression table, or a targets file that lists scanner files.
    """
    return exprlab.study.find_differences(run.read_arrays(table, reading), **options.keywords())
