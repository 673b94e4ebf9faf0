"""Regulators.

CPU seconds on one thread. The large case is 20,000 random promoters of 1,000 bases, JASPAR's 879 vertebrate matrices and 12 samples.
lightmotif only scans, on both strands, with `scan` and a threshold of 10 bits, which was faster than its `calculate`; it is timed on every tenth matrix, and scaled.
"""

import tempfile
from importlib.metadata import version
from pathlib import Path

import lightmotif
import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import command_cost, cpu_seconds
from exprlab._sequence.dna import Dna
from exprlab.io.sequences.fasta import format_fasta
from exprlab.regulators.affinity import affinities
from exprlab.simulate.motifs import planted_promoters
from validation._harness import ROOT, Row

EXAMPLES = ROOT / "examples"


def example_row():
    inputs = (EXAMPLES / "spellman_cdc15.tsv", "--promoters", EXAMPLES / "yeast_promoters.fa.gz")
    inputs += ("--known", EXAMPLES / "fungal_motifs.meme", "--jobs", 1)
    ours, motifs = (
        min(command_cost(*command, *inputs).cpu_seconds for _ in range(2))
        for command in (["regulators"], ["motifs", "--clusters", 6])
    )
    peer = f"`motifs --clusters 6`: {motifs:.1f} s"
    return Row("The command on the example", f"{ours:.1f} s", peer, "no slower", ours <= motifs)


def lightmotif_seconds(promoters, matrices):
    striped = lightmotif.stripe("".join(promoters.values()))

    def scan():
        for matrix in matrices[::10]:
            counts = np.round(matrix.frequencies.T * 100).astype(int).tolist()
            weights = lightmotif.CountMatrix(dict(zip("ACGT", counts, strict=True)))
            forward = weights.normalize(1.0).log_odds()
            for strand in (forward, forward.reverse_complement()):
                sum(1 for _ in lightmotif.scan(strand, striped, threshold=10))

    return cpu_seconds(scan, repeats=1) * len(matrices) / len(matrices[::10])


def large_rows():
    promoters, _ = planted_promoters({}, n_genes=20_000, length=1000)
    matrices = exprlab.io.read_motifs("jaspar:vertebrates").matrices
    values = np.random.default_rng(0).normal(8, 0.3, (len(promoters), 12))
    table = pd.DataFrame(values, pd.Index(promoters, name="gene"), [f"{t}h" for t in range(12)])
    with tempfile.TemporaryDirectory() as scratch:
        fasta, path = Path(scratch) / "promoters.fa", Path(scratch) / "table.tsv"
        fasta.write_text(format_fasta(promoters))
        table.to_csv(path, sep="\t")
        known = ("--known", "jaspar:vertebrates")
        cost = command_cost("regulators", path, "--promoters", fasta, *known, "--jobs", 1)
    ours = cpu_seconds(lambda: affinities(Dna.of(promoters.values()), matrices), repeats=1)
    theirs = lightmotif_seconds(promoters, matrices)
    peer = f"lightmotif {version('lightmotif')}: {theirs:.0f} s"
    yield Row("The large case: scanning", f"{ours:.1f} s", peer, "2× as fast", 2 * ours <= theirs)
    whole = f"{cost.cpu_seconds:.0f} s, {cost.peak_bytes / 1e9:.1f} GB"
    yield Row("The large case: the whole command", whole, "", "≤ 2 GB", cost.peak_bytes <= 2e9)


def measure():
    return [example_row(), *large_rows()]
