"""The names of function classes."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from exprlab._runtime.errors import InputError

_POST = re.compile(r"(?P<side>[Aa])(?P<level>[1-9]\d{0,2}|inf)(?P<both>_or_a(?P=level))?")
_SYNONYMS = {"canalizing": "forcing", "random": "all", "post": "A2_or_a2"}


@dataclass(frozen=True)
class FunctionClass:
    """A class of Boolean functions. Post classes have a level μ and the sides ``A``, ``a``."""

    kind: Literal["all", "forcing", "nested", "post"]
    level: float = math.inf
    sides: str = ""

    @property
    def name(self) -> str:
        """The name that options take."""
        return "_or_".join(f"{side}{self.level:g}" for side in self.sides) or self.kind


def parse_class(name: str) -> FunctionClass:
    """Return the class with this name.

    >>> parse_class("A^3").name, parse_class("post").name, parse_class("Canalizing").name
    ('A3', 'A2_or_a2', 'forcing')
    """
    text = re.sub(r"[- ]", "_", str(name).strip()).replace("^", "").replace("∞", "inf")
    text = _SYNONYMS.get(text.lower(), text[:1] + text[1:].lower())
    for kind in ("all", "forcing", "nested"):
        if text.lower() == kind:
            return FunctionClass(kind)
    match = _POST.fullmatch(text)
    if match and float(match["level"]) >= 2:
        return FunctionClass(
            "post", float(match["level"]), "Aa" if match["both"] else match["side"]
        )
    raise InputError(
        f"There is no function class {name!r}. Choose from: all, forcing, nested, the Post classes "
        "A2, A3, …, Ainf and a2, a3, …, ainf, or a union such as A2_or_a2."
    )
