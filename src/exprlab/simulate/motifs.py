"""Promoters with planted motifs, and a time course that the motifs drive."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab._sequence.dna import UNKNOWN, decode, encode, other_strand
from exprlab._sequence.matrix import Matrix
from exprlab.io.sequences.fasta import format_fasta
from exprlab.io.sequences.motifs import format_meme
from exprlab.simulate.options import MotifsData
from exprlab.simulate.simulation import Simulation

_TIMES = np.array([0, 10, 20, 30, 45, 60, 90, 120], dtype=float)
"""Minutes. Made up: dense early, where the effects change fastest, and with every motif's peak."""
_COLUMN = "30min"
_MOTIFS = pd.DataFrame(
    [
        ("early", "TGACTCA", 0.10, 1.5, 20.0),
        ("repressed", "GCGATGAG", 0.08, -1.5, 30.0),
        ("spaced", "CGGANNNNNNNNNTCCG", 0.04, 2.5, 60.0),
    ],
    columns=["motif", "consensus", "share", "peak_effect", "peak_time"],
)
"""Shares, effects and times are made up, to differ in sign and timing; the rarest acts most."""


def planted_promoters(
    words: Mapping[str, int],
    *,
    n_genes: int,
    length: int,
    region: tuple[float, float] = (0.1, 0.5),
    seed: int = 0,
) -> tuple[dict[str, str], pd.DataFrame]:
    """Return random promoters, and genes × words with 1 where a site was planted.

    ``words`` gives the number of genes for each word, in which N is any base. Sites lie on
    either strand, within ``region``: distances from the gene as shares of the length.
    """
    rng = generator((seed, 0))
    bases = rng.choice(4, (n_genes, length), p=[0.3, 0.2, 0.2, 0.3]).astype(np.uint8)
    genes = pd.Index([f"g{number + 1:05d}" for number in range(n_genes)], name="gene")
    planted = pd.DataFrame(0.0, genes, list(words))
    for column, (word, count) in enumerate(words.items()):
        carriers = rng.choice(n_genes, count, replace=False)
        planted.iloc[carriers, column] = 1
        for gene in carriers:
            site = encode(word) if rng.random() < 0.5 else other_strand(encode(word))
            start = max(length - int(rng.uniform(*region) * length) - len(site), 0)
            np.copyto(bases[gene, start : start + len(site)], site, where=site != UNKNOWN)
    return dict(zip(genes, decode(bases), strict=True)), planted


@documented_by(MotifsData)
def motifs_data(*, n_genes: int = 1500, length: int = 400, seed: int = 0) -> Simulation:
    """Simulate log ratios over time, driven by an activator, a repressor and a spaced motif.

    Sites work only where they were planted, so chance matches dilute their measured effect.

    Examples
    --------
    >>> motifs_data(n_genes=200).truth["consensus"][0]
    'TGACTCA'
    """
    options = MotifsData.of(locals())
    counts = (_MOTIFS["share"] * n_genes).round().astype(int)
    words = dict(zip(_MOTIFS["consensus"], counts, strict=True))
    promoters, planted = planted_promoters(words, n_genes=n_genes, length=length, seed=seed)
    progress = _TIMES / _MOTIFS[["peak_time"]].to_numpy()
    activity = _MOTIFS[["peak_effect"]].to_numpy() * progress * np.exp(1 - progress)
    names = [f"{time:g}min" for time in _TIMES]
    noise = generator((seed, 1)).normal(0, 0.5, (n_genes, len(names)))
    values = pd.DataFrame(planted.to_numpy() @ activity + noise, planted.index, names)
    truth = _MOTIFS.drop(columns="share").assign(
        n_genes=counts, effect=activity[:, names.index(_COLUMN)]
    )
    known = [
        Matrix(name, Matrix.of_word(word).frequencies)
        for name, word in zip(truth["motif"], words, strict=True)
    ]
    return Simulation(
        data=Expression(
            values, pd.DataFrame({"time": _TIMES}, names), scale="log2", time_unit="min"
        ),
        truth=truth,
        extra_tables={"planted": planted.set_axis(truth["motif"], axis="columns").reset_index()},
        extra_files={"promoters.fa": format_fasta(promoters), "known.meme": format_meme(known)},
        description=(
            f"Log ratios of {n_genes:,} genes at {len(names)} times, driven by three motifs "
            f"planted in promoters of {length:,} bases. The effects are those at {_COLUMN}."
        ),
        try_it=f"exprlab motifs expression.tsv --promoters promoters.fa --column {_COLUMN}",
        provenance=Provenance().with_options(options),
    )
