"""Figures and columns from Python, and figures as files."""

from dataclasses import replace
from xml.etree import ElementTree

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab import InputError, report
from exprlab.report.blocks import Table
from exprlab.report.columns import shown_columns
from exprlab.report.page import render
from tests.fixtures.arrays import table_of


@pytest.fixture(scope="module")
def paired():
    rng, arm = np.random.default_rng(0), np.tile(["before", "drug", "later"], 4)
    logs = rng.normal(8, 0.2, (60, 12)) + np.repeat(rng.normal(size=(60, 4)), 3, axis=1)
    logs[:5] += 2 * (arm == "drug")
    data = table_of(logs, arm=arm, patient=np.repeat(list("wxyz"), 3))
    return replace(
        data, genes=pd.DataFrame({"symbol": [f"S{n}" for n in range(60)]}, data.values.index)
    )


@pytest.fixture(scope="module")
def differences(paired):
    return exprlab.differential.compare(paired, group="arm", pair="patient")


def test_one_gene_is_plotted_with_its_pairs_means_and_errors(paired, differences):
    figure, values = report.plot_gene(differences, "s3"), paired.matrix[3].reshape(4, 3)
    pairs, *points, means = figure.data
    assert figure.layout.title.text == "S3"
    assert_allclose(_numbers(pairs.y).reshape(4, 4)[:, :3], values)
    assert_allclose([_numbers(trace.y) for trace in points], values.T)
    assert_allclose(_numbers(means.y), values.mean(axis=0))
    assert_allclose(_numbers(means.error_y.array), values.std(axis=0, ddof=1) / 2)
    with pytest.raises(InputError, match="no gene 'Dbp'"):
        report.plot_gene(differences, "Dbp")


def _numbers(array):
    return np.asarray(array, dtype=float)


def test_nights_are_shaded_only_on_a_circadian_clock():
    times = np.arange(0, 48, 4)
    logs = np.cos(times / 3.82) + np.random.default_rng(0).normal(8, 0.2, (30, 12))
    for prefix, nights in (("ZT", [(12, 24), (36, 44)]), ("h", [])):
        names = [f"ZT{t}" if prefix == "ZT" else f"{t}h" for t in times]
        frame = pd.DataFrame(logs, columns=names).add_prefix("g", axis=0)
        found = exprlab.rhythm.detect(exprlab.as_expression(frame, scale="log2"), period=24)
        assert [(s.x0, s.x1) for s in report.plot_gene(found, "g0").layout.shapes] == nights


def test_figures_have_keys_and_keep_their_titles(differences):
    keys = report.figures(differences, by="key")
    assert {"differences_volcano_plot_drug_vs_before", "quality_principal_components"} < set(keys)
    labels = report.figures(differences)["Volcano plot"].layout.annotations
    assert (
        labels[0].text
        == differences.by_comparison()["drug vs before"].nsmallest(1, "p_value")["symbol"].item()
    )


@pytest.mark.usefixtures("browser")
def test_the_command_saves_figures_and_overwrites_none(cli, paired, tmp_path):
    paired.values.to_csv(tmp_path / "table.tsv", sep="\t")
    command = "normalize", tmp_path / "table.tsv", "--no-report", "--out", tmp_path / "out"
    outcome = cli(*command, "--figures", tmp_path / "out" / "figures")
    for kind in ("svg", "png"):
        assert f"figures/quality_principal_components.{kind}" in outcome.record["files"]
    (tmp_path / "mine.png").write_text("mine")
    assert (
        "mine.png" in cli(*command[:-1], tmp_path / "new", "--figures", tmp_path, status=2).stderr
    )
    assert not (tmp_path / "new").exists()
    cli("rerun", tmp_path / "out", "--out", tmp_path / "again")
    assert not (tmp_path / "again" / "figures").exists()


@pytest.mark.usefixtures("browser")
def test_chosen_genes_get_a_panel(paired, tmp_path):
    two = paired.take_samples((paired.samples["arm"] != "later").to_numpy())
    result = exprlab.differential.compare(two, group="arm")
    report.save_figures(result, tmp_path, genes=["S40", "g2"])
    panel = ElementTree.parse(tmp_path / "differences_genes_panel.svg").getroot()
    assert {text for text in panel.itertext() if text[0] == "S"} == {"S2", "S40"}
    assert (
        "S40" in ElementTree.parse(tmp_path / "differences_volcano_plot.svg").getroot().itertext()
    )


def test_a_plot_with_two_axes_gets_no_panel():
    data = exprlab.simulate.wavelet_data(n_genes=30).data
    page = render(exprlab.wavelet.analyse(data, group="group"))
    ranking = page[page.index("Genes by wavelet variance</h3>") :].split('<div class="table"')[0]
    assert 'class="row-plot"' in ranking and 'class="panel"' not in ranking


def test_rows_that_share_an_identifier_keep_their_own_symbols():
    table = Table("Genes", pd.DataFrame({"gene": ["p1", "p1"], "symbol": ["Per1", "Per2"]}))
    assert shown_columns(table, pd.Series({"p1": "Per1"}), None)[0].place == 1


def as_anndata(data):
    return anndata.AnnData(data.matrix.T.copy(), obs=data.samples.copy(), var=data.genes.copy())


def test_a_result_adds_its_columns_to_an_anndata(paired, differences):
    adata = as_anndata(paired)[::-1, 50::-1].copy()
    differences.annotate(adata)
    expected = differences.by_comparison()["drug vs before"].set_index("gene")["q_value"]
    assert_allclose(adata.var["diff_q_value_drug vs before"], expected[adata.var_names])
    differences.annotate(adata)
    adata.var["diff_t_drug vs before"] = mine = np.arange(51.0)
    with pytest.raises(InputError, match="diff_t_drug vs before"):
        differences.annotate(adata)
    assert_allclose(adata.var["diff_t_drug vs before"], mine)

    clusters = exprlab.cluster.find(paired.take_genes(np.arange(40)), clusters=2)
    clusters.annotate(adata, prefix="k2")
    assert adata.var["k2_cluster"].isna().tolist() == [True] * 11 + [False] * 40
    expected = clusters.samples.set_index("sample")["cluster"]
    assert adata.obs["k2_cluster"].tolist() == expected[adata.obs_names].tolist()
    with pytest.raises(InputError, match="same kind of identifier"):
        clusters.annotate(anndata.AnnData(np.ones((2, 2))))


def test_a_study_adds_each_stage(paired):
    adata = as_anndata(paired)
    exprlab.study.run(paired, group="arm", pair="patient").annotate(adata)
    assert {"diff_q_value_drug vs before", "markers_probability"} < set(adata.var)
