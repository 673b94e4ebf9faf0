"""``exprlab rhythm``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import exprlab
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import split_list
from exprlab._stats.options import Correction, parse_period
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading


def command(
    *tables: Path,
    period: Annotated[str | None, Parameter(metavar="P|LOW:HIGH")] = None,
    method: Literal[
        "robust", "spectrum", "fisher", "fourier", "regression", "jtk", "lomb-scargle"
    ] = "robust",
    compare: Annotated[str | None, Parameter(metavar="COLUMN")] = None,
    baseline: str | None = None,
    covariates: Annotated[str | None, Parameter(metavar="A,B")] = None,
    trend: Annotated[bool | None, Parameter(negative="--no-trend")] = None,
    fdr: Correction = "bh",
    moderated: bool = False,
    null: Literal["simulated", "permutation"] = "simulated",
    permutations: int | None = None,
    reading: Reading,
    running: Running,
) -> None:
    """Find rhythmic genes, compare their rhythms between conditions, or combine experiments.

    Parameters
    ----------
    tables
        A time course of genes × samples. Several are tested one by one, and combined.
    period
        In the unit of the times; a range gives each gene its own. By default 24 for ZT and CT
        times, and otherwise estimated. Several tables may have one each: 63,115.
    method
        The test.
    compare
        Test whether rhythms differ between the conditions in this column of the sample sheet.
    baseline
        The condition that differences are measured from.
    covariates
        Columns of the sample sheet to allow for, such as a batch.
    trend
        Allow for a linear trend. By default the robust test does, if the times span 1.25 cycles.
    fdr
        The correction behind q_value.
    moderated
        Share variance between genes as limma does (fourier).
    null
        One simulated null, or permutations of every gene (spectrum).
    permutations
        The most draws per null (spectrum and regression).
    """
    if compare is None and baseline:
        raise InputError("--baseline applies to a comparison: add --compare COLUMN.")
    if compare is not None and len(tables) > 1:
        raise InputError("--compare takes one table, with the samples of all conditions in it.")
    chosen_test = method != "robust" or moderated or null != "simulated" or permutations is not None
    if compare is not None and chosen_test:
        raise InputError(
            "--compare has its own test. Omit --method, --moderated, --null and --permutations."
        )
    periods = _periods(period, len(tables))
    with session(running) as run:
        if compare is not None:
            changes = exprlab.rhythm.compare(
                run.read(tables[0], reading),
                by=compare,
                period=periods[0],
                baseline=baseline,
                covariates=split_list(covariates),
                subject=reading.subject,
                trend=trend,
                fdr=fdr,
            )
            return run.finish(changes)
        courses = [run.read(table, reading) for table in tables]
        results = {}
        for name, data, own_period in zip(_names(tables), courses, periods, strict=True):
            try:
                results[name] = exprlab.rhythm.detect(
                    data,
                    period=own_period,
                    method=method,
                    covariates=split_list(covariates),
                    trend=trend,
                    fdr=fdr,
                    moderated=moderated,
                    null=null,
                    permutations=permutations,
                    seed=running.seed,
                )
            except InputError as error:
                raise InputError(f"{name}: {error}") if len(tables) > 1 else error from None
        several = len(tables) > 1
        return run.finish(exprlab.rhythm.combine(results, fdr=fdr) if several else results[name])


def _periods(text: str | None, n_tables: int) -> list[float | tuple[float, float] | None]:
    """Read one period for all tables, or one for each."""
    if not n_tables:
        raise InputError("Give a table: exprlab rhythm TABLE --out DIR.")
    if n_tables == 1 or text is None or "," not in text:
        return [None if text is None else parse_period("period", text)] * n_tables
    if len(periods := split_list(text)) != n_tables:
        raise InputError(f"--period has {len(periods)} values for {n_tables} tables.")
    return [parse_period("period", period) for period in periods]


def _names(tables: Sequence[Path]) -> list[str]:
    """Name experiments for their files and, if those are alike, their places in the list."""
    stems = [Path(table.name.removesuffix(".gz")).stem for table in tables]
    return [f"{s}_{place}" if stems.count(s) > 1 else s for place, s in enumerate(stems, start=1)]
