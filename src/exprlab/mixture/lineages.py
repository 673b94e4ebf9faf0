"""Which types of a signature are alike, and which of them a set of samples cannot tell apart."""

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab.mixture.signature_fit import level_weights

_APART = 1.6
"""Types are told apart if their profiles differ by this many times the samples' misfit. Chosen on
blood, where it joins the subsets of B, T and NK cells, and no lymphocyte with a monocyte."""


def find_lineages(misfits: Floats, types: pd.Index) -> pd.DataFrame:
    """Return lineages × types, with 1 for a member; no rows if all types, or none, stand alone.

    ``misfits`` are those of a `SignatureFit`. Lineages are clusters by complete linkage.
    """
    sizes = np.trace(misfits, axis1=1, axis2=2)
    typical = misfits[sizes <= np.median(sizes)].mean(axis=0)
    precision = np.linalg.inv(typical + 1e-20 * np.eye(len(types)))
    own = np.diag(precision)
    distances = np.sqrt(np.maximum(own[:, None] + own - 2 * precision, 0))
    pairs = distances[np.triu_indices(len(types), 1)]
    if pairs.min() > _APART or pairs.max() <= _APART:
        return pd.DataFrame(columns=types)
    from scipy.cluster.hierarchy import fcluster, linkage

    labels = fcluster(linkage(pairs, "complete"), _APART, "distance")
    members = pd.unique(labels)[:, None] == labels
    return pd.DataFrame(members, [" + ".join(types[row]) for row in members], types, dtype=float)


def type_similarity(signature: Floats) -> tuple[Floats, Floats]:
    """Return the weighted cosine of each pair of types, and of each type with all the others."""
    gram = signature.T @ (signature * level_weights(signature)[:, None])
    lengths = np.sqrt(np.diag(gram))
    cosines = gram / np.outer(lengths, lengths)
    return cosines, np.sqrt(np.maximum(1 - 1 / np.diag(np.linalg.inv(cosines)), 0))
