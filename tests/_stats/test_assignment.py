import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from exprlab._stats.assignment import cheapest_assignment


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (20, 23), (60, 84)])
def test_the_total_is_scipys(shape, ties):
    for seed in range(5):
        costs = np.random.default_rng(seed).exponential(size=shape).round(0 if ties else 12)
        columns = cheapest_assignment(costs)
        assert len(set(columns)) == shape[0]
        total = costs[np.arange(shape[0]), columns].sum()
        assert total == pytest.approx(costs[linear_sum_assignment(costs)].sum())
