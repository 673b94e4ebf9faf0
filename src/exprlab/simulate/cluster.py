"""Logs with known clusters of genes and of samples."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import ClusterData
from exprlab.simulate.simulation import Simulation

_PATTERNS = np.array([[2.0, 0, 0], [0, 2, 0], [0, 0, 2], [-2, 0, 0]])
"""Each cluster of genes in each type of sample, in log2."""


@documented_by(ClusterData)
def cluster_data(*, n_genes: int = 2000, n_replicates: int = 8, seed: int = 0) -> Simulation:
    """Simulate three types of sample, and four clusters of genes that tell them apart.

    Each cluster has a tenth of the genes, which also vary together within a type.

    Examples
    --------
    >>> cluster_data(n_genes=100).data
    <Expression: 100 genes × 24 samples, log2>
    """
    options = ClusterData.of(locals())
    rng = generator(seed)
    types = rng.permutation(np.repeat(np.arange(3), n_replicates))
    clusters = rng.permutation(n_genes) * 10 // n_genes + 1
    clusters[clusters > len(_PATTERNS)] = 0
    profiles = _PATTERNS[:, types] + rng.normal(0, 0.2, (len(_PATTERNS), len(types)))
    signal = np.vstack([np.zeros(len(types)), profiles])[clusters]
    logs = rng.normal(8, 1.5, (n_genes, 1)) + signal * rng.uniform(0.6, 1.4, (n_genes, 1))
    logs += rng.normal(0, 0.4, logs.shape)
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    names = [f"sample{number + 1}" for number in range(len(types))]
    samples = pd.DataFrame({"type": np.array(["A", "B", "C"])[types]}, names)
    truth = pd.Series(clusters, dtype="Int64").where(clusters > 0)
    return Simulation(
        data=Expression(pd.DataFrame(logs.round(4), genes, names), samples, scale="log2"),
        truth=pd.DataFrame({"gene": genes, "cluster": truth}),
        description=(
            f"Log2 values of {n_genes:,} genes in {len(types)} samples of three types; "
            f"{truth.count():,} genes lie in four clusters."
        ),
        try_it="exprlab cluster expression.tsv --samples samples.tsv --scale log2",
        provenance=Provenance().with_options(options),
    )
