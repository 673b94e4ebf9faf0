"""The report in a browser, opened from a file: by mouse, by keyboard and on a phone."""

import base64
import io
import shutil
import socket
from dataclasses import dataclass
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._sequence.matrix import Matrix
from exprlab.report import page as page_module
from exprlab.report.blocks import Marks, Plot, RowPlot, RowValues, Section, Table
from exprlab.report.figure import Bar, Heatmap, Scatter, new_figure
from exprlab.report.genes import groups_plot
from exprlab.report.logo import logos
from exprlab.report.methods import Methods
from exprlab.report.style import DIVERGING

HOSTILE = '<script>alert(1)</script><a href="x">&amp;'
FORMULA = "=HYPERLINK(1)"
SYMBOLS = [HOSTILE, FORMULA, "007", "NA", "Per1", "Per10", *(f"Sym{n}" for n in range(6, 3000))]
IDS = [f"ENSG{n:05}" for n in range(3000)]
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(3000, 6)) + 100 * np.arange(3000)[:, None]
VALUES[2, 1] = np.nan
RULE = " & ".join(f"LongGeneName{n}" for n in range(40))
GENES = pd.DataFrame(
    {
        "gene": IDS,
        "q_value": np.r_[1e-200, 0.05, RANDOM.random(2850), [np.nan] * 148],
        "amplitude": np.r_[RANDOM.normal(size=2852), [np.nan] * 148],
        "status": ["ok"] * 2852 + ["low counts"] * 148,
    }
)
PLACES = np.c_[np.arange(3000) % 60, np.arange(3000) // 60] + 0.0
SETS = {"clock": ["Per1", "Per10", HOSTILE], HOSTILE: IDS[4:40]}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Toy(Result):
    command = "toy"

    def tables(self):
        return {"toy": GENES}

    def summary(self):
        return {}

    def own_findings(self):
        return [f"{HOSTILE} is first."]


def toy_sections(data):
    labels = pd.Series(["a", "b"] * 3, data.values.columns)
    plot = groups_plot(VALUES, np.arange(3000), labels, ["a", "b"], subjects=np.arange(6) // 2)
    cloud = new_figure(Scatter(x=PLACES[::7, 0], y=PLACES[::7, 1], mode="markers"), height=700)
    heat = new_figure(Heatmap(z=np.arange(40.0).reshape(10, 4), colorscale=DIVERGING))
    matrices = [Matrix(f"m{n}", np.eye(4)[[0, 1, 2, 3, 0, 1]] * 9 + 0.1) for n in range(4)]
    waves = np.cos(np.linspace(0, 6, 120) - np.arange(3000)[:, None])
    curves = RowPlot(new_figure(Scatter(x=np.arange(120))), [RowValues(0, "y", waves)])
    blocks = [
        Plot("Volcano", cloud, wide=True, marks=Marks(IDS, PLACES[:, 1], PLACES[:, 0])),
        Plot("Heat", heat, marks=Marks(IDS[:10], np.arange(10))),
        Plot("Bars", new_figure(Bar(x=SYMBOLS[:4], y=[1, 2, 3, 4]))),
        Table("Genes", GENES, row_plot=plot),
        Table("Waves", GENES[["gene"]], row_plot=curves),
        Table(
            "Sets",
            pd.DataFrame({"set": [*SETS], "rule": [RULE, RULE[:200]]}),
            members=[*SETS.values()],
        ),
        Plot("Logos", logos(matrices, ["ACGTAC, like a long factor name"] * 4), wide=True),
    ]
    return [Section(HOSTILE, blocks, view="toy")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    frame = pd.DataFrame(VALUES, IDS).add_prefix("s")
    data = exprlab.Expression(frame, genes=pd.DataFrame({"symbol": SYMBOLS}, IDS), scale="log2")
    result = Toy(provenance=Provenance(warnings=(HOSTILE,)), data=data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page_module, "sections_of", lambda _: toy_sections(data))
        patch.setattr(page_module, "methods_of", lambda _: Methods([HOSTILE], ["Smyth 2004."]))
        return exprlab.report.write(result, tmp_path_factory.mktemp("page") / "out")


@pytest.fixture(params=["wide", "phone"])
def page(request, folder, open_report):
    return open_report(folder, phone=request.param == "phone")


def on_phone(page):
    return page.viewport_size["width"] < 500


def press(page, locator, **where):
    locator.tap(**where) if on_phone(page) else locator.click(**where)
    page.wait_for_selector("body[data-ready]")


def position_of(canvas, x, y):
    left, top = canvas.evaluate(
        "({ _fullLayout: l }, p) => [l.xaxis, l.yaxis].map((a, i) => a._offset + a.l2p(p[i]))",
        [x, y],
    )
    return {"x": left, "y": top}


def press_at(page, key, x, y):
    canvas = page.locator(f"#{key} .canvas")
    press(page, canvas, position=position_of(canvas, x, y))


def traces(page, selector):
    return page.locator(f"{selector} .canvas").evaluate("canvas => canvas.data")


def plotted_gene(page):
    """Return the title of the gene's plot, and the row of the values that it truly shows."""
    points = traces(page, "#toy_genes .row-plot")[1]["y"]
    return page.inner_text("#toy_genes .row-plot h3"), round(points[0] / 100)


def first_cells(page, key="toy_genes"):
    return page.locator(f"#{key} tbody td:first-child").all_inner_texts()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_filters_give_a_list_to_copy_and_download(page):
    genes = page.locator("#toy_genes")
    assert genes.locator("th").all_inner_texts()[:4] == [
        "Gene",
        "Identifier",
        "q-value",
        "Amplitude (log2)",
    ]
    genes.get_by_label("Filter q-value").fill("< 0,05")
    genes.get_by_label("Filter Amplitude (log2)").fill("abs>0.5")
    wanted = GENES.query("q_value < 0.05 and abs(amplitude) > 0.5")
    assert f"of {len(wanted)} rows, filtered from 3,000" in genes.locator(".info").inner_text()
    name, content = downloaded(page, genes.get_by_role("button", name="Download"))
    table = pd.read_csv(io.BytesIO(content), sep="\t")
    assert name == "Genes.tsv" and table["gene"].tolist() == wanted["gene"].tolist()
    assert_allclose(table[["q_value", "amplitude"]], wanted[["q_value", "amplitude"]], rtol=1e-5)
    press(page, genes.get_by_role("button", name="Copy"))
    assert page.evaluate("navigator.clipboard.readText()") == content.decode()

    genes.get_by_label("Filter Amplitude (log2)").fill("")
    q = GENES["q_value"]
    conditions = {
        "<=0.05": q <= 0.05,
        "0.1..0.2": q.between(0.1, 0.2),
        "0.1-0.2": q.between(0.1, 0.2),
    }
    conditions |= {">0.9 <0.95": (q > 0.9) & (q < 0.95), "NA": q.isna(), "<1e-100": q < 1e-100}
    for typed, rows in conditions.items():
        genes.get_by_label("Filter q-value").fill(typed)
        assert f"{rows.sum()} row" in genes.locator(".info").inner_text(), typed
    genes.get_by_label("Filter q-value").fill("small")
    assert (
        genes.locator(".info")
        .inner_text()
        .startswith("0 rows, filtered from 3,000. Filter q-value as")
    )
    genes.get_by_label("Filter q-value").fill("")
    genes.get_by_label("Filter Status").fill("!ok")
    assert "of 148 rows" in genes.locator(".info").inner_text()


def test_a_search_plots_the_gene_and_takes_several_names(page):
    search = page.locator("#toy_genes .search")
    search.fill("sym29")
    assert plotted_gene(page) == ("Sym29", 29)
    search.fill("per1, ENSG00077 007 Missing")
    assert first_cells(page) == ["007", "Per1", "Sym77"]
    assert "Not found: Missing." in page.inner_text("#toy_genes .info")
    pairs, first, second, means = traces(page, "#toy_genes .row-plot")
    assert_allclose(np.array([first["y"], second["y"]], float).T.ravel(), VALUES[2], atol=0.01)
    assert_allclose(means["y"], [VALUES[2, ::2].mean(), VALUES[2, 3::2].mean()], atol=0.01)
    assert means["error_y"]["array"][0] == pytest.approx(pd.Series(VALUES[2, ::2]).sem(), abs=1e-3)
    assert pairs["y"][3:6] == [first["y"][1], second["y"][1], None]
    page.wait_for_selector("body[data-ready]")
    wave = traces(page, "#toy_waves .row-plot")[0]["y"]
    assert_allclose(wave, np.cos(np.linspace(0, 6, 120) - 2), atol=1e-3)
    search.fill("0.5")
    assert first_cells(page) == []
    search.fill("")
    assert plotted_gene(page) == ("007", 2)


def test_sorting_puts_missing_values_last_either_way(page):
    heading = page.locator("#toy_genes").get_by_role("button", name="Amplitude (log2)")
    for row in (GENES["amplitude"].idxmin(), GENES["amplitude"].idxmax()):
        press(page, heading)
        assert first_cells(page)[0] == SYMBOLS[row]


def test_a_point_or_a_row_of_a_figure_chooses_its_gene(page):
    page.locator("#toy_genes .search").fill("per1")
    press_at(page, "toy_volcano", *PLACES[1234])  # A point that thinning left undrawn.
    assert plotted_gene(page) == ("Sym1234", 1234)
    assert page.inner_text("#toy_genes [aria-selected=true] td") == "Sym1234"
    assert page.locator("#toy_volcano .annotation").all_text_contents() == ["Sym1234"]
    press_at(page, "toy_heat", 2, 4)
    assert plotted_gene(page) == ("Per1", 4)
    if not on_phone(page):
        # The hover label names a drawn point, although an undrawn one is nearer.
        canvas, place = page.locator("#toy_volcano .canvas"), PLACES[1232] + (0, 0.7)
        canvas.hover(position=position_of(canvas, *place))
        canvas.locator(".hovertext").wait_for()
        press_at(page, "toy_volcano", *place)
        assert plotted_gene(page) == ("Sym1232", 1232)


def test_genes_and_sets_lead_to_each_other(page):
    page.get_by_label("Find genes").fill("PER1")
    page.keyboard.press("Enter")
    assert plotted_gene(page) == ("Per1", 4)
    assert page.locator("#toy_sets td:nth-child(2)").all_inner_texts() == ["1", "1"]
    press(page, page.locator("#selection").get_by_role("button", name="clock"))
    assert first_cells(page) == [HOSTILE, "Per1", "Per10"]
    assert page.locator("#toy_sets td:nth-child(2)").all_inner_texts() == ["3", "2"]
    assert traces(page, "#toy_volcano")[1]["x"] == [0, 4, 5]
    panel = page.locator("#toy_genes .panel .annotation").all_text_contents()
    assert panel == [HOSTILE, "Per1", "Per10"]
    clear = page.get_by_label("Clear the set")
    assert (box := clear.bounding_box())["x"] + box["width"] <= page.viewport_size["width"]
    page.locator("#toy_sets").get_by_role("button", name="Selected genes").click()
    press(page, clear)
    page.locator("#toy_genes .search").fill("sym29")
    assert first_cells(page, "toy_sets") == [HOSTILE, "clock"]
    page.locator("#toy_genes .search").fill("")
    assert "of 3,000 rows" in page.inner_text("#toy_genes .info")
    page.get_by_label("Filter Status").fill("low")
    press(page, page.locator("#toy_genes").get_by_role("button", name="Select these genes"))
    assert "of 148 rows" in page.inner_text("#toy_waves .info")


def test_the_keyboard_reaches_rows_and_points(folder, open_report):
    page = open_report(folder)
    page.locator("#toy_genes .filters input").last.focus()
    for key in ("Tab", *["ArrowDown"] * 13):
        page.keyboard.press(key)
    assert plotted_gene(page) == ("Sym13", 13)
    assert page.evaluate("document.activeElement.cells[0].textContent") == "Sym13"
    page.locator("#toy_volcano").get_by_label("Save as PNG").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert plotted_gene(page) == ("Sym15", 15)


def test_another_gene_gets_new_axes_after_a_zoom(folder, open_report):
    page = open_report(folder)
    canvas = page.locator("#toy_genes .row-plot .canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 180, steps=4)
    page.mouse.up()
    assert canvas.evaluate("canvas => canvas.layout.yaxis.autorange") is False
    page.get_by_role("cell", name="Sym9", exact=True).first.click()
    low, high = canvas.evaluate("canvas => canvas._fullLayout.yaxis.range")
    assert 890 < low < VALUES[9].min() < VALUES[9].max() < high < 910


def test_a_swipe_over_a_figure_scrolls_the_page(folder, open_report):
    page = open_report(folder, phone=True)
    canvas = page.locator("#toy_volcano .canvas")
    canvas.scroll_into_view_if_needed()
    before = page.evaluate("scrollY"), canvas.evaluate("canvas => canvas._fullLayout.yaxis.range")
    session = page.context.new_cdp_session(page)
    for kind, y in [("Start", 600), *(("Move", y) for y in range(580, 300, -20)), ("End", None)]:
        points = [{"x": 200, "y": y}] if y else []
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function(f"scrollY > {before[0] + 150}")
    assert canvas.evaluate("canvas => canvas._fullLayout.yaxis.range") == before[1]
    assert page.locator("#selection .gene").count() == 0


def test_long_text_is_whole_and_nothing_leaves_the_screen(page):
    press(page, page.locator("#toy_sets summary").first)
    cells = page.locator("#toy_sets td.text")
    assert RULE in cells.nth(0).inner_text()
    assert cells.evaluate_all("cells => cells.every((c) => c.scrollWidth <= c.clientWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    titles = [title.bounding_box() for title in page.locator("#toy_logos .annotation").all()]
    assert len(titles) == 4
    for a, b in pairwise(titles):
        assert a["x"] + a["width"] <= b["x"] or a["y"] + a["height"] <= b["y"]


def test_saved_figures_have_their_titles_and_sharp_cells(page):
    name, content = downloaded(page, page.locator("#toy_heat").get_by_label("Save as SVG"))
    drawing = ElementTree.fromstring(content)
    assert name == "Heat.svg" and drawing.find("{*}text").text == "Heat"
    assert not drawing.findall(".//{*}image")
    cells = drawing.findall(".//{*}g[@class='cells']/{*}path")
    assert len(cells) == 40 and cells[-1].get("fill").startswith("rgb(17")
    name, content = downloaded(page, page.locator("#toy_heat").get_by_label("Save as PNG"))
    assert name == "Heat.png" and int.from_bytes(content[16:20]) == 4 * 560


def test_names_stay_text_everywhere(page):
    assert page.inner_text("#findings li") == f"{HOSTILE} is first."
    assert page.locator("#toy_bars .xtick text").all_text_contents() == SYMBOLS[:4]
    page.locator("#toy_genes .search").fill(HOSTILE)
    assert first_cells(page) == [HOSTILE] and page.inner_text("#selection .name") == HOSTILE
    _, content = downloaded(page, page.locator("#toy_genes .row-plot").get_by_label("Save as SVG"))
    assert ElementTree.fromstring(content).find("{*}text").text == HOSTILE
    _, content = downloaded(page, page.locator("#toy_volcano").get_by_label("Save as SVG"))
    drawing = ElementTree.fromstring(content)
    assert HOSTILE in drawing.itertext()
    assert not drawing.findall(".//{*}script") + drawing.findall(".//{*}a")
    page.locator("#toy_genes .search").fill("")
    _, content = downloaded(page, page.locator("#toy_genes").get_by_role("button", name="Download"))
    table = pd.read_csv(io.BytesIO(content), sep="\t", keep_default_na=False, dtype=str)
    assert table["symbol"][:4].tolist() == [HOSTILE, f"'{FORMULA}", "007", "NA"]
    assert page.locator("main a").count() == 0
    press(page, page.locator("#methods button"))
    assert (
        page.evaluate("navigator.clipboard.readText()") == f"{HOSTILE}\n\nReferences\n\nSmyth 2004."
    )


def test_on_paper_every_figure_and_table_fits(folder, open_report):
    page = open_report(folder)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    boxes = "all => all.map((each) => each.getBoundingClientRect().width)"
    assert max(page.locator("table, .main-svg").evaluate_all(boxes)) <= 700


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    program = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
    if program is None:
        pytest.skip("Firefox is not on PATH")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.chdir(tmp_path)
    driver = Marionette(bin=program, port=port, headless=True, startup_timeout=300)
    driver.start_session()
    driver.timeout.implicit = driver.timeout.script = 120
    driver.set_window_rect(width=1200, height=1000)
    yield driver
    profile = driver.instance.profile
    driver.cleanup()
    profile.cleanup()


@pytest.mark.filterwarnings("ignore")  # The driver leaves files open.
def test_firefox_filters_chooses_and_saves(firefox, folder):
    def find(selector):
        return firefox.find_element("css selector", selector)

    firefox.navigate((folder / "report.html").as_uri())
    find("body[data-ready]")
    find("[aria-label='Filter q-value']").send_keys("<0.05")
    assert f"of {(GENES['q_value'] < 0.05).sum()} rows" in find("#toy_genes .info").text
    find("#toy_genes tbody td").click()
    find("#toy_genes [aria-selected=true]").send_keys("\ue015")  # The down arrow.
    assert find("#toy_genes .row-plot h3").text == SYMBOLS[GENES.query("q_value < 0.05").index[1]]
    find("#toy_heat .nsewdrag").click()
    assert find("#toy_genes .row-plot h3").text in ("Per1", "Per10")
    script, genes = (
        "everyFigureFile(arguments[0]).then(arguments[1])",
        GENES.query("q_value < 0.05"),
    )
    files = firefox.execute_async_script(script, [genes["gene"][:2].tolist()], sandbox=None)
    heat = ElementTree.fromstring(base64.b64decode(files["toy_heat.svg"]))
    assert len(heat.findall(".//{*}g[@class='cells']/{*}path")) == 40
    assert len(base64.b64decode(files["toy_genes_panel.png"])) > 20_000


def test_a_real_report_tells_apart_copies_comparisons_and_batches(tmp_path, open_report):
    made = exprlab.simulate.diff_data(n_genes=200, n_replicates=10).data
    samples = made.samples.assign(group=["control"] * 8 + ["a: 1"] * 6 + ["b: 1"] * 6)
    data = exprlab.Expression(made.values.set_axis(["same"] * 200), samples=samples, scale="counts")
    result = exprlab.differential.compare(data, group="group", baseline="control")
    page = open_report(exprlab.report.write(result, tmp_path / "out"))
    volcano, genes = (f"differences_{x}_b_1_vs_control" for x in ("volcano_plot", "genes"))
    tests = result.by_comparison()["b: 1 vs control"]
    change, p = tests.nsmallest(3, "p_value").iloc[-1][["log2_fold_change", "p_value"]]
    press_at(page, volcano, change, -np.log10(p))
    shown = page.inner_text(f"#{genes} [aria-selected=true] td:nth-child(2)")
    assert float(shown) == pytest.approx(change, rel=0.005)
    name, content = downloaded(page, page.locator(f"#{volcano}").get_by_label("Save as SVG"))
    assert ElementTree.fromstring(content).find("{*}text").text == "Volcano plot, b: 1 vs control"
    name, _ = downloaded(page, page.locator(f"#{genes}").get_by_role("button", name="Download"))
    assert name == "Genes_b_1_vs_control.tsv"

    figure = page.locator("#quality_principal_components")
    assert figure.locator(".legendtext").all_text_contents() == ["control", "a: 1", "b: 1"]
    figure.get_by_label("Colour by").select_option("batch")
    press(page, figure.get_by_label("Names"))
    batches = sorted(map(str, data.samples["batch"].unique()))
    assert figure.locator(".legendtext").all_text_contents() == batches
    assert set(figure.locator(".textpoint").all_text_contents()) == set(data.samples.index)


def test_a_combined_report_is_titled_by_every_experiment(cli, tmp_path):
    tables = [tmp_path / "liver.tsv", tmp_path / "heart.tsv"]
    for seed, table in enumerate(tables):
        exprlab.simulate.rhythm_data(n_genes=60, seed=seed).data.values.to_csv(table, sep="\t")
    outcome = cli("rhythm", *tables, "--period", 24, "--out", tmp_path / "out")
    assert "<h1>liver.tsv, heart.tsv</h1>" in (outcome.folder / "report.html").read_text("utf-8")
