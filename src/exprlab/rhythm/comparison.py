"""Test whether rhythms differ between conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.design import level_names
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneSets
from exprlab._data.status import OK, TOO_FEW
from exprlab._prepare.courses import stated_period, times_of
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, analysis_name, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.harmonic import waves
from exprlab._stats.options import Correction, PeriodOption
from exprlab._stats.period import estimate_period
from exprlab._stats.timecourse import average_replicates
from exprlab.normalize.options import Between
from exprlab.rhythm.changes import RhythmChanges
from exprlab.rhythm.classes import comparison_tables
from exprlab.rhythm.conditions import Conditions, add_extras, phase_warnings, require_comparable
from exprlab.rhythm.differences import fit_differences
from exprlab.rhythm.options import CompareOptions
from exprlab.rhythm.result import Rhythms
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
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    seed: int = 0,
) -> RhythmChanges:
    """Test each gene for a difference in amplitude or peak time between conditions.

    Each condition has its own mean, so a change of level alone is no change of rhythm. All are
    taken to share one period, and all subjects of a condition one rhythm. In R, this is limma's
    moderated F-test of condition × wave terms (with voom for counts), as in ``compareRhythms``.

    Each difference from the baseline in mean, amplitude and peak time has a 95% interval and a
    p-value. A gene is ``same`` only if its waves are shown to be close, and ``undecided`` if the
    data cannot tell.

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
    >>> changes.conditions, changes.table["change"].value_counts().index[0]
    (['control', 'mutant'], 'arrhythmic')
    """
    options = CompareOptions.of(locals())
    measured = as_table(data)
    samples = Samples.of(measured, options, by, baseline)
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
    data = samples.data

    names = data.gene_index.with_symbols(
        pd.DataFrame({"gene": data.values.index, "status": status})
    )
    overall, parts = comparison_tables(found, model.names, cycle.low, fdr)
    parts = [_of_all_genes(part, rows, names) for part in parts]
    if overall is not None:
        parts = [part.assign(condition=n) for n, part in zip(model.names[1:], parts, strict=True)]
    table = pd.concat(parts).sort_values("p_value", kind="stable")
    if overall is None:
        overall = table
    else:
        overall = _of_all_genes(overall, rows, names).sort_values("p_value", kind="stable")
    adjusted = data.matrix.copy()
    adjusted[rows] = found.adjusted
    provenance = data.provenance.add(
        steps=[*model.steps, *found.steps],
        facts=model.facts,
        warnings=[*model.warnings, *phase_warnings(model, cycle.low)],
    )
    series = [name for name in ready.design.named("subject", "series") if name not in samples.named]
    result = RhythmChanges(
        provenance=provenance.with_options(options, compare=by, baseline=model.names[0]),
        data=data,
        normalization=ready.normalization,
        table=table,
        overall=overall,
        terms=[*samples.named, *samples.found],
        conditions=model.names,
        labels=model.labels,
        period=cycle,
        adjusted=adjusted,
        weighted=weights is not None,
        detect=partial(_detect_in, measured, replace(options, period=cycle.low), series),
    )
    if options.gene_sets is None:
        return result
    from exprlab.rhythm.changing_sets import changing_sets

    sets = changing_sets(result, model, options.gene_sets)
    return replace(result, gene_sets=sets, provenance=sets.provenance)


def _of_all_genes(tested: pd.DataFrame, rows: Ints, names: pd.DataFrame) -> pd.DataFrame:
    """Give every gene a row, between its identifier and the other columns of ``names``."""
    table = tested.set_axis(rows).reindex(names.index)
    status = names["status"].mask((names["status"] == OK) & table["p_value"].isna(), TOO_FEW)
    return pd.concat([names["gene"], table, names.iloc[:, 1:].assign(status=status)], axis=1)


def _detect_in(
    table: Expression, options: CompareOptions, series: list[str], condition: str
) -> Rhythms:
    """Run the default test on one condition's samples, as if they had been given alone.

    ``series`` are the columns that the comparison took for subjects without being told.
    """
    from exprlab.rhythm.detection import detect

    own = table.take_samples((level_names(table.sample_column(options.by)) == condition).to_numpy())
    subjects = (name for name in series if own.sample_column(name).nunique() > 1)
    return detect(
        own,
        period=options.period,
        covariates=[name for name in options.covariates if own.sample_column(name).nunique() > 1],
        subject=options.subject or next(subjects, None),
        trend=options.trend,
        fdr=options.fdr,
        between=options.between,
        seed=options.seed,
    )
