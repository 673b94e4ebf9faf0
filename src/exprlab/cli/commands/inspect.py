"""``exprlab inspect``."""

import sys
from dataclasses import replace
from json import dumps
from pathlib import Path

import exprlab
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Running, Writing, session
from exprlab.io.tables.options import Reading


def command(
    file: Path,
    /,
    *,
    group: str | None = None,
    json: bool = False,
    out: Path | None = None,
    writing: Writing,
    reading: Reading,
) -> None:
    """Show what is understood of a file, and report on the quality of its samples.

    Parameters
    ----------
    file
        An expression table, in any format.
    group
        Show the design for a comparison of this column's groups.
    json
        Print JSON for a script, in place of text.
    out
        A new or empty folder for a quality report.
    """
    from exprlab.cli.terminal import Terminal
    from exprlab.report.record import plain

    terminal = Terminal(quiet=writing.quiet, silent=json)
    if out is not None:
        with session(Running(out=out, **writing.keywords())) as run:
            run = replace(run, terminal=terminal)
            run.finish(result := exprlab.io.inspect(run.read(file, reading), group=group))
    elif writing.changed("force", "no_report", "xlsx"):
        raise InputError("--force, --no-report and --xlsx apply to a folder. Add --out DIR.")
    else:
        result = exprlab.io.inspect(exprlab.read(file, **reading.keywords()), group=group)
        terminal.understood(file, result.data.describe(), result.provenance)
        if checks := [*result.provenance.leading(), *result.provenance.trailing()]:
            terminal.findings(checks)
    if json:
        sys.stdout.write(dumps(plain(result.summary()), indent=2, default=str) + "\n")
