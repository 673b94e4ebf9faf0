import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression, InputError
from exprlab.io.mixtures import read_fractions, read_markers
from exprlab.mixture import unmix
from exprlab.simulate.unmix import unmix_data

SIMULATION = unmix_data(n_genes=400, n_samples=16)
TRUTH = SIMULATION.truth.set_index("sample")
SIGNATURE = SIMULATION.extra_tables["signature"].set_index("gene")


@pytest.fixture
def demo(tmp_path, monkeypatch):
    monkeypatch.chdir(exprlab.report.write(SIMULATION, tmp_path / "demo", report=False))


@pytest.fixture
def run(demo, cli):
    def call(options, table="expression.tsv", status=0):
        return cli("unmix", table, *options.split(), "--out", "out", "--no-report", status=status)

    return call


def fraction_error(outcome):
    return (
        np.abs((outcome.table("fractions").set_index("sample") - TRUTH).dropna()).to_numpy().mean()
    )


@pytest.mark.parametrize(
    ("options", "files", "limit"),
    [
        ("--signature signature.tsv", ["signature.tsv"], 0.02),
        ("--markers markers.tsv", ["markers.tsv"], 0.03),
        ("--fractions truth.tsv --candidates measured.tsv", ["truth.tsv", "measured.tsv"], 1e-9),
        ("--fractions measured.tsv --refine", ["measured.tsv"], 0.025),
    ],
)
def test_each_kind_of_knowledge_writes_the_same_tables(run, options, files, limit):
    outcome = run(options)
    assert fraction_error(outcome) < limit
    assert list(outcome.table("profiles")) == ["gene", *TRUTH.columns]
    assert outcome.table("intervals").eval("lower <= estimate <= upper").all()
    assert outcome.record["summary"]["n_types"] == 3
    assert [file["path"] for file in outcome.record["inputs"]] == ["expression.tsv", *files]


def test_logs_are_undone_in_their_own_base_and_never_guessed(run):
    np.log10(SIMULATION.data.values).to_csv("logs.csv")
    np.log(SIGNATURE).to_csv("ln.csv")
    assert "--scale as log2, ln or log10" in run("--signature ln.csv", "logs.csv", 2).stderr
    assert "--signature-scale" in run("--signature ln.csv --scale log10", "logs.csv", 2).stderr
    assert "give --scale as log2" in run("--samples samples.tsv --pure group", "logs.csv", 2).stderr
    outcome = run("--signature ln.csv --scale log10 --signature-scale ln", "logs.csv")
    assert fraction_error(outcome) < 0.02


@pytest.mark.parametrize("together", [False, True])
def test_signature_from_labelled_pure_samples(run, together):
    pure = pd.concat([0.9 * SIGNATURE.add_suffix("_a"), 1.1 * SIGNATURE.add_suffix("_b")], axis=1)
    table = pure.join(SIMULATION.data.values) if together else pure
    table.to_csv("pure.csv")
    labels = pd.Series([*TRUTH.columns] * 2, pure.columns, name="cell").reindex(table.columns)
    labels.rename_axis("sample").to_csv("labels.csv")
    if together:
        outcome = run("--samples labels.csv --pure cell", "pure.csv")
    else:
        outcome = run("--signature pure.csv --signature-samples labels.csv --pure cell")
    assert fraction_error(outcome) < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say what is known"),
        ("--types 2 --fractions truth.tsv", "--fractions and --types together"),
        ("--types 1", "from 2 to 50"),
        ("--types 2.5", "from 2 to 50"),
        ("--types 16", "Too few mixtures"),
        ("--types 2 --refine", "only with --fractions"),
        ("--types 2 --confidence 90", "from 0.5 to 0.999"),
        ("--types 2 --confidence nan", "from 0.5 to 0.999"),
        ("--types 2 --baseline a", "needs --group"),
        ("--types 2 --group group", "--samples"),
        ("--types 2 --signature-scale ln", "need a --signature"),
        ("--signature signature.tsv --pure type", "give both"),
        ("--signature signature.tsv --method huber", "already gives"),
        ("--signature signature.tsv --yields tumour=x", "TYPE=NUMBER"),
        ("--signature signature.tsv --yields tumour=2", "stroma, lymphocyte"),
        ("--signature signature.tsv --yields tumour=0,stroma=1,lymphocyte=1", "positive"),
        ("--signature signature.tsv --yields tumour=1,tumour=2", "a type twice"),
        ("--types 2 --plain-test", "--plain-test needs --group"),
        ("--types 2 --samples samples.tsv --pure group", "--pure builds a signature"),
        ("--fractions absent.tsv", "absent.tsv"),
    ],
)
def test_bad_options(run, options, message):
    assert message in run(options, status=2).stderr


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"fractions": TRUTH * 0.7}, r"sum to 1.*mix_01 \(0.7\)"),
        ({"fractions": TRUTH[1:]}, "Only in the table: mix_01"),
        ({"fractions": TRUTH[["tumour"]]}, "two cell types or more"),
        ({"fractions": TRUTH.assign(stroma=np.nan)}, "stroma of sample mix_01 is missing"),
        ({"fractions": TRUTH.assign(stroma=-1)}, "negative"),
        ({"fractions": TRUTH.assign(ghost=0)}, "singular: ghost is absent"),
        ({"fractions": (TRUTH / 2).assign(fat=0.25, skin=0.25)}, "singular"),
        ({"fractions": pd.concat([TRUTH, TRUTH[:1] * 2])}, "several rows"),
        (
            {"signature": SIGNATURE.rename(index="ENSG{}".format)},
            "Only 0 of the 400.*ENSGgene_0001",
        ),
        ({"signature": SIGNATURE.assign(copy=SIGNATURE["stroma"])}, "stroma, copy are copies"),
        ({"signature": SIGNATURE.assign(ghost=0)}, "ghost expresses none"),
        ({"signature": SIGNATURE[:30].round()}, "scale='linear'"),
        ({"signature": SIGNATURE.T}, "genes in columns"),
        ({"signature": SIGNATURE[:4]}, "need at least 6"),
        ({"markers": {"a": ["gene_0001"], "b": ["absent"]}}, "For b, no marker"),
        ({"markers": ["gene_0001"]}, "Give markers as"),
    ],
)
def test_bad_knowledge(known, message):
    with pytest.raises(InputError, match=message):
        unmix(SIMULATION.data, **known)


def test_too_few_mixtures_overall_and_in_a_group():
    with pytest.raises(InputError, match="at least 4 samples, but there are 3"):
        unmix(SIMULATION.data.take_samples(np.arange(3)), fractions=TRUTH)
    result = unmix(SIMULATION.data.take_samples(np.arange(7)), fractions=TRUTH, group="group")
    assert "in group 'treated'" in result.provenance.warnings[-1]
    with pytest.raises(InputError, match="no replicates"):
        unmix(SIMULATION.data.take_samples(np.arange(2)), fractions=TRUTH, group="group")


def test_percentages_turned_tables_and_spare_rows():
    data = SIMULATION.data.take_samples(np.arange(12))
    result = unmix(data, fractions=100 * TRUTH[::-1].T)
    np.testing.assert_allclose(result.profiles, unmix(data, fractions=TRUTH).profiles)
    assert result.provenance.steps[-1].endswith("ignored: 4.")


@pytest.mark.parametrize(
    "text",
    [
        "sample,B,T\n007,25,75\nNA,12.5,87.5\n",
        "My counts\n\nMixture;B;T;Total\n007;25%;75%;100\nNA;12,5 %;87,5%;100\n",
        "B\tT\n007\t25\t75\nNA\t12.5\t87.5\n",
        '"","Sample","site","B","T","P-value"\n"1","007","x",25,75,0\n"2","NA","y",12.5,87.5,0\n',
    ],
)
def test_fractions_as_users_save_them(tmp_path, text):
    (tmp_path / "f.csv").write_text(text)
    expected = {"007": {"B": 25, "T": 75}, "NA": {"B": 12.5, "T": 87.5}}
    assert read_fractions(tmp_path / "f.csv").to_dict("index") == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "Cell Type,Gene Symbol\nB,Cd19\nB,Ms4a1\nT,Cd3e\n"),
        ("m.csv", "p_val,cluster,gene\n0,B,Cd19\n0,B,Ms4a1\n0,T,Cd3e\n"),
        ("m.tsv", "B\tT\nCd19\tCd3e\nMs4a1\t\n"),
        ("m.gmt", "B\tna\tCd19\tMs4a1\r\n\r\nT\t\tCd3e\t\r\n"),
        ("no_descriptions.gmt", "B\tCd19\tMs4a1\nT\tCd3e\n"),
    ],
)
def test_markers_as_users_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    pairs = read_markers(tmp_path / name).to_numpy().tolist()
    assert pairs == [["Cd19", "B"], ["Ms4a1", "B"], ["Cd3e", "T"]]


def test_every_kind_of_result_has_figures_even_with_awkward_samples():
    values = SIMULATION.data.values
    same = values[["mix_01"]].to_numpy() * np.random.default_rng(0).normal(1, 0.1, values.shape)
    results = {
        "Measured and refined": unmix(values, fractions=TRUTH, refine=True),
        "Fit of each sample": unmix(values.assign(mix_02=np.nan), signature=SIGNATURE),
        "Shares of the whole sample": unmix(values.assign(mix_02=np.nan), signature=SIGNATURE),
        "Likeness of the types": unmix(values[["mix_01"]], signature=SIGNATURE),
        "Cross-validation": unmix(Expression(pd.DataFrame(same), scale="linear"), types="auto"),
    }
    for title, result in results.items():
        assert title in exprlab.report.figures(result)


def test_report_plots_the_chosen_gene(demo, cli, open_report):
    options = ["--types", "auto", "--samples", "samples.tsv", "--group", "group", "--out", "out"]
    outcome = cli("unmix", "expression.tsv", *options)
    page = open_report(outcome.folder)
    text = page.inner_text("body")
    assert "shares of the RNA signal" in text
    assert "as much misfit as real mixtures have shown" in text
    gene = page.inner_text(".row-plot h3")
    star = page.evaluate("document.querySelector('.row-plot .canvas').data[2]")
    row = outcome.table("intervals").query("gene == @gene and type == 'type_1'").iloc[0]
    assert gene.startswith("gene_")
    assert star["y"][0] == pytest.approx(row["estimate"], rel=1e-3)
    assert star["error_y"]["array"][0] == pytest.approx(row["upper"] - row["estimate"], rel=1e-3)


def test_a_bare_list_is_no_marker_table(tmp_path):
    (tmp_path / "list.txt").write_text("Alb\nGfap\nSftpc\n")
    with pytest.raises(InputError, match="which type each gene marks"):
        read_markers(tmp_path / "list.txt")
