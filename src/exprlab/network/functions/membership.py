"""Membership tests for many truth tables at once."""

from collections.abc import Callable, Sequence
from itertools import combinations, product
from math import comb
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, require_choice
from exprlab._runtime.parallel import blocks
from exprlab.network.functions import spectra
from exprlab.network.functions.names import FunctionClass, parse_class

Tables: TypeAlias = str | Sequence[str] | Sequence[int] | Sequence[Sequence[int]] | NDArray[Any]
"""One truth table or several of one length: texts such as ``"0001"``, or rows of 0 and 1."""

MAX_INPUTS = 24
MAX_FORCING_SETS = 100_000
_BLOCK_BITS = 1 << 19


def classify_functions(tables: Tables) -> pd.DataFrame:
    """Test truth tables for the forcing, nested canalizing and Post classes.

    Row r of a table is the input whose binary numeral is r, first input most significant, as in
    BoolNet. The tests are exact, and take time in proportion to k·2^k for k inputs.

    Returns
    -------
    DataFrame
        A row per table: ``forcing`` and ``nested`` (0 or 1); ``post_A`` and ``post_a`` (the
        largest μ with membership, or inf; outside the classes 1, or 0 if the function does not
        even keep the all-0 or all-1 input); ``sensitivity``; ``forcing_inputs``; and ``bias``,
        the share of rows that are 1.

    Examples
    --------
    >>> classify_functions(["00010111", "00000001"])[["forcing", "post_A", "sensitivity"]]
       forcing  post_A  sensitivity
    0        0     2.0         1.50
    1        1     inf         0.75
    """
    names = ["forcing", "nested", "post_A", "post_a", "sensitivity", "forcing_inputs", "bias"]
    table = pd.DataFrame(_in_blocks(_properties, as_tables(tables)).T, columns=names)
    return table.astype(dict.fromkeys(["forcing", "nested", "forcing_inputs"], np.int64))


def in_class(tables: Tables, function_class: str) -> Bools:
    """Test truth tables for one class: ``forcing``, ``nested``, ``A2``, ``ainf``, ``A2_or_a2``…

    Examples
    --------
    >>> in_class(["0001", "0110", "0111"], "A2").tolist()
    [True, False, False]
    """
    return members_among(as_tables(tables), parse_class(function_class))


def activities(tables: Tables) -> Floats:
    """Return, as tables × inputs, the share of rows in which flipping an input changes the output.

    Examples
    --------
    >>> activities("00000111").tolist()
    [[0.75, 0.25, 0.25]]
    """
    return _in_blocks(lambda b: spectra.input_activities(spectra.walsh(b)), as_tables(tables)).T


def count_forcing(
    tables: Tables, *, value: int | None = None, output: int | None = None, together: int = 1
) -> NDArray[np.int64]:
    """Count each function's forcing inputs, or its forcing sets of inputs.

    A function is forcing if the count is positive. Compare the count with j for the variants
    with at least, or exactly, j forcing inputs.

    Parameters
    ----------
    value
        Count only inputs that force when they have this value.
    output
        Count only inputs that force this output.
    together
        Count the sets of this many inputs that force for some assignment.

    Examples
    --------
    >>> majority = "00010111"
    >>> count_forcing(majority).tolist(), count_forcing(majority, together=2, output=1).tolist()
    ([0], [3])
    """
    rows = as_tables(tables)
    n_inputs = spectra.input_count(rows.T)
    require_choice("value", value, (None, 0, 1))
    require_choice("output", output, (None, 0, 1))
    require_choice("together", together, range(1, max(n_inputs, 1) + 1))
    if comb(n_inputs, together) > MAX_FORCING_SETS:
        raise InputError(
            f"{n_inputs} inputs have more than {MAX_FORCING_SETS:,} sets of {together}. "
            "Choose a smaller 'together'."
        )
    return _in_blocks(lambda batch: _forcing_sets(batch, value, output, together), rows)


def members_among(tables: Bools, function_class: FunctionClass) -> Bools:
    """Test rows of checked tables for a class."""
    return _in_blocks(lambda batch: _membership(batch, function_class), tables)


def as_tables(tables: Tables) -> Bools:
    """Return truth tables as the rows of an array, and refuse anything else."""
    try:
        array = np.asarray(tables)
    except ValueError as error:
        raise InputError("The truth tables differ in length. Pass one length at a time.") from error
    if array.dtype.kind in "UOT":
        texts = np.atleast_1d(np.asarray(array.tolist(), dtype=str))
        array = texts.view(np.uint32).reshape(len(texts), -1) - ord("0")
    array = np.atleast_2d(array)
    length = array.shape[1]
    if array.ndim > 2 or length.bit_count() != 1 or length > 1 << MAX_INPUTS:
        raise InputError(
            f"A truth table has 2^k entries for k inputs, with k up to {MAX_INPUTS}; "
            f"these have the shape {array.shape}."
        )
    bits: Bools = array.astype(bool, copy=False)
    if bits is not array and (bits != array).any():
        raise InputError("Truth tables must be of one length and hold only 0 and 1.")
    return bits


def _in_blocks(test: Callable[[Bools], NDArray[Any]], tables: Bools) -> NDArray[Any]:
    """Apply a test to batches that fit the processor's cache."""
    if len(tables) == 0:
        return test(np.zeros((tables.shape[1], 1), dtype=bool))[..., :0]
    parts = blocks(len(tables), _BLOCK_BITS // tables.shape[1])
    return np.concatenate([test(np.ascontiguousarray(tables[part].T)) for part in parts], axis=-1)


def _properties(batch: Bools) -> Floats:
    spectrum = spectra.walsh(batch)
    forcing = spectra.forcing_inputs(spectrum).sum(axis=0)
    has_inputs = len(batch) > 1
    columns = [
        (forcing > 0) | (not has_inputs),
        spectra.is_nested(spectrum) & has_inputs,
        spectra.post_level(batch),
        spectra.post_level(spectra.dual(batch)),
        spectra.input_activities(spectrum).sum(axis=0),
        forcing,
        0.5 - spectrum[0] / (2.0 * len(batch)),
    ]
    return np.array(columns, dtype=float)


def _membership(batch: Bools, function_class: FunctionClass) -> Bools:
    if len(batch) == 1:
        batch = np.repeat(batch, 2, axis=0)
    if function_class.kind == "all":
        return np.ones(batch.shape[1], dtype=bool)
    if function_class.kind == "nested":
        return spectra.is_nested(spectra.walsh(batch))
    if function_class.kind == "forcing":
        return np.asarray(spectra.forcing_inputs(spectra.walsh(batch)).any(axis=0))
    sides = [batch if side == "A" else spectra.dual(batch) for side in function_class.sides]
    levels = np.max([spectra.post_level(side) for side in sides], axis=0)
    return np.asarray(levels >= function_class.level)


def _forcing_sets(
    batch: Bools, value: int | None, output: int | None, together: int
) -> NDArray[np.int64]:
    """An assignment a on a set forces b when Σ (−1)^|u AND a| W(u), over its subsets u, is ±2^k."""
    spectrum = spectra.walsh(batch)
    subsets = np.array(list(product((0, 1), repeat=together)))
    assignments = slice(None) if value is None else [-value]
    counts = np.zeros(batch.shape[1], dtype=np.int64)
    for chosen in combinations(range(spectra.input_count(batch)), together):
        sums = spectra.butterflies(spectrum[subsets @ (1 << np.array(chosen))])[assignments]
        signed = np.abs(sums) if output is None else sums * (1 - 2 * output)
        counts += (signed == len(batch)).any(axis=0)
    return counts
