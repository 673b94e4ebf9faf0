"""``exprlab timecourse``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.study.options import ResponseOptions

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(
    table: Path, /, *, options: ResponseOptions, reading: Reading, run: Session
) -> "Result":
    """Find the genes that change over time, when they do, and where conditions differ.

    Parameters
    ----------
    table
        The expression table, with times in its headers or in the sample sheet.
    """
    return exprlab.study.find_responses(run.read(table, reading), **options.keywords())
