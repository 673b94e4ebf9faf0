"""Numbers and text as they are written, against Python's formatting and other readers."""

import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab.io.tables import rendering
from exprlab.io.tables.rendering import number_rows
from exprlab.io.tables.tsv import write_tsv
from exprlab.io.tables.xlsx import write_xlsx
from tests.io.test_commands import sheets_of


@given(st.lists(st.floats(-1e308, 1e308) | st.sampled_from([np.nan, np.inf, -np.inf]), min_size=1))
def test_numbers_read_back_exactly(numbers):
    (row,) = number_rows(np.array([numbers]))
    np.testing.assert_array_equal([float(c.replace("NA", "nan")) for c in row.split("\t")], numbers)
    assert "nan" not in row


def test_ten_digits_are_pythons_at_every_size():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=20_000) * 10.0 ** rng.integers(-320, 300, 20_000)
    numbers = np.concatenate(
        [numbers, rng.normal(size=20_000) * 10.0 ** rng.integers(-15, 12, 20_000)]
    )
    powers = 10.0 ** np.arange(-30, 30)
    numbers = np.concatenate([numbers, powers, np.nextafter(powers, 0), [0, 0.99999999996]])
    written = number_rows(numbers[:, None], 10)
    assert list(map(float, written)) == [float(f"{number:.10g}") for number in numbers]


def test_chunks_leave_no_trace(tmp_path, monkeypatch):
    table = pd.DataFrame({"a": np.arange(250) / 4, "gene": "g", "b": np.nan, "c": 1.5, "n": 7})
    monkeypatch.setattr(rendering, "_CHUNK_CELLS", 1)
    write_tsv(table, tmp_path / "t.tsv")
    write_xlsx({"t": table}, tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.tsv", sep="\t"), table)
    assert sheets_of(tmp_path / "t.xlsx")["t"] == [
        [*table],
        *table.assign(b="").to_numpy().tolist(),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<r>a</r>",
        "a&b'\"",
        " padded ",
        "two\nlines",
        "%s %d",
        "NA",
        "nan",
        "α😀",
        "\0\1\r",
        "_x0041_",
    ],
)
def test_any_text_makes_a_well_formed_workbook(text, tmp_path):
    table = pd.DataFrame(np.ones((1, 800)), columns=[f"s{k}" for k in range(800)])
    write_xlsx({"a&<b": table.assign(**{text: text, "ok": True})}, tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert all(ElementTree.fromstring(book.read(name)).tag for name in book.namelist())
    header, row = sheets_of(tmp_path / "t.xlsx")["a&<b"]
    assert (header[800], row[799:]) == (text, [1, text, True])
