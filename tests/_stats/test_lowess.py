import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from exprlab._stats.lowess import local_curve, lowess, sorted_lowess
from tests.fixtures.limma.answers import answers


def plain_curve(x, y, at, span, weights):
    def fit(point, robust):
        distance = np.abs(x - point)
        near = np.clip(1 - (distance / np.sort(distance)[int(span * len(x)) - 1]) ** 3, 0, 1) ** 3
        return np.polyval(np.polyfit(x, y, 1, w=np.sqrt(near * robust)), point)

    robust = weights
    for _ in range(3):
        size = np.abs(y - [fit(point, robust) for point in x])
        robust = weights * np.clip(1 - (size / (6 * np.median(size))) ** 2, 0, 1) ** 2
    return [fit(point, robust) for point in at]


def test_exact_curve_matches_its_plain_twin():
    rng = np.random.default_rng(0)
    x, weights, at = rng.uniform(0, 6, 80), rng.uniform(0.5, 2, 80), np.linspace(-1, 7, 9)
    y = np.sin(x) + rng.standard_t(2, 80) / 5
    curve = local_curve(x, y, at, span=0.4, weights=weights)
    assert_allclose(curve, plain_curve(x, y, at, 0.4, weights), atol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_limma(weighted):
    r = answers("spots")
    nets = (r.red - r.red_background, r.green - r.green_background)
    red, green = (np.log2(np.where(net > 0, net, np.nan))[:, 0] for net in nets)
    fitted = lowess((red + green) / 2, red - green, span=0.3, weights=r.weights[:, 0] ** weighted)
    assert_allclose(
        red - green - fitted, (r.weighted_loess if weighted else r.loess)[:, 0], atol=1e-6
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-3, 3), st.integers(0, 2)), max_size=30))
def test_ties_and_tiny_inputs_get_finite_fits(points):
    x, y, weights = np.array(points, dtype=float).reshape(-1, 3).T
    assert np.isfinite(lowess(x, y, span=0.3)).all()
    assert np.isfinite(lowess(x, y, span=0.3, weights=weights)).all()


@pytest.mark.parametrize("decimals", [0, 6])
def test_a_smooth_alone_equals_the_compiled_one(decimals):
    rng = np.random.default_rng(decimals)
    x, y = np.sort(rng.normal(0, 3, 500).round(decimals)), rng.standard_t(2, 500)
    assert_allclose(sorted_lowess(x, y, span=0.1, alone=True), sorted_lowess(x, y, span=0.1))
