"""``exprlab rhythm``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab._prepare.options import baseline_option, group_option
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import Options, Typed, option, split_list
from exprlab._stats.options import PERIOD, PeriodOption, parse_period
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.rhythm.options import PERIOD_HELP, CompareOptions, RhythmOptions


@dataclass(frozen=True, kw_only=True)
class Task(Options):
    """What only the command needs, since it stands for three functions."""

    period: str | None = option(
        None,
        PERIOD_HELP,
        typed=Typed(metavar=PERIOD.metavar, hint="Several tables may have one each: 63,115."),
    )
    compare: str | None = group_option(
        "Test whether rhythms differ between the conditions in this column of the sample sheet."
    )
    baseline: str | float | None = baseline_option()


def command(
    *tables: Path, task: Task, options: RhythmOptions, reading: Reading, run: Session
) -> Result:
    """Find rhythmic genes, compare their rhythms between conditions, or combine experiments.

    Parameters
    ----------
    tables
        A time course of genes × samples. Several are tested one by one, and combined.
    """
    periods, keywords = _periods(task.period, len(tables)), options.keywords()
    if task.compare is not None:
        if len(tables) > 1:
            raise InputError("--compare takes one table, with the samples of all conditions in it.")
        if options.changed("method", "moderated", "null", "permutations"):
            raise InputError(
                "--compare has its own test. Omit --method, --moderated, --null and --permutations."
            )
        keywords |= {"by": task.compare, "baseline": task.baseline, "period": periods[0]}
        data = run.read(tables[0], reading)
        return exprlab.rhythm.compare(data, **CompareOptions.of(keywords).keywords())
    if task.baseline:
        raise InputError("--baseline applies to a comparison: add --compare COLUMN.")
    courses, results = [run.read(table, reading) for table in tables], {}
    for name, data, period in zip(_names(tables), courses, periods, strict=True):
        keywords["period"] = period
        try:
            results[name] = exprlab.rhythm.detect(data, **keywords)
        except InputError as error:
            raise InputError(f"{name}: {error}") if len(tables) > 1 else error from None
    return exprlab.rhythm.combine(results, fdr=options.fdr) if len(tables) > 1 else results[name]


def _periods(text: str | None, n_tables: int) -> list[PeriodOption]:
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
