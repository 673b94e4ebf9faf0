"""The whole wavelet analysis of a table."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.harmonic import waves
from exprlab._stats.period import beats_chance, estimate_period, scan_periods, shuffled_series
from exprlab.normalize.options import Between
from exprlab.wavelet import modwt
from exprlab.wavelet.comparison import compare_curves
from exprlab.wavelet.modwt import choose_levels, find_filter
from exprlab.wavelet.options import Boundary, Interval, Null, Threshold, WaveletOptions
from exprlab.wavelet.result import Transform, WaveletAnalysis
from exprlab.wavelet.series import Series, fill_gaps, make_series
from exprlab.wavelet.shrinkage import Shrinkage
from exprlab.wavelet.steps import find_row, map_row, take_apart
from exprlab.wavelet.variance import rank_genes, variance_table


@documented_by(WaveletOptions)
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
    baseline: str | float | None = None,
    subject: str | None = None,
    null: Null = "simulation",
    between: Between | None = None,
    seed: int = 0,
) -> WaveletAnalysis:
    """Split each gene's time course by scale, denoise it, and compare groups of curves.

    The maximal-overlap transform splits a series into octaves of period, and their variances add
    up to its own (Percival 1995). Uneven times are taken in order, without interpolation. Values
    are normalized and taken to the log2 scale, and replicates are averaged.
    The transform, variance and universal thresholds are those of R's ``waveslim``.

    Parameters
    ----------
    data
        A time course.

    Examples
    --------
    >>> from exprlab.simulate.wavelet import wavelet_data
    >>> result = analyse(wavelet_data(n_genes=60).data, group="group", period=60)
    >>> result.cycle_level, result.anova.groups
    (3, ['control', 'treated'])
    """
    options = WaveletOptions.of(locals())
    bank, series = find_filter(filter), make_series(data, options)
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
    provenance, anova = series.data.provenance, None
    if group is not None:
        anova, remarks = compare_curves(series, shrinkage, null=null, seed=seed)
        provenance, baseline = provenance.merge(remarks), anova.groups[0]
    if n_filled := int(ranking["n_filled"].sum()):
        step = (
            f"{n_filled:,} missing values were interpolated for denoising, the components and the "
            "scalogram, and are listed in filled.tsv. Variances use measured values only."
        )
        provenance = provenance.add(steps=[step])
    return WaveletAnalysis(
        provenance=provenance.with_options(
            options, filter=bank.name, levels=levels, baseline=baseline
        ),
        normalization=series.ready.normalization,
        anova=anova,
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
    elif (level := _level_of(period, series)) > levels:
        warnings.append(
            f"A period of {period:.3g} belongs to level {level}, but the analysis stops at level "
            f"{levels}, so genes are ranked there."
        )
    noted = series.data.noted(steps=steps, warnings=warnings)
    return replace(series, data=noted), period, min(level, levels)


def _level_of(period: float, series: Series) -> int:
    if series.even:
        return int(math.log2(period / series.step) + 1e-9)
    # Where steps differ, a wave spreads over levels: take the one that gets most of it.
    haar = find_filter("haar")
    levels = haar.deepest_level(len(series.times))
    parts = modwt.forward(waves(series.times, period).T, haar, levels)[:-1]
    power = [np.mean(part[:, haar.wrapped(j) :] ** 2) for j, part in enumerate(parts, start=1)]
    return int(np.argmax(power)) + 1


def _shared_period(series: Series) -> float | None:
    values = series.values[series.usable]
    try:
        scan = estimate_period(values, series.times).scan
    except InputError:  # The ranking can do without.
        return None
    assert scan is not None
    chance = scan_periods(shuffled_series(values), series.times, scan.periods).explained.max()
    return scan.best if beats_chance(scan.explained.max(), chance) else None
