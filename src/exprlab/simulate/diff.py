"""Read counts of two groups, with known differences."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import DiffData
from exprlab.simulate.simulation import Simulation


@documented_by(DiffData)
def diff_data(*, n_genes: int = 2000, n_replicates: int = 4, seed: int = 0) -> Simulation:
    """Simulate counts of control and treated samples, in two batches and at unequal depths.

    A tenth of the genes change, by two- to eightfold, and most of them rise. Of 20 gene sets in
    ``gene_sets.gmt``, three are rich in genes that rise, and two in genes that fall.

    Examples
    --------
    >>> diff_data(n_genes=100).data
    <Expression: 100 genes × 8 samples, counts>
    """
    options = DiffData.of(locals())
    rng = generator(seed)
    treated, batch = np.divmod(np.arange(2 * n_replicates), n_replicates)
    samples = pd.DataFrame(
        {"group": np.where(treated, "treated", "control"), "batch": np.where(batch % 2, "B", "A")}
    )
    samples.index = samples["group"] + "_" + [f"rep{number + 1}" for number in batch]
    change = rng.uniform(1, 3, n_genes) * rng.choice([1, -1], n_genes, p=[0.7, 0.3])
    change[rng.permutation(n_genes)[n_genes // 10 :]] = 0
    logs = rng.normal(7, 2.5, (n_genes, 1)) + rng.uniform(-0.7, 0.7, len(samples))
    logs += np.outer(change, treated) + np.outer(rng.normal(0, 0.3, n_genes), batch % 2)
    shape = rng.chisquare(10, (n_genes, 1)) / 10 / 0.2**2
    counts = rng.poisson(2**logs * rng.gamma(shape, 1 / shape, logs.shape))
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    return Simulation(
        data=Expression(pd.DataFrame(counts, genes, samples.index), samples, scale="counts"),
        truth=pd.DataFrame({"gene": genes, "changed": change != 0, "log2_fold_change": change}),
        extra_files={"gene_sets.gmt": _gene_sets(np.array(genes), change, rng)},
        description=(
            f"Negative binomial counts of {n_genes:,} genes in {n_replicates} control and "
            f"{n_replicates} treated samples from two batches; {n_genes // 10:,} genes change."
        ),
        try_it=(
            "exprlab diff expression.tsv --samples samples.tsv --scale counts --group group "
            "--covariates batch"
        ),
        provenance=Provenance().with_options(options),
    )


def _gene_sets(genes: np.ndarray, change: np.ndarray, rng: np.random.Generator) -> str:
    """Return a GMT file. A set has 15 genes of its kind, if there are so many, and 15 at random."""
    kinds = {"induced": (change > 0, 3), "repressed": (change < 0, 2), "random": (change == 0, 15)}
    lines = []
    for kind, (among, count) in kinds.items():
        for number in range(count):
            members = [*rng.permutation(genes[among])[:15], *rng.permutation(genes)[:15]]
            lines.append("\t".join([f"{kind}_{number + 1}", "simulated", *dict.fromkeys(members)]))
    return "\n".join(lines) + "\n"
