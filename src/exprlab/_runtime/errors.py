"""The one error for bad input, and helpers that keep its messages alike."""

from collections.abc import Collection, Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The input or an option cannot be used. The message gives the place, cause and remedy."""


def preview(names: Iterable[object], limit: int = 6) -> str:
    """List the first few names, for a message.

    >>> preview(["a", "b", "c"], limit=2)
    'a, b and 1 more'
    """
    texts = [str(name) for name in names]
    shown = ", ".join(text if len(text) <= 60 else f"{text[:57]}..." for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not among the choices, and list them."""
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise InputError(f"{option} cannot be {value!r}. Choose from: {listed}.")


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that supplies it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the package '{module}', which is not installed. "
            f"Install exprlab with its '{extra}' extra: exprlab[{extra}]."
        ) from error
