"""Logical models whose fates and mutants can be worked out by hand."""

import pandas as pd

from exprlab._runtime.options import Options, documented_by
from exprlab._runtime.parallel import generator
from exprlab.io.networks.bnet import format_bnet
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.probabilistic.sampling import simulate_series
from exprlab.simulate.options import FatesData, ScreenData
from exprlab.simulate.simulation import Simulation


@documented_by(FatesData)
def fates_data(*, n_genes: int = 8, seed: int = 0) -> Simulation:
    """Make a lineage of toggle switches, ``network.bnet``, at each of which half the cells leave.

    Examples
    --------
    >>> fates_data(n_genes=4).truth["probability"].tolist()
    [0.5, 0.25, 0.25]
    """
    options, rules, last = FatesData.of(locals()), dict[str, str](), n_genes // 2
    for i in range(1, last + 1):
        gate = f"Stay{i - 1} & " * (i > 1)
        rules |= {f"Stay{i}": f"{gate}!Leave{i}", f"Leave{i}": f"{gate}!Stay{i}"}
    fates = {f"Leave{i}": 0.5**i for i in range(1, last + 1)} | {f"Stay{last}": 0.5**last}
    return _simulation(
        rules,
        pd.DataFrame({"marker": fates.keys(), "probability": fates.values()}),
        f"A lineage of {last:,} toggle switches. From all genes off, half the cells leave at each.",
        f"exprlab network fates network.bnet --start {'0' * len(rules)}",
        options,
        seed,
    )


@documented_by(ScreenData)
def screen_data(*, n_genes: int = 12, seed: int = 0) -> Simulation:
    """Make a pathway of activators and repressors, ``network.bnet``, with bystanders beside it.

    Examples
    --------
    >>> screen_data(n_genes=2).truth["mutant"].tolist()
    ['wild type', 'P1=0', 'P1=1', 'Growth=0', 'Growth=1']
    """
    options, rng = ScreenData.of(locals()), generator(seed)
    pathway = [*(f"P{i}" for i in range(1, max(n_genes // 2, 2))), "Growth"]
    represses = rng.integers(2, size=len(pathway) - 1).tolist()
    rules = {"P1": "1"}
    for before, gene, sign in zip(pathway, pathway[1:], represses, strict=False):
        rules[gene] = "!" * sign + before
    rules |= {f"B{i + 1}": str(rng.choice(pathway)) for i in range(n_genes - len(pathway))}
    growth = {"wild type": (1 + sum(represses)) % 2}
    for i, gene in enumerate(rules):
        for level in (0, 1):
            mutant = (level + sum(represses[i:])) % 2
            growth[f"{gene}={level}"] = mutant if gene in pathway else growth["wild type"]
    return _simulation(
        rules,
        pd.DataFrame({"mutant": growth.keys(), "Growth": growth.values()}),
        f"A pathway of {len(pathway):,} genes that ends in Growth, among {len(rules):,} genes.",
        "exprlab network screen network.bnet --phenotype Growth",
        options,
        seed,
    )


def _simulation(
    rules: dict[str, str],
    truth: pd.DataFrame,
    description: str,
    try_it: str,
    options: Options,
    seed: int,
) -> Simulation:
    network = BooleanNetwork.from_rules(rules)
    series = simulate_series(network, n_times=10, n_series=4, seed=seed)
    return Simulation(
        provenance=series.provenance.with_options(options),
        data=series,
        truth=truth,
        extra_files={"network.bnet": format_bnet(network)},
        description=description,
        try_it=try_it,
    )
