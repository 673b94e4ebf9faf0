import gzip

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError
from exprlab.io.tables import body

CLEAN = "gene|a|b|c\nPer1|1.5|-2|3\nNA|4|NA|6.25\n007|7|8|-666\n1E5|1|2|4\n"
VALUES = [[1.5, -2, 3], [4, np.nan, 6.25], [7, 8, -666], [1, 2, 4]]
BODY = CLEAN.split("\n", 1)[1]
NUMBERED = "".join(f"{i}|{line}\n" for i, line in enumerate(BODY.splitlines(), start=1))
TABBED = CLEAN.replace("|", "\t")

SAME = {
    "clean": CLEAN,
    "commas": CLEAN.replace("|", ","),
    "commas and spaces": CLEAN.replace("|", ", "),
    "spaces": CLEAN.replace("|", "  "),
    "decimal commas": CLEAN.replace("|", ";").replace(".", ","),
    "excel's separator line": "sep=;\n" + CLEAN.replace("|", ";"),
    "byte-order mark": TABBED.encode("utf-8-sig"),
    "utf-16": TABBED.replace("\n", "\r\n").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip without its extension": gzip.compress(TABBED.encode(), mtime=0),
    "titles": "Table 1. Liver, adult\n\nExported by:|Ann\n# a comment\n" + CLEAN,
    "padded titles": "Table 1|||\n|||\nRows|4||\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n|||\n"),
    "trailing tab": CLEAN.replace("\n", "|\n"),
    "trailing tab below the header": "gene|a|b|c\n" + BODY.replace("\n", "|\n"),
    "trailing tab in the header": "gene|a|b|c|\n" + BODY,
    "header one short": "a|b|c\n" + BODY,
    "blank corner": "|a|b|c\n" + BODY,
    "commented header": "# made by hand\n#gene|a|b|c\n" + BODY,
    "left margin": "".join(f"||{line}\n" for line in CLEAN.splitlines()),
    "row numbers": "|gene|a|b|c\n" + NUMBERED,
    "row numbers from write.table": "gene|a|b|c\n" + NUMBERED,
    "totals": CLEAN + "Total|13.5|8|-652.75\n",
    "totals without a label": CLEAN + "|13.5|8|-652.75\n",
    "footnote": CLEAN + "Values are means of three mice\n",
    "units": "gene|a|b|c\n|rpm|rpm|rpm\n" + BODY,
    "groups": "|WT||KO\n" + CLEAN,
    "one decimal comma": CLEAN.replace("|8|", "|8,0|"),
    "dashes for units": "gene|a|b|c\n|-|-|-\n" + BODY,
    "classes": "gene|a|b|c\nclass|0|1|1\n" + BODY,
    "tcga": "Hybridization REF|a|b|c\ngene_id|count|count|count\n" + BODY,
    "typographic minus": CLEAN.replace("-", "−"),
    "identifiers last": "".join(
        "|".join([*line.split("|")[1:], line.split("|")[0]]) + "\n" for line in CLEAN.splitlines()
    ),
}


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize("name", SAME)
def test_dialects_give_the_clean_result(load, monkeypatch, name, bulk):
    monkeypatch.setattr(body, "BULK_CELLS", 0 if bulk else 10**9)
    data = load(SAME[name])
    assert data.values.index.tolist() == ["Per1", "NA", "007", "1E5"]
    assert data.values.columns.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(data.matrix, VALUES)


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("gene|a|b\n", "no rows of numbers"),
        ("gene|0|4|8\n", "no rows of values"),
        ("gene\nx\ny\n", "one column"),
        (CLEAN.replace("6.25", "6.2x"), r"line 3 \(NA\), column 'c': '6.2x' is not a number"),
        (CLEAN.replace("|1.5", "|<0.1"), "line 2.*'<0.1' is not a number"),
        (CLEAN.replace("1.5|-2|3", "x|y|3"), "line 2.*'x' is not a number"),
        (CLEAN.replace("|8|", "|#DIV/0!|"), "'#DIV/0!' is not a number"),
        (CLEAN.replace("|8|", "|1_0|"), "'1_0' is not a number"),
        (CLEAN.replace("|8|-666", "|8,5|1,250"), "mixes decimal points and commas"),
        (CLEAN.replace("|8|", "|8|9|").replace("|-2", ""), "line 2.*3 cells"),
        (CLEAN[:-5], "line 5.*2 cells.*truncated"),
        (CLEAN.replace("|8|", "|8|9|"), "line 4.*5 cells"),
        (CLEAN.replace("|b|", "||"), "column 3 has values but no name"),
        ("gene|s1|s2|s3\nx|1|low|3\ny|2|low|2\nz|1|3|1\n", "column 's2': 'low' is not a number"),
        ("gene|sample|qa|zu\nx|a|1|5\nx|b|2|6\ny|a|3|7\ny|b|4|8\n", "several columns of values"),
        (BODY, "header seems to be missing"),
        ("a|b|c\n1.5|2|3\n2.5|1|1\n", "no column of identifiers"),
        ("gene|a|b\nx|1,234|17\ny|5|2,500\n", "decimal mark or a thousands mark"),
        ("gene;a;b\nx;1.234;17\ny;5;2.500\n", "decimal mark or a thousands mark"),
        (gzip.compress(TABBED.encode(), mtime=0)[:-9], "truncated or damaged"),
        (bytes(range(256)) + bytes(99), "not text"),
        ("%%MatrixMarket matrix\n1 1 1\n", "Matrix Market"),
    ],
)
def test_faults_are_named(load, monkeypatch, text, message, bulk):
    monkeypatch.setattr(body, "BULK_CELLS", 0 if bulk else 10**9)
    with pytest.raises(InputError, match=message):
        load(text)


def test_the_decimal_mark_can_be_given(load):
    text = "gene|a|b\nx|1,234|17\n"
    assert load(text, decimal="point").matrix.tolist() == [[1234, 17]]
    assert load(text, decimal="comma").matrix.tolist() == [[1.234, 17]]
    assert load("gene;a;b\nx;1.234,5;1 000\n").matrix.tolist() == [[1234.5, 1000]]


def test_bulk_reading_keeps_to_the_decimal_comma(load, monkeypatch):
    monkeypatch.setattr(body, "BULK_CELLS", 0)
    assert load("gene;a;b\nx;0,5;1.234\n").matrix.tolist() == [[0.5, 1234]]


def test_a_mark_met_late_is_still_judged(load, monkeypatch):
    monkeypatch.setattr(body, "BATCH_CELLS", 400)
    monkeypatch.setattr(body, "BULK_CELLS", 0)
    zeros = "gene|a|b\n" + "".join(f"g{i}|0|3\n" for i in range(600))
    assert load(zeros + "z|1,5|2\n").matrix[-1, 0] == 1.5
    with pytest.raises(InputError, match="line 602"):
        load(zeros + "z|1,500|2\n")


def test_annotation_is_never_a_sample(load):
    data = load(
        "id|code|symbol|Length|s1|s2|padj|note\n1|55|Dbp|900|1.5|2|0.1|\n2|66|Per1|80|3|4|1|odd\n"
    )
    assert data.values.to_dict("index") == {"1": {"s1": 1.5, "s2": 2}, "2": {"s1": 3, "s2": 4}}
    assert list(data.genes) == ["code", "symbol", "Length", "padj", "note"]
    assert data.genes["Length"].tolist() == [900, 80]


def test_samples_with_the_names_of_annotation_are_kept_if_they_cannot_be_it(load):
    data = load("gene|Target|GC|SD|control\nx|1.5|2|3|4\ny|2.5|1|1|1\n")
    assert list(data.values) == ["Target", "GC", "SD", "control"]
    assert list(load("gene|a|b|mean|SD\nx|1|3|2|1.4\n").values) == ["a", "b"]
    assert list(load("gene|a|a_SEM|b\nx|1|0.3|2\n").values) == ["a", "b"]


def test_stray_quotes_swallow_no_rows(load):
    data = load('gene|description|a\nx|"5 prime|1\ny|plain|2\nz|3 inch"|3\nw|"two\nlines"|4\n')
    assert data.values["a"].to_dict() == {"x": 1, "y": 2, "z": 3, "w": 4}
    assert data.genes.loc["w", "description"] == "two\nlines"


def test_htseq(save):
    data = exprlab.read(save("x|5\ny|700\n__no_feature|9\n__ambiguous|1\n", "liver.counts.txt"))
    assert data.values.to_dict() == {"liver": {"x": 5, "y": 700}}
    assert (data.format, data.scale) == ("HTSeq counts", "counts")
    assert "__no_feature, __ambiguous" in data.provenance.warnings[0]


def test_repeats_are_kept_counted_and_collapsed_on_request(load):
    text = "gene|a|b\nx|1|NA\ny|2|3\nx|5|NA\n"
    assert load(text).values.index.tolist() == ["x", "y", "x"]
    assert "1 repeat" in load(text).describe()["Genes"]
    for rule, value in [(True, 6), ("mean", 3), ("median", 3), ("highest", 5)]:
        np.testing.assert_array_equal(load(text, collapse=rule).matrix, [[value, np.nan], [2, 3]])
    with pytest.raises(InputError, match="cannot be summed"):
        load(text, collapse="sum", scale="log2")


def test_dates_are_listed_and_not_repaired(load):
    data = load("gene|a\n2-Sep|1\nSept2|2\nOct-4|1\nMar-01|7\n")
    assert data.values.index[0] == "2-Sep"
    assert ": 2-Sep, Mar-01." in data.provenance.warnings[0]


def test_sparse_rows_and_infinities(load):
    data = load("gene|a|b\nempty||\nflat|2|2\nlog0|-Inf|1\n")
    np.testing.assert_array_equal(data.matrix, [[np.nan, np.nan], [2, 2], [np.nan, 1]])
    assert "log0" in data.provenance.warnings[0]


def test_repeated_times_are_replicates_that_read_back(load, tmp_path):
    data = load("gene|2|2|6|6|-2\n-x|1|2|3|4|5\n=A1|1|2|3|4|7\n")
    again = exprlab.read(exprlab.io.write(data, tmp_path / "out.tsv"))
    assert again.samples["time"].tolist() == [2, 2, 6, 6, -2]
    pd.testing.assert_frame_equal(again.values, data.values)


def test_times_in_a_second_header_row(load):
    data = load("gene|a|b|c\nTime (h)|0|4|8\nx|1|2|3\n")
    assert (data.samples["time"].tolist(), data.time_unit, len(data.values)) == ([0, 4, 8], "h", 1)
    data = load("|WT|||KO||\ngene|0|4|8|0|4|8\nx|1|2|3|4|5|6\n")
    assert data.samples["series"].tolist() == ["WT"] * 3 + ["KO"] * 3
    assert data.samples["time"].tolist() == [0, 4, 8] * 2


def test_samples_in_rows(load, tmp_path):
    rows = [f"{series},{time},{time / 2},1" for series in "ab" for time in (0, 1, 2)]
    data = load("\n".join(["Series,Time (min),G1,G2", *rows]))
    assert data.values.loc["G1"].tolist() == [0, 0.5, 1] * 2
    assert data.time_unit == "min"
    again = exprlab.read(exprlab.io.write(data, tmp_path / "out.tsv"))
    pd.testing.assert_frame_equal(again.samples, data.samples[["time", "series"]])


def test_other_signs_of_samples_in_rows(load, save):
    blocks = load("Time|G1\n\n0|1\n50|2\n\n0|3\n50|4\n")
    assert blocks.samples["series"].tolist() == ["1", "1", "2", "2"]
    assert load("Time|0|4|8\nDbp|1|2|3\n").values.shape == (1, 3)
    assert load("|Dbp|Per1\nZT0|1|2\nZT4|3|4\nZT8|5|6\n").samples["time"].tolist() == [0, 4, 8]
    text = "id|Dbp|Per1|Cry1\nm1|1|2|3\nm2|4|5|6\n"
    assert list(load("sample|Dbp|Per1|Cry1|Cry2\nm1|1|2|3|4\nm2|5|6|7|8\n").values) == ["m1", "m2"]
    sheet = save("sample|diet\nm2|fat\nm1|lean\n", "sheet.tsv")
    for options in ({"samples": sheet}, {"samples_in_rows": True}):
        assert load(text, **options).values["m2"].tolist() == [4, 5, 6]


def test_annotation_table(load, save):
    table = save("symbol,Probe\nDbp,p2\nDbp,p1\n,p3\n", "annotation.csv")
    text = "gene|a\np1|1\np2|4\np3|2\np4|9\n"
    data = load(text, annotation=table)
    assert data.genes["symbol"].tolist() == ["Dbp", "Dbp", "", ""]
    assert len(data.provenance.inputs) == 2
    merged = load(text, annotation=table, collapse_by="Symbol", collapse="mean")
    assert merged.values["a"].to_dict() == {"Dbp": 2.5, "p3": 2, "p4": 9}
    with pytest.raises(InputError, match=r"0 of the 1 genes.*other.*Dbp|p2"):
        load("gene|a\nother|1\n", annotation=table)
