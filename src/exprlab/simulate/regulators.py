"""A time course driven by a cascade of factors, with their promoters, matrices and regulons."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab._sequence.dna import decode
from exprlab._sequence.matrix import Matrix
from exprlab.io.sequences.fasta import format_fasta
from exprlab.io.sequences.motifs import format_meme
from exprlab.simulate.motifs import planted_promoters
from exprlab.simulate.options import RegulatorsData
from exprlab.simulate.simulation import Simulation

_TIMES = np.arange(0.0, 120, 10)
_PEAKS = np.array([25.0, 55, 85])
"""Minutes. Made up: three samples apart, so that the factors overlap yet have a clear order."""
_N_FACTORS, _WIDTH, _LENGTH = 20, 9, 300
"""Made up: most factors are idle, and a word of 9 is in about 0.2% of promoters by chance."""


@documented_by(RegulatorsData)
def regulators_data(*, n_genes: int = 1500, seed: int = 0) -> Simulation:
    """Simulate 20 factors, of which the first three act in turn on their targets.

    Each factor has a site in 6% of the promoters, and a fifth of the sites do nothing. The
    regulons list every site. An idle factor's targets still share some noise, as real ones do.

    Examples
    --------
    >>> regulators_data(n_genes=200).truth["regulator"].unique().tolist()
    ['TF01', 'TF02', 'TF03']
    """
    options = RegulatorsData.of(locals())
    rng = generator((seed, 1))
    words = decode(rng.integers(0, 4, (_N_FACTORS, _WIDTH), dtype=np.uint8))
    counts = dict.fromkeys(words, round(0.06 * n_genes))
    sequences, planted = planted_promoters(
        counts, n_genes=n_genes, length=_LENGTH, region=(0, 0.95), seed=seed
    )
    factors = [f"TF{number + 1:02d}" for number in range(len(counts))]
    genes = pd.Index([*factors, *planted.index[len(factors) :]], name="gene")
    sites = planted.to_numpy()
    working = sites * (rng.random(sites.shape) < 0.8)
    activity = rng.normal(0, 0.08, (len(factors), len(_TIMES)))
    activity[: len(_PEAKS)] += 1.5 * np.exp(-0.5 * ((_TIMES - _PEAKS[:, None]) / 18) ** 2)
    logs = rng.normal(8, 1.5, (n_genes, 1)) + rng.normal(0, 0.3, (n_genes, len(_TIMES)))
    logs += working @ activity
    logs[: len(factors)] += activity
    names = [f"{time:g}min" for time in _TIMES]

    def edges(links: np.ndarray, source: str) -> pd.DataFrame:
        factor, gene = np.nonzero(links.T)
        return pd.DataFrame({source: np.array(factors)[factor], "target": genes[gene]})

    known = [Matrix(n, Matrix.of_word(w).frequencies) for n, w in zip(factors, counts, strict=True)]
    return Simulation(
        data=Expression(
            pd.DataFrame(logs, genes, names),
            pd.DataFrame({"time": _TIMES}, names),
            scale="log2",
            time_unit="min",
        ),
        truth=edges(working[:, : len(_PEAKS)], "regulator"),
        extra_tables={"regulons": edges(sites, "source")},
        extra_files={
            "promoters.fa": format_fasta(dict(zip(genes, sequences.values(), strict=True))),
            "known.meme": format_meme(known),
        },
        description=(
            f"Log2 values of {n_genes:,} genes at {len(names)} times. Of {len(factors)} factors, "
            "TF01, TF02 and TF03 raise their targets in turn."
        ),
        try_it="exprlab regulators expression.tsv --promoters promoters.fa --known known.meme",
        provenance=Provenance().with_options(options),
    )
