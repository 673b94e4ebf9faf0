"""Differential expression within each cell type."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from exprlab._core.arrays import Floats
from exprlab._core.expression import Expression
from exprlab._stats.fdr import adjust
from exprlab._stats.groups import split_groups
from exprlab.mixture.linear import mean_levels
from exprlab.mixture.noise import measure_noise
from exprlab.mixture.screening import gene_status, require_design


def compare_within_types(
    data: Expression, fractions: pd.DataFrame, labels: pd.Series, *, moderated: bool
) -> pd.DataFrame:
    """Test each gene, in each type, for a difference between each group and the baseline."""
    groups = labels.cat.categories
    values = data.values[labels.index].to_numpy()
    design = _design(fractions.loc[labels.index], labels)
    status = gene_status(values, design)
    usable = status == "ok"
    levels = mean_levels(values)[usable, None]
    noise = measure_noise(
        values[usable] / levels, levels[:, 0], design, power=None if moderated else 0
    )
    variance, df = noise.moderated() if moderated else (noise.variance, noise.df)
    estimates, t, p = np.full((3, len(values), design.shape[1]), np.nan)
    estimates[usable] = noise.coefficients * levels
    t[usable] = noise.coefficients / np.sqrt(noise.unit_variances * variance[:, None])
    p[usable] = 2 * stdtr(df[:, None], -np.abs(t[usable]))
    k = fractions.shape[1]
    parts = []
    for term in range(k, design.shape[1]):
        before, change = estimates[:, term % k], estimates[:, term]
        positive = (before > 0) & (before + change > 0)
        part = {
            "gene": data.values.index,
            "type": fractions.columns[term % k],
            "group": groups[term // k],
            "baseline_level": before,
            "difference": change,
            "log2_fold_change": np.log2(1 + change / np.where(positive, before, np.nan)),
            "t": t[:, term],
            "p_value": p[:, term],
            "q_value": adjust(p[:, term]),
            "status": status,
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts).sort_values("p_value", kind="stable", ignore_index=True)


def _design(fractions: pd.DataFrame, labels: pd.Series) -> Floats:
    """Return the fractions, then the fractions again within each group but the baseline."""
    matrix = fractions.to_numpy()
    members = [(labels == group).to_numpy() for group in labels.cat.categories]
    for group, member in zip(labels.cat.categories, members, strict=True):
        require_design(matrix[member], list(fractions.columns), where=f" in group '{group}'")
    return np.hstack([matrix, *(matrix * member[:, None] for member in members[1:])])


def group_labels(data: Expression, column: str, baseline: str | None) -> pd.Series:
    """Return the group of each sample that has one, as categories with the baseline first."""
    grouped = data.take_samples(data.fact(column).notna().to_numpy())
    names, places = split_groups(grouped, column, baseline=baseline)
    return pd.Series(pd.Categorical.from_codes(places, names), grouped.values.columns)
