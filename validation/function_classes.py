"""Function classes and order.

The spectral tests are compared with the definitions, applied by brute force. Class sizes for five
inputs come from testing every function that could belong: all that have a constant half, and all
whose true rows meet in pairs. Ensembles have 4 inputs and the default sizes. They are compared with
a stored simulation by separate code of our own, and differences are given in standard errors of the
difference, taking its error to be like ours at its own sample size.
"""

import json

import numpy as np
import pandas as pd

from exprlab.network import class_members, classify_functions, ensemble_order
from validation._definitions import by_definition, varied_tables
from validation._harness import Row, data_folder


def measure() -> list[Row]:
    reference = data_folder() / "networks/reference"
    ensembles = json.loads((reference / "ensembles_k4.json").read_text())["results"]
    return [
        _differences(
            "every function of 1 to 4 inputs", [class_members("all", k) for k in (1, 2, 3, 4)]
        ),
        _differences(
            "sampled functions of 5 to 8 inputs",
            [varied_tables(k, 32, seed=k) for k in (5, 6, 7, 8)],
        ),
        _sizes(pd.read_csv(reference / "class_sizes.csv")),
        *(row for name, expected in ensembles.items() for row in _ensemble(name, expected)),
    ]


def _differences(what: str, batches: list[np.ndarray]) -> Row:
    wrong = 0
    for tables in batches:
        expected = by_definition(tables)
        wrong += int((classify_functions(tables)[expected.columns] != expected).any(axis=1).sum())
    total = sum(map(len, batches))
    return Row(
        f"Differences from the definitions, {what}",
        f"{wrong} of {total:,}",
        goal="0",
        met=not wrong,
    )


def _sizes(reference: pd.DataFrame) -> Row:
    equal = []
    for k, expected in reference.set_index("n").drop(columns="all").iterrows():
        found = classify_functions(class_members("all", k) if k < 5 else _five_input_candidates())
        forcing, levels = found["forcing"] == 1, found[["post_A", "post_a"]]
        upper, either = levels["post_A"], levels.max(axis=1)
        members = [forcing, found["nested"], upper >= 2, levels["post_a"] >= 2, either >= 2]
        members += [levels.min(axis=1) >= 2, upper >= 3, either >= 3, upper > k, either > k]
        members += [forcing & (either >= 2), forcing | (either >= 2)]
        equal += list(expected == [column.sum() for column in members])
    ours = f"{sum(equal)} of {len(equal)} equal"
    return Row("Sizes of 12 classes, for 1 to 5 inputs", ours, goal="all", met=all(equal))


def _five_input_candidates() -> np.ndarray:
    rows, quarter = np.arange(32), class_members("all", 4)
    meeting = np.zeros(1, dtype=np.int64)
    for row in range(1, 32):
        disjoint = int((1 << rows[rows & row == 0]).sum())
        meeting = np.append(meeting, meeting[meeting & disjoint == 0] | 1 << row)
    upper = (
        np.unpackbits(meeting.astype("<u4").view(np.uint8), bitorder="little").reshape(-1, 32) > 0
    )
    parts = [upper, ~upper[:, ::-1]]
    for half in (rows >> place & 1 == value for place in range(5) for value in (0, 1)):
        for output in (False, True):
            parts.append(np.full((len(quarter), 32), output))
            parts[-1][:, half] = quarter
    distinct = np.unique(np.concatenate([np.packbits(part).view(np.uint32) for part in parts]))
    return np.unpackbits(distinct.view(np.uint8)).reshape(-1, 32) > 0


def _ensemble(name: str, expected: dict) -> list[Row]:
    found = ensemble_order(name)
    curve = found.derrida.set_index("distance").loc[list(map(float, expected["derrida"]))]
    damage, lattice = found.damage.iloc[-1], found.percolation.iloc[0]
    ours = [*curve["next_distance"], damage["damage"], lattice["frozen_fraction"]]
    theirs = [
        *expected["derrida"].values(),
        expected["damage_after_100_steps"],
        expected["frozen_fraction"],
    ]
    uppers = [*curve["upper"], damage["upper"], lattice["frozen_upper"]]
    # The reference has 20 pairs per network where we have 64, and rounds to four or five places.
    errors = (np.array(uppers) - ours) / 2 * np.sqrt(1 + np.array([64 / 20] * 7 + [1]))
    largest = (np.abs(np.array(ours) - theirs) / (errors + 5e-6)).max()
    spanning = expected["frozen_spanning_probability"]
    spans_alike = lattice["spanning_lower"] <= spanning <= lattice["spanning_upper"]

    def figures(values: list[float], spans: float) -> str:
        return f"{1000 * values[0]:.2f}, {values[-2]:.3f}, {values[-1]:.3f}, {spans:.2f}"

    return [
        Row(
            f"Class {name}: slope, long-run damage, frozen fraction, spanning probability",
            f"{figures(ours, lattice['spanning_probability'])}; at most {largest:.1f} SE apart",
            figures(theirs, spanning),
            "≤ 3 SE",
            bool(largest <= 3 and spans_alike),
        )
    ]
