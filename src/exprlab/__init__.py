"""From a gene-expression table to the genes that matter and the network behind them.

Everything here loads on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exprlab import (
        asynchrony,
        differential,
        io,
        markers,
        mixture,
        motif,
        network,
        normalize,
        report,
        rhythm,
        simulate,
        study,
        wavelet,
    )
    from exprlab._core.convert import as_expression
    from exprlab._core.errors import InputError
    from exprlab._core.expression import Expression
    from exprlab._core.parallel import workers
    from exprlab._core.version import __version__
    from exprlab.io import read

__all__ = [
    "Expression",
    "InputError",
    "__version__",
    "as_expression",
    "asynchrony",
    "differential",
    "io",
    "markers",
    "mixture",
    "motif",
    "network",
    "normalize",
    "read",
    "report",
    "rhythm",
    "simulate",
    "study",
    "wavelet",
    "workers",
]

_HOMES = {
    "Expression": "_core.expression",
    "InputError": "_core.errors",
    "__version__": "_core.version",
    "as_expression": "_core.convert",
    "read": "io",
    "workers": "_core.parallel",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"exprlab.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"exprlab.{name}")
    raise AttributeError(f"module 'exprlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
