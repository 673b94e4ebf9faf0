"""Boolean and probabilistic networks. Everything here loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exprlab.network.model import BooleanNetwork
    from exprlab.network.rule import Rule
    from exprlab.network.syntax import format_rule, parse_rule

__all__ = ["BooleanNetwork", "Rule", "format_rule", "parse_rule"]

_HOMES = {
    "BooleanNetwork": "model",
    "Rule": "rule",
    "format_rule": "syntax",
    "parse_rule": "syntax",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
