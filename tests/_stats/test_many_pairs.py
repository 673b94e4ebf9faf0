"""Designs with many pairs or subjects, against dense algebra that knows nothing of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from exprlab._stats.disjoint import Disjoint
from exprlab._stats.linear import fit_genes
from exprlab._stats.mixed import _between_subjects
from exprlab._stats.projection import decompose, orthonormal


def blocked(seed, *, redundant):
    """Blocks of one to four samples, a group, a quantity and, if redundant, a sum of blocks."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(50), rng.integers(1, 5, 50)))
    members = np.eye(50)[codes] * rng.choice([-1, 1, 2], (len(codes), 1)) ** (seed % 2)
    others = [rng.integers(0, 2, len(codes)), rng.normal(size=len(codes)), np.ones(len(codes))]
    extra = [members[:, :20].sum(axis=1), np.zeros(len(codes))] if redundant else []
    return rng, codes, np.column_stack([others[0], members[:, 1:], *others[1:], *extra])


@pytest.mark.parametrize("redundant", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_decomposition_is_that_of_the_svd(seed, redundant):
    design = blocked(seed, redundant=redundant)[2]
    design = np.column_stack([design, design[:, 0] - design[:, 5]]) if redundant else design
    assert Disjoint.of(design) is not None
    (basis, inverse), expected = decompose(design), np.linalg.pinv(design, rcond=1e-10)
    assert_allclose(inverse, expected, atol=1e-10)
    for found in (basis, orthonormal(design)):
        assert found.shape[1] == np.linalg.matrix_rank(design)
        assert_allclose(found @ found.T, design @ expected, atol=1e-10)


@pytest.mark.parametrize("redundant", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_weighted_fits_with_gaps_match_a_loop(seed, redundant):
    rng, _, design = blocked(seed, redundant=redundant)
    values, weights = rng.normal(size=(6, len(design))), rng.uniform(0.2, 3, (6, len(design)))
    values[rng.random(values.shape) < 0.3] = np.nan
    contrasts = np.eye(design.shape[1])[[0, 3, 7, 50]]
    contrasts[2] -= contrasts[1]
    fit = fit_genes(values, design, weights=weights, contrasts=contrasts)
    for gene, (y, roots) in enumerate(zip(values, np.sqrt(weights), strict=True)):
        seen = ~np.isnan(y)
        x, y = (design * roots[:, None])[seen], (y * roots)[seen]
        inverse, df = np.linalg.pinv(x, rcond=1e-10), seen.sum() - np.linalg.matrix_rank(x)
        estimators = contrasts @ inverse
        blank = np.where(np.isclose(estimators @ x, contrasts).all(axis=1), 1, np.nan)
        assert_allclose(fit.estimates[gene], estimators @ y * blank, atol=1e-9)
        assert_allclose(fit.unscaled_variance[gene], np.square(estimators).sum(axis=1) * blank)
        assert_allclose(x @ fit.coefficients[gene], x @ inverse @ y, atol=1e-9)
        assert_allclose(fit.variance[gene], np.square(y - x @ inverse @ y).sum() / df)
        assert (fit.df[gene], fit.joint_df[gene]) == (df, np.nansum(blank))


@pytest.mark.parametrize("seed", range(4))
def test_the_axes_between_subjects_are_those_of_the_svd(seed):
    rng, codes, design = blocked(seed, redundant=False)
    basis = orthonormal(np.column_stack([design[:, [0, -2, -1]], codes < 20]))
    left = np.eye(len(codes)) - basis @ basis.T
    rest = rng.normal(size=(5, len(codes))) @ left
    axes, sizes, _ = np.linalg.svd(left @ np.eye(50)[codes], full_matrices=False)
    axes, expected = axes[:, sizes > 1e-7], sizes[sizes > 1e-7] ** 2
    squares, loadings, df = _between_subjects(rest, basis, codes)
    assert_allclose(np.sort(np.repeat(loadings, df)), np.sort(expected))
    for power in (0, 1, 2):
        assert_allclose(loadings**power @ squares, np.square(rest @ axes) @ expected**power)


def test_all_pairs_of_groups_are_jointly_the_analysis_of_variance():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(6), 3)
    values, weights = rng.normal(size=(3, 18)), rng.uniform(0.2, 3, (3, 18))
    weights[1, groups == 0] = weights[2, groups > 0] = 0
    members, (first, second) = np.eye(6)[groups], np.triu_indices(6, 1)
    fit = fit_genes(
        values, members, weights=weights, contrasts=(np.eye(6)[first] - np.eye(6)[second])
    )
    sums, sizes = (weights * values) @ members, weights @ members
    between = (sums**2 / np.maximum(sizes, 1e-9)).sum(axis=1) - sums.sum(axis=1) ** 2 / sizes.sum(
        axis=1
    )
    assert_allclose(fit.joint_ss, between, atol=1e-10)
    assert fit.joint_df.tolist() == [5, 4, 0]
