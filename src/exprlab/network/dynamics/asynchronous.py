"""Symbolic searches: asynchronous attractors, steady states and minimal trap spaces."""

import json
import math
import subprocess
import sys
import time
from dataclasses import replace
from typing import Any

import numpy as np

from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.errors import flag
from exprlab.network.dynamics import aeon_worker
from exprlab.network.dynamics.aeon_support import ABSENT, has_aeon
from exprlab.network.dynamics.found import Found, Limits, state_order
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.options import Only

MAX_BYTES = 3 * 2**30
_MAX_SPLIT_INPUTS = 10
_FIRST_TRY_SECONDS = 2.0
"""aeon counts the steady states of most published models in a tenth of this, or else is slow."""


def search_asynchronous(network: BooleanNetwork, limits: Limits) -> Found:
    """Find the fixed points by SAT, and then the larger attractors symbolically."""
    from exprlab.network.dynamics.sat import fixed_points

    points = fixed_points(network, limits)
    if points.stopped:
        return points
    ranks = _variable_ranks(network)
    answers, stopped = _ask_aeon(network, ranks, limits, limits.states - len(points.states))
    if len(points.sizes) + len(answers) > limits.attractors:
        answers, stopped = answers[: limits.attractors - len(points.sizes)], limits.too_many
    blocks = [points.states]
    for answer in answers:
        states = _marks(answer, ranks) == b"1"
        blocks.append(states[state_order(states)])
    numbered = enumerate(answers, start=len(points.sizes))
    return replace(
        points,
        sizes=points.sizes + [answer["size"] for answer in answers],
        listed=np.array([*points.listed, *map(len, blocks[1:])], dtype=np.int64),
        states=np.concatenate(blocks),
        stopped=stopped,
        n_steady=len(points.sizes),
        activity={i: np.array(x["activity"])[ranks] for i, x in numbered if x["activity"]},
    )


def count_steady(network: BooleanNetwork, limits: Limits) -> Found:
    """Count all steady states, and list up to the limit.

    Decision diagrams count millions at once, but choke on some wirings where SAT lists thousands
    with ease. So each gets a turn.
    """

    def within(seconds: float) -> Limits:
        return replace(limits, deadline=min(limits.deadline, time.monotonic() + seconds))

    if (
        found := count_symbolically(network, "steady", within(_FIRST_TRY_SECONDS))
    ).n_in_all is not None:
        return found
    from exprlab.network.dynamics.sat import fixed_points

    points = fixed_points(
        network, replace(within(limits.seconds_left / 2), attractors=limits.states)
    )
    listed = points.states[: limits.attractors]
    if not points.stopped:
        return _counted(list(listed[:, None]), len(points.states), len(network.genes))
    found = count_symbolically(network, "steady", limits)
    partial = Found.of_cycles(list(listed[:, None]), len(network.genes), found.stopped)
    return partial if found.n_in_all is None else found


def count_symbolically(network: BooleanNetwork, only: Only, limits: Limits) -> Found:
    """Count the steady states or the minimal trap spaces with aeon, and list up to the limit."""
    ranks, n_genes = _variable_ranks(network), len(network.genes)
    answers, stopped = _ask_aeon(
        network, ranks, limits, min(limits.attractors, limits.states), only
    )
    if stopped:
        return Found.of_cycles([], n_genes, stopped)
    marks = _marks(answers[0], ranks)
    found = _counted(list((marks == b"1")[:, None]), answers[0]["size"], n_genes)
    if only == "steady":
        return found
    widths = network.level_table(marks == b"*").to_numpy() + 1
    sizes = [math.prod(row) for row in widths.tolist()]
    return replace(found, sizes=sizes, free=marks == b"*", n_steady=None)


def _counted(listed: list[Bools], count: int, n_genes: int) -> Found:
    stopped = (
        f"all {count:,} were counted, and {len(listed):,} listed (see {flag('max_attractors')})"
    )
    found = Found.of_cycles(listed, n_genes, stopped if len(listed) < count else "")
    return replace(found, n_in_all=count, n_steady=count)


def _marks(answer: Any, ranks: Ints) -> np.ndarray:
    """Return states × genes of characters, with the genes in their own order."""
    return np.frombuffer("".join(answer["states"]).encode(), "S1").reshape(-1, len(ranks))[:, ranks]


def _variable_ranks(network: BooleanNetwork) -> Ints:
    """Put each gene just before its regulators, which keeps decision diagrams small."""
    finished, seen = [], set()
    pending = [(gene, False) for gene in reversed(range(len(network.genes)))]
    while pending:
        gene, done = pending.pop()
        if done:
            finished.append(gene)
        elif gene not in seen:
            seen.add(gene)
            pending += [(gene, True), *((parent, False) for parent in network.parents[gene][::-1])]
    return np.argsort(finished[::-1])


def _ask_aeon(
    network: BooleanNetwork, ranks: Ints, limits: Limits, room: int, only: Only | None = None
) -> tuple[list[Any], str]:
    if not has_aeon():
        return [], f"the symbolic search needs {ABSENT}"
    # aeon sorts its variables by name.
    names = {gene: f"v{rank:08d}" for gene, rank in zip(network.genes, ranks, strict=True)}
    pairs = zip(names.values(), network.rules, strict=True)
    request = {
        "model": "\n".join(f"{name}, {rule.renamed(names)}" for name, rule in pairs),
        "inputs": [names[gene] for gene in network.inputs if gene in names][:_MAX_SPLIT_INPUTS],
        "only": only,
        "states": room,
        "seconds": math.ceil(limits.seconds) + 5,
        "bytes": MAX_BYTES,
    }
    try:
        output = subprocess.run(
            [sys.executable, "-P", aeon_worker.__file__],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=max(limits.seconds_left, 0.001),
            check=False,
        ).stdout
        stopped = f"the symbolic search failed, or needed more than {MAX_BYTES // 2**30} GiB"
    except subprocess.TimeoutExpired as expired:
        output, stopped = expired.stdout or b"", limits.out_of_time
    answers = [json.loads(line) for line in output.split(b"\n")[:-1]]
    return (answers[:-1], "") if answers[-1:] == ["done"] else (answers, stopped)
