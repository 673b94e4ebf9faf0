"""The views of courses, clusters, gene sets, motifs and regulators follow the selection."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab import report, simulate
from exprlab._sequence.matrix import Matrix
from exprlab.report import set_tables
from exprlab.report.blocks import Plot, Section, Table, sections_of
from exprlab.report.columns import shown_columns
from exprlab.report.courses import peak_rose
from exprlab.report.genes import symbols_of
from exprlab.report.logo import logos
from exprlab.simulate.motifs import planted_promoters
from tests.fixtures import views


def named(data):
    """Give genes symbols, which look like places on an axis."""
    symbols = [str(n) for n in range(len(data.values), 0, -1)]
    return replace(data, genes=pd.DataFrame({"symbol": symbols}, data.values.index))


def sets_of(genes, data):
    rest = data.values.index.difference(genes)
    return {"other": list(rest[:25]), "planted": [*genes[:30], "absent"], "tiny": list(rest[:2])}


def _diff():
    data = named(simulate.diff_data(n_genes=400).data)
    rising = exprlab.differential.compare(data, group="group").table.nlargest(30, "t")["gene"]
    return exprlab.differential.compare(data, group="group", gene_sets=sets_of(rising, data))


def _rhythm():
    made = simulate.rhythm_data(n_genes=400, rhythmic=0.3)
    sets = sets_of(made.truth.query("peak_time < 6")["gene"], made.data)
    return exprlab.rhythm.detect(named(made.data), period=24, gene_sets=sets)


def _compare():
    data = named(simulate.compare_data(n_genes=400).data)
    lost = exprlab.rhythm.compare(data, by="condition", period=24).changed["gene"]
    return exprlab.rhythm.compare(data, by="condition", period=24, gene_sets=sets_of(lost, data))


def _combined():
    tables = {
        f"e{seed}": named(simulate.rhythm_data(n_genes=200, seed=seed).data) for seed in (1, 2)
    }
    tables["e2"] = tables["e2"].take_genes(np.arange(199, 20, -1))
    return exprlab.rhythm.combine(
        {n: exprlab.rhythm.detect(t, period=24) for n, t in tables.items()}
    )


def _cluster():
    made = simulate.cluster_data(n_genes=400)
    sets = sets_of(made.truth.query("cluster == 1")["gene"], made.data)
    return exprlab.study.find_clusters(named(made.data), gene_sets=sets)


def _timecourse():
    return exprlab.timecourse.analyse(
        named(simulate.timecourse_data(n_genes=300).data), group="strain"
    )


def _wavelet():
    data = named(simulate.wavelet_data(n_genes=60).data)
    return exprlab.wavelet.analyse(data, group="group", period=60)


def _resync():
    population = exprlab.asynchrony.Population(period=80, recovery=10, initial_spread=4, drift=0.1)
    return exprlab.asynchrony.resync(
        named(simulate.resync_data(n_genes=60).data), population=population
    )


def _regulators():
    rng, times = np.random.default_rng(0), np.repeat([0, 10, 20, 30, 40], 2)
    logs = rng.normal(8, 0.3, (300, 10))
    logs[:30] += times / 20
    frame = pd.DataFrame(logs, columns=[f"{t}min_{k % 2}" for k, t in enumerate(times)])
    data = named(exprlab.as_expression(frame.add_prefix("g", axis=0), scale="log2"))
    edges = {
        "regulator": [f"g{299 - n // 30}" for n in range(150)],
        "target": data.values.index[:150],
    }
    return exprlab.regulators.find(data, regulons=pd.DataFrame(edges))


def _motifs():
    promoters, sites = planted_promoters({"TGACTCA": 60}, n_genes=300, length=100)
    return exprlab.motif.explain(sites["TGACTCA"] + np.sin(np.arange(300)) / 3, promoters)


def _words():
    dna = "".join(np.random.default_rng(0).choice(list("ACGT"), 5000))
    return exprlab.motif.count_words({"a": dna}, max_length=5, max_gap=0)


def _power():
    return exprlab.study.plan_rhythm(times=[6], replicates=[2], n_genes=100)


KEYS = {
    _diff: "differences_differing_genes_side_by_side changed_sets_gene_sets",
    _rhythm: "peaking_sets_when_each_set_peaks peaking_sets_every_gene_set",
    _compare: "rhythm_changes_rhythms_side_by_side rhythm_changes_peak_times_by_condition "
    "rhythm_changes_every_gene changing_sets_gene_sets_rich_in_changed_rhythms",
    _combined: "combined_rhythms_experiments_side_by_side combined_rhythms_agreement",
    _cluster: "clusters_heat_map clusters_profiles_of_the_clusters clusters_clusters_of_genes "
    "cluster_sets_gene_sets_by_cluster",
    _timecourse: "time_course_shapes_of_the_response time_course_changing_genes "
    "time_course_onset_times time_course_course_of_each_gene",
    _wavelet: "wavelet_analysis_time_and_period wavelet_analysis_components "
    "wavelet_analysis_genes_by_wavelet_variance",
    _resync: "resynchronized_measured_and_corrected resynchronized_the_population_over_time",
    _regulators: "regulators_activities_of_the_regulators regulators_regulators_and_their_targets "
    "regulators_each_regulator regulators_each_target",
    _motifs: "motifs_sequence_logos motifs_effects_and_probabilities motifs_held_out_genes",
    _words: "words_the_most_surprising words_observed_and_expected",
    _power: "power_power_at_q_0_05 power_designs",
}


@cache
def made(make):
    result = make()
    return result, views.blocks_of(result)


@pytest.mark.parametrize("make", KEYS)
def test_keys_stay_and_columns_explain_themselves(make):
    result, blocks = made(make)
    assert set(KEYS[make].split()) <= set(blocks)
    own = set() if result.data is None else set(result.data.samples)
    for key, block in blocks.items():
        if isinstance(block, Table) and not key.startswith(("quality", "normalized")):
            columns = shown_columns(block, symbols_of(result), None)
            assert {c.name for c in columns if c.place is not None and not c.help} <= own, key


@pytest.mark.parametrize(
    "make", [_diff, _compare, _combined, _cluster, _timecourse, _resync, _regulators, _motifs]
)
def test_marks_name_what_is_drawn_there(make):
    result, blocks = made(make)
    symbols, checked = symbols_of(result), 0
    sets = {n for b in blocks.values() if getattr(b, "members", None) for n in b.frame.iloc[:, 0]}
    for plot in (b for b in blocks.values() if isinstance(b, Plot) and b.marks):
        marks, trace = plot.marks, plot.figure.data[0]
        names = [symbols.get(name, name) for name in marks.names]
        if marks.of_sets:
            labels = plot.figure.layout.yaxis.ticktext or trace.y
            assert set(marks.names) <= sets
            assert all(name in label for name, label in zip(marks.names, labels, strict=True))
        elif marks.labelled:
            assert list(plot.figure.data[-1].text) == names
        elif marks.x is not None:
            places = dict(zip(names, zip(marks.x, marks.y, strict=True), strict=True))
            for points in (t for t in plot.figure.data if t.text is not None and len(t.text)):
                assert_allclose([places[n] for n in points.text], np.c_[points.x, points.y], 1e-5)
        elif trace.y is not None:
            assert [label.strip() for label in trace.y] == names
            assert not any(label.isdigit() for label in trace.y)
        checked += 1
    assert checked


def test_every_experiment_names_its_genes():
    found = made(_combined)[0].experiments
    halves = {"few": found["e2"], "all": found["e1"]}
    result = replace(made(_combined)[0], experiments=halves)
    assert symbols_of(result).index[0] == "gene200"
    assert len(symbols_of(result)) == 200


def test_conditions_show_the_same_genes_on_one_scale():
    result, blocks = made(_compare)
    plot, times = blocks["rhythm_changes_rhythms_side_by_side"], result.data.samples["time"]
    values = pd.DataFrame(result.adjusted, result.data.values.index).loc[list(plot.marks.names)]
    means = [
        values.T[result.labels == k].groupby(times.to_numpy()[result.labels == k]).mean()
        for k in (0, 1)
    ]
    centred = pd.concat([own - own.mean() for own in means])
    assert_allclose(
        np.hstack([t.z for t in plot.figure.data]), (centred / centred.std()).T, atol=1e-5
    )
    classes = result.table.set_index("gene")["change"][plot.marks.names]
    assert classes.drop_duplicates().tolist() == ["loss", "gain", "altered", "same"]


def test_differing_genes_are_drawn_by_group():
    result, blocks = made(_diff)
    plot = blocks["differences_differing_genes_side_by_side"]
    assert set(plot.marks.names) == set(result.overall.query("q_value < 0.05")["gene"])
    values = result.data.values.loc[list(plot.marks.names)].T
    for panel, title in zip(plot.figure.data, plot.figure.layout.annotations, strict=True):
        assert set(result.labels[list(panel.x)]) == {title.text}
        assert_allclose(
            panel.z.T, ((values - values.mean()) / values.std()).loc[list(panel.x)], 1e-4
        )


@pytest.mark.parametrize("n", [2, 5])
def test_polar_plots_count_each_conditions_peaks(n):
    phases = {f"c{k}": np.full(k + 1, (2 * k + 0.5) / 24) for k in range(n)}
    figure = views.checked(peak_rose(phases, 24, made(_compare)[0].data))
    wedges = figure.data[:n]
    assert [(np.argmax(w.r), w.r.sum()) for w in wedges] == [(2 * k, k + 1) for k in range(n)]
    assert len({wedge.subplot for wedge in wedges}) == (1 if n == 2 else n)


@pytest.mark.parametrize("make", [_compare, _cluster, _timecourse, _regulators])
def test_a_genes_plot_has_its_values(make):
    result, blocks = made(make)
    table = next(b for b in blocks.values() if getattr(b, "row_plot", None) and "gene" in b.frame)
    gene = table.frame["gene"].iloc[5]
    points = [t for t in report.plot_gene(result, gene).data if t.text is not None]
    drawn = pd.concat(pd.Series(t.y, t.text) for t in points)[result.data.values.columns]
    values = getattr(result, "adjusted", result.data.matrix)
    assert_allclose(drawn, values[result.data.values.index.get_loc(gene)])


def test_curves_belong_to_their_genes():
    result = made(_compare)[0]
    row, name = result.table.iloc[3], result.conditions[1]
    curve = report.plot_gene(result, row["gene"]).data[-1]
    wave = row[f"{name}:amplitude"] * np.cos(2 * np.pi * (curve.x - row[f"{name}:peak_time"]) / 24)
    assert_allclose(curve.y, row[f"{name}:mean"] + wave)
    result = made(_combined)[0]
    values = result.experiments["e2"].data.values
    gene = values.index[7]
    assert_allclose(
        report.plot_gene(result, gene).data[2].y, values.loc[gene] - values.loc[gene].mean()
    )
    result = made(_resync)[0]
    assert_allclose(report.plot_gene(result, "53").data[-1].y, result.profiles.iloc[7])
    result = made(_wavelet)[0]
    assert_allclose(report.plot_gene(result, "53").data[0].y, result.anova.means[7, 0])


@pytest.mark.parametrize("make", [_diff, _rhythm, _compare, _cluster])
def test_a_gene_set_selects_its_tested_genes_and_lists_symbols(make):
    result, blocks = made(make)
    table = next(b for key, b in blocks.items() if isinstance(b, Table) and "_sets_" in key)
    row, genes = table.frame.iloc[0], table.members[0]
    assert row["set"] == "planted"
    assert len(set(genes)) == row["size"] > 20
    assert set(row["genes"].split(", ")) <= set(symbols_of(result)[genes])


def test_past_the_limit_a_set_selects_its_leading_genes(monkeypatch):
    monkeypatch.setattr(set_tables, "_MAX_MEMBERS", 30)
    sets = made(_diff)[0].gene_sets
    table = sections_of(sets)[0].blocks[-1]
    assert len(table.members[0]) == 30
    assert ",".join(table.members[1]) == sets.table["genes"][1]
    assert "after the first 1 " in table.caption


@pytest.mark.parametrize(
    ("make", "key"),
    [(_cluster, "clusters_clusters_of_genes"), (_timecourse, "time_course_clusters_of_shapes")],
)
def test_a_cluster_selects_its_genes(make, key):
    result, blocks = made(make)
    for number, genes in zip(blocks[key].frame["cluster"], blocks[key].members, strict=True):
        assert set(genes) == set(result.table["gene"][result.table["cluster"] == number])


def test_the_finding_counts_only_genes_in_clusters():
    result = made(_cluster)[0]
    inside = result.table["cluster"].count()
    assert inside < 400
    assert result.own_findings()[0].startswith(f"{inside} of the 400 genes form 4 clusters")


def test_regulators_and_motifs_select_their_targets():
    result, blocks = made(_regulators)
    table = blocks["regulators_each_regulator"]
    assert set(table.members[0]) >= {f"g{n}" for n in range(30)}
    assert list(map(len, table.members)) == result.table["n_targets"].tolist()
    result, blocks = made(_motifs)
    carriers = result.sites.query("motif == 'TGACTCA' or motif == 'TGAGTCA'")["gene"]
    assert set(blocks["motifs_motifs"].members[0]) <= set(carriers)
    assert len(blocks["motifs_motifs"].members[0]) > 50


def test_logo_titles_do_not_overlap_on_a_phone(open_report, tmp_path, monkeypatch):
    labels = ["W" * 45 + "\n(genes peaking at 38.5–57.7 min)"] * 5
    figure = logos([Matrix.of_word("ACGCGT")] * 5, labels)
    section = Section("Logos", [Plot("Logos", figure, wide=True)])
    monkeypatch.setattr("exprlab.report.page.sections_of", lambda _: [section])
    page = open_report(report.write(made(_words)[0], tmp_path / "out"), phone=True)
    boxes = [title.bounding_box() for title in page.locator(".annotation-text").all()]
    assert len(boxes) == 5
    for n, a in enumerate(boxes):
        for b in boxes[n + 1 :]:
            assert a["x"] + a["width"] <= b["x"] or a["y"] + a["height"] <= b["y"]


def test_a_regulator_and_its_targets_lead_to_each_other(open_report, tmp_path):
    result = made(_regulators)[0]
    page = open_report(report.write(result, tmp_path / "out"))
    page.get_by_label("Find genes").fill("g3")
    page.keyboard.press("Enter")
    page.locator("#selection .links button").first.click()
    assert page.inner_text("#regulators_each_regulator .row-plot h3") == "1"
    assert f"1 ({result.table['n_targets'][0]} genes)" in page.inner_text("#selection .set")
