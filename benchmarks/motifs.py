"""Promoter motifs.

Whole commands, with the repeated discovery for held-out R² and the report, on every core. The first
run starts with nothing compiled. No peer is timed.
"""

import tempfile
from pathlib import Path

import exprlab
from benchmarks._timing import Cost, command_cost
from exprlab.simulate import motifs_data
from validation._harness import Row, data_folder


def _spent(cost: Cost) -> str:
    return (
        f"{cost.wall_seconds:.1f} s ({cost.cpu_seconds:.1f} CPU s), {cost.peak_bytes / 1e9:.2f} GB"
    )


def _simulated(folder: Path, n_genes: int, env: dict[str, str]) -> Cost:
    exprlab.report.write(motifs_data(n_genes=n_genes, length=2000), folder, report=False)
    options = ("--promoters", folder / "promoters.fa", "--column", "30min")
    return command_cost("motifs", folder / "expression.tsv", *options, env=env)


def measure() -> list[Row]:
    data = data_folder() / "selection"
    promoters = data / "yeast_upstream_800.fa.gz"
    yeast = ("motifs", data / "gasch_stress.tsv.gz", "--promoters", promoters)
    yeast += ("--column", "heat_15min")
    with tempfile.TemporaryDirectory() as scratch:
        env = {"NUMBA_CACHE_DIR": str(Path(scratch) / "cache")}
        runs = {
            "first run": command_cost(*yeast, env=env),
            "later runs": command_cost(*yeast, env=env),
            "with 178 known matrices": command_cost(
                *yeast, "--known", data / "jaspar2024_fungi.meme", env=env
            ),
        }
        words = command_cost("words", promoters, env=env)
        large = _simulated(Path(scratch) / "large", 20_000, env)
    fits = large.wall_seconds <= 180 and large.peak_bytes <= 2e9
    return [
        *(
            Row(f"Yeast, one column, {name}", _spent(cost), "", "≤ 20 s", cost.wall_seconds <= 20)
            for name, cost in runs.items()
        ),
        Row("20,000 promoters × 2,000 bases", _spent(large), "", "≤ 3 minutes, 2 GB", fits),
        Row("`words` on yeast's promoters", _spent(words)),
    ]
