"""The area under the ROC curve, with an interval that also holds where the area is 1."""

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._stats.ranks import mid_ranks

_Z = 1.959964
_AREAS = np.linspace(0, 1, 10_001)


def auc(shares: Floats, truth: Bools, independent: float = 1.0) -> dict[str, float]:
    """Score samples × classes of probabilities; return nothing unless two classes occur.

    Each class is set against all others, and the areas are averaged. The 95% interval holds the
    areas that lie within 1.96 of their own standard errors, by Hanley and McNeil's variance with
    the two groups' sizes averaged. ``independent`` is the share of the samples that count there.

    >>> truth = np.eye(2, dtype=bool)[[0, 0, 1, 1]]
    >>> auc(np.array([[0.9, 0.1], [0.4, 0.6], [0.5, 0.5], [0.2, 0.8]]), truth)["auc"]
    0.75
    """
    n, sizes = len(truth), truth.sum(axis=0)
    both = (sizes > 0) & (sizes < n)
    if not both.any():
        return {}
    sizes, ranks = sizes[both], (mid_ranks(shares.T) * truth.T).sum(axis=1)[both]
    pairs = sizes * (n - sizes)
    area = float(np.mean((ranks - sizes * (sizes + 1) / 2) / pairs))
    shape = (1 - _AREAS) / (2 - _AREAS) + _AREAS / (1 + _AREAS)
    variance = _AREAS * (1 - _AREAS) * (1 + max(independent * n / 2 - 1, 0) * shape)
    # Averaging standard errors takes the classes' areas to err together, as two classes' do.
    errors = np.sqrt(variance) * np.mean(1 / np.sqrt(pairs)) / independent
    inside = np.append(_AREAS[np.abs(_AREAS - area) <= _Z * errors], area)
    return {"auc": area, "auc_lower": float(inside.min()), "auc_upper": float(inside.max())}
