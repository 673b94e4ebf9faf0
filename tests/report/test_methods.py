"""The methods are prose for a paper: true to the run, told once, and with their references."""

import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import differential, markers, mixture, motif, network, rhythm, simulate, study
from exprlab._data.result import Result
from exprlab.normalize import normalize
from exprlab.report import methods_of
from exprlab.report.methods.references import WORKS
from exprlab.simulate.motifs import planted_promoters

CITATION = re.compile(r"[A-Z][\w-]+(?: et al\.| and [A-Z]\w+)? (?:19|20)\d\d(?=[);])")
SOURCE = Path(exprlab.__file__).parent
TOGGLE = network.BooleanNetwork.from_rules({"A": "!B & light", "B": "!A", "C": "A | B"})
COUNTS = simulate.diff_data(n_genes=300).data
COURSE = simulate.rhythm_data(n_genes=200, times=range(0, 48, 4)).data
CONDITIONS = simulate.compare_data(n_genes=200, n_replicates=2, counts=True).data
MIXED = simulate.unmix_data(n_genes=200, n_samples=16)


def sets_of(data):
    genes = list(data.values.index)
    return {"first": genes[:20], "last": genes[-20:], "tiny": genes[:2]}


def diff(data=COUNTS, **options):
    return differential.compare(data, group="group", **options)


def text(result):
    return " ".join(methods_of(result).paragraphs)


def of_motifs():
    promoters, sites = planted_promoters({"TGACTCA": 25}, n_genes=120, length=60)
    return motif.enrich(pd.Series("induced", sites.index[sites["TGACTCA"] > 0]), promoters)


def of_markers():
    data = simulate.markers_data(n_genes=8, n_samples=40, n_markers=1).data
    return markers.select(data, group="class", dense=False, runs=2, budget=20_000)


def of_regulators():
    made = simulate.regulators_data(n_genes=200)
    return exprlab.regulators.find(made.data, regulons=made.extra_tables["regulons"])


def of_network():
    data = simulate.network_data(n_genes=4, n_series=6, n_times=6).data
    return network.infer(data, surrogates=19, probabilistic=True)


MAKERS = {
    "Attractors": lambda: network.attractors(TOGGLE, fix={"light": 1}),
    "ChangedSets": lambda: made("Differences").gene_sets,
    "ChangingSets": lambda: made("RhythmChanges").gene_sets,
    "Classification": lambda: network.classify(TOGGLE, fix={"light": 1}),
    "ClusterSets": lambda: made("Clusters").gene_sets,
    "Clusters": lambda: study.find_clusters(COUNTS, clusters=2, gene_sets=sets_of(COUNTS)),
    "CombinedRhythms": lambda: rhythm.combine(
        {
            "liver": rhythm.detect(COURSE, period=24, method="fourier"),
            "lung": rhythm.detect(COURSE.take_genes(range(150)), period=20, method="fourier"),
        }
    ),
    "Differences": lambda: diff(covariates=["batch"], gene_sets=sets_of(COUNTS)),
    "Fates": lambda: network.fates(TOGGLE, start={"A": 1}),
    "InferredNetwork": of_network,
    "Inspection": lambda: exprlab.io.inspect(COUNTS),
    "Interventions": lambda: network.rank_interventions(TOGGLE, {"A": 1}),
    "LearnedNetwork": lambda: made("InferredNetwork").probabilistic,
    "Markers": of_markers,
    "Motifs": of_motifs,
    "Normalized": lambda: normalize(COUNTS, remove=["batch"], keep=["group"]),
    "Order": lambda: network.ensemble_order(
        ["all", "A2"], n_genes=20, repeats=2, lattices=2, side=5
    ),
    "PeakingSets": lambda: made("Rhythms").gene_sets,
    "Power": lambda: study.plan_rhythm(times=[8], replicates=[1], n_genes=50),
    "Predictions": lambda: markers.predict(made("Markers").model, made("Markers").data),
    "Regulators": of_regulators,
    "Resynchronized": lambda: exprlab.asynchrony.resync(
        simulate.resync_data(n_genes=60).data, bootstrap=0
    ),
    "RhythmChanges": lambda: rhythm.compare(
        CONDITIONS, by="condition", period=24, gene_sets=sets_of(CONDITIONS)
    ),
    "Rhythms": lambda: rhythm.detect(COURSE, gene_sets=sets_of(COURSE)),
    "Screen": lambda: network.screen(TOGGLE, "C"),
    "Simulation": lambda: MIXED,
    "Smoothing": lambda: network.smooth(TOGGLE, pd.DataFrame([[0, 1, 1, 0, 0]], index=["B"])),
    "SteadyState": lambda: network.steady_state(TOGGLE),
    "Study": lambda: study.run(CONDITIONS, group="condition", period=24),
    "TimeCourse": lambda: exprlab.timecourse.analyse(
        simulate.timecourse_data(n_genes=200).data, group="strain"
    ),
    "Unmixing": lambda: mixture.unmix(MIXED.data, types=3, group="group"),
    "WaveletAnalysis": lambda: exprlab.wavelet.analyse(
        simulate.wavelet_data(n_genes=10, n_times=16).data, group="group", null="permutation"
    ),
    "Words": lambda: motif.count_words({"a": "ACGTTGCA" * 50}, max_length=5, max_gap=2),
}


@cache
def made(kind):
    return MAKERS[kind]()


def test_every_kind_of_result_is_tried():
    code = "\n".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    assert set(re.findall(r"^class (\w+)\(Result\)", code, re.MULTILINE)) == set(MAKERS)


@pytest.mark.parametrize("kind", MAKERS)
def test_the_methods_are_prose_with_exactly_the_cited_references(kind):
    result = made(kind)
    assert isinstance(result, Result)
    assert type(result).__name__ == kind
    methods, prose = methods_of(result), text(result)
    assert f"exprlab {exprlab.__version__}" in methods.paragraphs[0]
    sentences = re.split(r"(?<!et al\.)(?<=\.) (?=[A-Z])", prose)
    assert len(sentences) == len(set(sentences)) > 1
    assert all(paragraph.endswith(".") for paragraph in methods.paragraphs)
    own = re.sub(r"‘[^’]*’|JTK_CYCLE|on/off", "name", prose)
    assert not re.search(r"--|\w_\w|\.(tsv|json|csv)|\w/\w|[{}]|\b(None|nan|True)\b|  | [,.]", own)
    assert methods.references == [WORKS[work] for work in WORKS if work in CITATION.findall(prose)]
    assert set(CITATION.findall(prose)) <= set(WORKS)
    assert all(part in methods.text() for part in [*methods.paragraphs, *methods.references])
    silent = replace(result, provenance=replace(result.provenance, steps=(), warnings=()))
    assert methods_of(silent) == methods


def test_every_citation_in_the_source_has_its_reference_and_the_reverse():
    folder = Path(import_module("exprlab.report.methods").__file__).parent
    files = [path for path in folder.glob("*.py") if path.name != "references.py"]
    code = re.sub(r'"\s+f?"', "", "".join(path.read_text("utf-8") for path in files))
    assert set(CITATION.findall(code)) == set(WORKS)
    for citation, reference in WORKS.items():
        assert reference.startswith(citation.split()[0])
        assert f"({citation[-4:]})" in reference


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"fdr": "by"}, "Benjamini and Yekutieli 2001"),
        ({"min_change": 0.5}, "within ±0.5 (McCarthy and Smyth 2009)"),
        ({"min_count": 50}, "a count of at least 50,"),
        ({"between": "quantile"}, "quantile-normalized"),
        ({"baseline": "treated"}, "“control vs treated”"),
        ({"method": "limma"}, "in at least 4 samples"),
    ],
)
def test_settings_of_a_comparison_change_the_text(options, said):
    assert said in text(diff(**options))
    assert said not in text(diff())


def test_each_test_of_rhythms_is_told_apart():
    tests = ("fourier", "jtk", "fisher", "lomb-scargle")
    found = {name: text(rhythm.detect(COURSE, period=24, method=name)) for name in tests}
    assert len(set(found.values())) == len(tests)
    assert [name for name in tests if "Hughes et al. 2010" in found[name]] == ["jtk"]
    assert "The period was set to 24 h." in found["jtk"]


def test_what_was_done_to_the_samples_is_told_in_order_with_its_numbers(tmp_path):
    values, sheet = COUNTS.values, COUNTS.samples.assign(site="<b>north</b>")
    extra = values.iloc[:, :2].set_axis(["far", "unknown"], axis="columns")
    sheet.loc["far"] = {"group": "control", "batch": sheet["batch"].iloc[0], "site": "south"}
    sheet.loc["unknown"] = {"group": None, "batch": sheet["batch"].iloc[0], "site": "<b>north</b>"}
    values.join(extra).to_csv(tmp_path / "counts.tsv", sep="\t")
    sheet.to_csv(tmp_path / "samples.tsv", sep="\t")
    data = exprlab.read(
        tmp_path / "counts.tsv", samples=tmp_path / "samples.tsv", where={"site": "<b>north</b>"}
    )
    result = diff(data)
    prose, totals = text(result), values.sum()
    kept = ((values >= 10 * totals / totals.median()).sum(axis="columns") >= 3).sum()
    said = [
        "read counts of 300 genes in 10 samples",
        "the 9 samples whose ‘site’ was ‘<b>north</b>’",
        "without a value for ‘group’ were left out (unknown)",
        f"in at least 3 samples, which left {kept}",
        "(TMM; Robinson and Oshlack 2010)",
        "‘control’ (n = 4) and ‘treated’ (n = 4)",
        "(voom; Law et al. 2014)",
    ]
    places = [prose.index(part) for part in said]
    assert places == sorted(places)
    assert "counts.tsv" not in prose


def test_a_table_that_was_normalized_first_keeps_its_history():
    values = np.exp2(COURSE.values + 8)
    values.iloc[:3, 0] = np.nan
    linear = exprlab.Expression(values, COURSE.samples, scale="linear")
    done = normalize(linear, between="quantile", impute="knn")
    prose = text(rhythm.detect(done.data, period=24, method="fourier"))
    assert prose.index("linear scale") < prose.index("quantile") < prose.index("Missing values (3)")
    assert "No further normalization" not in prose


def test_scanner_files_are_described_as_such(tmp_path):
    folder = exprlab.report.write(
        simulate.normalize_data(n_genes=400), tmp_path / "a", report=False
    )
    spots = exprlab.io.read_spots(folder / "targets.tsv")
    prose = text(study.find_differences(spots, background="normexp", within="median"))
    assert "scans of 4 two-colour microarrays with 400 spots" in prose
    assert "normexp (Silver et al. 2009), and 50 was added" in prose
    assert "subtracting their median" in prose


def test_a_study_tells_shared_steps_once_and_which_samples_each_stage_had():
    prose = text(made("Study"))
    assert prose.count("TMM") == prose.count("The data were") == 1
    assert "whose ‘condition’ was ‘control’ were used for the rhythm test" in prose


def test_what_expression_cannot_estimate_is_said_to_be_assumed():
    estimated, assumed = text(made("Resynchronized")).split("The model assumed")
    assert "initial spread" in assumed
    assert "initial spread" not in estimated


def test_conditions_that_share_their_start_are_said_to():
    data = simulate.timecourse_data(n_genes=200).data
    kept = (data.samples["time"] > 0) | (data.samples["strain"] == "wt")
    result = exprlab.timecourse.analyse(data.take_samples(kept.to_numpy()), group="strain")
    assert "common start" in text(result)
    assert "common start" not in text(made("TimeCourse"))


def test_experiments_are_named_only_where_they_differ():
    prose = text(made("CombinedRhythms"))
    assert "In ‘lung’, the period was set to 20 h." in prose
    assert prose.count("A sine and a cosine were fitted") == 1


def test_a_report_is_written_without_importing_plotly(tmp_path):
    code = (
        "import sys, exprlab\n"
        "made = exprlab.simulate.diff_data(n_genes=50)\n"
        "exprlab.report.write(made, sys.argv[1] + '/plain', report=False)\n"
        "print([m for m in ('jinja2', 'exprlab.report.blocks') if m in sys.modules])\n"
        "exprlab.report.write(exprlab.io.inspect(made.data), sys.argv[1] + '/drawn')\n"
        "print('plotly' in sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path]
    assert subprocess.check_output(command, text=True).split() == ["[]", "False"]


def test_the_methods_load_neither_plotly_nor_other_analyses():
    code = (
        "import sys, exprlab, pandas\n"
        "table = exprlab.Expression(pandas.DataFrame([[1, 2], [4, 3]]), scale='log2')\n"
        "exprlab.report.methods_of(exprlab.normalize.normalize(table))\n"
        "print([m for m in ('plotly', 'exprlab.rhythm', 'exprlab.network') if m in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
