"""What a command prints. Users' names are printed as text, never as markup or control codes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from exprlab._data.provenance import Column, Provenance, design_listener
from exprlab._runtime.progress import listening
from exprlab.cli.app import discard_output

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Go on: a reader that has seen enough, such as ``head``, still wants the result."""
        discard_output()


class Terminal:
    """Standard output of one command. Standard error is kept for the one message on failure."""

    def __init__(self, *, quiet: bool = False, silent: bool = False) -> None:
        """``quiet`` leaves only the warnings, and ``silent`` nothing."""
        self._console = _Console(
            markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=silent
        )
        self._quiet = quiet
        self._shown: set[str] = set()
        self._design: tuple[Column, ...] = ()

    def say(self, text: str, *, style: str | None = None) -> None:
        """Print a line, unless quiet."""
        if not self._quiet:
            self._print(text, style)

    def understood(self, path: Path, lines: Mapping[str, str], provenance: Provenance) -> None:
        """Print what a file holds, and what was assumed in reading it."""
        self.labelled(str(path), lines)
        self.record(provenance)

    def labelled(self, title: str, lines: Mapping[str, str]) -> None:
        """Print labelled lines under a title."""
        self.say(title, style="bold")
        width = max(map(len, lines), default=0)
        for label, line in lines.items():
            self.say(f"  {label:<{width}}  {line}")

    def record(self, provenance: Provenance) -> None:
        """Print the design, steps and warnings that have not been printed yet."""
        self._show_design(provenance.design)
        for step in provenance.steps:
            if step not in self._shown:
                self.say(f"  {step}")
        for warning in provenance.warnings:
            if warning not in self._shown:
                self._print(f"Warning: {warning}", "yellow")
        self._shown.update(provenance.steps, provenance.warnings)

    def _show_design(self, design: tuple[Column, ...]) -> None:
        if design and design != self._design:
            self._design = design
            self.labelled("Design", {column.name: column.describe() for column in design})

    @contextmanager
    def early_design(self) -> Iterator[None]:
        """Show the first design that the block decides at once, and not after a long analysis."""
        token = design_listener.set(lambda design: self._show_design(self._design or design))
        try:
            yield
        finally:
            design_listener.reset(token)

    def findings(self, findings: Iterable[str]) -> None:
        """Print the findings."""
        self.say("Findings", style="bold")
        for finding in findings:
            self.say(f"  {finding}")

    @contextmanager
    def progress_bars(self) -> Iterator[None]:
        """Show the progress of the block, if a person is watching."""
        if self._quiet or not self._console.is_terminal:
            yield
            return
        from rich.progress import Progress, TaskID

        bars: dict[str, TaskID] = {}

        def update(label: str, done: int, total: int) -> None:
            if label not in bars:
                bars[label] = progress.add_task(label)
            progress.update(bars[label], completed=done, total=total, visible=done < total)

        with Progress(console=self._console, transient=True) as progress, listening(update):
            yield

    def _print(self, text: str, style: str | None) -> None:
        encoding = self._console.encoding
        printable = _CONTROL_CODES.sub("?", text).encode(encoding, "replace").decode(encoding)
        self._console.print(printable, style=style)
