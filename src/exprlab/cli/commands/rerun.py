"""``exprlab rerun``."""

import contextlib
from pathlib import Path

import exprlab
from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError
from exprlab.cli.app import parse, recording
from exprlab.cli.session import Placing


def command(record: Path, /, *, placing: Placing) -> None:
    """Check that a result's inputs are unchanged, and make the same result again.

    A scheduler that the first run used is never contacted.

    Parameters
    ----------
    record
        The run.json of the result.
    """
    from exprlab.cli.terminal import Terminal

    recipe = exprlab.report.verify(record)
    Terminal(quiet=placing.quiet).record(Provenance(warnings=recipe.warnings))
    analysis, given = parse(recipe.arguments)
    offered = given.signature.parameters
    if "no_report" not in offered or recipe.arguments[0] == "rerun":
        raise InputError(f"{record} records no analysis that can be repeated.")
    # The record decides what is computed, but never where it runs or what it overwrites.
    place = placing.keywords() | {"out": placing.out.absolute()}
    place |= {name: True for name in ("no_report", "xlsx") if given.arguments.get(name)}
    given.arguments.update({name: value for name, value in place.items() if name in offered})
    with contextlib.chdir(recipe.directory), recording(recipe.arguments):
        analysis(*given.args, **given.kwargs)
