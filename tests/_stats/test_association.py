import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab._stats.association import Residuals


def correlated_genes(rng, n_samples):
    factors = rng.normal(size=(n_samples, 2)) @ rng.normal(size=(2, 200))
    return factors + rng.normal(size=(n_samples, 200))


@given(seed=st.integers(0, 999), n_levels=st.integers(2, 6))
def test_labels_explain_what_least_squares_finds(seed, n_levels):
    rng = np.random.default_rng(seed)
    values, codes = correlated_genes(rng, 14), rng.permutation(np.arange(14) % n_levels)
    model = np.column_stack([np.ones(14), codes == 0, rng.normal(size=14)])
    wider = np.hstack([model, np.eye(n_levels)[codes]])
    before, after = (
        np.square(values - x @ np.linalg.lstsq(x, values)[0]).sum(0) for x in (model, wider)
    )
    found, k = Residuals(values, model).with_labels(codes), n_levels - 2
    assert found.df == k
    assert found.share == pytest.approx(
        (np.mean(1 - after / before) - k / 11) / (1 - k / 11), abs=1e-9
    )


@pytest.mark.parametrize("n_samples", [6, 20])
def test_p_values_hold_though_genes_are_correlated(n_samples):
    rng, codes = np.random.default_rng(0), np.arange(n_samples) % 3
    tests = [
        Residuals(correlated_genes(rng, n_samples), np.ones((n_samples, 1))).with_labels(codes)
        for _ in range(500)
    ]
    assert 0.025 < np.mean([test.p_value < 0.05 for test in tests]) < 0.08
    assert np.mean([test.z > 1.65 for test in tests]) > 0.15  # As if independent, they do not.
