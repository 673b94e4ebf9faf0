"""The classical tests against plain twins, brute force and SciPy."""

import itertools
from fractions import Fraction
from functools import partial
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from exprlab._stats.harmonic import waves
from exprlab._stats.robust import fit_biweight
from exprlab.rhythm import detect, regression
from exprlab.rhythm.jonckheere import _expanded, lower_tail
from exprlab.rhythm.null import permutation_p_values
from exprlab.rhythm.periodogram import fisher_p_value
from exprlab.rhythm.spectrum import rank_spectra
from validation import rhythm_agreement
from validation.rhythm_calibration import as_table, wave

TIMES = np.arange(18) * 7.0


def plain_rank_spectrum(row):
    n, rho = len(row), np.zeros(len(row))
    for lag in range(n - 1):
        pairs = np.array([row[: n - lag], row[lag:]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        if min(len(set(side)) for side in pairs) > 1:
            rho[lag] = pairs.shape[1] / n * stats.spearmanr(*pairs).statistic
    lags = np.arange(1, n)
    return [abs(rho[0] + 2 * rho[1:] @ np.cos(np.pi * k * lags / n)) for k in range(n)]


@given(st.lists(st.sampled_from([np.nan, *range(6)]), min_size=4, max_size=12))
def test_rank_spectrum_equals_its_plain_twin(cells):
    row = np.array(cells, dtype=float)
    np.testing.assert_allclose(rank_spectra(row[None])[0], plain_rank_spectrum(row), atol=1e-12)


@pytest.mark.parametrize("q", [3, 8, 119, 700])
def test_fisher_series_equals_exact_arithmetic(q):
    shares = [Fraction(k, 2 * q) for k in (3, 5, 7, 9, 12, 20) if k < 2 * q]
    exact = [
        sum((-1) ** (j - 1) * comb(q, j) * (1 - j * g) ** (q - 1) for j in range(1, int(1 / g) + 1))
        for g in shares
    ]
    ours = fisher_p_value(np.array(shares, dtype=float), q, q)
    np.testing.assert_allclose(ours, np.array(exact, dtype=float), rtol=1e-6)


@pytest.mark.parametrize("sizes", [(1, 1, 1, 1, 1), (2, 2, 3), (1, 2, 4)])
def test_jonckheere_null_equals_enumeration(sizes):
    group = np.repeat(range(len(sizes)), sizes)
    orders = np.array(list(itertools.permutations(range(len(group)))))
    counts = ((orders[:, :, None] < orders[:, None]) & (group[:, None] < group)).sum(axis=(1, 2))
    for count in range(counts.max() + 1):
        assert lower_tail(sizes, count) == pytest.approx((counts <= count).mean())


@pytest.mark.parametrize("sizes", [(1,) * 201, (1, 2, 3) * 35, (50, 51, 52, 53)])
def test_jonckheere_integral_of_long_series_equals_the_expansion(sizes):
    exact = _expanded(sizes)
    counts = np.linspace(len(exact) / 10, len(exact) / 2, 25).astype(int).tolist()
    np.testing.assert_allclose([lower_tail(sizes, k) for k in counts], exact[counts], rtol=1e-7)
    assert lower_tail(sizes, 0) == pytest.approx(exact[0], rel=1e-6, abs=1e-300)


def plain_jtk(row, positions, lengths):
    """Return the period and the amplitude of a gene whose p-value is capped at 1."""

    def centre(x):
        return np.median((x[:, None] + x)[np.tril_indices(len(x))]) / 2

    found = []
    for length, lag in [(k, shift) for k in lengths for shift in range(k)]:
        template = np.cos(3.1416 * (2 * positions + lag) / length)
        kendall = np.nansum(np.sign(row[:, None] - row) * np.sign(template[:, None] - template))
        used = (positions < 14 // length * length) & ~np.isnan(row)
        signs = np.sign(template[used]) * (-1 if kendall < 0 else 1)
        found.append((length, centre(np.sqrt(2) * (row[used] - centre(row[used])) * signs)))
    return max(found, key=lambda pair: pair[1])


def test_jtk_amplitudes_with_ties_gaps_and_replicates_equal_their_plain_twin():
    rng, positions = np.random.default_rng(0), np.repeat(np.arange(14), 2)
    values = rng.integers(0, 9, (30, 28)) + np.where(rng.random((30, 28)) < 0.1, np.nan, 0)
    table = detect(as_table(values, positions * 1.0), method="jtk", period=(5, 7)).table
    flat = table.query("p_value == 1")
    assert len(flat) > 10
    expected = [plain_jtk(values[row], positions, (5, 6, 7)) for row in flat.index]
    np.testing.assert_allclose(flat[["period", "jtk_amplitude"]], expected)


def test_one_ranking_of_a_long_series_gives_nearly_the_published_spectrum():
    rng = np.random.default_rng(0)
    row = (
        np.sin(np.arange(210) / 2)
        + rng.normal(size=210)
        + np.where(rng.random(210) < 0.05, np.nan, 0)
    )
    ours, published = rank_spectra(row[None])[0], np.array(plain_rank_spectrum(row))
    assert np.abs(ours - published).max() < 0.03 * published.max()


def test_lomb_scargle_power_equals_scipy():
    rng = np.random.default_rng(0)
    times, values = np.sort(rng.uniform(0, 120, 20)), rng.normal(size=(5, 20))
    table = detect(as_table(values, times), method="lomb-scargle", period=(30, 70)).table
    angular = 2 * np.pi * np.linspace(1 / 70, 1 / 30, 80)
    theirs = [
        signal.lombscargle(times, y - y.mean(), angular).max() / y.var(ddof=1) for y in values
    ]
    np.testing.assert_allclose(table.sort_index().power, theirs)


def plain_biweight(y, wave):
    design = np.column_stack([wave, np.ones(len(y))])

    def fit(weights):
        root = np.sqrt(weights)
        coefficients = np.linalg.lstsq(design * root[:, None], y * root)[0]
        return coefficients, np.abs(y - design @ coefficients)

    coefficients, sizes = fit(np.ones(len(y)))
    floor = 1e-4 * sizes.mean()
    for _ in range(10):
        coefficients, sizes = fit(1 / np.maximum(sizes, floor))
    limit = 4.685 * np.median(np.sort(sizes)[2:]) / 0.6745
    for _ in range(30):
        coefficients, sizes = fit(np.maximum(0, 1 - (sizes / limit) ** 2) ** 2)
    return coefficients[:2]


def test_robust_regression_equals_its_twin_and_ignores_an_outlier():
    design = waves(TIMES, 63)
    values = design @ [1.0, -2.0] + np.random.default_rng(0).normal(0, 0.1, (20, 18))
    values[:, 4] += 30
    ours = fit_biweight(values, design[None])
    np.testing.assert_allclose(ours, [plain_biweight(y, design) for y in values], atol=1e-3)
    np.testing.assert_allclose(ours.mean(axis=0), [1, -2], atol=0.03)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "spectrum", "permutations": 2000},
        {"method": "spectrum", "period": 63, "null": "permutation", "permutations": 500},
        {"method": "fisher"},
        {"method": "fisher", "period": 63},
        {"method": "fourier", "period": 63},
        {"method": "fourier", "period": 63, "moderated": True},
        {"method": "fourier", "period": (40, 80)},
        {"method": "regression", "period": 63, "permutations": 200},
        {"method": "regression", "period": (30, 70), "permutations": 100},
        {"method": "lomb-scargle"},
        {"method": "jtk", "period": (56, 70)},
    ],
    ids=str,
)
def test_every_method_finds_rhythms_and_keeps_its_level(options):
    rng = np.random.default_rng(1)
    n_null = 150 if options["method"] == "regression" else 1000
    values = rng.normal(size=(20 + n_null, 18))
    values[:20] += 4 * wave(20, TIMES, 63, rng)
    values[::7, 3] = np.nan
    table = detect(as_table(values, TIMES), **options).table.sort_index().query("status == 'ok'")
    assert (table.loc[:19].p_value < 0.05).mean() > 0.85
    assert table.loc[:19].period.median() == pytest.approx(63, abs=3)
    assert table.loc[:19].amplitude.median() == pytest.approx(4, abs=0.4)
    margin = 3 * np.sqrt(0.05 / n_null)
    lowest = 0 if options["method"] == "jtk" else 0.05 - margin
    assert lowest <= (table.loc[20:].p_value < 0.05).mean() < 0.05 + margin


@pytest.mark.parametrize("study", ["spectral_gaps", "regression_gaps", "jtk_gaps", "fdr_gaps"])
def test_agreement_with_r(shared_data, study):
    gaps = getattr(rhythm_agreement, study)()
    assert all(gap <= 1e-6 for gap in gaps.values()), gaps


@pytest.mark.parametrize("method", ["spectrum", "regression"])
def test_long_series_keep_their_level_and_strong_rhythms_get_the_least_p(method):
    rng, times = np.random.default_rng(2), np.arange(220.0)
    values = rng.standard_t(4, (60, 220))
    values[:3] += 4 * wave(3, times, 44, rng)
    values[:2, 7] = np.nan
    table = detect(as_table(values, times), method=method, period=44, permutations=400).table
    p_values = table.sort_index().p_value
    np.testing.assert_allclose(p_values[:3], 1 / 401)
    assert stats.kstest(p_values[3:], "uniform").pvalue > 0.01


def test_an_on_off_gene_of_a_long_series_gets_all_its_permutations():
    """Its robust wave is tiny, but for the few orders in which it joins the two levels."""
    rng, times = np.random.default_rng(0), np.arange(210.0)
    row = 5 * (times < 77) + rng.normal(0, 0.05, 210)
    statistic = partial(regression._power, waves(times, 24))
    orders = rng.permuted(np.tile(row, (10_000, 1)), axis=1)
    jumps = statistic(orders) > 0.1
    assert 5 < jumps.sum() < 60
    least = orders[jumps][statistic(orders[jumps]).argmin()]
    p_values = permutation_p_values(np.tile(least, (6, 1)), statistic, limit=5000, seed=0)
    assert 0.5 < p_values.mean() / jumps.mean() < 2.5  # The reference counts about ten jumps.
