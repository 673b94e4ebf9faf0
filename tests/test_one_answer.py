"""One table gets one answer: by command, by function and in ``run``, however awkward it is.

The samples differ in brightness, one has no label, some values are missing, and lists name the
genes by symbol.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import io

N_GENES, TIMES = 260, np.arange(0, 48, 4)
LISTED = [f"Sym{number}" for number in (0, 1, 2, 3, 20, 21)]
CONTROL = {"group": "control"}


@dataclass(frozen=True)
class Analysis:
    command: str
    function: object
    table: str
    keywords: dict = field(default_factory=dict)
    where: dict | None = None
    in_run: str | None = None
    sheet: str = "samples.tsv"


def rhythm(method):
    options = {"period": 24, "method": method}
    in_run = "rhythm/rhythm" if method == "robust" else None
    command = f"rhythm --period 24 --method {method}"
    return Analysis(command, "rhythm.detect", "rhythm", options, CONTROL, in_run)


ANALYSES = {
    "normalize": Analysis("normalize", "normalize.normalize", "expression"),
    "diff": Analysis(
        "diff --group group",
        "differential.compare",
        "diff",
        {"group": "group"},
        in_run="diff/diff",
        sheet="groups.tsv",
    ),
    "cluster": Analysis("cluster", "study.find_clusters", "gene_clusters", sheet="groups.tsv"),
    "markers": Analysis(
        "markers --group group",
        "markers.select",
        "markers",
        {"group": "group"},
        in_run="markers/markers",
        sheet="groups.tsv",
    ),
    **{method: rhythm(method) for method in ("robust", "jtk", "fourier")},
    "compare": Analysis(
        "rhythm --period 24 --compare group",
        "rhythm.compare",
        "compare",
        {"period": 24, "by": "group"},
        in_run="rhythm/compare",
    ),
    "timecourse": Analysis(
        "timecourse --group group", "study.find_responses", "timecourse", {"group": "group"}
    ),
    "wavelet": Analysis(
        "wavelet --period 24 --group group",
        "wavelet.analyse",
        "variance",
        {"period": 24, "group": "group"},
    ),
    "resync": Analysis(
        "resync --period 24 --bootstrap 0",
        "asynchrony.resync",
        "peaks",
        {"period": 24, "bootstrap": 0},
        CONTROL,
    ),
    "unmix": Analysis(
        "unmix --fractions fractions.tsv",
        "mixture.unmix",
        "profiles",
        {"fractions": lambda: io.read_fractions("fractions.tsv")},
        in_run="unmix/profiles",
    ),
    "motifs": Analysis(
        "motifs --promoters promoters.fa --genes cycling.txt",
        "motif.find",
        "motifs",
        {
            "promoters": lambda: io.read_promoters("promoters.fa"),
            "genes": lambda: io.read_list("cycling.txt"),
        },
    ),
    "regulators": Analysis(
        "regulators --regulons regulons.tsv --group group",
        "regulators.find",
        "regulators",
        {"regulons": lambda: io.read_regulons("regulons.tsv"), "group": "group"},
        in_run="regulators/regulators",
        sheet="groups.tsv",
    ),
    "network": Analysis(
        "network infer --genes genes.txt",
        "network.infer",
        "edges",
        {"genes": LISTED},
        CONTROL,
        "network/edges",
    ),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Genes 0–39 cycle, 20–39 only in the control, and 40–44 rise with treatment."""
    folder, rng = tmp_path_factory.mktemp("awkward"), np.random.default_rng(3)
    cells = [(g, t, r) for g in ("control", "treated") for t in TIMES for r in (1, 2)]
    sheet = pd.DataFrame(cells, columns=["group", "time", "replicate"]).drop(columns="replicate")
    sheet.index = pd.Index([f"lib{n:02}x" for n in rng.permutation(len(sheet))], name="sample")
    treated, times = (sheet["group"] == "treated").to_numpy(), sheet["time"].to_numpy()
    logs = rng.normal(9, 1.5, (N_GENES, 1)) + rng.normal(0, 0.25, (N_GENES, len(sheet)))
    waves = np.cos(2 * np.pi * (times / 24 - rng.random((40, 1))))
    waves[20:, treated] = 0
    logs[:40] += waves
    logs[40:45] += 1.5 * treated
    logs += 0.8 * treated + 0.4 * np.cos(2 * np.pi * times / 24) + rng.normal(0, 0.2, len(sheet))
    logs[10:][rng.random(logs[10:].shape) < 0.01] = np.nan
    sheet.loc[sheet.index[-1], "group"] = None
    table = pd.DataFrame(np.round(2**logs, 3), columns=sheet.index)
    table.index = pd.Index([f"ENSG{number:05}" for number in range(N_GENES)], name="gene")
    table.insert(0, "symbol", [f"Sym{number}" for number in range(N_GENES)])
    empty = pd.DataFrame([["Nothing", *[0] * len(sheet)]], ["ENSG99999"], table.columns)
    variants = {
        "table": table,
        "zero_row": pd.concat([table[:7], empty, table[7:]]).rename_axis("gene"),
        "shuffled_rows": table.sample(frac=1, random_state=1),
        "shuffled_columns": table[["symbol", *rng.permutation(sheet.index)]],
        "samples": sheet,
        "groups": sheet[["group"]],
        "fractions": pd.DataFrame(rng.dirichlet([2, 2], len(sheet)), sheet.index, ["A", "B"]),
    }
    for name, frame in variants.items():
        frame.to_csv(folder / f"{name}.tsv", sep="\t", na_rep="NA")
    edges = (f"Sym{100 + number // 10}\tSym{number}\n" for number in range(100))
    (folder / "regulons.tsv").write_text("source\ttarget\n" + "".join(edges))
    (folder / "genes.txt").write_text("\n".join(LISTED))
    (folder / "cycling.txt").write_text("\n".join(table["symbol"][:40]))
    dna = ["".join(row) for row in rng.choice(list("ACGT"), (N_GENES, 150))]
    dna[:40] = [f"{text[:60]}GACGCGTAAC{text[70:]}" for text in dna[:40]]
    records = (f">{name}\n{text}\n" for name, text in zip(table["symbol"], dna, strict=True))
    (folder / "promoters.fa").write_text("".join(records))
    return folder


@pytest.fixture(autouse=True)
def among_the_files(files, monkeypatch):
    monkeypatch.chdir(files)


def by_function(name, variant="table", _results={}):  # noqa: B006
    if (name, variant) not in _results:
        analysis = ANALYSES[name]
        data = exprlab.read(f"{variant}.tsv", samples=analysis.sheet, where=analysis.where)
        package, function = analysis.function.split(".")
        keywords = {k: v() if callable(v) else v for k, v in analysis.keywords.items()}
        inputs = [data, keywords.pop("promoters")] if "promoters" in keywords else [data]
        _results[name, variant] = getattr(getattr(exprlab, package), function)(*inputs, **keywords)
    return _results[name, variant]


def as_written(name, folder):
    exprlab.report.write(by_function(name), folder, report=False)
    return (folder / f"{ANALYSES[name].table}.tsv").read_text()


@pytest.mark.parametrize("name", ANALYSES)
def test_the_command_and_the_function_agree(name, cli, tmp_path):
    analysis = ANALYSES[name]
    where = ["--where", "group=control"] if analysis.where else []
    reading = ["table.tsv", "--samples", analysis.sheet, *where, "--no-report"]
    cli(*analysis.command.split(), *reading, "--out", tmp_path / "command")
    written = (tmp_path / "command" / f"{analysis.table}.tsv").read_text()
    assert written == as_written(name, tmp_path / "function")


@pytest.mark.slow
@pytest.mark.parametrize("sheet", ["samples.tsv", "groups.tsv"])
def test_run_agrees_with_them(sheet, cli, tmp_path):
    extra = "--period 24 --genes genes.txt --fractions fractions.tsv" * (sheet == "samples.tsv")
    options = ["--samples", sheet, "--group", "group", *extra.split(), "--no-report"]
    options += ["--regulons", "regulons.tsv"]
    cli("run", "table.tsv", *options, "--out", tmp_path / "run")
    for name, analysis in ANALYSES.items():
        if analysis.in_run and analysis.sheet == sheet:
            written = (tmp_path / "run" / f"{analysis.in_run}.tsv").read_text()
            assert written == as_written(name, tmp_path / name), name


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["zero_row", "shuffled_rows", "shuffled_columns"])
@pytest.mark.parametrize("name", ANALYSES)
def test_the_layout_of_the_table_changes_nothing(name, variant):
    def main_table(variant):
        table = by_function(name, variant).tables()[ANALYSES[name].table]
        table = table[table["gene"] != "ENSG99999"] if "gene" in table else table
        keys = [key for key in ("gene", "level", "regulator", "target", "motif") if key in table]
        return table.sort_values(keys).sort_index(axis="columns").reset_index(drop=True)

    pd.testing.assert_frame_equal(main_table(variant), main_table("table"), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "true"),
    [
        ("diff", range(40, 45)),
        ("compare", range(20, 40)),
        *((m, range(40)) for m in ("robust", "jtk", "fourier")),
    ],
)
def test_brightness_is_taken_for_no_finding(name, true):
    table = by_function(name).table
    called = set(table["symbol"][table["q_value"] < 0.05])
    true = {f"Sym{number}" for number in true}
    assert len(called & true) >= 0.9 * len(true)
    assert len(called - true) <= 2 + 0.1 * len(called)


@pytest.mark.parametrize("name", ["diff", "compare", "wavelet"])
def test_a_sample_without_a_label_is_left_out_and_counted(name):
    result = by_function(name)
    assert any("1 of 48 samples have no 'group'" in line for line in result.provenance.warnings)
    assert result.data.values.shape[1] == 47


@pytest.mark.parametrize(
    "name", ["diff", "markers", "robust", "jtk", "compare", "wavelet", "resync"]
)
def test_a_row_of_zeros_has_one_status(name):
    table = by_function(name, "zero_row").tables()[ANALYSES[name].table]
    assert set(table["status"][table["gene"] == "ENSG99999"]) == {"constant"}


@pytest.mark.parametrize("name", ANALYSES)
def test_every_result_has_a_main_table(name):
    result = by_function(name)
    assert list(result.table) == list(next(iter(result.tables().values())))
