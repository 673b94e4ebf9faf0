from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.signal import lfilter

import exprlab
from exprlab import InputError
from exprlab.asynchrony import Assay, Population, inversion, resync
from exprlab.io.cells import read_budding
from exprlab.normalize.scales import to_linear
from exprlab.simulate.resync import resync_data, single_cell_profile

TRUE = Population(70, initial_spread=8, drift=0.1)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def simulation():
    return resync_data(n_genes=120)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.02, 0.05, 0.1])
def test_profiles_beat_the_raw_series(noise):
    simulation = resync_data(n_genes=200, noise=noise, seed=1)
    data, counts = simulation.data, simulation.extra_tables["budding"]
    times = data.samples["time"].to_numpy()
    raw = data.matrix - single_cell_profile(simulation.truth, times / 70)
    budding = Assay.budding(times, counts["budded"], counts["cells"])
    for options, limit in (({"population": TRUE}, 0.5), ({"budding": budding}, 0.7), ({}, 0.7)):
        profiles = resync(data, bootstrap=0, **options).profiles
        error = rms(profiles - single_cell_profile(simulation.truth, profiles.columns.to_numpy()))
        assert error <= limit * rms(raw)
        assert error < rms(raw[:, times < 80])
        assert profiles.min(axis=None) >= 0


def test_inversion_matches_a_plain_solver_with_gaps_and_replicates():
    random = np.random.default_rng(0)
    times = np.sort(random.choice(np.arange(0.0, 200, 4), 40))
    values = random.exponential(size=(12, 40)) ** 2
    values[:6][random.random((6, 40)) < 0.2] = np.nan
    values[-2:] += 50
    frame = pd.DataFrame(values, columns=[f"s{i:02}" for i in range(40)])
    data = exprlab.Expression(frame, pd.DataFrame({"time": times}, frame.columns), scale="linear")
    population = Population(60, recovery=20, initial_spread=9, daughter_delay=25)
    result = resync(data, population=population, smoothing=0.1, bootstrap=0)
    shares, unit = population.shares(times).to_numpy(), np.eye(26)
    rough = [unit[(k - 1) % 24] - 2 * unit[k] + unit[(k + 1) % 24] for k in range(24)]
    penalty = np.sqrt(0.1) * np.vstack([rough, 0.1 * (unit[24:] - unit[0])])
    for row, series in enumerate(values):
        seen = ~np.isnan(series)
        plain = nnls(np.vstack([shares[seen], penalty]), np.r_[series[seen], np.zeros(26)])[0]
        assert_allclose(result.profiles.iloc[row], plain[:24], atol=1e-7)
        assert_allclose(result.fitted.iloc[row], shares @ plain, atol=1e-7)


def test_bands_cover_the_truth_and_peaks_are_found(simulation):
    result = resync(simulation.data, population=TRUE)
    truth = single_cell_profile(simulation.truth, result.profiles.columns.to_numpy())
    assert ((result.lower <= truth) & (truth <= result.upper)).mean(axis=None) > 0.93
    assert (result.upper - result.lower).mean(axis=None) < 0.35
    genes = result.genes.sort_index()
    miss = (simulation.truth["peak_phase"] - genes["peak_phase"] + 0.5) % 1 - 0.5
    assert miss.abs().median() < 0.015
    assert (genes["peak_phase"] + miss).between(
        genes["peak_lower"], genes["peak_upper"]
    ).mean() > 0.9
    assert_allclose(genes["peak_time_upper"], 70 * genes["peak_upper"])


@pytest.mark.slow
def test_limits_of_peak_times_allow_for_the_population(simulation):
    counts = simulation.extra_tables["budding"]
    budding = Assay.budding(counts["minutes"], counts["budded"], counts["cells"])
    genes = resync(simulation.data, budding=budding, bootstrap=40).genes.sort_index()
    miss = (70 * simulation.truth["peak_phase"] - genes["peak_time"] + 35) % 70 - 35
    limits = genes["peak_time_lower"], genes["peak_time_upper"]
    assert (genes["peak_time"] + miss).between(*limits).mean() > 0.9
    assert (limits[1] - limits[0]).median() < 70 / 4


def test_cells_that_start_in_step_are_not_overcorrected(simulation):
    random, times = np.random.default_rng(0), np.arange(36.0, 235, 6)

    def profile(phases):
        return 0.3 + single_cell_profile(simulation.truth, phases)

    speeds, weights = np.polynomial.hermite_e.hermegauss(60)
    cells = [profile(times * (1 + 0.13 * speed) / 84) for speed in speeds]
    values = random.normal(np.average(cells, axis=0, weights=weights), 0.05)
    data = exprlab.Expression(pd.DataFrame(values), pd.DataFrame({"time": times}), scale="linear")
    found = resync(data, bootstrap=0).profiles
    first_cycle = rms((values - profile(times / 84))[:, times < 120])
    assert rms(found - profile(found.columns.to_numpy())) < 0.65 * first_cycle


def test_a_response_to_the_release_is_not_taken_for_cycling(simulation):
    data, times = simulation.data, simulation.data.samples["time"].to_numpy()
    response = np.random.default_rng(0).uniform(-1, 1, (120, 1)) * np.exp(-times / 30)
    data = data.with_values(1 + data.matrix + response, step="Stressed.")
    response -= response.mean(axis=1, keepdims=True)
    steady = single_cell_profile(simulation.truth, times / 70)

    def error(values):
        return rms((values - steady).T - np.mean(values - steady, axis=1))

    result, plain = (
        resync(data, population=TRUE, bootstrap=0, between="none", smoothing=smoothing)
        for smoothing in (None, 0.1)
    )
    assert rms(result.response(times) - response) < 0.3 * rms(response)
    assert error(result.corrected.matrix) < 0.5 * error(plain.corrected.matrix)
    assert error(result.corrected.matrix) < 0.5 * error(data.matrix)
    assert_allclose(result.response([155]), result.response([400]))


def test_likelihoods_and_fits_with_a_response_match_plain_algebra():
    times = np.arange(0.0, 150, 7)
    shares, basis = TRUE.shares(times).to_numpy(), inversion.response_basis(times, times)
    values, logs = 50 + np.random.default_rng(0).normal(size=(1, 22)), []
    for kind in ((1.5, 0), (3, 4)):
        smoother = inversion.Smoother.of(shares, basis, *kind)
        rough = smoother.differences.T @ smoother.differences
        noise = np.eye(22) + kind[1] * basis @ basis.T
        ours = smoother.log_likelihoods(values, np.array([22]))[0]
        for alpha, found in zip(np.geomspace(0.03, 3000, 11), ours, strict=True):
            contrasts = np.diff(np.eye(22), axis=0)
            spread = shares @ np.linalg.pinv(alpha * rough, rcond=1e-12) @ shares.T + noise
            spread, seen = contrasts @ spread @ contrasts.T, contrasts @ values[0]
            misfit = 21 * np.log(seen @ np.linalg.solve(spread, seen))
            logs.append(found + (misfit + np.linalg.slogdet(spread)[1]) / 2)
    assert np.ptp(logs) < 1e-4
    values[0, [0, 9]] = np.nan
    kept = ~np.isnan(values[0])
    weighted = np.linalg.solve(noise[kept][:, kept], shares[kept]).T
    plain = np.linalg.solve(weighted @ shares[kept] + rough, weighted @ values[0, kept])
    assert_allclose(smoother.fit(values, inversion.Penalties.alike(1, 1.0, 0))[0], plain)


def test_detail_follows_the_damping_formula(simulation):
    detail = resync(simulation.data, population=TRUE, bootstrap=0).detail
    expected = np.exp(-2 * (np.pi * detail["harmonic"] * np.hypot(8, 15.5) / 70) ** 2)
    assert_allclose(detail["left_at_end"], expected, atol=0.003)
    assert detail["recovered"][0] > 0.95 > 0.1 > detail["recovered"][5]


@pytest.mark.slow
def test_order_threads_and_units_change_nothing(simulation):
    data = simulation.data
    first = resync(data, bootstrap=40)
    shuffled = data.take_samples(np.random.default_rng(0).permutation(30))
    with exprlab.workers(jobs=1):
        second = resync(shuffled.with_values(1024 * shuffled.matrix, step="Scaled."), bootstrap=40)
    assert_allclose(second.upper / 1024, first.upper, atol=1e-7)
    counts = simulation.extra_tables["budding"]
    hours = Assay.budding(counts["minutes"] / 60, counts["budded"], counts["cells"], time_unit="h")
    assert resync(data, budding=hours, bootstrap=0).population.period == pytest.approx(70, abs=2)
    with pytest.raises(InputError, match="one unit"):
        resync(data, budding=replace(hours, time_unit=None))


def test_bad_genes_keep_their_rows_and_empty_samples_are_forecast(simulation):
    values = simulation.data.matrix.copy()
    values[0], values[1], values[2], values[:, -5:] = np.nan, 3, -values[2], np.nan
    result = resync(simulation.data.with_values(values, step="Blanked."), bootstrap=0)
    status = result.genes["status"].sort_index()[:4].tolist()
    assert status == ["too few values", "constant", "not above zero", "ok"]
    assert result.profiles.isna().all(axis=1).sum() == 3
    assert rms((result.fitted - simulation.data.values).iloc[3:, -5:]) < 0.07


def test_noise_alone_gives_no_population(simulation):
    noise = np.random.default_rng(0).lognormal(size=(120, 30))
    data = simulation.data.with_values(noise, step="Noise.")
    with pytest.raises(InputError, match="no clear cycle"):
        resync(data)
    assert "chance" in resync(data, period=70, bootstrap=0).provenance.warnings[0]


@pytest.mark.parametrize("kind", ["drifting", "pulse"])
def test_what_does_not_repeat_gives_no_population(kind):
    random, times = np.random.default_rng(1), np.arange(0.0, 200, 10)
    logs = 0.1 * random.normal(size=(2000, 20))
    if kind == "drifting":
        logs = lfilter([3], [1, -0.55], logs)
    else:
        peaks = random.uniform(20, 95, (2000, 1))
        logs += random.normal(size=(2000, 1)) * np.exp(-(((times - peaks) / 23) ** 2))
    samples = pd.DataFrame({"time": times})
    data = exprlab.Expression(pd.DataFrame(np.exp(logs)), samples, scale="linear")
    with pytest.raises(InputError, match="no clear cycle"):
        resync(data, bootstrap=0)


def test_findings_tell_a_given_period_from_an_estimate(simulation):
    assert "taken to last 70" in resync(simulation.data, period=70, bootstrap=0).findings()[0]
    assert "95% interval" in resync(simulation.data, bootstrap=40).findings()[0]


def test_a_parameter_is_fixed_once(tmp_path, cli):
    twice = ["--fix", "drift=0.1", "--fix", "drift=0.2"]
    assert "twice" in cli("resync", "any.tsv", *twice, "--out", tmp_path, status=2).stderr


def test_short_and_late_courses_are_flagged(simulation):
    late = replace(simulation.data, samples=simulation.data.samples + 200)
    assert "3 cycles after" in resync(late, population=TRUE, bootstrap=0).provenance.warnings[0]
    short = simulation.data.take_samples(np.arange(16))
    assert "only 1.1 cycles" in resync(short, population=TRUE, bootstrap=0).provenance.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": -1}, "positive"),
        ({"period": 1.2}, "unit of the times"),
        ({"period": 70, "fixed": {"period": 60}}, "different periods"),
        ({"fixed": {"speed": 1}}, "Choose from: period"),
        ({"model": "branching"}, "cannot tell mothers"),
        ({"population": TRUE, "period": 70}, "nothing to estimate"),
        ({"population": Population(70, recovery=900)}, "hardly any cell"),
        ({"bins": 10**6}, "bins="),
        ({"smoothing": float("nan")}, "smoothing="),
        ({"bootstrap": 3}, "bootstrap="),
    ],
)
def test_bad_options_are_named(simulation, options, message):
    with pytest.raises(InputError, match=message):
        resync(simulation.data, **options)


def test_logs_of_unknown_base_are_refused(simulation):
    with pytest.raises(InputError, match="scale="):
        resync(np.log10(simulation.data.values.abs()))


@pytest.mark.parametrize("counted", [True, False])
def test_yeast_forecast_and_order_of_peaks(shared_data, counted):
    folder = shared_data / "rhythms"
    data = to_linear(exprlab.read(folder / "kelliher2016_counts.tsv.gz"))
    known = pd.read_csv(folder / "yeast_labels.tsv", sep="\t").query("B1 == 1")["gene"]
    data = data.take_genes(data.values.index.isin(known))
    early = (data.samples["time"] <= 150).to_numpy()
    budding = read_budding(folder / "budding_alpha_2014.tsv") if counted else None
    result = resync(data.take_samples(early), budding=budding, bootstrap=0)
    errors = result.predict(data.samples["time"][~early]).to_numpy() - data.matrix[:, ~early]
    assert np.median(np.sqrt((errors**2).mean(axis=1)) / data.matrix.mean(axis=1)) <= 0.15
    cln2_htb2_clb2_sic1 = ["YPL256C", "YBL002W", "YPR119W", "YLR079W"]
    peaks = result.genes.set_index("gene")["peak_phase"][cln2_htb2_clb2_sic1]
    assert ((peaks - peaks.iloc[0]) % 1).is_monotonic_increasing


def test_command_report_and_reuse_of_the_population(simulation, tmp_path, cli, open_report):
    demo = exprlab.report.write(simulation, tmp_path / "demo", report=False)
    command = ["resync", demo / "expression.tsv", "--scale", "linear"]
    counts = ["--budding", demo / "budding.tsv", "--dna-content", demo / "dna_content.tsv"]
    first = cli(
        *command, *counts, "--fix", "recovery=0", "--bootstrap", 40, "--out", tmp_path / "a"
    )
    profiles = first.table("profiles").set_index("gene")
    assert_allclose(profiles.columns.astype(float), (np.arange(24) + 0.5) / 24, atol=1e-7)
    assert_allclose(first.table("population").set_index("time").sum(axis=1), 1)
    assert exprlab.read(first.folder / "fitted.tsv", scale="linear").values.shape == (120, 30)
    assert exprlab.read(first.folder / "corrected.tsv").samples["time"].max() == 155
    assert len(first.record["inputs"]) == 3
    assert first.record["summary"]["recovery"] == 0
    for name in ("parameters", "population"):
        given = ["--population", first.folder / f"{name}.tsv", "--bootstrap", 0]
        again = cli(*command, *given, "--out", tmp_path / name)
        assert_allclose(again.table("profiles").set_index("gene"), profiles, atol=1e-6)
    page = open_report(first.folder)
    drawn = page.evaluate("document.querySelector('.row-plot .canvas').data[4].y")
    assert_allclose(drawn, profiles.loc[page.inner_text(".row-plot h3")], atol=1e-3)
