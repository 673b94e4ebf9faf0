"""Moderated t and F tests (Smyth 2004)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr, stdtrit

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.spots import Spots
from exprlab._data.status import OK, TOO_FEW, Statuses
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._stats.averages import median
from exprlab._stats.fdr import adjust
from exprlab._stats.linear import LinearFit, fit_genes
from exprlab._stats.mixed import Strata, fit_correlated, shared_correlation, split_strata
from exprlab._stats.moderation import moderate, spline_trend
from exprlab._stats.options import Correction
from exprlab.differential.model import MAX_GROUPS, Model, build_model, require_groups
from exprlab.differential.options import DiffOptions
from exprlab.differential.result import Differences
from exprlab.normalize.options import Between, NormalizeOptions
from exprlab.normalize.tables import MIN_GENES

Noise: TypeAlias = tuple[Floats, Floats]
"""Each gene's variance, and its degrees of freedom."""

_ROUNDING = 1e-20
"""A variance below this is the rounding error of logs that were equal."""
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
    dye_effect: bool = False,
    trend: bool = False,
    fdr: Correction = "bh",
    between: Between | None = None,
) -> Differences:
    """Test each gene of a table for differences between groups.

    Each gene gets a linear model, and its variance is shrunk towards that of all genes, which
    makes the t test reliable with few replicates (Smyth 2004). Counts are weighted by the
    precision that their size predicts (Law et al. 2014). Samples are taken to be independent,
    given the covariates, pairs and subjects, and each gene to have one variance in all groups.
    In R this is limma's ``lmFit``, ``contrasts.fit`` and ``eBayes``, after ``voom`` for counts,
    and ``duplicateCorrelation`` for subjects.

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
    require_groups(data, options.group)
    if isinstance(data, Spots) and options.between == "anova" and options.group is None:
        options = replace(options, dye_effect=True)  # That model leaves the dye in the ratios.
    question = Question(
        group=options.group,
        baseline=options.baseline,
        covariates=options.covariates,
        pair=options.pair,
        subject=options.subject,
        max_groups=MAX_GROUPS,
        signed=not options.contrasts,
    )
    arrays = NormalizeOptions.of(options.keywords())
    ready = prepare(data, Needs(question=question, between=options.between, arrays=arrays))
    result = _moderated_tests(ready, build_model(ready.data, ready.design, options), options)
    rivals = [name for name in ready.design.rivals if ready.design.separates(name)]
    found = (_without_and_with(name, result, ready, options) for name in rivals[:_MAX_RIVALS])
    alerts = (*result.provenance.alerts, *filter(None, found))
    return replace(result, provenance=replace(result.provenance, alerts=alerts))


def _without_and_with(name: str, result: Differences, ready: Prepared, options: DiffOptions) -> str:
    """Give the counts both ways, if allowing for a column that follows the groups changes them."""
    columns = {**ready.design.columns, name: replace(ready.design.columns[name], role="covariate")}
    try:
        model = build_model(ready.data, replace(ready.design, columns=columns), options)
        adjusted = _moderated_tests(ready, model, options)
    except InputError:  # The samples are too few to fit it.
        return ""
    before, after = (r.summary()["n_significant"] for r in (result, adjusted))
    if abs(before - after) <= _NOTABLE_CHANGE * max(before, after, 10):
        return ""
    return (
        f"'{name}' goes with the groups and changes the answer: {before:,} genes differ without "
        f"it, as reported here, and {after:,} once it is allowed for. If it is no consequence of "
        f"the groups, add {flag('covariates', [*options.covariates, name])}."
    )


def _moderated_tests(ready: Prepared, model: Model, options: DiffOptions) -> Differences:
    data, values, status, fdr = ready.data, ready.data.matrix, ready.status, options.fdr
    steps = list(model.steps)
    precision = ready.precision(model.matrix)
    weights = precision.weights
    if ready.library_sizes is not None:
        steps.append("Each value was weighted by the precision expected of its count (voom).")
    fit, correlation, strata = _fit(ready, model, weights)
    if correlation is not None:
        steps.append(
            f"Samples of one '{ready.design.subject}' were not taken as independent: all genes "
            f"share a correlation of {correlation:.2f} between them (Smyth et al. 2005). A gene "
            "that it does not suit was tested by its own variance between or within subjects."
        )
    usable, levels = ready.usable, ready.levels
    df = np.where(usable, fit.df, 0)
    if median(fit.variance[df > 0]) < _ROUNDING:
        raise InputError(
            "The replicates of most genes are identical, so their noise cannot be estimated. "
            "Check that no sample was copied, and that the values were not rounded too far."
        )
    spline = spline_trend(levels, df > 0) if options.trend else None
    moderated = moderate(np.where(usable, fit.variance, np.nan), df, trend=spline)
    usable &= moderated.variance > 0
    variance = np.where(usable, moderated.variance, np.nan)

    def noises(comparisons: slice) -> list[Noise]:
        own = [] if strata is None else [strata.variance(float(strata.shares[comparisons].mean()))]
        return [(variance, moderated.df), *own]

    overall = _f_tests(data, fit, noises(slice(None)), status, fdr)
    if overall["p_value"].isna().all():
        raise InputError(
            "No gene can be tested: each is constant, lacks values in a group, or has no "
            "variation among replicates. Check the table and the groups."
        )
    gapped = weights is not None or bool(np.isnan(values).any())
    if gapped and len(model.comparisons) > 1:
        t = fit.estimates / np.sqrt(fit.unscaled_variance * variance[:, None])
        overall.insert(list(overall).index("status") + 1, "f_limma", _limma_f(t, model))
        steps.append(
            "F tests allow for each gene's own gaps and weights. limma approximates them from "
            "the complete design; overall.tsv has that value too, as f_limma."
        )
    parts = [
        _t_tests(
            data, fit.estimates[:, k], fit.unscaled_variance[:, k], noises(slice(k, k + 1)), fdr
        )
        .assign(comparison=name, mean_expression=levels)
        .pipe(_finished, data, status)
        for k, name in enumerate(model.comparisons)
    ]
    variances = {
        "gene": data.values.index,
        "residual_sd": np.sqrt(np.where(usable, fit.variance, np.nan)),
        "df": fit.df,
        "prior_sd": np.sqrt(moderated.prior_variance),
    }
    warnings = [] if ready.normalization else _shift_warnings(parts)
    record = data.provenance.add(steps=steps, warnings=warnings)
    count_trend = {name: getattr(precision, name) for name in ("log_count", "root_sd", "trend")}
    return Differences(
        data=data,
        table=pd.concat(parts, ignore_index=True),
        overall=overall,
        variances=pd.DataFrame(variances),
        prior_df=moderated.prior_df,
        correlation=correlation,
        count_trend=pd.DataFrame(count_trend),
        normalization=ready.normalization,
        labels=model.labels,
        provenance=record.with_options(options, baseline=model.baseline),
    )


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


def _fit(
    ready: Prepared, model: Model, weights: Floats | None
) -> tuple[LinearFit, float | None, Strata | None]:
    values, design, subjects = ready.data.matrix, model.matrix, model.subjects
    given: dict[str, Any] = {"weights": weights, "contrasts": model.contrasts}
    if subjects is None:
        return fit_genes(values, design, **given), None, None
    rho = shared_correlation(values[ready.usable], design, subjects)
    fit = fit_correlated(values, design, subjects, rho, **given)
    return fit, rho, split_strata(values, fit, design, subjects, rho, usable=ready.usable, **given)


def _t_tests(
    data: Expression, estimate: Floats, unscaled: Floats, noises: list[Noise], fdr: Correction
) -> pd.DataFrame:
    """Give t by the first estimate of noise, and p and the interval by the most cautious."""
    error = np.sqrt(unscaled * noises[0][0])
    estimate, df = (np.where(np.isnan(error), np.nan, x) for x in (estimate, noises[0][1]))
    p_values, margin = np.full((2, len(error)), np.nan)
    for variance, own_df in noises:
        own_error = np.sqrt(unscaled * variance)
        p_values = np.fmax(p_values, 2 * stdtr(own_df, -np.abs(estimate / own_error)))
        distinct, which = np.unique(own_df, return_inverse=True)
        margin = np.fmax(margin, stdtrit(distinct, 0.975)[which] * own_error)
    columns = {
        "gene": data.values.index,
        "log2_fold_change": estimate,
        "t": estimate / error,
        "p_value": p_values,
        "q_value": adjust(p_values, fdr),
        "lower": estimate - margin,
        "upper": estimate + margin,
        "df": df,
    }
    return pd.DataFrame(columns)


def _f_tests(
    data: Expression, fit: LinearFit, noises: list[Noise], status: Statuses, fdr: Correction
) -> pd.DataFrame:
    mean_square = fit.joint_ss / np.where(fit.joint_df > 0, fit.joint_df, np.nan)
    f = mean_square / noises[0][0]
    each = [fdtrc(fit.joint_df, df, mean_square / variance) for variance, df in noises]
    p_values = np.where(np.isnan(f), np.nan, np.fmax.reduce(each))
    columns = {"gene": data.values.index, "f": f, "p_value": p_values}
    return _finished(pd.DataFrame(columns).assign(q_value=adjust(p_values, fdr)), data, status)


def _limma_f(t: Floats, model: Model) -> Floats:
    """Combine t statistics as if they were correlated as in a design without gaps or weights."""
    of_samples = model.contrasts @ np.linalg.pinv(model.matrix)
    of_samples /= np.linalg.norm(of_samples, axis=1, keepdims=True)
    sizes, axes = np.linalg.eigh(of_samples @ of_samples.T)
    kept = sizes > 1e-8 * sizes.max()
    f: Floats = (np.square(t @ axes[:, kept]) / sizes[kept]).mean(axis=1)
    return f


def _finished(tests: pd.DataFrame, data: Expression, status: Statuses) -> pd.DataFrame:
    """Put the status after the q-value, and the annotation last."""
    untested = (status == OK) & tests["p_value"].isna().to_numpy()
    tests.insert(list(tests).index("q_value") + 1, "status", np.where(untested, TOO_FEW, status))
    notes = data.genes.reset_index(drop=True)
    notes = notes.rename(columns={name: f"input_{name}" for name in tests})
    return pd.concat([tests, notes], axis=1)
