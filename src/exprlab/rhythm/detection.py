"""Find rhythmic genes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike
from exprlab._data.design import require_identifiable
from exprlab._data.facts import Averaged, Filled
from exprlab._data.genes import GeneSets
from exprlab._data.status import HAS_GAPS, NO_PERIOD, OK, TOO_FEW, UNRESOLVED, Statuses
from exprlab._prepare.courses import stated_period, times_of
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab._runtime.options import documented_by
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import resolves_wave, supports_trend, trend_column, waves
from exprlab._stats.options import Correction, PeriodOption
from exprlab._stats.pattern import judge_pattern
from exprlab._stats.period import (
    NoPeriod,
    Period,
    estimate_period,
    pay_for_search,
    searchable_range,
)
from exprlab.normalize.options import Between
from exprlab.rhythm.course import Course, Outcome
from exprlab.rhythm.estimates import estimate_waves, too_small
from exprlab.rhythm.gaps import fill_low_gaps
from exprlab.rhythm.noise import common_wave_warnings, replicates_to_merge
from exprlab.rhythm.options import LINEAR_MODELS, Method, NullKind, RhythmOptions
from exprlab.rhythm.result import Q_LIMIT, Rhythms
from exprlab.rhythm.robust import robust_test
from exprlab.rhythm.samples import MIN_VALUES, Samples


@documented_by(RhythmOptions)
def detect(
    data: ExpressionLike,
    *,
    period: PeriodOption = None,
    method: Method = "robust",
    covariates: Sequence[str] = (),
    subject: str | None = None,
    trend: bool | None = None,
    fdr: Correction = "bh",
    moderated: bool = False,
    null: NullKind = "simulated",
    permutations: int | None = None,
    between: Between | None = None,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    seed: int = 0,
) -> Rhythms:
    """Test every gene of one time course for a rhythm.

    The default test fits a wave to a mix of each gene's values and ranks, so outliers do little
    harm. It shares variance between genes, and allows for noise that is correlated over time. It
    takes gaps, ties, replicates and uneven times, and assumes one peak per cycle. In R, the nearest
    are a cosinor in limma for short series, and MetaCycle's ``meta2d`` for long ones.

    A subject that was followed over time gets a level of its own, and its samples of one time
    are averaged. Without a period, ``spectrum``, ``fisher`` and ``lomb-scargle`` search for each
    gene's, and the other tests estimate the one that genes share. If the genes change but do not
    repeat, the result's ``pattern`` is ``response``, and none is called rhythmic.

    Parameters
    ----------
    data
        Genes × samples with a time per sample, on any known scale.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.rhythm_data(n_genes=500)
    >>> rhythms = exprlab.rhythm.detect(simulated.data)
    >>> round(rhythms.shared_period)
    24
    """
    options = RhythmOptions.of(locals())
    samples, values, status = _testable(Samples.of(data, options), method)
    try:
        cycle, untested = _period(samples, values, options), None
    except NoPeriod as reason:
        cycle, untested = None, str(reason)
    course, samples = _course(samples, values, cycle, options)
    ready, data = samples.ready, samples.data.noted(warnings=common_wave_warnings(course))
    rows = np.flatnonzero(status == OK)
    if samples.found and method not in LINEAR_MODELS:
        step = f"The effects of {preview(samples.found)} were taken out of the values for the test."
        data = data.noted(steps=[step])
    # Ranks are not linear, so the default test too is better off without the effects.
    tested = (
        course
        if method == "fourier"
        else replace(course, values=samples.without_found(course.values))
    )
    if method == "robust" and not untested and (why := replicates_to_merge(tested)):
        course, tested, data = course.by_time(), tested.by_time(), data.noted(steps=[why])
        data = data.recorded(Averaged())
    nothing = np.full(len(rows), np.nan)
    outcome = Outcome(nothing, nothing, None) if untested else _run_test(tested, options)
    if course.period is not None and course.period.scan is not None:
        paid = pay_for_search(outcome.p_value, course.period.scan, course.times)
        outcome = replace(outcome, p_value=paid)
    cause = NO_PERIOD if untested else HAS_GAPS if method == "fisher" else UNRESOLVED
    status[rows[np.isnan(outcome.p_value)]] = cause

    q_values = {name: _q_values(outcome, name) for name in get_args(Correction)}
    verdict = judge_pattern(course, q_values[fdr] < Q_LIMIT, outcome.period)
    # The published tests keep their published q-values, unless nothing repeats at all.
    one_off = verdict.one_off & (method == "robust" or verdict.pattern != "rhythm")
    for q in q_values.values():
        q[one_off if verdict.pattern == "rhythm" else (q < Q_LIMIT) & one_off.any()] = 1

    table = (
        _columns(course, outcome, method, q_values[fdr]).set_axis(rows).reindex(range(len(status)))
    )
    table.insert(0, "gene", data.values.index)
    table.insert(list(table).index("pve") + 1, "status", status)
    table = data.gene_index.with_symbols(table).sort_values(
        ["score", "pve"], ascending=False, kind="stable"
    )
    spectrum = outcome.spectrum
    if spectrum is not None:
        spectrum = pd.concat([table["gene"], spectrum.set_axis(rows).reindex(table.index)], axis=1)
    provenance = data.provenance.add(steps=outcome.steps, warnings=outcome.warnings)
    result = Rhythms(
        provenance=provenance.with_options(
            options, trend=course.trend, permutations=options.draws or None
        ),
        data=data,
        normalization=ready.normalization,
        table=table,
        method=method,
        period=course.period,
        trend=course.trend,
        fdr=fdr,
        terms=[*samples.named, *samples.found],
        corrections={name: int((q < Q_LIMIT).sum()) for name, q in q_values.items()},
        pattern=verdict.pattern,
        repeated=verdict.repeated,
        n_one_off=int(one_off.sum()),
        untested=untested,
        too_small=verdict.pattern != "rhythm"
        and not untested
        and too_small(
            course,
            shares_variance=method == "robust" or moderated,
            ranks_only=method in ("jtk", "spectrum", "regression"),
        ),
        spectrum=spectrum,
        noise=outcome.noise,
    )
    if options.gene_sets is None or untested:
        return result
    from exprlab.rhythm.gene_sets import enrich

    sets = enrich(result, options.gene_sets)
    return replace(result, gene_sets=sets, provenance=sets.provenance)


def _testable(samples: Samples, method: Method) -> tuple[Samples, Floats, Statuses]:
    """Return the values of the genes to test, and every gene's status."""
    values, status = samples.data.matrix, samples.ready.status.copy()
    if method == "robust":
        values, filled = fill_low_gaps(values, times_of(samples.data))
        status[filled & (status == TOO_FEW)] = OK
        if filled.any():
            step = (
                f"Gaps go with low values in this table, so those of {filled.sum():,} genes were "
                "tested as lying below the gene's lowest value. Their amplitudes are rough."
            )
            data = samples.data.recorded(Filled("lowest", int(filled.sum())))
            samples = replace(samples, data=data.noted(steps=[step]))
    return samples, values[status == OK], status


def _period(samples: Samples, values: Floats, options: RhythmOptions) -> Period | None:
    """Return the period to test, or None for a test that searches all frequencies."""
    times = times_of(samples.data)
    if len(np.unique(times)) < 3 or len(times) < MIN_VALUES:
        raise InputError(
            f"A rhythm test needs at least {MIN_VALUES} independent samples at 3 or more different "
            f"times, but there are {len(times)} at {len(np.unique(times))}."
        )
    period = stated_period(samples.data, options.period)
    if period is not None or options.method in ("spectrum", "fisher"):
        return period
    if options.method == "lomb-scargle":
        return Period(*searchable_range(times), "estimated")
    return estimate_period(values, times, samples.crossed_terms())


def _course(
    samples: Samples, values: Floats, period: Period | None, options: RhythmOptions
) -> tuple[Course, Samples]:
    """Settle the trend and the other terms."""
    times = times_of(samples.data)
    trend, ones = bool(options.trend), np.ones((len(times), 1))
    if period is None:  # Any difference between times may be a wave.
        samples = samples.fitting(ones, np.equal.outer(times, np.unique(times)[1:]) * 1.0)
    else:
        if options.trend is None:
            trend = options.method == "robust" and supports_trend(times, period.high)
        wave = waves(times, (period.low + period.high) / 2)
        if not resolves_wave(wave):
            raise InputError(
                "The times fall on fewer than three different phases of a period of "
                f"{period.low:g}, so no wave can be fitted. Sample at other times of the cycle."
            )
        of_time = {"time (the trend)": trend_column(times)} if trend else {}
        samples = samples.fitting(np.hstack([ones, *of_time.values()]), wave)
        n_terms = require_identifiable(samples.named | of_time | {"time (the wave)": wave}).shape[1]
        if len(times) < n_terms + 2:
            raise InputError(
                f"{len(times)} samples are too few for {n_terms} terms. Drop a covariate."
            )
    columns = np.hstack([ones[:, :0], *samples.named.values(), *samples.found.values()])
    return Course(values, times, period, columns, trend, samples.courses), samples


def _columns(course: Course, outcome: Outcome, method: Method, q_value: Floats) -> pd.DataFrame:
    # The other tests' periods are those of their published grids.
    refine = method in LINEAR_MODELS and course.period is not None and course.period.is_range
    resistant = method in ("robust", "regression")
    estimates = estimate_waves(course, outcome, resistant=resistant, refine=refine)
    of_period = {name: estimates.pop(name) for name in list(estimates) if "period_" in name}
    amplitude_score = estimates.pop("score")
    columns = {
        "score": amplitude_score if outcome.score is None else outcome.score,
        "p_value": outcome.p_value,
        "q_value": q_value,
        **estimates,
        "mean": np.nanmean(course.values, axis=1),
        **outcome.columns,
        **of_period,
    }
    table = pd.DataFrame(columns)
    table.loc[np.isnan(outcome.p_value)] = np.nan
    return table


def _q_values(outcome: Outcome, correction: Correction) -> Floats:
    q_values = adjust(outcome.p_value, correction, weights=outcome.weights)
    # A heavy weight could otherwise put q below p.
    return q_values if outcome.weights is None else np.maximum(q_values, outcome.p_value)


def _run_test(course: Course, options: RhythmOptions) -> Outcome:
    """Run the chosen test. Those other than the default are imported only if chosen."""
    match options.method:
        case "robust":
            return robust_test(course, fixed_trend=bool(options.trend), seed=options.seed)
        case "fisher":
            from exprlab.rhythm.periodogram import fisher_test

            return fisher_test(course)
        case "fourier":
            from exprlab.rhythm.least_squares import fourier_test

            return fourier_test(course, moderated=options.moderated, seed=options.seed)
        case "jtk":
            from exprlab.rhythm.jtk import jtk_test

            return jtk_test(course)
        case "lomb-scargle":
            from exprlab.rhythm.least_squares import lomb_scargle_test

            return lomb_scargle_test(course, seed=options.seed)
        case "spectrum":
            from exprlab.rhythm.spectrum import spectrum_test

            permute = options.null == "permutation"
            return spectrum_test(
                course, permute_all=permute, draws=options.draws, seed=options.seed
            )
        case "regression":
            from exprlab.rhythm.regression import regression_test

            return regression_test(course, draws=options.draws, seed=options.seed)
