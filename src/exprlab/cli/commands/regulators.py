"""``exprlab regulators``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.regulators.options import RegulatorOptions

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(
    table: Path, /, *, options: RegulatorOptions, reading: Reading, run: Session
) -> "Result":
    """Name the active transcription factors and their targets, from promoters or regulons.

    Parameters
    ----------
    table
        A time course, groups, or any collection of samples.
    """
    return exprlab.regulators.find(run.read(table, reading), **options.keywords())
