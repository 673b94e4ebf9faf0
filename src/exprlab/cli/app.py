"""Find the commands, run one, and turn failures into exit statuses."""

import os
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from inspect import BoundArguments
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from exprlab._runtime.errors import InputError
from exprlab._runtime.version import __version__
from exprlab.cli.interrupts import exiting_on_interrupt
from exprlab.cli.options import with_flags
from exprlab.cli.process import leave, tune
from exprlab.cli.session import Invocation, invocation


def build_app(arguments: Sequence[str] = ()) -> App:
    """Return the application, with the module of ``cli.commands`` that is named, or else all."""
    app = App(
        name="exprlab",
        help="From a gene-expression table to the genes that matter and the network behind them.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    _register(app, "exprlab.cli.commands", arguments)
    return app


def _register(app: App, package: str, words: Sequence[str]) -> None:
    modules = list(pkgutil.iter_modules(import_module(package).__path__))
    for found in [found for found in modules if found.name in words[:1]] or modules:
        module = import_module(f"{package}.{found.name}")
        if found.ispkg:
            group = App(name=found.name, help=module.__doc__)
            app.command(group)
            _register(group, module.__name__, words[1:])
        else:
            # Markdown joins the docstring's lines again; the list of commands is quicker without.
            app.command(with_flags(module.command), name=found.name, help_format="markdown")


def parse(arguments: Sequence[str]) -> tuple[Callable[..., object], BoundArguments]:
    """Return the command that the arguments name, and its options."""
    app = build_app(arguments)
    command, given, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    return command, given


@contextmanager
def recording(called: Invocation) -> Iterator[None]:
    """Put this command on the record of any result that the block writes."""
    token = invocation.set(called)
    try:
        yield
    finally:
        invocation.reset(token)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 0, or 2 after one message about bad input."""
    try:
        command, given = parse(arguments)
        with recording(Invocation(list(arguments))):
            command(*given.args, **given.kwargs)
    except (InputError, CycloptsError) as error:
        sys.stderr.write(f"exprlab: error: {error}\n")
        return 2
    return 0


def discard_output() -> None:
    """Send what is still to be printed nowhere, once standard output has been closed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> NoReturn:
    """Run the command that the process was started with."""
    tune()
    try:
        with exiting_on_interrupt():
            status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()
        status = 0
    except OSError as error:
        discard_output()
        sys.stderr.write(f"exprlab: error: {error}\n")
        status = 2
    leave(status)
