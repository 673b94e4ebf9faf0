import json
import shutil
from pathlib import Path

import pytest

import exprlab


@pytest.fixture
def first(cli, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    exprlab.report.write(exprlab.simulate.rhythm_data(n_genes=100), "demo", report=False)
    cli(
        "rhythm",
        "demo/expression.tsv",
        "--period",
        24,
        "--seed",
        7,
        "--no-report",
        "--out",
        "first",
    )
    return Path.cwd() / "first"


def test_a_moved_project_repeats_exactly_and_again(cli, first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.move("project", "moved")
    cli("rerun", "moved/first/run.json", "--out", "second")
    third = cli("rerun", "second", "--out", "third", "--jobs", 1)
    assert Path("third/rhythm.tsv").read_bytes() == Path("moved/first/rhythm.tsv").read_bytes()
    assert third.record["seed"] == 7


def test_a_quality_report_repeats(cli, first):
    cli("inspect", "demo/expression.tsv", "--no-report", "--out", "checked")
    again = cli("rerun", "checked", "--out", "again").record
    assert again["summary"] == json.loads(Path("checked/run.json").read_text())["summary"]


def test_a_changed_input_is_refused(cli, first):
    with Path("demo/expression.tsv").open("a") as table:
        table.write("\n")
    assert "expression.tsv has changed" in cli("rerun", first, "--out", "second", status=2).stderr


def test_the_record_cannot_force_or_name_a_cluster(cli, first):
    record = json.loads((first / "run.json").read_text())
    record["arguments"] += ["--force", "--scheduler", "nowhere://"]
    (first / "run.json").write_text(json.dumps(record))
    cli("rerun", first, "--out", "second")
    assert "--force" in cli("rerun", first, "--out", "second", status=2).stderr


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format_version": 1}', '{"format_version": 99, "version": "9"}']
)
def test_other_files_are_refused(cli, tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    assert (
        "run.json"
        in cli("rerun", tmp_path / "run.json", "--out", tmp_path / "out", status=2).stderr
    )
