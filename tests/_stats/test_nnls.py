import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.optimize import nnls as reference

from exprlab._stats.nnls import _solve_rows, nnls


@pytest.mark.parametrize("k", [1, 2, 5, 20, 60])
def test_agrees_with_scipy_whatever_the_units(k):
    rng = np.random.default_rng(k)
    units = 10.0 ** rng.uniform(-4, 4, k)
    design = rng.random((k + 5, k))
    values = rng.normal(0.5, 1, (40, k)) @ design.T + rng.normal(size=(40, k + 5))
    expected = [reference(design, y)[0] for y in values]
    design = design * units
    np.testing.assert_allclose(
        nnls(design.T @ design, values @ design) * units, expected, atol=1e-8
    )


@pytest.mark.parametrize("width", [0.03, 0.2])
def test_singular_blurs_fit_as_well_as_scipy(width):
    rng = np.random.default_rng(0)
    design = np.exp(-(((np.linspace(0, 1, 18)[:, None] - np.linspace(0, 1, 48)) / width) ** 2))
    design[:, 3], design[:, 7] = 0, design[:, 8]
    values = rng.random((60, 48)) ** 4 @ design.T + rng.normal(0, 0.1, (60, 18))
    found = nnls(design.T @ design, values @ design)
    assert found.min() >= 0
    misfit = np.linalg.norm(found @ design.T - values, axis=1)
    # On singular problems, some releases of SciPy's nnls misreport their misfit.
    fits = [lsq_linear(design, y, (0, np.inf), "bvls", 1e-14, max_iter=999) for y in values]
    np.testing.assert_allclose(misfit, [np.linalg.norm(fit.fun) for fit in fits], atol=1e-6)


def test_each_row_may_have_its_own_gram_matrix():
    rng = np.random.default_rng(1)
    designs, values = rng.normal(size=(30, 9, 4)), rng.normal(size=(30, 9))
    found = nnls(designs.mT @ designs, np.einsum("rn,rnk->rk", values, designs))
    expected = [reference(design, y)[0] for design, y in zip(designs, values, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_a_row_that_is_not_finite_spoils_only_itself():
    found = nnls(np.eye(2), np.array([[np.nan, 1.0], [0.0, 0.0], [-1.0, 2.0]]))
    np.testing.assert_array_equal(found, [[np.nan, np.nan], [0, 0], [0, 2]])
    assert nnls(np.eye(2), np.empty((0, 2))).shape == (0, 2)


def test_interpreted_equals_compiled(monkeypatch):
    rng = np.random.default_rng(2)
    design = rng.random((6, 9)) ** 4  # Singular, so that rounding would show.
    problem = design.T @ design, rng.normal(0.5, 1, (30, 6)) @ design
    found = []
    for form in (_solve_rows.interpreted, _solve_rows.compiled):
        monkeypatch.setattr(_solve_rows, "for_work", lambda *_, form=form: form)
        found.append(nnls(*problem))
    np.testing.assert_array_equal(*found)
