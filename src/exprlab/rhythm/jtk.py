"""JTK_CYCLE (Hughes, Hogenesch and Kornacker 2010): Kendall's S against cosine templates."""

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.jit import kernel
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.ranks import mid_ranks
from exprlab.rhythm.course import Course, Outcome, log_score
from exprlab.rhythm.jonckheere import lower_tail
from exprlab.rhythm.periodogram import allowed_periods, require_grid

_ROUNDED_PI = 3.1416
"""As published: with the exact value, mirrored points of a template would tie."""
_MAX_TEMPLATE_CELLS = 20_000_000


def jtk_test(course: Course) -> Outcome:
    """Test whole numbers of steps as periods, as MetaCycle's ``meta2d(cycMethod="JTK")``."""
    positions, step = require_grid(course.times, "jtk")
    whole = np.arange(2, 2 * positions.max() + 4)
    lengths = whole[allowed_periods(whole * step, course.period)]
    length = np.repeat(lengths, lengths)
    lag = np.concatenate([np.arange(count) for count in lengths])
    if len(positions) * len(lag) > _MAX_TEMPLATE_CELLS:
        raise InputError(
            f"{flag('method', 'jtk')} would compare {len(positions):,} samples with "
            f"{len(lag):,} templates. Narrow {flag('period')}, or use the robust method."
        )
    templates = np.cos(_ROUNDED_PI * (2 * positions + lag[:, None]) / length[:, None])
    items = [course.values[b] for b in blocks(len(course.values), 2_000_000 // templates.size)]
    shared = (positions, templates > 0, np.argsort(templates, kind="stable"), length, lag)
    p_value, period, peak, amplitude = np.hstack(
        run_tasks(_test_block, items, shared=shared, label="Testing genes")
    )
    columns = {"jtk_lag": peak * step, "jtk_amplitude": amplitude}
    return Outcome(np.minimum(p_value, 1), period * step, log_score(p_value), columns)


def _test_block(
    positions: Ints, above: Bools, orders: Ints, length: Ints, lag: Ints, values: Floats
) -> Floats:
    ranks = np.nan_to_num(mid_ranks(values)).astype(np.int64)
    statistics = np.empty((len(values), len(lag)), dtype=np.int64)
    _kendall(ranks, positions, orders, np.empty(len(positions) + 1, np.int64), statistics)
    largest = np.abs(statistics).max(axis=1)
    p_value = len(lag) * np.array(
        [_p_value(positions[r > 0], s) for r, s in zip(ranks, largest.tolist(), strict=True)]
    )

    # Of the templates with the least p, capped at 1, the one of largest amplitude is reported.
    tied = (np.abs(statistics) == largest[:, None]) | (p_value >= 1)[:, None]
    directions, amplitudes = np.where(statistics < 0, -1, 1), np.full(tied.shape, -np.inf)
    n_times, scratch = positions.max() + 1, np.empty(len(positions))
    for steps in np.unique(length).tolist():
        # Only whole cycles count.
        whole = np.where(positions < (n_times // steps * steps or n_times), values, np.nan)
        ordered, medians = np.sort(whole), np.zeros(len(values))
        counts = np.count_nonzero(~np.isnan(whole), axis=1)
        _hodges_lehmann_rows(ordered, counts, medians)
        centred = np.sqrt(2) * (whole - medians[:, None])
        asked = directions * (tied & (length == steps))
        _amplitudes(centred, np.argsort(np.abs(centred)), counts, above, asked, scratch, amplitudes)
    chosen = np.arange(len(values)), amplitudes.argmax(axis=1)
    period, shift = length[chosen[1]], lag[chosen[1]]
    peak = (period + (1 - directions[chosen]) * period / 4 - shift / 2) % period
    return np.array([p_value, period, peak, np.maximum(amplitudes[chosen], 0)])


def _p_value(positions: Ints, statistic: int) -> float:
    """Return the two-sided p-value of Kendall's S, for values at these positions."""
    counts = np.bincount(positions)
    sizes = tuple(sorted(counts[counts > 0].tolist()))
    doubled = (len(positions) ** 2 - int(counts @ counts)) // 2 - statistic
    return lower_tail(sizes, doubled // 2) + lower_tail(sizes, (doubled + 1) // 2)


@kernel
def _kendall(ranks: Ints, positions: Ints, orders: Ints, tree: Ints, statistics: Ints) -> None:
    """Count the rising pairs in each template's order, by a Fenwick tree. A gap's rank is 0."""
    n = len(positions)
    for gene in range(len(ranks)):
        # The pairs that fall are those that neither rise nor tie. Replicates are no pairs.
        row, others = ranks[gene], 0
        for i in range(n + 1):
            tree[i] = 0
        for i in range(n):
            if row[i]:
                others += i - tree[0] - tree[row[i]]
                j = i - 1
                while j >= 0 and positions[j] == positions[i]:
                    others += (0 < row[j] < row[i]) - (row[j] > row[i])
                    j -= 1
            tree[row[i]] += 1
        for template in range(len(orders)):
            rising = 0
            for i in range(n + 1):
                tree[i] = 0
            for i in range(n):
                place = row[orders[template, i]]
                below = place - 1
                while below > 0:
                    rising += tree[below]
                    below &= below - 1
                while 0 < place <= n:
                    tree[place] += 1
                    place += place & -place
            statistics[gene, template] = 2 * rising - others


@kernel
def _amplitudes(
    centred: Floats,
    by_size: Ints,
    counts: Ints,
    above: Bools,
    directions: Ints,
    signed: Floats,
    amplitudes: Floats,
) -> None:
    """Estimate the centre of each gene's values times the signs of the templates with a direction.

    One that is less than an earlier one is not worked out.
    """
    for gene in range(len(centred)):
        best = -np.inf
        for template in range(len(above)):
            if directions[gene, template]:
                low, high = 0, counts[gene] - 1
                for k in range(counts[gene] - 1, -1, -1):
                    sample = by_size[gene, k]
                    value = (
                        centred[gene, sample]
                        * directions[gene, template]
                        * (2 * above[template, sample] - 1)
                    )
                    signed[low] = signed[high] = value
                    low, high = low + (value < 0), high - (value >= 0)
                amplitudes[gene, template] = _hodges_lehmann(signed, counts[gene], best)
            best = max(best, amplitudes[gene, template])


@kernel
def _hodges_lehmann_rows(ordered: Floats, counts: Ints, medians: Floats) -> None:
    for gene in range(len(ordered)):
        medians[gene] = _hodges_lehmann(ordered[gene], counts[gene], -np.inf)


@kernel
def _hodges_lehmann(ordered: Floats, n: int, floor: float) -> float:
    """Bisect for the median of the means of pairs of n rising values; -inf if up to ``floor``."""
    if n == 0:
        return 0.0
    n_sums, low, high = n * (n + 1) // 2, 2 * ordered[0], 2 * ordered[n - 1]
    limit = max(2 * floor, low)
    while True:
        # Count the sums up to the limit, and find the nearest on both sides of it.
        count, below, beyond, j = 0, -np.inf, np.inf, n - 1
        for i in range(n):
            while j >= i and ordered[i] + ordered[j] > limit:
                j -= 1
            if j < n - 1:
                beyond = min(beyond, ordered[i] + ordered[max(j + 1, i)])
            if j < i:
                break
            count, below = count + j - i + 1, max(below, ordered[i] + ordered[j])
        if 2 * count == n_sums:
            return float(below + beyond) / 4
        if 2 * count < n_sums:
            low = beyond
        elif limit == 2 * floor:
            return -np.inf
        else:
            high = below
        if low == high:
            return float(low) / 2
        limit = (low + high) / 2
        if limit == high:  # They are neighbouring floats.
            limit = low
