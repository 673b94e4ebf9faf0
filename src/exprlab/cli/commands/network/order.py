"""``exprlab network order``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from exprlab._runtime.errors import InputError
from exprlab._runtime.options import split_list
from exprlab.cli.probabilistic import read_model
from exprlab.cli.session import Running, session


def command(
    model: Path | None = None,
    /,
    *,
    classes: Annotated[tuple[str, ...], Parameter(name="--class", show_default=False)] = (),
    inputs: int | None = None,
    scale_free: float | None = None,
    n_genes: int | None = None,
    bias: float | None = None,
    repeats: int = 100,
    steps: int = 100,
    lattices: int = 40,
    side: int = 50,
    running: Running,
) -> None:
    """Measure order and chaos in a model, or in random networks from function classes.

    Parameters
    ----------
    model
        A model with one rule per gene. Without one, give --class.
    classes
        One or more, joined by commas: all, forcing, nested, A2, A3, …, Ainf, a2, a3, …, ainf, or
        a union such as A2_or_a2.
    inputs
        Each gene's number of regulators; 4 by default.
    scale_free
        Instead of --inputs, draw 1 to 12 regulators from a power law with this exponent.
    n_genes
        The number of genes in a random network; 1000 by default.
    bias
        For the class all, the probability that a row of a truth table is 1; 0.5 by default.
    repeats
        The number of random networks or, for a model, of batches of 64 pairs of states.
    steps
        For how long damage is followed.
    lattices
        The number of lattices for percolation; 0 skips it.
    side
        The side of a lattice, in cells.
    """
    ensemble = bool(classes) or (inputs, scale_free, n_genes, bias) != (None,) * 4
    if ensemble == (model is not None):
        raise InputError(
            "Give either a model file, or --class with --inputs and other options of an ensemble."
        )
    from exprlab.network.order.measures import ensemble_order, measure_order

    sizes = {"repeats": repeats, "steps": steps, "lattices": lattices, "side": side}
    with session(running) as run:
        if model is not None:
            result = measure_order(read_model(run, model), seed=running.seed, **sizes)
        else:
            result = ensemble_order(
                split_list(",".join(classes)) or "all",
                n_inputs=inputs,
                scale_free=scale_free,
                n_genes=1000 if n_genes is None else n_genes,
                bias=0.5 if bias is None else bias,
                seed=running.seed,
                **sizes,
            )
        run.finish(result)
