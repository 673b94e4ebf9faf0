"""Attractors when one gene updates at a time."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from exprlab._runtime.arrays import Ints
from exprlab.network.dynamics import aeon_worker
from exprlab.network.dynamics.found import Found, Limits, state_order
from exprlab.network.dynamics.sat import fixed_points
from exprlab.network.model.boolean import BooleanNetwork

MAX_BYTES = 3 * 2**30
_MAX_SPLIT_INPUTS = 10


def search_asynchronous(network: BooleanNetwork, limits: Limits) -> Found:
    """Find the fixed points by SAT, and then the larger attractors symbolically."""
    points = fixed_points(network, limits)
    if points.stopped:
        return points
    ranks = _variable_ranks(network)
    answers, stopped = _ask_aeon(network, ranks, limits, limits.states - len(points.states))
    if len(points.sizes) + len(answers) > limits.attractors:
        answers, stopped = answers[: limits.attractors - len(points.sizes)], limits.too_many
    blocks = [points.states]
    for answer in answers:
        digits = np.frombuffer("".join(answer["states"]).encode(), np.uint8)
        states = digits.reshape(-1, len(network.genes))[:, ranks] == ord("1")
        blocks.append(states[state_order(states)])
    numbered = enumerate(answers, start=len(points.sizes))
    return replace(
        points,
        sizes=points.sizes + [answer["size"] for answer in answers],
        listed=np.array([*points.listed, *map(len, blocks[1:])], dtype=np.int64),
        states=np.concatenate(blocks),
        stopped=stopped,
        activity={i: np.array(x["activity"])[ranks] for i, x in numbered if x["activity"]},
    )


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
    network: BooleanNetwork, ranks: Ints, limits: Limits, room: int
) -> tuple[list[Any], str]:
    # aeon sorts its variables by name.
    names = {gene: f"v{rank:08d}" for gene, rank in zip(network.genes, ranks, strict=True)}
    pairs = zip(names.values(), network.rules, strict=True)
    request = {
        "model": "\n".join(f"{name}, {rule.renamed(names)}" for name, rule in pairs),
        "inputs": [names[gene] for gene in network.inputs[:_MAX_SPLIT_INPUTS]],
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
