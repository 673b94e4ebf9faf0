import numpy as np
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab._stats.linear import fit_genes
from exprlab._stats.mixed import shared_correlation
from exprlab._stats.moderation import moderate
from tests.fixtures.arrays import table_of
from tests.fixtures.limma.answers import answers

R = answers("subjects")
SUBJECT, GROUP, AGE, RHO = R.subject[:18, 0], R.group[:18, 0], R.age[:18, 0], R.rho[0, 0]
DESIGN = np.column_stack([np.ones(18), GROUP, AGE])


def test_the_correlation_and_t_are_limmas():
    table = table_of(R.x, group=GROUP, age=AGE, who=SUBJECT)
    result = exprlab.differential.compare(table, group="group", covariates="age", subject="who")
    assert result.correlation == pytest.approx(RHO, abs=1e-5)
    assert_allclose(result.table["t"], R.t[:, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("values", "weights", "t"),
    [(R.gaps, None, R.t_gaps[:, 0]), (R.x, R.weights, R.t_weights[:, 0])],
)
def test_gaps_and_weights_are_as_in_limma(values, weights, t):
    subjects, contrasts = SUBJECT.astype(int) - 1, np.array([[0.0, 1, 0]])
    fit = fit_genes(
        values, DESIGN, weights=weights, contrasts=contrasts, subjects=subjects, correlation=RHO
    )
    variance = moderate(fit.variance, fit.df).variance
    assert_allclose(
        fit.estimates[:, 0] / np.sqrt(fit.unscaled_variance[:, 0] * variance), t, atol=1e-6
    )
    assert_allclose(fit.joint_ss / variance, t**2, atol=1e-5)


@pytest.mark.parametrize("rho", [0.0, 0.4, 0.9])
def test_a_known_correlation_is_recovered(rho):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(12), 3)
    own = np.sqrt(rho) * rng.normal(size=(800, 12))[:, subjects]
    values = own + np.sqrt(1 - rho) * rng.normal(size=(800, 36))
    design = np.column_stack([np.ones(36), subjects < 6])
    assert shared_correlation(values, design, subjects) == pytest.approx(rho, abs=0.04)


@pytest.mark.parametrize("paired", [False, True])
def test_genes_that_the_shared_correlation_does_not_suit_are_not_called(paired):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(6), 4)
    group = np.arange(24) % 2 if paired else subjects // 3
    own = rng.normal(size=(3000, 6))[:, subjects] * rng.lognormal(-1.5, 0.8, (3000, 1))
    values = own + rng.normal(size=(3000, 24)) * rng.lognormal(-1.7, 0.4, (3000, 1))
    values[:100] += 2 * group
    data = table_of(values + 8, group=group, who=subjects)
    table = exprlab.differential.compare(data, group="group", subject="who").table
    assert (table["p_value"][100:] < 0.001).mean() < 0.003
    assert (table["q_value"][:100] < 0.05).mean() > 0.5
