"""JTK_CYCLE (Hughes, Hogenesch and Kornacker 2010): Kendall's S against cosine templates."""

from functools import lru_cache

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.rhythm.course import Course, Outcome, log_score
from exprlab.rhythm.periodogram import allowed_periods, require_grid

_ROUNDED_PI = 3.1416
"""As published: with the exact value, mirrored points of a template would tie."""
_MAX_TEMPLATE_CELLS = 200_000_000


def jtk_test(course: Course) -> Outcome:
    """Test whole numbers of steps as periods, as MetaCycle's ``meta2d(cycMethod="JTK")``."""
    positions, step = require_grid(course.times, "jtk")
    whole = np.arange(2, 2 * positions.max() + 4)
    lengths = whole[allowed_periods(whole * step, course.period)]
    length = np.repeat(lengths, lengths)
    lag = np.concatenate([np.arange(count) for count in lengths])
    first, second = np.nonzero(positions[:, None] < positions)
    if len(first) * len(lag) > _MAX_TEMPLATE_CELLS:
        raise InputError(
            f"{flag('method', 'jtk')} would compare {len(first):,} pairs of samples with "
            f"{len(lag):,} templates. Narrow {flag('period')}, or use the robust method."
        )
    templates = np.cos(_ROUNDED_PI * (2 * positions[:, None] + lag) / length)
    order = np.sign(templates[first] - templates[second]).astype(np.float32)
    items = [course.values[b] for b in blocks(len(course.values), 2_000_000 // len(first))]
    shared = (positions, templates, order, length, lag)
    p_value, period, peak, amplitude = np.hstack(
        run_tasks(_test_block, items, shared=shared, label="Testing genes")
    )
    columns = {"jtk_lag": peak * step, "jtk_amplitude": amplitude}
    return Outcome(np.minimum(p_value, 1), period * step, log_score(p_value), columns)


def _test_block(
    positions: Ints, templates: Floats, order: np.ndarray, length: Ints, lag: Ints, values: Floats
) -> Floats:
    first, second = np.nonzero(positions[:, None] < positions)
    signs = np.nan_to_num(np.sign(values[:, first] - values[:, second])).astype(np.float32)
    statistics = (signs @ order).astype(np.int64)
    results = np.empty((4, len(values)))
    for gene, (row, kendall) in enumerate(zip(values, statistics, strict=True)):
        sizes = np.bincount(positions[~np.isnan(row)])
        tail = _upper_tail(tuple(sorted(sizes[sizes > 0].tolist())))
        largest = np.abs(kendall).max()
        doubled = largest + len(tail) - 1
        p_value = len(lag) * (tail[doubled // 2] + tail[(doubled + 1) // 2])

        # Of the templates with the least p, capped at 1, the one of largest amplitude is reported.
        tied = np.flatnonzero((np.abs(kendall) == largest) | (p_value >= 1))
        direction = np.where(kendall[tied] < 0, -1, 1)
        signed = direction[:, None] * np.sign(templates.T[tied])
        amplitudes = np.concatenate(
            [
                _amplitudes(row, positions, signed[length[tied] == k], k)
                for k in np.unique(length[tied])
            ]
        )
        choice = int(np.argmax(amplitudes))
        steps, shift = length[tied[choice]], lag[tied[choice]]
        peak = (steps + (1 - direction[choice]) * steps / 4 - shift / 2) % steps
        results[:, gene] = p_value, steps, peak, max(amplitudes[choice], 0)
    return results


def _amplitudes(row: Floats, positions: Ints, signs: Floats, length: int) -> Floats:
    """Estimate the amplitude from the whole cycles of a series, by the signs of each template."""
    n_times = positions.max() + 1
    used = (positions < (n_times // length * length or n_times)) & ~np.isnan(row)
    if not used.any():
        return np.zeros(len(signs))
    centred = row[used] - _hodges_lehmann(row[None, used])
    return _hodges_lehmann(np.sqrt(2) * centred * signs[:, used])


def _hodges_lehmann(rows: Floats) -> Floats:
    first, second = np.nonzero(np.tri(rows.shape[1], dtype=bool))
    sums = np.sort(rows[:, first] + rows[:, second], axis=1)
    return (sums[:, (len(first) - 1) // 2] + sums[:, len(first) // 2]) / 4


@lru_cache(maxsize=1024)
def _upper_tail(sizes: tuple[int, ...]) -> Floats:
    """Return Pr(J ≥ j) under the exact Jonckheere–Terpstra null for these group sizes."""
    mass, before = np.ones(1), 0
    for size in sizes:
        for i in range(1, size + 1):
            mass = _add_observation(mass, before, i)
        before += size
    tail: Floats = np.cumsum(mass[::-1])[::-1]
    return tail


def _add_observation(mass: Floats, before: int, i: int) -> Floats:
    """Multiply the generating function by (1 - x^(before + i)) / (1 - x^i)."""
    total = len(mass) + before
    product = np.zeros(-(-(total + i) // i) * i)
    product[: len(mass)] = mass
    product[before + i : total + i] -= mass
    quotient = product.reshape(-1, i).cumsum(axis=0).ravel()
    # The upper half suffers cancellation, but it mirrors the lower half.
    mirrored = np.concatenate([quotient[: (total + 1) // 2], quotient[: total // 2][::-1]])
    result: Floats = mirrored / mirrored.sum()
    return result
