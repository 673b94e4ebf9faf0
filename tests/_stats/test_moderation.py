import numpy as np
import pytest
from numpy.testing import assert_allclose

from exprlab._stats.linear import fit_genes
from exprlab._stats.moderation import moderate, spline_trend
from tests.fixtures.limma.answers import answers


@pytest.mark.parametrize("trend", [False, True])
def test_agrees_with_limma(trend):
    r = answers("table")
    fit = fit_genes(r.gaps, np.repeat(np.eye(3), 3, axis=0), contrasts=np.array([[-1.0, 1, 0]]))
    spline = spline_trend(np.nanmean(r.gaps, axis=1), fit.df > 0) if trend else None
    variance = moderate(fit.variance, fit.df, trend=spline).variance
    t = fit.estimates / np.sqrt(fit.unscaled_variance * variance[:, None])
    assert_allclose(t, r.t_trend if trend else r.t_gaps, atol=1e-7)


def test_recovers_a_known_prior():
    rng = np.random.default_rng(0)
    variance = 0.25 * 6 / rng.chisquare(6, 20_000) * rng.chisquare(4, 20_000) / 4
    moderated = moderate(variance, np.full(20_000, 4.0))
    assert moderated.prior_df == pytest.approx(6, rel=0.1)
    assert moderated.prior_variance[0] == pytest.approx(0.25, rel=0.05)


def test_equal_variances_are_pooled():
    moderated = moderate(np.full(50, 2.0), np.full(50, 3.0))
    assert moderated.prior_df == np.inf
    assert_allclose(moderated.variance, 2)
    assert_allclose(moderated.df, 150)
