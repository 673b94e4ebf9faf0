"""``exprlab wavelet``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.wavelet.options import WaveletOptions


def command(table: Path, /, *, options: WaveletOptions, reading: Reading, run: Session) -> Result:
    """Split time courses by scale, denoise them, and compare groups of curves.

    Parameters
    ----------
    table
        A time course.
    """
    return exprlab.wavelet.analyse(run.read(table, reading), **options.keywords())
