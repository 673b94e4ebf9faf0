"""Find rhythmic genes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.design import covariate_columns, describe_covariates, require_identifiable
from exprlab._data.expression import Expression
from exprlab._prepare.courses import single_course, stated_period, timed_samples, times_of
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._prepare.roles import Question
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import supports_trend, trend_column, waves
from exprlab._stats.options import Correction, PeriodOption
from exprlab._stats.period import Period, estimate_period, pay_for_search, searchable_range
from exprlab.normalize.options import Between
from exprlab.rhythm.course import Course, Outcome
from exprlab.rhythm.estimates import estimate_waves
from exprlab.rhythm.methods import NullKind, Tuning, run_test
from exprlab.rhythm.preparation import common_wave_warnings, merge_replicates
from exprlab.rhythm.result import Q_LIMIT, Method, Rhythms

MAX_SAMPLES = 3000
MIN_VALUES = 6


def detect(
    data: ExpressionLike,
    *,
    period: PeriodOption = None,
    method: Method = "robust",
    covariates: Sequence[str] = (),
    trend: bool | None = None,
    fdr: Correction = "bh",
    moderated: bool = False,
    null: NullKind = "simulated",
    permutations: int | None = None,
    between: Between | None = None,
    seed: int = 0,
) -> Rhythms:
    """Test every gene of one time course for a rhythm.

    The default test fits a wave to each gene's ranks, so outliers do little harm, and allows for
    noise that is correlated over time. It takes gaps, ties, replicates and uneven times, and
    assumes that a rhythm has one peak per cycle. In R, the nearest is MetaCycle's ``meta2d``.

    Parameters
    ----------
    data
        Genes × samples with a time per sample, on any known scale.
    period
        A period, or ``(low, high)`` to give each gene its best one, in the unit of the times.
        By default 24 for ZT and CT times. Otherwise ``spectrum``, ``fisher`` and
        ``lomb-scargle`` search per gene, and the other tests estimate the period that genes share.
    method
        ``robust``, ``spectrum`` (the rank spectrum's g test), ``fisher``, ``fourier``,
        ``regression`` (robust, by permutation), ``jtk`` or ``lomb-scargle``.
    covariates
        Facts about the samples to allow for, such as a batch (``robust`` and ``fourier``).
    trend
        Allow for a linear trend. By default ``robust`` does, if the times span 1.25 cycles.
    fdr
        The correction behind ``q_value``: ``bh``, ``by``, ``storey`` or ``bonferroni``.
    moderated
        Share variance between genes as limma does (``fourier``).
    null
        Whether ``spectrum`` uses one simulated null or permutes every gene.
    permutations
        The most draws per null: by default 100,000 for ``spectrum``, 10,000 for ``regression``.
    seed
        The seed of simulated nulls and permutations.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.rhythm_data(n_genes=500)
    >>> rhythms = exprlab.rhythm.detect(simulated.data)
    >>> round(rhythms.shared_period)
    24
    """
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    tuning = Tuning(method, moderated, null, permutations, seed)
    require_choice("fdr", fdr, get_args(Correction))
    if (covariates or trend) and method not in ("robust", "fourier"):
        raise InputError(
            f"{flag('method')} {method} takes no covariates or trend. Use robust or fourier."
        )
    question = Question(covariates=covariates)
    needs = Needs(
        courses="one", min_values=MIN_VALUES, min_present=2 / 3, question=question, between=between
    )
    _one_course(as_expression(data), covariates)
    ready = prepare(data, needs)
    data, status = ready.data, ready.status
    rows = np.flatnonzero(ready.usable)
    course = _course(data, data.matrix[rows], period, method, covariates, trend)
    data = data.noted(warnings=common_wave_warnings(course))
    if method == "robust":
        course, steps = merge_replicates(course)
        data = data.noted(steps=steps)
    outcome = run_test(course, tuning)
    if course.period is not None and course.period.scan is not None:
        paid = pay_for_search(outcome.p_value, course.period.scan, course.times)
        outcome = replace(outcome, p_value=paid)
    status[rows[np.isnan(outcome.p_value)]] = "has gaps" if method == "fisher" else "unresolved"

    table = _columns(course, outcome, method, fdr).set_axis(rows).reindex(range(len(status)))
    table.insert(0, "gene", data.values.index)
    table.insert(table.columns.get_loc("pve") + 1, "status", status)
    table = table.sort_values(["score", "pve"], ascending=False, kind="stable")
    spectrum = outcome.spectrum
    if spectrum is not None:
        spectrum = pd.concat([table["gene"], spectrum.set_axis(rows).reindex(table.index)], axis=1)
    parameters = {"period": period, "covariates": covariates, "trend": course.trend, "fdr": fdr}
    provenance = data.provenance.add(
        steps=[*describe_covariates(data, covariates), *outcome.steps],
        warnings=outcome.warnings,
        parameters=tuning.parameters() | parameters,
        seed=seed,
    )
    return Rhythms(
        provenance=provenance,
        data=data,
        normalization=ready.normalization,
        table=table,
        method=method,
        period=course.period,
        trend=course.trend,
        fdr=fdr,
        corrections={c: int((_q_values(outcome, c) < Q_LIMIT).sum()) for c in get_args(Correction)},
        spectrum=spectrum,
        noise=outcome.noise,
    )


def _one_course(data: Expression, covariates: list[str]) -> Expression:
    # Naming the series as a covariate declares them to be repeats of one experiment.
    repeats = "series" in (name.casefold() for name in covariates)
    data = timed_samples(data) if repeats else single_course(data)
    times = times_of(data)
    if len(np.unique(times)) < 3 or len(times) < MIN_VALUES:
        raise InputError(
            f"A rhythm test needs at least {MIN_VALUES} samples at 3 or more different times, "
            f"but there are {len(times)} at {len(np.unique(times))}."
        )
    if len(times) > MAX_SAMPLES:
        raise InputError(
            f"The rhythm tests take up to {MAX_SAMPLES:,} samples, not {len(times):,}."
        )
    return data


def _course(
    data: Expression,
    values: Floats,
    option: PeriodOption,
    method: Method,
    covariates: list[str],
    trend: bool | None,
) -> Course:
    times = times_of(data)
    terms = covariate_columns(data, covariates)
    columns = np.column_stack([np.empty((len(times), 0)), *terms.values()])
    period = stated_period(data, option)
    if period is None and method in ("spectrum", "fisher"):
        return Course(values, times, None, columns, trend=False)
    if period is None and method == "lomb-scargle":
        period = Period(*searchable_range(times), "estimated")
    period = period or estimate_period(values, times, columns)
    if trend is None:
        trend = method == "robust" and supports_trend(times, period.high)

    wave = waves(times, (period.low + period.high) / 2)
    if np.linalg.matrix_rank(wave - wave.mean(axis=0), tol=1e-6) < 2:
        raise InputError(
            f"The times fall on fewer than three different phases of a period of {period.low:g}, "
            "so no wave can be fitted. Sample at other times of the cycle."
        )
    terms |= {"time (the trend)": trend_column(times)} if trend else {}
    n_terms = require_identifiable(terms | {"time (the wave)": wave}).shape[1]
    if len(times) < n_terms + 2:
        raise InputError(f"{len(times)} samples are too few for {n_terms} terms. Drop a covariate.")
    return Course(values, times, period, columns, trend)


def _columns(course: Course, outcome: Outcome, method: Method, fdr: Correction) -> pd.DataFrame:
    estimates = estimate_waves(course, outcome, resistant=method in ("robust", "regression"))
    amplitude_score = estimates.pop("score")
    columns = {
        "score": amplitude_score if outcome.score is None else outcome.score,
        "p_value": outcome.p_value,
        "q_value": _q_values(outcome, fdr),
        "period": outcome.period,
        **estimates,
        "mean": np.nanmean(course.values, axis=1),
        **outcome.columns,
    }
    table = pd.DataFrame(columns)
    table.loc[np.isnan(outcome.p_value)] = np.nan
    return table


def _q_values(outcome: Outcome, correction: Correction) -> Floats:
    q_values = adjust(outcome.p_value, correction, weights=outcome.weights)
    # A heavy weight could otherwise put q below p.
    return q_values if outcome.weights is None else np.maximum(q_values, outcome.p_value)
