"""The compiled part of robust regression. Methods reach it through `robust`."""

from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import vector_kernel
from exprlab._stats.projection import SINGULAR_GRAM


class Schedule(NamedTuple):
    """How `reweight` proceeds.

    Attributes
    ----------
    start_rounds, rounds, biweight
        Rounds towards least absolute deviations, then the most of Huber's loss or the biweight.
    scale_rounds, consistency, centred, skip
        In this many rounds, the scale is set to ``consistency`` times the median distance of the
        residuals from zero or, if ``centred``, from their median, without the ``skip`` smallest.
    tolerance, first_to_settle
        A gene is done when its terms from this one on together move less, as a share of its scale.
    """

    rounds: int
    scale_rounds: int
    consistency: float
    tolerance: float
    start_rounds: int = 0
    biweight: bool = False
    centred: bool = False
    skip: int = 0
    first_to_settle: int = 0


@vector_kernel
def reweight(
    values: Floats,
    designs: Floats,
    which: Ints,
    cutoffs: Floats,
    floors: Floats,
    orders: Ints,
    schedule: Schedule,
    coefficients: Floats,
) -> None:
    """Add each gene's M-estimate to ``coefficients``, by iteratively reweighted least squares.

    ``designs`` is designs × terms × samples, and ``which`` gives each gene's. A value loses weight
    beyond its cut-off times the gene's scale, which is at least its floor. ``orders`` lists each
    gene's samples, best in order of value. A single row of it, or of cut-offs, serves all genes.
    """
    _, p, n = designs.shape
    system, step, terms = np.empty((p, p + 1)), np.empty(p), np.empty((p + 1, n))
    weights, ranked, seen = np.empty(n), np.empty(n), np.empty(n)
    order = np.empty(n, np.int64)
    first = -schedule.start_rounds - 1 if schedule.start_rounds else 0
    for gene in range(len(values)):
        count, floor, scale, row = np.int64(0), floors[gene], np.inf, min(gene, len(cutoffs) - 1)
        for i in range(n):
            seen[i] = values[gene, i] == values[gene, i]
            terms[p, i] = values[gene, i] if seen[i] else 0.0
            for j in range(p):
                terms[j, i] = designs[which[gene], j, i]
            sample = orders[min(gene, len(orders) - 1), i]
            if values[gene, sample] == values[gene, sample]:
                order[count] = sample
                count += 1
        for done in range(first, schedule.rounds):
            if first < 0 and done == first + 1:
                # After least squares, Huber's loss with a tiny limit is the absolute deviation.
                for i in range(n):
                    floor += 1e-4 * abs(terms[p, i]) * seen[i] / count
                scale = floor
            elif 0 <= done < schedule.scale_rounds and count:
                middle = _deviation(terms, order, count, ranked, schedule.centred, schedule.skip)
                scale = max(middle * schedule.consistency, floor)
            if schedule.biweight and done >= 0:
                for i in range(n):
                    share = terms[p, i] / (scale * cutoffs[row, i])
                    weights[i] = seen[i] * max(0.0, 1 - share * share) ** 2
            else:
                for i in range(n):
                    limit, size = scale * (cutoffs[row, i] if done >= 0 else 1.0), abs(terms[p, i])
                    weights[i] = seen[i] * (limit / size if size > limit else 1.0)
            if not (
                _step_of_three(terms, weights, step)
                if p == 3
                else _step(terms, weights, system, step)
            ):
                for j in range(p if done == first else 0):
                    coefficients[gene, j] = np.nan
                if done >= 0 or done == first:
                    break
                continue
            moved = 0.0
            for j in range(p):
                coefficients[gene, j] += step[j]
                moved += abs(step[j]) if j >= schedule.first_to_settle else 0.0
            if done >= 0 and moved < schedule.tolerance * scale:
                break


@vector_kernel
def _step(terms: Floats, weights: Floats, system: Floats, step: Floats) -> bool:
    """Regress the last row of ``terms`` on the others, unless singular, and leave the residuals."""
    p, n = len(step), len(weights)
    for j in range(p):
        for k in range(j, p + 1):
            total = 0.0
            for i in range(n):
                total += weights[i] * terms[j, i] * terms[k, i]
            system[j, k] = total
        step[j] = SINGULAR_GRAM * system[j, j]
    for j in range(p):
        if system[j, j] <= step[j]:
            return False
        for i in range(j + 1, p):
            for k in range(i, p + 1):
                system[i, k] -= system[j, i] / system[j, j] * system[j, k]
    for j in range(p - 1, -1, -1):
        for k in range(j + 1, p):
            system[j, p] -= system[j, k] * step[k]
        step[j] = system[j, p] / system[j, j]
        change = step[j]
        for i in range(n):
            terms[p, i] -= terms[j, i] * change
    return True


@vector_kernel
def _step_of_three(terms: Floats, weights: Floats, step: Floats) -> bool:
    """`_step` unrolled, for the speed of a wave that is refitted for every permutation."""
    aa = ab = ac = ay = bb = bc = by = cc = cy = 0.0
    for i in range(len(weights)):
        a, b, c, y = terms[0, i], terms[1, i], terms[2, i], terms[3, i]
        wa, wb, wc = weights[i] * a, weights[i] * b, weights[i] * c
        aa, ab, ac, ay = aa + wa * a, ab + wa * b, ac + wa * c, ay + wa * y
        bb, bc, by, cc, cy = bb + wb * b, bc + wb * c, by + wb * y, cc + wc * c, cy + wc * y
    least = SINGULAR_GRAM * bb, SINGULAR_GRAM * cc
    inverse = 1 / aa
    bb, bc, by = bb - ab * ab * inverse, bc - ab * ac * inverse, by - ab * ay * inverse
    cc, cy = cc - ac * ac * inverse, cy - ac * ay * inverse
    determinant = bb * cc - bc * bc
    if not (bb > least[0] and determinant > least[1] * bb):
        return False
    b, c = (by * cc - cy * bc) / determinant, (cy * bb - by * bc) / determinant
    a = (ay - ab * b - ac * c) * inverse
    step[0], step[1], step[2] = a, b, c
    for i in range(len(weights)):
        terms[3, i] -= a * terms[0, i] + b * terms[1, i] + c * terms[2, i]
    return True


@vector_kernel
def _deviation(
    terms: Floats, order: Ints, count: np.int64, ranked: Floats, centred: bool, skip: int
) -> float:
    """Return the residuals' median distance from their median, or from zero, past the smallest.

    The order hardly changes between rounds, so an insertion sort restores it in linear time.
    Shell's wider strides come first in a long series, whose first order is far off.
    """
    for i in range(count):
        ranked[i] = terms[-1, order[i]]
    stride = 1
    while 32 * stride < count:
        stride = 3 * stride + 1
    while stride:
        for i in range(stride, count):
            sample, value, j = order[i], ranked[i], i
            while j >= stride and ranked[j - stride] > value:
                ranked[j], order[j] = ranked[j - stride], order[j - stride]
                j -= stride
            ranked[j], order[j] = value, sample
        stride //= 3
    centre = (ranked[(count - 1) // 2] + ranked[count // 2]) / 2 if centred else 0.0
    low, high = 0, count - 1
    middle = 0.0
    for rank in range(count - 1, (count + skip - 1) // 2 - 1, -1):
        below, above = centre - ranked[low], ranked[high] - centre
        low, high = low + (below > above), high - (below <= above)
        if rank <= (count + skip) // 2:
            middle += max(below, above)
    return middle if (count + skip) % 2 else middle / 2
