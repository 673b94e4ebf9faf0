import io
import sys

import pytest

from exprlab._runtime.progress import track
from exprlab.cli import terminal


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(("patience", "drawn"), [(60, False), (-1, True)])
def test_only_a_long_command_draws_progress(patience, drawn, monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := Screen(io.BytesIO(), "utf-8"))
    monkeypatch.setattr(terminal, "_UNNOTICED_SECONDS", patience)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("WT_SESSION", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = terminal.Terminal()
    with shown.progress_bars():
        for _ in track(range(2), label="Fitting", total=2):
            shown.labelled("Design [red]\x1b[2J", {})
    text = screen.buffer.getvalue().decode()
    assert text.count("\x1b[1mDesign [red]?[2J\x1b[0m") == 2
    assert ("Fitting" in text) == drawn
