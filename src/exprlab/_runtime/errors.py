"""The one error for bad input, and the wording that its messages share.

Library code never types an option's name into a message. It calls `flag`, and whoever is running
it decides the spelling: ``samples=`` in Python, and ``--samples`` under the command.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

command_flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)
"""The running command's flag for each keyword. It is None when Python is the front end."""


class InputError(ValueError):
    """The input or an option cannot be used. The message gives the place, cause and remedy."""


@contextmanager
def spelled_as_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Have `flag` speak to the user of a command. ``flags`` lists the irregular spellings."""
    token = command_flags.set(flags)
    try:
        yield
    finally:
        command_flags.reset(token)


def flag(keyword: str, value: object = ...) -> str:
    """Name an option, perhaps with a value, as the user would type it.

    >>> flag("max_inputs"), flag("where", {"series": "alpha"}), flag("trend", True)
    ('max_inputs=', "where={'series': 'alpha'}", 'trend=True')
    >>> with spelled_as_flags({}):
    ...     flag("max_inputs"), flag("where", {"series": "alpha"}), flag("trend", True)
    ('--max-inputs', '--where series=alpha', '--trend')
    """
    flags = command_flags.get()
    if flags is None:
        return f"{keyword}=" if value is ... else f"{keyword}={value!r}"
    name = flags.get(keyword, f"--{keyword.replace('_', '-')}")
    if value is ... or isinstance(value, bool):
        return name
    if isinstance(value, Mapping):
        value = ",".join(f"{key}={item}" for key, item in value.items())
    elif isinstance(value, list | tuple):  # A tuple is a range, such as a period of 20:28.
        value = ("," if isinstance(value, list) else ":").join(map(str, value))
    return f"{name} {value}"


def analysis_name(command: str, function: str) -> str:
    """Name another analysis by its command or by its function, whichever the user has in hand."""
    return f"exprlab.{function}" if command_flags.get() is None else f"`exprlab {command}`"


def preview(names: Iterable[object], limit: int = 6) -> str:
    """List the first few names, for a message.

    >>> preview(["a", "b", "c"], limit=2)
    'a, b and 1 more'
    """
    texts = [str(name) for name in names]
    shown = ", ".join(text if len(text) <= 60 else f"{text[:57]}..." for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def require_choice(keyword: str, value: object, choices: Collection[object]) -> None:
    """Refuse an option's value that is not among the choices, and list them."""
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise InputError(f"{flag(keyword)} cannot be {value!r}. Choose from: {listed}.")


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that supplies it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the package '{module}', which is not installed. "
            f"Install exprlab with its '{extra}' extra: exprlab[{extra}]."
        ) from error
