"""Unmixing: more samples.

CPU seconds on one thread for a whole call of `mixture.unmix`, on simulated mixtures of three types
and 5,000 genes.
"""

from functools import partial

from benchmarks._timing import cpu_seconds
from exprlab.mixture import unmix
from validation._harness import Row
from validation.mixture import simulated
from validation.mixture_profiles import with_errors


def measure() -> list[Row]:
    seconds = {"`--types auto`": [], "`--refine`": []}
    for n in (250, 2500):
        run = simulated(n_genes=5000, n_samples=n)
        sources = {"types": "auto"}, {"fractions": with_errors(run.fractions, 0), "refine": True}
        for times, known in zip(seconds.values(), sources, strict=True):
            times.append(cpu_seconds(partial(unmix, run.mixtures, **known), repeats=2))
    return [
        Row(f"{name}, 250 and 2,500 samples", f"{a:.2f} s, {b:.1f} s", "", "≤ 15×", b <= 15 * a)
        for name, (a, b) in seconds.items()
    ]
