"""Differential expression within each cell type."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from exprlab._data.design import split_groups
from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import flag, preview
from exprlab._stats.averages import mean_levels
from exprlab._stats.fdr import adjust
from exprlab._stats.linear import full_rank
from exprlab.mixture.brightness import sample_brightness
from exprlab.mixture.components import informative, weigh_genes
from exprlab.mixture.inputs import MAX_SAMPLES_TO_LEARN
from exprlab.mixture.noise import measure_noise
from exprlab.mixture.refinement import alternate, shows_types
from exprlab.mixture.screening import gene_status, require_design

_EVENED = (
    "For the tests, each sample was divided by the median ratio of its steadiest genes to their "
    "fit, which assumes that most genes are unchanged."
)
_REFITTED = (
    "For the tests, the estimated fractions were refined on the genes that a first round of tests "
    "found unchanged."
)
_MIN_UNCHANGED = 100
_MAX_MOVE = 0.5


def compare_within_types(
    data: Expression,
    fractions: pd.DataFrame,
    labels: pd.Series,
    *,
    moderated: bool,
    estimated: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """Test each gene, in each type, for a difference between each group and the baseline.

    ``estimated`` says that the fractions came from these values. Returns the tests, and the steps
    that prepared for them.
    """
    values, fractions = data.values[labels.index], fractions.loc[labels.index]
    for group, members in fractions.groupby(labels, observed=False):
        require_design(members.to_numpy(), list(fractions.columns), where=f" in group '{group}'")
    steps = []
    # Dividing by totals is not enough: when bright genes rise, the share of all others falls.
    brightness = sample_brightness(values.to_numpy(), fractions.to_numpy()) if moderated else None
    if brightness is not None:
        values = values / brightness
        steps.append(_EVENED)
    tests = _tests(values, fractions, labels, moderated)
    changed = tests["gene"][tests["q_value"] < 0.05]
    if moderated and estimated and len(changed):
        refitted = _refitted(values[~values.index.isin(changed)].to_numpy(), fractions, labels)
        if refitted is not None:
            tests = _tests(values, refitted, labels, moderated)
            steps.append(_REFITTED)
    return tests, steps


def _refitted(unchanged: Floats, fractions: pd.DataFrame, labels: pd.Series) -> pd.DataFrame | None:
    """Free the fractions of the pull of changed genes, which would make all others seem changed."""
    if informative(unchanged).sum() < _MIN_UNCHANGED or len(labels) > MAX_SAMPLES_TO_LEARN:
        return None
    genes = weigh_genes(unchanged)
    if not shows_types(genes, fractions.shape[1]):
        return None
    before = fractions.to_numpy()
    tied = alternate(genes, before)[0]
    design = _design(tied, labels)
    # A batch can outweigh a weak type and take its place, which a large move betrays.
    near = np.std(tied - before, axis=0) < _MAX_MOVE * np.std(before, axis=0)
    usable = near.all() and full_rank(design.T @ design)
    return pd.DataFrame(tied, fractions.index, fractions.columns) if usable else None


def _tests(
    table: pd.DataFrame, fractions: pd.DataFrame, labels: pd.Series, moderated: bool
) -> pd.DataFrame:
    groups, values = labels.cat.categories, table.to_numpy()
    design = _design(fractions.to_numpy(), labels)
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
            "gene": table.index,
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


def _design(fractions: Floats, labels: pd.Series) -> Floats:
    """Return the fractions, then the fractions again within each group but the baseline."""
    members = [(labels == group).to_numpy() for group in labels.cat.categories[1:]]
    return np.hstack([fractions, *(fractions * member[:, None] for member in members)])


def confounding_warnings(fractions: pd.DataFrame, labels: pd.Series) -> list[str]:
    """Warn of discovered types that follow the groups, as they may be the treatment itself."""
    fractions = fractions.loc[labels.index]
    explained = fractions.groupby(labels, observed=False).transform("mean").var()
    confounded = fractions.columns[explained > 0.8 * fractions.var()]
    warning = (
        f"The fractions of {preview(confounded)} mostly follow the groups. A discovered type may "
        f"be the treatment itself, whose genes the tests then miss. Give {flag('markers')} or a "
        f"{flag('signature')}."
    )
    return [warning] if len(confounded) else []


def group_labels(data: Expression, column: str, baseline: str | None) -> pd.Series:
    """Return the group of each sample that has one, as categories with the baseline first."""
    grouped = data.take_samples(data.sample_column(column).notna().to_numpy())
    names, places = split_groups(grouped, column, baseline=baseline)
    return pd.Series(pd.Categorical.from_codes(places, names), grouped.values.columns)
