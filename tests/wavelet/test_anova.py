from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import exprlab
from exprlab import InputError, wavelet
from exprlab.simulate.wavelet import wavelet_data


def compare(data, **options):
    return wavelet.analyse(data, group="group", period=60, **options)


@pytest.fixture(scope="module")
def study():
    simulation = wavelet_data(n_genes=400)
    return simulation, compare(simulation.data)


@pytest.mark.slow
def test_effects_and_cycles_are_found(study):
    simulation, result = study
    truth, table = simulation.truth, result.anova.table.sort_index()
    called, affected = table["q_value"] < 0.05, truth["effect"] != "none"
    assert called[affected].mean() > 0.9
    assert affected[called].mean() > 0.9
    assert truth["cycles"][result.ranking.index[:50]].all()
    steps = (truth["effect"] == "step").to_numpy()
    expected = np.outer(truth["effect_size"][steps], np.arange(32) >= 16)
    errors = [
        np.std(estimate[steps, 0] - expected)
        for estimate in (result.anova.effects, result.anova.pointwise_effects)
    ]
    assert errors[0] < 0.7 * errors[1]


def test_the_time_domain_test_is_ordinary_anova(study):
    simulation, result = study
    values, samples = simulation.data.values.iloc[0], simulation.data.samples
    within = values - values.groupby([samples["time"], samples["group"]]).transform("mean")
    total = values - values.groupby(samples["time"]).transform("mean")
    f = ((total**2).sum() - (within**2).sum()) / 32 / ((within**2).sum() / 128)
    assert result.anova.table.loc[0, "time_domain_f"] == pytest.approx(f)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        "white",
        "correlated",
        "offsets",
        "gaps",
        "three groups",
        "noisy group",
        "noisy end",
        "heavy tails",
    ],
)
def test_false_calls_are_as_promised(kind):
    data = wavelet_data(n_genes=3000, n_times=16).data
    random = np.random.default_rng(2)
    noise = random.normal(size=(3000, 6, 16))
    if kind == "correlated":
        noise = lfilter([1], [1, -0.6], noise)
    elif kind == "offsets":
        noise += random.normal(size=(3000, 6, 1))
    elif kind == "gaps":
        noise[random.random(noise.shape) < 0.1] = np.nan
    elif kind == "heavy tails":
        noise = random.standard_t(3, noise.shape)
    elif kind == "noisy end":
        noise *= np.linspace(0.5, 2.5, 16)
    elif kind == "noisy group":
        curve = np.arange(96) // 16
        noise[:, 4:] *= 2
        data = replace(data, samples=data.samples.assign(group=curve // 4, replicate=curve))
    elif kind == "three groups":
        curve = np.arange(96) // 16
        data = replace(data, samples=data.samples.assign(group=curve // 2, replicate=curve))
    table = compare(data.with_values(noise.reshape(3000, -1), step="Noise.")).anova.table
    # Mock curves hide stray values from the test, so the correction is too cautious with many.
    least = 0.002 if kind == "heavy tails" else 0.035
    assert least <= (table["p_value"] < 0.05).mean() <= 0.065


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["white", "correlated", "noisy end", "gaps"])
def test_false_calls_are_as_promised_at_uneven_times(kind):
    times = np.array([30, 60, 120, 240, 480, 720, 1440, 2880, 4320, 7200.0])
    data = wavelet_data(n_genes=3000, n_times=10).data
    data = replace(data, samples=data.samples.assign(time=np.tile(times, 6)))
    random = np.random.default_rng(2)
    noise = random.normal(size=(3000, 6, 10))
    if kind == "correlated":
        noise = noise @ np.linalg.cholesky(0.5 ** (np.abs(times[:, None] - times) / 240)).T
    elif kind == "noisy end":
        noise *= np.linspace(0.5, 2.5, 10)
    elif kind == "gaps":
        noise[random.random(noise.shape) < 0.1] = np.nan
    noise[:200, 3:, :4] += 4
    data = data.with_values(noise.reshape(3000, -1), step="Noise.")
    table = wavelet.analyse(data, group="group", between="none").anova.table.sort_index()
    assert 0.025 <= (table["p_value"][200:] < 0.05).mean() <= 0.065
    assert (table["p_value"][:200] < 0.05).mean() > 0.8


def test_order_changes_nothing_at_uneven_times():
    data = wavelet_data(n_genes=60, n_times=8).data
    data = replace(data, samples=data.samples.assign(time=data.samples["time"] ** 2))
    data = data.with_values(data.matrix * np.tile(np.linspace(0.5, 2, 8), 6), step="Fanned.")
    random = np.random.default_rng(0)
    shuffled = data.take_genes(random.permutation(60)).take_samples(random.permutation(48))
    first, second = (wavelet.analyse(d, group="group").anova for d in (data, shuffled))
    assert first.inflation > 1
    assert_allclose(first.table["p_value"], second.table["p_value"])


@pytest.mark.slow
def test_small_p_values_hold_when_genes_differ_in_noise():
    data = wavelet_data(n_genes=20_000, n_times=16).data
    data = data.take_samples((data.samples["replicate"].astype(int) < 3).to_numpy())
    random = np.random.default_rng(0)
    noise = random.normal(size=data.matrix.shape) * random.lognormal(0, 0.3, (20_000, 1))
    table = compare(data.with_values(noise, step="Noise.")).anova.table
    assert (table["p_value"] < 0.005).mean() < 0.007


def test_permuting_three_against_three_stops_at_a_tenth():
    simulation = wavelet_data(n_genes=150)
    result = compare(simulation.data, null="permutation")
    p_values = result.anova.table.sort_index()["p_value"]
    assert_allclose(p_values[simulation.truth["effect"] == "step"], 0.1)
    assert p_values[simulation.truth["effect"] == "none"].mean() == pytest.approx(0.55, abs=0.08)
    assert "no p-value below 0.1" in result.provenance.warnings[0]


def test_many_curves_are_permuted_at_random():
    simulation = wavelet_data(n_genes=12, n_times=8, n_replicates=8, noise=0.1)
    p_values = compare(simulation.data, null="permutation").anova.table.sort_index()["p_value"]
    assert p_values[simulation.truth["effect"] != "none"].max() < 0.005
    assert p_values[simulation.truth["effect"] == "none"].median() > 0.1


@pytest.mark.slow
def test_column_order_and_threads_change_nothing(study):
    simulation, result = study
    with exprlab.workers(jobs=1):
        again = compare(simulation.data.take_samples(np.random.default_rng(0).permutation(192)))
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(again.tables()[name], table)


def test_designs_that_cannot_be_compared(study):
    data = study[0].data
    samples = data.samples
    with pytest.raises(InputError, match="needs replicates"):
        compare(data.take_samples((samples["replicate"] == 1).to_numpy()))
    with pytest.raises(InputError, match="'treated' has samples at 4 of the 32 times"):
        compare(data.take_samples(samples.eval("group == 'control' or time < 20").to_numpy()))
    with pytest.raises(InputError, match="Choose from: control, treated"):
        compare(data, baseline="mutant")
    with pytest.raises(InputError, match="given twice"):
        compare(data, subject="group")


def test_command_and_report(tmp_path, cli, open_report):
    demo = exprlab.report.write(wavelet_data(n_genes=40), tmp_path / "demo", report=False)
    table, sheet = demo / "expression.tsv", demo / "samples.tsv"
    options = ["--group", "group", "--filter", "D4", "--levels", 2, "--gene", "gene7"]
    outcome = cli("wavelet", table, "--samples", sheet, *options, "--out", tmp_path / "out")
    variance = outcome.table("variance")
    assert list(variance)[:5] == ["gene", "level", "variance", "lower", "upper"]
    assert len(variance) == 80
    assert list(outcome.table("scalogram")) == ["gene", "level_1", "level_2", "smooth"]
    assert outcome.table("anova")["p_value"].is_monotonic_increasing
    assert exprlab.read(outcome.folder / "denoised.tsv").samples["time"].max() == 155
    page = open_report(outcome.folder)
    assert page.text_content("#wavelet_analysis_time_and_period .gtitle") == "gene7"
    assert np.shape(
        page.evaluate("document.querySelectorAll('.row-plot .canvas')[1].data[2].z")
    ) == (2, 32)


@pytest.mark.slow
def test_curves_are_found_whatever_their_column_is_called():
    data = wavelet_data(n_genes=20).data
    sheet = data.samples.rename(columns={"replicate": "xq"})
    steps = compare(replace(data, samples=sheet)).provenance.steps
    assert "Samples with the same 'xq' were taken as one curve." in steps
    ignored = compare(replace(data, samples=sheet).with_roles(ignore=["xq"])).provenance.steps
    assert "Replicates were joined into curves in the order of their names." in ignored
