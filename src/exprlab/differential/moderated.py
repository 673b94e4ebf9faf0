"""Test each gene of a table for differences between groups, or along a quantity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.design import Design, level_name, level_names
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneSets
from exprlab._data.spots import Spots
from exprlab._data.status import OK, TOO_FEW
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._stats.averages import median
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import ROUNDING, GeneFits, LinearModel, Test, fit_and_moderate
from exprlab._stats.options import Correction
from exprlab.differential.formula import Formula, parse_formula
from exprlab.differential.model import MAX_GROUPS, Model, build_model, require_groups
from exprlab.differential.options import DiffOptions, Method
from exprlab.differential.result import Differences
from exprlab.normalize.options import MIN_COUNT, Between, NormalizeOptions
from exprlab.normalize.spots import spot_table
from exprlab.normalize.tables import MIN_GENES

_MAX_RIVALS, _NOTABLE_CHANGE = 3, 0.25
"""Each rival column costs a fit. A quarter of the calls is more than an idle term loses."""
_DOUBTFUL_T, _BANDS = 1.0, 5
"""Without a common shift, the mean t in a fifth of the genes is a small fraction of 1."""


@documented_by(DiffOptions)
def compare(
    data: ExpressionLike,
    /,
    *,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    pair: str | None = None,
    subject: str | None = None,
    contrasts: Sequence[str] | str = (),
    formula: str | None = None,
    method: Method = "auto",
    min_change: float = 0.0,
    min_count: float = MIN_COUNT,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    dye_effect: bool = False,
    trend: bool = False,
    fdr: Correction = "bh",
    between: Between | None = None,
) -> Differences:
    """Test each gene of a table for differences between groups.

    Each gene gets a linear model, and its variance is shrunk towards that of all genes, which
    makes the t test reliable with few replicates (Smyth 2004). Counts are weighted by the
    precision that their size predicts (Law et al. 2014). Samples are taken to be independent,
    given the covariates, pairs and subjects. By default, the test also allows for changes that go
    mostly one way, for groups of unequal noise and for hidden factors, where the genes show them.
    The method ``limma`` does not: it is R's ``lmFit``, ``contrasts.fit`` and ``eBayes`` or
    ``treat``, after ``voom`` for counts, and ``duplicateCorrelation`` for subjects.

    Parameters
    ----------
    data
        Counts, linear values or logs, with a sample sheet. For scanner files, use
        `exprlab.study.find_differences`.

    Examples
    --------
    >>> import exprlab
    >>> from exprlab.simulate.diff import diff_data
    >>> result = exprlab.differential.compare(diff_data(n_genes=300).data, group="group")
    >>> list(result.by_comparison())
    ['treated vs control']
    """
    return analyse(as_table(data), DiffOptions.of(locals()))


def analyse(data: Expression | Spots, options: DiffOptions) -> Differences:
    """Prepare a table or scanner files, and test each gene."""
    formula = None
    if options.formula is not None:
        table = spot_table(data, data.flags) if isinstance(data, Spots) else data
        formula = parse_formula(options.formula, table, options.group)
    question = _question(data, options, formula)
    require_groups(data, question.group)
    if isinstance(data, Spots) and options.between == "anova" and question.group is None:
        options = replace(options, dye_effect=True)  # That model leaves the dye in the ratios.
    needs = Needs(
        question=question,
        between=options.between,
        arrays=NormalizeOptions.of(options.keywords()),
        as_limma=options.method == "limma",
    )
    ready = prepare(data, needs)

    def tested(design: Design) -> Differences:
        return _moderated_tests(ready, build_model(ready.data, design, options, formula), options)

    result, design = tested(ready.design), ready.design
    if options.gene_sets is not None:
        from exprlab.differential.gene_sets import changed_sets

        model = build_model(ready.data, design, options, formula)
        sets = changed_sets(ready, model, result.shifts, options.gene_sets)
        record = result.provenance.merge(sets.provenance)
        result = replace(result, gene_sets=sets, provenance=record)
    rivals = [name for name in design.rivals if design.separates(name)][:_MAX_RIVALS]
    found = (_without_and_with(name, result, design, tested) for name in rivals)
    alerts = (*result.provenance.alerts, *filter(None, found))
    return replace(result, provenance=replace(result.provenance, alerts=alerts))


def _question(data: Expression | Spots, options: DiffOptions, formula: Formula | None) -> Question:
    named = bool(options.contrasts) or options.baseline is not None
    question = Question(
        group=options.group,
        baseline=options.baseline,
        slopes="none" if named else "unreplicated",
        covariates=options.covariates,
        pair=options.pair,
        subject=options.subject,
        max_groups=MAX_GROUPS,
        signed=not options.contrasts,
    )
    if formula is None:
        return question
    # The baseline belongs to the first column, so that is the one that has such a level.
    sheet, wanted = data.targets if isinstance(data, Spots) else data.samples, options.baseline

    def lacks_baseline(name: str) -> bool:
        return level_name(wanted).casefold() not in set(level_names(sheet[name]).str.casefold())

    first, *crossed = sorted(formula.tested, key=lacks_baseline)
    covariates = [*formula.covariates, *options.covariates]
    return replace(question, group=first, crossed=crossed, slopes="all", covariates=covariates)


def _without_and_with(
    name: str, result: Differences, design: Design, tested: Callable[[Design], Differences]
) -> str:
    """Give the counts both ways, if allowing for a column that follows the groups changes them."""
    columns = {**design.columns, name: replace(design.columns[name], role="covariate")}
    try:
        adjusted = tested(replace(design, columns=columns))
    except InputError:  # The samples are too few to fit it.
        return ""
    before, after = (r.summary()["n_significant"] for r in (result, adjusted))
    if abs(before - after) <= _NOTABLE_CHANGE * max(before, after, 10):
        return ""
    given = result.provenance.parameters["covariates"]
    return (
        f"'{name}' goes with the groups and changes the answer: {before:,} genes differ without "
        f"it, as reported here, and {after:,} once it is allowed for. If it is no consequence of "
        f"the groups, add {flag('covariates', [*given, name])}."
    )


def _moderated_tests(ready: Prepared, model: Model, options: DiffOptions) -> Differences:
    data, levels, precision = ready.data, ready.levels, ready.precision(model.matrix)
    linear = LinearModel(
        design=model.matrix,
        contrasts=model.contrasts,
        groups=ready.design.labels,
        weights=precision.weights,
        subjects=model.subjects,
    )
    fits = fit_and_moderate(
        data.matrix,
        linear,
        levels=levels,
        usable=ready.usable,
        adaptive=options.method == "auto",
        centre=ready.centre(options.between),
        trend=options.trend,
    )
    fit, moderated = fits.fit, fits.moderated
    if median(fit.variance[ready.usable & (fit.df > 0)]) < ROUNDING:
        raise InputError(
            "The replicates of most genes are identical, so their noise cannot be estimated. "
            "Check that no sample was copied, and that the values were not rounded too far."
        )
    tests = [fits.test(k, min_change=options.min_change) for k in range(len(model.comparisons))]
    overall = _overall(fits, tests, options.min_change)
    if overall["p_value"].isna().all():
        raise InputError(
            "No gene can be tested: each is constant, lacks values in a group, or has no "
            "variation among replicates. Check the table and the groups."
        )
    steps = [*model.steps, *_steps(ready, model, fits, options.min_change)]
    if len(tests) > 1 and (linear.weights is not None or np.isnan(data.matrix).any()):
        overall["f_limma"] = _limma_f(np.column_stack([test.statistic for test in tests]), model)
        steps.append(
            "F tests allow for each gene's own gaps and weights. limma approximates them from "
            "the complete design; overall.tsv has that value too, as f_limma."
        )
    parts = [
        _finished(_comparison(test, estimate, name, levels), ready, options.fdr)
        for test, estimate, name in zip(tests, fit.estimates.T, model.comparisons, strict=True)
    ]
    variances = {
        "gene": data.values.index,
        "residual_sd": np.sqrt(np.where(moderated.variance > 0, fit.variance, np.nan)),
        "df": fit.df,
        "prior_sd": np.sqrt(moderated.prior_variance),
    }
    warnings = [] if ready.normalization else _shift_warnings(parts)
    record = data.provenance.add(steps=steps, warnings=warnings)
    count_trend = {name: getattr(precision, name) for name in ("log_count", "root_sd", "trend")}
    return Differences(
        data=data,
        table=pd.concat(parts, ignore_index=True),
        overall=_finished(overall, ready, options.fdr),
        variances=pd.DataFrame(variances),
        prior_df=moderated.prior_df,
        correlation=fits.correlation,
        count_trend=pd.DataFrame(count_trend),
        normalization=ready.normalization,
        labels=model.labels,
        model=linear,
        shifts=fits.shifts,
        n_hidden_factors=0 if fits.factors is None else fits.factors.count,
        trended=fits.trend is not None,
        provenance=record.with_options(options, baseline=model.baseline),
    )


def _steps(ready: Prepared, model: Model, fits: GeneFits, min_change: float) -> list[str]:
    """Say what the test learnt from the genes, and what it did about it."""
    steps = []
    if ready.library_sizes is not None:
        steps.append("Each value was weighted by the precision expected of its count (voom).")
    if fits.correlation is not None:
        steps.append(
            f"Samples of one '{ready.design.subject}' were not taken as independent: all genes "
            f"share a correlation of {fits.correlation:.2f} between them (Smyth et al. 2005). A "
            "gene that it does not suit was tested by its own variance between or within subjects."
        )
    if fits.shifts.any():
        shifts = zip(model.comparisons, np.median(fits.shifts, axis=0), strict=True)
        listed = preview(f"{shift:+.2g} in {name}" for name, shift in shifts if shift)
        steps.append(
            "Fold changes are measured from the largest cluster of genes, which was taken to be "
            f"unchanged: {listed} ({flag('between', 'none')} leaves them as measured)."
        )
    steps += fits.describe_noise(ready.design.levels)
    if min_change:
        steps.append(f"P-values are for a log2 fold change beyond ±{min_change:g}.")
    return steps


def _shift_warnings(parts: list[pd.DataFrame]) -> list[str]:
    """Warn if the typical gene, at some level of expression, seems to change."""
    shifted = []
    for part in parts:
        t = part.dropna(subset="t").sort_values("mean_expression")["t"].to_numpy()
        bands = np.array_split(t, _BANDS) if len(t) >= MIN_GENES else []
        if any(abs(band.clip(-3, 3).mean()) > _DOUBTFUL_T for band in bands):
            shifted.append(part["comparison"].iloc[0])
    warning = (
        f"In {preview(shifted)}, most genes of like expression move the same way. Unless that is "
        f"expected, the samples need normalizing: add {flag('between', 'cyclic-loess')}."
    )
    return [warning] if shifted else []


def _comparison(test: Test, estimate: Floats, name: str, levels: Floats) -> pd.DataFrame:
    estimate = np.where(np.isnan(test.statistic), np.nan, estimate)
    columns = {
        "log2_fold_change": estimate,
        "t": test.statistic,
        "p_value": test.p_value,
        "lower": estimate - test.margin,
        "upper": estimate + test.margin,
        "df": test.df,
        "comparison": name,
        "mean_expression": levels,
        "adjusted_log2_fold_change": test.adjusted_estimate,
        "adjusted_t": test.adjusted_statistic,
    }
    return pd.DataFrame({key: column for key, column in columns.items() if column is not None})


def _overall(fits: GeneFits, tests: list[Test], min_change: float) -> pd.DataFrame:
    """Test all comparisons together: by F or, against a least change, by Bonferroni's bound."""
    if len(tests) == 1:
        return pd.DataFrame({"f": tests[0].statistic ** 2, "p_value": tests[0].p_value})
    joint = fits.test()
    least = np.minimum(len(tests) * np.fmin.reduce([test.p_value for test in tests]), 1)
    return pd.DataFrame({"f": joint.statistic, "p_value": least if min_change else joint.p_value})


def _limma_f(t: Floats, model: Model) -> Floats:
    """Combine t statistics as if they were correlated as in a design without gaps or weights."""
    of_samples = model.contrasts @ np.linalg.pinv(model.matrix)
    of_samples /= np.linalg.norm(of_samples, axis=1, keepdims=True)
    sizes, axes = np.linalg.eigh(of_samples @ of_samples.T)
    kept = sizes > 1e-8 * sizes.max()
    f: Floats = (np.square(t @ axes[:, kept]) / sizes[kept]).mean(axis=1)
    return f


def _finished(tests: pd.DataFrame, ready: Prepared, fdr: Correction) -> pd.DataFrame:
    """Put the genes first, q and the status after the p-value, and the annotation last."""
    p_values, status = tests["p_value"].to_numpy(), ready.status
    tests.insert(0, "gene", ready.data.values.index)
    after = list(tests).index("p_value") + 1
    tests.insert(after, "status", np.where((status == OK) & np.isnan(p_values), TOO_FEW, status))
    tests.insert(after, "q_value", adjust(p_values, fdr))
    notes = ready.data.genes.reset_index(drop=True)
    notes = notes.rename(columns={name: f"input_{name}" for name in tests})
    return pd.concat([tests, notes], axis=1)
