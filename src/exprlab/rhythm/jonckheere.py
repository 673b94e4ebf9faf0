"""The null distribution of the Jonckheere–Terpstra statistic: the pairs that are out of order.

For n values, its generating function is the product of (1 - xⁱ) / i up to n, over the same
products up to each group's size.
"""

from functools import lru_cache

import numpy as np

from exprlab._runtime.arrays import Floats

_MOST_EXPANDED = 200
"""Values. Multiplying out takes the cube of their number, and from here the integral agrees."""
_POINTS, _REACH = 32, 20
"""The integral's points, and the standard deviations between its aliases. Both errors are below
e⁻⁴⁰ for a bell-shaped integrand."""


@lru_cache(maxsize=100_000)
def lower_tail(sizes: tuple[int, ...], count: int) -> float:
    """Return the chance that at most ``count`` pairs from different groups are out of order.

    ``count`` is at most half of those pairs, rounded up.
    """
    if sum(sizes) <= _MOST_EXPANDED:
        return float(_expanded(sizes)[count])
    return _integrated(sizes, count)


@lru_cache(maxsize=1024)
def _expanded(sizes: tuple[int, ...]) -> Floats:
    mass, before = np.ones(1), 0
    for size in sizes:
        for i in range(1, size + 1):
            mass = _add_observation(mass, before, i)
        before += size
    return np.cumsum(mass)


def _add_observation(mass: Floats, before: int, i: int) -> Floats:
    """Multiply the generating function by (1 - x^(before + i)) / (1 - x^i)."""
    total = len(mass) + before
    product = np.zeros(-(-(total + i) // i) * i)
    product[: len(mass)] = mass
    product[before + i : total + i] -= mass
    quotient = product.reshape(-1, i).cumsum(axis=0).ravel()
    # The upper half suffers cancellation, but it mirrors the lower half.
    mirrored = np.concatenate([quotient[: (total + 1) // 2], quotient[: total // 2][::-1]])
    result: Floats = mirrored / mirrored.sum()
    return result


def _integrated(sizes: tuple[int, ...], count: int) -> float:
    """Take Cauchy's integral round a circle through the saddle point, where nothing cancels."""
    i = np.arange(1.0, sum(sizes) + 1)
    powers = 1.0 - np.bincount(sizes, minlength=len(i) + 1)[:0:-1].cumsum()[::-1]
    # The circle keeps two standard deviations away from the pole at 1.
    tilt = 2 / np.sqrt(max(powers @ i**2 / 12, 1))
    for _ in range(100):
        odds = np.exp(-i * tilt) / -np.expm1(-i * tilt)
        excess = -powers @ (i * odds) - count
        spread = np.sqrt(max(-powers @ (i**2 * odds * (1 + odds)), 0.25))
        if excess < spread / 2:
            break
        tilt += excess / spread**2
    n_points = max(np.ceil(_REACH * spread), 2 * _POINTS)
    logs = -tilt - 2j * np.pi * (np.arange(_POINTS) + 0.5) / n_points
    # Each factor is taken over 1 - x, and over its value at the saddle, so that none overflows.
    factors = np.cumsum(np.vander(np.exp(logs), len(i), increasing=True), axis=1)
    at_saddle = np.cumsum(np.exp(tilt * (1 - i)))
    size = powers @ np.log(at_saddle / i)
    terms = np.prod((factors / at_saddle) ** powers, axis=1) * np.exp(size - count * logs)
    return float(2 * (terms / -np.expm1(logs)).real.sum() / n_points)
