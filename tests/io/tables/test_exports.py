"""Tables as other programs export them, with columns and rows that are easily misread."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import exprlab
from exprlab import InputError


def rows(form, n=6):
    return "".join(form.format(i=i + 1, a=10 * i + 3, b=7 * i + 11) + "\n" for i in range(n))


def series_matrix(titles, **characteristics):
    facts = "".join(
        "!Sample_characteristics_ch1|" + "|".join(f"{key}: {cell}" for cell in cells) + "\n"
        for key, cells in characteristics.items()
    )
    names = "GSM1|GSM2|GSM3|GSM4"
    return (
        f"!Sample_title|{titles}\n!Sample_geo_accession|{names}\n{facts}"
        f"!series_matrix_table_begin\nID_REF|{names}\nx|1|2|3|4\n!series_matrix_table_end\n"
    )


@pytest.mark.parametrize(
    ("header", "row", "samples"),
    [
        ("gene|A_count|B_count|A_fpkm|B_fpkm", "{a}|{b}|1.5|2.5", "A_count B_count"),
        ("gene|A_count|B_fpkm", "{a}|{b}", "A_count B_fpkm"),
        ("gene|A_FPKM|A_conf_lo|B_FPKM|B_conf_lo", "{a}|1.5|{b}|2.5", "A_FPKM B_FPKM"),
        (
            "gene|A.AVG_Signal|A.Detection|B.AVG_Signal|B.Detection",
            "{a}|0.1|{b}|0.2",
            "A.AVG_Signal B.AVG_Signal",
        ),
        ("gene|logFC|t|adj.P.Val|B|s1|s2", "1.5|2.5|0.1|0.2|{a}|{b}", "s1 s2"),
        ("gene|T|B", "{a}|{b}", "T B"),
        ("CycID|BH.Q|ADJ.P|PER|LAG|AMP|ZT0|ZT4", "0.1|0.1|24|4|1.5|{a}|{b}", "ZT0 ZT4"),
        ("Gene stable ID|Chromosome/scaffold name|NCBI gene ID|x|y", "1|12{i}|{a}|{b}", "x y"),
        ("gene|Total|Nuclear|Cyto", "{a}|{b}|90", "Total Nuclear Cyto"),
        ("gene|x|y|Total", "{a}|{b}|200", "x y"),
        ("#1.2\n6|2\nid|Name|Description|x|y", "n|d|{a}|{b}", "x y"),
    ],
)
def test_only_samples_are_samples(load, header, row, samples):
    values = load(f"{header}\n" + rows("G{i}|" + row)).values
    assert list(values.columns) == samples.split()
    assert values.loc["G1"].tolist()[:2] == [3, 11]


def test_star_counts(save):
    text = "N_unmapped|5|5|5\nN_noFeature|9|80|70\n" + rows("g{i}|{a}|{b}|0")
    values = exprlab.read(save(text, "liver_ReadsPerGene.out.tab")).values
    assert values["liver"].tolist() == [3, 13, 23, 33, 43, 53]


def test_small_counts_are_no_header_of_times(load):
    with pytest.raises(InputError, match="header seems to be missing"):
        load("Aaas|0|0|1|2|0|1\nDbp|4|3|9|1|1|7\nPer|0|0|1|5|5|2\n")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("|Dbp|Per1", "GSM10{i}|{a}|{b}"),
        ("id|ENSG00000000003|ENSG00000000005", "p{i}|{a}|{b}"),
        ("Sample|Group|Dbp|Per1", "s{i}|wt|{a}|{b}"),
        ("Mouse|ZT|Dbp|Per1", "{i}|{i}|{a}|{b}"),
    ],
)
def test_samples_in_rows(load, header, row):
    assert load(f"{header}\n{rows(row)}").values.shape == (2, 6)


@pytest.mark.parametrize("column", ["variable", "tissue"])
def test_melted_table_is_pivoted(load, column):
    data = load(f"gene|{column}|value\nA|x|1.5\nB|x|2.5\nA|y|1.1\nB|y|3.3\n")
    assert data.values.to_dict("list") == {"x": [1.5, 2.5], "y": [1.1, 3.3]}


def test_geo_times_in_words(load):
    text = series_matrix("a|b|c|d", time=[f"{hours} hours post infection" for hours in "0248"])
    assert load(text).samples["time"].tolist() == [0, 2, 4, 8]


def test_geo_characteristics_divide_times_from_titles(load):
    text = series_matrix("ZT0 rep1|ZT8 rep1|ZT0 rep2|ZT8 rep2", genotype=["wt", "wt", "ko", "ko"])
    assert load(text).samples["series"].tolist() == ["wt", "wt", "ko", "ko"]


@pytest.mark.parametrize("facts", [{"time": [3, 80, 12, 44], "event": "0101"}, {"day": "7777"}])
def test_survival_and_protocol_are_no_time_course(load, facts):
    assert "time" not in load(series_matrix("a|b|c|d", **facts)).samples


def test_hyphen_in_a_sheet_is_no_minus(load):
    sheet = pd.DataFrame({"sample": ["x", "y"], "time": ["ZT-4", "ZT-8"]})
    assert load("gene|x|y\nA|1|2\n", samples=sheet).samples["time"].tolist() == [4, 8]


def test_no_option_is_ignored(load, cli, save):
    text = "#1.2\n1|2\nName|Description|x|y\nA|na|3,123|11,456\n"
    assert load(text, decimal="comma").matrix.tolist() == [[3.123, 11.456]]
    with pytest.raises(InputError, match="samples_in_rows= does not apply"):
        load(text, samples_in_rows=True)
    assert "Add --out" in cli("inspect", save(text), "--xlsx", status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [("2 2 1\n# a b\n0 1\n", "CLS"), ("ATF|1.0\n1|4\nType=GenePix ArrayList V1.0\n", "GAL")],
)
def test_companion_files_are_named(load, text, cause):
    with pytest.raises(InputError, match=f"is a {cause} file"):
        load(text)


@pytest.mark.parametrize(("saved", "value", "n_warnings"), [(2.5, 2.5, 0), ("", np.nan, 1)])
def test_formulas(tmp_path, saved, value, n_warnings):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["gene", "x", "y"], ["A", 1.5, None], ["B", 0.5, 3.5]]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula(1, 2, "=B2+1", None, saved)
    data = exprlab.read(tmp_path / "book.xlsx")
    np.testing.assert_array_equal(data.matrix[0], [1.5, value])
    assert len(data.provenance.warnings) == n_warnings


def test_scale_of_fold_changes_and_of_floored_logarithms():
    rng = np.random.default_rng(0)
    folds = pd.DataFrame(2 ** rng.normal(0, 0.5, (500, 4)))
    floored = pd.DataFrame(np.log2(40 + rng.lognormal(2, 2.5, (500, 4))))
    assert exprlab.as_expression(folds).scale == "unknown"
    assert exprlab.as_expression(floored).scale == "log2"
