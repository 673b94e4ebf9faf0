"""Samples in classes that a few genes tell apart."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError
from exprlab._runtime.parallel import generator
from exprlab.simulate.simulation import Simulation

_MODULE_SIZE = 20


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
    if not (0 <= n_markers <= n_genes and n_genes >= 1 and 2 <= n_classes <= 26):
        raise InputError(
            "This needs 2 to 26 classes, a gene or more, and no more markers than genes."
        )
    if n_samples < 4 * n_classes or not 0 <= effect < np.inf:
        raise InputError("This needs 4 samples or more per class, and an effect of 0 or more.")
    random = generator(seed)
    modules = random.normal(size=(n_genes // _MODULE_SIZE + 1, n_samples))
    scores = random.normal(0, 0.8, (n_genes, n_samples))
    scores += 0.6 * modules[random.integers(len(modules), size=n_genes)]
    markers = random.choice(n_genes, n_markers, replace=False)
    favoured = np.arange(n_markers) % n_classes
    pull = effect * (np.arange(n_classes)[:, None] == favoured) @ scores[markers]
    classes = np.array(list(ascii_uppercase[:n_classes]))
    samples = pd.DataFrame(
        {
            "class": classes[random.normal(pull, np.sqrt(0.5)).argmax(axis=0)],
            "response": random.normal(pull[0] - pull[1:].sum(axis=0)),
            "split": np.where(np.arange(n_samples) % 4 == 3, "test", "train"),
        },
        index=[f"S{number + 1:03}" for number in range(n_samples)],
    )
    scores *= random.lognormal(-0.4, 0.3, (n_genes, 1))
    scores += random.normal(8, 1.5, (n_genes, 1))
    scores += random.normal(0, 0.1, n_samples)
    genes = np.array([f"gene{number + 1}" for number in range(n_genes)])
    parameters = {"n_genes": n_genes, "n_samples": n_samples, "n_markers": n_markers}
    return Simulation(
        provenance=Provenance(
            parameters=parameters | {"n_classes": n_classes, "effect": effect}, seed=seed
        ),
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
