"""List the members of a class, or draw them uniformly."""

from functools import cache

import numpy as np

from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.errors import InputError, require_choice
from exprlab._runtime.parallel import generator
from exprlab.network.functions import spectra
from exprlab.network.functions.membership import members_among
from exprlab.network.functions.names import FunctionClass, parse_class

MAX_LISTED_INPUTS = 4
"""Four inputs give 65,536 functions, and five over four billion."""
MAX_SAMPLED_INPUTS = 12
MAX_SAMPLED_BITS = 1 << 28
_MAX_EXACT_POST_INPUTS = 6
"""An exact draw lists A² with one input fewer, and with 6 inputs it has too many members."""


def class_members(function_class: str, n_inputs: int) -> Bools:
    """Return every truth table of a class with up to 4 inputs, a row each.

    Examples
    --------
    >>> [len(class_members(name, 3)) for name in ("forcing", "nested", "A2", "Ainf")]
    [120, 64, 40, 38]
    """
    require_choice("The number of inputs", n_inputs, range(MAX_LISTED_INPUTS + 1))
    return listed(parse_class(function_class), n_inputs).copy()


def sample_functions(function_class: str, n_inputs: int, *, size: int = 1, seed: int = 0) -> Bools:
    """Draw truth tables uniformly from a class, a row each.

    The draw is exact, except in the Post classes of finite μ with more than 6 inputs. There A²
    comes from a Markov chain with a uniform limit, and A³ and above from A^∞, which holds nearly
    all their members. BoolNet's ``generateCanalyzing`` is similar, but not uniform.

    Examples
    --------
    >>> sample_functions("A2", 5, size=100).shape
    (100, 32)
    """
    require_choice("The number of inputs", n_inputs, range(1, MAX_SAMPLED_INPUTS + 1))
    if not 1 <= size <= MAX_SAMPLED_BITS >> n_inputs:
        raise InputError(f"size must be from 1 to {MAX_SAMPLED_BITS >> n_inputs:,}, not {size}.")
    return draw(parse_class(function_class), n_inputs, size, generator(seed))


@cache
def listed(function_class: FunctionClass, n_inputs: int) -> Bools:
    """Return the members with few inputs. The array is shared, and read-only."""
    tables = _unpack(np.arange(1 << (1 << n_inputs)), n_inputs)
    members = tables[members_among(tables, function_class)]
    members.flags.writeable = False
    return members


def draw(
    function_class: FunctionClass, n_inputs: int, size: int, rng: np.random.Generator
) -> Bools:
    """Draw members with a given generator."""
    if function_class.kind == "all":
        return _coins(rng, size, n_inputs)
    if n_inputs <= MAX_LISTED_INPUTS:
        return rng.choice(listed(function_class, n_inputs), size)
    if function_class.kind == "nested":
        return _nested(n_inputs, size, rng)
    propose = _forcing if function_class.kind == "forcing" else _post
    kept = np.empty((0, 1 << n_inputs), dtype=bool)
    while len(kept) < size:
        kept = np.vstack([kept, propose(function_class, n_inputs, size - len(kept) + 8, rng)])
    return kept[:size]


def _forcing(function_class: FunctionClass, k: int, size: int, rng: np.random.Generator) -> Bools:
    """Force half of a random table, and thin out the functions that arise in several ways."""
    tables = _coins(rng, size, k)
    inputs = rng.integers(k, size=(size, 1))
    values, outputs = rng.integers(2, size=(2, size, 1)) * (function_class.kind == "forcing")
    tables = np.where(np.arange(1 << k) >> inputs & 1 == values, outputs == 1, tables)
    spectrum = spectra.walsh(np.ascontiguousarray(tables.T))
    total, single = spectrum[0], spectra.first_order(spectrum)
    if function_class.kind == "forcing":
        ways = (np.abs([total + single, total - single]) == 1 << k).sum(axis=(0, 1))
    else:
        ways = (total + single == 1 << k).sum(axis=0)
    return np.asarray(tables[rng.random(size) * ways < 1])


def _nested(k: int, size: int, rng: np.random.Generator) -> Bools:
    """Permute and negate the inputs of ``x < w``, weighting w by the functions that this gives."""
    ones = np.arange(1, 1 << k, 2)
    sizes = spectra.nested_coefficients(ones, k)
    # Inputs with equal coefficients are interchangeable: this is the product of factorials.
    symmetries = np.prod([(sizes[: i + 1] == sizes[i]).sum(axis=0) for i in range(k)], axis=0)
    chosen = rng.choice(ones, (size, 1), p=(1 / symmetries) / (1 / symmetries).sum())
    places = rng.permuted(np.tile(1 << np.arange(k, dtype=np.int16), (size, 1)), axis=1)
    numerals = rng.integers(1 << k, size=(size, 1), dtype=np.int16)
    for place in places.T:
        numerals = np.hstack([numerals, numerals ^ place[:, None]])
    return np.asarray(numerals < chosen)


def _post(function_class: FunctionClass, k: int, size: int, rng: np.random.Generator) -> Bools:
    upper = FunctionClass("post", function_class.level, "A")
    if upper.level >= k or (upper.level > 2 and k > _MAX_EXACT_POST_INPUTS):
        tables = _forcing(upper, k, size, rng)
    elif k > _MAX_EXACT_POST_INPUTS:
        from exprlab.network.functions.walk import walk_intersecting

        tables = walk_intersecting(k, size, rng)
    else:
        tables = _intersecting(k, size if upper.level == 2 else min(32 * size, 1 << 18), rng)
        tables = tables[members_among(tables, upper)]
    duals = ~tables[:, ::-1]
    if len(function_class.sides) == 1:
        return tables if function_class.sides == "A" else duals
    kept = rng.random(len(tables)) * (1 + members_among(duals, upper)) < 1
    return np.asarray(np.where(rng.random((len(tables), 1)) < 0.5, tables, duals)[kept])


def _intersecting(k: int, size: int, rng: np.random.Generator) -> Bools:
    """Draw from A²: the half with x1 = 0 is itself in A², and limits the other half."""
    halves, allowed, ends = _halves(k - 1)
    chosen = np.searchsorted(ends, rng.integers(ends[-1], size=size), side="right")
    free = _unpack(allowed[chosen], k - 1) & _coins(rng, size, k - 1)
    return np.hstack([_unpack(halves[chosen], k - 1), free])


@cache
def _halves(k: int) -> tuple[Ints, Ints, Ints]:
    """Return A² as bit masks, the rows that meet all true rows of each, and cumulative counts."""
    halves, allowed = np.array([0]), np.array([(1 << (1 << k)) - 1])
    for row in range(1, 1 << k):
        meets = sum(1 << other for other in range(1 << k) if other & row)
        grows = allowed >> row & 1 == 1
        halves = np.concatenate([halves, halves[grows] | 1 << row])
        allowed = np.concatenate([allowed, allowed[grows] & meets])
    return halves, allowed, np.cumsum(1 << np.bitwise_count(allowed).astype(np.int64))


def _unpack(masks: Ints, n_inputs: int) -> Bools:
    octets = masks.astype("<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(octets, axis=1, count=1 << n_inputs, bitorder="little").view(bool)


def _coins(rng: np.random.Generator, size: int, n_inputs: int) -> Bools:
    return rng.integers(2, size=(size, 1 << n_inputs), dtype=bool)
