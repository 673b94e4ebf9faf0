import gzip
import subprocess
import sys

import h5py
import pytest
import xlsxwriter

import exprlab
from exprlab import InputError
from exprlab.io.text import TextFile, read_text


@pytest.mark.parametrize(
    ("piece", "repeats", "message"),
    [
        (b"a" * 2**20, 20, "line 1 is longer than the limit of 16 MiB"),
        (b"\n" * 2**20, 6, "more lines than the limit"),
        (b"a\t" * 300_000, 2, "more columns than the limit"),
    ],
    ids=["line", "lines", "columns"],
)
def test_text_past_a_limit_is_refused(load, piece, repeats, message):
    with pytest.raises(InputError, match=message):
        load(gzip.compress(piece) * repeats)


def test_too_many_cells_are_refused_before_they_are_read(load):
    row = b"\t1" * 2000 + b"\n"
    with pytest.raises(InputError, match="past the limit of 500,000,000"):
        load(b"gene" + row + (b"x" + row) * 30 + b"x\n" * 300_000)


def test_decompressed_bytes_are_limited(save):
    path = save(gzip.compress(b"0123456789\n" * 300_000))
    for read in (read_text, TextFile.open):
        with pytest.raises(InputError, match="limit of 2 MiB, once decompressed"):
            read(path, max_bytes=2**21)


def test_small_files_that_stand_for_huge_tables_are_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "gene")
        sheet.write("XFD1048576", 1)
    with h5py.File(tmp_path / "vast.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**5), "f4", chunks=(10, 10))
        file.create_group("obs")
        file.create_group("var")
    for name in ("far.xlsx", "vast.h5ad"):
        with pytest.raises(InputError, match="past the limit"):
            exprlab.read(tmp_path / name)


def test_missing_files_and_folders_are_named(tmp_path):
    for path, cause in [(tmp_path / "none", "no such file"), (tmp_path, "not a regular file")]:
        with pytest.raises(InputError, match=cause):
            exprlab.read(path)


def test_a_plain_table_needs_no_heavy_imports(save):
    heavy = {"h5py", "anndata", "python_calamine", "xlsxwriter", "scipy", "numba", "plotly"}
    code = "import exprlab, sys; exprlab.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, save("gene|a\nx|1\n")], text=True)
    assert not heavy & set(loaded.split())
