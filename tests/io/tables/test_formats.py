"""Each named format, from small files of our own; and what truncating or mangling them does."""

import gzip
import random

import anndata
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy import sparse

import exprlab
from exprlab import InputError
from exprlab.io import read_spots

FILES = {
    "GEO series matrix": """!Series_title|"Liver"

!Sample_title|"a"|"b"
!Sample_geo_accession|"GSM1"|"GSM2"
!Sample_characteristics_ch1|"time: 30 min"|"Sex: f"
!Sample_characteristics_ch1|"sex: m"|"time: 2 hours"
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"
"x"|1|null
"y"|-666|4
!series_matrix_table_end
""",
    "GEO DataSet": """^DATABASE = Geo
^DATASET = GDS1
!dataset_value_type = count
^SUBSET = GDS1_1
!subset_description = 0.5 h
!subset_sample_id = GSM1
!subset_type = time
^SUBSET = GDS1_2
!subset_description = 2 h
!subset_sample_id = GSM2
!subset_type = time
#GSM1 = Value for GSM1: a; src: liver
!dataset_table_begin
ID_REF|IDENTIFIER|GSM1|GSM2|Gene ID|GI
x|Dbp|1|null|13170|55
y|Per1|-666|4|18626|66
!dataset_table_end
""",
    "GCT 1.2": "#1.2||\n2|2|\nName|Description|a|b\nx|1|1|\ny|2|-666|4\n",
    "GCT 1.3": "#1.3\n2|2|1|2\nid|n|a|b\ndose|na|-666|5\ntime|na|0.5|2\nx|7|1|NaN\ny|8|-666|4\n",
    "PCL": "YORF|NAME|GWEIGHT|a|b\nEWEIGHT|||1|1\nx|Dbp|1|1|\ny|Per1|1|-666|4\n",
    "CDT": "GID|ID|NAME|GWEIGHT|a|b\nAID||||A1|A2\nEWEIGHT||||1|1\nG1|x||1|1|\nG2|y||1|-666|4\n",
    "table": 'Title\n\n"gene","symbol","ZT0","ZT4"\n"x","Dbp",1,\n"y","a, b",-666,4\n',
}
GENEPIX = """ATF|1.0
1|11
"Wavelengths=635|532"
Block|Column|Row|Name|ID|F635 Median|F635 Mean|B635 Median|F532 Median|F532 Mean|B532 Median|Flags
1|1|1|Dbp|x|80|81|5|20|21|6|0
1|2|1|Per1|y|0|3|5|40|41|6|-100
"""
AGILENT = """TYPE|text
FEPARAMS|Protocol_Name
DATA|GE1
*
FEATURES|FeatureNum|Row|Col|ControlType|ProbeName|gMedianSignal|gBGMedianSignal|gIsFeatNonUnifOL
DATA|1|1|1|-1|x|50|7|0
DATA|2|1|2|0|y|900|8|1
"""
SPOT = """indexs|grid.r|grid.c|spot.r|spot.c|Gmean|Rmean|morphG|morphR|badspot
0|1|1|1|1|10|40|1|2|0
1|1|2|1|1|20|10|1|2|1
"""
GAL = "ATF|1.0\n0|5\nBlock|Row|Column|ID|Name\n2|1|1|control|c\n1|1|1|x|Dbp\n"
FEATURE_COUNTS = """# Program:featureCounts v2
Geneid|Chr|Start|End|Strand|Length|a/Aligned.out.bam|b/Aligned.out.bam
x|1;1|5;9|7;12|+;+|7|100.5|200
y|2|5|9|-|5|300|400
"""
SALMON = "Name|Length|EffectiveLength|TPM|NumReads\nx|900|700.5|3.5|12.25\ny|500|300.1|9|80\n"
TARGETS = "FileName|Cy3|Cy5\none.gpr|ref|wt\ntwo.gpr|ko|ref\n"


@pytest.mark.parametrize("kind", FILES)
def test_formats_are_told_by_content(load, kind):
    data = load(FILES[kind])
    assert (data.format, data.values.index.tolist()) == (kind, ["x", "y"])
    np.testing.assert_array_equal(data.matrix, [[1, np.nan], [-666, 4]])
    if kind.startswith(("GEO", "GCT 1.3")):
        assert data.samples["time"].tolist() == [0.5, 2]


def test_facts_of_geo_and_gct(load):
    matrix = FILES["GEO series matrix"]
    assert load(matrix).samples["sex"].tolist() == ["m", "f"]
    assert "time" not in load(matrix.replace("2 hours", "30 min")).samples
    titled = matrix.replace("time:", "note:").replace('"a"|"b"', '"liver, CT18"|"liver, CT20"')
    assert load(titled).samples["time"].tolist() == [18, 20]
    assert load(FILES["GCT 1.3"]).samples["dose"].isna().tolist() == [True, False]
    ratios = load(FILES["GEO DataSet"].replace("count", "log10 ratio").replace("-666", "-1"))
    assert ratios.matrix[0, 0] == pytest.approx(np.log2(10))


@pytest.mark.parametrize("kind", ["GEO series matrix", "GEO DataSet", "GCT 1.2", "GCT 1.3"])
def test_a_cut_between_rows_is_noticed(load, kind):
    with pytest.raises(InputError, match="truncated"):
        load(FILES[kind][: FILES[kind].replace('"y"', "y").rindex("\ny") + 1])


def test_cls(save):
    table = save(FILES["GCT 1.2"], "study.gct")
    for labels in ("0 1", "ALL AML"):
        save(f"2 2 1\n# ALL AML\n{labels}\n", "study.cls")
        assert exprlab.read(table).samples["class"].tolist() == ["ALL", "AML"]
    ages = save("#numeric\n#age\n3 4.5\n", "ages.cls")
    assert exprlab.read(table, samples=ages).samples["age"].tolist() == [3, 4.5]
    for labels, message in [("1 0", "unclear"), ("0 1 1", "3 labels")]:
        with pytest.raises(InputError, match=message):
            exprlab.read(table, samples=save(f"2 2 1\n# ALL AML\n{labels}\n", "other.cls"))


def test_counting_tools(load, save):
    data = load(FEATURE_COUNTS)
    assert (list(data.values), data.scale, data.format) == (["a", "b"], "counts", "featureCounts")
    assert exprlab.read(save(SALMON, "m1/quant.sf")).values["m1"].tolist() == [12.25, 80]
    save("x|1\ny|2\n__no_feature|9\n", "a.counts")
    save("y|4\nx|3\n__no_feature|9\n", "b.counts")
    joined = load("sampleName|fileName|diet\nm1|a.counts|fat\nm2|b.counts|lean\n")
    assert joined.values.to_dict("list") == {"m1": [1, 2], "m2": [3, 4]}
    assert (joined.samples["diet"].tolist(), len(joined.provenance.inputs)) == (["fat", "lean"], 3)


def test_single_scanner_files(load, save):
    np.testing.assert_array_equal(load(GENEPIX).matrix, [[2], [np.nan]])
    assert (load(AGILENT).matrix.tolist(), load(AGILENT).scale) == ([[50], [900]], "linear")
    one_colour = read_spots(save(AGILENT))
    assert (one_colour.flags.tolist(), one_colour.controls.tolist()) == (
        [[0], [-100]],
        [True, False],
    )
    assert "No GAL file" in load(SPOT).provenance.warnings[0]
    save(GAL, "layout.gal")
    assert load(SPOT).values["table"].to_dict() == {"x": 2, "control": -1}


def test_targets_join_arrays_by_position(save):
    *top, first, second = GENEPIX.splitlines()
    save(GENEPIX, "one.gpr")
    targets = save(TARGETS, "targets.txt")
    with pytest.raises(InputError, match=r"nor lie beside it: 'two\.gpr'"):
        read_spots(targets)
    swapped = "\n".join([*top, second, first.replace("|81|", "|99|")]).replace("|", "\t")
    save(gzip.compress(swapped.encode()), "two.gpr.gz")
    spots = read_spots(targets)
    assert spots.foreground["red"].tolist() == [[81, 99], [3, 3]]
    assert spots.targets.loc["two", ["Cy3", "Cy5"]].tolist() == ["ko", "ref"]
    assert list(exprlab.read(targets).values) == ["one", "two"]
    save(GENEPIX.replace("|y|", "|z|"), "two.gpr")
    with pytest.raises(InputError, match="it has z in place of y"):
        read_spots(targets)


@pytest.fixture
def workbook(tmp_path):
    sheets = {
        "Read me": [["About this file"]],
        "Liver": [["Table S1"], [], ["gene", 0, 4, 8], ["SEPT2", 1.234, 2, None], [7, 4, 5, 6]],
        "Samples": [["sample", "diet"], [8, "fat"], [0, "lean"], [4, "lean"]],
        "Broken": [["gene", "a"], ["x", 1], ["y", 2], ["z"]],
    }
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
        sheet.write_formula(4, 2, "=1/0", None, "#DIV/0!")
    return tmp_path / "book.xlsx"


def test_workbooks(workbook):
    data = exprlab.read(workbook, samples=workbook)
    assert data.values["0"].to_dict() == {"SEPT2": 1.234, "7": 4}
    assert data.samples.to_dict("list") == {"time": [0, 4, 8], "diet": ["lean", "lean", "fat"]}
    assert "Sheet 'Liver' was read" in data.provenance.warnings[0]
    assert not exprlab.read(workbook, sheet="2").provenance.warnings
    with pytest.raises(InputError, match=r"sheet 'Broken', row 5 \(z\).*'#DIV/0!'"):
        exprlab.read(workbook, sheet="broken")
    with pytest.raises(InputError, match="Its sheets are: Read me, Liver"):
        exprlab.read(workbook, sheet="Kidney")


def test_h5ad(load, tmp_path):
    data = load("gene|symbol|ZT0|ZT4\nx|Dbp|1|2\nNA||3|\nx|Dbp|5|6\n", scale="linear")
    again = exprlab.read(exprlab.io.write(data, tmp_path / "dense.h5ad"))
    pd.testing.assert_frame_equal(again.values, data.values)
    assert (again.scale, again.time_unit, again.samples["time"].tolist()) == ("linear", "h", [0, 4])
    table = data.take_genes(np.array([0, 1])).to_anndata()
    table.layers["counts"] = sparse.csr_matrix([[0, 7], [8, 0]])
    assert isinstance(table, anndata.AnnData)
    table.write_h5ad(tmp_path / "sparse.h5ad")
    counts = exprlab.read(tmp_path / "sparse.h5ad", layer="counts")
    assert (counts.matrix.tolist(), counts.scale) == ([[0, 8], [7, 0]], "counts")
    with pytest.raises(InputError, match="Choose from: counts"):
        exprlab.read(tmp_path / "sparse.h5ad", layer="spliced")


def mangled(content, rng, count):
    for _ in range(count):
        start = rng.randrange(len(content))
        end = start + rng.choice([0, 1, 1, 5, 40])
        junk = rng.choice([b"", b"", b"\t", b"\n", b'"', b",", b"\0", b"\xff", b"9" * 30, b"e999"])
        yield content[:start] if rng.random() < 0.25 else content[:start] + junk + content[end:]


def outcomes(read, contents):
    """Count results and refusals. Any other exception fails the test."""
    counts = {True: 0, False: 0}
    for content in contents:
        try:
            counts[bool(read(content))] += 1
        except InputError:
            counts[False] += 1
        except Exception as error:
            error.add_note(repr(content[:900]))
            raise
    return counts


ROUNDS = 30
IN_ROWS = "series,time,G1,G2\na,0,1,2\na,5,3,4\nb,0,5,6\n"


@pytest.mark.parametrize(
    "text",
    [*FILES.values(), GENEPIX, AGILENT, SPOT, FEATURE_COUNTS, SALMON, TARGETS, IN_ROWS],
    ids=lambda text: text[:12],
)
def test_mangled_text_gives_a_result_or_an_input_error(load, save, text):
    for name, content in {"one.gpr": GENEPIX, "two.gpr": GENEPIX, "a.gal": GAL}.items():
        save(content, name)
    counts = outcomes(load, mangled(text.replace("|", "\t").encode(), random.Random(0), ROUNDS))
    assert min(counts.values()) > 0


@pytest.mark.parametrize("sheet", [b"sample,time,group\na,0,x\nb,4h,y\n", b"2 2 1\n# A B\n0 1\n"])
def test_mangled_sheets_give_a_result_or_an_input_error(load, save, sheet):
    def read(content):
        return load(FILES["PCL"], samples=save(content, "sheet.csv"))

    assert outcomes(read, mangled(sheet, random.Random(0), ROUNDS))[False] > 0


def test_mangled_binary_files_give_a_result_or_an_input_error(load, workbook, tmp_path):
    h5ad = exprlab.io.write(load(FILES["PCL"]), tmp_path / "a.h5ad").read_bytes()
    for content in (workbook.read_bytes(), h5ad, gzip.compress(SALMON.encode())):
        assert outcomes(load, mangled(content, random.Random(0), ROUNDS // 2))[False] > 0
