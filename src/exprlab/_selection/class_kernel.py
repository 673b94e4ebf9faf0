"""Moves on sets and their coefficients, for classes, without latent variables.

Two classes have one linear predictor and a probit link; rows come multiplied by each sample's
sign. More classes have a predictor each and a softmax link; a row's coefficients sum to zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import vector_kernel

Singles = NDArray[np.float32]

TABLE_LOW, TABLE_HIGH, TABLE_DENSITY = -32.0, 8.0, 128.0
_BLOCK = 64
_FAVOURED = 0.8
"""How often a coefficient from the prior points the way that the data suggest."""


class Problem(NamedTuple):
    """``rows`` holds the candidates, then the intercept and the forced covariates.

    log c, the slab's log variance, is normal about ``slab_centre`` with sd ``slab_spread``.
    """

    rows: Singles
    is_class: Singles
    n_fixed: int
    fixed_variance: float
    slab_centre: float
    slab_spread: float
    log_odds: Floats
    by_size: Floats


class Chains(NamedTuple):
    """A row per chain; the fixed rows come first among its members and count in its size."""

    members: Ints
    coefficients: Floats
    sizes: Ints
    log_slab: Floats
    log_likelihood: Floats
    order: Ints


class Guess(NamedTuple):
    """Where each row's coefficients lie when it is in, roughly."""

    means: Floats
    spread: float


class Work(NamedTuple):
    """Room for the predictors as they are and as proposed, and for one row's coefficients."""

    eta: Singles
    trial: Singles
    top: Singles
    mass: Singles
    entering: Floats
    leaving: Floats


@vector_kernel
def _probit(margins: Singles, table: Singles, bar: float) -> float:
    """Sum log Φ by interpolation. Every term is negative, so stop once below ``bar``."""
    total, n, end = 0.0, margins.shape[1], np.float32(len(table) - 1)
    for start in range(0, n, _BLOCK):
        part = np.float32(0)
        for i in range(np.uint64(start), np.uint64(min(start + _BLOCK, n))):
            place = (margins[0, i] - np.float32(TABLE_LOW)) * np.float32(TABLE_DENSITY)
            cell = np.uint32(min(max(place, np.float32(0)), end))
            part += table[cell, 0] + table[cell, 1] * margins[0, i]
        total += float(part)
        if total < bar:
            break
    return total


@vector_kernel
def _softmax(eta: Singles, is_class: Singles, top: Singles, mass: Singles) -> float:
    n, one, total = eta.shape[1], np.float32(1), 0.0
    for i in range(n):
        top[i], mass[i] = eta[0, i], 0
    for c in range(1, len(eta)):
        for i in range(n):
            top[i] = top[i] if top[i] > eta[c, i] else eta[c, i]
    for c in range(len(eta)):
        part = np.float32(0)
        for i in range(n):
            below = top[i] - eta[c, i]
            part += is_class[c, i] * below
            # exp(x) as the 16th power of a series in x / 16, which vectorises.
            x = (below if below < np.float32(40) else np.float32(40)) * np.float32(1 / 16)
            series = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
            power = one + x * (one + x * (np.float32(0.5) + x * series))
            power *= power
            power *= power
            power *= power
            mass[i] += one / (power * power)
        total -= float(part)
    for start in range(0, n, _BLOCK):
        product = 1.0
        for i in range(np.uint64(start), np.uint64(min(start + _BLOCK, n))):
            product *= np.float64(mass[i])
        total -= math.log(product)
    return total


@vector_kernel
def _plan_stretch(
    problem: Problem, b: Floats, size: int, log_slab: float, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """Move log c, then propose to stretch all coefficients, and c with them.

    Return log c, the stretch, the stretched log c, and the log ratio without the likelihood.
    """
    centre, spread, n_fixed = problem.slab_centre, problem.slab_spread, problem.n_fixed
    free = max(b.shape[1] - 1, 1)
    count, squares, fixed_squares = (size - n_fixed) * free, 0.0, 0.0
    for a in range(size):
        if a == n_fixed:
            fixed_squares, squares = squares, 0.0
        for d in range(b.shape[1]):
            squares += b[a, d] * b[a, d]
    if size == n_fixed:
        fixed_squares, squares = squares, 0.0
    log_stretch = 2 * (rng.random() - 0.5) * rng.random()
    stretch = math.exp(log_stretch)
    growth = 0.5 * (stretch * stretch - 1)
    ratio = n_fixed * free * log_stretch - growth * fixed_squares / problem.fixed_variance
    if spread == 0:
        ratio += count * log_stretch - growth * squares * math.exp(-log_slab)
        return log_slab, stretch, log_slab, ratio
    moved = log_slab + 3 * min(spread, 1.0) * (rng.random() - 0.5)
    gain = (log_slab - moved) * ((log_slab + moved - 2 * centre) / (spread * spread) + count)
    if 2 * math.log(rng.random()) < gain + squares * (math.exp(-log_slab) - math.exp(-moved)):
        log_slab = moved
    ratio -= 2 * log_stretch * (log_slab + log_stretch - centre) / (spread * spread)
    return log_slab, stretch, log_slab + 2 * log_stretch, ratio


@vector_kernel
def _density_ratio(b: Floats, guess: Guess, row: int, width: int, slab: float) -> float:
    """Return the proposal density of a new row's coefficients, over their prior density.

    Half of the proposals come from the guess, and half from the prior, turned towards the guess.
    """
    exponent = along = 0.0
    for d in range(width):
        off = (b[d] - guess.means[row, d]) / guess.spread
        exponent += b[d] * b[d] / slab - off * off
        along += b[d] * guess.means[row, d]
    guessed = math.exp(min(0.5 * exponent, 200.0))
    for _ in range(max(width - 1, 1)):
        guessed *= math.sqrt(slab) / guess.spread
    return 0.5 * guessed + (_FAVOURED if along >= 0 else 1 - _FAVOURED)


@vector_kernel
def walk(
    problem: Problem,
    table: Singles | None,
    entry: tuple[Ints, Floats],
    guess: Guess,
    chains: Chains,
    work: Work,
    chain: int,
    heat: float,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Move one chain. ``table`` is log Φ for the probit link, and None for softmax.

    Every move has one form, η' = stretch η + entering x[new] − leaving x[old], so that one
    likelihood and one test serve them all. Calls that pass arrays would cost more than a move.
    """
    rows, is_class, n_fixed, fixed_variance, _, _, log_odds, by_size = problem
    (tickets, log_weights), (means, spread) = entry, guess
    eta, trial, top, mass, entering, leaving = work
    members, b, size = chains.members[chain], chains.coefficients[chain], chains.sizes[chain]
    log_slab, current = chains.log_slab[chain], chains.log_likelihood[chain]
    width, n, slab = len(eta) if table is None else 1, eta.shape[1], math.exp(log_slab)
    for d in range(width):  # Built afresh, so that rounding errors do not pile up.
        for i in range(n):
            eta[d, i] = 0
        for a in range(size):
            row, value = members[a], np.float32(b[a, d])
            for i in range(n):
                eta[d, i] += value * rows[row, i]

    for step in range(steps):
        # A fifth each add, drop and nudge; the rest swap, mostly passing the coefficients on.
        k, move, stretches = size - n_fixed, rng.random(), step % 20 == 0
        enters, leaves = move < 0.6 and not stretches, 0.2 <= move < 0.8 and not stretches
        inherits, adds = enters and leaves and move < 0.52, enters and not leaves
        new_k = k + enters - leaves
        if new_k >= len(by_size) or (leaves and k == 0):
            continue
        slot = size - 1 - int(rng.random() * (k if leaves else size))
        new = old = members[slot]
        ratio, odds, stretch, new_log_slab = by_size[new_k] - by_size[k], 1.0, 1.0, log_slab
        if enters:
            new, present = tickets[int(rng.random() * len(tickets))], False
            for a in range(n_fixed, size):
                present |= members[a] == new
            if present:
                continue
        for d in range(width):
            entering[d], leaving[d] = 0.0, 0.0 if stretches or adds else b[slot, d]

        if stretches:
            log_slab, stretch, new_log_slab, ratio = _plan_stretch(problem, b, size, log_slab, rng)
            slab = math.exp(log_slab)
        elif inherits:
            alike = 0.0
            for d in range(width):
                alike += means[new, d] * means[old, d]
            for d in range(width):
                entering[d] = leaving[d] if alike >= 0 else -leaving[d]
        elif enters or not leaves:
            mean, along, choice = 0.0, 0.0, rng.random()
            for d in range(width):
                entering[d] = rng.standard_normal()
                mean += entering[d] / width if width > 1 else 0.0
                along += entering[d] * means[new, d]
            turn = 1 if (along >= 0) == (choice < 0.5 + 0.5 * _FAVOURED) else -1
            for d in range(width):
                noise = entering[d] - mean
                if not enters:
                    shift = noise * spread * (0.3 + 2 * choice) / math.sqrt(width)
                    entering[d] = leaving[d] + shift
                    variance = fixed_variance if slot < n_fixed else slab
                    ratio -= shift * (leaving[d] + 0.5 * shift) / variance
                elif choice < 0.5:
                    entering[d] = means[new, d] + spread * noise
                else:
                    entering[d] = turn * math.sqrt(slab) * noise
        if enters:
            ratio += log_odds[new] - log_weights[new]
            odds /= new_k * (1.0 if inherits else _density_ratio(entering, guess, new, width, slab))
        if leaves:
            ratio -= log_odds[old] - log_weights[old]
            odds *= k * (1.0 if inherits else _density_ratio(leaving, guess, old, width, slab))

        bar = current + (math.log(rng.random() / odds) - ratio) / heat
        if bar >= 0:  # No likelihood is that high.
            continue
        for d in range(width):
            plus, minus = np.float32(entering[d]), np.float32(leaving[d])
            for i in range(n):
                moved = plus * rows[new, i] - minus * rows[old, i]
                trial[d, i] = np.float32(stretch) * eta[d, i] + moved
        if table is None:
            proposed = _softmax(trial, is_class, top, mass)
        else:
            proposed = _probit(trial, table, bar)
        if not proposed > bar:
            continue

        current, slot, size = proposed, size if adds else slot, n_fixed + new_k
        members[slot] = members[size] if new_k < k else new
        for d in range(width):
            for i in range(n):
                eta[d, i] = trial[d, i]
            if stretches:
                log_slab, slab = new_log_slab, math.exp(new_log_slab)
                for a in range(size):
                    b[a, d] *= stretch
            else:
                b[slot, d] = b[size, d] if new_k < k else entering[d]
    chains.sizes[chain], chains.log_slab[chain] = size, log_slab
    chains.log_likelihood[chain] = current


@vector_kernel
def sweep(
    problem: Problem,
    table: Singles | None,
    entry: tuple[Ints, Floats],
    guess: Guess,
    chains: Chains,
    work: Work,
    schedule: tuple[Floats, Ints, int],
    out: tuple[Ints, Ints, Floats, Floats, Floats],
    exchanges: Floats,
    rng: np.random.Generator,
) -> int:
    """Move all chains, fill ``out`` with the cold one's draws, and return the entries used."""
    heats, steps, sweeps = schedule
    order, fits, n_fixed, used = chains.order, chains.log_likelihood, problem.n_fixed, 0
    for draw in range(sweeps):
        for level in range(len(heats)):
            chain = order[level]
            walk(problem, table, entry, guess, chains, work, chain, heats[level], steps[level], rng)
        cold = order[0]
        out[0][draw], out[4][draw] = chains.sizes[cold] - n_fixed, fits[cold]
        for a in range(chains.sizes[cold]):
            for d in range(len(work.eta)):
                if a < n_fixed:
                    out[3][draw, a, d] = chains.coefficients[cold, a, d]
                else:
                    out[1][used] = chains.members[cold, a]
                    out[2][used, d] = chains.coefficients[cold, a, d]
            used += a >= n_fixed
        for level in range(len(heats) - 1):
            gain = fits[order[level + 1]] - fits[order[level]]
            if math.log(rng.random()) < (heats[level] - heats[level + 1]) * gain:
                order[level], order[level + 1] = order[level + 1], order[level]
                exchanges[level] += 1
    return used
