"""The rank spectrum and its g test (Ahdesmäki et al. 2005)."""

from functools import partial

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.jit import kernel
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.timecourse import average_replicates
from exprlab.rhythm.course import Course, Outcome, gene_blocks
from exprlab.rhythm.null import permutation_p_values
from exprlab.rhythm.periodogram import allowed_periods, g_statistic, require_grid, spectrum_table

_MAX_TIED_SHARE = 0.2
"""A convention: a gene with more ties is unlike the shared null, so its own values are permuted."""


def spectrum_test(course: Course, *, permute_all: bool, draws: int, seed: int) -> Outcome:
    """Test with one simulated null, or by permuting each gene. Replicates are averaged.

    The simulated null does not hold for genes with gaps or many ties, so they are always permuted.
    """
    positions, step = require_grid(course.times, "spectrum")
    series = average_replicates(course.values, positions)
    n = series.shape[1]
    spectra = np.vstack(run_tasks(rank_spectra, gene_blocks(series), label="Rank spectra"))
    frequencies = np.arange(n) / (2 * n * step)
    allowed = allowed_periods(1 / frequencies[1:], course.period)
    g = g_statistic(spectra[:, 1:], allowed)

    sampled = np.isin(np.arange(n), positions)
    tied = (np.diff(np.sort(series, axis=1)) == 0).sum(axis=1) > _MAX_TIED_SHARE * sampled.sum()
    permuted = tied | np.isnan(series[:, sampled]).any(axis=1) | permute_all
    p_value = np.empty(len(series))
    statistic = partial(_g, allowed)
    p_value[permuted] = permutation_p_values(series[permuted], statistic, limit=draws, seed=seed)
    if not permuted.all():
        sizes = [block.stop - block.start for block in blocks(draws, 10_000_000 // n**2)]
        parts = run_tasks(
            _null_g, sizes, shared=(allowed, sampled), seed=seed, label="Simulating the null"
        )
        below = np.searchsorted(np.sort(np.concatenate(parts)), g[~permuted] * (1 - 1e-9))
        p_value[~permuted] = (1 + draws - below) / (draws + 1)
    return Outcome(
        np.where(np.isnan(g), np.nan, p_value),
        1 / frequencies[1 + allowed[spectra[:, 1 + allowed].argmax(axis=1)]],
        score=g,
        columns={"g": g},
        spectrum=spectrum_table(spectra, frequencies),
    )


def rank_spectra(series: Floats) -> Floats:
    """Return the rank spectrum of each row, at frequencies k / 2n for k = 0…n - 1."""
    n = series.shape[1]
    correlations = np.zeros(series.shape)
    _rank_autocorrelations(np.ascontiguousarray(series), np.argsort(series, axis=1), correlations)
    cosines = 2 * np.cos(np.pi * np.outer(np.arange(n), np.arange(n)) / n)
    cosines[0] = 1
    spectra: Floats = np.abs(correlations @ cosines)
    return spectra


def _g(allowed: Ints, series: Floats) -> Floats:
    return g_statistic(rank_spectra(series)[:, 1:], allowed)


def _null_g(allowed: Ints, sampled: Bools, count: int, rng: np.random.Generator) -> Floats:
    return _g(allowed, np.where(sampled, rng.random((count, len(sampled))), np.nan))


@kernel
def _rank_autocorrelations(series: Floats, order: Ints, out: Floats) -> None:
    n = series.shape[1]
    early, late, members = np.empty(n), np.empty(n), np.empty(n, dtype=np.int64)
    for gene in range(len(series)):
        row = series[gene]
        for lag in range(n - 1):
            pairs = _rank_paired(row, order[gene], lag, members, early)
            _rank_paired(row, order[gene], -lag, members, late)
            centre = (pairs + 1) / 2
            cross = early_sum = late_sum = 0.0
            for k in range(pairs):
                a, b = early[members[k] - lag] - centre, late[members[k]] - centre
                cross += a * b
                early_sum += a * a
                late_sum += b * b
            if early_sum > 0 and late_sum > 0:
                out[gene, lag] = pairs / n * cross / np.sqrt(early_sum * late_sum)


@kernel
def _rank_paired(row: Floats, order: Ints, shift: int, members: Ints, ranks: Floats) -> int:
    """Rank the values with a partner ``shift`` away; list them in ``members``, and count them."""
    count = 0
    for i in order:
        if 0 <= i + shift < len(row) and not np.isnan(row[i] + row[i + shift]):
            members[count] = i
            count += 1
    start = 0
    while start < count:
        stop = start + 1
        while stop < count and row[members[stop]] == row[members[start]]:
            stop += 1
        for k in range(start, stop):
            ranks[members[k]] = (start + stop + 1) / 2
        start = stop
    return count
