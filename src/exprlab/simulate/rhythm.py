"""A time course in which some genes are rhythmic."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab._stats.autoregression import ar1_correlation
from exprlab.simulate.options import NoiseKind, RhythmData
from exprlab.simulate.simulation import Simulation


@documented_by(RhythmData)
def rhythm_data(
    *,
    n_genes: int = 2000,
    times: Sequence[float] | Floats = tuple(range(0, 48, 2)),
    replicates: int = 1,
    period: float = 24.0,
    rhythmic: float = 0.1,
    amplitude: float | tuple[float, float] = (0.3, 1.2),
    noise_sd: float = 0.25,
    noise: NoiseKind = "normal",
    autocorrelation: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Simulate cosine rhythms on the log2 scale, with random peak times."""
    options = RhythmData.of(locals())
    rng = generator(seed)
    distinct = np.unique(np.asarray(times, dtype=float))
    sampled = np.repeat(distinct, replicates)
    cycling = np.arange(n_genes) < round(rhythmic * n_genes)
    heights = cycling * rng.uniform(np.min(amplitude), np.max(amplitude), n_genes)
    peaks = rng.uniform(0, period, n_genes)
    values = rng.normal(8, 2, (n_genes, 1))
    values = values + heights[:, None] * np.cos(2 * np.pi * (sampled - peaks[:, None]) / period)
    if noise == "counts":
        depth = rng.uniform(0.6, 1.6, len(sampled))
        shape = 1 / (noise_sd * np.log(2)) ** 2
        values = rng.poisson(rng.gamma(shape, depth * 2 ** (values - 1) / shape)).astype(float)
    elif noise == "heavy":
        values += noise_sd * rng.standard_t(2, values.shape)
    else:
        colour = np.linalg.cholesky(ar1_correlation(distinct, autocorrelation).matrix())
        white = rng.standard_normal((n_genes, len(distinct), replicates))
        values += noise_sd * (colour @ white).reshape(values.shape)

    genes = [f"gene{number}" for number in range(1, n_genes + 1)]
    suffixes = [f"_rep{r + 1}" for r in range(replicates)] if replicates > 1 else [""]
    names = [f"{time:.8g}h{suffix}" for time in distinct for suffix in suffixes]
    data = Expression(
        pd.DataFrame(values, index=genes, columns=names),
        samples=pd.DataFrame({"time": sampled}, index=names),
        scale="counts" if noise == "counts" else "log2",
        time_unit="h",
    )
    truth = {"gene": genes, "rhythmic": cycling.astype(int), "amplitude": heights}
    return Simulation(
        provenance=Provenance().with_options(options, kind="rhythm"),
        data=data,
        truth=pd.DataFrame(truth | {"peak_time": np.where(cycling, peaks, np.nan)}),
        description=f"{cycling.sum():,} of {n_genes:,} genes have a rhythm of {period:g} h.",
        try_it="exprlab run expression.tsv",
    )
