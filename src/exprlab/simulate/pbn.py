"""Time courses of a random probabilistic Boolean network."""

from dataclasses import replace

import numpy as np

from exprlab._runtime.options import Range, documented_by
from exprlab._runtime.parallel import generator
from exprlab.io.networks.pbn import format_pbn
from exprlab.network.order.ensembles import random_network
from exprlab.network.probabilistic.model import Predictor, ProbabilisticNetwork
from exprlab.network.probabilistic.sampling import simulate_series
from exprlab.simulate.options import PbnData
from exprlab.simulate.simulation import Simulation


def random_pbn(
    *, n_genes: int = 8, n_choosing: int | None = None, n_inputs: int = 2, seed: int = 0
) -> ProbabilisticNetwork:
    """Draw a network of nested canalizing rules, in which the first genes have a second rule.

    Examples
    --------
    >>> [len(rules) for rules in random_pbn(n_genes=4, n_choosing=1).predictors]
    [2, 1, 1, 1]
    """
    if n_choosing is not None:
        Range(0, n_genes).require("n_choosing", n_choosing, whole=True)
    rng = generator(seed)
    usual, other = (
        random_network("nested", n_genes=n_genes, n_inputs=n_inputs, seed=int(draw))
        for draw in rng.integers(1 << 62, size=2)
    )
    chances = rng.uniform(0.1, 0.4, n_genes).round(2)
    chances[n_genes // 2 if n_choosing is None else n_choosing :] = 0
    predictors = tuple(
        (Predictor(first, round(1 - chance, 2)), Predictor(second, chance))
        for first, second, chance in zip(usual.rules, other.rules, chances.tolist(), strict=True)
    )
    return ProbabilisticNetwork(usual.genes, predictors)


@documented_by(PbnData)
def pbn_data(
    *,
    n_genes: int = 8,
    n_series: int = 10,
    n_times: int = 12,
    error: float = 0.05,
    missing: float = 0.2,
    seed: int = 0,
) -> Simulation:
    """Simulate noisy, partly observed series of a random network, which is ``network.pbn``.

    Examples
    --------
    >>> pbn_data(n_genes=5, n_series=2, n_times=4).data
    <Expression: 5 genes × 8 samples, boolean>
    """
    options = PbnData.of(locals())
    network = random_pbn(n_genes=n_genes, seed=seed).perturbed(0.02, "noise")
    true = simulate_series(network, n_times=n_times, n_series=n_series, seed=seed)
    wrong, lost = generator((seed, 1)).random((2, *true.values.shape))
    readings = ((true.values == 1) ^ (wrong < error)).astype(float).mask(lost < missing, np.nan)
    return Simulation(
        provenance=true.provenance.with_options(options),
        data=replace(true, values=readings),
        truth=true.values.reset_index(),
        extra_files={"network.pbn": format_pbn(network)},
        description=(
            f"{n_series:,} series of a random probabilistic network of {n_genes:,} genes, with "
            f"{error:.0%} of readings wrong and {missing:.0%} missing."
        ),
        try_it="exprlab network smooth network.pbn expression.tsv --samples samples.tsv",
    )
