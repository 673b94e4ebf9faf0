"""Whether the genes tell more about the outcome than chance would."""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._selection import Posterior

_STRONG_BAYES_FACTOR = 10
_SURE_GENE = 0.95


def beyond_chance(posterior: Posterior, prior: Floats, *, learn_size: bool) -> bool | None:
    """Tell whether the data clearly prefer some genes to none; None if the draws cannot say.

    The prior all but rules out the empty set, so with few samples even noise gives some genes and
    groups a high probability. The Bayes factor against the empty set is free of that. It is low
    also where one gene is sure and the prior expects many more, so such a gene is enough.
    """
    if (posterior.probability[prior < 0.5] >= _SURE_GENE).any():
        return True
    rate = prior.mean()
    before = (1 - rate) / (1 - rate + prior.sum()) if learn_size else np.prod(1 - prior)
    bar = before / (before + _STRONG_BAYES_FACTOR * (1 - before))
    if posterior.weights[posterior.draws.sizes == 0].sum() > bar:
        return False
    # Where the prior expects dozens of genes, the empty set is never drawn, whatever the data.
    return True if posterior.enumerated or bar * len(posterior.draws) >= 1 else None
