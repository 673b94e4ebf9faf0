"""``exprlab convert``."""

from pathlib import Path

import exprlab
from exprlab.io.tables.options import Reading


def command(
    file: Path,
    out: Path,
    /,
    *,
    force: bool = False,
    quiet: bool = False,
    reading: Reading,
) -> None:
    """Write the values of any file that can be read as a plain table, a workbook or AnnData.

    Parameters
    ----------
    file
        An expression table, in any format.
    out
        The file to write, ending in .tsv, .xlsx or .h5ad.
    force
        Replace that file if it exists.
    quiet
        Print nothing but warnings and errors.
    """
    from exprlab.cli.terminal import Terminal
    from exprlab.io.tables.writer import check_target

    check_target(out, force=force)
    terminal = Terminal(quiet=quiet)
    data = exprlab.read(file, **reading.keywords())
    terminal.understood(file, data.describe(), data.provenance)
    written = exprlab.io.write(data, out, force=force)
    terminal.say(f"Written: {written}")
