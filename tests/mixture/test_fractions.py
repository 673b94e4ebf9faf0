import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

import exprlab
from exprlab import Expression
from exprlab.mixture import build_signature, unmix
from exprlab.simulate.unmix import unmix_data
from validation.mixture import coverage, error, simulated, unlabelled_error, with_errors


def linear(values):
    return Expression(values, scale="linear")


def test_matches_weighted_nnls_on_each_samples_own_genes():
    run = simulated(n_genes=200, n_samples=6)
    signature = run.signature.values.assign(absent=np.random.default_rng(0).lognormal(5, 1, 200))
    values = run.mixtures.values.mask(np.random.default_rng(1).random((200, 6)) < 0.1)
    found = unmix(linear(values), signature=linear(signature)).fractions
    levels = signature.mean(axis="columns")
    roots = (levels + levels.quantile(0.25)) ** -0.5
    for sample, column in values.items():
        y = (column * roots).dropna()
        amounts = nnls(signature.mul(roots, axis="index").loc[y.index], y)[0]
        np.testing.assert_allclose(found.loc[sample], amounts / amounts.sum(), atol=1e-9)
    assert (found["absent"] == 0).any()


def test_intervals_cover_with_yields_and_without():
    run = simulated(n_genes=3000, n_samples=400)
    result = unmix(run.mixtures, signature=run.signature)
    assert 0.87 <= coverage(result, "fraction", run.fractions) <= 0.93
    yields = {"stroma": 1, "Tumour": 3, "lymphocyte": 0.5}
    cells = run.fractions / [3, 1, 0.5]
    cells = cells.div(cells.sum(axis="columns"), axis="index")
    result = unmix(run.mixtures, signature=run.signature, yields=yields)
    assert 0.87 <= coverage(result, "fraction", cells) <= 0.93


def test_a_sample_depends_on_neither_the_others_nor_units():
    run = simulated(n_genes=300)
    together = unmix(run.mixtures, signature=run.signature).fractions
    alone = unmix(
        linear(run.mixtures.values[["mix_03"]] * 1e4), signature=linear(run.signature.values / 1e5)
    )
    np.testing.assert_allclose(alone.fractions, together.loc[["mix_03"]])


def test_flags_foreign_and_empty_samples_and_survives_one_wild_gene():
    run = simulated(n_genes=500)
    values = run.mixtures.values.copy()
    values["mix_01"] += np.random.default_rng(0).permutation(values["mix_02"])
    values["mix_02"], values["mix_04"] = 0, np.nan
    values.loc["gene_0300", "mix_03"] *= 1000
    result = unmix(linear(values), signature=run.signature)
    assert result.fit["status"].tolist()[:5] == ["poor fit", "too few values"] * 2 + ["ok"]
    assert result.fractions.loc["mix_02"].isna().all()
    assert result.fit.loc["mix_03", "n_foreign_genes"] == 1
    assert error(result.fractions[2:3], run.fractions[2:3]) < 0.03


def test_names_types_that_are_too_alike():
    run = simulated(n_genes=300)
    twin = run.signature.values["stroma"] * np.random.default_rng(0).normal(1, 0.03, 300)
    result = unmix(run.mixtures, signature=linear(run.signature.values.assign(twin=twin)))
    assert "separate well: stroma, twin." in result.provenance.warnings[0]
    assert unmix(run.mixtures, signature=run.signature).provenance.warnings == ()


def test_signature_from_counts_ignores_depth_and_letter_case():
    counts = pd.DataFrame({"a": [1, 3], "b": [100, 300], "c": [5, 5], "d": [9, 1]})
    facts = pd.DataFrame({"type": ["B", "b", "T", None]}, counts.columns)
    signature = build_signature(Expression(counts, facts, scale="counts"), label="type")
    assert signature.values.to_dict("list") == {"B": [250e3, 750e3], "T": [500e3, 500e3]}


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
