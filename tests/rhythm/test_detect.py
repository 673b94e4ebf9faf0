"""The default test, on data with known truth."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError
from exprlab.rhythm import detect
from exprlab.simulate import rhythm_data
from validation import rhythm_calibration as study
from validation import rhythm_real
from validation.rhythm_calibration import as_table, wave

TIMES = np.arange(18) * 7.0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "kind"),
    [
        ("18 points", "heavy tails"),
        ("18 points", "trend"),
        ("18 points", "AR(1) 0.5"),
        ("24 uneven points", "20% gaps"),
        ("24 uneven points", "AR(1) 0.5"),
        ("6 times × 4", "white"),
        ("6 times × 4", "ties"),
    ],
)
def test_false_calls_are_near_five_percent(design, kind):
    assert 0.035 <= study.false_calls(kind, *study.DESIGNS[design]) <= 0.065


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["counts", "a quarter AR(1) and noisier"])
def test_false_discoveries_are_controlled(kind):
    assert study.false_discoveries(kind, *study.DESIGNS["18 points"]) <= 0.07


@pytest.mark.parametrize(("n_times", "own"), [(6, 0.1), (6, 0.5), (6, 1.5), (12, 0.0)])
def test_technical_replicates_are_not_taken_for_independent_ones(n_times, own):
    rng, times = np.random.default_rng(0), np.repeat(np.arange(n_times) * 4.0, 24 // n_times)
    of_times = np.repeat(rng.normal(size=(4000, n_times)), 24 // n_times, axis=1)
    result = detect(as_table(of_times + own * rng.normal(size=(4000, 24)), times), period=24)
    assert 0.02 <= (result.table.p_value < 0.05).mean() <= 0.065
    assert result.rhythmic.empty


def test_replicates_may_share_more_noise_in_some_genes_than_in_others():
    rng, times = np.random.default_rng(0), np.repeat(np.arange(6) * 4.0, 4)
    of_times = np.repeat(rng.normal(size=(4000, 6)) * rng.lognormal(0, 0.5, (4000, 1)), 4, axis=1)
    result = detect(as_table(of_times + 1.5 * rng.normal(size=(4000, 24)), times), period=24)
    assert (result.table.p_value < 0.05).mean() <= 0.065
    assert len(result.rhythmic) <= 2


@pytest.mark.parametrize("times", [np.arange(6) * 4.0, np.repeat([0.0, 8, 16], 2)])
def test_six_samples_can_show_a_clear_rhythm(times):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 6))
    values[:300] += 10 * wave(300, times, 24, rng)
    values[300] = np.round(np.cos(2 * np.pi * times / 24) + 0.5, 9)
    table = detect(as_table(values, times), period=24).table.sort_index()
    assert (table.q_value[:300] < 0.05).mean() > 0.9
    assert 0.035 <= (table.p_value[300:] < 0.05).mean() <= 0.065
    assert table.p_value[300] > 0.005  # Coarse values fit exactly by accident.


def test_samples_that_differ_in_brightness_make_no_rhythm():
    rng = np.random.default_rng(0)
    logs = rng.normal(8, 2, (1000, 1)) + rng.normal(0, 0.3, (1000, 18))
    assert not detect(as_table(logs, TIMES), period=63).provenance.warnings
    logs += 0.4 * wave(1, TIMES, 63, rng)
    assert detect(as_table(logs, TIMES), period=63).rhythmic.empty
    kept = detect(as_table(logs, TIMES), period=63, between="none")
    assert "rise and fall together" in kept.provenance.warnings[0]
    levelled = detect(replace(as_table(2**logs, TIMES), scale="linear"), period=63)
    assert levelled.rhythmic.empty
    assert not levelled.provenance.warnings


def test_the_shape_of_real_rhythms_is_not_taken_for_shared_noise(shared_data):
    liver = detect(exprlab.read(shared_data / "rhythms/menet2012_liver.tsv.gz"), period=24)
    assert {"Nr1d1", "Cry1", "Per1"} <= set(liver.rhythmic.gene)


def test_power_and_coverage():
    assert study.power(0) >= 0.85
    assert study.power(2) >= 0.5
    assert all(0.92 <= share <= 0.98 for share in study.coverage("white"))


@pytest.mark.parametrize("noise", ["normal", "counts"])
def test_recovers_period_amplitude_and_peak(noise):
    simulated = rhythm_data(n_genes=800, period=21, noise=noise, amplitude=1.0)
    result = detect(simulated.data)
    assert result.shared_period == pytest.approx(21, abs=0.4)
    found, truth = result.table.sort_index()[:80].dropna(subset="p_value"), simulated.truth
    assert (found.q_value < 0.05).mean() > 0.95
    assert found.amplitude.median() == pytest.approx(1, abs=0.08)
    assert np.abs((found.peak_time - truth.peak_time + 10.5) % 21 - 10.5).median() < 0.6


def test_a_range_gives_each_gene_its_period_and_keeps_the_level():
    rng = np.random.default_rng(0)
    times = np.arange(36) * 2.0
    values = rng.normal(size=(2000, 36))
    values[:20] += 4 * wave(20, times, 16, rng)
    values[20:40] += 4 * wave(20, times, 30, rng)
    table = detect(as_table(values, times), period=(12, 36)).table.sort_index()
    assert table.period[:20].median() == pytest.approx(16, abs=1)
    assert table.period[20:40].median() == pytest.approx(30, abs=2)
    assert 0.03 < (table.p_value[40:] < 0.05).mean() < 0.07


@pytest.mark.slow
def test_a_period_found_in_a_few_null_genes_is_paid_for():
    rng, p_values = np.random.default_rng(0), []
    while len(p_values) < 400:
        data = as_table(rng.normal(size=(2, 40)), np.arange(40.0))
        with suppress(InputError):
            p_values += list(detect(data, method="fourier").table.p_value.dropna())
    assert np.mean(np.array(p_values) < 0.05) < 0.075


def test_a_batch_that_follows_the_cycle_is_no_rhythm():
    rng = np.random.default_rng(0)
    times = np.repeat(np.arange(6) * 4.0, 4)
    batch = np.where(times < 12, np.tile([1, 1, 1, 2], 6), np.tile([1, 2, 2, 2], 6))
    data = as_table(rng.normal(size=(2000, 24)) + 2 * batch, times)
    data = replace(data, samples=data.samples.assign(batch=batch, day=times < 99, copy=batch))
    assert (detect(data, period=24, covariates=["batch"]).table.p_value < 0.05).mean() < 0.07
    with pytest.raises(InputError, match="'batch' and 'copy'"):
        detect(data, period=24, covariates=["batch", "copy"])


def test_column_order_and_threads_change_nothing():
    data = rhythm_data(n_genes=300, replicates=2, autocorrelation=0.4).data
    shuffled = data.take_samples(np.random.default_rng(0).permutation(48))
    with exprlab.workers(jobs=1):
        first = detect(data).table
    with exprlab.workers(jobs=2):
        pd.testing.assert_frame_equal(detect(shuffled).table, first, check_exact=True)


@pytest.mark.parametrize(
    "method", ["robust", "fourier", "spectrum", "regression", "jtk", "lomb-scargle"]
)
def test_bad_genes_keep_their_rows_and_stop_nothing(method):
    values = np.random.default_rng(0).normal(size=(12, 18))
    values[0], values[1], values[2, 1:], values[3, :7] = np.nan, 3, np.nan, np.nan
    values[4], values[5], values[6] = TIMES, np.arange(18) == 5, np.cos(2 * np.pi * TIMES / 63)
    draws = {"permutations": 500} if method in ("spectrum", "regression") else {}
    table = detect(as_table(values, TIMES), period=63, method=method, **draws).table.sort_index()
    assert list(table.status[:4]) == ["too few values", "constant", *["too few values"] * 2]
    assert table[:4].drop(columns=["gene", "status"]).isna().all(axis=None)
    assert table.p_value[4:].between(0, 1).all()
    assert table.p_value[5] > 0.05 > table.p_value[6]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (TIMES, {"period": 14}, "longer than two steps"),
        (TIMES, {"period": 1440}, "three quarters of a cycle"),
        (TIMES, {"period": -1}, "positive number"),
        (TIMES, {"period": float("nan")}, "positive number"),
        (TIMES, {"period": (70, 60)}, "or a range"),
        (TIMES[:5], {"period": 20}, "6 or more of the 5 samples"),
        (TIMES**1.3, {"method": "jtk", "period": 200}, "evenly spaced"),
        (TIMES, {"method": "cosinor"}, "Choose from: robust"),
        (TIMES, {"method": "jtk", "trend": True}, "takes no covariates"),
        (TIMES, {"covariates": ["batch"]}, "no column 'batch'"),
        (np.array([0, 1, 24, 25, 48, 49, 72, 73.0]), {"period": 24}, "three different phases"),
    ],
)
def test_refusals_name_the_cause(times, options, message):
    with pytest.raises(InputError, match=message):
        detect(as_table(np.random.default_rng(0).normal(size=(30, len(times))), times), **options)


def test_several_courses_are_never_one():
    data = rhythm_data(n_genes=50, replicates=2).data
    data = replace(data, samples=data.samples.assign(series=["a", "b"] * 24))
    with pytest.raises(InputError, match=r"2 time courses.*a, b"):
        detect(data, period=24)


@pytest.mark.parametrize("name", rhythm_real.YEAST)
def test_known_yeast_genes_rank_high(shared_data, name):
    auc, top, called = rhythm_real.b1_figures(rhythm_real.detect(name))
    assert auc >= rhythm_real.YEAST[name][0]
    assert name != "spellman_alpha" or min(top, called) >= 70


def test_liver_clock(shared_data):
    period, called, apart = rhythm_real.liver_clock()
    assert 23 <= period <= 25
    assert called
    assert 9 <= apart <= 15


def test_a_single_cycle_asks_for_the_period(shared_data):
    result = rhythm_real.detect("spellman_elu")
    assert result.pattern == "response"
    assert "period=" in result.own_findings()[1]
