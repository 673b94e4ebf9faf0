import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression
from exprlab.mixture import unmix
from exprlab.simulate.unmix import unmix_data
from validation.mixture import error, simulated
from validation.mixture_profiles import unlabelled_error, with_errors


def linear(values):
    return Expression(values, scale="linear")


@pytest.mark.parametrize("n_types", [2, 3, 4, 5])
@pytest.mark.parametrize("noise", [0, 0.05, 0.25])
def test_discovers_the_number_of_types_and_their_fractions(n_types, noise):
    run = simulated(n_genes=1000, n_samples=16, n_types=n_types, noise=noise, seed=n_types)
    found = unmix(run.mixtures, types="auto").fractions
    assert found.shape[1] == n_types
    assert unlabelled_error(found, run.fractions) < 0.04


@pytest.mark.parametrize("n_samples", [100, 300])
def test_discovery_with_no_more_genes_than_samples(n_samples):
    run = simulated(n_genes=100, n_samples=n_samples)
    found = unmix(run.mixtures, types="auto").fractions
    assert found.shape[1] == 3
    assert unlabelled_error(found, run.fractions) < 0.04


def test_discovery_survives_gaps_unequal_depth_and_a_noisy_sample():
    run, rng = simulated(n_genes=1000), np.random.default_rng(0)
    values = run.mixtures.values * rng.lognormal(0, 0.4, 24)
    values["mix_07"] *= rng.lognormal(0, 0.4, 1000)
    found = unmix(linear(values.mask(rng.random(values.shape) < 0.05)), types="auto").fractions
    assert found.shape[1] == 3
    assert unlabelled_error(found, run.fractions) < 0.04


@pytest.mark.parametrize("seed", range(4))
def test_unmixed_samples_are_one_type(seed):
    rng = np.random.default_rng(seed)
    data = linear(pd.DataFrame(rng.lognormal(5, 1, (800, 1)) * rng.lognormal(0, 0.1, (800, 12))))
    assert "no sign of being mixed" in unmix(data, types="auto").findings()[0]
    assert "supports 1 of the 2" in unmix(data, types=2).provenance.warnings[0]


def test_markers_name_the_types():
    simulation = unmix_data(n_genes=600)
    truth, listed = simulation.truth.set_index("sample"), simulation.extra_tables["markers"]
    markers = {
        name: [*rows["gene"].str.upper(), "gene_0500", "absent"]
        for name, rows in listed.groupby("type")
    }
    result = unmix(simulation.data, markers=markers)
    assert error(result.fractions, truth) < 0.02
    assert set(result.anchors["gene"]) == set(listed["gene"])
    listed.loc[0, "type"] = "TUMOUR"
    assert list(unmix(simulation.data, markers=listed).fractions) == list(truth)
    single = unmix(simulation.data, markers=listed[1:].drop_duplicates("type"))
    assert single.bounds("fraction")[0].isna().all(axis=None)


@pytest.mark.parametrize("batch", [0, 1])
def test_refinement_halves_the_error_even_beside_a_strong_batch(batch):
    run, rng = simulated(n_genes=1000, n_samples=30), np.random.default_rng(0)
    shift = np.outer(rng.uniform(-0.5, 0.5, 1000), np.arange(30) % 2 * batch)
    data = linear(run.mixtures.values + shift * run.mixtures.matrix.mean(axis=1, keepdims=True))
    measured = with_errors(run.fractions, 1)
    refined = unmix(data, fractions=measured, refine=True).fractions
    assert error(refined, run.fractions) < error(measured, run.fractions) / 2
    assert unmix(data, fractions=run.fractions, refine=True).summary()["mean_change"] < 0.01


def test_does_not_refine_types_that_expression_cannot_tell_apart():
    run = simulated(n_genes=600)
    part = run.fractions["stroma"] * np.random.default_rng(0).random(24)
    split = run.fractions.assign(stroma=run.fractions["stroma"] - part, twin=part)
    result = unmix(run.mixtures, fractions=split, refine=True)
    np.testing.assert_allclose(result.fractions, split)
    assert "not refined" in result.provenance.warnings[-1]


@pytest.mark.slow
@pytest.mark.parametrize("known", ["fractions", "signature", "markers", "types"])
def test_neither_column_order_nor_threads_change_a_result(known):
    simulation = unmix_data(n_genes=2500, n_samples=12)
    tables = simulation.extra_tables
    options = {
        "fractions": {"fractions": tables["measured"], "refine": True, "interval": "bootstrap"},
        "signature": {"signature": linear(tables["signature"].set_index("gene"))},
        "markers": {"markers": tables["markers"], "method": "huber"},
        "types": {"types": 3},
    }[known]
    shuffled = simulation.data.take_samples(np.random.default_rng(0).permutation(12))
    with exprlab.workers(jobs=1):
        first = unmix(simulation.data, group="group", **options)
    with exprlab.workers(jobs=2):
        second = unmix(shuffled, group="group", **options)
    assert second.fractions.index.equals(shuffled.values.columns)
    pd.testing.assert_frame_equal(first.profiles, second.profiles)
    pd.testing.assert_frame_equal(first.differences, second.differences)
    for ours, theirs in zip(first.bounds("fraction"), second.bounds("fraction"), strict=True):
        pd.testing.assert_frame_equal(ours, theirs.loc[ours.index])
    pd.testing.assert_frame_equal(first.bounds("profile")[1], second.bounds("profile")[1])


@pytest.mark.slow
@pytest.mark.parametrize("known", ["fractions", "markers", "types"])
def test_neither_row_order_nor_a_constant_row_changes_a_result(known):
    """There are enough genes for some steps to take every other one, and their levels tie."""
    simulation = unmix_data(n_genes=4500, n_samples=12)
    tables, values = simulation.extra_tables, simulation.data.values.round()
    options = {"fractions": tables["measured"], "markers": tables["markers"], "types": 3}
    other = pd.concat([values, values[:1].set_axis(["a floor"]) * 0 + 5e4])
    other = other.sample(frac=1, random_state=0)
    first, second = (
        unmix(
            Expression(table, simulation.data.samples, scale="linear"),
            group="group",
            **{known: options[known]},
        )
        for table in (values, other)
    )
    assert list(second.profiles.index) == list(other.index)
    pd.testing.assert_frame_equal(first.profiles, second.profiles.loc[values.index])
    tests = second.differences.query("gene != 'a floor'").reset_index(drop=True)
    pd.testing.assert_frame_equal(first.differences, tests)


def test_a_distortion_that_follows_brightness_is_no_type():
    run, rng = simulated(n_genes=1500, n_samples=12, n_types=2), np.random.default_rng(0)
    values = run.mixtures.values
    bent = values * (values / np.median(values)) ** rng.normal(0, 0.06, 12)
    result = unmix(linear(bent), types="auto")
    assert result.fractions.shape[1] == 2
    assert "curvature of the platform" in " ".join(result.provenance.steps)
    assert unlabelled_error(result.fractions, run.fractions) < 0.04


@pytest.mark.slow
def test_many_samples_give_what_the_exact_decomposition_gives(monkeypatch):
    run = simulated(n_genes=300, n_samples=420)
    sources = {"types": "auto"}, {"fractions": with_errors(run.fractions, 0), "refine": True}
    quick = [unmix(run.mixtures, **known).fractions for known in sources]
    monkeypatch.setattr("exprlab.mixture.components._EXACT", 1000)
    for found, known in zip(quick, sources, strict=True):
        np.testing.assert_allclose(found, unmix(run.mixtures, **known).fractions, atol=1e-4)
