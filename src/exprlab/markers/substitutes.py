"""Groups of genes that stand in for each other."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._selection import Posterior

MIN_CORRELATION = 0.6
MIN_PROBABILITY = 0.005
_MAX_OVERLAP = 0.8


def substitute_groups(posterior: Posterior, ranked: Ints, scores: Floats) -> list[Ints]:
    """Group the ``ranked`` candidates, whose standardized values are the rows of ``scores``.

    The most probable gene that is left starts a group. Another joins if it correlates with that
    gene, and is in the model together with the group clearly less often than chance would have it.
    Genes that are needed side by side therefore stay apart.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    similar = np.abs(centred @ centred.T) >= MIN_CORRELATION
    inclusion, weights = posterior.inclusion, posterior.weights
    holding = [inclusion.indices[inclusion.indptr[j] : inclusion.indptr[j + 1]] for j in ranked]
    probability = posterior.probability[ranked]
    free, groups = probability >= MIN_PROBABILITY, []
    for lead in range(len(ranked)):
        if not free[lead]:
            continue
        free[lead], members, covered = False, [lead], np.zeros(len(weights))
        covered[holding[lead]] = weights[holding[lead]]
        for other in np.flatnonzero(free & similar[lead]):
            together = covered[holding[other]].sum()
            if together <= _MAX_OVERLAP * probability[other] * covered.sum():
                free[other], covered[holding[other]] = False, weights[holding[other]]
                members.append(int(other))
        groups.append(ranked[members])
    return groups
