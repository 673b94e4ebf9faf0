"""Plan a rhythm experiment: how many times, and how many replicates?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import exprlab
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator, run_tasks
from exprlab.rhythm import detect
from exprlab.study.options import PowerOptions

GOOD_POWER = 0.8
"""The usual convention in planning experiments."""
_PRIOR_DF = 4
"""How alike the genes' variances are: the degrees of freedom of their prior. A convention."""
_COLUMNS = "times replicates samples power power_single_gene peak_time_error status"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Power(Result):
    """The share of rhythmic genes that each design finds: ``table`` has a row per design."""

    command = "simulate"

    table: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"power": self.table}

    def summary(self) -> dict[str, Any]:
        good = self.table[self.table["power"] >= GOOD_POWER]
        best = good.sort_values(["samples", "power"], ascending=[True, False]).to_dict("records")
        return {"smallest_good_design": best[0] if best else None}

    def own_findings(self) -> list[str]:
        best = self.summary()["smallest_good_design"]
        if best is None:
            return [
                f"None of these designs finds {GOOD_POWER:.0%} of the rhythmic genes at q < 0.05."
            ]
        return [
            f"The smallest design that finds {GOOD_POWER:.0%} of the rhythmic genes at q < 0.05 "
            f"has {best['times']} times × {best['replicates']} replicates; it finds "
            f"{best['power']:.0%}."
        ]


@documented_by(PowerOptions)
def plan_rhythm(
    *,
    times: Sequence[int] = (6, 8, 12, 24),
    replicates: Sequence[int] = (1, 2, 3, 4),
    cycles: float = 1.0,
    amplitude: float = 0.5,
    noise_sd: float = 0.3,
    rhythmic: float = 0.1,
    n_genes: int = 4000,
    seed: int = 0,
) -> Power:
    """Simulate each design and run the default test on it, with the period known.

    Rhythms are cosines in independent normal noise. Genes differ in scale, as real ones do, but all
    have the given ratio of amplitude to noise. Power is the share of the rhythmic genes with
    q < 0.05, so it depends on how many genes have a rhythm.

    Examples
    --------
    >>> plan_rhythm(times=[12], replicates=[1, 3], n_genes=500).table["power"].gt(0.8).tolist()
    [False, True]
    """
    options = PowerOptions.of(locals())
    if rhythmic * n_genes < 1:
        raise InputError(f"{flag('rhythmic', rhythmic)} of {n_genes:,} genes is less than one.")
    designs = [(n, r) for n in sorted(set(options.times)) for r in sorted(set(options.replicates))]
    rows = run_tasks(_try_design, designs, shared=(options,), label="Trying designs")
    table = pd.DataFrame(rows).reindex(columns=_COLUMNS.split())
    return Power(provenance=Provenance().with_options(options, kind="power"), table=table)


def _try_design(options: PowerOptions, design: tuple[int, int]) -> dict[str, Any]:
    n_times, replicates = design
    row = {"times": n_times, "replicates": replicates, "samples": n_times * replicates}
    settings: dict[str, Any] = options.keywords() | {"replicates": replicates, "period": 1}
    settings["times"] = np.arange(n_times) * settings.pop("cycles") / n_times
    simulated = exprlab.simulate.rhythm_data(**settings)
    # With one variance for all genes, the test would learn it exactly, and promise too much.
    values = simulated.data.matrix
    scales = np.sqrt(_PRIOR_DF / generator(options.seed).chisquare(_PRIOR_DF, (len(values), 1)))
    means = values.mean(axis=1, keepdims=True)
    data = simulated.data.with_values(means + scales * (values - means), step="Genes were scaled.")
    try:
        table = detect(data, period=1, seed=options.seed).table.sort_index()
    except InputError:
        return row | {"status": "cannot resolve the period"}
    found = table[simulated.truth["rhythmic"] == 1]
    error = ((found["peak_time"] - simulated.truth["peak_time"] + 0.5) % 1 - 0.5).abs()
    return row | {
        "power": (found["q_value"] < 0.05).mean(),
        "power_single_gene": (found["p_value"] < 0.05).mean(),
        "peak_time_error": error.median(),
        "status": OK,
    }
