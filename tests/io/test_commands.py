import json

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import exprlab
from exprlab.io.tables import xlsx
from exprlab.io.tables.tsv import write_tsv

TABLE = "gene|ZT0|ZT4|ZT8\nSEPT2|0.12345678901234|2|NA\n=A1|4|-5|6\nSEPT2|1|2|3\n"


def sheets_of(path):
    with CalamineWorkbook.from_path(path) as book:
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }


def test_inspect(cli, save):
    path = save(TABLE)
    assert "0, 4, 8 h" in cli("inspect", path).stdout
    found = json.loads(cli("inspect", path, "--json").stdout)
    keys = ("format", "n_genes", "n_samples", "n_missing", "n_duplicated_ids", "scale", "time_unit")
    assert [found[key] for key in keys] == ["table", 3, 3, 1, 1, "log2", "h"]
    assert found["samples"][1] == {"sample": "ZT4", "time": 4, "clock": "ZT"}
    untimed = json.loads(cli("inspect", save("gene|a\nx|1\n"), "--json").stdout)
    assert untimed["samples"] == [{"sample": "a", "time": None}]


def test_reading_options(cli, save):
    def shape(*options):
        found = json.loads(cli("inspect", save(TABLE), *options, "--json").stdout)
        return found["n_genes"], found["n_samples"]

    assert shape("--collapse") == shape("--collapse", "highest") == (2, 3)
    assert shape("--where", "time=0", "--where", "time=8") == (3, 2)
    assert "never negative" in cli("inspect", save(TABLE), "--scale", "counts", status=2).stderr
    assert "no sheets" in cli("inspect", save(TABLE), "--sheet", "1", status=2).stderr


def test_convert_loses_nothing(cli, save, tmp_path):
    source, out = save(TABLE, "in.tsv"), tmp_path / "out.tsv"
    cli("convert", source, out)
    assert out.read_text() == source.read_text().replace("=A1", "'=A1")
    assert "--force" in cli("convert", source, out, status=2).stderr
    cli("convert", source, out, "--force")
    assert "is an input" in cli("convert", source, source, "--force", status=2).stderr
    assert "must end in" in cli("convert", source, tmp_path / "out.doc", status=2).stderr
    cli("convert", source, tmp_path / "out.xlsx")
    assert [row[0] for row in sheets_of(tmp_path / "out.xlsx")["expression"]][1:3] == [
        "SEPT2",
        "=A1",
    ]


def test_tsv_agrees_with_pandas(tmp_path):
    table = pd.DataFrame(
        {
            "gene": ["banana", 'a"\tb', None],
            "x": [1 / 3, np.nan, -np.inf],
            "y": [1e22, 2.0, -1e-300],
            "n": pd.array([1, None, -3], dtype="Int64"),
            "ok": [True, False, True],
        }
    )
    write_tsv(table, tmp_path / "a.tsv")
    expected = table.to_csv(sep="\t", index=False, na_rep="NA", float_format="%.10g")
    assert (tmp_path / "a.tsv").read_text() == expected


def test_workbooks_cope_with_excels_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    monkeypatch.setattr(xlsx, "MAX_COLUMNS", 2)
    table = pd.DataFrame({"gene": list("xyz"), "a": [1, np.inf, np.nan], "b": [4, 5, 6]})
    long = "n" * 40
    tables = {"a/b": table, f"1{long}": table[["a"]][:0], f"2{long}": table[["a"]][:0]}
    xlsx.write_xlsx(tables, tmp_path / "t.xlsx")
    sheets = sheets_of(tmp_path / "t.xlsx")
    assert len(sheets) == 6
    assert sheets["a b"] == [["gene", "a"], ["x", 1], ["y", "inf"]]
    assert sheets["a b (4)"] == [["gene", "b"], ["z", 6]]


@pytest.fixture
def study():
    """Two groups of six, in which one sample has failed."""
    rng = np.random.default_rng(0)
    logs = rng.normal(8, 2, (400, 1)) + rng.normal(0, 0.3, (400, 12))
    logs[:100, 6:] += 2
    logs[:, 3] += rng.normal(0, 1.2, 400)
    logs[:40, 0] = np.nan
    return pd.DataFrame(logs, columns=[f"<b>{c}{i}" for c in "ab" for i in range(1, 7)])


def test_quality_agrees_with_numpy_and_finds_the_failed_sample(study):
    assert exprlab.io.inspect(study).quality.samples["missing"].iloc[0] == 0.1
    whole = study.dropna()
    quality = exprlab.io.inspect(whole).quality
    assert quality.samples.index[quality.samples["outlier"]].tolist() == ["<b>a4"]
    np.testing.assert_allclose(quality.correlation, whole.corr())
    np.testing.assert_allclose(quality.samples["p25"], whole.quantile(0.25))
    _, singular, right = np.linalg.svd(whole.sub(whole.mean(axis=1), axis=0), full_matrices=False)
    np.testing.assert_allclose(quality.samples["pc1"].abs(), np.abs(singular[0] * right[0]))
    np.testing.assert_allclose(quality.explained, (singular**2 / (singular**2).sum())[:2])
    shuffled = exprlab.io.inspect(whole.iloc[:, ::-1]).quality.samples
    pd.testing.assert_frame_equal(shuffled.iloc[::-1], quality.samples)
    assert not exprlab.io.inspect(whole.drop(columns="<b>a4")).quality.samples["outlier"].any()


@pytest.mark.parametrize("matrix", [np.ones((1, 1)), np.full((3, 3), np.nan), np.zeros((60, 6))])
def test_quality_of_degenerate_tables(matrix):
    assert "Distribution of values" in exprlab.report.figures(
        exprlab.io.inspect(pd.DataFrame(matrix))
    )


def test_quality_report(cli, study, tmp_path, open_report):
    outcome = cli("inspect", exprlab.io.write(study, tmp_path / "a.tsv"), "--out", tmp_path / "qc")
    assert outcome.table("quality")["outlier"].sum() == 1
    text = open_report(outcome.folder).inner_text("body")
    assert "Far from every other sample: <b>a4" in text
    for title in ("Distribution", "Missing values", "Principal components", "Correlation"):
        assert title in text


def test_every_exported_name_loads():
    assert all(callable(getattr(exprlab.io, name)) for name in exprlab.io.__all__)
