"""``exprlab simulate``."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import exprlab
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import split_list
from exprlab.cli.session import Running, session

Kind = Literal[
    "rhythm",
    "compare",
    "wavelet",
    "resync",
    "normalize",
    "diff",
    "unmix",
    "markers",
    "motifs",
    "network",
    "pbn",
    "power",
]


@Parameter(name="*", group=Group("Power table", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Planning:
    """The rhythm experiments to try.

    Parameters
    ----------
    times
        The numbers of evenly spaced times. By default 6,8,12,24.
    replicates
        The numbers of samples at each time. By default 1,2,3,4.
    cycles
        How many cycles the times cover. By default 1.
    amplitude
        Half the height of a wave, in log2 units. By default 0.5.
    noise_sd
        The standard deviation of the noise, in log2 units. By default 0.3.
    rhythmic
        The share of genes with a rhythm. By default 0.1.
    """

    times: Annotated[str | None, Parameter(metavar="N,N")] = None
    replicates: Annotated[str | None, Parameter(metavar="N,N")] = None
    cycles: float | None = None
    amplitude: float | None = None
    noise_sd: float | None = None
    rhythmic: float | None = None

    def options(self) -> dict[str, Any]:
        """Return the keywords that were given."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name in given.keys() & {"times", "replicates"}:
            counts = split_list(given[name])
            if not all(count.isdecimal() for count in counts):
                raise InputError(
                    f"--{name} takes whole numbers, such as 6,12; not '{given[name]}'."
                )
            given[name] = list(map(int, counts))
        return given


_NO_PLANNING = Planning()


def command(
    kind: Kind,
    /,
    *,
    n_genes: int | None = None,
    planning: Planning = _NO_PLANNING,
    running: Running,
) -> None:
    """Make data with known truth to try an analysis on, or plan a rhythm experiment.

    Parameters
    ----------
    kind
        The analysis to make data for, or power for a table of times × replicates.
    n_genes
        The number of genes. Each kind has its own default.
    """
    options = planning.options()
    if options and kind != "power":
        raise InputError(
            f"--{next(iter(options)).replace('_', '-')} goes with 'simulate power' only."
        )
    options |= {} if n_genes is None else {"n_genes": n_genes}
    with session(running) as run:
        make = (
            exprlab.study.plan_rhythm
            if kind == "power"
            else getattr(exprlab.simulate, f"{kind}_data")
        )
        run.finish(make(seed=running.seed, **options))
