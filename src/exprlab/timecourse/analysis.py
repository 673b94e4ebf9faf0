"""Test each gene for a change over time, and for differences between conditions over time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.facts import Averaged, Fact, Modelled
from exprlab._data.status import OK, TOO_FEW
from exprlab._prepare.conditions import SeveralConditions
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.averages import median
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import ROUNDING, GeneFits, LinearModel, fit_and_moderate
from exprlab._stats.options import Correction
from exprlab._stats.timecourse import average_replicates
from exprlab.normalize.options import Between
from exprlab.timecourse.curves import Curves, fitted_curves
from exprlab.timecourse.model import CourseModel
from exprlab.timecourse.options import TimeCourseOptions
from exprlab.timecourse.result import Q_LIMIT, TimeCourse
from exprlab.timecourse.serial import SerialNoise
from exprlab.timecourse.start import shares_start, with_start_in_baseline

MAX_SAMPLES = 5000
"""The tests hold matrices of samples × samples."""


@documented_by(TimeCourseOptions)
def analyse(
    data: ExpressionLike,
    /,
    *,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    subject: str | None = None,
    terms: int | None = None,
    clusters: int | None = None,
    fdr: Correction = "bh",
    between: Between | None = None,
) -> TimeCourse:
    """Find the genes that change over time, when they do, and where conditions differ.

    Each gene gets a natural spline for each condition, and a moderated F test of those curves
    against flat lines, against one curve, and against parallel curves. As in
    `exprlab.differential.compare`, counts are weighted, and the test allows for one-way change,
    hidden factors and subjects; here also for noise that persists within a subject. The genes that
    change are clustered by shape. In R, the nearest is limma with ``splines::ns``.

    Parameters
    ----------
    data
        Genes × samples with a time per sample, on any known scale. Times may be uneven.

    Examples
    --------
    >>> import exprlab
    >>> found = analyse(exprlab.simulate.timecourse_data(n_genes=500).data, group="strain")
    >>> found.summary()["n_clusters"]
    5
    """
    options = TimeCourseOptions.of(locals())
    data = as_table(data)
    common_start = group is not None and shares_start(data, group)
    ready = _prepared(data, options, common_start)
    model, group = (
        CourseModel.of(ready.design, terms, common_start=common_start),
        ready.design.group,
    )
    values, weights = ready.data.matrix, ready.precision(model.matrix[model.merged]).weights
    steps = []
    if len(model.times) < len(model.merged):
        values = average_replicates(values, model.merged)
        weights = None if weights is None else average_replicates(weights, model.merged)
        steps.append(f"Samples of one '{ready.design.subject}' at one time were averaged.")
    linear = LinearModel(
        design=model.matrix,
        contrasts=np.pad(model.contrasts, ((0, 0), (0, model.nuisance.shape[1]))),
        groups=model.labels,
        weights=weights,
        subjects=model.subjects,
    )
    serial = SerialNoise.of(values, ready.usable, model)
    fits = fit_and_moderate(
        values,
        linear,
        levels=ready.levels,
        usable=ready.usable,
        centre=ready.centre(between),
        hidden=serial is None,  # Slow noise would pass for factors.
    )
    if not median(fits.fit.variance[fits.rows]) >= ROUNDING:
        raise InputError(
            "Most genes lie exactly on their curves, so their noise cannot be estimated. Check "
            "that no sample was copied, and that the values were not smoothed or rounded too far."
        )
    centred = values - linear.offsets(fits.shifts) if fits.shifts.any() else values
    tests = _tests(centred, model, linear, fits, serial, fdr)
    curves = fitted_curves(centred, model, linear, fits)
    table = _table(ready, tests, curves, clusters)
    steps += _steps(ready, model, fits, serial)
    record = ready.data.provenance.add(steps=steps, facts=_facts(ready, model, fits, serial))
    record = replace(record, alerts=(*record.alerts, *model.alerts))
    return TimeCourse(
        data=ready.data,
        table=table,
        curves=curves,
        conditions=list(ready.design.levels) if group else [],
        labels=ready.design.labels,
        n_terms=model.shared.shape[1],
        normalization=ready.normalization,
        provenance=record.with_options(
            options,
            baseline=ready.design.levels[0] if group else None,
            terms=model.shared.shape[1],
        ),
    )


def _prepared(table: Expression, options: TimeCourseOptions, common_start: bool) -> Prepared:
    question = Question(
        group=options.group,
        baseline=options.baseline,
        covariates=options.covariates,
        subject=options.subject,
    )
    if common_start:
        table, question = with_start_in_baseline(table, question)
    needs = Needs(question=question, min_values=3, between=options.between)
    try:
        ready = prepare(table, replace(needs, courses="several" if question.group else "one"))
    except SeveralConditions as found:
        way = flag("group", found.column)
        raise SeveralConditions(found.column, found.names, found.n_genes, compare=way) from None
    if (n_samples := len(ready.data.samples)) > MAX_SAMPLES:
        raise InputError(f"A time course may have {MAX_SAMPLES:,} samples, not {n_samples:,}.")
    return ready


def _tests(
    values: Floats,
    model: CourseModel,
    linear: LinearModel,
    fits: GeneFits,
    serial: SerialNoise | None,
    fdr: Correction,
) -> dict[str, Floats]:
    """Return the columns of p-values and q-values."""

    def p_values(reduced: Floats) -> Floats:
        test = fits.test_against(reduced, values, linear)
        return test.p_value if serial is None else serial.p_values(test, reduced)

    found = {"value": p_values(model.without_change())}
    if model.labels.any():
        shapes = p_values(model.without_interaction())
        if model.common_start:  # Parallel curves from one start are one curve.
            found["difference"] = shapes
        elif model.subjects is None and serial is None:
            found["difference"] = p_values(model.without_difference())
        else:
            # Levels and shapes have different noise then, so Simes's rule joins their tests.
            both = np.array([shapes, p_values(model.without_levels())])
            found["difference"] = np.fmin(2 * np.fmin(*both), np.fmax(*both))
        found["interaction"] = shapes
    return {
        f"{kind}_{name}": column
        for name, p in found.items()
        for kind, column in (("p", p), ("q", adjust(p, fdr)))
    }


def _table(
    ready: Prepared, tests: dict[str, Floats], curves: Curves, n_clusters: int | None
) -> pd.DataFrame:
    """Put the tests beside what the curves show, the clearest change first."""
    untested, names = np.isnan(tests["p_value"]), ready.design.levels
    changing = tests["q_value"] < Q_LIMIT
    described = curves.describe(changing, names)
    columns = {
        "gene": ready.data.values.index,
        "p_value": tests["p_value"],
        "q_value": tests["q_value"],
        "cluster": curves.clusters(changing, n_clusters),
        "onset_time": described.pop("onset_time"),
        "peak_time": described.pop("peak_time"),
        "status": np.where((ready.status == OK) & untested, TOO_FEW, ready.status),
        **tests,
        "mean_expression": ready.levels,
        **described,
    }
    table = ready.data.gene_index.with_symbols(pd.DataFrame(columns))
    order = np.lexsort((-np.abs(table["log2_fold_change"]), tests["p_value"].astype(np.float32)))
    return table.iloc[order]


def _facts(
    ready: Prepared, model: CourseModel, fits: GeneFits, serial: SerialNoise | None
) -> list[Fact]:
    done: dict[Fact, bool] = {
        Averaged(ready.design.subject): len(model.times) < len(model.merged),
        Modelled("weights"): ready.library_sizes is not None,
        Modelled("common start"): model.common_start,
        Modelled("subjects"): fits.correlation is not None,
        Modelled("autocorrelation"): serial is not None,
        Modelled("common shift"): bool(fits.shifts.any()),
        Modelled("hidden factors"): fits.factors is not None,
    }
    return [fact for fact in done if done[fact]]


def _steps(
    ready: Prepared, model: CourseModel, fits: GeneFits, serial: SerialNoise | None
) -> list[str]:
    saturated = model.curves.shape[1] == len(model.curves)
    curve = "a mean for each time" if saturated else f"a spline of {model.shared.shape[1]} terms"
    steps = [f"Each gene was fitted with {curve}{' in each condition' * bool(model.labels.any())}."]
    if ready.library_sizes is not None:
        steps.append("Each value was weighted by the precision expected of its count (voom).")
    if fits.correlation is not None:
        steps.append(
            f"Samples of one '{ready.design.subject}' were not taken as independent: all genes "
            f"share a correlation of {fits.correlation:.2f} between them."
        )
    if serial is not None:
        steps.append(
            f"Noise persists from one time to the next (mean autocorrelation {serial.mean:.2f}), "
            "and the tests allowed for that."
        )
    if fits.shifts.any():
        steps.append(
            "Changes are measured from the largest cluster of genes, which was taken to be "
            f"unchanged ({flag('between', 'none')} leaves them as measured)."
        )
    return steps + fits.describe_noise(ready.design.levels)
