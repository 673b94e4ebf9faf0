"""Plan a rhythm experiment: how many times, and how many replicates?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import exprlab
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import run_tasks
from exprlab.rhythm import detect

GOOD_POWER = 0.8
_MAX_SAMPLES = 1000
_COLUMNS = "times replicates samples power power_single_gene peak_time_error status"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Power(Result):
    """The share of rhythmic genes that each design finds: ``table`` has a row per design."""

    command = "simulate"
    view = "power"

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

    Parameters
    ----------
    times, replicates
        The numbers of evenly spaced times, and of independent samples at each, to try.
    cycles
        How many cycles the times cover.
    amplitude, noise_sd
        Half the height of a wave, and the noise's standard deviation, both in log2 units.
    rhythmic
        The share of genes with a rhythm.

    Examples
    --------
    >>> plan_rhythm(times=[12], replicates=[1, 3], n_genes=500).table["power"].gt(0.8).tolist()
    [False, True]
    """
    designs = [(n, r) for n in sorted(set(times)) for r in sorted(set(replicates))]
    if not designs or not all(n >= 3 and r >= 1 and n * r <= _MAX_SAMPLES for n, r in designs):
        raise InputError(
            "A design needs 3 or more times, 1 or more replicates, and at most "
            f"{_MAX_SAMPLES:,} samples."
        )
    if not all(0 < value < np.inf for value in (cycles, amplitude, noise_sd)):
        raise InputError(
            f"{flag('cycles')}, {flag('amplitude')} and {flag('noise_sd')} must be positive "
            "numbers."
        )
    if not 1 <= rhythmic * n_genes <= n_genes:
        raise InputError(
            f"{flag('rhythmic')} is a share from 0 to 1, and must amount to at least one gene."
        )
    options = {
        "amplitude": amplitude,
        "noise_sd": noise_sd,
        "rhythmic": rhythmic,
        "n_genes": n_genes,
    }
    rows = run_tasks(_try_design, designs, shared=(options, cycles, seed), label="Trying designs")
    parameters = {
        "kind": "power",
        "times": list(times),
        "replicates": list(replicates),
        "cycles": cycles,
    }
    table = pd.DataFrame(rows).reindex(columns=_COLUMNS.split())
    return Power(provenance=Provenance(parameters=parameters | options, seed=seed), table=table)


def _try_design(
    options: dict[str, Any], cycles: float, seed: int, design: tuple[int, int]
) -> dict[str, Any]:
    n_times, replicates = design
    row = {"times": n_times, "replicates": replicates, "samples": n_times * replicates}
    times = np.arange(n_times) * cycles / n_times
    simulated = exprlab.simulate.rhythm_data(
        times=times, replicates=replicates, period=1, seed=seed, **options
    )
    try:
        table = detect(simulated.data, period=1, seed=seed).table.sort_index()
    except InputError:
        return row | {"status": "cannot resolve the period"}
    found = table[simulated.truth["rhythmic"] == 1]
    error = ((found["peak_time"] - simulated.truth["peak_time"] + 0.5) % 1 - 0.5).abs()
    return row | {
        "power": (found["q_value"] < 0.05).mean(),
        "power_single_gene": (found["p_value"] < 0.05).mean(),
        "peak_time_error": error.median(),
        "status": "ok",
    }
