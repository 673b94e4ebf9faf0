"""Define an option once: its default, help, check, flag and entry in ``run.json``.

Each analysis has a frozen dataclass of `option` fields in its package's ``options.py``. The
command is built from it, and the public function takes its help from it. Such a module imports
nothing heavy, so that ``--help`` stays quick.
"""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from inspect import cleandoc, signature
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeVar, cast, get_args, get_origin

from exprlab._runtime.errors import InputError, flag, require_choice

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

REQUIRED: Any = MISSING
"""The default of an option that has none."""


@dataclass(frozen=True)
class Range:
    """The finite numbers that an option takes. With ``exclusive``, the ends are not among them."""

    low: float
    high: float = math.inf
    exclusive: bool = False

    def require(self, keyword: str, value: object, *, whole: bool) -> None:
        if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
            number = cast("float", value)
            at_end = self.exclusive and number in (self.low, self.high)
            if self.low <= number <= self.high and number < math.inf and not at_end:
                return
        low, high = f"{self.low:,.12g}", f"{self.high:,.12g}"
        if self.high == math.inf:
            limits = f" above {low}" if self.exclusive else f", {low} or more"
        else:
            limits = f" between {low} and {high}" if self.exclusive else f" from {low} to {high}"
        kind = "whole number" if whole else "number"
        raise InputError(f"{flag(keyword)} must be a {kind}{limits}, not {value}.")


@dataclass(frozen=True)
class Typed:
    """How an option is typed on the command line, where that does not follow from its field.

    Attributes
    ----------
    flags
        Its names. A flag for an option that is True by default turns it off.
    metavar, hint
        What stands for the value in the help, and a sentence to add there.
    parse
        Turns the text into the value. It gets the keyword too, for its errors.
    reader
        The function of `exprlab.io` that turns a file into the value.
    type
        What the command line takes: by default text to ``parse``, a path for the ``reader``, or
        else the field's own type.
    repeated
        The flag may come several times, and ``parse`` gets a tuple.
    bare
        The value may be left out, and ``parse`` gets a list of none or one.
    """

    flags: tuple[str, ...] = ()
    metavar: str | None = None
    hint: str = ""
    parse: Callable[[str, Any], object] | None = None
    reader: str | None = None
    type: Any = None
    repeated: bool = False
    bare: bool = False


_AS_IT_IS = Typed()


def option(
    default: T,
    help: str,
    *,
    within: Range | None = None,
    convert: Callable[[str, Any], object] | None = None,
    typed: Typed | None = _AS_IT_IS,
) -> T:
    """Declare a field of an `Options` class.

    A ``Literal`` type limits the choices, and ``within`` the numbers. ``convert`` checks or
    tidies any other value from Python, given the keyword and the value. With ``typed=None``,
    the option exists in Python only.
    """
    metadata = {"help": help, "within": within, "convert": convert, "typed": typed}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The checked options of one analysis. A field that is itself `Options` is a group of them."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value, types = getattr(self, item.name), _alternatives(item.type)
            if value is None and item.default is None:
                continue
            if convert := item.metadata["convert"]:
                object.__setattr__(self, item.name, convert(item.name, value))
            elif all(get_origin(kind) is Literal for kind in types):
                require_choice(item.name, value, [x for kind in types for x in get_args(kind)])
            elif within := item.metadata["within"]:
                within.require(item.name, value, whole=float not in types)
        self.check()

    def check(self) -> None:
        """Refuse options that do not go together."""

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the options out of a function's arguments, such as its ``locals()``."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def keywords(self) -> dict[str, Any]:
        """Return the options as keywords for the public function."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def changed(self, *keywords: str) -> list[str]:
        """Return those of these options that are not at their defaults."""
        defaults = {item.name: item.default for item in fields(self)}
        return [k for k in keywords if not _is_default(getattr(self, k), defaults[k])]

    def record(self) -> dict[str, Any]:
        """Return the ``parameters`` of ``run.json``. Files and the seed are recorded elsewhere."""
        entries: dict[str, Any] = {}
        for item in fields(self):
            value, typed = getattr(self, item.name), item.metadata["typed"]
            if isinstance(value, Options):
                entries |= value.record()
            elif item.name != "seed" and not (typed and typed.reader) and _is_plain(value):
                entries[item.name] = value
        return entries


def documented_by(options: type[Options]) -> Callable[[F], F]:
    """Add the help of a function's options to the end of its docstring's parameters."""

    def document(function: F) -> F:
        keywords = signature(function).parameters
        entries = "".join(_entry(item) for item in fields(options) if item.name in keywords)
        text, heading, examples = cleandoc(function.__doc__ or "").partition("\n\nExamples\n")
        if "\nParameters\n" not in text:
            text += "\n\nParameters\n----------"
        function.__doc__ = f"{text}{entries}{heading}{examples}"
        function.__dict__["options"] = options
        return function

    return document


def _entry(item: Field[Any]) -> str:
    return f"\n{item.name}\n" + textwrap.indent(textwrap.fill(item.metadata["help"], 92), "    ")


def _alternatives(annotation: Any) -> list[Any]:
    """Return the types that a union offers, apart from None."""
    parts = () if get_origin(annotation) is Literal else get_args(annotation)
    return [part for part in parts or [annotation] if part is not type(None)]


def _is_plain(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | Real | None)


def _is_default(value: object, default: object) -> bool:
    comparable = _is_plain(value) or isinstance(value, Options)
    return value is default or (comparable and value == default)


def seed_option() -> int:
    """Declare ``seed``. In a command, it is the one among the options for running."""
    return option(
        0, "One seed gives one result, on any number of threads or workers.", within=Range(0)
    )


def as_names(keyword: str, value: str | Iterable[str]) -> tuple[str, ...]:
    """Take one name, or several."""
    if not isinstance(value, Iterable):
        raise InputError(f"{flag(keyword)} takes a name or a list of names, not {value!r}.")
    return (value,) if isinstance(value, str) else tuple(value)


def split_list(text: str | None) -> list[str]:
    """Split ``A,B,C``."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def split_pair(keyword: str, text: str) -> tuple[str, str]:
    """Split ``NAME=VALUE``. The name may itself begin with the sign."""
    rest, sign, value = text[1:].partition("=")
    if not (sign and (name := (text[0] + rest).strip())):
        raise InputError(f"{flag(keyword)} takes NAME=VALUE, not '{text}'.")
    return name, value.strip()


NAMES = Typed(metavar="A,B", parse=lambda _, text: split_list(text))
COLUMN = Typed(metavar="COLUMN")
GENE_LIST = Typed(reader="read_list", hint="A file with one a line.")
