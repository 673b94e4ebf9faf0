"""Replicate curves in two groups, some of which differ."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import WaveletData
from exprlab.simulate.simulation import Simulation

STEP, PERIOD = 5.0, 60.0
"""Minutes. Made up: twelve samples per cycle, so that the rhythm is well resolved."""


@documented_by(WaveletData)
def wavelet_data(
    *,
    n_genes: int = 500,
    n_times: int = 32,
    n_replicates: int = 3,
    noise: float = 0.3,
    seed: int = 0,
) -> Simulation:
    """Simulate log2 curves of a control and a treated group, sampled every 5 minutes.

    A fifth of the genes cycle every 60 minutes in both groups. Independently, treatment adds a
    step, a bump or a slow wave to a tenth each. The truth has each gene's ``cycles``, ``effect``
    and ``effect_size``.

    Examples
    --------
    >>> wavelet_data(n_genes=20).data
    <Expression: 20 genes × 192 samples, log2>
    """
    options = WaveletData.of(locals())
    rng = generator(seed)
    times, along = STEP * np.arange(n_times), np.arange(n_times) / n_times
    shapes = {
        "none": 0 * along,
        "step": 1.0 * (along >= 0.5),
        "bump": np.exp(-0.5 * ((along - 0.4) / 0.08) ** 2),
        "wave": np.sin(2 * np.pi * along),
    }
    kind = rng.choice(len(shapes), n_genes, p=[0.7, 0.1, 0.1, 0.1])
    size = (kind > 0) * rng.uniform(0.5, 1.2, n_genes) * rng.choice([-1, 1], n_genes)
    cycles = rng.random(n_genes) < 0.2
    amplitude, phase, level = rng.uniform([0.5, 0, 5], [1.5, 1, 11], (n_genes, 3)).T[:, :, None]
    control = level + cycles[:, None] * amplitude * np.cos(2 * np.pi * (times / PERIOD - phase))
    treated = control + size[:, None] * np.array(list(shapes.values()))[kind]
    means = np.hstack([np.tile(control, n_replicates), np.tile(treated, n_replicates)])

    samples = pd.MultiIndex.from_product(
        [["control", "treated"], range(1, n_replicates + 1), times],
        names=["group", "replicate", "time"],
    ).to_frame(index=False)
    samples.index = [f"{group}_{time:g}min_rep{number}" for group, number, time in samples.values]
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    values = pd.DataFrame(rng.normal(means, noise), genes, samples.index)
    truth = {"cycles": cycles.astype(int), "effect": np.array(list(shapes))[kind]}
    return Simulation(
        provenance=Provenance().with_options(options),
        data=Expression(values, samples, scale="log2", time_unit="min"),
        truth=pd.DataFrame({"gene": genes, **truth, "effect_size": size}),
        description=(
            f"Two groups of {n_replicates} curves were simulated for {n_genes:,} genes: "
            f"{cycles.sum():,} cycle every {PERIOD:g} minutes, and {(kind > 0).sum():,} respond "
            "to the treatment."
        ),
        try_it="exprlab wavelet expression.tsv --samples samples.tsv --group group",
    )
