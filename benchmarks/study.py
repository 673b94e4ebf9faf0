"""The whole study.

Wall seconds of whole commands. The README's example and the import beside it are each the best of five runs, taken in turns.
A first run starts with an empty compilation cache.
"""

import json
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd

from benchmarks._timing import command_cost, process_cost
from validation._harness import ROOT, Row, data_folder

EXPRLAB = (sys.executable, "-m", "exprlab")


def at_most(what, value, unit, goal):
    return Row(what, f"{value:.3g} {unit}", goal=f"≤ {goal} {unit}", met=value <= goal)


def example_rows(scratch):
    written = re.search(r"exprlab (run .*?) --out ", (ROOT / "README.md").read_text("utf-8"), re.S)
    words, imports = (
        shlex.split(written[1].replace("\\\n", "")),
        "import numpy, pandas, scipy.special",
    )

    def example():
        with chdir(ROOT):
            return command_cost(
                *words, env={"NUMBA_CACHE_DIR": str(scratch / "cache")}
            ).wall_seconds

    first = example()
    turns = [
        (example(), process_cost(sys.executable, "-c", imports).wall_seconds) for _ in range(5)
    ]
    later, floor = map(min, zip(*turns, strict=True))
    return [
        Row(
            "The README's example, with regulators and the report",
            f"{later:.1f} s ({later / floor:.1f}×)",
            f"`{imports}`: {floor:.2f} s",
            "≤ 7×",
            later <= 7 * floor,
        ),
        Row(
            "Its first run",
            f"{first:.1f} s ({first / later:.1f}× a later one)",
            goal="≤ 2×",
            met=first <= 2 * later,
        ),
    ]


def alpha_with_promoters(scratch):
    out = scratch / "alpha"
    table = data_folder() / "rhythms" / "spellman_alpha.tsv.gz"
    promoters = data_folder() / "selection" / "yeast_upstream_800.fa.gz"
    for _ in range(2):
        cost = process_cost(
            *EXPRLAB, "run", table, "--promoters", promoters, "--out", out, "--force"
        )
    period = json.loads((out / "run.json").read_text())["summary"]["period"]
    motifs = pd.read_csv(out / "motifs" / "motifs.tsv", sep="\t").query("probability > 0.5")
    mcb = motifs.consensus[motifs.consensus.str.contains("ACGCG|CGCGT")].tolist()
    return [
        at_most(
            "`run` on Spellman alpha with promoters, once compiled", cost.wall_seconds, "s", 30
        ),
        at_most("Its memory", cost.peak_bytes / 1e9, "GB", 1.5),
        at_most("Its report", (out / "report.html").stat().st_size / 1e6, "MB", 15),
        Row(
            "Its period and MCB motif",
            f"{period:g} min; {', '.join(mcb[:1])}",
            goal="found",
            met=bool(mcb) and 55 < period < 70,
        ),
    ]


def seconds_to_stop(scratch):
    table = ROOT / "examples" / "spellman_cdc15.tsv"
    slow = (
        "rhythm",
        table,
        "--method",
        "regression",
        "--period",
        "60:130",
        "--out",
        scratch / "never",
    )
    process = subprocess.Popen(
        [*EXPRLAB, *slow],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(6)
    start = time.perf_counter()
    process.send_signal(signal.SIGINT)
    if b"Traceback" in process.communicate()[1] or process.returncode != 130:
        sys.exit("Ctrl-C did not stop the command cleanly.")
    return time.perf_counter() - start


def measure():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        return [
            at_most(
                "`--help`",
                min(process_cost(*EXPRLAB, "--help").wall_seconds for _ in range(5)),
                "s",
                0.3,
            ),
            *example_rows(scratch),
            *alpha_with_promoters(scratch),
            at_most("From Ctrl-C to exit, during permutations", seconds_to_stop(scratch), "s", 3),
        ]
