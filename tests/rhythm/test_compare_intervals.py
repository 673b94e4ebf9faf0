"""Comparisons that can be quoted: intervals, classes, several conditions and gene sets."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t as t_distribution
from scipy.stats import ttest_ind, ttest_rel

import exprlab
from exprlab.rhythm import compare, detect
from exprlab.rhythm.contrasts import Noise, Pair, Wave
from validation.compare_intervals import FIGURES, compared, held, planted, sheet, simulated

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


def table_of(values, samples):
    return exprlab.Expression(
        pd.DataFrame(values).rename(index="g{}".format), samples, scale="log2"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "samples"),
    [
        ("white noise", sheet(6, 1)),
        ("10% gaps", sheet(6, 3)),
        ("AR(1) 0.5", sheet(12, 1, days=2)),
        ("nested subjects", sheet(6, 3)),
        ("paired subjects", sheet(6, 3)),
    ],
)
def test_intervals_cover_and_agree_with_their_p_values(kind, samples):
    result, truth = simulated(kind, samples, n_genes=10_000)
    table = result.table.sort_index()
    covered = held(table, truth)
    assert covered.mean().between(0.93, 0.97).all()
    # Noise gives a lost rhythm an amplitude, so these are the hard ones.
    assert 0.92 < covered["amplitude_difference"][truth["kind"] == "loss"].mean() < 0.97
    for name in FIGURES:
        excludes = (table[f"{name}_lower"] > 0) | (table[f"{name}_upper"] < 0)
        assert excludes.equals(table[f"{name}_p"] < 0.05)


def test_the_test_of_peak_times_is_the_likelihood_ratio():
    rng = np.random.default_rng(0)
    waves, spread = rng.normal(0, 3, (2, 2, 40)), np.outer([1, 1, 0], np.ones(40))
    noise = Noise(np.ones(40), np.full(40, 12.0))
    pair = Pair(Wave(*waves[0], spread), Wave(*waves[1], 2 * spread), 0 * spread, noise)
    angles = np.linspace(0, 2 * np.pi, 20_000)
    along = np.maximum(waves.mT @ [np.sin(angles), np.cos(angles)], 0)
    misfits = (waves**2).sum(axis=1)[:, :, None] - along**2
    expected = 2 * t_distribution.sf(np.sqrt((misfits[0] + misfits[1] / 2).min(axis=1)), 12)
    assert_allclose(pair.peak_time(24, np.zeros(40)).p_value, expected, atol=1e-3)


@pytest.mark.parametrize("paired", [False, True])
def test_a_change_of_mean_is_judged_between_subjects(paired):
    samples, rng = sheet(6, 4), np.random.default_rng(0)
    values = rng.normal(size=(8, 1)) + rng.normal(0, 0.2, (8, 6))
    samples["subject"] = (
        "s" + samples["subject"].astype(str) + samples["condition"] * int(not paired)
    )
    table = compared(table_of(values.reshape(1, -1), samples), subject="subject").table
    expected = (ttest_rel if paired else ttest_ind)(*np.split(values.mean(axis=1), 2)[::-1])
    assert table["mean_difference_p"].item() == pytest.approx(expected.pvalue)
    ends = table[["mean_difference_lower", "mean_difference_upper"]].iloc[0]
    assert_allclose(ends, expected.confidence_interval())


def test_same_takes_evidence():
    samples, rng = sheet(6, 2).drop(columns="subject"), np.random.default_rng(0)
    mutant, hours = samples["condition"] == "mutant", samples["time"] - rng.uniform(0, 24)

    def classes(amplitude, factor=1.0, delay=0.0, noise=0.3):
        wave = amplitude * factor**mutant * np.cos((hours - delay * mutant) * np.pi / 12)
        values = rng.normal(0, noise, (6000, 24))
        values[:1500] += wave.to_numpy()
        table = compared(table_of(values, samples), between="none").table.sort_index()
        return table["change"][:1500].value_counts(normalize=True)

    assert classes(2)["same"] > 0.98
    assert classes(0.4)["undecided"] > 0.7
    assert classes(0.8, factor=0.5).get("same", 0) < 0.06
    assert classes(0.7, delay=24 / 9).get("same", 0) < 0.06
    assert classes(0, noise=0.1)["arrhythmic"] > 0.98
    assert classes(0, noise=2)["undecided"] > 0.98


def test_weights_find_more_changes_and_no_more_false_ones():
    samples, rng = sheet(6, 2).drop(columns="subject"), np.random.default_rng(0)
    signal, truth = planted(samples, rng, 4000, kinds=("same", "same", "loss", "gain"))
    values = np.vstack([signal, np.zeros((12_000, 24))]) + rng.normal(0, 0.4, (16_000, 24))
    table = compared(table_of(values, samples)).table.sort_index()
    true = table.index.isin(truth.index[truth["kind"].isin(["loss", "gain"])])
    plain = exprlab._stats.fdr.adjust(table["p_value"].to_numpy()) < 0.05
    called = table["q_value"].to_numpy() < 0.05
    assert called[true].sum() > 1.15 * plain[true].sum() and true[called].mean() > 0.93


def test_three_conditions_have_a_row_for_each_comparison(tmp_path):
    result = compare(exprlab.read(CASES / "three_conditions.tsv.gz"), by="series")
    flat, strong = (part.sort_index()[:10] for part in result.by_comparison().values())
    assert len(result.table) == 200 and len(result.changed) == 20
    assert set(flat["change"]) == {"loss"} and set(strong["change"]) == {"altered"}
    assert_allclose(flat["amplitude_difference"], -1, atol=0.25)
    assert_allclose(strong["amplitude_difference"], 2, atol=0.25)
    overall = result.overall.sort_index()[:10]
    assert set(overall["rhythmic_in"]) == {"control,strong"} and overall["shared_by"].isna().all()
    assert result.summary()["n_changed"] == 10
    folder = exprlab.report.write(result, tmp_path / "out")
    assert {"compare_overall.tsv", "rhythm_flat.tsv"} <= {path.name for path in folder.iterdir()}


def test_conditions_that_share_a_rhythm():
    levels = [["control", "a/b", "a b", "c"], range(3), np.arange(0.0, 24, 4)]
    samples = pd.MultiIndex.from_product(levels, names=["condition", "rep", "time"]).to_frame(False)
    values = np.random.default_rng(0).normal(0, 0.2, (100, 72))
    wave = np.cos(samples["time"].to_numpy() * np.pi / 12)
    values[:3] += wave * np.repeat([[1, 1, 1, 1], [1, -1, -1, 1], [0, 1, 0, 1]], 18, axis=1)
    values[3, -18:] = np.nan
    result = compared(table_of(values, samples.drop(columns="rep")))
    shared = ["control,a b,a/b,c", "control,c;a b,a/b", "a/b,c"]
    assert result.overall["shared_by"].sort_index()[:3].tolist() == shared
    assert result.table.loc[3, "status"].tolist() == ["ok", "ok", "too few values"]
    assert len(set(result.stems.values())) == 4 and "/" not in str(result.stems.values())


def test_each_condition_has_the_table_that_it_gets_alone():
    data = exprlab.simulate.compare_data(n_genes=300, counts=True).data
    result = compared(data, covariates=["batch"])
    own = exprlab.as_expression(data, where={"condition": "mutant"})
    expected = detect(own, period=24, covariates=["batch"]).table
    pd.testing.assert_frame_equal(result.tables()["rhythm_mutant"], expected)
    kept = data.samples.eval("condition == 'control' or (batch == 1 and time % 8 == 0)")
    result = compared(data.take_samples(kept.to_numpy()))
    assert list(result.rhythms) == ["control"] and list(result.refused) == ["mutant"]


@pytest.mark.slow
def test_gene_sets_find_lost_rhythms_and_not_modules_that_move_together():
    samples, false = sheet(6, 2).drop(columns="subject"), 0
    sets = {f"m{k}": [f"g{40 * k + n}" for n in range(40)] for k in range(40)}
    control = (samples["condition"] == "control").to_numpy()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        values = rng.normal(0, 0.15, (1600, 24)) + rng.normal(0, 0.25, (40, 24)).repeat(40, axis=0)
        lost = np.r_[:25, rng.choice(1600, 150)]
        phases = samples["time"].to_numpy() / 24 + rng.random((len(lost), 1))
        values[lost] += 1.5 * control * np.cos(2 * np.pi * phases)
        found = compared(table_of(values, samples), gene_sets=sets).gene_sets.enriched
        assert set(found["change"][found["set"] == "m0"]) == {"loss", "any"}
        false += (found["set"] != "m0").any()
    assert false <= 1


def test_clock_loses_its_rhythm_without_rev_erb(shared_data):
    folder = shared_data / "courses"
    data = exprlab.read(folder / "reverb.tsv.gz", samples=folder / "reverb_samples.tsv")
    table = compare(data, by="genotype", period=24).table
    clock = table[table["symbol"] == "Clock"].iloc[0]
    assert clock["change"] == "loss" and clock["amplitude_difference_upper"] < 0


def test_subjects_with_their_own_times_count_once_in_a_difference_of_means():
    rng = np.random.default_rng(0)
    subject, visit = np.indices((12, 5)).reshape(2, -1)
    values = rng.normal(8, 0.25, (600, 60)) + rng.normal(0, 0.6, (600, 12))[:, subject]
    samples = {
        "time": 5 * visit + rng.uniform(-1, 1, 60),
        "arm": np.where(subject < 6, "control", "treated"),
        "patient": [f"p{number}" for number in subject],
    }
    data = exprlab.Expression(pd.DataFrame(values), pd.DataFrame(samples), scale="log2")
    table = compare(data, by="arm", period=24).table
    assert 0.025 < (table["mean_difference_p"] < 0.05).mean() < 0.08
