"""Mixtures of cell types with known fractions and profiles."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import UnmixData
from exprlab.simulate.simulation import Simulation

_TYPES = ("tumour", "stroma", "lymphocyte", "macrophage", "endothelium")


@documented_by(UnmixData)
def unmix_data(
    *,
    n_genes: int = 2000,
    n_samples: int = 24,
    n_types: int = 3,
    noise: float = 0.1,
    changed: float = 0.01,
    seed: int = 0,
) -> Simulation:
    """Simulate linear mixtures in which each type has genes of its own.

    The truth is the fractions. Further tables hold the ``signature``, the ``markers``, fractions
    ``measured`` with error, and the genes ``changed`` by treatment, which every other sample gets.

    Examples
    --------
    >>> unmix_data(n_genes=200, n_types=2).truth.columns.tolist()
    ['sample', 'tumour', 'stroma']
    """
    options = UnmixData.of(locals())
    rng = generator(seed)
    genes = pd.Index([f"gene_{i + 1:04}" for i in range(n_genes)], name="gene")
    samples = pd.Index([f"mix_{i + 1:02}" for i in range(n_samples)], name="sample")
    types = [*_TYPES, *(f"cell_{i + 1}" for i in range(len(_TYPES), n_types))][:n_types]

    profiles = np.exp(rng.normal(5, 1.2, (n_genes, 1)) + rng.normal(0, 0.6, (n_genes, n_types)))
    owners = np.repeat(np.arange(n_types), max(n_genes // (20 * n_types), 5))
    profiles[: len(owners)] *= np.where(owners[:, None] == np.arange(n_types), 3, 0.005)
    fractions = rng.dirichlet(np.full(n_types, 2.0), n_samples)
    treated = np.arange(n_samples) % 2 == 1
    raised = np.arange(n_genes - round(changed * n_genes), n_genes)
    values = profiles @ fractions.T
    values[raised] += np.outer(profiles[raised, 0], fractions[:, 0] * treated)
    spread = noise * np.sqrt(8 / rng.chisquare(10, (n_genes, 1)))
    values *= np.exp(spread * rng.standard_normal(values.shape) - spread**2 / 2)
    measured = np.abs(fractions + rng.normal(0, 0.06, fractions.shape))
    measured /= measured.sum(axis=1, keepdims=True)

    sheet = pd.DataFrame({"group": np.where(treated, "treated", "control")}, samples)
    return Simulation(
        provenance=Provenance().with_options(options),
        data=Expression(pd.DataFrame(values, genes, samples), sheet, scale="linear"),
        truth=pd.DataFrame(fractions, samples, types).reset_index(),
        extra_tables={
            "signature": pd.DataFrame(profiles, genes, types).reset_index(),
            "markers": pd.DataFrame(
                {"gene": genes[: len(owners)], "type": np.array(types)[owners]}
            ),
            "measured": pd.DataFrame(measured, samples, types).reset_index(),
            "changed": pd.DataFrame({"gene": genes[raised], "type": types[0]}),
        },
        description=(
            f"Simulated {n_samples} mixtures of {n_types} cell types, with {n_genes:,} genes and "
            f"{noise:.0%} noise; treatment doubles {len(raised)} genes in {types[0]}."
        ),
        try_it="exprlab unmix expression.tsv --signature signature.tsv",
    )
