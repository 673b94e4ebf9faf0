"""The reports of networks: their pictures follow the selected gene, and lead to its rule."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from exprlab import network, report, simulate
from exprlab.network import BooleanNetwork
from exprlab.network.model.levels import level_genes
from exprlab.report import networks, probabilistic
from exprlab.report.blocks import Plot
from exprlab.report.genes import symbols_of
from tests.fixtures.views import blocks_of, figure_keys, unexplained

MODEL = BooleanNetwork.from_rules({"A": "!B", "B": "!A", "C": "A & S", "D": "C | B", "S": "S"})


@pytest.fixture(scope="module")
def results():
    data = simulate.network_data(n_genes=5).data
    names = data.values.index
    data = replace(data, genes=pd.DataFrame({"symbol": "Sym" + names.str[1:]}, names))
    inferred = network.infer(data, probabilistic=True, surrogates=19)
    return {
        "attractors": network.attractors(MODEL, start={"A": 1}),
        "fates": network.fates(MODEL, fix={"S": 1}),
        "screen": network.screen(MODEL, "D", fix={"S": 1}, double=True),
        "steady_state": network.steady_state(MODEL),
        "interventions": network.rank_interventions(MODEL, {"D": 1}, fix={"S": 1}),
        "classification": network.classify(MODEL),
        "order": network.measure_order(MODEL, repeats=3, lattices=2, side=10),
        "inferred_network": inferred,
        "learned_network": network.learn_pbn(data),
        "smoothing": network.smooth(inferred.network, data, error=0.1),
    }


FIGURES = {
    "attractors": "where_the_network_ends_up basins from_the_start_state who_regulates_whom",
    "fates": "where_cells_end what_tells_the_fates_apart each_gene_over_time who_regulates_whom",
    "screen": "phenotypes_by_mutant who_regulates_whom",
    "steady_state": "by_context how_often_genes_are_on the_likeliest_states "
    "influence_over_all_states influence_in_visited_states",
    "interventions": "the_best_permanent_changes the_best_single_flips",
    "classification": "members_of_each_class sensitivity",
    "order": "derrida_curve long_run_damage one_damaged_run frozen_cells",
    "inferred_network": "the_network against_chance on_and_off",
    "learned_network": "how_well_each_probability_is_known influence",
    "smoothing": "the_readings what_the_network_makes_of_them",
}


@pytest.mark.parametrize("view", FIGURES)
def test_marks_name_what_is_drawn_and_columns_are_explained(results, view):
    result = results[view]
    assert figure_keys(result, view) == set(FIGURES[view].split())
    assert not unexplained(result)
    symbols = symbols_of(result)
    plots = [x for x in blocks_of(result).values() if isinstance(x, Plot) and x.marks]
    assert plots
    for plot in plots:
        marks, drawn = plot.marks, plot.figure.data[-1]
        names = [symbols.get(name, name) for name in marks.names]
        if marks.x is None:
            labels = [plot.figure.layout.yaxis.ticktext[row] for row in marks.y]
            assert all(name in label for name, label in zip(names, labels, strict=True))
        elif marks.labelled:
            assert names == list(drawn.text)
            assert_allclose([marks.x, marks.y], [drawn.x, drawn.y])
        else:
            points = plot.figure.data[0]
            assert set(zip(marks.x, marks.y, strict=True)) == set(
                zip(points.x, points.y, strict=True)
            )


def test_rules_and_states_are_written_in_symbols(results):
    for view in ("inferred_network", "learned_network", "smoothing"):
        for key, block in blocks_of(results[view]).items():
            if key.endswith(("_rules", "_conditional_probabilities")):
                text = " ".join(block.frame.get("rule", block.frame.get("state")))
                assert "Sym" in text
                assert "G" not in text


def test_a_mutant_leads_to_its_genes(results):
    table = blocks_of(results["screen"])["screen_mutants"]
    members = dict(zip(table.frame["mutant"], table.members, strict=True))
    assert [members[x] for x in ("wild type", "B=0", "A=1,C=0")] == [[], ["B"], ["A", "C"]]


def test_a_few_states_are_centred_over_their_axis_title(results):
    axis = blocks_of(results["fates"])["fates_what_tells_the_fates_apart"].figure.layout.xaxis
    assert axis.range == (-0.5, 1.5)
    assert sum(axis.domain) == pytest.approx(1)


def test_long_rules_are_whole():
    genes = [f"{'x' * 300}{n}" for n in range(8)]
    model = BooleanNetwork.from_rules(dict.fromkeys(genes, " | ".join(genes)))
    mixed = network.ProbabilisticNetwork.from_rules(dict.fromkeys(genes, " | ".join(genes)))
    for section in (networks.model_section(model), probabilistic.model_section(mixed)):
        assert set(section.blocks[-1].frame["rule"]) == {" OR ".join(genes)}


def test_the_levels_of_a_gene_are_selected_with_it():
    model = BooleanNetwork.from_rules({"a": "!B", "b": "a & !B", "B": "b"})
    names = dict(zip("ab", level_genes("A", 2), strict=True))
    rules = tuple(rule.renamed(names) for rule in model.rules)
    model = replace(model, genes=(*names.values(), "B"), rules=rules, levels={"A": 2})
    picture, table = networks.model_section(model).blocks
    assert table.frame[["gene", "level"]].to_numpy().tolist() == [["A", 1], ["A", 2], ["B", 1]]
    assert list(picture.marks.names) == ["A", "A", "B"]


def test_genes_of_a_large_network_keep_room_for_their_names():
    genes = [f"g{n}" for n in range(60)]
    edges = pd.DataFrame({"regulator": genes[:3] * 19, "target": genes[3:], "sign": 1})
    nodes = networks.network_figure(genes, edges).data[-1]
    apart = np.abs([a - b for a, b in combinations(np.column_stack([nodes["x"], nodes["y"]]), 2)])
    assert ((apart[:, 0] > 0.4) | (apart[:, 1] > 0.15)).all()
    for sign, keys in ((1, ["activates"]), (0, [])):
        traces = networks.network_figure(genes, edges.assign(sign=sign)).data
        assert [trace["name"] for trace in traces if trace.get("showlegend")] == keys


def test_choosing_a_gene_in_the_network_finds_its_rule(results, open_report, tmp_path):
    report.write(results["attractors"], tmp_path / "out")
    page = open_report(tmp_path / "out")
    picture = page.locator("#attractors_who_regulates_whom")
    picture.scroll_into_view_if_needed()
    node = picture.locator(".scatterlayer .trace", has_text="D").locator(".point").nth(3)
    node.click(force=True)
    assert page.inner_text("#attractors_rules tr[aria-selected=true]").split("\t") == [
        "D",
        "C OR B",
    ]
    page.wait_for_selector("body[data-ready]")
    states = "document.querySelector('#attractors_where_the_network_ends_up .canvas')"
    assert page.evaluate(f"{states}.layout.shapes.map(x => x.y0)") == [2.5]


def test_the_plot_of_a_row_follows_the_width_of_the_window(results, open_report, tmp_path):
    report.write(results["smoothing"], tmp_path / "out")
    page = open_report(tmp_path / "out")
    plot = "document.querySelector('.row-plot .canvas').layout.width"
    assert page.evaluate(plot) > 700
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(f"() => {plot} < 390", timeout=20_000)
