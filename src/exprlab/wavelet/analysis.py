"""The whole wavelet analysis of a table."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike
from exprlab._runtime.errors import InputError, flag
from exprlab._stats.period import beats_chance, estimate_period, scan_periods, shuffled_series
from exprlab.wavelet import modwt
from exprlab.wavelet.anova import Null
from exprlab.wavelet.comparison import compare_curves
from exprlab.wavelet.curves import replicate_curves
from exprlab.wavelet.decomposition import Transform
from exprlab.wavelet.filters import choose_levels, find_filter
from exprlab.wavelet.result import WaveletAnalysis
from exprlab.wavelet.series import Series, even_series, fill_gaps
from exprlab.wavelet.shrinkage import Boundary, Shrinkage, Threshold
from exprlab.wavelet.steps import find_row, map_row, take_apart
from exprlab.wavelet.variance import Interval, rank_genes, variance_table


def analyse(
    data: ExpressionLike,
    *,
    filter: str = "haar",
    levels: int | None = None,
    period: float | None = None,
    gene: str | None = None,
    threshold: Threshold = "adaptive",
    boundary: Boundary = "mirror",
    interval: Interval = "chi-square",
    confidence: float = 0.95,
    window: tuple[float, float] | None = None,
    allow_gaps: bool = False,
    group: str | None = None,
    baseline: str | None = None,
    subject: str | None = None,
    null: Null = "simulation",
    seed: int = 0,
) -> WaveletAnalysis:
    """Split each gene's time course by scale, denoise it, and compare groups of curves.

    Times must be evenly spaced. Values are taken to the log2 scale, and replicates are averaged.
    The transform, variance and universal thresholds are those of R's ``waveslim``.

    Parameters
    ----------
    data
        A time course.
    filter
        ``haar``, ``d4``, ``d6``, ``d8``, ``d16``, ``la8`` or ``la16``. Longer filters separate
        the levels more sharply, and reach fewer of them.
    levels
        How many; level j covers periods of 2^j to 2^(j+1) steps. By default, all that fit.
    period
        The cycle's length, which picks the level that ranks the genes. By default it is estimated.
    gene
        The gene of the time–period picture. By default, the first of the ranking.
    threshold
        ``adaptive`` shrinks each coefficient by the energy around it. ``hard`` and ``soft`` use
        the universal threshold, which suits long series of a few jumps but flattens fast cycles.
    boundary
        Whether denoising and the components ``mirror`` the ends, or ``wrap`` round them.
    interval, confidence
        The variance's interval: ``chi-square``, or ``gaussian``, which is too narrow for short
        series.
    window
        The first and last time to use.
    allow_gaps
        Treat times that are absent from an even grid as missing values.
    group, baseline
        The sample fact whose groups of replicate curves are compared, and the group that the
        effects are measured from.
    subject
        The sample fact that names each curve. By default ``series``, ``subject`` or ``replicate``.
    null
        ``simulation`` of Gaussian curves, or ``permutation`` of whole curves.
    seed
        For the null.

    Examples
    --------
    >>> from exprlab.simulate.wavelet import wavelet_data
    >>> result = analyse(wavelet_data(n_genes=60).data, group="group", period=60)
    >>> result.cycle_level, result.anova.groups
    (3, ['control', 'treated'])
    """
    if group is None and (baseline is not None or subject is not None or null != "simulation"):
        raise InputError(
            f"{flag('baseline')}, {flag('subject')} and {flag('null')} apply to a comparison: add "
            f"{flag('group')}."
        )
    bank = find_filter(filter)
    several = group is not None
    series = even_series(data, window=window, allow_gaps=allow_gaps, several_courses=several)
    levels = choose_levels(bank, len(series.times), levels)
    shrinkage = Shrinkage(bank, levels, threshold, boundary)
    row = None if gene is None else find_row(series, gene)
    variance = variance_table(series, bank, levels, interval=interval, confidence=confidence)
    series, cycle, cycle_level = _cycle_level(series, variance, levels, period)
    ranking = rank_genes(series, variance, cycle_level)
    if row is None:
        row = int(ranking.index[series.usable[ranking.index]][0])
    parts = take_apart(series, shrinkage)
    whole = Transform(series, bank, modwt.forward(fill_gaps(series.values), bank, levels))
    provenance = series.data.provenance.add(
        parameters={
            "filter": bank.name,
            "levels": levels,
            "period": period,
            "gene": gene,
            "threshold": threshold,
            "boundary": boundary,
            "interval": interval,
            "confidence": confidence,
            "window": window,
            "allow_gaps": allow_gaps,
        }
    )
    if n_filled := int(ranking["n_filled"].sum()):
        step = (
            f"{n_filled:,} missing values were interpolated for denoising, the components and the "
            "scalogram, and are listed in filled.tsv. Variances use measured values only."
        )
        provenance = provenance.add(steps=[step])
    result = WaveletAnalysis(
        provenance=provenance,
        data=series.data,
        series=series,
        shrinkage=shrinkage,
        variance=variance,
        ranking=ranking,
        scalogram=whole.scalogram(),
        denoised=series.frame(parts[0]),
        components=parts[1:],
        period=cycle,
        cycle_level=cycle_level,
        gene=series.data.values.index[row],
        time_period=map_row(series, row),
    )
    return result if group is None else _with_anova(result, group, baseline, subject, null, seed)


def _with_anova(
    result: WaveletAnalysis,
    group: str,
    baseline: str | None,
    subject: str | None,
    null: Null,
    seed: int,
) -> WaveletAnalysis:
    curves = replicate_curves(result.series, group=group, baseline=baseline, subject=subject)
    anova = compare_curves(result.series, curves, result.shrinkage, null=null, seed=seed)
    steps = [
        curves.step,
        f"Effects are measured from {group} '{curves.groups[0]}'. Variance, ranking and denoising "
        f"describe the mean curve of all groups; for one group's, use {flag('where')}.",
    ]
    warnings = []
    if anova.noise_ratio > 1:
        unequal = f"Noise differs up to {anova.noise_ratio:.2g}-fold between groups or times"
        if null == "simulation":
            steps.append(f"{unequal}. Only the wavelet test allowed for that.")
        else:
            warnings.append(
                f"{unequal}. {flag('null')} simulation allows for that; permuting does not."
            )
    if anova.smallest_p > 0.01:
        warnings.append(
            f"Permuting {len(curves.labels)} curves allows no p-value below "
            f"{anova.smallest_p:.2g}. {flag('null')} simulation has no such limit."
        )
    parameters = {"group": group, "baseline": curves.groups[0], "subject": subject, "null": null}
    provenance = result.provenance.add(
        steps=steps, warnings=warnings, parameters=parameters, seed=seed
    )
    return replace(result, anova=anova, provenance=provenance)


def _cycle_level(
    series: Series, variance: pd.DataFrame, levels: int, period: float | None
) -> tuple[Series, float | None, int]:
    """Choose the level that ranks the genes, and put the reason on the series' record."""
    if period is not None and not 2 * series.step <= period < math.inf:
        raise InputError(
            f"{flag('period')} must be at least two steps of the sampling, {2 * series.step:g}, "
            f"and finite, not {period:g}. Is it in the same unit as the times?"
        )
    steps, warnings = [], []
    if period is None and (period := _shared_period(series)) is not None:
        steps.append(f"The most rhythmic genes share a period of about {period:.3g}.")
    if period is None:
        by_level = np.nansum(variance["variance"].to_numpy().reshape(-1, levels), axis=0)
        level = int(by_level.argmax()) + 1
        steps.append(
            f"No shared cycle was found, so genes are ranked at level {level}, where they vary "
            f"most. {flag('period')} chooses another."
        )
    elif (level := int(math.log2(period / series.step) + 1e-9)) > levels:
        warnings.append(
            f"A period of {period:.3g} belongs to level {level}, but the analysis stops at level "
            f"{levels}, so genes are ranked there."
        )
    noted = series.data.noted(steps=steps, warnings=warnings)
    return replace(series, data=noted), period, min(level, levels)


def _shared_period(series: Series) -> float | None:
    values = series.values[series.usable]
    try:
        scan = estimate_period(values, series.times).scan
    except InputError:  # The ranking can do without.
        return None
    assert scan is not None
    chance = scan_periods(shuffled_series(values), series.times, scan.periods).explained.max()
    return scan.best if beats_chance(scan.explained.max(), chance) else None
