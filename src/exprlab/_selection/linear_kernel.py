"""Add, drop and swap moves for the linear model, on the inverse of the set's Gram matrix."""

import math
from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import vector_kernel

SINGULAR = 1e-8
"""A candidate cannot join a set that leaves less than this share of its variance."""


class Problem(NamedTuple):
    """Candidates (a row each) and response have unit length. ``gram`` is empty if too large."""

    rows: Floats
    gram: Floats
    with_response: Floats
    g: float
    freedom: float
    log_odds: Floats
    by_size: Floats


class Fit(NamedTuple):
    """Room for the inverse Gram matrix, least squares, and one candidate's regression on a set."""

    inverse: Floats
    beta: Floats
    cross: Floats
    solved: Floats


@vector_kernel
def _regress(problem: Problem, fit: Fit, members: Ints, size: int, new: int) -> tuple[float, float]:
    """Return the variance of ``new`` that the set leaves, and its product with the residual."""
    rows, gram, cross, inverse = problem.rows, problem.gram, fit.cross, fit.inverse
    for a in range(size):
        member = members[a]
        if len(gram):
            cross[a] = gram[new, member]
        else:
            total = 0.0
            for i in range(rows.shape[1]):
                total += rows[new, i] * rows[member, i]
            cross[a] = total
    left = gram[new, new] if len(gram) else 1.0
    product = problem.with_response[new]
    for a in range(size):
        total = 0.0
        for b in range(size):
            total += inverse[a, b] * cross[b]
        fit.solved[a] = total
        left -= total * cross[a]
        product -= fit.beta[a] * cross[a]
    return left, product


@vector_kernel
def _append(fit: Fit, size: int, left: float, product: float) -> None:
    """Take in the candidate that was last regressed."""
    inverse, beta, _, solved = fit
    for a in range(size):
        scaled = solved[a] / left
        for b in range(size):
            inverse[a, b] += scaled * solved[b]
        inverse[a, size] = inverse[size, a] = -scaled
        beta[a] -= scaled * product
    inverse[size, size] = 1 / left
    beta[size] = product / left


@vector_kernel
def _remove(fit: Fit, members: Ints, size: int, slot: int) -> None:
    """Take out a member, and move the last one to its slot."""
    inverse, beta, _, _ = fit
    for a in range(size):
        if a != slot:
            scaled = inverse[a, slot] / inverse[slot, slot]
            for b in range(size):
                inverse[a, b] -= scaled * inverse[slot, b]
            beta[a] -= scaled * beta[slot]
    last = size - 1
    for a in range(last):
        inverse[slot, a] = inverse[a, slot] = inverse[last, a]
    inverse[slot, slot] = inverse[last, last]
    beta[slot], members[slot] = beta[last], members[last]


@vector_kernel
def _log_marginal(g: float, freedom: float, size: int, unexplained: float) -> float:
    return 0.5 * ((freedom - size) * math.log1p(g) - freedom * math.log1p(g * abs(unexplained)))


@vector_kernel
def walk(
    problem: Problem,
    fit: Fit,
    entry: tuple[Ints, Floats],
    members: Ints,
    size: int,
    heat: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Move one chain, and return its size and log marginal likelihood.

    The fit is first built afresh, so rounding errors do not pile up.
    """
    g, freedom, log_odds, by_size = problem.g, problem.freedom, problem.log_odds, problem.by_size
    inverse, beta, _, solved = fit
    tickets, log_weights = entry
    unexplained = 1.0
    for a in range(size):
        left, product = _regress(problem, fit, members, a, members[a])
        _append(fit, a, left, product)
        unexplained -= product * product / left
    current = _log_marginal(g, freedom, size, unexplained)
    for _ in range(steps):
        move = rng.random()
        enters, leaves = move < 0.75, move >= 0.25
        new_size = size + enters - leaves
        if new_size >= len(by_size) or (leaves and size == 0):
            continue
        new, slot = tickets[int(rng.random() * len(tickets))], int(rng.random() * size)
        ratio, proposed = by_size[new_size] - by_size[size], unexplained
        if leaves:
            ratio += log_weights[members[slot]] - log_odds[members[slot]] + math.log(size)
            proposed += beta[slot] * beta[slot] / inverse[slot, slot]
        if enters:
            present = False
            for a in range(size):
                present |= members[a] == new
            if present:
                continue
            left, product = _regress(problem, fit, members, size, new)
            if leaves:
                left += solved[slot] * solved[slot] / inverse[slot, slot]
                product += solved[slot] * beta[slot] / inverse[slot, slot]
            if left < SINGULAR:
                continue
            ratio += log_odds[new] - log_weights[new] - math.log(new_size)
            proposed -= product * product / left
        marginal = _log_marginal(g, freedom, new_size, proposed)
        if math.log(rng.random()) < ratio + heat * (marginal - current):
            if leaves:
                _remove(fit, members, size, slot)
            if enters:
                left, product = _regress(problem, fit, members, new_size - 1, new)
                _append(fit, new_size - 1, left, product)
                members[new_size - 1] = new
            size, unexplained, current = new_size, proposed, marginal
    return size, current


@vector_kernel
def sweep(
    problem: Problem,
    fit: Fit,
    entry: tuple[Ints, Floats],
    schedule: tuple[Floats, Ints, int],
    state: tuple[Ints, Ints, Ints, Floats],
    out: tuple[Ints, Ints, Floats, Floats, Floats],
    exchanges: Floats,
    rng: np.random.Generator,
) -> int:
    """Move all chains, fill ``out`` with the cold one's draws, and return the entries used."""
    heats, steps, sweeps = schedule
    members, sizes, order, marginals = state
    used = 0
    for draw in range(sweeps):
        # The cold chain goes last, so that its fit is at hand for the record.
        for level in range(len(heats) - 1, -1, -1):
            c = order[level]
            sizes[c], marginals[c] = walk(
                problem, fit, entry, members[c], sizes[c], heats[level], steps[level], rng
            )
        cold = order[0]
        out[0][draw], out[4][draw] = sizes[cold], marginals[cold]
        for a in range(sizes[cold]):
            out[1][used], out[2][used, 0] = members[cold, a], fit.beta[a]
            used += 1
        for level in range(len(heats) - 1):
            gain = marginals[order[level + 1]] - marginals[order[level]]
            if math.log(rng.random()) < (heats[level] - heats[level + 1]) * gain:
                order[level], order[level + 1] = order[level + 1], order[level]
                exchanges[level] += 1
    return used
