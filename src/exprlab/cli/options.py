"""Build a command's flags from the `Options` among its parameters."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import MISSING, Field, fields
from functools import partial
from inspect import Parameter as Argument
from inspect import isclass, signature
from pathlib import Path
from typing import Annotated, Any, Optional

from cyclopts import Group, Parameter

import exprlab
from exprlab._runtime.errors import spelled_as_flags
from exprlab._runtime.options import Options, Typed
from exprlab.cli.session import Running, Session, session
from exprlab.io.tables.options import Reading

_PANELS: dict[type, Group] = {
    Reading: Group("Reading", sort_key=1),
    Running: Group("Running", sort_key=2),
}


def with_flags(command: Callable[..., Any]) -> Callable[..., None]:
    """Return the command as cyclopts should see it: with a keyword for each field of `Options`.

    A command that takes a `Session` also gets the options for running, and returns its result.
    Fields of one name share a flag.
    """
    own = signature(command).parameters
    kinds = {name: argument.annotation for name, argument in own.items()}
    opened = next((name for name, kind in kinds.items() if kind is Session), None)
    classes = {name: kind for name, kind in kinds.items() if _is_options(kind)}
    offered: dict[str, tuple[Field[Any], Group | None]] = {}
    for kind in [*classes.values(), *([Running] if opened else [])]:
        offered |= {
            item.name: (item, group) for item, group in _typed_fields(kind, _PANELS.get(kind))
        }
    flags = {name: _flags(item)[0] for name, (item, _) in offered.items()}

    def call(*positional: object, **given: Any) -> None:
        keywords = {name: value for name, value in given.items() if name not in offered}
        with spelled_as_flags(flags), ExitStack() as stack:
            run = stack.enter_context(session(_built(Running, given, None))) if opened else None
            keywords |= {name: _built(kind, given, run) for name, kind in classes.items()}
            if opened and run:
                run.finish(command(*positional, **keywords, **{opened: run}))
            else:
                command(*positional, **keywords)

    arguments = [argument for name, argument in own.items() if name not in (*classes, opened)]
    arguments += [_argument(item, group) for item, group in offered.values()]
    call.__doc__ = command.__doc__
    call.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    call.__dict__["__signature__"] = signature(command).replace(parameters=arguments)
    return call


def _is_options(annotation: object) -> bool:
    return isclass(annotation) and issubclass(annotation, Options)


def _typed_fields(kind: Any, group: Group | None) -> Iterator[tuple[Field[Any], Group | None]]:
    """List the fields that the command line offers, the required and then a class's own first."""
    own = kind.__annotations__
    for item in sorted(fields(kind), key=lambda f: (f.default is not MISSING, f.name not in own)):
        if _is_options(item.type):
            yield from _typed_fields(item.type, Group(item.metadata["help"], sort_key=0))
        elif item.metadata["typed"] is not None:
            yield item, group


def _flags(item: Field[Any]) -> tuple[str, ...]:
    regular = ("--no-" if item.default is True else "--") + item.name.replace("_", "-")
    return item.metadata["typed"].flags or (regular,)


def _argument(item: Field[Any], group: Group | None) -> Argument:
    typed: Typed = item.metadata["typed"]
    flags, default = _flags(item), item.default
    kind: Any = typed.type or (Path if typed.reader else str if typed.parse else item.type)
    settings: dict[str, Any] = {"name": flags, "metavar": typed.metavar}
    if group is not None:
        settings["group"] = group
    if typed.repeated:
        kind, default = tuple[kind, ...], ()
    elif typed.bare:
        kind, default = list[kind], None
        settings |= {"consume_multiple": (0, 1), "allow_repeating": False}
    elif (typed.parse or typed.reader) and default is not MISSING:
        default = None
    elif default is True:
        default = False
    elif kind == bool | None:
        settings["negative"] = flags[0].replace("--", "--no-")
    # What a switch does is told by its hint, where the option's help would say the opposite.
    help = typed.hint if item.default is True else f"{item.metadata['help']} {typed.hint}"
    settings |= {
        "help": help.strip(),
        "show_default": default not in (None, (), MISSING) and default is not False,
    }
    return Argument(
        item.name,
        Argument.KEYWORD_ONLY,
        default=Argument.empty if default is MISSING else default,
        annotation=Annotated[Optional[kind] if default is None else kind, Parameter(**settings)],  # noqa: UP045
    )


def _built(kind: Any, given: dict[str, Any], run: Session | None) -> Any:
    """Make `Options` of the flags that were given."""
    values = {}
    for item in fields(kind):
        typed: Typed | None = item.metadata["typed"]
        if _is_options(item.type):
            values[item.name] = _built(item.type, given, run)
        elif typed is not None and (value := given.get(item.name)) not in (None, ()):
            if typed.reader and run:
                read = partial(run.read_file, getattr(exprlab.io, typed.reader))
                value = {str(path): read(path) for path in value} if typed.repeated else read(value)
            elif typed.parse:
                value = typed.parse(item.name, value)
            values[item.name] = not value if item.default is True else value
    return kind(**values)
