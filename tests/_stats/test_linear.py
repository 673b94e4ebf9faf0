import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from exprlab._stats.linear import fit_genes


def plain_fit(y, weights, design, contrasts):
    used = np.isfinite(y) & (weights > 0)
    x, y = design[used] * np.sqrt(weights[used, None]), y[used] * np.sqrt(weights[used])
    inverse = np.linalg.pinv(x, rcond=1e-9)
    known = np.isclose(contrasts @ inverse @ x, contrasts).all(axis=1)
    estimates, covariance = contrasts @ inverse @ y, contrasts @ inverse @ inverse.T @ contrasts.T
    df = len(y) - round(np.trace(inverse @ x))
    joint = np.linalg.pinv(covariance[known][:, known], rcond=1e-9)
    return {
        "estimates": np.where(known, estimates, np.nan),
        "unscaled_variance": np.where(known, np.diag(covariance), np.nan),
        "joint_ss": estimates[known] @ joint @ estimates[known],
        "joint_df": round(np.trace(joint @ covariance[known][:, known])),
        "variance": np.sum((y - x @ inverse @ y) ** 2) / (df or np.nan),
        "df": df,
    }


@pytest.mark.parametrize(("missing", "weighted"), [(0, False), (0, True), (0.4, True)])
@given(seed=st.integers(0, 10_000))
def test_matches_the_pseudoinverse_gene_by_gene(missing, weighted, seed):
    rng = np.random.default_rng(seed)
    groups, pairs = np.eye(3)[np.arange(12) % 3], np.eye(4)[np.arange(12) // 3]
    design = np.hstack([groups, pairs, rng.normal(size=(12, 1))])
    contrasts = np.zeros((4, 8))
    contrasts[:, :3] = [[-1, 1, 0], [-1, 0, 1], [0, 1, -1], [1, 0, 0]]
    values = np.where(rng.random((4, 12)) < missing, np.nan, rng.normal(8, 1, (4, 12)))
    weights = rng.choice([0, 0.2, 1, 5], values.shape) if weighted else np.ones(values.shape)
    fit = fit_genes(values, design, weights=weights if weighted else None, contrasts=contrasts)
    for gene in range(4):
        for name, expected in plain_fit(values[gene], weights[gene], design, contrasts).items():
            assert_allclose(getattr(fit, name)[gene], expected, 1e-5, 1e-7, err_msg=name)


def test_an_empty_gene_and_an_empty_table_are_no_error():
    fit = fit_genes(np.full((1, 3), np.nan), np.ones((3, 1)))
    assert np.isnan([fit.estimates[0, 0], fit.variance[0]]).all()
    assert fit_genes(np.empty((0, 3)), np.ones((3, 1))).estimates.shape == (0, 1)
