"""Attractors when one gene updates at a time."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from exprlab.network.dynamics import aeon_worker
from exprlab.network.dynamics.found import Found, Limits, state_order
from exprlab.network.dynamics.sat import fixed_points
from exprlab.network.model import BooleanNetwork

MAX_BYTES = 3 * 2**30
MAX_STATES_EACH = 100_000


def search_asynchronous(network: BooleanNetwork, limits: Limits) -> Found:
    """Find the fixed points by SAT, and then the larger attractors symbolically."""
    points = fixed_points(network, limits)
    if points.stopped:
        return points
    answers, stopped = _ask_aeon(network, limits, limits.states - len(points.states))
    if len(points.sizes) + len(answers) > limits.attractors:
        answers, stopped = answers[: limits.attractors - len(points.sizes)], limits.too_many
    blocks = [points.states]
    for answer in answers:
        digits = np.frombuffer("".join(answer["states"]).encode(), np.uint8)
        states = digits.reshape(-1, len(network.genes)) == ord("1")
        blocks.append(states[state_order(states)])
    numbered = enumerate(answers, start=len(points.sizes))
    return replace(
        points,
        sizes=points.sizes + [answer["size"] for answer in answers],
        listed=np.array([*points.listed, *map(len, blocks[1:])], dtype=np.int64),
        states=np.concatenate(blocks),
        stopped=stopped,
        activity={i: np.array(answer["activity"]) for i, answer in numbered if answer["activity"]},
    )


def _ask_aeon(network: BooleanNetwork, limits: Limits, room: int) -> tuple[list[Any], str]:
    # aeon sorts its variables by name, and these names keep the order of the genes.
    names = {gene: f"v{position:08d}" for position, gene in enumerate(network.genes)}
    pairs = zip(names.values(), network.rules, strict=True)
    request = {
        "model": "\n".join(f"{name}, {rule.renamed(names)}" for name, rule in pairs),
        "states": room,
        "states_each": MAX_STATES_EACH,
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
