"""Two-colour arrays with known biases and known differences."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import NormalizeData
from exprlab.simulate.simulation import Simulation

_TIPS = 8
_WIDTH = 20
_CEILING = 65535  # A 16-bit scanner saturates here.


@documented_by(NormalizeData)
def normalize_data(*, n_genes: int = 2400, n_arrays: int = 4, seed: int = 0) -> Simulation:
    """Simulate GenePix files of a mutant against its wild type, with dye swaps.

    The dye bias bends with intensity and differs between eight print tips. A twentieth of the
    genes change by two- to fourfold, and one spot in a hundred is damaged and flagged. The files
    and ``targets.tsv`` are written with the result; ``data`` holds the raw log-ratios.

    Examples
    --------
    >>> sorted(normalize_data(n_genes=100, n_arrays=2).extra_files)
    ['array1.gpr', 'array2.gpr']
    """
    options = NormalizeData.of(locals())
    rng = generator(seed)
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    tips, place = np.divmod(np.arange(n_genes), -(-n_genes // _TIPS))
    layout = pd.DataFrame(
        {"Block": tips + 1, "Column": place % _WIDTH + 1, "Row": place // _WIDTH + 1, "ID": genes}
    )
    change = rng.uniform(1, 2, n_genes) * rng.choice([1, -1], n_genes)
    change[rng.permutation(n_genes)[n_genes // 20 :]] = 0
    level = 7.5 + 8 * rng.beta(2, 3, n_genes)
    targets, files, raw = [], {}, {}
    for array in range(n_arrays):
        name, sign = f"array{array + 1}", (-1) ** array
        bias = rng.uniform(0.5, 1.2) * np.exp((8 - level) / 3) + rng.normal(0, 0.25, _TIPS)[tips]
        damaged = rng.random(n_genes) < 0.01
        m = sign * change - bias + rng.normal(0, np.where(damaged, 2, 0.2))
        a = level + rng.normal(0, 0.3) + rng.normal(0, 0.2, n_genes)
        red, green = _scanned(a + m / 2, 635, rng), _scanned(a - m / 2, 532, rng)
        scan = layout.assign(**red, **green, Flags=-100 * damaged)
        header = f'ATF\t1.0\n1\t{scan.shape[1]}\n"Type=GenePix Results 3"\n'
        files[f"{name}.gpr"] = header + scan.to_csv(sep="\t", index=False, lineterminator="\n")
        targets.append([f"{name}.gpr", *("wild type", "mutant")[::sign]])
        raw[name] = np.log2(red["F635 Mean"] / green["F532 Mean"])
    return Simulation(
        data=Expression(pd.DataFrame(raw, genes), scale="log2"),
        truth=pd.DataFrame({"gene": genes, "changed": change != 0, "log2_fold_change": change}),
        extra_tables={"targets": pd.DataFrame(targets, columns=["FileName", "Cy3", "Cy5"])},
        extra_files=files,
        description=(
            f"{n_arrays} two-colour arrays of {n_genes:,} spots, with dye and print-tip bias; "
            f"{n_genes // 20:,} genes differ between the mutant and the wild type."
        ),
        try_it="exprlab normalize targets.tsv",
        provenance=Provenance().with_options(options),
    )


def _scanned(logs: Floats, wavelength: int, rng: np.random.Generator) -> dict[str, Floats]:
    background = rng.normal(100, 8, len(logs)).round()
    foreground = np.clip(2**logs + rng.normal(background, 8), 1, _CEILING).round()
    return {
        f"F{wavelength} Median": foreground,
        f"F{wavelength} Mean": foreground,
        f"B{wavelength} Median": background,
        f"B{wavelength} SD": np.full(len(logs), 20.0),
    }
