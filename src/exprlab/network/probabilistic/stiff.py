"""Steady states of chains whose attractors almost never exchange.

Rounding decides how a linear solver weighs such attractors. Nothing here subtracts the rare flows
from the common ones, so they keep their relative precision.
"""

import numpy as np
from scipy.sparse import csgraph

from exprlab._runtime.arrays import Floats, Ints
from exprlab.network.probabilistic.chain import Chain
from exprlab.network.probabilistic.model import as_probabilistic
from exprlab.network.probabilistic.updates import SparseUpdate

_MAX_BASINS = 512
_MAX_BASINS_TIMES_STATES = 1 << 25
_MAX_ROUNDS = 30
_STEPS_PER_ROUND = 40


def eliminated(matrix: Floats) -> Floats:
    """Return a matrix's steady state (Grassmann, Taksar and Heyman). The matrix is overwritten."""
    for last in range(len(matrix) - 1, 0, -1):
        matrix[:last, last] /= matrix[last, :last].sum()
        matrix[:last, :last] += np.outer(matrix[:last, last], matrix[last, :last])
    weights = np.ones(len(matrix))
    for state in range(1, len(matrix)):
        weights[state] = weights[:state] @ matrix[:state, state]
    return np.asarray(weights / weights.sum())


def basins_of(chain: Chain) -> Ints | None:
    """Number each state's basin under the likeliest rules, unless weighing them is hopeless."""
    likeliest = SparseUpdate.of(as_probabilistic(chain.network.most_likely()))
    count, basins = csgraph.connected_components(likeliest.matrix, connection="weak")
    limit = min(_MAX_BASINS, _MAX_BASINS_TIMES_STATES // chain.n_states)
    return basins if 1 < count <= limit else None


def reweighted(chain: Chain, basins: Ints, guess: Floats) -> Floats:
    """Settle the states within each basin, and weigh the basins by their flows, in turn."""
    distribution, flows = np.abs(guess) + 1e-100, np.zeros(1)
    for _ in range(_MAX_ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            # Half steps also settle a cycle.
            distribution = (distribution + chain.forward(distribution)) / 2
        shapes = distribution / np.bincount(basins, distribution)[basins]
        moved = (chain.forward(shapes * (basins == basin)) for basin in range(basins.max() + 1))
        earlier, flows = flows, np.array([np.bincount(basins, each) for each in moved], float)
        distribution = shapes * eliminated(flows.copy())[basins]
        if np.allclose(flows, earlier, rtol=1e-12, atol=0):
            break
    return distribution
