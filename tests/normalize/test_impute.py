import numpy as np
import pytest

from exprlab.normalize.impute import by_covariance


@pytest.mark.parametrize("shape", [(40, 12), (25, 30), (6, 60)], ids=["samples", "gaps", "genes"])
def test_gaps_get_their_conditional_means_whichever_side_is_smallest(shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])) + rng.normal(
        size=shape
    )
    gaps = rng.random(shape) < 0.15
    values[gaps] = np.nan
    levels = np.nanmean(values, axis=1, keepdims=True)
    levels = levels + np.nanmean(values - levels, axis=0)
    plain = np.nan_to_num(values - levels)
    for _ in range(5):
        covariance = plain.T @ plain
        covariance += 0.05 * covariance.diagonal().mean() * np.eye(shape[1])
        for row, lost in zip(plain, gaps, strict=True):
            weights = np.linalg.solve(covariance[~lost][:, ~lost], row[~lost])
            row[lost] = covariance[lost][:, ~lost] @ weights
    np.testing.assert_allclose(by_covariance(values), plain + levels, atol=1e-9)
