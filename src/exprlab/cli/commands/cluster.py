"""``exprlab cluster``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.study.options import ClusterStudyOptions

if TYPE_CHECKING:
    from exprlab._data.result import Result


def command(
    table: Path, /, *, options: ClusterStudyOptions, reading: Reading, run: Session
) -> "Result":
    """Find clusters of genes and of samples, and draw their heat map.

    Parameters
    ----------
    table
        The expression table.
    """
    return exprlab.study.find_clusters(run.read(table, reading), **options.keywords())
