import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from exprlab._stats.covariance import Covariance
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import fit_waves, waves
from exprlab._stats.projection import project_out, residuals, restricted_log_likelihood
from exprlab._stats.ranks import mid_ranks

seeds = st.integers(0, 10_000)


def problem(seed, rho):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(1, 5, 16))
    design = np.column_stack([np.ones(16), times, np.arange(16) < 2])
    values = rng.normal(size=(6, 16))
    values[1:, 2:][rng.random((5, 14)).argsort(axis=1) < np.arange(5)[:, None]] = np.nan
    values[1, :2] = np.nan  # This gene lacks a whole batch.
    noise = Covariance.within(np.zeros(16, int), clock=-np.log(rho) * times) if rho else None
    return times, design, values, noise, rho ** np.abs(times[:, None] - times)


def plain_fit(y, design, covariance):
    seen = ~np.isnan(y)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(seen, seen)]))
    x, y = whiten @ design[seen], whiten @ y[seen]
    coefficients, _, rank, _ = np.linalg.lstsq(x, y)
    gram = (x.T @ x)[np.ix_(x.any(axis=0), x.any(axis=0))]
    rss, df = np.sum((y - x @ coefficients) ** 2), len(y) - rank
    deviance = -2 * np.linalg.slogdet(whiten)[1] + np.linalg.slogdet(gram)[1] + df * np.log(rss)
    return coefficients, rss, df, -deviance / 2


@given(seeds, st.sampled_from([0.0, 0.7]))
def test_waves_with_gaps_equal_a_fit_per_gene(seed, rho):
    times, design, values, noise, covariance = problem(seed, rho)
    periods = np.array([13.0, 24.0])
    fits = fit_waves(values, times, periods, project_out(design, noise))
    for gene, y in enumerate(values):
        for k, period in enumerate(periods):
            full = np.column_stack([design, waves(times, period)])
            coefficients, rss, df, _ = plain_fit(y, full, covariance)
            ours = fits.sine[gene, k], fits.cosine[gene, k], fits.rss[gene, k], fits.df[gene, 0]
            assert ours == pytest.approx((*coefficients[-2:], rss, df), rel=1e-6, abs=1e-7)


@given(seeds)
def test_residuals_and_likelihood_ratios_with_gaps(seed):
    _, design, values, noise, covariance = problem(seed, 0.7)
    logs = restricted_log_likelihood(values, [project_out(design), project_out(design, noise)])
    errors = residuals(values, project_out(design))
    for gene, y in enumerate(values):
        white, red = plain_fit(y, design, np.eye(16)), plain_fit(y, design, covariance)
        np.testing.assert_allclose(errors[gene], y - design @ white[0], atol=1e-7)
        assert logs[gene, 1] - logs[gene, 0] == pytest.approx(red[3] - white[3], abs=1e-5)


@given(st.lists(st.sampled_from([np.nan, 0, 1, 2, 3.5]), min_size=1, max_size=12))
def test_mid_ranks_equal_scipy(cells):
    row = np.array([*cells, 1.0])
    np.testing.assert_array_equal(mid_ranks(row), stats.rankdata(row, nan_policy="omit"))


@given(seeds, st.sampled_from(["bh", "by"]))
def test_fdr_equals_scipy(seed, method):
    p_values = np.random.default_rng(seed).random(30) ** 3
    theirs = stats.false_discovery_control(p_values, method=method)
    np.testing.assert_allclose(adjust(np.r_[p_values, np.nan], method)[:-1], theirs)


def test_storey_never_takes_every_gene_for_certain():
    assert (adjust(np.array([0.2, 0.3, 0.4]), "storey") > 0.2).all()
