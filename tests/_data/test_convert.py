import numpy as np
import pandas as pd
import pytest

from exprlab import InputError, as_expression
from exprlab._data.genes import GeneIndex
from exprlab._data.names import unique_names
from exprlab._data.scale import infer_scale

rng = np.random.default_rng(0)
SIZE = (500, 6)
LEVELS = rng.lognormal(3, 2, SIZE)
COUNTS = rng.poisson(LEVELS).astype(float)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (rng.integers(0, 2, SIZE), "boolean"),
        (COUNTS, "counts"),
        (COUNTS + rng.random(SIZE) * (rng.random(SIZE) < 0.3), "counts"),
        (LEVELS, "linear"),
        (LEVELS.round(1), "linear"),
        (np.maximum(LEVELS, 10), "linear"),
        (COUNTS + 50, "linear"),
        (LEVELS - 15, "linear"),
        (np.log2(LEVELS), "log2"),
        (np.log2(COUNTS + 1), "log2"),
        (np.log2(rng.poisson(LEVELS / 50) + 1), "log2"),
        (rng.normal(0, 0.2, SIZE), "log2"),
        (rng.random(SIZE), "unknown"),
        (rng.normal(500, 30, SIZE), "unknown"),
        (rng.lognormal(0, 0.9, SIZE).clip(max=29), "unknown"),
        (np.full(SIZE, np.nan), "unknown"),
    ],
)
def test_scale_is_inferred(values, scale):
    assert infer_scale(values.astype(float)) == scale


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (COUNTS, "log2"),
        (np.log2(COUNTS + 1.5), "counts"),
        (LEVELS - 15, "counts"),
        (rng.normal(size=SIZE), "linear"),
        (COUNTS, "log3"),
    ],
)
def test_a_contradicted_scale_is_refused(values, scale):
    with pytest.raises(InputError, match=scale):
        as_expression(pd.DataFrame(values), scale=scale)


@pytest.mark.parametrize(("scale", "log"), [("ln", np.log), ("log10", np.log10), ("log2", np.log2)])
def test_other_bases_become_log2(scale, log):
    data = as_expression(pd.DataFrame(log(LEVELS)), scale=scale)
    np.testing.assert_allclose(data.matrix, np.log2(LEVELS))
    assert (data.scale, data.scale_declared) == ("log2", True)


def test_frames_follow_the_rules_of_files():
    frame = pd.DataFrame(
        {"gene": ["x", "y"], "Length": [9, 8], "ZT4": ["1.5", "NA"], "ZT0": [2, 3], "ZT8": [1, 1]}
    )
    before = frame.copy()
    sheet = pd.DataFrame({"diet": ["fat", "lean", "fat"]}, index=["ZT0", "ZT8", "ZT4"])
    data = as_expression(frame, samples=sheet, where={"diet": "fat"})
    assert data.values.loc["x"].to_dict() == {"ZT4": 1.5, "ZT0": 2}
    assert (data.samples["time"].tolist(), list(data.genes)) == ([4, 0], ["Length"])
    copy = data.to_pandas()
    copy.iloc[0, 0] = 99
    assert data.matrix[0, 0] == 1.5
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(InputError, match="column 'ZT4': 'two' is not a number"):
        as_expression(frame.assign(ZT4=["1", "two"]))


def test_frames_with_samples_in_rows_and_anndata():
    data = as_expression(pd.DataFrame({"series": [1, 1, 2], "time": [0, 5, 0], "G1": [1, 2, 3.5]}))
    for table in (data, as_expression(data.to_anndata())):
        assert table.values.loc["G1"].tolist() == [1, 2, 3.5]
        assert table.samples.to_dict("list") == {"series": ["1", "1", "2"], "time": [0, 5, 0]}


def test_samples_are_never_joined_by_position():
    with pytest.raises(InputError, match="no row"):
        as_expression(pd.DataFrame(LEVELS), samples=pd.DataFrame({"group": list("aaabbb")}))


def test_names_match_exactly_before_loosely():
    ours, theirs = ["a", "A", "Dbp", "ENSG01.5", "Hsa.1", "b"], ["DBP", "A", "ENSG01", "Hsa.2"]
    match = GeneIndex(theirs).find(ours, sources=("the list", "the table"))
    assert (match.left.tolist(), match.right.tolist()) == ([1, 2, 3], [1, 0, 2])
    with pytest.raises(InputError, match=r"3 of the 6 genes.*a, Hsa\.1, b.*DBP, A"):
        GeneIndex(theirs).find(ours, sources=("the list", "the table"), minimum=4)


def test_numbered_names_never_clash():
    assert unique_names(["a", "a_rep1", "a"]) == ["a_rep2", "a_rep1", "a_rep3"]


def test_categories_without_rows_are_no_samples():
    samples = pd.Categorical(["b", "c"] * 3, ["a", "b", "c"])
    long = pd.DataFrame({"gene": list("xxyyzz"), "sample": samples, "value": np.arange(6.0)})
    values = as_expression(long, scale="log2").values
    assert values.to_dict("list") == {"b": [0, 2, 4], "c": [1, 3, 5]}


def test_missing_annotation_is_no_name():
    frame = pd.DataFrame(LEVELS[:3], list("xyz"), list("abcdef"))
    data = as_expression(frame.assign(symbol=["Per1", None, np.nan]))
    assert data.gene_index.symbols.tolist() == ["Per1", "y", "z"]
    assert data.to_anndata().var["symbol"].isna().tolist() == [False, True, True]
