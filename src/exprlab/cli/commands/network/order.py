"""``exprlab network order``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab.cli.models import read_model
from exprlab.cli.session import Session
from exprlab.network.options import EnsembleOptions, FixOptions, OrderOptions


def command(
    model: Path | None = None, /, *, options: EnsembleOptions, held: FixOptions, run: Session
) -> Result:
    """Measure order and chaos in a model, or in random networks from function classes.

    Parameters
    ----------
    model
        A model with one rule per gene. Without one, give --class.
    """
    ensemble = options.changed("classes", "n_inputs", "scale_free", "n_genes", "bias")
    if bool(ensemble) == (model is not None) or (held.fix and model is None):
        raise InputError(
            "Give either a model file, or --class with --inputs and other options of an ensemble."
        )
    keywords = options.keywords()
    if model is None:
        return exprlab.network.ensemble_order(keywords.pop("classes") or "all", **keywords)
    sizes = OrderOptions.of(keywords)
    return exprlab.network.measure_order(read_model(run, model), fix=held.fix, **sizes.keywords())
