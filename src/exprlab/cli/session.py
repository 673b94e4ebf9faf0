"""What every analysis command does around its analysis."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import exprlab
from exprlab._data.provenance import InputFile, Provenance
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import REQUIRED, Options, Range, Typed, option, seed_option
from exprlab.io.tables.options import Reading

if TYPE_CHECKING:
    from exprlab import Expression
    from exprlab._data.spots import Spots
    from exprlab.cli.terminal import Terminal

T = TypeVar("T")


@dataclass(frozen=True)
class Invocation:
    """The running command's arguments, for its record, and a last look at that record."""

    arguments: list[str] | None = None
    review: Callable[[Provenance], Provenance] = lambda provenance: provenance


invocation: ContextVar[Invocation] = ContextVar("invocation")


@dataclass(frozen=True, kw_only=True)
class Writing(Options):
    """What to write, and what to print."""

    force: bool = option(False, "Replace an earlier exprlab result in that folder.")
    no_report: bool = option(False, "Skip report.html.")
    xlsx: bool = option(False, "Also write the tables as one workbook.")
    quiet: bool = option(False, "Print nothing but warnings and errors.")


@dataclass(frozen=True, kw_only=True)
class Placing(Writing):
    """Where to write and to run: all that cannot change a result."""

    out: Path = option(REQUIRED, "A new or empty folder for the results.")
    figures: Path | None = option(
        None, "Also save each figure in this folder, as SVG and PNG.", typed=Typed(metavar="DIR")
    )
    jobs: int | None = option(
        None, "The number of threads. By default, one per core that it may use.", within=Range(1)
    )
    scheduler: str | None = option(
        None,
        "The address of a Dask scheduler, to run on a cluster.",
        typed=Typed(metavar="ADDRESS"),
    )


@dataclass(frozen=True, kw_only=True)
class Running(Placing):
    """Where to write, and how to run."""

    seed: int = seed_option()


@dataclass(frozen=True)
class Session:
    """One run of a command: read and show, then write and tell."""

    running: Running
    terminal: "Terminal"
    files: list[InputFile] = field(default_factory=list)

    def read(self, path: Path, reading: Reading) -> "Expression":
        """Read an expression table and show what was understood."""
        data = exprlab.read(path, **reading.keywords())
        self.terminal.understood(path, data.describe(), data.provenance)
        return data

    def read_arrays(self, path: Path, reading: Reading) -> "Expression | Spots":
        """Read scanner files as spots, or else a table, and show what was understood."""
        from exprlab.io.arrays import is_spots_file, read_spots

        if not is_spots_file(path):
            return self.read(path, reading)
        if reading.scale is not None:
            raise InputError("Scanner files always hold raw intensities. Leave --scale out.")
        spots = read_spots(path)
        if reading != Reading():
            spots = exprlab.normalize.choose_arrays(spots, exprlab.read(path, **reading.keywords()))
        self.terminal.understood(path, spots.describe(), spots.provenance)
        return spots

    def read_file(self, reader: Callable[[Path], T], path: Path) -> T:
        """Read any other file, and put it on the record."""
        value = reader(path)
        if path.exists():  # A reader may also take a name, such as jaspar:fungi.
            self.files.append(InputFile.of(path))
        return value

    def finish(self, result: Result) -> None:
        """Write the result, and print its findings."""
        running, called = self.running, invocation.get(Invocation())
        provenance = called.review(result.provenance.add(inputs=self.files))
        result = replace(result, provenance=provenance)
        folder = exprlab.report.write(
            result,
            running.out,
            force=running.force,
            report=not running.no_report,
            xlsx=running.xlsx,
            figures=running.figures,
            arguments=called.arguments,
        )
        self.terminal.record(result.provenance)
        self.terminal.findings(result.findings())
        self.terminal.say(f"Results: {folder if running.no_report else folder / 'report.html'}")


@contextmanager
def session(running: Running) -> Iterator[Session]:
    """Check the output folder before any work, then set up workers and progress bars."""
    from exprlab.cli.terminal import Terminal
    from exprlab.report.folder import check_folder

    check_folder(running.out, force=running.force)
    if running.figures is not None:
        from exprlab.report.writer import figures_within

        figures_within(running.figures, running.out, force=running.force)
    terminal = Terminal(quiet=running.quiet)
    workers = exprlab.workers(jobs=running.jobs, scheduler=running.scheduler)
    with workers, terminal.progress_bars(), terminal.early_design():
        yield Session(running, terminal)
