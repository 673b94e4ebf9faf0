from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.stats import f as f_distribution

import exprlab
from exprlab import Expression, InputError
from exprlab.rhythm import compare
from exprlab.simulate import compare_data


def study(make, *, conditions=("a", "b"), times=range(0, 48, 4), subjects=(1,), n_genes=3000):
    """Add ``make(samples, random)`` to white noise and to a rhythm that all samples share."""
    names = ["condition", "subject", "time"]
    samples = pd.MultiIndex.from_product([conditions, subjects, times], names=names).to_frame(False)
    samples["subject"] = samples["condition"] + samples["subject"].astype(str)
    random = np.random.default_rng(0)
    values = np.cos(2 * np.pi * (samples["time"].to_numpy() / 24 + random.random((n_genes, 1))))
    noise = random.normal(0, 0.5, values.shape)
    return Expression(pd.DataFrame(values + make(samples, noise, random)), samples, scale="log2")


def white(samples, noise, random):
    return noise


def false_calls(data, **options):
    return (compare(data, by="condition", period=24, **options).table["p_value"] < 0.05).mean()


@pytest.mark.parametrize("counts", [False, True])
def test_classes_and_differences_match_the_truth(counts):
    simulation = compare_data(n_genes=3000, counts=counts)
    result = compare(simulation.data, by="condition", period=24, covariates=["batch"])
    table, truth = result.table.sort_index(), simulation.truth
    equal = truth["change"].isin(["same", "arrhythmic"])
    for rows in (equal, equal & (truth["mean_difference"] != 0)):
        assert 0.035 <= (table["p_value"][rows] < 0.05).mean() <= 0.065
    assert equal[result.changed.index].mean() < 0.08
    for change in ("gain", "loss", "altered"):
        assert (truth["change"][table["change"] == change] == change).mean() > 0.75
    decided = table["change"] != "undecided"
    assert decided.mean() > 0.6 and (table["change"] == truth["change"])[decided].mean() > 0.95
    assert (truth["change"][table["change"] == "same"] == "same").mean() > 0.98
    altered = (truth["change"] == "altered") & (table["change"] == "altered")
    columns = ["mean_difference", "amplitude_difference", "peak_time_difference"]
    assert ((table[columns] - truth[columns])[altered].abs().median() < [0.12, 0.17, 0.9]).all()


def test_one_gene_gets_the_plain_f_test():
    data = compare_data(n_genes=1).data
    values = data.matrix.copy()
    values[0, 5] = np.nan
    samples, y = data.samples.drop(data.samples.index[5]), np.delete(values[0], 5)
    angle, mutant = 2 * np.pi * samples["time"] / 24, samples["condition"] == "mutant"
    shared = np.column_stack(
        [mutant, pd.get_dummies(samples["batch"]), np.sin(angle), np.cos(angle)]
    )
    full = np.column_stack([shared, mutant * np.sin(angle), mutant * np.cos(angle)])
    small, large = (np.linalg.lstsq(design, y)[1][0] for design in (shared, full))
    expected = f_distribution.sf((small - large) / 2 / (large / 27), 2, 27)
    gapped = data.with_values(values, step="A gap.")
    found = compare(gapped, by="condition", period=24, covariates="batch").table["p_value"][0]
    assert found == pytest.approx(expected)


def correlated(samples, noise, random):
    long = random.normal(0, 0.5, (len(noise), 2, 30))
    return lfilter([1], [1, -0.5], long)[..., -12:].reshape(len(noise), -1)


def trending(samples, noise, random):
    slopes = random.normal(0, 0.04, (len(noise), 1))
    return noise + slopes * (samples["time"] * (samples["condition"] == "b")).to_numpy()


def peaked(samples, noise, random):
    return noise + np.cos(4 * np.pi * samples["time"].to_numpy() / 24)


def gapped(samples, noise, random):
    return np.where(random.random(noise.shape) < 0.1, np.nan, noise)


@pytest.mark.parametrize("make", [white, correlated, trending, peaked, gapped])
def test_false_calls_are_as_promised(make):
    assert 0.035 <= false_calls(study(make)) <= 0.065


def test_a_few_drifting_genes_are_not_called():
    def make(samples, noise, random):
        drifting = lfilter([0.6], [1, -0.8], random.normal(0, 0.5, (1000, 2, 50)))[..., -24:]
        return np.vstack([drifting.reshape(1000, -1), noise[1000:]])

    data = study(make, times=range(0, 48, 2), n_genes=5000)
    assert (compare(data, by="condition", period=24).table["p_value"] < 0.001).sum() < 15


def test_replicates_that_share_their_noise():
    def make(samples, noise, random):
        cells = samples.groupby(["condition", "time"]).ngroup().to_numpy()
        return noise[:, cells] + 0.5 * random.permuted(noise, axis=0)

    assert 0.035 <= false_calls(study(make, subjects=(1, 2))) <= 0.065


def test_a_small_and_noisy_condition():
    data = study(
        lambda s, noise, _: noise * np.where(s["condition"] == "b", 2, 1), subjects=(1, 2, 3)
    )
    data = data.take_samples(~data.samples["subject"].isin(["b2", "b3"]).to_numpy())
    result = compare(data, by="condition", period=24)
    assert 0.035 <= (result.table["p_value"] < 0.05).mean() <= 0.065
    assert any("b 2×" in step for step in result.provenance.steps)


def test_few_phases_that_differ_are_flagged():
    data = study(white, times=range(0, 48, 6), n_genes=20)
    assert "phases" not in str(compare(data, by="condition", period=24).provenance.warnings)
    later = data.samples["time"] + 3 * (data.samples["condition"] == "b")
    data = replace(data, samples=data.samples.assign(time=later))
    assert "different phases" in str(compare(data, by="condition", period=24).provenance.warnings)


@pytest.mark.slow
def test_subjects_nested_in_conditions():
    def own_levels(samples, noise, random):
        levels = random.normal(0, 2, (len(noise), 6))[:, pd.factorize(samples["subject"])[0]]
        return noise + levels + 3 * (samples["condition"] == "b").to_numpy()

    data = study(own_levels, subjects=(1, 2, 3), times=range(0, 24, 4))
    assert false_calls(data.with_roles(ignore=["subject"])) < 0.035
    assert 0.035 <= false_calls(data) <= 0.065
    assert 0.035 <= false_calls(data, subject="subject") <= 0.065
    aged = replace(data, samples=data.samples.assign(age=pd.factorize(data.samples["subject"])[0]))
    assert false_calls(aged, subject="subject", covariates=["age"]) == false_calls(
        data, subject="subject"
    )
    as_series = replace(data, samples=data.samples.rename(columns={"subject": "series"}))
    result = compare(as_series, by="condition", period=24, between="none")
    table = result.table
    assert [each.terms for each in result.rhythms.values()] == [["series"], ["series"]]
    assert (table["p_value"] < 0.05).mean() == false_calls(data, subject="subject", between="none")
    assert table["mean_difference"].mean() == pytest.approx(3, abs=0.1)


def test_three_conditions_and_an_estimated_period():
    def extra_wave(samples, noise, random):
        wave = 4 * np.sin(2 * np.pi * samples["time"] / 24) * (samples["condition"] == "KO")
        return noise + np.outer(np.arange(len(noise)) < 50, wave)

    data = study(extra_wave, conditions=("het", "KO", "WT"), n_genes=2000)
    result = compare(data, by="condition")
    table = result.overall.sort_index()
    assert result.conditions == ["WT", "het", "KO"]
    assert result.period.low == pytest.approx(24, abs=0.5)
    het, knockout = (part.sort_index() for part in result.by_comparison().values())
    assert (knockout["q_value"][:50] < 0.01).all() and (table["q_value"][:50] < 0.01).all()
    assert (het["q_value"] < 0.05).sum() <= 1
    for part in (table, het, knockout):
        assert 0.035 <= (part["p_value"][50:] < 0.05).mean() <= 0.065


def test_order_and_baseline_change_only_the_signs():
    data = compare_data(n_genes=200).data
    first = compare(data, by="condition", period=24).table
    shuffled = data.take_samples(np.random.default_rng(0).permutation(36))
    second = compare(shuffled, by="condition", period=24, baseline="Mutant").table
    assert_allclose(second["p_value"], first["p_value"])
    assert_allclose(second["peak_time_difference"], -first["peak_time_difference"], atol=1e-6)
    assert (second["change"] == first["change"].replace({"gain": "loss", "loss": "gain"})).all()


def test_bad_genes_keep_their_rows():
    data = compare_data(n_genes=60).data
    values = data.matrix.copy()
    values[0], values[1], values[2, 18:30] = np.nan, 5, np.nan
    values[3] = np.repeat([4, 6], 18)
    table = compare(data.with_values(values, step="Spoilt."), by="condition", period=24).table
    assert table["status"].sort_index()[:4].tolist() == [
        "too few values",
        "constant",
        "too few values",
        "ok",
    ]
    assert table.loc[[0, 1, 2], ["p_value", "change", "mean_difference"]].isna().all(axis=None)
    assert table.loc[3, "change"] == "arrhythmic"


def test_designs_that_cannot_be_compared():
    data = compare_data(n_genes=30).data
    samples = data.samples
    data = replace(
        data, samples=samples.assign(day=samples["time"].astype(str), lab=samples["condition"])
    )
    for options, message in [
        ({"by": "genotype"}, "no column 'genotype'"),
        ({"by": "time"}, "time course of its own"),
        ({"period": (20, 28)}, "one period"),
        ({"covariates": ["day"]}, "confounded"),
        ({"covariates": ["Condition"]}, "given twice"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(data, **{"by": "condition", "period": 24} | options)
    short = data.take_samples(samples.eval("condition == 'control' or time < 6").to_numpy())
    with pytest.raises(InputError, match="'mutant' has these times: 0, 4"):
        compare(short, by="condition", period=24)
    warnings = compare(data, by="condition", period=24, covariates=["lab"]).provenance.warnings
    assert "share no 'lab'" in str(warnings)


def test_command_and_report(tmp_path, cli, open_report):
    demo = exprlab.report.write(compare_data(n_genes=150), tmp_path / "demo", report=False)
    sets = tmp_path / "sets.gmt"
    sets.write_text("\t".join(["first", "", *(f"gene{n}" for n in range(1, 30))]))
    command = ["rhythm", demo / "expression.tsv", "--samples", demo / "samples.tsv"]
    command += ["--gene-sets", sets]
    outcome = cli(*command, "--compare", "condition", "--period", 24, "--out", tmp_path / "out")
    table = outcome.table("compare")
    assert list(table)[:4] == ["gene", "p_value", "q_value", "change"]
    assert table["change"].value_counts().to_dict() == outcome.record["summary"]["changes"]
    assert set(outcome.table("compare_gene_sets")["change"]) == {"gain", "loss", "altered", "any"}
    alone = cli(*command, "--where", "condition=mutant", "--period", 24, "--out", tmp_path / "one")
    pd.testing.assert_frame_equal(outcome.table("rhythm_mutant"), alone.table("rhythm"))
    assert alone.table("gene_sets")["set"].tolist() == ["first"]
    assert open_report(outcome.folder).inner_text(".row-plot h3") == table["gene"][0]
    for ignored in (["--method", "jtk"], ["--method", "fourier", "--moderated"]):
        options = ["--compare", "condition", *ignored, "--out", tmp_path / "no"]
        assert "its own test" in cli(*command, *options, status=2).stderr
