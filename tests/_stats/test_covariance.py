import numpy as np
import pytest

from exprlab._stats.autoregression import noise_covariance
from exprlab._stats.covariance import Covariance
from exprlab._stats.projection import solve_lower


@pytest.mark.parametrize("followed", [False, True])
@pytest.mark.parametrize(("rho", "share"), [(0, 0.5), (0.15, 0), (0.9, 2.0)])
def test_factors_by_stretches_equal_those_of_the_whole_matrix(followed, rho, share):
    rng = np.random.default_rng(0)
    which, subjects = np.nonzero(rng.random((50, 5)) < [1, 0.9, 0.8, 0.5, 0.05])
    times, n = 3.0 * which, len(which)
    fading, together = rho ** np.abs(which[:, None] - which), which[:, None] == which
    if followed:
        plain = fading * (subjects[:, None] == subjects) + share * together
    else:
        of_mean = 1 / np.sqrt(np.outer(together.sum(axis=0), together.sum(axis=0)))
        plain = np.eye(n) - together * of_mean + fading * (of_mean + share)
    plain += np.outer(times - 70, times - 70)
    ours = noise_covariance(times, rho, share, subjects if followed else None)
    ours += Covariance.within(np.zeros(n, int), times - 70)

    factor, basis = np.linalg.cholesky(plain), np.linalg.qr(rng.normal(size=(n, 3)))[0]
    np.testing.assert_allclose(ours.matrix(), plain, atol=1e-9)
    np.testing.assert_allclose(ours.colour.forward(np.eye(n)), factor.T, atol=1e-7)
    np.testing.assert_allclose(ours.colour.backward(np.eye(n)), factor, atol=1e-7)
    np.testing.assert_allclose(ours.precision() @ plain, np.eye(n), atol=1e-6)
    assert ours.log_determinant == pytest.approx(np.linalg.slogdet(plain)[1])
    left = plain - basis @ basis.T @ plain
    assert ours.left_by(basis) == pytest.approx((np.trace(left), np.trace(left @ left)))


def test_hundreds_of_subjects_are_factored_one_after_another():
    times, subjects = np.repeat([0.0, 1, 3], 140), np.tile(np.arange(140), 3)
    noise = noise_covariance(times, 0.6, 0.5, subjects)
    factor = noise.colour.backward(np.eye(420))
    assert max(map(len, noise.colour.steps)) < 70
    np.testing.assert_allclose(factor @ factor.T, noise.matrix(), atol=1e-10)
    np.testing.assert_allclose(noise.precision() @ noise.matrix(), np.eye(420), atol=1e-9)


@pytest.mark.parametrize("size", [1, 2, 5, 9, 61])
def test_triangular_systems_are_solved(size):
    rng = np.random.default_rng(size)
    factor = np.tril(rng.normal(size=(3, size, size))) + 9 * np.eye(size)
    right = rng.normal(size=(3, size, 4))
    np.testing.assert_allclose(factor @ solve_lower(factor, right), right, atol=1e-10)
