"""Compiled asynchronous walks, and the tests on subspaces that tell where they end.

Each gene that disagrees with its rule changes at rate 1 (Gillespie's algorithm), as in MaBoSS. A
change only looks up the truth tables of that gene's targets. States and subspaces are int8 rows.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.jit import kernel
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.levels import FREE
from exprlab.network.model.rule import AND, NOT, OR, TRUE

Values: TypeAlias = NDArray[np.int8]
Indices: TypeAlias = NDArray[np.uint32]

_MAX_TABLE_BYTES = 2**26


class Wiring(NamedTuple):
    """A network as flat arrays. Gene g owns the entries from ``starts[g]`` to ``starts[g + 1]``.

    Attributes
    ----------
    starts
        A column each for ``parents``, ``tables``, ``program`` and ``targets``.
    tables, program
        A gene has a truth table, whose row has a bit per parent; or, if that is too large, a
        program.
    targets
        Rows of a gene to look at after a change, and the bit of its row that changes. Each gene
        is among its own targets, and an extra last gene has all as targets.
    """

    starts: Indices
    parents: Indices
    tables: Values
    program: Ints
    targets: Indices


def wiring_of(network: BooleanNetwork) -> Wiring:
    """Flatten a network."""
    n_genes = len(network.genes)
    fitting = (
        k
        for k in (16, 8)
        if sum(1 << len(x) for x in network.parents if len(x) <= k) <= _MAX_TABLE_BYTES
    )
    widest = next(fitting, 0)
    parents, tables, programs = list[tuple[int, ...]](), list[Bools](), list[list[int]]()
    targets = [{gene: 0} for gene in range(n_genes)]
    for gene, (rule, own) in enumerate(zip(network.rules, network.parents, strict=True)):
        narrow = len(own) <= widest
        parents.append(own[::-1] if narrow else ())
        tables.append(rule.table if narrow else np.zeros(0, bool))
        programs.append([] if narrow else [own[c] if c >= 0 else c for c in rule.program])
        for bit, parent in enumerate(own[::-1]):
            targets[parent][gene] = narrow << bit
    targets.append(dict.fromkeys(range(n_genes), 0))
    sizes = [*zip(*(map(len, x) for x in (parents, tables, programs, targets[:-1])), strict=True)]
    return Wiring(
        np.cumsum([(0, 0, 0, 0), *sizes, (0, 0, 0, n_genes)], axis=0).astype(np.uint32),
        np.array([parent for own in parents for parent in own], np.uint32),
        np.concatenate(tables).view(np.int8),
        np.array([code for program in programs for code in program], np.int64),
        np.array([pair for own in targets for pair in own.items()], np.uint32),
    )


@kernel
def walk(
    wiring: Wiring,
    kept: Values,
    states: Values,
    resting: Bools,
    steps: int,
    spacing: float,
    changes: Ints,
    rng: np.random.Generator,
) -> None:
    """Move each state in place by up to ``steps`` changes, and mark those that come to rest.

    A gene never leaves its value in ``kept``. If ``changes`` has rows, they stand for times
    ``spacing`` apart: each gets the net changes since the one before, and walks end at the last.
    """
    starts, parents, tables, program, targets = wiring
    n_genes = len(kept)
    work = np.empty((3, n_genes), np.int64)
    rows, unstable, places = work[0], work[1], work[2]
    stack = np.empty(len(program), np.int8)
    for run in range(len(states)):
        for g in range(n_genes):
            row = 0
            for j in range(starts[g, 0], starts[g + 1, 0]):
                row |= states[run, parents[j]] << (j - starts[g, 0])
            rows[g], places[g] = row, -1
        gene, count, clock = n_genes, 0, 0.0
        for step in range(steps + 1):
            for j in range(starts[gene, 3], starts[gene + 1, 3]):
                target = targets[j, 0]
                rows[target] ^= targets[j, 1]
                if starts[target, 1] < starts[target + 1, 1]:
                    wanted = tables[np.uint64(starts[target, 1] + rows[target])]
                else:
                    wanted = _run(
                        program, starts[target, 2], starts[target + 1, 2], states[run], stack
                    )
                now = states[run, target]
                moves, place = (wanted != now) & (kept[target] != now), places[target]
                if moves and place < 0:
                    unstable[count], places[target] = target, count
                    count += 1
                elif place >= 0 and not moves:
                    count -= 1
                    unstable[place], places[unstable[count]] = unstable[count], place
                    places[target] = -1
            if count == 0 or step == steps:
                break
            gene = unstable[int(rng.random() * count)]
            if len(changes):
                clock -= np.log(1 - rng.random()) / (count * spacing)
                if clock >= len(changes) - 1:
                    break
                changes[int(clock) + 1, gene] += 1 - 2 * states[run, gene]
            states[run, gene] ^= 1
        resting[run] = count == 0


@kernel
def percolate(wiring: Wiring, space: Values) -> None:
    """Give each free gene the value that its rule has throughout the subspace, if it has one."""
    stack, changed = np.empty(len(wiring.program), np.int8), True
    while changed:
        changed = False
        for gene in range(len(space)):
            if space[gene] == FREE:
                space[gene] = _output(wiring, gene, space, stack)
                changed |= space[gene] != FREE


@kernel
def enclose(wiring: Wiring, held: Values, space: Values) -> None:
    """Widen a state to a trap space, by freeing each gene whose rule could change it."""
    stack, changed = np.empty(len(wiring.program), np.int8), True
    while changed:
        changed = False
        for gene in range(len(space)):
            loose = held[gene] == FREE and space[gene] != FREE
            if loose and _output(wiring, gene, space, stack) != space[gene]:
                space[gene], changed = FREE, True


@kernel
def list_resting(
    wiring: Wiring, plan: Ints, checks: Ints, space: Values, kept: Values, found: Values, work: int
) -> int:
    """Find, by backtracking, the states of a trap space in which `walk` rests, given ``kept``.

    Row d of ``plan`` has the gene to set at depth d, and the range of ``checks`` whose rules are
    then decided. Returns how many rows of ``found`` were filled, or -1 if room or work ran out.
    """
    starts, parents, tables, program, _ = wiring
    stack, state = np.empty(len(program), np.int8), np.empty(len(space), np.int8)
    depth, count = 0, 0
    state[plan[0, 0]] = -1
    for _step in range(work):
        gene = plan[depth, 0]
        if state[gene] == 1 or (state[gene] == 0 and space[gene] == 0):
            depth -= 1
            if depth < 0:
                return count
            continue
        state[gene] = 1 if space[gene] == 1 else state[gene] + 1
        rests = True
        for i in range(plan[depth, 1], plan[depth, 2]):
            g = checks[i]
            if not rests or state[g] == kept[g]:
                continue
            if starts[g, 1] == starts[g + 1, 1]:
                rests = _run(program, starts[g, 2], starts[g + 1, 2], state, stack) == state[g]
                continue
            row = 0
            for j in range(starts[g, 0], starts[g + 1, 0]):
                row |= state[parents[j]] << (j - starts[g, 0])
            rests = tables[starts[g, 1] + row] == state[g]
        if rests and depth + 1 < len(space):
            depth += 1
            state[plan[depth, 0]] = -1
        elif rests:
            if count == len(found):
                break
            for g in range(len(space)):
                found[count, g] = state[g]
            count += 1
    return -1


@kernel
def _output(wiring: Wiring, gene: int, space: Values, stack: Values) -> int:
    """Return a rule's value throughout a subspace, or FREE if it may have both."""
    starts, parents, tables, program, _ = wiring
    if starts[gene, 1] == starts[gene + 1, 1]:
        return _run(program, starts[gene, 2], starts[gene + 1, 2], space, stack)
    row, free = np.int64(starts[gene, 1]), 0
    for j in range(starts[gene, 0], starts[gene + 1, 0]):
        bit = 1 << (j - starts[gene, 0])
        row += bit * (space[parents[j]] == 1)
        free += bit * (space[parents[j]] == FREE)
    some = free
    while some:
        if tables[row + some] != tables[row]:
            return FREE
        some = (some - 1) & free
    return int(tables[row])


@kernel
def _run(program: Ints, first: int, last: int, space: Values, stack: Values) -> int:
    """Work a program out in three-valued logic, which may say FREE of a rule that is constant."""
    top = -1
    for i in range(first, last):
        code = program[i]
        if code == NOT:
            stack[top] = FREE if stack[top] == FREE else 1 - stack[top]
        elif code in (AND, OR):
            top -= 1
            deciding = 0 if code == AND else 1
            if stack[top] != deciding and stack[top + 1] != 1 - deciding:
                stack[top] = stack[top + 1]
        else:
            top += 1
            stack[top] = space[code] if code >= 0 else code == TRUE
    return int(stack[0])
