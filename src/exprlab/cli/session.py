"""What every analysis command does around its analysis."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter, validators

import exprlab
from exprlab._data.provenance import InputFile
from exprlab.cli.app import command_line
from exprlab.cli.reading import Reading

if TYPE_CHECKING:
    from exprlab import Expression
    from exprlab._data.result import Result
    from exprlab.cli.terminal import Terminal


@Parameter(name="*", group=Group("Running", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Running:
    """Where to write, and how to run.

    Parameters
    ----------
    out
        A new or empty folder for the results.
    force
        Replace an earlier exprlab result in that folder.
    seed
        One seed gives one result, on any number of threads or workers.
    jobs
        The number of threads. By default, one per core.
    scheduler
        The address of a Dask scheduler, to run on a cluster.
    no_report
        Skip report.html.
    xlsx
        Also write the tables as one workbook.
    quiet
        Print nothing but warnings and errors.
    """

    out: Path
    force: bool = False
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0
    jobs: int | None = None
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    no_report: bool = False
    xlsx: bool = False
    quiet: bool = False


@dataclass(frozen=True)
class Session:
    """One run of a command: read and show, then write and tell."""

    running: Running
    terminal: "Terminal"
    lists: list[InputFile] = field(default_factory=list)

    def read(self, path: Path, reading: Reading) -> "Expression":
        """Read an expression table and show what was understood."""
        return reading.show(path, self.terminal)

    def read_list(self, path: Path | None) -> list[str] | None:
        """Read a list of identifiers, if one was given, and put its file on the record."""
        if path is None:
            return None
        self.lists.append(InputFile.of(path))
        return exprlab.io.read_list(path)

    def finish(self, result: "Result") -> None:
        """Write the result, and print its findings."""
        running = self.running
        result = replace(result, provenance=result.provenance.add(inputs=self.lists))
        folder = exprlab.report.write(
            result,
            running.out,
            force=running.force,
            report=not running.no_report,
            xlsx=running.xlsx,
            arguments=command_line.get(None),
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
    terminal = Terminal(quiet=running.quiet)
    with exprlab.workers(jobs=running.jobs, scheduler=running.scheduler), terminal.progress_bars():
        yield Session(running, terminal)
