"""The rank spectrum and its g test (Ahdesmäki et al. 2005)."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.jit import vector_kernel
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.ranks import mid_ranks
from exprlab._stats.timecourse import average_replicates
from exprlab.rhythm.course import Course, Outcome, gene_blocks
from exprlab.rhythm.null import permutation_p_values
from exprlab.rhythm.periodogram import allowed_periods, g_statistic, require_grid, spectrum_table

_MAX_TIED_SHARE = 0.2
"""A convention: a gene with more ties is unlike the shared null, so its own values are permuted."""
_MOST_RERANKED = 200
"""Times. Ranking anew at each lag takes their square for every draw, and matters less and less."""

Singles = NDArray[np.float32]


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
    statistic, own = partial(_g, allowed), series[permuted]
    p_value[permuted] = permutation_p_values(
        own, statistic, limit=draws, seed=seed, scores=_centred_ranks(own)
    )
    if not permuted.all():
        sizes = [
            block.stop - block.start
            for block in blocks(draws, 10_000_000 // (n * min(n, _MOST_RERANKED)))
        ]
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
    return _spectra(_centred_ranks(series))


def _centred_ranks(series: Floats) -> Floats:
    """Count the values below each, less those above it."""
    ranks: Floats = 2 * mid_ranks(series) - (~np.isnan(series)).sum(axis=1, keepdims=True) - 1
    return ranks


def _spectra(ranks: Floats) -> Floats:
    n, gaps = ranks.shape[1], np.isnan(ranks)
    if n > _MOST_RERANKED:  # The autocorrelations of one ranking transform to its periodogram.
        filled = np.where(gaps, 0, ranks)
        scales = (1 - gaps.mean(axis=1)) / np.maximum(np.einsum("gn,gn->g", filled, filled), 1)
        return np.asarray(np.abs(np.fft.rfft(filled, 2 * n)[:, :n]) ** 2 * scales[:, None])
    correlations = np.zeros(ranks.shape)
    # Single precision holds these whole numbers, and their sums of squares, exactly.
    scratch = np.empty((4, n), np.float32)
    _rank_autocorrelations(
        ranks.astype(np.float32, "C"), scratch, np.empty(n, np.int64), correlations
    )
    correlations[:, 0] /= 2
    return np.asarray(2 * np.abs(np.fft.rfft(correlations, 2 * n)[:, :n].real))


def _g(allowed: Ints, ranks: Floats) -> Floats:
    return g_statistic(_spectra(ranks)[:, 1:], allowed)


def _null_g(allowed: Ints, sampled: Bools, count: int, rng: np.random.Generator) -> Floats:
    noise = np.where(sampled, rng.random((count, len(sampled))), np.nan)
    return _g(allowed, _centred_ranks(noise))


@vector_kernel
def _rank_autocorrelations(ranks: Singles, scratch: Singles, gaps: Ints, out: Floats) -> None:
    """Each lag takes a value off the end of the early ranks, and off the start of the late ones."""
    n, zero = ranks.shape[1], np.float32(0)
    early, late, a, b = scratch[0], scratch[1], scratch[2], scratch[3]
    for gene in range(len(ranks)):
        row, n_gaps = ranks[gene], 0
        for i in range(n):
            early[i] = late[i] = row[i]
            gaps[n_gaps] = i
            n_gaps += np.isnan(row[i])
        for lag in range(n - 1):
            size, later, of_later = n - lag, row[lag:], late[lag:]
            for i in range(size):
                a[i], b[i] = early[i], of_later[i]
            for k in range(n_gaps):  # A gap takes its partner out too.
                if gaps[k] >= lag:
                    _drop(row[gaps[k] - lag], row, a, size)
                if gaps[k] < size:
                    _drop(later[gaps[k]], later, b, size)
            pairs = cross = early_sum = late_sum = zero
            for i in range(size):
                paired = a[i] == a[i] and b[i] == b[i]
                x, y = a[i] if paired else zero, b[i] if paired else zero
                pairs, cross = pairs + np.float32(paired), cross + x * y
                early_sum, late_sum = early_sum + x * x, late_sum + y * y
            if early_sum > 0 and late_sum > 0:
                out[gene, lag] = pairs / n * cross / np.sqrt(1.0 * early_sum * late_sum)
            _drop(row[size - 1], row, early, size)
            _drop(later[0], later, of_later, size)


@vector_kernel
def _drop(value: np.float32, row: Singles, ranks: Singles, size: int) -> None:
    for i in range(size):
        ranks[i] += np.float32(row[i] < value) - np.float32(row[i] > value)
