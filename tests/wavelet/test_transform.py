import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from exprlab import Expression, InputError, wavelet
from exprlab.simulate.wavelet import wavelet_data
from exprlab.wavelet.modwt import find_filter

FILTERS = ["haar", "d4", "d6", "d8", "d16", "la8", "la16"]


def course(values, times=None, genes=None):
    values = np.atleast_2d(values)
    times = np.arange(values.shape[1]) if times is None else times
    return Expression(pd.DataFrame(values, genes), pd.DataFrame({"time": times}), scale="log2")


def plain_transform(series, bank, levels):
    n, parts = len(series), []
    for level in range(levels):
        lagged = [
            [series[(t - 2**level * lag) % n] for lag in range(len(bank.scaling))] for t in range(n)
        ]
        parts.append(np.dot(lagged, bank.wavelet))
        series = np.dot(lagged, bank.scaling)
    return np.array([*parts, series])


@pytest.mark.slow
@given(st.integers(4, 70), st.sampled_from(FILTERS), st.integers(1, 6), st.integers(0, 99))
def test_energy_is_conserved_and_the_inverse_is_exact(n_times, name, levels, seed):
    values = np.random.default_rng(seed).normal(3, 2, (2, n_times))
    levels = min(levels, int(np.log2(n_times)))
    found = wavelet.transform(course(values), filter=name, levels=levels)
    plain = plain_transform(values[0], find_filter(name), levels)
    assert_allclose(found.coefficients[:, 0], plain, atol=1e-12)
    assert_allclose(found.scalogram().sum(axis=1), (values**2).sum(axis=1), rtol=1e-10)
    assert_allclose(found.inverse(), values, atol=1e-9)
    assert_allclose(sum(found.components().values()), values, atol=1e-9)


@pytest.fixture(scope="module")
def waveslim(shared_data):
    folder = shared_data / "rhythms" / "reference"
    names = ("modwt", "variance", "denoise")
    tables = {name: pd.read_csv(folder / f"waveslim_{name}.csv") for name in names}
    inputs = tables["denoise"].pivot(index="gene", columns="index", values="input")
    return course(inputs.to_numpy(), genes=inputs.index), tables


@pytest.mark.parametrize(("name", "levels"), [("haar", 4), ("d4", 3), ("la8", 2)])
def test_transform_and_variance_match_waveslim(waveslim, name, levels):
    data, tables = waveslim
    found = wavelet.transform(data, filter=name, levels=levels)
    theirs = tables["modwt"].query("filter == @name and level != 'input'")
    for part, level in zip(found.parts, theirs["level"].unique(), strict=True):
        rows = theirs[theirs["level"] == level]
        expected = rows.pivot(index="gene", columns="index", values="value")
        assert_allclose(found.part(part), expected, atol=1e-6)
    expected = tables["variance"].query("filter == @name").sort_values(["gene", "level"])
    for interval, prefix in (("chi-square", "eta3"), ("gaussian", "gauss")):
        ours = wavelet.estimate_variance(data, filter=name, levels=levels, interval=interval)
        assert_allclose(
            ours[["n_coefficients", "variance", "lower", "upper"]],
            expected[["n_used", "variance", f"{prefix}_lower", f"{prefix}_upper"]],
            atol=1e-6,
        )


@pytest.mark.parametrize("threshold", ["hard", "soft"])
def test_denoising_matches_waveslim(waveslim, threshold):
    data, tables = waveslim
    ours = wavelet.denoise(data, filter="d4", levels=3, threshold=threshold, boundary="wrap")
    expected = tables["denoise"].pivot(index="gene", columns="index", values=threshold)
    assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("n_times", [18, 50])
def test_intervals_cover_the_variance_of_white_noise(n_times):
    table = wavelet.estimate_variance(course(np.random.default_rng(0).normal(size=(1000, n_times))))
    truth = 0.5 ** table["level"]
    covered = (table["lower"] <= truth) & (truth <= table["upper"])
    assert covered.groupby(table["level"]).mean().min() >= 0.93
    assert_allclose((table["variance"] / truth).groupby(table["level"]).mean(), 1, atol=0.12)


def test_variance_skips_coefficients_that_touch_a_gap():
    values = np.array([0, 2, np.nan, 1, 5, 5, 4, 0.0])
    table = wavelet.estimate_variance(course(values))
    assert table["n_coefficients"].tolist() == [5, 2, 0]
    assert table["variance"][0] == pytest.approx(np.nanmean(np.diff(values) ** 2) / 4)
    assert np.isnan(table["variance"][2])
    assert table["status"].tolist() == ["ok", "ok", "gaps at this level"]


@pytest.mark.parametrize(
    ("period", "amplitude", "limit"), [(9, 0, 0.45), (16, 2, 0.75), (9, 10, 1.02), (6, 10, 1.12)]
)
def test_default_denoising_removes_noise_and_spares_fast_cycles(period, amplitude, limit):
    random = np.random.default_rng(1)
    truth = amplitude * np.sin(2 * np.pi * (np.arange(36) / period + random.random((200, 1))))
    denoised = wavelet.denoise(course(random.normal(truth))).to_numpy()
    assert np.sqrt(np.mean((denoised - truth) ** 2)) < limit


@pytest.mark.parametrize("name", ["haar", "d4", "la8"])
def test_power_lies_where_the_event_is(name):
    spike = np.eye(64)[30]
    power = wavelet.analyse(course(spike), filter=name, levels=3).power(np.array([0]))[0]
    assert_allclose(power @ np.arange(64) / power.sum(axis=1), 30, atol=0.6)


def test_the_picture_follows_a_change_of_period():
    times = 2.0 * np.arange(160)
    data = course(np.sin(2 * np.pi * times / np.where(times < 160, 12, 32)), times, ["Per2"])
    picture = wavelet.map_periods(data, "per2").set_index("period")
    assert picture.query("time == 80")["amplitude"].idxmax() == pytest.approx(12, rel=0.06)
    assert picture.query("time == 240")["amplitude"].idxmax() == pytest.approx(32, rel=0.06)


def test_uneven_times_are_taken_as_they_are_or_put_on_a_grid():
    times = [10, 30, 50, 70, 80, 90, 100, 110, 120, 130, 140, 150, 170]
    values = np.random.default_rng(0).normal(size=(5, 13))
    data = course(values, times)
    result = wavelet.analyse(data)
    assert result.denoised.columns.tolist() == times
    assert "filled" not in result.tables()
    finest = result.variance.query("level == 1")
    assert_allclose(finest["variance"], np.mean(np.diff(values) ** 2, axis=1) / 4)
    assert finest.iloc[0][["n_coefficients", "shortest_period", "longest_period"]].tolist() == [
        12,
        20,
        80,
    ]
    assert_allclose(result.components.sum(axis=0), values)
    assert_allclose(wavelet.transform(data).inverse(), values)
    assert len(wavelet.analyse(data, window=(70, 150)).series.times) == 9
    filled = wavelet.analyse(data, allow_gaps=True).tables()["filled"]
    assert set(filled["time"]) == {20, 40, 60, 160}
    with pytest.raises(InputError, match="even grid"):
        wavelet.analyse(course(np.arange(5.0), [0, 1, 2.3, 3.1, 9]), allow_gaps=True)


def test_a_cycle_at_random_times_is_spared_ranked_and_pictured():
    random = np.random.default_rng(0)
    times = np.sort(random.uniform(0, 60, 60))
    truth = 10 * np.sin(2 * np.pi * (times / 11 + random.random((100, 1))))
    truth[50:] = 0
    result = wavelet.analyse(course(random.normal(truth), times), between="none")
    errors = (result.denoised - truth).to_numpy()
    assert errors[:50].std() < 1.05
    assert errors[50:].std() < 0.4
    assert (round(result.period), result.cycle_level) == (11, 3)
    assert set(result.ranking.index[:50]) == set(range(50))
    middle = result.time_period.query(f"time == {times[30]}").set_index("period")["amplitude"]
    assert middle.idxmax() == pytest.approx(11, rel=0.1)
    assert middle.max() == pytest.approx(10, rel=0.15)
    assert np.isnan(middle.iloc[0])


@pytest.mark.slow
def test_the_mean_curve_is_the_same_by_either_function():
    data = wavelet_data(n_genes=30).data
    assert_allclose(wavelet.denoise(data), wavelet.analyse(data, group="group").denoised)


def test_bad_genes_keep_their_rows():
    values = np.random.default_rng(0).normal(size=(4, 12))
    values[1], values[2], values[3, 3:] = np.nan, 7, np.nan
    result = wavelet.analyse(course(values))
    assert result.ranking["status"].tolist() == [
        "ok",
        "too few values",
        "constant",
        "too few values",
    ]
    assert result.denoised.isna().all(axis=1).tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filter": "morlet"}, "Choose from: haar"),
        ({"filter": "la8", "levels": 2}, "reaches level 1, not 2"),
        ({"levels": 0}, "1 or more"),
        ({"levels": 10**9}, "levels=4 or fewer"),
        ({"period": float("nan")}, "period="),
        ({"period": 1}, "two steps"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"gene": "absent"}, "no gene 'absent'"),
        ({"window": (3, 4)}, "4 or more different"),
        ({"baseline": "a"}, "add group="),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        wavelet.analyse(course(np.random.default_rng(0).normal(size=(3, 18))), **options)


def test_the_ranking_finds_the_level_of_a_shared_cycle():
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 36))
    assert wavelet.analyse(course(values)).period is None
    values[:30] += 2 * np.sin(2 * np.pi * (np.arange(36) / 11 + random.random((30, 1))))
    result = wavelet.analyse(course(values))
    assert (round(result.period), result.cycle_level) == (11, 3)
    assert set(result.ranking.index[:30]) == set(range(30))


def test_subjects_with_their_own_times_are_joined_without_their_levels():
    rng = np.random.default_rng(0)
    visit, subject = np.indices((8, 6)).reshape(2, -1)
    values = rng.normal(8, 0.2, (300, 48)) + rng.normal(size=(300, 6))[:, subject]
    sheet = {"time": 7 * visit + rng.uniform(0, 4, 48), "patient": np.array([*"abcdef"])[subject]}
    result = wavelet.analyse(Expression(pd.DataFrame(values), pd.DataFrame(sheet), scale="log2"))
    assert_allclose(result.variance.query("level == 1")["variance"].mean(), 0.2**2 / 2, rtol=0.2)


def test_the_picture_of_uneven_times_equals_the_plain_sums():
    rng = np.random.default_rng(0)
    times, values = np.cumsum(rng.exponential(1, 60)), rng.normal(size=60)
    picture = wavelet.map_periods(course(values, times, ["a"]), "a", between="none").dropna()
    covered, (at, period) = np.gradient(times), picture[["time", "period"]].to_numpy().T[..., None]
    width = 6 * period / (2 * np.pi)
    morlet = np.exp(-(((at - times) / width) ** 2) / 2 + 2j * np.pi * times / period) / width
    sums = morlet @ (covered * (values - np.average(values, weights=covered)))
    assert_allclose(picture["amplitude"], 2 * np.abs(sums) / np.sqrt(2 * np.pi), atol=1e-11)
