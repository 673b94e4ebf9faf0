"""ANOVA of replicate curves, as tables."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._data.status import OK
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, require_choice
from exprlab._stats.fdr import adjust
from exprlab.wavelet import anova
from exprlab.wavelet.curves import Curves
from exprlab.wavelet.series import TOO_FEW, Series, describe_status
from exprlab.wavelet.shrinkage import Shrinkage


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
    """

    table: pd.DataFrame
    groups: list[str]
    means: Floats
    effects: Floats
    pointwise_effects: Floats
    smallest_p: float
    noise_ratio: float


def compare_curves(
    series: Series, curves: Curves, shrinkage: Shrinkage, *, null: anova.Null, seed: int
) -> CurveAnova:
    """Test and estimate the differences between groups."""
    require_choice("null", null, get_args(anova.Null))
    everyone = anova.summarize(curves.values, curves.labels)
    residuals = np.nan_to_num(curves.values - everyone.means[:, curves.labels])
    status = _status(series, everyone, residuals)
    tested = (status == OK).to_numpy()
    if not tested.any():
        raise InputError(f"No gene's curves can be compared: {describe_status(status)}.")
    cells = anova.Cells(everyone.means[tested], everyone.counts[tested])
    f, time_p_values = anova.pointwise_test(cells, residuals[tested])
    precision = anova.measure_precision(cells, residuals[tested], curves.labels)
    cells = replace(cells, precision=precision)
    residuals = residuals[tested] * np.sqrt(precision[curves.labels])
    tamed = residuals * anova.outlier_weights(cells, residuals, anova.EXTREME)
    noise = anova.measure_noise(tamed, cells.residual_df)
    if null == "simulation":
        deviations = cells.deviations * anova.outlier_weights(cells, residuals, anova.UNUSUAL)
        statistic, p_values = anova.simulation_test(deviations, noise, shrinkage, seed)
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
    table = table.assign(status=status).sort_values(["p_value", "statistic"], ascending=[1, 0])
    return CurveAnova(
        table,
        curves.groups,
        np.where(everyone.counts > 0, everyone.means, np.nan),
        for_all(effects),
        for_all(pointwise),
        anova.smallest_permutation_p(curves.labels) if null == "permutation" else 0.0,
        float(np.sqrt(precision.max() / precision.min())),
    )


def _status(series: Series, cells: anova.Cells, residuals: Floats) -> pd.Series:
    n_sampled = len(np.unique(series.positions))
    sparse = ((cells.counts > 0).sum(axis=2) < 2 * n_sampled / 3).any(axis=1)
    identical = np.abs(residuals).max(axis=(1, 2)) <= 1e-12 * np.abs(cells.means).max(axis=(1, 2))
    status = series.status.copy()
    status[series.usable & identical] = "identical replicates"
    status[series.usable & (sparse | (cells.residual_df < n_sampled / 3))] = TOO_FEW
    return status
