from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from exprlab import InputError
from exprlab.normalize import normalize
from exprlab.normalize.options import Between
from tests.fixtures.arrays import table_of
from tests.fixtures.limma.answers import answers

R = answers("table")
ON_LOGS = ["scale", "quantile", "cyclic-loess", "pairwise-loess", "anova"]


def matched(values, method, scale="log2", **options):
    return normalize(table_of(values, scale), between=method, **options).data.matrix


@pytest.mark.parametrize(
    ("method", "values", "expected"),
    [
        ("scale", R.gaps, R.scale),
        ("quantile", R.gaps, R.quantile),
        ("cyclic-loess", R.gaps, R.cyclic),
        ("pairwise-loess", R.x[:, :3], R.cyclic_pairs),
    ],
)
def test_between_agrees_with_limma(method, values, expected):
    assert_allclose(matched(values, method), expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("method", ON_LOGS)
@given(arrays(float, (7, 3), elements=st.sampled_from([np.nan, -1.5, 0, 2, 2.5, 9])))
def test_nothing_observed_becomes_missing(method, values):
    values[0, 0] = 1
    assert_array_equal(np.isfinite(matched(values, method)), np.isfinite(values))


@pytest.mark.parametrize("method", [*ON_LOGS, "vsn"])
def test_the_order_of_samples_changes_nothing(method):
    table = table_of(R.gaps[:, :4])
    shuffled = table.take_samples(np.array([2, 0, 3, 1]))
    first, second = (
        normalize(t, between=method, impute="auto").data.values for t in (table, shuffled)
    )
    assert_allclose(first, second[first.columns], atol=1e-5)


@pytest.mark.parametrize("command", ["normalize", "diff", "run"])
def test_the_command_offers_every_method(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "400")
    assert f"[choices: {', '.join(get_args(Between))}]" in cli(command, "--help").stdout


def test_anova_is_not_misled_by_which_genes_are_missing():
    values = np.add.outer(np.arange(10.0), [0, 1, 2])
    values[5:, 0] = np.nan
    assert_allclose(np.nanstd(matched(values, "anova"), axis=1), 0, atol=1e-9)


def test_vsn_calibrates_and_evens_out_the_variance():
    rng = np.random.default_rng(0)
    signal = np.sort(2 ** rng.uniform(0, 14, (3000, 1)), axis=0)
    noisy = signal * np.exp(rng.normal(0, 0.1, (3000, 3))) + rng.normal(0, 20, (3000, 3))
    logs = matched(noisy * [1, 2, 0.7] + [0, 100, -30], "vsn", "linear")
    assert np.ptp(logs.mean(axis=0)) < 0.02
    spreads = [part.std(axis=1).mean() for part in np.split(logs, 3)]
    assert max(spreads) < 1.2 * min(spreads)


def test_counts_get_edgers_factors_and_keep_every_gene():
    r = answers("counts")
    kept = np.isfinite(r.t[:, 0])
    assert_allclose(
        normalize(table_of(r.counts[kept], "counts")).sample_table["factor"], r.factors[0]
    )
    tables = normalize(table_of(r.counts, "counts"), between="quantile").tables()
    assert tables["expression"].notna().all(axis=None)
    assert set(tables["genes"]["status"]) == {"ok", "low counts"}


@pytest.mark.parametrize(
    ("values", "scale", "method"),
    [
        (R.x, "log2", "cyclic-loess"),
        (2**R.x, "linear", "cyclic-loess"),
        (np.tile(2**R.x * (R.x > 7), (2, 1)), "linear", "tmm"),
        (np.tile(R.x.clip(7), (2, 1)), "log2", "quantile"),
        (R.x - 8, "log2", "none"),
        (R.x[:50], "log2", "none"),
        (R.x[:, :1], "log2", "none"),
    ],
)
def test_defaults_suit_the_input(values, scale, method):
    assert normalize(table_of(values, scale)).summary()["between"] == method


def test_knn_agrees_with_impute():
    assert_allclose(matched(R.gaps, "none", impute="knn"), R.knn, atol=1e-7)


def test_knn_matches_its_plain_twin_across_tiles():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((2500, 12)) < 0.03, np.nan, rng.normal(9, 2, (2500, 12)))
    values += rng.uniform(0, 30, (2500, 1))
    filled = matched(values, "none", impute="knn")
    for row, column in np.argwhere(np.isnan(values))[::20]:
        distances = np.nanmean((values - values[row]) ** 2, axis=1)
        nearest = np.argsort(distances)[1:11]
        assert filled[row, column] == pytest.approx(np.nanmean(values[nearest, column]))


def test_covariance_beats_knn_and_leaves_observed_values_alone():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(600, 4)) @ rng.normal(size=(4, 20)) + rng.normal(8, 0.3, (600, 20))
    hidden = rng.random(truth.shape) < 0.1
    errors = {
        m: matched(np.where(hidden, np.nan, truth), "none", impute=m) - truth
        for m in ("auto", "knn")
    }
    assert errors["auto"][hidden].std() < min(0.45, errors["knn"][hidden].std())
    assert not errors["auto"][~hidden].any()


@pytest.mark.parametrize("method", ["knn", "covariance"])
def test_an_empty_gene_is_not_invented(method):
    values = R.x[:5].copy()
    values[0], values[1, 1:], values[2, 0] = np.nan, np.nan, np.nan
    result = normalize(table_of(values), impute=method)
    assert np.isnan(result.data.matrix).sum(axis=1).tolist() == [9, 0, 0, 0, 0]
    assert result.imputed["gene"].value_counts().to_dict() == {"g1": 8, "g2": 1}


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (R.x, {"within": "loess"}, "within= needs scanner files"),
        (R.x, {"between": "tmm"}, "needs read counts"),
        (R.x[:20], {"between": "vsn"}, "at least 42"),
        (R.x * np.inf, {}, "infinite"),
        (R.x * np.nan, {}, "no values"),
        (R.x * [np.nan, *[1] * 8], {"impute": "auto"}, "too many to impute: s0"),
    ],
)
def test_what_cannot_be_done_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        normalize(table_of(values), **options)
