"""``exprlab rerun``."""

import contextlib
from functools import partial
from pathlib import Path

import exprlab
from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError
from exprlab.cli.app import parse, recording
from exprlab.cli.session import Invocation, Placing


def command(record: Path, /, *, placing: Placing) -> None:
    """Check that a result's inputs are unchanged, and make the same result again.

    A scheduler that the first run used is never contacted.

    Parameters
    ----------
    record
        The run.json of the result.
    """
    from exprlab.cli.terminal import Terminal

    recorded = exprlab.report.verify(record)
    if recorded.arguments[:1] == ["diff"] and "method" not in recorded.settings:
        recorded.arguments.append("--method=limma")  # The only test, before there was a choice.
    Terminal(quiet=placing.quiet).record(Provenance(warnings=recorded.warnings))
    analysis, given = parse(recorded.arguments)
    offered = given.signature.parameters
    if "no_report" not in offered or recorded.arguments[0] == "rerun":
        raise InputError(f"{record} records no analysis that can be repeated.")
    values = {name: given.arguments.get(name, offered[name].default) for name in offered}
    fixed = {name for name, value in values.items() if value not in (None, (), "auto")}
    if recorded.settings["seed"] in (0, values.get("seed")):
        fixed.discard("seed")  # An analysis that draws no random numbers records 0.
    # The record decides what is computed, but never where it runs or what it overwrites.
    place = {k: v.absolute() if isinstance(v, Path) else v for k, v in placing.keywords().items()}
    place |= {name: True for name in ("no_report", "xlsx") if values.get(name)}
    given.arguments.update({name: value for name, value in place.items() if name in offered})
    repeat = Invocation(recorded.arguments, partial(recorded.compare, fixed=fixed))
    with contextlib.chdir(recorded.directory), recording(repeat):
        analysis(*given.args, **given.kwargs)
