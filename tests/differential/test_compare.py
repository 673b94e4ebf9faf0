import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from exprlab import InputError, simulate
from exprlab.differential import compare
from exprlab.differential.contrasts import parse_contrast
from exprlab.report import methods_of
from tests.fixtures.arrays import table_of
from tests.fixtures.limma.answers import answers

R = answers("table")
FACTS = {
    "group": list("aaabbbccc"),
    "twin": [1, 2, 3] * 3,
    "age": [31, 45, 52, 38, 61, 29, 47, 55, 33],
}


def run(values=R.x, facts=None, **options):
    return compare(table_of(values, **FACTS | (facts or {})), **{"group": "group"} | options)


def limma(*given, **options):
    return run(*given, method="limma", **options)


def test_t_and_f_agree_with_limma():
    result = limma()
    assert list(result.by_comparison()) == ["b vs a", "c vs a"]
    assert_allclose(result.table["t"], R.t.ravel("F"), atol=1e-7)
    assert_allclose(result.table["p_value"], R.p.ravel("F"), rtol=1e-6)
    assert_allclose(result.overall[["f", "p_value"]], np.hstack([R.f, R.f_p]), rtol=1e-6)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (R.gaps, {}, R.t_gaps),
        (R.gaps, {"trend": True}, R.t_trend),
        (R.gaps, {"covariates": ["age"]}, R.t_age),
        (R.x, {"pair": "twin"}, R.t_paired),
        (R.x, {"contrasts": ["b - (a + c)/2"]}, R.t_contrast),
    ],
)
def test_options_agree_with_limma(values, options, expected):
    assert_allclose(limma(values, **options).table["t"][:200], expected[:, 0], atol=1e-7)


def test_counts_agree_with_voom():
    r = answers("counts")
    counts = table_of(r.counts, "counts", group=list("aaabbb"))
    table = compare(counts, group="group", method="limma").table
    assert_allclose(table["t"], r.t[:, 0], atol=1e-6)
    assert set(table["status"][table["t"].isna()]) == {"low counts"}


def test_f_with_gaps_does_not_depend_on_the_baseline():
    assert_allclose(run(R.gaps).overall["f"], run(R.gaps, baseline="C").overall["f"])


def test_limmas_approximate_f_is_given_where_it_differs():
    result = limma(R.gaps)
    assert_allclose(result.overall["f_limma"], R.f_gaps[:, 0], rtol=1e-6)
    assert any("f_limma" in step for step in result.provenance.steps)
    assert "f_limma" not in run().overall


def test_p_values_and_intervals_are_calibrated():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(10_000, 9)) * np.sqrt(4 / rng.chisquare(4, (10_000, 1)))
    table = run(np.where(rng.random(values.shape) < 0.1, np.nan, values)).table.dropna()
    assert (table["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.007)
    assert ((table["lower"] * table["upper"] > 0) == (table["p_value"] < 0.05)).all()


def test_bad_genes_keep_their_rows_and_disturb_no_others():
    bad = np.full((4, 9), np.nan)
    bad[1], bad[2, 0] = 5, 1
    bad[3, :6] = [1, 2, 3, 5, 6, 8]
    parts = run(np.vstack([R.x, bad])).by_comparison()
    assert parts["b vs a"]["status"][200:].tolist() == [
        "too few values",
        "constant",
        "too few values",
        "ok",
    ]
    assert parts["c vs a"].loc[200:, ["log2_fold_change", "t", "q_value"]].isna().all(axis=None)
    assert_allclose(
        run(np.vstack([R.x, bad[:3]])).table["t"][:200], run().table["t"][:200], atol=1e-7
    )


def test_a_gene_missing_from_the_baseline_is_not_compared_with_another_group():
    values = R.x.copy()
    values[0, :3] = np.nan
    assert run(values).table.query("gene == 'g0'")["t"].isna().all()
    assert run(values, contrasts="c - b").table["status"][0] == "ok"


def test_copied_samples_are_not_taken_for_replicates():
    with pytest.raises(InputError, match="identical"):
        run(np.repeat(R.x[:, :3], 3, axis=1))


def test_the_order_of_samples_changes_nothing():
    table = table_of(R.gaps, **FACTS)
    shuffled = table.take_samples(np.random.default_rng(0).permutation(9))
    pd.testing.assert_frame_equal(
        *(compare(t, group="group", pair="twin").table for t in (table, shuffled))
    )


@pytest.mark.parametrize(
    ("groups", "baseline", "first"),
    [
        (["KO", "WT", "Het"], None, "Het vs WT"),
        ([10.0, 2.0, 24.0], None, "10 vs 2"),
        (["d10", "d2", "d7"], None, "d7 vs d2"),
        ([0, 5, 10], "5.0", "0 vs 5"),
    ],
)
def test_the_baseline_is_the_expected_one(groups, baseline, first):
    assert (
        run(facts={"group": np.repeat(groups, 3)}, baseline=baseline).table["comparison"][0]
        == first
    )


def test_samples_without_a_group_are_left_out_with_a_warning():
    result = run(facts={"group": [*"aaabbb", None, "", " "]})
    assert len(result.labels) == 6
    assert "s6, s7, s8" in result.provenance.warnings[0]


def test_an_empty_sample_is_left_out_with_a_warning():
    result = run(np.where(np.arange(9) == 4, np.nan, R.x))
    assert len(result.labels) == 8
    assert "no values and were left out: s4" in result.provenance.warnings[0]


def test_arrays_against_a_reference_in_cy3_can_be_grouped():
    result = run(facts={"Cy3": ["pool"] * 9, "Cy5": FACTS["group"]})
    assert_allclose(result.table["t"], run().table["t"])


def test_a_loop_of_two_colour_arrays_gives_each_effect():
    effects = {"a": 0, "b": 1, "c": -2}
    cy3, cy5 = list("abcabc"), list("bcabca")
    ratios = np.array([effects[r] - effects[g] for g, r in zip(cy3, cy5, strict=True)])
    values = ratios + 0.7 + np.random.default_rng(0).normal(0, 0.01, (50, 6))
    table = compare(table_of(values, Cy3=cy3, Cy5=cy5), dye_effect=True).table
    assert_allclose(table["log2_fold_change"], np.repeat([1, -2], 50), atol=0.03)
    assert table["p_value"].max() < 1e-6


@pytest.mark.parametrize(
    ("facts", "options", "message"),
    [
        ({"site": list("xxxyyyyyy")}, {"covariates": ["age", "site"]}, "of 'group' and 'site'"),
        ({}, {"covariates": ["Group"]}, "given twice"),
        ({}, {"baseline": "z"}, "Choose from: a, b, c"),
        ({}, {"group": None}, "give group="),
        ({}, {"group": "age", "baseline": 29}, "no replicates"),
        ({}, {"dye_effect": True}, "two-colour"),
        ({}, {"contrasts": "b"}, "add up"),
        ({}, {"contrasts": "b - c", "baseline": "a"}, "Leave baseline= out"),
        ({"Cy3": list("rarbrbrcr"), "Cy5": list("ararbrcrc")}, {}, "not the reference"),
        ({"Cy3": FACTS["group"], "Cy5": ["r"] * 9}, {}, "not the reference"),
        ({"group": ["a"] * 9}, {}, "has 1"),
        ({"group": list("aaAbbbccc")}, {}, "letter case"),
        (
            {"cy3": ["a"] * 9, "cy5": ["b"] * 9},
            {"group": None, "dye_effect": True},
            "'sample' and 'dye'",
        ),
        (
            {"cy3": list("aaaaccccc"), "cy5": list("bbbbddddd")},
            {"group": None},
            "links c, d to 'a'",
        ),
    ],
)
def test_unusable_designs_are_refused(facts, options, message):
    with pytest.raises(InputError, match=message):
        run(facts=facts, **options)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("KO-1 - WT", [-1, 1, 0, 0]),
        ("ko-1−wt", [-1, 1, 0, 0]),
        ("(2 + a+b)/2 - WT", [-1, 0, 0.5, 0.5]),
        ("2*2 - WT - 1.0 * a+b", [-1, 0, 2, -1]),
    ],
)
def test_contrasts_take_real_group_names(text, weights):
    assert parse_contrast(text, ["WT", "KO-1", "2", "a+b"]).tolist() == weights


@pytest.mark.parametrize(
    "text", ["", "a*b", "a - z", "(a - b", "a/0 - b", "a - a", "-" * 1500 + "a", "f(a)"]
)
def test_other_contrasts_are_refused(text):
    with pytest.raises(InputError, match="contrast"):
        parse_contrast(text, ["a", "b"])


def test_the_methods_paragraph_names_a_batch_that_was_fitted_unasked():
    result = compare(simulate.diff_data(n_genes=300).data, group="group")
    assert "allowing for ‘batch’ (as a factor)" in methods_of(result).text()
