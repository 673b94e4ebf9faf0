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
    """Infer who regulates whom from time courses or other samples, and compare the fit with chance.

    Parameters
    ----------
    table
        Expression values, or 0 and 1. Rules need time courses.
    """
    return exprlab.network.infer(run.read(table, reading), **options.keywords())
