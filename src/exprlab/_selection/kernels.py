"""The compiled moves of three samplers, and the one `sweep` that couples their chains.

All three add, drop and swap candidates by Metropolis–Hastings. The *direct* sampler for classes
moves the coefficients with the set. The *collapsed* one for two classes, and the *linear* one,
integrate them out. They share a file because a cached kernel may call no kernel of another.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import vector_kernel

SINGULAR = 1e-8
"""A candidate cannot join a set that leaves less than this share of its variance."""

_MOVES_PER_REDRAW = 20
"""A convention: a redraw leaves the set as it is, so most moves go to changing the set."""

Singles = NDArray[np.float32]

TABLE_LOW, TABLE_HIGH, TABLE_DENSITY = -32.0, 8.0, 128.0
"""The table of log Φ, which is 0 to 15 decimals above 8 and under -500 below -32. Its curvature
is under 1, so 128 cells per unit interpolate it to within 1e-5."""
HINGES = ((2.5, 0.068), (1.25, 0.163), (0.0, 0.16))
"""Pairs (k, a) such that Σ a max(k − x, 0)² stays just under −log Φ(x), by linear programming."""
_BLOCK = 64
_FAVOURED = 0.8
"""How often a coefficient from the prior points the way that the data suggest."""


class ClassProblem(NamedTuple):
    """``rows`` holds the candidates, then the intercept and the forced covariates.

    Two classes have one linear predictor and a probit link; rows come multiplied by each sample's
    sign. More classes have a predictor each and a softmax link; a row's coefficients sum to zero.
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


class Direct(NamedTuple):
    """The guess, and room for the predictors (as they are, and proposed) and one row's move."""

    guess: Guess
    eta: Singles
    trial: Singles
    entering: Floats
    leaving: Floats


@vector_kernel
def _probit(margins: Singles, table: Singles, bar: float) -> float:
    """Sum log Φ by interpolation, unless a bound, which vectorises, is already below ``bar``."""
    n, end, zero = margins.shape[1], np.float32(len(table) - 1), np.float32(0)
    (k1, a1), (k2, a2), (k3, a3) = HINGES
    bound = zero
    for i in range(np.uint64(n)):
        x = margins[0, i]
        u, v, w = np.float32(k1) - x, np.float32(k2) - x, np.float32(k3) - x
        u, v, w = u if u > zero else zero, v if v > zero else zero, w if w > zero else zero
        bound -= np.float32(a1) * u * u + np.float32(a2) * v * v + np.float32(a3) * w * w
    if bound < bar:
        return float(bound)
    total = 0.0
    for start in range(0, n, _BLOCK):
        part = zero
        for i in range(np.uint64(start), np.uint64(min(start + _BLOCK, n))):
            place = (margins[0, i] - np.float32(TABLE_LOW)) * np.float32(TABLE_DENSITY)
            cell = np.uint32(min(max(place, zero), end))
            part += table[cell, 0] + table[cell, 1] * margins[0, i]
        total += float(part)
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
    problem: ClassProblem, b: Floats, size: int, log_slab: float, rng: np.random.Generator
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
def _walk_direct(
    problem: ClassProblem,
    table: Singles | None,
    spare: tuple[Singles, Singles] | None,
    entry: tuple[Ints, Floats],
    chains: Chains,
    work: Direct,
    chain: int,
    heat: float,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Move one chain. The probit link has a ``table`` of log Φ, and softmax two ``spare`` rows.

    Every move has one form, η' = stretch η + entering x[new] − leaving x[old], so that one
    likelihood and one test serve them all. Calls that pass arrays would cost more than a move.
    """
    rows, is_class, n_fixed, fixed_variance, _, _, log_odds, by_size = problem
    (pool, log_weights), (means, spread) = entry, work.guess
    guess, eta, trial, entering, leaving = work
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
            new, present = pool[int(rng.random() * len(pool))], False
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
        proposed = bar
        if spare is not None:
            proposed = _softmax(trial, is_class, spare[0], spare[1])
        if table is not None:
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


class Collapsed(NamedTuple):
    """Room for L, for L⁻¹X'z, for L⁻¹X', and for a proposed set.

    With A = X'X + D⁻¹ = LL' for the set's rows X and prior variances D, the latent z > 0 is
    normal with precision I − X A⁻¹ X' once the coefficients are integrated out.
    """

    lower: Floats
    solved: Floats
    basis: Floats
    proposed: Ints


@vector_kernel
def _score(
    problem: ClassProblem, work: Collapsed, members: Ints, size: int, z: Floats, log_slab: float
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
    problem: ClassProblem,
    work: Collapsed,
    members: Ints,
    size: int,
    z: Floats,
    rng: np.random.Generator,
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
def _walk_collapsed(
    problem: ClassProblem,
    entry: tuple[Ints, Floats],
    chains: Chains,
    work: Collapsed,
    chain: int,
    z: Floats,
    log_heat: float,
    steps: int,
    rng: np.random.Generator,
) -> None:
    """Move one chain. Heating narrows the slab, which makes z noisier beside the signal."""
    _, _, n_fixed, _, centre, spread, log_odds, by_size = problem
    (pool, log_weights), proposed = entry, work.proposed
    members, size, log_slab = chains.members[chain], chains.sizes[chain], chains.log_slab[chain]
    current = 0.0
    for step in range(steps):
        k, move, redraws = size - n_fixed, rng.random(), step % _MOVES_PER_REDRAW == 0
        enters, leaves = move < 0.75 and not redraws, move >= 0.25 and not redraws
        new_k, new_log_slab = k + enters - leaves, log_slab
        if new_k >= len(by_size) or (leaves and k == 0):
            continue
        new, ratio = pool[int(rng.random() * len(pool))], by_size[new_k] - by_size[k]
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


class LinearProblem(NamedTuple):
    """Candidates (a row each) and response have unit length. ``gram`` is empty if too large."""

    rows: Floats
    gram: Floats
    with_response: Floats
    g: float
    freedom: float
    log_odds: Floats
    by_size: Floats


class Linear(NamedTuple):
    """Room for the inverse Gram matrix, least squares, and one candidate's regression on a set."""

    inverse: Floats
    beta: Floats
    cross: Floats
    solved: Floats


@vector_kernel
def _regress(
    problem: LinearProblem, fit: Linear, members: Ints, size: int, new: int
) -> tuple[float, float]:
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
def _append(fit: Linear, size: int, left: float, product: float) -> None:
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
def _remove(fit: Linear, members: Ints, size: int, slot: int) -> None:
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
def _walk_linear(
    problem: LinearProblem,
    fit: Linear,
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
    pool, log_weights = entry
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
        new, slot = pool[int(rng.random() * len(pool))], int(rng.random() * size)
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
    problem: Any,
    extra: Any,
    spare: tuple[Singles, Singles] | None,
    direct: Direct | None,
    collapsed: Collapsed | None,
    linear: Linear | None,
    entry: tuple[Ints, Floats],
    chains: Chains,
    schedule: tuple[Floats, Ints, int],
    out: tuple[Ints, Ints, Floats, Floats, Floats],
    exchanges: Floats,
    rng: np.random.Generator,
) -> int:
    """Move all chains, let neighbours exchange, and write the cold one's draws to ``out``.

    One sampler is given, and only its branches are compiled. Returns the entries written.
    ``extra`` is the direct sampler's table of log Φ, if any, or the collapsed one's z by chain.
    """
    heats, steps, sweeps = schedule
    members, b, sizes, log_slab, fits, order = chains
    n_fixed, used = out[3].shape[1], 0
    for draw in range(sweeps):
        for turn in range(len(heats)):
            # The linear model's cold chain goes last, so that its fit is at hand for the record.
            level = turn if linear is None else len(heats) - 1 - turn
            c, heat, count = order[level], heats[level], steps[level]
            if direct is not None:
                _walk_direct(problem, extra, spare, entry, chains, direct, c, heat, count, rng)
            if collapsed is not None:
                z, log_heat = extra[c], math.log(heat)
                _walk_collapsed(problem, entry, chains, collapsed, c, z, log_heat, count, rng)
            if linear is not None:
                sizes[c], fits[c] = _walk_linear(
                    problem, linear, entry, members[c], sizes[c], heat, count, rng
                )
        cold = order[0]
        for level in range(len(heats) - 1):
            gain = (heats[level] - heats[level + 1]) * (fits[order[level + 1]] - fits[order[level]])
            if collapsed is not None:  # Heat acts on its slab, so score each chain at each heat.
                gain = 0.0
                for pairing in range(4):
                    whose, where = pairing // 2, pairing % 2
                    c = order[level + whose]
                    z, heated = extra[c], log_slab[c] + math.log(heats[level + where])
                    score = _score(problem, collapsed, members[c], sizes[c], z, heated)
                    gain += -score if whose == where else score
            if math.log(rng.random()) < gain:
                order[level], order[level + 1] = order[level + 1], order[level]
                exchanges[level] += 1
        if collapsed is not None:  # Coefficients given z, for predictions: L⁻ᵀ(L⁻¹X'z + noise).
            cold = order[0]
            z = extra[cold]
            _score(problem, collapsed, members[cold], sizes[cold], z, log_slab[cold])
            for a in range(sizes[cold] - 1, -1, -1):
                total = collapsed.solved[a] + rng.standard_normal()
                for later in range(a + 1, sizes[cold]):
                    total -= collapsed.lower[later, a] * b[cold, later, 0]
                b[cold, a, 0] = total / collapsed.lower[a, a]
        out[0][draw], out[4][draw] = sizes[cold] - n_fixed, fits[cold]
        for a in range(sizes[cold]):
            if linear is not None:
                out[1][used], out[2][used, 0] = members[cold, a], linear.beta[a]
            else:
                for d in range(b.shape[2]):
                    if a < n_fixed:
                        out[3][draw, a, d] = b[cold, a, d]
                    else:
                        out[1][used], out[2][used, d] = members[cold, a], b[cold, a, d]
            used += a >= n_fixed
    return used
