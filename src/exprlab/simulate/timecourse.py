"""Logs of a response to a stimulus in two strains, with known shapes."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import TimeCourseData
from exprlab.simulate.simulation import Simulation

_MINUTES = np.array([0, 10, 20, 40, 60, 120, 240])
_SHAPES = {
    "early pulse": [0, 1.2, 2, 0.8, 0.3, 0, 0],
    "late rise": [0, 0, 0, 0.3, 0.8, 1.6, 2],
    "early dip": [0, -1.2, -2, -0.8, -0.3, 0, 0],
    "late fall": [0, 0, 0, -0.3, -0.8, -1.6, -2],
    "wild type only": [0, 0.2, 0.8, 1.6, 2, 1, 0.4],
}
"""Changes in log2. Each shape has a twentieth of the genes."""


@documented_by(TimeCourseData)
def timecourse_data(*, n_genes: int = 2000, n_replicates: int = 3, seed: int = 0) -> Simulation:
    """Simulate five shapes of response at uneven times, one of which a mutant lacks.

    Examples
    --------
    >>> timecourse_data(n_genes=100).data.values.shape
    (100, 42)
    """
    options = TimeCourseData.of(locals())
    rng = generator(seed)
    strain, step, replicate = np.indices((2, len(_MINUTES), n_replicates)).reshape(3, -1)
    kinds = np.minimum(rng.permutation(n_genes) * 20 // n_genes, len(_SHAPES))
    curves = np.array([*_SHAPES.values(), np.zeros(len(_MINUTES))])
    signal, lacking = curves[kinds][:, step], kinds == len(_SHAPES) - 1
    signal[np.ix_(lacking, strain == 1)] = 0
    logs = rng.normal(8, 1.5, (n_genes, 1)) + signal * rng.uniform(0.6, 1.4, (n_genes, 1))
    logs += rng.normal(0, 0.25, logs.shape) * rng.lognormal(0, 0.25, (n_genes, 1))
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    strains = np.array(["wt", "mutant"])[strain]
    names = [
        f"{name}_{time}min_rep{number + 1}"
        for name, time, number in zip(strains, _MINUTES[step], replicate, strict=True)
    ]
    samples = pd.DataFrame({"strain": strains, "time": _MINUTES[step]}, names)
    responds = kinds < len(_SHAPES)
    truth = {
        "gene": genes,
        "shape": np.array([*_SHAPES, "none"])[kinds],
        "peak_time": np.where(responds, _MINUTES[np.abs(curves).argmax(axis=1)][kinds], np.nan),
        "differs": lacking,
    }
    values = pd.DataFrame(logs.round(4), genes, names)
    return Simulation(
        data=Expression(values, samples, scale="log2", time_unit="min"),
        truth=pd.DataFrame(truth),
        description=(
            f"Log2 values of {n_genes:,} genes in two strains at {len(_MINUTES)} times; "
            f"{responds.sum():,} respond, {lacking.sum():,} of them in the wild type only."
        ),
        try_it="exprlab timecourse expression.tsv --samples samples.tsv --group strain",
        provenance=Provenance().with_options(options),
    )
