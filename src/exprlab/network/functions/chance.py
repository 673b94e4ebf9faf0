"""How often random functions fall into each class."""

from functools import cache

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.parallel import generator
from exprlab.network.functions.membership import activities, classify_functions
from exprlab.network.functions.names import FunctionClass
from exprlab.network.functions.sampling import MAX_LISTED_INPUTS, listed

CLASSES = ("forcing", "nested", "A2", "a2", "A2_or_a2", "Ainf", "ainf", "Ainf_or_ainf")

_SAMPLED_BITS = 1 << 20


def memberships(properties: pd.DataFrame) -> Bools:
    """Turn the columns of `classify_functions` into functions × `CLASSES`."""
    upper, lower = properties["post_A"], properties["post_a"]
    posts = [
        side >= least for least in (2, np.inf) for side in (upper, lower, np.fmax(upper, lower))
    ]
    return np.column_stack([properties["forcing"] == 1, properties["nested"] == 1, *posts])


def chances(n_inputs: int, ones: int | None, seed: int) -> tuple[Floats, Floats]:
    """Return each class's share of the functions that use all their inputs, and a cautious one.

    With ``ones``, only functions with that many true rows count. Few inputs are enumerated. More
    are sampled, and then the cautious share, which p-values use, counts one more member.
    """
    if n_inputs <= MAX_LISTED_INPUTS:
        members, weights = _enumerated(n_inputs)
        share = members[slice(None) if ones is None else weights == ones].mean(axis=0)
        return share, share
    n_rows, rng = 1 << n_inputs, generator((seed, n_inputs, ones or 0))
    size = min(_SAMPLED_BITS >> n_inputs, 10_000)
    if size == 0:
        # Too wide to sample. A lone true or false row is the one common case of membership.
        lone = ones in (1, n_rows - 1)
        return np.full(len(CLASSES), float(lone)), np.ones(len(CLASSES))
    if ones is None:
        tables = rng.integers(2, size=(size, n_rows), dtype=bool)
    else:
        tables = rng.permuted(np.tile(np.arange(n_rows) < ones, (size, 1)), axis=1)
    members = memberships(classify_functions(_using_all(tables)))
    hits = members.sum(axis=0)
    return hits / max(len(members), 1), (hits + 1) / (len(members) + 1)


def tail_probability(probabilities: Floats, observed: int) -> float:
    """Return the chance of at least ``observed`` successes in independent, unequal trials."""
    counts = np.ones(1)
    for probability in probabilities:
        counts = np.convolve(counts, [1 - probability, probability])
    return min(float(counts[observed:].sum()), 1.0)


@cache
def _enumerated(n_inputs: int) -> tuple[Bools, np.ndarray]:
    tables = _using_all(listed(FunctionClass("all"), n_inputs))
    return memberships(classify_functions(tables)), tables.sum(axis=1)


def _using_all(tables: Bools) -> Bools:
    return np.asarray(tables[(activities(tables) > 0).all(axis=1)])
