import errno
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from exprlab import InputError
from exprlab._data.provenance import InputFile
from exprlab.report import folder, write, writer
from exprlab.simulate import rhythm_data

OLD, NEW = rhythm_data(n_genes=5), rhythm_data(n_genes=9)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def out(tmp_path):
    return write(OLD, tmp_path / "out", report=False)


def test_the_record_lists_what_was_written(out):
    record = json.loads((out / "run.json").read_text())
    required = {
        "format_version",
        "version",
        "command",
        "parameters",
        "seed",
        "inputs",
        "warnings",
        "summary",
    }
    assert required <= set(record)
    assert {*record["files"], "run.json"} == {path.name for path in out.iterdir()}


def test_force_replaces_a_result(out):
    with pytest.raises(InputError, match="force="):
        write(NEW, out, report=False)
    write(NEW, out, force=True, report=False)
    assert len(pd.read_csv(out / "truth.tsv", sep="\t")) == 9
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "figures/final.svg"])
def test_force_replaces_nothing_else(out, name):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text('{"mine": true}')
    before = contents(out)
    with pytest.raises(InputError):
        write(NEW, out, force=True, report=False)
    assert contents(out) == before


def test_force_keeps_an_edited_table(out):
    with (out / "truth.tsv").open("a") as table:
        table.write("my note\n")
    with pytest.raises(InputError, match=r"edited .* truth\.tsv\."):
        write(NEW, out, force=True, report=False)
    (out / "truth.tsv").rename(out.with_name("mine.tsv"))
    assert len(pd.read_csv(write(NEW, out, force=True, report=False) / "truth.tsv")) == 9


def test_force_keeps_the_input(out):
    result = replace(
        NEW, provenance=NEW.provenance.add(inputs=[InputFile.of(out / "expression.tsv")])
    )
    with pytest.raises(InputError, match="would delete the input"):
        write(result, out, force=True, report=False)


def test_the_working_directory_can_be_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(NEW, ".", report=False)
    assert Path("run.json").exists()


def test_a_full_disk_leaves_the_old_result(out, monkeypatch):
    def full(table, path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(out.parent)
    monkeypatch.setattr(writer, "write_tsv", full)
    for target in (out, out.with_name("new")):
        with pytest.raises(InputError, match="No space left"):
            write(NEW, target, force=True, report=False)
    assert contents(out.parent) == before


@pytest.fixture(params=["exchange", "network file system"])
def file_system(request, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param != "exchange":
        monkeypatch.setattr(folder, "_exchange", lambda *_: False)
        monkeypatch.setattr(os, "link", unsupported)
    return request.param


def test_a_kill_at_any_move_leaves_a_whole_result(out, monkeypatch, file_system):
    def files(place):
        return {path.name: path.read_bytes() for path in place.iterdir() if path.is_file()}

    before, inode, rename, left = files(out), out.stat().st_ino, Path.rename, []

    def watched(self, target):
        left.append(shutil.copytree(out, out.with_name(f"killed{len(left)}")))
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", watched)
    write(NEW, out, force=True, report=False)
    assert len(left) >= 8
    assert (out.stat().st_ino, sorted(os.listdir(out))) == (inode, sorted(before))  # noqa: PTH208
    assert files(out) != before
    for killed in left:
        if file_system == "exchange" or not (killed / "previous-result").exists():
            assert files(killed) == before
        else:
            assert files(killed / "previous-result") == before
            with pytest.raises(InputError, match=r"whole in .*previous-result"):
                write(NEW, killed, force=True, report=False)


def test_the_old_result_outlasts_a_failure_to_undo(out, monkeypatch, file_system):
    before, rename, count = (out / "truth.tsv").read_bytes(), Path.rename, iter(range(99))

    def failing(self, target):
        if next(count) >= 5:
            raise OSError(errno.EIO, "Input/output error")
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InputError, match="Input/output"):
        write(NEW, out, force=True, report=False)
    (record,) = out.rglob("run.json")
    assert record.with_name("truth.tsv").read_bytes() == before


@pytest.mark.parametrize("moves", range(8))
def test_an_interrupt_while_moving_leaves_the_old_result(out, monkeypatch, moves, file_system):
    before, rename, count = contents(out.parent), Path.rename, iter(range(99))

    def interrupted(self, target):
        if next(count) == moves:
            raise KeyboardInterrupt
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(NEW, out, force=True, report=False)
    assert contents(out.parent) == before
