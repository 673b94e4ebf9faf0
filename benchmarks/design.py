"""Deciding the design.

`diff` on 20,000 genes × 200 samples of logs, with the group alone in the sheet and with 50 more columns: labels of 2 to 100
levels, and numbers. One of them is a real batch. Both runs check the samples. Times are CPU seconds, the least of three.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._timing import command_cost
from validation._harness import Row


def measure():
    rng, names = np.random.default_rng(0), [f"lib{number}x" for number in range(200)]
    sheet = pd.DataFrame({"group": ["control", "treated"] * 100}, pd.Index(names, name="sample"))
    labels = {
        f"c{i}": rng.permutation(np.arange(200) % n).astype(str)
        for i, n in enumerate([2, 3, 5, 20, 100] * 8)
    }
    numbers = {f"n{i}": rng.normal(size=200).round(3) for i in range(10)}
    values = rng.normal(8, 2, (20_000, 1)) + rng.normal(0, 0.4, (20_000, 200))
    values += rng.normal(0, 0.2, (20_000, 1)) * labels["c0"].astype(int)
    with tempfile.TemporaryDirectory() as scratch:
        table, path, seconds = Path(scratch) / "table.tsv", Path(scratch) / "sheet.tsv", []
        pd.DataFrame(values.round(3), columns=names).add_prefix("g", axis=0).to_csv(
            table, sep="\t", index_label="gene"
        )
        for columns in {}, labels | numbers:
            sheet.assign(**columns).to_csv(path, sep="\t")
            options = [table, "--samples", path, "--group", "group", "--no-report"]
            seconds.append(min(command_cost("diff", *options).cpu_seconds for _ in range(3)))
    added = seconds[1] / seconds[0] - 1
    return [
        Row(
            "The whole command with 50 columns",
            f"{seconds[1]:.2f} s, {added:.0%} more",
            f"Without them: {seconds[0]:.2f} s",
            "< 10%",
            added < 0.1,
        )
    ]
