from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import exprlab
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab.report import page as page_module
from exprlab.report.blocks import Plot, RowPlot, RowValues, Section, Table
from exprlab.report.style import new_figure

HOSTILE = '<script>alert(1)</script><a href="x">&amp;'
NAMES = [HOSTILE, "007", "NA", *(f"gene{i}" for i in range(3000))]
CURVES = np.random.default_rng(0).normal(size=(len(NAMES), 5))
CURVES[1, 2] = np.nan


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Toy(Result):
    command = "toy"

    def tables(self):
        return {"toy": pd.DataFrame({"gene": NAMES, "value": CURVES[:, 2]})}

    def summary(self):
        return {}

    def own_findings(self):
        return [f"{HOSTILE} is first."]


@pytest.fixture
def page(tmp_path, monkeypatch, open_report):
    result = Toy(provenance=Provenance(warnings=(HOSTILE,)))
    curves = RowPlot(new_figure(go.Scatter(x=list(range(5)))), [RowValues(0, "y", CURVES)])
    blocks = [
        Plot("Bars", new_figure(go.Bar(x=NAMES[:3], y=[1, 2, 3]))),
        Table("Genes", result.tables()["toy"], row_plot=curves),
    ]
    monkeypatch.setattr(page_module, "sections_of", lambda _: [Section(HOSTILE, blocks)])
    return open_report(exprlab.report.write(result, tmp_path / "out"))


def test_names_stay_text_everywhere(page):
    assert page.inner_text("#findings li") == f"{HOSTILE} is first."
    assert page.inner_text("tbody td") == HOSTILE
    assert page.locator(".plot .xtick text").all_text_contents() == NAMES[:3]
    assert page.locator("main a").count() == 0


def test_search_choose_and_save(page):
    assert "3,003" in page.inner_text(".dt-info")
    for row in (len(NAMES) - 1, 1):
        page.fill(".dt-search input", NAMES[row])
        page.get_by_role("cell", name=NAMES[row], exact=True).click()
        assert page.inner_text(".row-plot h3") == NAMES[row]
        drawn = page.evaluate("document.querySelector('.row-plot .canvas').data[0].y")
        np.testing.assert_allclose(np.array(drawn, dtype=float), CURVES[row], atol=1e-3)
    with page.expect_download() as download:
        page.click(".plot button")
    assert download.value.suggested_filename == "Bars.svg"
    assert download.value.path().read_text("utf-8").startswith("<svg")


def test_a_combined_report_is_titled_by_every_experiment(cli, tmp_path):
    tables = [tmp_path / "liver.tsv", tmp_path / "heart.tsv"]
    for seed, table in enumerate(tables):
        exprlab.simulate.rhythm_data(n_genes=60, seed=seed).data.values.to_csv(table, sep="\t")
    outcome = cli("rhythm", *tables, "--period", 24, "--out", tmp_path / "out")
    assert "<h1>liver.tsv, heart.tsv</h1>" in (outcome.folder / "report.html").read_text("utf-8")
