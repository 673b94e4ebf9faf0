"""Moderated t and F tests (Smyth 2004)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtr, stdtrit

from exprlab._data.choices import Correction
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError
from exprlab._stats.averages import median, row_means
from exprlab._stats.fdr import adjust
from exprlab._stats.linear import LinearFit, fit_genes
from exprlab._stats.moderation import Moderated, moderate, spline_trend
from exprlab._stats.precision import precision_weights
from exprlab.differential.design import Design, build_design, grouped_samples
from exprlab.differential.result import Differences
from exprlab.normalize.scales import LOW_COUNTS, Logged, to_log2

Statuses = NDArray[np.str_]

TOO_FEW = "too few values"
CONSTANT = "constant"
_ROUNDING = 1e-20


def compare(
    data: ExpressionLike,
    /,
    *,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    pair: str | None = None,
    contrasts: Sequence[str] | str = (),
    dye_effect: bool = False,
    trend: bool = False,
    fdr: Correction = "bh",
) -> Differences:
    """Test each gene of counts or of a normalized table for differences between groups.

    Samples are taken to be independent, given the covariates and pairs, and each gene to have
    one variance in all groups. In R this is limma's ``lmFit``, ``contrasts.fit`` and ``eBayes``;
    for counts, after edgeR's ``calcNormFactors`` and ``voom``. For raw arrays, use
    `exprlab.study.find_differences`, which normalizes first.

    Parameters
    ----------
    data
        Counts, linear values or logs, with facts about the samples.
    group
        The fact that names each sample's group. Leave it out for two-colour log-ratios, whose
        facts ``cy3`` and ``cy5`` name the samples on each array.
    baseline
        The group that the others are compared with. By default, one with a name like
        ``control``, or else the first in natural order.
    covariates
        Facts to adjust for.
    pair
        The fact that names the subject or block within which samples are compared.
    contrasts
        Comparisons such as ``"B - A"`` or ``"(B + C)/2 - A"``, in place of those with a baseline.
    dye_effect
        For two colours, also fit each gene's preference for one dye.
    trend
        Let the prior variance depend on the level of expression.
    fdr
        The correction for many tests, applied within each comparison.

    Examples
    --------
    >>> import exprlab
    >>> from exprlab.simulate.diff import diff_data
    >>> result = exprlab.differential.compare(diff_data(n_genes=300).data, group="group")
    >>> list(result.by_comparison())
    ['treated vs control']
    """
    table = grouped_samples(as_table(data), group)
    design = build_design(
        table,
        group=group,
        baseline=baseline,
        covariates=covariates,
        pair=pair,
        contrasts=contrasts,
        dye_effect=dye_effect,
    )
    logged = to_log2(table, min_samples=design.smallest_group)
    return moderated_tests(logged, design, trend=trend, fdr=fdr)


def moderated_tests(
    logged: Logged,
    design: Design,
    *,
    trend: bool,
    fdr: Correction,
    weights: Floats | None = None,
    levels: Floats | None = None,
    unnormalized: Floats | None = None,
) -> Differences:
    """Fit and test log2 values. Counts bring their own weights.

    ``levels`` replaces the genes' means, which say nothing of brightness in log-ratios.
    ``unnormalized`` shows which genes were empty or constant before their values were changed.
    """
    data, values = logged.data, logged.data.matrix
    steps = list(design.steps)
    count_trend = pd.DataFrame(columns=["log_count", "root_sd", "trend"], dtype=float)
    if logged.library_sizes is not None:
        precision = precision_weights(
            values, design.matrix, logged.library_sizes, expressed=logged.expressed
        )
        weights = precision.weights
        count_trend = pd.DataFrame({name: getattr(precision, name) for name in count_trend})
        steps.append("Each value was weighted by the precision expected of its count (voom).")
    fit = fit_genes(values, design.matrix, weights=weights, contrasts=design.contrasts)
    status = _status(values if unnormalized is None else unnormalized, logged.expressed)
    usable = status == "ok"
    levels = row_means(values) if levels is None else levels
    df = np.where(usable, fit.df, 0)
    if median(fit.variance[df > 0]) < _ROUNDING:
        raise InputError(
            "The replicates of most genes are identical, so their noise cannot be estimated. "
            "Check that no sample was copied, and that the values were not rounded too far."
        )
    spline = spline_trend(levels, df > 0) if trend else None
    moderated = moderate(np.where(usable, fit.variance, np.nan), df, trend=spline)
    usable &= moderated.variance > 0
    variance = np.where(usable, moderated.variance, np.nan)
    overall = _f_tests(data, fit, variance, moderated.df, status, fdr)
    if overall["p_value"].isna().all():
        raise InputError(
            "No gene can be tested: each is constant, lacks values in a group, or has no "
            "variation among replicates. Check the table and the groups."
        )
    gapped = weights is not None or bool(np.isnan(values).any())
    if gapped and len(design.comparisons) > 1:
        t = fit.estimates / np.sqrt(fit.unscaled_variance * variance[:, None])
        overall.insert(overall.columns.get_loc("status") + 1, "f_limma", _limma_f(t, design))
        steps.append(
            "F tests allow for each gene's own gaps and weights. limma approximates them from "
            "the complete design; overall.tsv has that value too, as f_limma."
        )
    parts = [
        _t_tests(data, fit.estimates[:, k], fit.unscaled_variance[:, k] * variance, moderated, fdr)
        .assign(comparison=name, mean_expression=levels)
        .pipe(_finished, data, status)
        for k, name in enumerate(design.comparisons)
    ]
    variances = {
        "gene": data.values.index,
        "residual_sd": np.sqrt(np.where(usable, fit.variance, np.nan)),
        "df": fit.df,
        "prior_sd": np.sqrt(moderated.prior_variance),
    }
    parameters = {**design.parameters, "trend": trend, "fdr": fdr}
    return Differences(
        data=data,
        table=pd.concat(parts, ignore_index=True),
        overall=overall,
        variances=pd.DataFrame(variances),
        prior_df=moderated.prior_df,
        count_trend=count_trend,
        labels=design.labels,
        provenance=data.provenance.add(steps=steps, parameters=parameters),
    )


def _status(values: Floats, expressed: Bools) -> Statuses:
    constant = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    few = np.isfinite(values).sum(axis=1) < 2
    return np.select([~expressed, few, constant], [LOW_COUNTS, TOO_FEW, CONSTANT], "ok")


def _t_tests(
    data: Expression, estimate: Floats, variance: Floats, moderated: Moderated, fdr: Correction
) -> pd.DataFrame:
    error = np.sqrt(variance)
    estimate, df = (np.where(np.isnan(error), np.nan, x) for x in (estimate, moderated.df))
    p_values = 2 * stdtr(df, -np.abs(estimate / error))
    distinct, which = np.unique(df, return_inverse=True)
    margin = stdtrit(distinct, 0.975)[which] * error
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
    data: Expression,
    fit: LinearFit,
    variance: Floats,
    df: Floats,
    status: Statuses,
    fdr: Correction,
) -> pd.DataFrame:
    f = fit.joint_ss / np.where(fit.joint_df > 0, fit.joint_df, np.nan) / variance
    p_values = fdtrc(fit.joint_df, df, f)
    columns = {"gene": data.values.index, "f": f, "p_value": p_values}
    return _finished(pd.DataFrame(columns).assign(q_value=adjust(p_values, fdr)), data, status)


def _limma_f(t: Floats, design: Design) -> Floats:
    """Combine t statistics as if they were correlated as in a design without gaps or weights."""
    of_samples = design.contrasts @ np.linalg.pinv(design.matrix)
    of_samples /= np.linalg.norm(of_samples, axis=1, keepdims=True)
    sizes, axes = np.linalg.eigh(of_samples @ of_samples.T)
    kept = sizes > 1e-8 * sizes.max()
    f: Floats = (np.square(t @ axes[:, kept]) / sizes[kept]).mean(axis=1)
    return f


def _finished(tests: pd.DataFrame, data: Expression, status: Statuses) -> pd.DataFrame:
    """Put the status after the q-value, and the annotation last."""
    untested = (status == "ok") & tests["p_value"].isna().to_numpy()
    tests.insert(
        tests.columns.get_loc("q_value") + 1, "status", np.where(untested, TOO_FEW, status)
    )
    notes = data.genes.reset_index(drop=True)
    notes = notes.rename(columns={name: f"input_{name}" for name in tests})
    return pd.concat([tests, notes], axis=1)
