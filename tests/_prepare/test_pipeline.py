from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import exprlab
from exprlab._prepare.pipeline import Needs, prepare
from tests.fixtures.arrays import table_of

CASES = Path(__file__).parents[1] / "fixtures/cases"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["robust", "jtk", "fourier", "lomb-scargle"])
def test_a_wave_in_brightness_is_no_rhythm_by_any_method(method):
    rhythms = exprlab.rhythm.detect(exprlab.read(CASES / "brightness.tsv.gz"), method=method)
    assert rhythms.rhythmic.empty


@pytest.mark.parametrize("between", [None, "cyclic-loess", "anova"])
def test_genes_at_zero_do_not_mirror_the_samples_levels(between):
    rhythms = exprlab.rhythm.detect(exprlab.read(CASES / "silent_genes.tsv.gz"), between=between)
    assert rhythms.rhythmic.empty


@pytest.mark.parametrize("name", ["no_zero", "one_zero_row"])
def test_a_faint_gene_keeps_its_fold_change(name):
    data = exprlab.read(CASES / f"{name}.tsv.gz", samples=CASES / "six_six.tsv.gz")
    table = exprlab.differential.compare(data, group="group").table.set_index("gene")
    assert table.loc["faint_up4x", "log2_fold_change"] == pytest.approx(2, abs=0.1)


@pytest.mark.slow
@given(
    seed=st.integers(0, 99),
    n_genes=st.sampled_from([30, 199, 240]),
    constant=st.sampled_from([0.0, 1.0, 50.0]),
    scale=st.sampled_from(["linear", "log2"]),
    wanted=st.sampled_from(["log2", "linear", "any"]),
)
def test_a_constant_row_changes_no_other(seed, n_genes, constant, scale, wanted):
    rng = np.random.default_rng(seed)
    logs = rng.normal(6, 2, (n_genes, 1)) + rng.normal(0, 0.3, (n_genes, 5)) + rng.normal(0, 1, 5)
    values = 2**logs if scale == "linear" else logs
    plain, longer = (
        prepare(table_of(rows, scale), Needs(scale=wanted))
        for rows in (values, np.vstack([values, np.full(5, constant)]))
    )
    assert_allclose(longer.data.matrix[:-1], plain.data.matrix, rtol=1e-12)
    assert longer.status[-1] == "constant"
    assert np.isfinite(longer.data.matrix).all()


def test_linear_values_get_one_factor_for_each_sample():
    rng = np.random.default_rng(0)
    values = 2 ** (rng.normal(6, 2, (300, 1)) + rng.normal(0, 0.2, (300, 6)) + np.arange(6) / 3)
    table = table_of(values, "linear")
    linear = prepare(table, Needs(scale="linear")).data.matrix
    assert_allclose(np.log2(linear), prepare(table, Needs(between="anova")).data.matrix)
    assert np.ptp(np.median(np.log2(linear), axis=0)) < 0.2
    assert prepare(table_of(linear, "linear"), Needs(scale="linear")).normalization is None


def test_the_offset_of_a_log_is_taken_off_again():
    table = table_of(np.log2([[1.0, 4], [8, 2]]))
    table = replace(table, origin=replace(table.origin, offset=1.0))
    assert_allclose(prepare(table, Needs(scale="linear")).data.matrix, [[0, 3], [7, 1]])


def test_values_cannot_be_changed_in_place():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    data = exprlab.Expression(frame)
    values = data.values
    frame.iloc[0, 0] = values.iloc[1, 1] = -1
    del values["a"]
    with pytest.raises(ValueError, match="read-only"):
        data.matrix[0, 0] = -1
    assert data.matrix.tolist() == [[1, 3], [2, 4]]


def test_chosen_genes_that_rise_together_are_not_taken_for_brightness():
    rng, late = np.random.default_rng(0), np.arange(12) >= 6
    logs = rng.normal(8, 2, (300, 1)) + rng.normal(0, 0.25, (300, 12))
    assert prepare(table_of(logs + 1.5 * late), Needs()).normalization is not None
    induced = logs + rng.lognormal(0.4, 0.4, (300, 1)) * late
    assert prepare(table_of(induced), Needs()).normalization is None


@pytest.mark.parametrize(("deepest", "scale"), [(1.5, "counts"), (10, "log2")])
@pytest.mark.parametrize("n_genes", [12, 120])
def test_a_panel_of_counts_is_normalized_only_if_its_depths_differ(n_genes, deepest, scale):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(5, 1, (n_genes, 1)) * np.linspace(1, deepest, 8))
    table = table_of(counts, "counts", time=np.arange(8.0))
    assert prepare(table, Needs(scale="any", courses="several")).data.scale == scale


def test_a_small_panel_whose_total_rises_with_some_of_its_genes_stays_as_it_is():
    rises = np.linspace(1, 30, 8) ** (np.arange(12) % 2)[:, None]
    table = table_of(np.random.default_rng(0).poisson(100 * rises), "counts", time=np.arange(8.0))
    assert prepare(table, Needs(scale="any", courses="several")).data.scale == "counts"
