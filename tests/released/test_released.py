"""What release 0.1.0 promised: its names, the examples of its manual, and its result folders.

The files beside this one were written by that release. Add to them, but never edit them.
"""

import inspect
import json
import pkgutil
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.manual import ROOT, examples, run_examples

HERE = Path(__file__).parent
API = json.loads((HERE / "api.json").read_text("utf-8"))
COMMANDS = json.loads((HERE / "commands.json").read_text("utf-8"))


@pytest.mark.parametrize("name", API)
def test_python_names_keep_their_parameters_and_defaults(name):
    package, _, attribute = name.rpartition(".")
    member = getattr(pkgutil.resolve_name(package), attribute)
    if API[name] is None:
        assert inspect.isclass(member)
        return
    now = inspect.signature(member).parameters
    for place, (parameter, kind, default) in enumerate(API[name]):
        assert now[parameter].kind.name == kind
        assert default is None or repr(now[parameter].default) == default
        assert kind == "KEYWORD_ONLY" or list(now)[place] == parameter
    added = now.keys() - {parameter for parameter, _, _ in API[name]}
    assert all(now[parameter].default is not inspect.Parameter.empty for parameter in added)


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_keep_their_options(command, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    shown = cli(*command.split(), "--help").stdout
    assert set(COMMANDS[command]) <= set(re.findall(r"--[\w-]+", shown))


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted((HERE / "manual").iterdir()), ids=lambda page: page.stem)
def test_the_examples_of_the_released_manual_run(page, cli, tmp_path, monkeypatch):
    released = list(examples(page))
    assert released
    current = (ROOT if page.stem == "README" else ROOT / "docs") / f"{page.stem}.md"
    # Examples that today's page still shows are run with that page.
    today = iter(examples(current) if current.exists() else ())
    if not all(example in today for example in released):
        run_examples(page, cli, tmp_path, monkeypatch)


@pytest.mark.parametrize("name", ["diff", "rhythm"])
def test_a_version_1_record_is_repeated(name, cli, tmp_path):
    first = shutil.copytree(HERE / "results", tmp_path / "project") / name
    again = cli("rerun", first / "run.json", "--out", tmp_path / "again")
    stored = json.loads((first / "run.json").read_text("utf-8"))
    assert stored.keys() <= again.record.keys()
    assert stored["parameters"].keys() <= again.record["parameters"].keys()
    assert stored["summary"].keys() <= again.record["summary"].keys()
    assert again.record["seed"] == stored["seed"]
    before, after = (pd.read_csv(f / f"{name}.tsv", sep="\t") for f in (first, again.folder))
    pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-6)


def test_a_version_1_result_can_be_replaced(cli, tmp_path):
    first = shutil.copytree(HERE / "results", tmp_path / "project") / "diff"
    assert cli("rerun", first, "--out", first, "--force").record["command"] == "diff"
