"""``exprlab simulate``."""

from typing import Any, Literal

import exprlab
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, flag
from exprlab.cli.session import Session
from exprlab.study.options import PowerOptions

Kind = Literal[
    "rhythm",
    "compare",
    "timecourse",
    "wavelet",
    "resync",
    "normalize",
    "diff",
    "cluster",
    "unmix",
    "markers",
    "motifs",
    "regulators",
    "network",
    "pbn",
    "fates",
    "screen",
    "power",
]


def command(
    kind: Kind, /, *, n_genes: int | None = None, plan: PowerOptions, run: Session
) -> Result:
    """Make data with known truth to try an analysis on, or plan a rhythm experiment.

    Parameters
    ----------
    kind
        The analysis to make data for, or power for a table of times × replicates. The options
        from --times to --rhythmic are for that table.
    n_genes
        The number of genes. Each kind has its own default.
    """
    size: dict[str, Any] = {} if n_genes is None else {"n_genes": n_genes}
    if kind == "power":
        return exprlab.study.plan_rhythm(**plan.keywords() | size)
    if given := plan.changed(*(name for name in plan.keywords() if name != "seed")):
        raise InputError(f"{flag(given[0])} goes with 'simulate power' only.")
    made: Result = getattr(exprlab.simulate, f"{kind}_data")(seed=plan.seed, **size)
    return made
