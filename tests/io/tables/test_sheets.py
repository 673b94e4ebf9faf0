import pandas as pd
import pytest

import exprlab
from exprlab import InputError
from exprlab._prepare.courses import timed_samples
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
        "time|8|0|4\nid|s10|s1|s2\ngroup|KO|WT|WT\ndose|1.5|2|3\n",
        "s10|s1|s2\ntime|8|0|4\ngroup|KO|WT|WT\ndose|1.5|2|3\n",
        SHEET.replace("s1|", "s01|").replace("s2|", "s02|"),
        SHEET.replace("s1|", "s1_S3|").replace("s2|", "s2_S1|").replace("s10|", "s10_S12|"),
        SHEET.replace("s1|", "s1.CEL.gz|"),
        "id|qa|time|group|dose\ns10|a|8|KO|1.5\ns1|a|0|WT|2\ns1|b|0|WT|2\ns2|a|4|WT|3\ns2|b|4|WT|3",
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
        ("a|s1\na|s2\nb|s10\n", "has no header"),
        ("qa|zu\ns1|s2\ns2|s10\ns10|s1\n", "different orders: 'qa', 'zu'"),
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


def test_sheets_as_they_were_saved(case):
    for data in (
        case("joined-on-row-numbers/counts.csv", "samples.csv"),
        case("sheet-layout/counts.csv", "design.csv"),
        case("sheet-layout/counts.csv", "lanes.csv"),
        case("unused-time-column/counts.tsv", "samples.csv"),
    ):
        assert data.samples["group"].tolist() == ["control"] * 3 + ["treated"] * 3
    with pytest.raises(InputError, match="has no header"):
        case("sheet-layout/counts.csv", "no_header.txt")


def test_different_endings_are_different_samples(join):
    with pytest.raises(InputError, match="no row"):
        join("id|group\na_S3|x\nb_S4|y\n", "gene|a_S1|b_S2\nx|5|6\n")


def test_frames_keep_their_categories_and_may_lie_sideways(load):
    sheet = pd.DataFrame({"litter": pd.Categorical([3, 1, 3])}, ["s10", "s2", "s1"])
    data = load(TABLE, samples=sheet)
    for again in (data, exprlab.as_expression(data.to_anndata())):
        assert again.samples["litter"].dtype == "category"
    assert load(TABLE, samples=sheet.T).samples["litter"].tolist() == [3, 1, 3]


@pytest.mark.parametrize(
    ("cells", "times", "unit"),
    [
        (["0", "15 min", "1 h"], [0, 0.25, 1], "h"),
        (["20:00", "00:00", "04:00"], [20, 24, 28], "h"),
        (["4 am", "8 pm", "12 am"], [28, 20, 24], "h"),
        (["2024-02-28", "2024-03-01", "2024-03-08"], [0, 2, 9], "d"),
        (["28 Feb 2024", "March 1, 2024", "08-Mar-2024"], [0, 2, 9], "d"),
        (["28/02/2024", "01/03/2024", "08/03/2024"], [0, 2, 9], "d"),
        (["2024-05-01 22:00", "2024-05-02 06:30", "2024-05-03 22:00"], [22, 30.5, 70], "h"),
    ],
)
def test_any_column_can_be_named_as_the_times(load, cells, times, unit):
    sheet = pd.DataFrame({"qa": cells, "time": [900, 40, 7]}, ["s1", "s2", "s10"])
    for data in (
        load(TABLE, samples=sheet, time="qa", ignore=["time"]),
        exprlab.as_expression(load(TABLE, samples=sheet), time="QA"),
    ):
        assert (data.samples["time"].tolist(), data.time_unit) == (times, unit)
        assert (data.samples["qa"].tolist(), data.roles["time"]) == (cells, "time")


def test_times_of_day_join_their_dates(join):
    sheet = "id|qa|time\ns1|1.5.2024|08:00\ns2|2.5.2024|08:00\ns10|1.5.2024|20:00\n"
    assert join(sheet).samples["time"].tolist() == [8, 32, 20]


@pytest.mark.parametrize("cell", ["E14.5", "1,440", "01/02/2024"])
def test_a_column_without_times_matters_only_to_those_who_need_them(join, cell):
    sheet = SHEET.replace("|0|", f"|{cell}|")
    assert join(sheet).sample_column("time").tolist() == [cell, "4", "8"]
    for needing in (lambda: timed_samples(join(sheet)), lambda: join(sheet, time="time")):
        with pytest.raises(InputError, match=f"'{cell}' for s1"):
            needing()


@pytest.mark.parametrize("name", ["time", "minute"])
def test_an_ignored_column_gives_no_times(join, name):
    sheet = SHEET.replace("time", name)
    assert join(sheet).samples["time"].tolist() == [0, 4, 8]
    for data in (join(sheet, ignore=[name]), exprlab.as_expression(join(sheet), ignore=[name])):
        assert "time" not in data.samples
        assert list(data.roles.values()) == ["unused"]


def test_clock_times_run_past_midnight(case, load):
    assert case("clock-past-midnight/states.tsv").samples["time"].tolist() == [*range(12, 36, 2)]
    assert case("clock_past_24h.xlsx").samples["time"].tolist() == [*range(0, 36, 6)]
    names = "|".join(f"{group}_{hour}" for group in "AB" for hour in ("4pm", "10pm", "4am"))
    assert load(f"gene|{names}\nx|1|2|3|4|5|6\n").samples["time"].tolist() == [16, 22, 28] * 2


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
