"""``exprlab inspect``."""

import sys
from json import dumps
from pathlib import Path

import exprlab
from exprlab._runtime.errors import InputError
from exprlab.cli.reading import DEFAULT_READING, Reading
from exprlab.cli.session import Running, session


def command(
    file: Path,
    /,
    *,
    json: bool = False,
    out: Path | None = None,
    force: bool = False,
    no_report: bool = False,
    xlsx: bool = False,
    quiet: bool = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Show what is understood of a file, and report on the quality of its samples.

    Parameters
    ----------
    file
        An expression table, in any format.
    json
        Print JSON for a script, in place of text.
    out
        A new or empty folder for a quality report.
    force
        Replace an earlier exprlab result in that folder.
    no_report
        Write the tables without report.html.
    xlsx
        Also write the tables as one workbook.
    quiet
        Print nothing but warnings and errors.
    """
    from exprlab.cli.app import command_line
    from exprlab.cli.terminal import Terminal
    from exprlab.report.record import plain

    if out is None and (force or no_report or xlsx):
        raise InputError("--force, --no-report and --xlsx apply to a folder. Add --out DIR.")
    if json:
        result = exprlab.io.inspect(reading.read(file))
        if out is not None:
            arguments = command_line.get(None)
            exprlab.report.write(
                result, out, force=force, report=not no_report, xlsx=xlsx, arguments=arguments
            )
        sys.stdout.write(dumps(plain(result.summary()), indent=2, default=str) + "\n")
    elif out is None:
        reading.show(file, Terminal(quiet=quiet))
    else:
        running = Running(out=out, force=force, no_report=no_report, xlsx=xlsx, quiet=quiet)
        with session(running) as run:
            run.finish(exprlab.io.inspect(run.read(file, reading)))
