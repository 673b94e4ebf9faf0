"""The collapsed probit sampler: latent z, with every coefficient integrated out.

Rows come multiplied by each sample's sign, so z is always positive. With A = X'X + D⁻¹ = LL' for
the set's rows X and prior variances D, z is normal with precision K = I − X A⁻¹ X'.
"""

import math
from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import vector_kernel
from exprlab._selection.class_kernel import Chains, Problem

_MOVES_PER_REDRAW = 20


class Work(NamedTuple):
    """Room for L, for L⁻¹X'z, for L⁻¹X', and for a proposed set."""

    lower: Floats
    solved: Floats
    basis: Floats
    proposed: Ints


@vector_kernel
def _score(
    problem: Problem, work: Work, members: Ints, size: int, z: Floats, log_slab: float
) -> float:
    """Return log p(z | set), and leave L and L⁻¹X'z in ``work``."""
    rows, lower, solved, slab = problem.rows, work.lower, work.solved, math.exp(log_slab)
    twice = 0.0
    for i in range(len(z)):
        twice -= z[i] * z[i]
    for a in range(size):
        row, product = members[a], 0.0
        variance = problem.fixed_variance if a < problem.n_fixed else slab
        for i in range(len(z)):
            product += rows[row, i] * z[i]
        for b in range(a + 1):
            other, total = members[b], 0.0
            for i in range(len(z)):
                total += np.float64(rows[row, i]) * rows[other, i]
            for c in range(b):
                total -= lower[a, c] * lower[b, c]
            if b < a:
                lower[a, b] = total / lower[b, b]
                product -= lower[a, b] * solved[b]
            else:
                lower[a, a] = math.sqrt(total + 1 / variance)
        solved[a] = product / lower[a, a]
        twice += solved[a] * solved[a] - math.log(variance * lower[a, a] * lower[a, a])
    return 0.5 * twice


@vector_kernel
def _normal_above(low: float, rng: np.random.Generator) -> float:
    """Draw a standard normal above ``low``; in the tail, by rejection from an exponential."""
    rate = 0.5 * (low + math.sqrt(low * low + 4))
    while True:
        if low < 0:
            value = rng.standard_normal()
            if value > low:
                return value
        else:
            value = low - math.log(1 - rng.random()) / rate
            if 2 * math.log(rng.random()) < -(value - rate) * (value - rate):
                return value


@vector_kernel
def _redraw(
    problem: Problem, work: Work, members: Ints, size: int, z: Floats, rng: np.random.Generator
) -> None:
    """Draw each z given the others, then their common scale. ``work`` must hold this set."""
    lower, solved, basis, _ = work
    form = chi_squared = 0.0
    for i in range(len(z)):
        precision, residual = 1.0, z[i]
        for a in range(size):
            total = np.float64(problem.rows[members[a], i])
            for b in range(a):
                total -= lower[a, b] * basis[b]
            basis[a] = total / lower[a, a]
            precision -= basis[a] * basis[a]
            residual -= basis[a] * solved[a]
        mean, root = z[i] - residual / precision, math.sqrt(precision)
        value = mean + _normal_above(-mean * root, rng) / root
        for a in range(size):
            solved[a] += basis[a] * (value - z[i])
        z[i], noise = value, rng.standard_normal()
        form += value * value
        chi_squared += noise * noise
    for a in range(size):
        form -= solved[a] * solved[a]
    for i in range(len(z)):
        z[i] *= math.sqrt(chi_squared / form)


@vector_kernel
def _walk(
    problem: Problem,
    entry: tuple[Ints, Floats],
    chains: Chains,
    work: Work,
    chain: int,
    z: Floats,
    log_heat: float,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Move one chain. Heating narrows the slab, which makes z noisier beside the signal."""
    _, _, n_fixed, _, centre, spread, log_odds, by_size = problem
    (tickets, log_weights), proposed = entry, work.proposed
    members, size, log_slab = chains.members[chain], chains.sizes[chain], chains.log_slab[chain]
    current = 0.0
    for step in range(steps):
        k, move, redraws = size - n_fixed, rng.random(), step % _MOVES_PER_REDRAW == 0
        enters, leaves = move < 0.75 and not redraws, move >= 0.25 and not redraws
        new_k, new_log_slab = k + enters - leaves, log_slab
        if new_k >= len(by_size) or (leaves and k == 0):
            continue
        new, ratio = tickets[int(rng.random() * len(tickets))], by_size[new_k] - by_size[k]
        present = False
        for a in range(size):
            proposed[a] = members[a]
            present |= members[a] == new
        if enters and present:
            continue
        if redraws:
            _score(problem, work, members, size, z, log_slab + log_heat)
            _redraw(problem, work, members, size, z, rng)
            current = _score(problem, work, members, size, z, log_slab + log_heat)
            if spread == 0:
                continue
            new_log_slab += 3 * min(spread, 1.0) * (move - 0.5)
            change = (log_slab - new_log_slab) * (log_slab + new_log_slab - 2 * centre)
            ratio = 0.5 * change / (spread * spread)
        if leaves:
            slot = n_fixed + int(rng.random() * k)
            ratio += log_weights[members[slot]] - log_odds[members[slot]] + math.log(k)
            proposed[slot] = members[size - 1]
        if enters:
            ratio += log_odds[new] - log_weights[new] - math.log(new_k)
            proposed[n_fixed + new_k - 1] = new
        score = _score(problem, work, proposed, n_fixed + new_k, z, new_log_slab + log_heat)
        if math.log(rng.random()) < ratio + score - current:
            size, log_slab, current = n_fixed + new_k, new_log_slab, score
            for a in range(size):
                members[a] = proposed[a]
    chains.sizes[chain], chains.log_slab[chain] = size, log_slab


@vector_kernel
def sweep(
    problem: Problem,
    entry: tuple[Ints, Floats],
    chains: Chains,
    latent: Floats,
    work: Work,
    schedule: tuple[Floats, Ints, int],
    out: tuple[Ints, Ints, Floats, Floats, Floats],
    exchanges: Floats,
    rng: np.random.Generator,
) -> int:
    """Move all chains, fill ``out`` with the cold one's draws, and return the entries used."""
    heats, steps, sweeps = schedule
    members, _, sizes, log_slab, _, order = chains
    lower, solved, n_fixed, used = work.lower, work.solved, problem.n_fixed, 0
    for draw in range(sweeps):
        for level in range(len(heats)):
            c, log_heat = order[level], math.log(heats[level])
            _walk(problem, entry, chains, work, c, latent[c], log_heat, steps[level], rng)
        for level in range(len(heats) - 1):
            gain = 0.0
            for pairing in range(4):
                whose, where = pairing // 2, pairing % 2
                c, log_heat = order[level + whose], math.log(heats[level + where])
                score = _score(
                    problem, work, members[c], sizes[c], latent[c], log_slab[c] + log_heat
                )
                gain += -score if whose == where else score
            if math.log(rng.random()) < gain:
                order[level], order[level + 1] = order[level + 1], order[level]
                exchanges[level] += 1
        # Coefficients given z, for predictions: L⁻ᵀ(L⁻¹X'z + noise).
        c = order[0]
        _score(problem, work, members[c], sizes[c], latent[c], log_slab[c])
        out[0][draw] = sizes[c] - n_fixed
        for a in range(sizes[c] - 1, -1, -1):
            total = solved[a] + rng.standard_normal()
            for b in range(a + 1, sizes[c]):
                total -= lower[b, a] * solved[b]
            solved[a] = total / lower[a, a]
            if a < n_fixed:
                out[3][draw, a, 0] = solved[a]
            else:
                out[1][used], out[2][used, 0] = members[c, a], solved[a]
                used += 1
    return used
