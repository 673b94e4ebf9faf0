import json
import os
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


@pytest.mark.parametrize("change", [shutil.move, shutil.copytree])
def test_absolute_paths_follow_a_move(cli, first, tmp_path, monkeypatch, change):
    demo, elsewhere = first.with_name("demo"), tmp_path / "sheets"
    sheet = shutil.copytree(demo, elsewhere) / "samples.tsv"
    inputs = demo / "expression.tsv", f"--samples={demo / 'samples.tsv'}"
    cli("rhythm", *inputs, "--period", 24, "--no-report", "--out", first.with_name("a"))
    cli("inspect", inputs[0], "--samples", sheet, "--no-report", "--out", first.with_name("b"))
    monkeypatch.chdir(tmp_path)
    moved = tmp_path / "archive/moved"
    change("project", moved)
    if demo.exists():
        (demo / "expression.tsv").write_text("overwritten")
    cli("rerun", moved / "a", "--out", "second")
    cli("rerun", "second", "--out", "third")
    assert Path("third/rhythm.tsv").read_bytes() == (moved / "a/rhythm.tsv").read_bytes()
    read = [file["path"] for file in cli("rerun", moved / "b", "--out", "b").record["inputs"]]
    assert read == [str(moved / "demo/expression.tsv"), str(sheet)]


def edit(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


@pytest.mark.parametrize("hashed", [True, False], ids=["now", "0.1.0"])
@pytest.mark.parametrize(("name", "value"), [("seed", 8), ("fdr", "by"), ("period", 12)])
def test_an_edit_that_would_be_ignored_is_refused(cli, first, hashed, name, value):
    edit(first, lambda r: (r if name == "seed" else r["parameters"]).update({name: value}))
    edit(first, lambda r: hashed or r.pop("settings_sha256"))
    assert f"record has {name} " in cli("rerun", first, "--out", "second", status=2).stderr
    assert not Path("second").exists()


def test_a_default_that_has_changed_is_named(cli, first):
    edit(first, lambda r: r["parameters"].update(permutations=5))
    assert "permutations" in cli("rerun", first, "--out", "second", status=2).stderr
    edit(first, lambda r: r.pop("settings_sha256"))
    warnings = cli("rerun", first, "--out", "second").record["warnings"]
    assert any("has permutations 5" in warning for warning in warnings)


def test_edited_arguments_are_obeyed(cli, first):
    edit(first, lambda r: r["arguments"].__setitem__(r["arguments"].index("7"), "9"))
    assert cli("rerun", first, "--out", "second").record["seed"] == 9


def test_an_input_that_was_not_recorded_is_refused(cli, first):
    edit(first, lambda r: r["arguments"].extend(["--samples", "demo/samples.tsv"]))
    assert "was not an input" in cli("rerun", first, "--out", "second", status=2).stderr


def test_file_names_that_are_not_utf_8(cli, first):
    table, out = os.fsdecode(b"caf\xe9.txt"), os.fsdecode(b"r\xe9sultat")
    Path(table).write_text("".join(f"g{row}\t{row}\n" for row in range(30)))  # Names its sample.
    assert cli("inspect", table, "--xlsx", "--out", out).record["inputs"][0]["path"] == table
    cli("rerun", out, "--out", out, "--force")
    for suffix in (".tsv", ".xlsx", ".h5ad"):
        cli("convert", table, out + suffix)
        assert exprlab.read(out + suffix).matrix.sum() == sum(range(30))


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
