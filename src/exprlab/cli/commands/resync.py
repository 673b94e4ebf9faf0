"""``exprlab resync``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.asynchrony.options import ResyncOptions
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading


def command(table: Path, /, *, options: ResyncOptions, reading: Reading, run: Session) -> Result:
    """Undo the cells' loss of synchrony, and estimate each gene's profile over one cycle.

    Parameters
    ----------
    table
        A time course whose time 0 is the release from arrest. Logs need --scale.
    """
    return exprlab.asynchrony.resync(run.read(table, reading), **options.keywords())
