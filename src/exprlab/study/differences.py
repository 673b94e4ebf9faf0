"""From raw arrays, counts or a table to tests of each gene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exprlab._data.choices import Background, Between, Correction, Within
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab._stats.averages import row_means
from exprlab.differential.design import build_design, grouped_samples
from exprlab.differential.moderated import moderated_tests
from exprlab.differential.result import Differences
from exprlab.normalize.options import DEFAULT_SPOTS, Plan, SpotOptions
from exprlab.normalize.result import Normalized
from exprlab.normalize.scales import Logged, to_log2
from exprlab.normalize.spots import choose_arrays, normalize_spots, spot_table
from exprlab.normalize.tables import MIN_GENES, default_between, level_gap, normalize_table

_DOUBTFUL_GAP = 0.5
_DOUBTFUL_T = 1.0
_BANDS = 5


def find_differences(
    data: ExpressionLike | Spots,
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
    background: Background | None = None,
    within: Within | None = None,
    between: Between | None = None,
    controls: Sequence[str] | None = None,
    spots: SpotOptions = DEFAULT_SPOTS,
) -> Differences:
    """Normalize what needs it, then test each gene for differences between groups.

    Scanner files, counts and linear values get the defaults of `exprlab.normalize.normalize`, and
    spot or precision weights enter the fit. Logs are tested as they are, unless ``between`` is
    given. In R this is the usual limma analysis, from ``normalizeWithinArrays`` or ``voom`` to
    ``topTable``.

    Parameters
    ----------
    data
        A table with facts about its samples, or what `exprlab.io.read_spots` returns.
    group, baseline, covariates, pair, contrasts, dye_effect, trend, fdr
        As for `exprlab.differential.compare`.
    background, within, between, controls, spots
        As for `exprlab.normalize.normalize`.

    Examples
    --------
    >>> from exprlab.simulate.diff import diff_data
    >>> result = find_differences(diff_data(n_genes=300).data, group="group", covariates=["batch"])
    >>> result.summary()["n_significant"] > 20
    True
    """
    plan = Plan(
        background=background, within=within, between=between, controls=controls, spots=spots
    )
    raw = spot_table(data, data.flags) if isinstance(data, Spots) else as_table(data)
    raw = grouped_samples(raw, group)
    ratios = isinstance(data, Spots) and data.two_colour
    if group is None and isinstance(data, Spots) and not ratios:
        raise InputError(
            "These arrays have one colour. Give --group, a column of the targets file."
        )
    design = build_design(
        raw,
        group=group,
        baseline=baseline,
        covariates=covariates,
        pair=pair,
        contrasts=contrasts,
        dye_effect=dye_effect or (ratios and between == "anova" and group is None),
    )
    if isinstance(data, Spots):
        done = normalize_spots(choose_arrays(data, raw), plan)
    elif plan == Plan() and (logged := comparable_logs(raw)):
        return _with_shifts_noted(moderated_tests(logged, design, trend=trend, fdr=fdr))
    else:
        done = normalize_table(raw, plan, min_samples=design.smallest_group)
    result = moderated_tests(
        Logged(replace(done.data, provenance=done.provenance), done.expressed, done.library_sizes),
        design,
        trend=trend,
        fdr=fdr,
        weights=_spot_weights(done),
        levels=None if done.intensities is None else row_means(done.intensities),
        unnormalized=None if isinstance(data, Spots) or raw.scale == "counts" else raw.matrix,
    )
    return replace(result, normalization=done)


def comparable_logs(data: Expression) -> Logged | None:
    """Return log2 values to test, or None if the table must be normalized first."""
    if data.scale in ("counts", "linear") and default_between(data)[0] != "none":
        return None
    logged = to_log2(data)
    if data.scale == "linear":
        step = f"Samples were not normalized{default_between(data)[1]}."
        return replace(logged, data=logged.data.noted(steps=[step]))
    data = data.noted(steps=["The values are logs, and were tested as they are."])
    if (gap := level_gap(data.matrix)) > _DOUBTFUL_GAP:
        warning = (
            f"Typical genes differ by up to {gap:.2g} in log2 between samples. If the table is "
            "not normalized yet, add --between cyclic-loess."
        )
        data = data.noted(warnings=[warning])
    return replace(logged, data=data)


def _with_shifts_noted(result: Differences) -> Differences:
    """Warn if the typical gene, at some level of expression, seems to change."""
    shifted = []
    for name, part in result.by_comparison().items():
        t = part.dropna(subset="t").sort_values("mean_expression")["t"].to_numpy()
        bands = np.array_split(t, _BANDS) if len(t) >= MIN_GENES else []
        if any(abs(band.clip(-3, 3).mean()) > _DOUBTFUL_T for band in bands):
            shifted.append(name)
    if not shifted:
        return result
    warning = (
        f"In {preview(shifted)}, most genes of like expression move the same way. Unless that is "
        "expected, the samples need normalizing: add --between cyclic-loess."
    )
    return replace(result, provenance=result.provenance.add(warnings=[warning]))


def _spot_weights(done: Normalized) -> Floats | None:
    return None if done.weights is None or done.weights.all() else done.weights
