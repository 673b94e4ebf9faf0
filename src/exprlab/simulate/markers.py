"""Samples in classes that a few genes tell apart."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import MarkersData
from exprlab.simulate.simulation import Simulation

_MODULE_SIZE = 20
"""Genes per correlated module, on average. Made up, so that genes are not independent."""


@documented_by(MarkersData)
def markers_data(
    *,
    n_genes: int = 2000,
    n_samples: int = 200,
    n_markers: int = 3,
    n_classes: int = 2,
    effect: float = 1.5,
    seed: int = 0,
) -> Simulation:
    """Simulate log2 values in correlated modules, and outcomes that depend on a few genes.

    Genes differ in level and spread, and samples in brightness. Each marker raises the odds of one
    class, by ``effect`` per standard deviation. The samples have a ``class``, a continuous
    ``response`` to the same markers, and a ``split`` that marks a quarter of them ``test``.

    Examples
    --------
    >>> markers_data(n_genes=50).truth["higher_in"].tolist()
    ['A', 'B', 'A']
    """
    options = MarkersData.of(locals())
    rng = generator(seed)
    modules = rng.normal(size=(n_genes // _MODULE_SIZE + 1, n_samples))
    scores = rng.normal(0, 0.8, (n_genes, n_samples))
    scores += 0.6 * modules[rng.integers(len(modules), size=n_genes)]
    markers = rng.choice(n_genes, n_markers, replace=False)
    favoured = np.arange(n_markers) % n_classes
    pull = effect * (np.arange(n_classes)[:, None] == favoured) @ scores[markers]
    classes = np.array(list(ascii_uppercase[:n_classes]))
    samples = pd.DataFrame(
        {
            "class": classes[rng.normal(pull, np.sqrt(0.5)).argmax(axis=0)],
            "response": rng.normal(pull[0] - pull[1:].sum(axis=0)),
            "split": np.where(np.arange(n_samples) % 4 == 3, "test", "train"),
        },
        index=[f"S{number + 1:03}" for number in range(n_samples)],
    )
    scores *= rng.lognormal(-0.4, 0.3, (n_genes, 1))
    scores += rng.normal(8, 1.5, (n_genes, 1))
    scores += rng.normal(0, 0.1, n_samples)
    genes = np.array([f"gene{number + 1}" for number in range(n_genes)])
    return Simulation(
        provenance=Provenance().with_options(options),
        data=Expression(pd.DataFrame(scores, genes, samples.index), samples, scale="log2"),
        truth=pd.DataFrame({"gene": genes[markers], "higher_in": classes[favoured]}),
        description=(
            f"{n_samples:,} samples in {n_classes} classes were simulated for {n_genes:,} genes, "
            f"of which {n_markers} decide the class."
        ),
        try_it=(
            "exprlab markers expression.tsv --samples samples.tsv --group class --test split=test"
        ),
    )
