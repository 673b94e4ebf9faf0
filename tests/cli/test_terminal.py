import io
import sys
import time

import pytest

from exprlab._runtime.progress import track
from exprlab.cli import terminal


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(("patience", "drawn"), [(60, False), (0.05, True)])
def test_only_a_long_command_draws_progress_and_does_so_within_a_step(patience, drawn, monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := Screen(io.BytesIO(), "latin-1"))
    monkeypatch.setattr(terminal, "_UNNOTICED_SECONDS", patience)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("WT_SESSION", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown, deadline = terminal.Terminal(), time.monotonic() + 30
    with shown.progress_bars():
        for _ in track(range(1), label="Fitting", total=1):
            while drawn and b"Fitting" not in screen.buffer.getvalue():
                assert time.monotonic() < deadline
                time.sleep(0.01)
            shown.labelled("Design [red]\x1b[2J Δ", {})
    text = screen.buffer.getvalue().decode("latin-1")
    assert text.count("\x1b[1mDesign [red]?[2J ?\x1b[0m") == 1
    assert ("Fitting" in text) == drawn
