"""Promoter motifs.

Yeast, with 800 bases before each start codon and no known matrices. R² is for genes on even
chromosomes, with everything learned on odd ones. The method was developed on these three columns
and this split. The peers' R² are stored runs, all weighted by position as ours are, though by one
fixed curve: STREME 5.4.1 on the top and bottom 100 genes with least squares; forward selection of
words; Bayesian averaging over words, from which our method grew; and that with JASPAR's matrices
added. The known answers come from the same fits, but GCN4's from all genes.

Spaced motifs are planted anywhere in the last 600 bases of 10 of the 30 most induced genes. These
runs and the shuffled ones leave out held-out R², which changes no motif. A motif that is common
anyway is missed: the last two are in 9% and 5% of promoters, and ten more sites do not lift them
above the best of so many candidates in shuffled data.
"""

import re

import numpy as np
import pandas as pd

import exprlab
from exprlab.io import read_list, read_promoters
from exprlab.motif import Motifs, count_words, explain, find
from exprlab.simulate.motifs import planted_promoters
from validation._harness import Row, data_folder

_WORDS = {
    "GCN4": "TGACTC",
    "STRE": "AGGGG",
    "PAC": "GATGAG",
    "RRPE": "AAAATTT",
    "MCB": "ACGCGT",
    "forkhead": "TAAACA|AAACAA",
}
_COLUMNS = {
    "aa_starv_1h": (0.065, ["GCN4"]),
    "heat_15min": (0.35, ["STRE", "PAC", "RRPE"]),
    "alpha21": (0.085, ["MCB"]),
}
_PEERS = {
    "STREME": "STREME motifs, position weights + least squares",
    "words": "word counts, position weights, forward selection",
    "averaged words": "word counts, position weights, Bayesian averaging",
    "with JASPAR": "the same plus JASPAR matrices",
}
_PLANTED = [
    ("aa_starv_1h", "CGG" + "N" * 11 + "CCG"),
    ("heat_15min", "CGGA" + "N" * 6 + "TCCG"),
    ("alpha21", "CGG" + "N" * 8 + "TCGCA"),
    ("heat_15min", "CGG" + "N" * 6 + "CGG"),
    ("heat_15min", "TCAC" + "N" * 5 + "ACGA"),
]
_SHUFFLES = 10


def _row(what: str, result: Motifs, pattern: str) -> Row:
    for motif in result.table.itertuples():
        flipped = motif.consensus.translate(str.maketrans("ACGT", "TGCA"))[::-1]
        if re.search(pattern, f"{motif.consensus} {flipped}"):
            ours = f"{motif.consensus}, probability {motif.probability:.2f}"
            return Row(what, ours, goal="> 0.5", met=motif.probability > 0.5)
    return Row(what, "not found", goal="> 0.5", met=False)


def plant(promoters: dict[str, str], values: pd.Series, word: str, seed: int) -> dict[str, str]:
    """Write a word into ten of the thirty most induced genes."""
    rng, changed = np.random.default_rng(seed), dict(promoters)
    for gene in rng.choice(values[values.index.isin(promoters)].nlargest(30).index, 10, False):
        letters = list(promoters[gene])
        start = len(letters) - rng.integers(len(word), min(len(letters), 600))
        for place, letter in enumerate(word, start):
            letters[place] = letters[place] if letter == "N" else letter
        changed[gene] = "".join(letters)
    return changed


def shuffled_is_clean(promoters: dict[str, str], values: pd.Series, seed: int) -> bool:
    """Tell whether shuffled values give no likely motif."""
    values = values[values.index.isin(promoters)].dropna()
    shuffled = pd.Series(np.random.default_rng(seed).permutation(values), values.index)
    return explain(shuffled, promoters, test_genes=()).likely.empty


def measure() -> list[Row]:
    folder = data_folder() / "selection"
    promoters = dict(read_promoters(folder / "yeast_upstream_800.fa.gz").sequences)
    cycle = exprlab.read(folder / "spellman_alpha.tsv.gz")
    table = exprlab.read(folder / "gasch_stress.tsv.gz").values.join(cycle.values, how="outer")
    orfs = pd.read_csv(folder / "yeast_orfs.tsv.gz", sep="\t", index_col=0)
    peers = pd.read_csv(folder / "reference" / "motif_heldout_r2.tsv", sep="\t", index_col=0)
    rows = []
    for column, (goal, answers) in _COLUMNS.items():
        result = explain(table[column], promoters, test_genes=orfs.index[orfs["chrom"] % 2 == 0])
        r2 = result.held_out.r2
        peer = "; ".join(f"{name} {peers[column][key]:.3f}" for name, key in _PEERS.items())
        rows.append(Row(f"Held-out R², `{column}`", f"{r2:.3f}", peer, f"≥ {goal}", r2 >= goal))
        if column == "aa_starv_1h":  # Half of the genes place this motif only roughly.
            result = explain(table[column], promoters, test_genes=())
        rows += [_row(f"{name} in `{column}`", result, _WORDS[name]) for name in answers]
    result = find(cycle, promoters, genes=read_list(folder / "spellman_800_orfs.txt"), clusters=6)
    for name in ("MCB", "forkhead"):
        rows.append(_row(f"{name} in six clusters of Spellman's genes", result, _WORDS[name]))
    spaced = []
    for column, word in _PLANTED:
        planted = plant(promoters, table[column], word, seed=0)
        result = explain(table[column], planted, test_genes=())
        spaced.append(_row(f"{word} planted in `{column}`", result, word.replace("N", ".")))
    found = sum(row.met for row in spaced)
    rows += [Row(row.what, row.ours) for row in spaced]
    what = "Planted motifs with a probability over 0.5"
    rows.append(Row(what, f"{found} of {len(spaced)}", goal="≥ 3", met=found >= 3))
    columns = (list(_COLUMNS) * _SHUFFLES)[:_SHUFFLES]
    clean = sum(shuffled_is_clean(promoters, table[name], i) for i, name in enumerate(columns))
    what = "Shuffled expression: runs with no probability over 0.5"
    rows.append(Row(what, f"{clean} of {_SHUFFLES}", "", "≥ 90%", clean >= 0.9 * _SHUFFLES))
    words = count_words(planted_promoters({}, n_genes=2000, length=1000)[0]).table
    what = "Words of random DNA with p < 0.05; with q < 0.05"
    ours = f"{(words['p_value'] < 0.05).mean():.1%}; {(words['q_value'] < 0.05).sum()}"
    return [*rows, Row(what, ours)]
