"""Gene sets and clusters.

`simulate diff` with 20,000 genes × 10 samples, and 5,000 random sets of 15 to 200 genes. exprlab's
time is that of all of `diff` with the sets. The peer is gseapy's prerank on one thread, with its 1,000
permutations; it is timed on a tenth of the sets, and that is multiplied by ten.
All times are CPU seconds.
"""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import exprlab
from benchmarks._timing import PEER_PYTHON, command_cost, cpu_seconds
from validation._harness import Row

_PRERANK = """
import json, sys, time, gseapy, pandas
ranks, sets = json.load(sys.stdin)
start = time.process_time()
gseapy.prerank(pandas.Series(ranks).sort_values(ascending=False), sets, min_size=5, threads=1)
print(gseapy.__version__, time.process_time() - start)
"""


def measure():
    return [_gene_sets(), _clusters()]


def _gene_sets():
    data, rng = (
        exprlab.simulate.diff_data(n_genes=20_000, n_replicates=5).data,
        np.random.default_rng(0),
    )
    genes = data.values.index.to_numpy(object)
    sets = {
        f"set{k}": rng.choice(genes, rng.integers(15, 201), False).tolist() for k in range(5000)
    }
    compare = partial(exprlab.differential.compare, data, group="group")
    ranks = compare().table.set_index("gene")["t"].dropna().to_dict()
    ours = cpu_seconds(partial(compare, gene_sets=sets), repeats=2)
    peer = [PEER_PYTHON, "-c", _PRERANK]
    given = json.dumps([ranks, dict(list(sets.items())[:500])])
    version, seconds = subprocess.check_output(peer, input=given, text=True).split()
    theirs = 10 * float(seconds)
    found = f"{ours:.2f} s, {theirs / ours:.0f}× as fast"
    return Row(
        "5,000 sets", found, f"gseapy {version}: {theirs:.0f} s", "≥ 20×", theirs >= 20 * ours
    )


def _clusters():
    simulated = exprlab.simulate.cluster_data(n_genes=20_000, n_replicates=33)
    with tempfile.TemporaryDirectory() as scratch:
        folder = exprlab.report.write(simulated, Path(scratch) / "in", report=False)
        cost = command_cost("cluster", folder / "expression.tsv")
    found = f"{cost.cpu_seconds:.1f} s, {cost.peak_bytes / 1e9:.2f} GB"
    peer = "The distances between all genes alone take 1.6 GB"
    what = "`cluster`, 20,000 genes × 99 samples, with its report"
    return Row(what, found, peer, "≤ 1 GB", cost.peak_bytes <= 1e9)
