import zipfile

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError, as_expression

NAMES = ["ctl_1", "ctl_2", "ctl_3", "trt_1", "trt_2", "trt_3"]
GROUPS = ["control"] * 3 + ["treated"] * 3
WIDE = pd.DataFrame(
    np.random.default_rng(0).lognormal(5, 1, (30, 6)).round(2), [f"g{n}" for n in range(30)], NAMES
)


def assert_wide(data):
    np.testing.assert_array_equal(data.values.loc[WIDE.index, NAMES], WIDE)
    assert data.values.shape == WIDE.shape


@pytest.mark.parametrize("names", [("gene", "sample", "value"), ("qa", "zu", "wib")])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
@pytest.mark.parametrize("row_numbers", [False, True])
def test_long_tables_are_pivoted(load, names, order, row_numbers):
    long = WIDE.stack().reset_index().set_axis(names, axis=1).sample(frac=1, random_state=0)
    long = long.iloc[:, list(order)].assign(arm=long[names[1]].str[:3]).reset_index(drop=True)
    for data in (load(long.to_csv(index=row_numbers)), as_expression(long)):
        assert_wide(data)
        assert data.samples.loc[NAMES, "arm"].tolist() == [name[:3] for name in NAMES]


def test_long_tables_by_time_and_replicate(load):
    rows = [
        f"{g}|{t}|{r}|{t + r / 4 + (g == 'b')}" for g in "ab" for t in (0, 4, 8) for r in (1, 2)
    ]
    data = load("\n".join(["gene|time|rep|level", *rows]))
    assert data.samples["time"].tolist() == [0, 0, 4, 4, 8, 8]
    assert data.values.loc["b"].tolist() == [1.25, 1.5, 5.25, 5.5, 9.25, 9.5]
    with pytest.raises(InputError, match="more than one for a, 0, 1"):
        load("\n".join(["gene|time|rep|level", *rows, rows[0]]))


@pytest.mark.parametrize(
    "names", [["ctl_avg", "trt_avg", "sd_ctl", "FC"], ["qa", "zu", "wi", "bo"]]
)
def test_summaries_are_no_samples(load, names):
    ctl, trt = WIDE.iloc[:, :3], WIDE.iloc[:, 3:]
    added = [ctl.mean(axis=1), trt.mean(axis=1), ctl.std(axis=1), trt.sum(axis=1) / ctl.sum(axis=1)]
    table = WIDE.assign(**dict(zip(names, added, strict=True))).round(3)
    for data in (load(table.to_csv()), as_expression(table)):
        assert_wide(data)
        assert list(data.genes) == names


def test_samples_that_only_look_like_summaries_are_kept(load):
    table = WIDE.set_axis(["FC", "CB", "liver_SD", "liver_HFD", "a", "b"], axis=1)
    assert load(table.assign(mix=(table["a"] + table["b"]) / 2).to_csv()).values.shape == (30, 7)


@pytest.mark.parametrize("name", ["Label", "qa"])
@pytest.mark.parametrize("counts", [False, True])
def test_a_numbered_class_is_no_gene(load, name, counts):
    turned = (WIDE.round() if counts else WIDE).T.assign(**{name: [0, 0, 0, 1, 1, 1]})
    for named in (True, False):
        data = load(turned.to_csv(index=named), samples_in_rows=True)
        assert list(data.values.index) == list(WIDE.index)
        assert data.samples[name].tolist() == [0, 0, 0, 1, 1, 1]


def test_tables_as_they_were_saved(case):
    for data in (
        case("numeric-label-column/table.csv"),
        case("no-sample-names/table.csv", samples_in_rows=True),
    ):
        assert (data.values.shape, set(data.samples["Label"])) == ((40, 30), {0, 1})
    shifted = case("shifted-header/counts.csv", "samples.tsv")
    assert shifted.values.loc["g0001", ["ctl_1", "trt_3"]].tolist() == [545, 2697]
    broken = case("header_line_breaks.csv").values
    assert (broken.shape, broken.columns[31]) == ((50, 32), "WT mouse31")
    assert case("case.gct").samples["class"].tolist() == ["MUT", "MUT", "WT", "WT"]


def test_a_header_that_may_be_shifted_is_refused(load):
    with pytest.raises(InputError, match="If the header is shifted, and 'liver'"):
        load("liver,heart,brain,\na,1,2,3\nb,4,5,6\n")


def test_the_export_of_a_qpcr_instrument(load):
    rows = ["A1|wt|Dbp|21.5", "A2|wt|Per|24.25", "B1|ko|Dbp|23.5", "B2|ko|Per|Undetermined"]
    values = load("\n".join(["Well|Sample Name|Target Name|CT", *rows])).values.fillna(-1)
    assert values.to_dict("list") == {"wt": [18.5, 15.75], "ko": [16.5, -1]}


def test_counting_tools(case):
    assert list(case("featurecounts_extra.txt").values) == ["a", "b", "c"]
    assert case("dexseq_counts.txt").values.shape == (30, 1)
    assert case("htseq_three_bams.txt").values.shape == (30, 3)
    for name in ("star/targets.tsv", "star"):
        assert case(name).values["A"].tolist() == [996, 1000, 10, 1993]
    with pytest.raises(InputError, match=r"'AA/counts\.txt'"):
        case("wrong_folder/targets.tsv")


def test_geo_records(case):
    samples = case("geo_facts.txt").samples
    assert samples["organism"].nunique() == samples["label"].nunique() == 2
    assert samples["series"].tolist() == samples["organism"].tolist()
    with pytest.raises(InputError, match="several tables"):
        case("two_platforms_joined.txt")


@pytest.fixture
def salmon(save, tmp_path):
    (tmp_path / "quants").mkdir()
    for name in NAMES:
        rows = [f"{gene}|900|750.5|1.5|{count}" for gene, count in WIDE[name].items()]
        header = "Name|Length|EffectiveLength|TPM|NumReads"
        save("\n".join([header, *rows]), f"quants/{name}/quant.sf")
    save("Counted in May.", "quants/README.txt")
    return tmp_path / "quants"


def test_a_folder_is_read_and_each_file_recorded(salmon, save):
    sheet = pd.DataFrame({"id": NAMES, "group": GROUPS}).to_csv(index=False)
    data = exprlab.read(salmon, samples=save(sheet, "quants/arms.csv"))
    assert_wide(data)
    assert (data.scale, len(data.provenance.inputs)) == ("counts", 7)


def test_rerun_notices_changes_to_a_folder(salmon, save, cli, tmp_path):
    cli("normalize", salmon, "--out", tmp_path / "out", "--no-report")
    exprlab.report.verify(tmp_path / "out")
    text = (salmon / "ctl_1/quant.sf").read_text()
    added = save(text.replace("750.5", "700"), "quants/new/quant.sf")
    with pytest.raises(InputError, match=r"new.*was not an input"):
        exprlab.report.verify(tmp_path / "out").compare(exprlab.read(salmon).provenance, ())
    added.replace(salmon / "ctl_2/quant.sf")
    with pytest.raises(InputError, match="has changed"):
        exprlab.report.verify(tmp_path / "out")


def test_listed_paths_are_followed(salmon, save):
    rows = [f"{salmon / 'ctl_1/quant.sf'}|x", "../quants/trt_1/quant.sf|y"]
    data = exprlab.read(save("\n".join(["file|group", *rows]), "sheets/targets.txt"))
    np.testing.assert_array_equal(data.values[["ctl_1", "trt_1"]], WIDE[["ctl_1", "trt_1"]])


def test_an_ods_sheet_is_measured_before_it_is_loaded(tmp_path):
    cell = '<table:table-cell table:number-columns-repeated="9000" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="900000">{cell}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "vast.ods", "w") as archive:
        archive.writestr("content.xml", f"<table:table>{row}</table:table>")
    with pytest.raises(InputError, match="900,000 rows × 9,000 columns"):
        exprlab.read(tmp_path / "vast.ods")
