"""Courses as people sample them: short, one cycle, with gaps at the trough, or with no rhythm."""

from pathlib import Path

import numpy as np
import pytest

import exprlab
from exprlab import InputError
from exprlab.rhythm import detect
from exprlab.rhythm.gaps import fill_low_gaps
from validation import rhythm_calibration as study
from validation import rhythm_real
from validation.rhythm_calibration import as_table, wave

CASES = Path(__file__).parents[1] / "fixtures/cases"
TWO_DAYS = np.arange(24) * 2.0


def case(name, **options):
    return exprlab.read(CASES / f"{name}.tsv.gz", **options)


def named(prefix, count):
    return {f"{prefix}{number}" for number in range(count)}


@pytest.mark.parametrize("n_samples", [8, 7, 6])
def test_deleting_a_sample_changes_little(n_samples):
    result = detect(case("eight_samples").take_samples(np.arange(n_samples)))
    assert named("g", 10) <= set(result.rhythmic.gene)
    assert len(result.rhythmic) <= 12


def test_six_times_twice_find_most_waves_and_say_that_they_saw_one_cycle():
    result = detect(case("rhythm_12"))
    assert result.rhythmic.gene.str.startswith("wave").sum() >= 24
    assert (result.summary()["pattern"], result.repeated) == ("rhythm", False)
    assert "Repetition was not seen" in " ".join(result.findings())


def test_the_shape_of_one_cycle_is_not_taken_for_noise():
    assert len(detect(case("one_cycle_shapes"), period=48).rhythmic) >= 195


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("induction_no_rhythm", {}),
        ("one_pulse_no_rhythm", {}),
        ("one_pulse_no_rhythm", {"period": 24}),
        ("one_pulse_no_rhythm", {"period": (20, 28)}),
        ("one_pulse_no_rhythm", {"method": "fourier"}),
    ],
)
def test_a_response_has_no_rhythmic_genes(name, options):
    result = detect(case(name), **options)
    assert result.pattern == "response"
    assert result.rhythmic.empty
    assert not any(result.corrections.values())


def test_rhythms_are_called_among_pulses_and_pulses_are_not():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.2, (600, 24))
    values[:30] += wave(30, TWO_DAYS, 24, rng)
    values[30:80] += 3 * np.exp(-(((TWO_DAYS - rng.uniform(8, 14, (50, 1))) / 4) ** 2) / 2)
    result = detect(as_table(values, TWO_DAYS), period=24)
    assert (result.pattern, result.repeated) == ("rhythm", True)
    assert set(range(30)) <= set(result.rhythmic.index)
    assert not set(range(30, 80)) & set(result.rhythmic.index)


@pytest.mark.parametrize(("height", "pattern"), [(0, "none"), (6, "response")])
def test_a_course_without_a_period_is_answered(height, pattern, tmp_path):
    times = np.repeat([0.0, 15, 30, 60, 120, 180], 2)
    values = np.random.default_rng(0).normal(size=(300, 12))
    values[:20] += height * (times > 20)
    result = detect(as_table(values, times))
    assert result.pattern == pattern
    assert set(result.table.status) == {"no period"}
    assert "too few to estimate a period" in " ".join(result.findings())
    exprlab.report.write(result, tmp_path / "out")
    assert "No gene was tested" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_rhythm_too_fast_to_estimate_is_not_denied():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 24)) + 4 * wave(300, TWO_DAYS, 7.8, rng)
    with pytest.raises(InputError, match="period="):
        detect(as_table(values, TWO_DAYS))


@pytest.mark.parametrize(("method", "small"), [("jtk", True), ("fourier", True), ("robust", False)])
def test_a_design_too_small_for_the_test_says_so(method, small):
    values = np.random.default_rng(0).normal(size=(1000, 6))
    result = detect(as_table(values, np.arange(6) * 4.0), period=24, method=method)
    assert ("too small" in result.own_findings()[0]) == result.too_small == small


def test_gaps_at_the_trough_are_low_values():
    assert set(detect(case("censored_trough")).rhythmic.gene) == named("p", 30)


@pytest.mark.parametrize("low", [True, False])
def test_gaps_make_no_rhythm_and_are_filled_only_if_low(low):
    rng = np.random.default_rng(0)
    values = rng.normal(20, 2, (2000, 1)) + rng.normal(0, 0.5, (2000, 12))
    values[values < 19 if low else rng.random(values.shape) < 0.15] = np.nan
    result = detect(as_table(values, TWO_DAYS[:12]), period=24)
    assert any("Gaps go with low values" in step for step in result.provenance.steps) == low
    assert 0.03 < (result.table.p_value.dropna() < 0.05).mean() < 0.07
    assert result.rhythmic.empty


def test_a_rhythm_of_half_the_period_is_not_called_with_peaked_ones():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 24))
    values[:100] += np.exp(2 * wave(100, TWO_DAYS, 24, rng))
    values[100:200] += 4 * wave(100, TWO_DAYS, 12, rng)
    called = detect(as_table(values, TWO_DAYS), period=24).table.sort_index().q_value < 0.05
    assert called[:100].mean() > 0.95
    assert called[100:200].mean() < 0.05


def test_ct_values_peak_where_they_are_lowest():
    assert detect(case("ct_values")).table.peak_time.to_numpy() == pytest.approx(8, abs=0.5)


def test_periods_of_fading_waves_lie_between_grid_points():
    table = detect(case("period_grid", scale="linear"), period=(18, 32)).table.sort_index()
    truth = np.linspace(24.2, 25.2, 6)
    assert table.period.to_numpy() == pytest.approx(truth, abs=0.07)
    assert ((table.period_lower < truth) & (truth < table.period_upper)).all()


def test_period_intervals_cover():
    assert 0.93 <= study.period_coverage("white") <= 0.97
    assert study.shared_period_coverage("white", tables=40) >= 0.85


def test_one_day_of_liver_shows_the_clock(shared_data):
    assert rhythm_real.clock_calls(rhythm_real.wild_type_liver())[0] >= 12


def test_stress_and_infection_are_responses(shared_data):
    for data in rhythm_real.responses().values():
        result = detect(data)
        assert (result.pattern, len(result.rhythmic)) == ("response", 0)


def test_a_shock_at_the_start_hides_no_rhythms_and_makes_none():
    rng, times = np.random.default_rng(0), np.arange(12) * 4.0
    values = rng.normal(size=(3000, 12)) + rng.normal(0, 4, (3000, 1)) * np.exp(-times / 4)
    values[:300] += 2 * wave(300, times, 24, rng)
    called = detect(as_table(values, times), period=24).table.sort_index().p_value < 0.05
    assert called[:300].mean() > 0.85 and called[300:].mean() < 0.065


def test_scattered_gaps_of_a_long_series_are_not_low_for_one_bright_gene():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 1)) + rng.normal(size=(200, 150))
    values[1:][rng.random((199, 150)) < 0.1] = np.nan
    values[0] += 5
    assert not fill_low_gaps(values, np.arange(150.0))[1].any()


def test_the_faint_genes_of_a_small_panel_show_that_gaps_are_low():
    values = np.arange(20.0)[:, None] + np.arange(16) % 2
    for gene in range(14):
        values[gene, 4 : 6 + (14 - gene) // 2] = np.nan
    assert fill_low_gaps(values, np.zeros(16))[1].sum() == 14
