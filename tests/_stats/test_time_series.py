import numpy as np
import pytest

from exprlab._stats.autoregression import ar1_correlation
from exprlab._stats.harmonic import waves
from exprlab._stats.period import dominant_period, explained_shares
from exprlab._stats.ranks import sample_rows


def test_the_correlation_is_that_of_a_recursion():
    noise = np.random.default_rng(0).normal(size=(2, 8, 40_000))
    for step in range(1, 8):
        noise[:, step] = 0.6 * noise[:, step - 1] + 0.8 * noise[:, step]
    kept = np.array([0, 1, 2, 5, 8, 9, 11, 12])
    expected = ar1_correlation(3.0 * (kept % 8), 0.6, kept // 8).matrix()
    assert np.corrcoef(noise.reshape(16, -1)[kept]) == pytest.approx(expected, abs=0.02)


def test_a_damped_wave_is_the_mean_of_drifting_ones():
    times, speeds = np.arange(0.0, 150, 5), np.random.default_rng(0).normal(1, 0.1, (50_000, 1))
    mean = np.cos(2 * np.pi * speeds * times / 60).mean(axis=0)
    assert waves(times, 60, 0.1)[:, 1] == pytest.approx(mean, abs=0.01)
    shares = explained_shares(mean[None], times, np.array([40.0, 60]), drift=0.1)[0]
    assert shares[0] < 0.5 < 0.999 < shares[1]


def test_the_dominant_period_is_found_beside_a_trend():
    times, rng = np.arange(30.0), np.random.default_rng(0)
    rows = np.cos(2 * np.pi * (times / 11.3 + rng.random((90, 1)))) + rng.random((90, 1)) * times
    assert dominant_period(rows, times) == pytest.approx(11.3, abs=0.02)


def test_sampled_rows_do_not_depend_on_the_order():
    rng = np.random.default_rng(0)
    ranks = rng.random((12_000, 12)).argsort(axis=1).astype(float)
    assert np.array_equal(sample_rows(ranks), sample_rows(rng.permutation(ranks)))
