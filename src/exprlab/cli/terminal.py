"""What a command prints. Users' names are printed as text, never as markup or control codes."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock, Timer
from typing import TYPE_CHECKING

from exprlab._data.provenance import Column, Provenance, design_listener
from exprlab._runtime.progress import listening
from exprlab.cli.app import discard_output

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLES = {"bold": 1, "yellow": 33}
_UNNOTICED_SECONDS = 1.0
"""A shorter command shows no progress, and so does not wait for the library that draws it."""


class _Bars:
    """Progress bars that appear after a while, even in the middle of one long step."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[int, int]] = {}
        self._bars: dict[str, TaskID] = {}
        self._display: Progress | None = None
        self._lock, self._timer = Lock(), Timer(_UNNOTICED_SECONDS, self._appear)
        self._timer.start()

    def update(self, label: str, done: int, total: int) -> None:
        with self._lock:
            self._counts[label] = done, total
            self._draw(label)

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._display is not None:
            self._display.stop()

    def _appear(self) -> None:
        from rich.console import Console
        from rich.progress import Progress

        console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        with self._lock:
            self._display = Progress(console=console, transient=True)
            for label in self._counts:
                self._draw(label)
            self._display.start()

    def _draw(self, label: str) -> None:
        if self._display is not None:
            if label not in self._bars:
                self._bars[label] = self._display.add_task(label)
            done, total = self._counts[label]
            bar = self._bars[label]
            self._display.update(bar, completed=done, total=total, visible=done < total)


class Terminal:
    """Standard output of one command. Standard error is kept for the one message on failure."""

    def __init__(self, *, quiet: bool = False, silent: bool = False) -> None:
        """``quiet`` leaves only the warnings, and ``silent`` nothing."""
        self._silent = silent
        # While bars are drawn, the stream is a stand-in that does not know its encoding.
        self._encoding = sys.stdout.encoding or "utf-8"
        self._watched = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        # Windows' old console would show the codes themselves.
        capable = sys.platform != "win32" or "WT_SESSION" in os.environ
        self._styled = self._watched and capable and not os.environ.get("NO_COLOR")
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
        if not self._design:
            if design:
                self.labelled("Design", {column.name: column.describe() for column in design})
        else:  # A later stage of a study may have become its main one.
            for column in design:
                if column not in self._design:
                    self.say(f"  In the main analysis, '{column.name}' is {column.describe()}.")
        self._design = design or self._design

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
        if self._quiet or self._silent or not self._watched:
            yield
            return
        with closing(_Bars()) as bars, listening(bars.update):
            yield

    def _print(self, text: str, style: str | None) -> None:
        if self._silent:
            return
        encoded = _CONTROL_CODES.sub("?", text).encode(self._encoding, "replace")
        text = encoded.decode(self._encoding)
        line = f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and self._styled else text
        try:
            sys.stdout.write(f"{line}\n")
            sys.stdout.flush()
        except BrokenPipeError:
            discard_output()  # A reader that has seen enough, such as head, still wants the result.
