from functools import reduce
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab import InputError
from exprlab.network.functions.membership import (
    activities,
    classify_functions,
    count_forcing,
    in_class,
)
from exprlab.network.functions.sampling import class_members, sample_functions
from exprlab.network.functions.walk import walk_intersecting
from exprlab.network.inference.bestfit.functions import best_members
from validation._definitions import by_definition, varied_tables

CLASSES = ["forcing", "nested", "A2", "a2", "A3", "Ainf", "ainf", "A2_or_a2", "Ainf_or_ainf"]


@pytest.mark.slow
@pytest.mark.parametrize("k", range(1, 11))
def test_spectral_tests_equal_the_definitions(k):
    tables = class_members("all", k) if k <= 4 else varied_tables(k, 12 if k <= 8 else 2, seed=k)
    expected = by_definition(tables)
    found = classify_functions(tables)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_post_level_beyond_64_bits():
    # True when at most one of 16 inputs is 0: it takes all 16 such rows to share no 1.
    table = np.bitwise_count(np.arange(1 << 16)) >= 15
    assert classify_functions(table).loc[0, "post_A"] == 15
    assert classify_functions(~table[::-1]).loc[0, "post_a"] == 15


def test_class_sizes():
    sizes = [len(class_members(name, 4)) for name in ("forcing", "nested", "A2", "A3", "post")]
    assert sizes == [3514, 736, 1376, 944, 2740]


def test_reference_classes(shared_data):
    path = shared_data / "networks/reference/classes_n3.csv"
    reference = pd.read_csv(path, dtype={"table": str})
    found = classify_functions(reference["table"])[["forcing", "post_A", "post_a", "sensitivity"]]
    assert np.array_equal(found, reference.iloc[:, 1:])


def test_constants_without_inputs():
    found = classify_functions(["0", "1"])[["forcing", "nested", "post_A", "post_a"]]
    assert found.to_numpy().tolist() == [[1, 0, np.inf, 0], [1, 0, 0, np.inf]]


@pytest.mark.parametrize("together", [1, 2, 3])
def test_forcing_variants(together):
    tables = varied_tables(5, 8, seed=1)
    bits = np.array(list(product((0, 1), repeat=5)))
    for value, output in product((None, 0, 1), repeat=2):
        expected = 0
        for chosen in combinations(range(5), together):
            assignments = product((0, 1) if value is None else (value,), repeat=together)
            parts = [tables[:, (bits[:, chosen] == a).all(axis=1)] for a in assignments]
            outputs = (0, 1) if output is None else (output,)
            expected += np.any([(part == b).all(axis=1) for part in parts for b in outputs], axis=0)
        found = count_forcing(tables, value=value, output=output, together=together)
        assert np.array_equal(found, expected)


@given(
    st.sampled_from(["A2", "A3", "Ainf", "a2", "a3", "ainf"]),
    st.integers(1, 5),
    st.integers(1, 5),
    st.integers(0, 1000),
)
def test_post_classes_are_closed_under_composition(name, n_outer, n_inner, seed):
    outer = sample_functions(name, n_outer, size=20, seed=seed)
    inner = sample_functions(name, n_inner, size=n_outer, seed=seed + 1)
    rows = reduce(lambda numeral, bit: 2 * numeral + bit, inner.astype(int))
    assert in_class(outer[:, rows], name).all()


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("k", [2, 5, 6, 8])
def test_samples_are_members(name, k):
    assert in_class(sample_functions(name, k, size=30), name).all()


@pytest.mark.parametrize(
    ("name", "part", "share"),
    [
        ("forcing", "nested", 10624 / 1292276),
        ("A2", "Ainf", 325262 / 1314816),
        ("A3", "Ainf", 325262 / 326944),
        ("A2_or_a2", "forcing", 654819 / 2629551),
    ],
)
def test_samples_hold_subclasses_in_proportion(name, part, share):
    found = in_class(sample_functions(name, 5, size=40_000), part).mean()
    assert found == pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / 40_000))


def test_nested_samples_are_uniform():
    tables = sample_functions("nested", 5, size=20 * 10624)
    counts = np.unique(np.packbits(tables, axis=1).view(np.uint32), return_counts=True)[1]
    assert len(counts) == 10624
    assert counts.var() == pytest.approx(20, rel=0.06)


def test_the_chain_agrees_with_exact_sampling():
    walked = walk_intersecting(6, 2000, np.random.default_rng(0))
    exact = sample_functions("A2", 6, size=20_000)
    assert np.abs(walked.mean(axis=0) - exact.mean(axis=0)).max() < 0.045
    assert activities(walked).mean() == pytest.approx(activities(exact).mean(), abs=0.004)


@given(st.sampled_from([*CLASSES, "all"]), st.integers(1, 4), st.integers(0, 1000))
def test_best_member_equals_a_scan(name, k, seed):
    n0, n1 = np.random.default_rng(seed).integers(0, 4, size=(2, 3, 2**k))
    tables, errors = best_members(n0, n1, name)
    members = class_members(name, k)
    assert in_class(tables, name).all()
    assert np.array_equal(errors, (n0 @ members.T + n1 @ ~members.T).min(axis=1))


@pytest.mark.parametrize("tables", ["011", "01x1", ["01", "0110"], [[0, 1], [1]], [0, 2], []])
def test_bad_tables_are_refused(tables):
    with pytest.raises(InputError, match="ruth table"):
        classify_functions(tables)


@pytest.mark.parametrize("name", ["A1", "B2", "A2_or_a3", ""])
def test_unknown_classes_are_refused(name):
    with pytest.raises(InputError, match="Choose from"):
        in_class("01", name)
