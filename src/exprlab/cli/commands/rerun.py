"""``exprlab rerun``."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import exprlab
from exprlab._runtime.errors import InputError
from exprlab.cli.app import parse, recording


def command(
    record: Path,
    /,
    *,
    out: Path,
    force: bool = False,
    jobs: int | None = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    no_report: bool = False,
    xlsx: bool = False,
    quiet: bool = False,
) -> None:
    """Check that a result's inputs are unchanged, and make the same result again.

    Parameters
    ----------
    record
        The run.json of the result.
    out
        A new or empty folder for the results.
    force
        Replace an earlier exprlab result in that folder.
    jobs
        The number of threads. By default, one per core.
    scheduler
        The address of a Dask scheduler. One that the first run used is never contacted.
    no_report
        Skip report.html.
    xlsx
        Also write the tables as one workbook.
    quiet
        Print nothing but warnings and errors.
    """
    from exprlab._data.provenance import Provenance
    from exprlab.cli.terminal import Terminal

    recipe = exprlab.report.verify(record)
    Terminal(quiet=quiet).record(Provenance(warnings=recipe.warnings))
    analysis, given = parse(recipe.arguments)
    # The record decides what is computed, but never where it runs or what it overwrites.
    place = {"out": out.absolute(), "force": force, "quiet": quiet}
    place |= {name: True for name, asked in (("no_report", no_report), ("xlsx", xlsx)) if asked}
    if first := given.arguments.get("running"):
        given.arguments["running"] = replace(first, jobs=jobs, scheduler=scheduler, **place)
    elif recipe.arguments[:1] == ["inspect"]:
        given.arguments.update(place)
    else:
        raise InputError(f"{record} records no analysis that can be repeated.")
    with contextlib.chdir(recipe.directory), recording(recipe.arguments):
        analysis(*given.args, **given.kwargs)
