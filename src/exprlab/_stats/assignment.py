"""The assignment problem. ``scipy.optimize`` solves it too, but is slow to import."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints


def cheapest_assignment(costs: Floats) -> Ints:
    """Give each row a column of its own, at the least total cost, by the Hungarian method.

    >>> cheapest_assignment(np.array([[1.0, 2, 9], [1, 5, 9]])).tolist()
    [1, 0]
    """
    n_rows, n_columns = costs.shape
    prices, owners = np.zeros(n_columns), np.full(n_columns, -1)
    for row in range(n_rows):
        # Seek the cheapest chain of moves that ends in a free column.
        reach, before = costs[row] - prices, np.full(n_columns, -1)
        seen = np.zeros(n_columns, dtype=bool)
        while owners[column := np.where(seen, np.inf, reach).argmin()] >= 0:
            seen[column] = True
            moves = costs[owners[column]] - prices
            moves += reach[column] - moves[column]
            better = ~seen & (moves < reach)
            reach[better], before[better] = moves[better], column
        prices[seen] += reach[seen] - reach[column]
        while before[column] >= 0:
            owners[column], column = owners[before[column]], before[column]
        owners[column] = row
    return np.argsort(owners)[n_columns - n_rows :]
