"""The prior over sets of candidates."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logit, softmax

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab._selection.posterior import Draws

MAX_SIZE = 200
"""No set holds more candidates than this."""


class SetPrior(NamedTuple):
    """A set's log prior is the sum of its members' ``log_odds``, plus ``by_size`` at its size.

    ``by_size`` ends at the largest size allowed.
    """

    log_odds: Floats
    by_size: Floats


def set_prior(
    probability: float | Floats, n_candidates: int, *, learn_size: bool, max_size: int = MAX_SIZE
) -> SetPrior:
    """Include candidates independently or, with ``learn_size``, at a shared Beta(1, b) rate.

    The rate's mean is the mean of ``probability``.
    """
    each = np.broadcast_to(np.asarray(probability, dtype=np.float64), n_candidates)
    if n_candidates == 0:
        raise InputError("There are no candidates to select from.")
    if not ((each > 0) & (each < 1)).all():
        raise InputError("Prior probabilities must lie between 0 and 1, and be neither.")
    sizes = np.arange(min(n_candidates, max_size, MAX_SIZE) + 1)
    by_size = np.zeros(len(sizes))
    if learn_size:
        rate = each.mean()
        by_size = betaln(1 + sizes, 1 / rate - 1 + n_candidates - sizes) - sizes * logit(rate)
    return SetPrior(logit(each), by_size)


def log_prior(prior: SetPrior, draws: Draws) -> Floats:
    """Return the log prior of each draw's set, up to a constant."""
    logs: Floats = draws.matrix(len(prior.log_odds)) @ prior.log_odds + prior.by_size[draws.sizes]
    return logs


def renormalize(prior: SetPrior, sets: Draws, scores: Floats) -> Floats:
    """Return inclusion probabilities as if these distinct sets were the only ones."""
    shares = softmax(scores + log_prior(prior, sets)) @ sets.matrix(len(prior.log_odds))
    capped: Floats = np.minimum(shares, 1)
    return capped
