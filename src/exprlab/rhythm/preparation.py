"""What all genes of a time course have in common, and no gene's test should count as a rhythm."""

from dataclasses import replace

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import flag
from exprlab._stats.averages import column_medians, row_means
from exprlab._stats.harmonic import fit_waves, waves
from exprlab._stats.projection import project_out
from exprlab._stats.ranks import mid_ranks, sample_rows
from exprlab._stats.timecourse import average_replicates
from exprlab.rhythm.course import Course
from exprlab.rhythm.noise import replicate_correlation

_MIN_GENES = 200
"""In a smaller table, most genes might truly cycle together."""
_DOUBTFUL_SHIFT = 1.0
"""A common wave of this many noise variances makes about 12% of flat genes reach p < 0.05."""


def common_wave_warnings(course: Course) -> list[str]:
    """Warn if the level of whole samples rises and falls enough to make flat genes rhythmic."""
    if len(course.values) < _MIN_GENES:
        return []
    times, values = course.times, sample_rows(course.values)
    harmonics = np.ptp(times) / np.arange(1, len(np.unique(times)) / 2)
    periods = harmonics if course.period is None else course.periods
    nuisance = project_out(course.nuisance)
    common = fit_waves(_offsets(values)[None], times, periods, nuisance)
    explained = np.nan_to_num(common.explained[0])
    genes = fit_waves(values, times, periods[[explained.argmax()]], nuisance)
    noise = (genes.rss / np.maximum(genes.df, 1))[:, 0]
    if not explained.max() > _DOUBTFUL_SHIFT * np.median(noise[~np.isnan(noise)]):
        return []
    return [
        "Whole samples rise and fall together, enough to make flat genes look rhythmic. Unless "
        "most genes truly cycle in step, normalize first: exprlab normalize "
        f"{flag('between', 'quantile')}."
    ]


def merge_replicates(course: Course) -> tuple[Course, list[str]]:
    """Average the replicates of each time if they share most of their noise.

    Their ranks then lie side by side whatever their distance, so no test of ranks can weigh them.
    """
    times, which = np.unique(course.times, return_inverse=True)
    if len(times) == len(course.times):
        return course, []
    period = course.typical_period()
    ranks = mid_ranks(sample_rows(course.values))
    correlation = replicate_correlation(ranks, course.times, course.nuisance, period)
    if correlation < 0.5:
        return course, []
    covariates = average_replicates(course.covariates.T, which).T
    merged = replace(
        course, values=average_replicates(course.values, which), times=times, covariates=covariates
    )
    if project_out(np.column_stack([merged.nuisance, waves(times, period)])).df < 1:
        return course, []
    step = (
        "Replicates share most of their noise, as technical replicates do (correlation "
        f"{correlation:.2f} in the typical gene), so they were averaged."
    )
    return merged, [step]


def _offsets(logs: Floats) -> Floats:
    """Return how far each sample lies above the others, for the typical gene."""
    offsets: Floats = np.nan_to_num(column_medians(logs - row_means(logs)[:, None]))
    return offsets
