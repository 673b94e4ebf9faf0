"""Boolean and probabilistic networks. Everything here loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exprlab.network.binarization import binarize
    from exprlab.network.dynamics.paths import trajectory
    from exprlab.network.dynamics.result import Attractors
    from exprlab.network.dynamics.search import attractors
    from exprlab.network.inference import infer
    from exprlab.network.inferred import InferredNetwork
    from exprlab.network.model import BooleanNetwork
    from exprlab.network.rule import Rule
    from exprlab.network.syntax import format_rule, parse_rule
    from exprlab.network.transitions import Transitions, transitions_of

__all__ = [
    "Attractors",
    "BooleanNetwork",
    "InferredNetwork",
    "Rule",
    "Transitions",
    "attractors",
    "binarize",
    "format_rule",
    "infer",
    "parse_rule",
    "trajectory",
    "transitions_of",
]

_HOMES = {
    "Attractors": "dynamics.result",
    "BooleanNetwork": "model",
    "InferredNetwork": "inferred",
    "Rule": "rule",
    "Transitions": "transitions",
    "attractors": "dynamics.search",
    "binarize": "binarization",
    "format_rule": "syntax",
    "infer": "inference",
    "parse_rule": "syntax",
    "trajectory": "dynamics.paths",
    "transitions_of": "transitions",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
