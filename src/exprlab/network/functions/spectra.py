"""Walsh-Hadamard and zeta spectra, and what they say about a function.

A batch has a truth table in each *column*, so that every step runs over all functions at once.

With W the spectrum of 1 − 2f for k inputs, and Z(u) the number of true inputs that contain u, the
tests are exact, in integers. xᵢ = a forces f = b if W(0) + (−1)^a W(eᵢ) = (−1)^b 2^k. A function is
in A^μ if Σ (−1)^|u| Z(u)^μ = 0, and in A^∞ if Z(eᵢ) = Z(0) for some i.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats

Spectrum: TypeAlias = NDArray[np.signedinteger[Any]]

# Up to here a count of μ-tuples, which is below 2^(k(k-1)), fits 64 bits.
_WORD_INPUTS = 8


def input_count(batch: NDArray[Any]) -> int:
    """Return the number of inputs of the functions in a batch."""
    return len(batch).bit_length() - 1


def walsh(batch: Bools) -> Spectrum:
    """Return W(u) = Σ_x (−1)^(f(x) + |u AND x|).

    >>> walsh(np.array([[0], [0], [0], [1]], dtype=bool)).ravel().tolist()
    [2, 2, 2, -2]
    """
    return butterflies(1 - 2 * batch.astype(_integers(len(batch))))


def butterflies(values: Spectrum) -> Spectrum:
    """Return the Walsh-Hadamard transform of each column. The argument is overwritten."""
    spare, half = np.empty_like(values), len(values) // 2
    # Each pass transforms the last input and moves it to the front, so all loops stay long.
    for _ in range(input_count(values)):
        np.add(values[0::2], values[1::2], out=spare[:half])
        np.subtract(values[0::2], values[1::2], out=spare[half:])
        values, spare = spare, values
    return values


def zeta(batch: Bools) -> Spectrum:
    """Return Z(u), the number of true inputs that have a 1 wherever u has."""
    values: Spectrum = batch.astype(_integers(len(batch)))
    spare, half = np.empty_like(values), len(batch) // 2
    for _ in range(input_count(batch)):
        np.add(values[0::2], values[1::2], out=spare[:half])
        spare[half:] = values[1::2]
        values, spare = spare, values
    return values


def first_order(spectrum: Spectrum) -> Spectrum:
    """Return the coefficients of the single inputs, first input first."""
    return spectrum.take(1 << np.arange(input_count(spectrum))[::-1], axis=0)


def forcing_inputs(spectrum: Spectrum) -> Bools:
    """Mark, as inputs × functions, the inputs with a value that decides the output."""
    forcing: Bools = np.abs(spectrum[0]) + np.abs(first_order(spectrum)) == len(spectrum)
    return forcing


def is_nested(spectrum: Spectrum) -> Bools:
    """Test for nested canalizing functions, from the coefficients of order 0 and 1 alone.

    Up to the order and signs of its inputs, such a function with w true rows is ``x < w``, with
    w odd. That is a threshold function, and by Chow's theorem no other function shares these
    coefficients with one.
    """
    ones = (len(spectrum) - spectrum[0]) // 2
    observed = np.sort(np.abs(first_order(spectrum)), axis=0)
    expected = nested_coefficients(ones, input_count(spectrum))
    nested: Bools = (ones % 2 == 1) & (observed == expected).all(axis=0)
    return nested


def nested_coefficients(ones: Spectrum, n_inputs: int) -> Spectrum:
    """Return the sizes of the first-order coefficients of ``x < ones``, smallest first."""
    periods = (2 << np.arange(n_inputs)).astype(ones.dtype)[:, None]
    rest = ones & (periods - 1)
    sizes: Spectrum = 2 * np.minimum(rest, periods - rest)
    return sizes


def input_activities(spectrum: Spectrum) -> Floats:
    """Return, as inputs × functions, the share of rows in which an input matters."""
    total = len(spectrum) ** 2
    power = np.square(spectrum, dtype=_integers(total))
    sums = []
    while len(power) > 1:
        without, within = np.split(power, 2)
        sums.append(within.sum(axis=0, dtype=power.dtype))
        power = without + within
    return np.asarray(np.reshape(sums, (-1, spectrum.shape[1])) / total)


def post_level(batch: Bools) -> Floats:
    """Return the largest μ with f in A^μ: inf for A^∞, 1 outside A², 0 if f(0…0) = 1."""
    levels = np.zeros(batch.shape[1])
    candidates = np.flatnonzero(~batch[0])
    counts = zeta(batch.take(candidates, axis=1))
    unbounded = (first_order(counts) == counts[0]).any(axis=0) | (counts[0] == 0)
    levels[candidates[unbounded]] = np.inf
    counts = counts.compress(~unbounded, axis=1)
    odd = np.bitwise_count(np.arange(len(batch))) % 2 == 1
    if input_count(batch) <= _WORD_INPUTS:
        levels[candidates[~unbounded]] = _levels_in_words(counts, odd)
    else:
        levels[candidates[~unbounded]] = [_level_in_integers(column, odd) for column in counts.T]
    return levels


def dual(batch: Bools) -> Bools:
    """Return NOT f(NOT x), which turns a^μ into A^μ."""
    return ~batch[::-1]


def _levels_in_words(counts: Spectrum, odd: Bools) -> Floats:
    """Σ (−1)^|u| Z(u)^μ counts the μ-tuples of true inputs that share no 1."""
    levels, alive = np.ones(counts.shape[1]), np.arange(counts.shape[1])
    word: type[np.signedinteger[Any]] = np.int32 if input_count(counts) <= 6 else np.int64
    terms = counts * np.where(odd, -1, 1).astype(word)[:, None]
    for level in range(2, input_count(counts)):
        terms *= counts
        member = terms.sum(axis=0, dtype=word) == 0
        alive, terms, counts = alive[member], terms[:, member], counts[:, member]
        levels[alive] = level
    return levels


def _level_in_integers(counts: Spectrum, odd: Bools) -> int:
    """The same sum in unbounded integers, over the few distinct values of Z."""
    size = int(counts[0]) + 1
    signed = np.bincount(counts[~odd], minlength=size) - np.bincount(counts[odd], minlength=size)
    values = np.flatnonzero(signed).astype(object)
    terms, level = signed[signed != 0].astype(object) * values**2, 1
    while terms.sum() == 0:
        terms, level = terms * values, level + 1
    return level


def _integers(largest: int) -> np.dtype[Any]:
    """Return the narrowest signed type that holds twice ``largest``."""
    return np.min_scalar_type(-2 * largest - 1)
