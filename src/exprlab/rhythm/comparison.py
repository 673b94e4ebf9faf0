"""Test whether rhythms differ between conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.convert import ExpressionLike
from exprlab._data.status import TOO_FEW
from exprlab._prepare.courses import stated_period, times_of
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, analysis_name, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import peak_time, waves
from exprlab._stats.options import Correction, PeriodOption
from exprlab._stats.period import estimate_period
from exprlab._stats.timecourse import average_replicates
from exprlab.normalize.options import Between
from exprlab.rhythm.conditions import Conditions, add_extras, phase_warnings, require_comparable
from exprlab.rhythm.differences import Differences, fit_differences
from exprlab.rhythm.options import CompareOptions
from exprlab.rhythm.result import Q_LIMIT, RhythmChanges
from exprlab.rhythm.samples import Samples


@documented_by(CompareOptions)
def compare(
    data: ExpressionLike,
    *,
    by: str,
    period: PeriodOption = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] = (),
    subject: str | None = None,
    trend: bool | None = None,
    fdr: Correction = "bh",
    between: Between | None = None,
) -> RhythmChanges:
    """Test each gene for a difference in amplitude or peak time between conditions.

    Each condition has its own mean, so a change of level alone is no change of rhythm. All are
    taken to share one period, and all subjects of a condition one rhythm. In R, this is limma's
    moderated F-test of condition × wave terms (with voom for counts), as in ``compareRhythms``.

    Each subject gets a level of its own, as does each series if a condition has several.

    Parameters
    ----------
    data
        Genes × samples, with a time and a condition per sample. The times may differ by condition.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.compare_data(n_genes=300)
    >>> changes = exprlab.rhythm.compare(simulated.data, by="condition", period=24)
    >>> changes.conditions, changes.table["change"].value_counts().index[:2].tolist()
    (['control', 'mutant'], ['arrhythmic', 'same'])
    """
    options = CompareOptions.of(locals())
    samples = Samples.of(data, options, by, baseline)
    ready, times = samples.ready, times_of(samples.data)
    status, rows = ready.status, np.flatnonzero(ready.usable)
    if pd.Series(times).groupby(samples.labels).nunique().max() < 3:
        raise InputError(
            f"Each '{by}' needs a time course of its own, but none has samples at 3 or more times. "
            f"To compare levels alone, use {analysis_name('diff', 'differential.compare')}."
        )
    values, members = samples.data.matrix[rows], np.eye(len(ready.design.levels))[samples.labels]
    cycle = stated_period(samples.data, period) or estimate_period(
        values, times, np.hstack([members, samples.crossed_terms()])
    )
    if cycle.is_range:
        raise InputError(
            f"Rhythms are compared at one period. Give {flag('period')} as a single number."
        )
    wave = np.hstack([members * column[:, None] for column in waves(times, cycle.low).T])
    samples = samples.fitting(members, wave)
    model = Conditions.of(samples)
    require_comparable(model, cycle.low)
    model = add_extras(model, values, cycle.low, trend)
    weights = ready.precision(model.design(cycle.low)[samples.merged]).weights
    if weights is not None:
        weights = weights[rows]
        if len(times) < len(samples.merged):
            weights = average_replicates(weights, samples.merged)
    found = fit_differences(values, model, cycle.low, weights, ready.centre(between))
    status[rows[np.isnan(found.p_value)]] = TOO_FEW

    data = samples.data
    table = _table(found, model.names, cycle.low, fdr).set_axis(rows).reindex(range(len(status)))
    table.insert(0, "gene", data.values.index)
    table = data.gene_index.with_symbols(table.assign(status=status))
    adjusted = data.matrix.copy()
    adjusted[rows] = found.adjusted
    provenance = data.provenance.add(
        steps=[*model.steps, *found.steps],
        warnings=[*model.warnings, *phase_warnings(model, cycle.low)],
    )
    return RhythmChanges(
        provenance=provenance.with_options(options, compare=by, baseline=model.names[0]),
        data=data,
        normalization=ready.normalization,
        table=table.sort_values("p_value", kind="stable"),
        terms=[*samples.named, *samples.found],
        conditions=model.names,
        labels=model.labels,
        period=cycle,
        adjusted=adjusted,
        weighted=weights is not None,
    )


def _table(found: Differences, names: list[str], period: float, fdr: Correction) -> pd.DataFrame:
    q_value = adjust(found.p_value, fdr)
    amplitude, peak = (
        np.hypot(found.sine, found.cosine),
        peak_time(found.sine, found.cosine, period),
    )
    # With several conditions, the differences are those of the one furthest from the baseline.
    distance = np.hypot(found.sine - found.sine[:, :1], found.cosine - found.cosine[:, :1])
    furthest = np.nan_to_num(distance[:, 1:]).argmax(axis=1) + 1

    def difference(values: Floats) -> Floats:
        change: Floats = values[np.arange(len(values)), furthest] - values[:, 0]
        return change

    columns = {
        "p_value": found.p_value,
        "q_value": q_value,
        "change": _classes(found, q_value, fdr),
        **({"condition": np.array(names)[furthest]} if len(names) > 2 else {}),
        "mean_difference": difference(found.mean),
        "amplitude_difference": difference(amplitude),
        "peak_time_difference": (difference(peak) + period / 2) % period - period / 2,
    }
    of_each = {
        "mean": found.mean,
        "amplitude": amplitude,
        "peak_time": peak,
        "rhythm_p": found.own_p_value,
    }
    for index, name in enumerate(names):
        columns |= {f"{name}:{figure}": values[:, index] for figure, values in of_each.items()}
    return pd.DataFrame(columns).where(pd.Series(~np.isnan(found.p_value)), axis="index")


def _classes(found: Differences, q_value: Floats, fdr: Correction) -> NDArray[np.str_]:
    """Let the direct test decide whether a rhythm differs, and each condition's only how."""
    differs = q_value < Q_LIMIT
    # Corrected among the genes that differ, or one lost rhythm in twenty would seem to remain.
    own = np.where(differs[:, None], found.own_p_value, np.nan)
    rhythmic = np.column_stack([adjust(column) for column in own.T]) < Q_LIMIT
    first, others = rhythmic[:, 0], rhythmic[:, 1:]
    classes = {
        "gain": differs & ~first & others.any(axis=1),
        "loss": differs & first & ~others.all(axis=1),
        "altered": differs,
        "same": adjust(found.shared_p_value, fdr) < Q_LIMIT,
    }
    return np.select(list(classes.values()), list(classes), "arrhythmic")
