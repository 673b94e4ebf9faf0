"""``exprlab wavelet``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import exprlab
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading


def command(
    table: Path,
    /,
    *,
    filter: str = "haar",
    levels: int | None = None,
    period: float | None = None,
    gene: str | None = None,
    threshold: Literal["adaptive", "hard", "soft"] = "adaptive",
    boundary: Literal["mirror", "wrap"] = "mirror",
    interval: Literal["chi-square", "gaussian"] = "chi-square",
    confidence: float = 0.95,
    window: Annotated[str | None, Parameter(metavar="FIRST:LAST")] = None,
    allow_gaps: bool = False,
    group: str | None = None,
    baseline: str | None = None,
    null: Literal["simulation", "permutation"] = "simulation",
    reading: Reading,
    running: Running,
) -> None:
    """Split time courses by scale, denoise them, and compare groups of curves.

    Parameters
    ----------
    table
        An evenly sampled time course.
    filter
        haar, d4, d6, d8, d16, la8 or la16. Longer filters are sharper, and reach fewer levels.
    levels
        Level j covers periods of 2^j to 2^(j+1) steps. By default, all levels that fit.
    period
        The cycle's length, which picks the level that ranks genes. By default it is estimated.
    gene
        The gene of the time–period picture. By default, the first of the ranking.
    threshold
        The denoising rule. hard and soft use the universal threshold.
    boundary
        What denoising and the components assume beyond the ends.
    interval
        The kind of interval around each variance.
    confidence
        The level of those intervals.
    window
        Use only these times.
    allow_gaps
        Treat times that are absent from an even grid as missing values.
    group
        Compare the replicate curves of this column's groups, by ANOVA.
    baseline
        The group that effects are measured from.
    null
        Where the ANOVA's p-values come from.
    """
    times = None if window is None else _first_and_last(window)
    with session(running) as run:
        result = exprlab.wavelet.analyse(
            run.read(table, reading),
            filter=filter,
            levels=levels,
            period=period,
            gene=gene,
            threshold=threshold,
            boundary=boundary,
            interval=interval,
            confidence=confidence,
            window=times,
            allow_gaps=allow_gaps,
            group=group,
            baseline=baseline,
            subject=reading.subject,
            null=null,
            seed=running.seed,
        )
        run.finish(result)


def _first_and_last(text: str) -> tuple[float, float]:
    try:
        first, last = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"--window takes two times, such as 70:250, not '{text}'.") from None
    return first, last
