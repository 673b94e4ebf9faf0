import numpy as np
import pytest

from exprlab._stats.linear import fit_genes, solve_genes
from exprlab._stats.projection import project_out, residuals
from exprlab._stats.robust import fit_biweight, fit_huber, pseudo_values


def gapped(n_terms, seed=0):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(25), rng.normal(size=(25, n_terms - 1))])
    values = rng.normal(size=(12, n_terms)) @ design.T + 0.2 * rng.standard_t(3, (12, 25))
    values[4:][rng.random((8, 25)) < 0.15] = np.nan
    return values, design


def weighted_fit(y, design, weights):
    roots = np.sqrt(weights)
    coefficients = np.linalg.lstsq(design * roots[:, None], y * roots)[0]
    return coefficients, np.abs(y - design @ coefficients)


@pytest.mark.parametrize("rows", [slice(4), slice(None)])
def test_every_path_of_least_squares_gives_one_answer(rows):
    values, design = gapped(4)
    values = values[rows]
    solution, fit = solve_genes(values, design), fit_genes(values, design)
    for y, coefficients in zip(values, solution.coefficients, strict=True):
        seen = ~np.isnan(y)
        np.testing.assert_allclose(coefficients, np.linalg.lstsq(design[seen], y[seen])[0])
    np.testing.assert_allclose(fit.coefficients, solution.coefficients)
    np.testing.assert_allclose(fit.unscaled_variance, np.einsum("gkk->gk", solution.inverses))
    left = np.nan_to_num(residuals(values, project_out(design)))
    np.testing.assert_allclose(left, solution.residuals, atol=1e-9)


@pytest.mark.parametrize("n_terms", [2, 3, 4])
def test_both_losses_equal_their_plain_twins(n_terms):
    values, design = gapped(n_terms)
    huber = fit_huber(values, design, leverage=False)
    biweight = fit_biweight(values, design[None, :, 1:])
    for gene, row in enumerate(values):
        y, x = row[~np.isnan(row)], design[~np.isnan(row)]
        _, start = _, sizes = weighted_fit(y, x, np.ones(len(y)))
        for _ in range(100):
            limit = 1.345 * np.median(sizes) / 0.6745
            coefficients, sizes = weighted_fit(y, x, np.minimum(1, limit / sizes))
        np.testing.assert_allclose(huber[gene], coefficients, atol=1e-7)
        sizes = start
        for _ in range(10):
            _, sizes = weighted_fit(y, x, 1 / np.maximum(sizes, 1e-4 * start.mean()))
        limit = 4.685 * np.median(np.sort(sizes)[n_terms - 1 :]) / 0.6745
        for _ in range(30):
            coefficients, sizes = weighted_fit(y, x, np.maximum(0, 1 - (sizes / limit) ** 2) ** 2)
        np.testing.assert_allclose(biweight[gene], coefficients[1:], atol=1e-3)


def test_a_gene_that_cannot_be_fitted_gets_nan():
    values, design = gapped(3)
    values[0], values[1, 2:] = np.nan, np.nan
    for fit in fit_huber(values, design, leverage=True), fit_biweight(values, design[None, :, 1:]):
        assert np.isnan(fit).all(axis=1).tolist() == [True] * 2 + [False] * 10
    angles = np.pi * np.arange(25)
    unresolved = np.column_stack([np.sin(angles), np.cos(angles)])
    assert np.isnan(fit_biweight(values, unresolved[None])).all()


def test_pseudo_values_pull_in_an_outlier():
    values, design = gapped(3)
    spoilt = values.copy()
    spoilt[:4, 7] += 10
    assert np.abs(pseudo_values(spoilt, design) - values)[:4, 7].max() < 2
