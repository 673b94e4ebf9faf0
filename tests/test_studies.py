"""The harness that writes the validation and benchmark pages."""

import pkgutil

import pytest

from benchmarks.commands import CASES
from exprlab.cli import commands
from exprlab.cli.app import parse
from validation._harness import update_page

STUDY = '''"""Sums.

How they were made.
"""
from validation._harness import Row

def measure():
    return [Row("Error", "0.3", "peer 0.2", "under 0.25", {met}), Row("Time", "1 s")]
'''


@pytest.mark.parametrize("met", [True, False])
def test_a_goal_stays_off_the_page_and_a_miss_fails_after_the_rows(
    met, tmp_path, monkeypatch, capsys
):
    package, page = tmp_path / f"studies_{met}", tmp_path / "page.md"
    package.mkdir()
    (package / "sums.py").write_text(STUDY.format(met=met), "utf-8")
    page.write_text("# Page\n\n", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.argv", ["studies"])
    if met:
        update_page(package.name, page)
    else:
        with pytest.raises(SystemExit, match=r"sums: Error: 0.3 \(goal: under 0.25\)$"):
            update_page(package.name, page)
    for text in (page.read_text("utf-8"), capsys.readouterr().out):
        assert "| Error | 0.3 | peer 0.2 |\n| Time | 1 s |  |\n" in text
        assert "under 0.25" not in text


def test_every_command_is_timed():
    timed = [case.words(10) for case in CASES]
    for words in timed:
        parse(words)
    for module in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}."):
        name = module.name.split(".")[3:]
        assert any(words[: len(name)] == name for words in timed), name
