"""Arrange samples as replicate curves in groups, and compare those by ANOVA."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import helmert, null_space

from exprlab._data.provenance import Provenance
from exprlab._data.status import IDENTICAL_REPLICATES, OK, TOO_FEW, Statuses, describe_status
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, analysis_name, flag
from exprlab._runtime.parallel import generator
from exprlab._stats.fdr import adjust
from exprlab._stats.ranks import content_order
from exprlab._stats.timecourse import average_replicates
from exprlab.wavelet import anova
from exprlab.wavelet.options import Null
from exprlab.wavelet.series import Series
from exprlab.wavelet.shrinkage import Shrinkage

_MOCK_RUNS, _MOCK_GENES = 8, 2000
"""They bound the time of the mock comparisons, and still leave some 300 p-values in the tail."""
_MOCK_TAIL = 0.02
"""A convention: the share of the mock p-values that is made to be right."""


@dataclass(frozen=True, eq=False)
class Curves:
    """Genes × curves × times, NaN where nothing was measured.

    ``labels`` gives each curve's place in ``groups``, whose first is the baseline. ``steps`` say
    how samples were joined into curves.
    """

    values: Floats
    labels: Ints
    groups: list[str]
    steps: list[str]


def _replicate_curves(series: Series) -> Curves:
    """Join each group's samples into curves."""
    design, values = series.ready.design, series.data.matrix
    group, groups, labels = design.group, list(design.levels), design.labels
    for label, name in enumerate(groups):
        n_times = len(np.unique(series.positions[labels == label]))
        if n_times < 2 * len(series.times) / 3:
            raise InputError(
                f"Curves can be compared only at times that they share, but {group} '{name}' has "
                f"samples at {n_times} of the {len(series.times)} times."
            )
    cells = pd.DataFrame({"label": labels, "position": series.positions})
    steps = []
    if (
        design.subject
        and (keys := cells.assign(subject=design.units(design.subject))).duplicated().any()
    ):
        values = average_replicates(
            values, keys.groupby(list(keys), sort=False).ngroup().to_numpy().astype(np.int64)
        )
        cells = cells[~keys.duplicated()]
        steps.append(f"Samples of one '{design.subject}' at one time were averaged.")
    if cells.duplicated().sum() < len(series.times) / 2:
        raise InputError(
            f"Comparing curves needs replicates, to measure the noise, but each {group} has only "
            f"one sample at most times. {analysis_name('rhythm --compare', 'rhythm.compare')} "
            "needs none."
        )
    members, step = _members(series, cells)
    pairs, curve = np.unique(
        np.column_stack([cells["label"], members]), axis=0, return_inverse=True
    )
    curves = np.full((len(values), len(pairs), len(series.times)), np.nan)
    curves[:, curve, cells["position"].to_numpy()] = values
    return Curves(curves, pairs[:, 0], groups, [*steps, step])


def _members(series: Series, cells: pd.DataFrame) -> tuple[Ints, str]:
    """Number the curves, by the first column whose levels have one sample per group and time."""
    design = series.ready.design
    others = [name for name in design.named("unused") if name not in series.data.roles]
    for name in design.named("subject") or [*design.named("series", "block"), *others]:
        members = design.units(name)[cells.index]
        # Animals that were sampled once each are replicates, but not curves.
        followed = len(cells) >= 0.5 * cells["position"].nunique() * len(np.unique(members))
        repeated = cells.assign(member=members).duplicated().any()
        if followed and not repeated:
            return members, f"Samples with the same '{name}' were taken as one curve."
    by_name = cells.groupby(["label", "position"]).cumcount().to_numpy().astype(np.int64)
    return by_name, "Replicates were joined into curves in the order of their names."


@dataclass(frozen=True, eq=False, repr=False)
class CurveAnova:
    """How groups of replicate curves differ.

    Attributes
    ----------
    table
        The tests in both domains, best first. The index is each gene's position in the input.
    groups
        The groups' names; the first is the baseline.
    means
        Genes × groups × times.
    effects, pointwise_effects
        Each other group less the baseline, as genes × groups × times: denoised, and as measured.
    smallest_p
        The least p-value that the null allows.
    noise_ratio
        The noise of the noisiest group and time over that of the quietest; 1 if they are alike.
    inflation
        The factor by which log p was too large in mock comparisons, and was cut.
    """

    table: pd.DataFrame
    groups: list[str]
    means: Floats
    effects: Floats
    pointwise_effects: Floats
    smallest_p: float
    noise_ratio: float
    inflation: float = 1.0


def compare_curves(
    series: Series, shrinkage: Shrinkage, *, null: Null, seed: int
) -> tuple[CurveAnova, Provenance]:
    """Test and estimate the differences between groups, and say how."""
    curves = _replicate_curves(series)
    everyone = anova.summarize(curves.values, curves.labels)
    residuals = np.nan_to_num(curves.values - everyone.means[:, curves.labels])
    status = _status(series, everyone, residuals)
    tested = status == OK
    if not tested.any():
        raise InputError(f"No gene's curves can be compared: {describe_status(status)}.")
    cells = anova.Cells(everyone.means[tested], everyone.counts[tested])
    f, time_p_values = anova.pointwise_test(cells, residuals[tested])
    cells, residuals, noise = _weigh(cells, residuals[tested], curves.labels)
    precision, inflation = np.asarray(cells.precision), 1.0
    if null == "simulation":
        statistic, p_values = _simulation_test(cells, residuals, noise, shrinkage, seed)
        inflation = _inflation(residuals, curves.labels, shrinkage, seed)
        p_values = p_values ** (1 / inflation)
    else:
        values = curves.values[tested]
        statistic, p_values = anova.permutation_test(values, curves.labels, shrinkage, seed)
    pointwise, effects = anova.effect_curves(cells, noise, shrinkage)
    flat = effects.reshape(len(effects), -1)
    largest = np.abs(flat).argmax(axis=1)
    columns = {
        "statistic": statistic,
        "p_value": p_values,
        "q_value": adjust(p_values),
        "largest_effect": flat[np.arange(len(flat)), largest],
        "largest_at": series.times[largest % len(series.times)],
        "time_domain_f": f,
        "time_domain_p_value": time_p_values,
        "time_domain_q_value": adjust(time_p_values),
    }

    def for_all(values: Floats) -> Floats:
        rows = np.full((len(tested), *values.shape[1:]), np.nan)
        rows[tested] = values
        return rows

    table = pd.DataFrame({name: for_all(values) for name, values in columns.items()})
    table.insert(0, "gene", series.data.values.index)
    table = series.data.gene_index.with_symbols(table.assign(status=status))
    found = CurveAnova(
        table.sort_values(["p_value", "statistic"], ascending=[True, False]),
        curves.groups,
        np.where(everyone.counts > 0, everyone.means, np.nan),
        for_all(effects),
        for_all(pointwise),
        anova.smallest_permutation_p(curves.labels) if null == "permutation" else 0.0,
        float(np.sqrt(precision.max() / precision.min())),
        inflation,
    )
    return found, _remarks(found, curves, null)


def _weigh(
    cells: anova.Cells, residuals: Floats, labels: Ints
) -> tuple[anova.Cells, Floats, anova.Noise]:
    """Return the cells with their precision, the residuals scaled by it, and the noise."""
    precision = anova.measure_precision(cells, residuals, labels)
    cells, residuals = replace(cells, precision=precision), residuals * np.sqrt(precision[labels])
    tamed = residuals * anova.outlier_weights(cells, residuals, anova.EXTREME)
    return cells, residuals, anova.measure_noise(tamed, cells.residual_df)


def _simulation_test(
    cells: anova.Cells,
    residuals: Floats,
    noise: anova.Noise,
    shrinkage: Shrinkage,
    seed: int,
    *,
    rough: bool = False,
) -> tuple[Floats, Floats]:
    deviations = cells.deviations * anova.outlier_weights(cells, residuals, anova.UNUSUAL)
    return anova.simulation_test(deviations, noise, shrinkage, seed, rough=rough)


def _inflation(residuals: Floats, labels: Ints, shrinkage: Shrinkage, seed: int) -> float:
    """Return how much too large log p is when the groups cannot differ, as in genomic control.

    The simulated null takes noise to be alike all along the series, which real noise is not.
    So contrasts between replicates, which hold only noise, are mixed into mock curves and
    tested in the same way.
    """
    n_groups = int(labels.max()) + 1
    within = null_space(np.eye(n_groups)[labels].T).T
    if (size := len(within)) < 2:
        return 1.0
    rows = content_order(residuals.reshape(len(residuals), -1))
    rows = rows[:: math.ceil(len(rows) / _MOCK_GENES)]
    contrasts = within @ residuals[rows]
    mock = np.arange(size + 1) % min(n_groups, size)
    random, p_values = generator(seed), []
    for run in range(_MOCK_RUNS):
        rotation = np.linalg.qr(random.standard_normal((size, size)))[0]
        curves = helmert(size + 1).T @ rotation @ contrasts
        means = anova.summarize(curves, mock)
        weighed = _weigh(means, curves - means.means[:, mock], mock)
        p_values.append(_simulation_test(*weighed, shrinkage, seed + run, rough=True)[1])
    return max(math.log(np.quantile(p_values, _MOCK_TAIL)) / math.log(_MOCK_TAIL), 1.0)


def _remarks(found: CurveAnova, curves: Curves, null: Null) -> Provenance:
    steps, warnings = list(curves.steps), []
    steps.append(
        f"Effects are measured from '{curves.groups[0]}'. Variance, ranking and denoising "
        f"describe the mean curve of all groups; for one group's, use {flag('where')}."
    )
    simulating = flag("null", "simulation")
    if found.noise_ratio > 1:
        unequal = f"Noise differs up to {found.noise_ratio:.2g}-fold between groups"
        if null == "simulation":
            steps.append(f"{unequal}. Only the wavelet test allowed for that.")
        else:
            warnings.append(f"{unequal}. {simulating} allows for that; permuting does not.")
    if found.inflation > 1:
        steps.append(
            "The p-values were checked on mock comparisons among replicates, "
            f"and raised to the power {1 / found.inflation:.2f}."
        )
    if found.smallest_p > 0.01:
        warnings.append(
            f"Permuting {len(curves.labels)} curves allows no p-value below "
            f"{found.smallest_p:.2g}. {simulating} has no such limit."
        )
    return Provenance().add(steps=steps, warnings=warnings)


def _status(series: Series, cells: anova.Cells, residuals: Floats) -> Statuses:
    n_sampled = len(np.unique(series.positions))
    sparse = ((cells.counts > 0).sum(axis=2) < 2 * n_sampled / 3).any(axis=1)
    identical = np.abs(residuals).max(axis=(1, 2)) <= 1e-12 * np.abs(cells.means).max(axis=(1, 2))
    status = series.status.copy()
    status[series.usable & identical] = IDENTICAL_REPLICATES
    status[series.usable & (sparse | (cells.residual_df < n_sampled / 3))] = TOO_FEW
    return status
