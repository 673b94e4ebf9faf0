"""Daily rhythms in two conditions, some of which differ."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import CompareData
from exprlab.simulate.simulation import Simulation

_SHARES = {"arrhythmic": 0.55, "same": 0.3, "gain": 0.05, "loss": 0.05, "altered": 0.05}
"""Made up: most genes do not change, and each kind of change has about 100 of the default 2,000."""


@documented_by(CompareData)
def compare_data(
    *, n_genes: int = 2000, n_replicates: int = 3, counts: bool = False, seed: int = 0
) -> Simulation:
    """Simulate a control and a mutant, sampled every 4 hours for a day, in batches.

    Half of all genes also change their mean. The truth has each gene's ``change``, and the
    differences in its mean, amplitude and peak time.

    Examples
    --------
    >>> compare_data(n_genes=20, counts=True).data
    <Expression: 20 genes × 36 samples, counts>
    """
    options = CompareData.of(locals())
    rng = generator(seed)
    samples = pd.MultiIndex.from_product(
        [["control", "mutant"], np.arange(0.0, 24, 4), range(1, n_replicates + 1)],
        names=["condition", "time", "batch"],
    ).to_frame(index=False)
    samples.index = [f"{name}_ZT{time:g}_rep{batch}" for name, time, batch in samples.values]
    change = rng.choice(list(_SHARES), n_genes, p=list(_SHARES.values()))
    size, peak, level = rng.uniform([0.3, 0, 5], [1.0, 24, 11], (n_genes, 3)).T
    present = [np.isin(change, ["same", "altered", kind]) for kind in ("loss", "gain")]
    amplitude = size[:, None] * np.column_stack(present)
    delay = (change == "altered") * rng.uniform(3, 9, n_genes) * rng.choice([-1, 1], n_genes)
    shift = (rng.random(n_genes) < 0.5) * rng.normal(0, 1, n_genes)

    mutant = (samples["condition"] == "mutant").to_numpy().astype(int)
    hours = samples["time"].to_numpy() - peak[:, None] - np.outer(delay, mutant)
    logs = level[:, None] + amplitude[:, mutant] * np.cos(2 * np.pi * hours / 24)
    logs += np.outer(shift, mutant)
    logs += rng.normal(0, 0.2, (n_genes, n_replicates))[:, samples["batch"] - 1]
    noise = 0.3 * np.sqrt(10 / rng.chisquare(10, (n_genes, 1)))
    if counts:
        means = 2 ** (logs - 1) * rng.uniform(0.6, 1.4, len(samples))
        shape = 1 / (noise * np.log(2)) ** 2
        values = rng.negative_binomial(shape, shape / (shape + means)).astype(float)
    else:
        values = rng.normal(logs, noise)
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    truth = {
        "gene": genes,
        "change": change,
        "mean_difference": shift,
        "amplitude_difference": amplitude[:, 1] - amplitude[:, 0],
        "peak_time_difference": np.where(amplitude.all(axis=1), delay, np.nan),
    }
    table = pd.DataFrame(values, genes, samples.index)
    return Simulation(
        provenance=Provenance().with_options(options),
        data=Expression(table, samples, scale="counts" if counts else "log2", time_unit="h"),
        truth=pd.DataFrame(truth),
        description=(
            f"{n_genes:,} genes were simulated in two conditions and {n_replicates} batches; "
            f"{np.isin(change, ['gain', 'loss', 'altered']).sum():,} differ in their daily rhythm."
        ),
        try_it=(
            "exprlab rhythm expression.tsv --samples samples.tsv --compare condition "
            "--covariates batch --period 24"
        ),
    )
