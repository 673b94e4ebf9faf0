"""Do the groups differ in their fractions?

Each type gets a linear model of the arcsine of its root fraction, which evens out the variance of
rare and common types. Estimated fractions are often exactly zero, where a t test finds far too
much, so it is checked by permuting the residuals of the model without the contrast.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr

from exprlab._data.status import CONSTANT, OK, TOO_FEW
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import preview
from exprlab._runtime.parallel import blocks, generator
from exprlab._stats.averages import combination_codes, level_means
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import LinearModel
from exprlab._stats.linear import fit_genes
from exprlab._stats.projection import decompose

FDR = 0.05
"""The conventional false discovery rate."""
_DRAWS, _FEWEST_DRAWS, _CELLS = 10_000, 1000, 20_000_000
"""They bound the time. A large study gets fewer permutations, as its t test needs them less."""
_POOLED_DF = 8
"""What the pooled variance adds to the degrees of freedom of a small group's own, as for genes."""


def compare_fractions(
    fractions: pd.DataFrame, model: LinearModel, comparisons: Sequence[str], seed: int
) -> pd.DataFrame:
    """Test each type in each comparison. ``fractions`` has a row for each row of the model."""
    order = fractions.index.argsort()  # The permutations must not follow the order of the table.
    order = order[fractions.notna().all(axis="columns").to_numpy()[order]]
    shares, design = fractions.to_numpy()[order], model.design[order]
    if model.subjects is not None:
        shares, design = _by_subject(shares, design, model.subjects[order], model.contrasts)
    contrasts = np.pad(model.contrasts, ((0, 0), (0, design.shape[1] - model.design.shape[1])))
    plain = fit_genes(shares.T, design, contrasts=contrasts)
    varies = np.ptp(shares, axis=0) > 1e-9
    angles = np.arcsin(np.sqrt(np.clip(shares[:, varies], 0, 1)))
    basis, inverse = decompose(design)
    parts = []
    for name, estimator, change in zip(
        comparisons, contrasts @ inverse, plain.estimates.T, strict=True
    ):
        t, p = np.full((2, len(varies)), np.nan)
        if varies.any() and np.isfinite(change[0]) and plain.df[0] > 0:
            direction = estimator / np.linalg.norm(estimator)
            t[varies], by_t = _t_test(angles, basis, direction)
            p[varies] = np.maximum(by_t, _permutation_share(angles, basis, direction, seed))
        part = {
            "type": fractions.columns,
            "comparison": name,
            "mean_fraction": shares.mean(axis=0),
            "difference": change,
            "t": t,
            "p_value": p,
            "q_value": adjust(p),
            "status": np.select([~varies, np.isnan(p)], [CONSTANT, TOO_FEW], OK),
        }
        parts.append(pd.DataFrame(part).sort_values("p_value", kind="stable"))
    return pd.concat(parts, ignore_index=True)


def _by_subject(
    shares: Floats, design: Floats, subjects: Ints, contrasts: Floats
) -> tuple[Floats, Floats]:
    """Average what a subject gave to one group. If most gave to several, compare within them."""
    cells = combination_codes(subjects, *(design @ decompose(contrasts)[1]).round(9).T)
    shares, design = level_means(shares, cells), level_means(design, cells)
    owners = combination_codes(subjects[np.unique(cells, return_index=True)[1]])
    counts = np.bincount(owners)
    if np.mean(counts[owners] > 1) > 0.5:
        within = np.hstack([design, np.eye(len(counts))[owners]])
        fit = fit_genes(shares.T, within, contrasts=np.pad(contrasts, ((0, 0), (0, len(counts)))))
        if np.isfinite(fit.estimates).all() and fit.df[0] > 0:
            return shares, within
    return shares, design


def _t_test(angles: Floats, basis: Floats, direction: Floats) -> tuple[Floats, Floats]:
    """Return t and p, by the variance of the samples that weigh most (HC2) where that is larger."""
    df, left = len(basis) - basis.shape[1], 1 - np.sum(basis**2, axis=1)
    squares = (angles - basis @ (basis.T @ angles)) ** 2
    pooled = np.maximum(squares.sum(axis=0) / df, 1e-24)
    leaning = np.where(left > 1e-6, direction**2, 0) + 1e-12 * left
    weights = leaning / leaning.sum() / np.maximum(left, 1e-6)
    own = weights @ squares
    # Satterthwaite's degrees of freedom, without forming the samples × samples residual maker.
    spread = weights**2 @ (2 * left - 1) + np.sum((basis.T * weights @ basis) ** 2)
    t = direction @ angles / np.sqrt(np.maximum(pooled, own))
    dfs = np.where(own > pooled, min(df, 1 / spread + _POOLED_DF), df)
    return t, 2 * stdtr(dfs, -np.abs(t))


def _permutation_share(angles: Floats, basis: Floats, direction: Floats, seed: int) -> Floats:
    """Return the share of other arrangements of the samples that give as large a pooled t.

    Counting the observed one too would keep three against three above 0.1 however far apart. It
    is counted for a type with repeated zeros, which seem to have no noise and so mislead t.
    """
    rest = angles - basis @ (basis.T @ angles) + np.outer(direction, direction @ angles)
    rest /= np.maximum(np.linalg.norm(rest, axis=0), 1e-300)
    # t rises with the share that the contrast has of what the other terms leave.
    observed, tied = (direction @ rest) ** 2, np.sum(angles < 1e-5, axis=0) > 1
    draws = int(np.clip(_CELLS // rest.size, _FEWEST_DRAWS, _DRAWS))
    rng, counts = generator((seed, 2)), np.zeros(rest.shape[1])
    for block in blocks(draws, _CELLS // 20 // rest.size + 1):
        orders = rng.permuted(np.tile(np.arange(len(rest)), (len(range(draws)[block]), 1)), axis=1)
        permuted = rest[orders]
        effects = (direction @ permuted) ** 2
        left = 1 - np.sum((basis.T @ permuted) ** 2, axis=1) + effects
        same = np.abs(direction[orders] @ direction) > 1 - 1e-9
        counts += np.sum((effects >= observed * left - 1e-9) & (tied | ~same[:, None]), axis=0)
    return counts / draws


def fraction_findings(tests: pd.DataFrame) -> list[str]:
    """Say which types differ, in a sentence for all comparisons."""
    if tests.empty:
        return []
    called = tests[tests["q_value"] < FDR]
    if called.empty:
        names = preview(tests["comparison"].unique())
        return [f"{names}: no type differs in its fraction at q < {FDR}."]
    lists = [
        f"{name}: "
        + preview(
            f"{t} {100 * x:+.2g}" for t, x in zip(part["type"], part["difference"], strict=True)
        )
        for name, part in called.groupby("comparison", sort=False)
    ]
    return [f"Fractions that differ at q < {FDR}, in percentage points. {'; '.join(lists[:5])}."]
