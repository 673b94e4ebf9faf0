"""``exprlab network infer``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.network.inference.options import InferOptions

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(table: Path, /, *, options: InferOptions, reading: Reading, run: Session) -> "Result":
    """Infer who regulates whom from time courses, and compare the fit with chance.

    Parameters
    ----------
    table
        Time courses, as expression values or as 0 and 1.
    """
    return exprlab.network.infer(run.read(table, reading), **options.keywords())
