"""From a gene-expression table to the genes that matter and the network behind them.

Everything here loads on first use, so importing the package is instant.
"""

from typing import TYPE_CHECKING

from exprlab._core.lazy import lazy_exports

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

__getattr__, __dir__ = lazy_exports(__name__, __all__, _HOMES)
