"""Exact filtering and smoothing of one series."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from exprlab._runtime.arrays import Floats, Ints
from exprlab.network.probabilistic.chain import Chain, marginals_of


class Series(NamedTuple):
    """Times × genes counts of the readings 1 and 0, and the network steps before each time."""

    ones: Floats
    zeros: Floats
    steps: Ints


class Posterior(NamedTuple):
    """Times × genes probabilities of being on, given the past alone and the whole series."""

    filtered: Floats
    smoothed: Floats
    log_likelihood: float


def log_likelihood(chain: Chain, error: float, series: Series) -> float:
    """Return the log probability of the readings, from a uniform start."""
    return _forward(chain, error, series, None)


def posterior(chain: Chain, error: float, series: Series) -> Posterior:
    """Run the forward and the backward pass. Impossible readings give empty arrays."""
    beliefs: list[Floats] = []
    total = _forward(chain, error, series, beliefs)
    if total == -np.inf:
        return Posterior(np.empty(0), np.empty(0), total)
    filtered, smoothed = [marginals_of(belief) for belief in beliefs], []
    future = np.ones(chain.n_states)
    for ones, zeros, steps in reversed(list(zip(*series, strict=True))):
        joint = beliefs.pop() * future
        smoothed.append(marginals_of(joint / joint.sum()))
        future = future * _evidence(ones, zeros, error)[0]
        for _ in range(steps):
            future = np.maximum(chain.backward(future), 0)
        future /= future.max()
    return Posterior(np.array(filtered), np.array(smoothed[::-1]), total)


def _forward(chain: Chain, error: float, series: Series, beliefs: list[Floats] | None) -> float:
    belief, total = np.full(chain.n_states, 1 / chain.n_states), 0.0
    for ones, zeros, steps in zip(*series, strict=True):
        for _ in range(steps):
            belief = np.maximum(chain.forward(belief), 0)
        evidence, log_scale = _evidence(ones, zeros, error)
        belief = belief * evidence
        if not (mass := belief.sum()) > 0:
            return -np.inf
        belief /= mass
        total += log_scale + float(np.log(mass))
        if beliefs is not None:
            beliefs.append(belief)
    return total


def _evidence(ones: Floats, zeros: Floats, error: float) -> tuple[Floats, float]:
    """Return each state's likelihood relative to the best one's, and the log of that best."""
    wrong = np.stack([ones, zeros], axis=1)
    logs = xlogy(wrong, error) + xlogy(wrong[:, ::-1], 1 - error)
    best = logs.max(axis=1, keepdims=True).clip(min=-1e300)
    factors = np.exp(logs - best)[::-1]
    return reduce(lambda rest, gene: np.outer(gene, rest).ravel(), factors), float(best.sum())
