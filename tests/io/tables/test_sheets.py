import pandas as pd
import pytest

import exprlab
from exprlab import InputError
from exprlab.io import read_list
from exprlab.io.records import find_column, numbers, read_records, require_column
from exprlab.simulate.simulation import Simulation

TABLE = "gene|s1|s2|s10\nx|1|2|300.5\ny|0|5|900\n"
SHEET = "sample|time|group|dose\ns10|8|KO|1.5\ns1|0|WT|2\ns2|4|WT|3\n"


@pytest.fixture
def join(load, save):
    return lambda sheet, table=TABLE, **more: load(table, samples=save(sheet, "sheet.txt"), **more)


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.replace("|", ";").replace(".", ","),
        "My samples\n\n" + SHEET + "s99|1|KO|1\n",
        SHEET.replace("sample|time", "Name|TIME "),
        SHEET.replace("sample|", ""),
        SHEET.replace("\ns", "\nS"),
        SHEET.replace("|8|", "|8 h|").replace("|4|", "|240min|"),
        SHEET + "s1|0|WT|2\n",
        "group|dose|time|file\nKO|1.5|8|/a/s10.bam\nWT|2|0|/a/s1.bam\nWT|3|4|/a/s2.bam\n",
    ],
)
def test_sheets_join_by_name(join, sheet):
    facts = join(sheet).samples[["time", "group", "dose"]]
    assert facts.to_numpy().tolist() == [[0, "WT", 2], [4, "WT", 3], [8, "KO", 1.5]]
    assert facts["time"].dtype == float


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("s2", "t2"), "Only in the table: s2. Only in the sheet: t2"),
        (SHEET + "s1|0|KO|2\n", "several rows that differ: s1"),
        (SHEET.replace("|4|", "|4 am|"), "'4 am' for s2, which is not a time"),
        (SHEET.replace("|8|", "|1,440|"), "'1,440' for s10"),
        ("group\nWT\nWT\nKO\n", "3 of the table's 3 samples"),
        (SHEET.replace("dose", "group"), "repeats group"),
    ],
)
def test_faulty_sheets_are_refused(join, sheet, message):
    with pytest.raises(InputError, match=message):
        join(sheet)


def test_another_column_of_numbers_does_not_stand_in_for_the_names(join):
    with pytest.raises(InputError, match="no row"):
        join("sample|replicate\nm2|1\nm1|2\n", "gene|1|2\nx|5|6\n")


def test_a_sheet_overrides_the_headers(join):
    sheet = "sample|time|series\nZT0|10|1\nZT4|20|1\nZT8|30|2\n"
    data = join(sheet, "gene|ZT0|ZT4|ZT8\nx|1|2|3\n")
    assert data.samples.to_dict("list") == {"time": [10, 20, 30], "series": ["1", "1", "2"]}
    assert data.time_unit is None


def test_where_comes_before_the_scale(join):
    assert join(SHEET, where={"Group": "wt"}).scale == "counts"
    assert list(join(SHEET, where={"time": ["0", "8.0"]}).values) == ["s1", "s10"]
    with pytest.raises(InputError, match=r"No sample has group=het\. The values are: WT, KO"):
        join(SHEET, where={"group": "het"})


def test_doubtful_columns_are_pointed_out(join):
    assert "differ only in case" in join(SHEET.replace("0|WT", "0|wt")).provenance.warnings[0]
    labels = join("sample|time\ns1|early\ns2|late\ns10|late\n")
    assert list(labels.samples) == ["time_label"]


def test_a_simulation_reads_back(tmp_path):
    names = ["-a", "007", "NA"]
    facts = pd.DataFrame(
        {"time": [0.5, 1, 2], "series": "1", "clock": "ZT", "g": list("+-+")}, names
    )
    data = exprlab.Expression(pd.DataFrame([[1.0, 2, 3]], ["@x"], names), facts)
    made = Simulation(data=data, truth=facts, description="", try_it="", provenance=data.provenance)
    folder = exprlab.report.write(made, tmp_path / "out", report=False)
    again = exprlab.read(folder / "expression.tsv", samples=folder / "samples.tsv")
    pd.testing.assert_frame_equal(again.values, data.values)
    pd.testing.assert_frame_equal(again.samples, data.samples)


def test_records_are_text_until_numbers_are_asked_for(save):
    records = read_records(save("Buds\n\nGene ID;Share;\n007;0,5;\nNA;;\nx;half;\n"))
    assert records[find_column(records, "gene_id")].tolist() == ["007", "NA", "x"]
    assert numbers(records[:2], "Share").fillna(-1).tolist() == [0.5, -1]
    with pytest.raises(InputError, match="line 6, column 'Share': 'half'"):
        numbers(records, "Share")
    with pytest.raises(InputError, match="needs a column named 'time'"):
        require_column(records, "time")


@pytest.mark.parametrize(
    "text",
    [
        "NA\nb c\n",
        "gene\r\nNA \r\n\r\n# note\r\nb c\r\nNA",
        "NA, b c",
        '"","x"\n"1","NA"\n"2","b c"\n',
    ],
)
def test_lists(save, text):
    assert read_list(save(text)) == ["NA", "b c"]
