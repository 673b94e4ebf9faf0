"""Moderation under a prior of any shape, against the tests that are exact in its two limits."""

import numpy as np
import pytest

from exprlab._stats.variance_mixture import moderated_p_values


def moderated(variances, df, rng):
    """Return the χ² of two terms, and the p-values of the plain and the moderated F test."""
    chi2 = rng.chisquare(2, len(variances))
    residual = rng.chisquare(df, len(variances))
    plain = (residual / (residual + chi2)) ** (df / 2)
    total, dfs = variances * (residual + chi2), np.full(len(variances), float(df))
    return chi2, plain, moderated_p_values(plain, total, dfs, rng.random(len(variances)))[0]


def test_equal_variances_give_the_chi_square_test():
    chi2, _, p_values = moderated(np.full(20_000, 7.0), 6, np.random.default_rng(0))
    assert np.median(np.abs(np.log(p_values) + chi2 / 2)[chi2 > 6]) < 0.25


def test_unrelated_variances_give_the_f_test():
    rng = np.random.default_rng(0)
    _, plain, p_values = moderated(np.exp(rng.uniform(-8, 8, 20_000)), 6, rng)
    assert np.median(np.abs(np.log(p_values / plain))[plain < 0.05]) < 0.1


@pytest.mark.parametrize("df", [3, 20])
def test_a_few_noisy_genes_keep_the_level(df):
    rng = np.random.default_rng(df)
    p_values = moderated(np.where(rng.random(100_000) < 0.03, 30.0, 1.0), df, rng)[2]
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, rel=0.15)
    assert np.mean(p_values < 0.001) < 0.0014
