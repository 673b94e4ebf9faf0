import shlex
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError, simulate
from exprlab.cli.commands.simulate import Kind
from exprlab.study import run
from exprlab.study.cycle import infer_network
from exprlab.study.options import StudyOptions
from tests.fixtures.arrays import table_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_gives_rhythms_motifs_and_a_network(cli, tmp_path, open_report):
    histones = ["YDR224C", "YDR225W", "YBL003C", "YBR009C", "YBR010W", "YNL030W", "YNL031C"]
    (tmp_path / "sets.gmt").write_text("\t".join(["<b>histones", "", *histones]))
    outcome = cli(
        *("run", EXAMPLES / "spellman_cdc15.tsv", "--out", tmp_path / "out"),
        *("--promoters", EXAMPLES / "yeast_promoters.fa.gz", "--gene-sets", tmp_path / "sets.gmt"),
    )
    summary = outcome.record["summary"]
    assert 105 < summary["period"] < 125
    assert summary["skipped"] == {}
    assert len(outcome.record["inputs"]) == 3
    assert outcome.table("rhythm/gene_sets").q_value[0] < 1e-4
    assert (
        outcome.table("motifs/motifs")
        .query("probability > 0.9")
        .consensus.str.contains("ACGCG|CGCGT")
        .any()
    )
    assert len(outcome.table("network/attractors")) >= 1

    chosen = (
        outcome.table("rhythm/rhythm")
        .set_index("gene")
        .loc[outcome.table("network/rules").target.unique()]
    )
    assert len(chosen) == 12
    assert chosen.peak_time.is_monotonic_increasing
    assert (chosen.q_value < 0.05).all()
    assert np.diff(np.sort(chosen.peak_time)).max() < summary["period"] / 4

    page = open_report(outcome.folder)
    titles = page.locator("h2").all_inner_texts()
    assert titles[:3] == ["Findings", "What was read and assumed", "Sample quality"]
    assert len(titles) == len(set(titles))
    assert "Attractors" not in titles and "attractors" not in page.inner_text("#methods")
    assert "than chance" in page.inner_text("#findings")
    assert "<b>histones" in page.inner_text("#findings")
    assert page.locator(".info", has_text="of 4,381 rows").count() == 1

    targets = outcome.table("motifs/targets")
    page.get_by_label("Find genes").fill(targets.gene[0])
    page.keyboard.press("Enter")
    page.locator("#selection .links button[title=Motifs]").first.click()
    count = (targets.motif == targets.motif[0]).sum()
    assert f"{targets.motif[0]} ({count} genes)" in page.inner_text("#selection .set")
    assert page.locator(".info", has_text=f"of {count} rows, filtered from 4,381").count() == 1


@pytest.mark.slow
def test_the_example_ends_with_the_regulators_of_the_cell_cycle():
    found = exprlab.regulators.find(
        exprlab.read(EXAMPLES / "spellman_cdc15.tsv", annotation=EXAMPLES / "yeast_symbols.tsv"),
        promoters=exprlab.io.read_promoters(EXAMPLES / "yeast_promoters.fa.gz"),
        known=exprlab.io.read_motifs(EXAMPLES / "fungal_motifs.meme"),
    )
    peaks = found.active.head(8).set_index("symbol")["peak_time"]
    after_start = (peaks - peaks["MBP1"] + 10) % found.period
    assert after_start["SWI4"] < after_start["HCM1"] < after_start["MCM1"]
    assert "MCM3" in found.network.query("regulator_symbol == 'MCM1'")["target_symbol"].tolist()
    # The activities share an alternation between the samples, which is no regulation.
    assert not infer_network(found.data, None, found, StudyOptions()).worth_showing


def test_a_stage_gives_what_its_own_function_gives():
    counts = simulate.rhythm_data(n_genes=300, noise="counts").data
    study = run(counts)
    assert list(study.results) == ["normalize", "rhythm", "network", "attractors"]
    pd.testing.assert_frame_equal(
        study.results["rhythm"].table, exprlab.rhythm.detect(counts).table
    )
    assert "P-values" in exprlab.report.figures(study)
    assert "rhythmic" in study._repr_html_()


def test_stages_that_cannot_run_say_why():
    cycling = simulate.rhythm_data(n_genes=200, rhythmic=0.01).data
    study = run(cycling, period=24, gene_sets={"set": list("abcdef")})
    assert list(study.results) == ["rhythm"]
    assert "same kind of identifier" in study.skipped["gene_sets"]
    assert "genes=" in study.skipped["network"]
    assert study.own_findings()[-1].startswith("Network: not done.")


def test_a_course_without_the_given_rhythm_is_also_tested_for_any_change():
    study = run(simulate.rhythm_data(n_genes=200, rhythmic=0).data, period=24)
    assert list(study.results) == ["rhythm", "timecourse"]
    assert [line[:4] for line in study.own_findings() if "tested genes" in line] == ["None"] * 2


@pytest.mark.slow
def test_named_genes_get_a_network_without_rhythms():
    data = simulate.network_data(n_genes=6, boolean=True).data
    study = run(data, genes=list(data.values.index))
    assert list(study.results) == ["network", "attractors"]
    assert study.summary()["network"]["n_transitions"] == 20 * 10
    assert "rhythm" in study.skipped


def test_if_no_stage_can_run_the_input_is_refused():
    short = simulate.rhythm_data(
        n_genes=100, times=range(0, 24, 4), replicates=2, noise="counts"
    ).data
    with pytest.raises(InputError, match="all 0 or 1"):
        run(simulate.network_data(n_genes=6, boolean=True).data)
    with pytest.raises(InputError, match="neither three or more times nor groups"):
        run(replace(short, samples=pd.DataFrame()).take_samples(np.arange(2)))
    with pytest.raises(InputError, match="no column 'typo'"):
        run(short, period=24, group="typo")
    with pytest.raises(InputError, match="group="):
        run(short, period=24, baseline="control")


def test_conditions_are_compared_and_never_pooled(tmp_path):
    data = simulate.compare_data(n_genes=300).data
    study = run(data, group="condition", period=24)
    assert set(study.results["rhythm"].data.sample_column("condition")) == {"control"}
    folder = exprlab.report.write(study, tmp_path / "out")
    assert {"compare.tsv", "rhythm_control.tsv", "rhythm_mutant.tsv"} < {
        path.name for path in (folder / "rhythm").iterdir()
    }


def test_a_rhythm_that_only_the_other_condition_has_leads_the_later_stages():
    step, treated = np.indices((12, 4)).reshape(2, -1)
    logs = np.random.default_rng(0).normal(8, 0.25, (300, 48))
    logs[:40] += (treated > 1) * np.cos(2 * np.pi * (step / 6 - np.linspace(0, 1, 40)[:, None]))
    data = table_of(logs, time=4 * step, arm=np.where(treated > 1, "drug", "control"))
    sets = {"gained": [f"g{n}" for n in range(40)], "other": [f"g{n}" for n in range(100, 140)]}
    study = run(data, group="arm", period=24, gene_sets=sets)
    assert "timecourse" not in study.results and not study.skipped
    assert set(study.results["network"].data.samples["arm"]) == {"drug"}
    gained = study.tables()["rhythm/compare_gene_sets"].query("q_value < 0.05")
    assert set(gained["set"]) == {"gained"}


@pytest.mark.slow
def test_groups_without_times_take_the_case_control_path(tmp_path):
    simulated = simulate.diff_data(n_genes=200)
    study = run(simulated.data, group="group", period=24)
    assert list(study.results) == ["normalize", "diff", "cluster", "markers"]
    assert list(study.skipped) == ["rhythm"]
    own = next(step for step in study.provenance.steps if "training samples" in step)
    assert own.startswith("Markers: ")
    folder = exprlab.report.write(study, tmp_path / "out")
    assert (folder / "markers/model.json").exists()


@pytest.mark.slow
def test_a_quantity_gets_markers_of_itself_and_no_classes():
    rng, ages = np.random.default_rng(0), np.arange(20, 80, 2)
    logs = rng.normal(8, 0.3, (50, 30)) + np.outer(np.arange(50) == 7, ages / 20)
    markers = run(table_of(logs, age=ages), group="age").results["markers"]
    assert markers.provenance.parameters["response"] == "age"
    assert markers.table["gene"].iloc[0] == "g7"


@pytest.mark.slow
def test_the_markers_of_a_study_predict_from_the_table_as_measured():
    rng, groups = np.random.default_rng(0), np.repeat(["a", "b"], 8)
    logs = rng.normal(8, 2, (200, 1)) + rng.normal(0, 0.3, (200, 16)) + rng.normal(size=16)
    logs[:3] += 2 * (groups == "b")
    values = pd.DataFrame(2**logs - 30).rename(index="g{}".format, columns="s{}".format)
    samples = pd.DataFrame({"group": groups}, index=values.columns)
    data = exprlab.Expression(values, samples, scale="linear")
    pd.testing.assert_frame_equal(
        run(data, group="group").results["markers"].tables()["predictions"],
        exprlab.markers.select(data, group="group").tables()["predictions"],
    )


@pytest.mark.slow
def test_budding_counts_add_resynchronization(cli, tmp_path):
    demo = exprlab.report.write(simulate.resync_data(n_genes=60), tmp_path / "demo", report=False)
    options = "--scale", "linear", "--budding", demo / "budding.tsv", "--out", tmp_path / "out"
    assert len(cli("run", demo / "expression.tsv", *options).table("resync/profiles")) == 60


@pytest.mark.slow
def test_budding_counts_give_regulators_from_the_corrected_profiles(tmp_path):
    made = simulate.resync_data(n_genes=300)
    demo = exprlab.report.write(made, tmp_path / "demo", report=False)
    budding = exprlab.io.read_budding(demo / "budding.tsv")
    genes = exprlab.asynchrony.resync(made.data, budding=budding, bootstrap=0).genes
    expected, cycling = np.array([15, 50]), genes.head(200).set_index("gene")["peak_time"]
    regulons = {
        name: (cycling - time).abs().nsmallest(25).index.tolist()
        for name, time in zip(["early", "late"], expected, strict=True)
    }
    study = run(made.data, budding=budding, regulons=regulons)
    table = study.tables()["resync/regulators/regulators"].set_index("regulator")
    period = study.results["resync"].population.period
    apart = (table["peak_time"][["early", "late"]] - expected + period / 2) % period - period / 2
    assert apart.abs().max() < period / 8
    assert any(line.startswith("In the corrected profiles: 2 of 2") for line in study.findings())
    folder = exprlab.report.write(study, tmp_path / "out")
    assert (folder / "resync/regulators/activities.tsv").exists()


@pytest.mark.slow
def test_a_signature_adds_unmixing(cli, tmp_path):
    demo = exprlab.report.write(simulate.unmix_data(n_genes=300), tmp_path / "demo", report=False)
    options = "--signature", demo / "signature.tsv", "--out", tmp_path / "out"
    fractions = cli("run", demo / "expression.tsv", *options).table("unmix/fractions")
    np.testing.assert_allclose(fractions.iloc[:, 1:].sum(axis=1), 1)


def test_the_design_is_printed_once_and_then_what_the_main_analysis_changed(cli, tmp_path):
    made = simulate.timecourse_data(n_genes=100)
    demo = exprlab.report.write(made, tmp_path / "demo", report=False)
    contrast = "-".join(made.data.samples["strain"].unique())
    options = "--samples", demo / "samples.tsv", "--group", "strain", "--contrast", contrast
    said = cli("run", demo / "expression.tsv", *options, "--no-report", "--out", tmp_path / "out")
    assert said.stdout.count("Design\n") == 1
    assert "In the main analysis, 'time' is block" in said.stdout


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind for kind in get_args(Kind) if kind != "power"])
def test_each_simulation_can_be_analysed_and_the_analysis_repeated(
    cli, kind, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    suggested = cli("simulate", kind, "--no-report", "--out", ".").record["summary"]["try_it"]
    first = cli(*shlex.split(suggested)[1:], "--no-report", "--out", "first")
    cli("rerun", "first", "--jobs", 1, "--out", "second")
    assert first.record["files"]
    for name in first.record["files"]:
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes(), name
    cli("simulate", kind, "--n-genes", 0, "--out", "none", status=2)
