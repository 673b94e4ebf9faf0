"""The reports of mixtures, markers and samples, and the columns that they add to an AnnData."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab import Expression, simulate
from exprlab.mixture import unmix
from exprlab.report.genes import symbols_of
from tests.fixtures.views import blocks_of, figure_keys, row_figure, unexplained


def with_symbols(data):
    names = data.values.index
    return replace(data, genes=pd.DataFrame({"symbol": "S" + names.str.upper()}, names))


@pytest.fixture(scope="module")
def mixed():
    """Twenty types, each with ten markers; a third is unexplained, and T/0 rises in the ill."""
    rng, types = np.random.default_rng(0), [f"T/{k}" for k in range(20)]
    pure = rng.lognormal(4, 0.1, (200, 20))
    pure[np.arange(200), np.arange(200) % 20] *= 30
    groups = np.tile(["ill", "control"], 6)
    shares = rng.dirichlet(np.linspace(40, 5, 20), 12)
    shares[groups == "ill", 0] *= 2
    shares *= 0.67 / shares.sum(axis=1, keepdims=True)
    genes, samples = [f"g{n}" for n in range(200)], [f"s{n}" for n in range(12, 0, -1)]
    values = pd.DataFrame(pure @ shares.T * rng.lognormal(0, 0.03, (200, 12)), genes, samples)
    data = Expression(values, pd.DataFrame({"group": groups}, samples), scale="linear")
    # The signature names the genes by symbol.
    signature = Expression(
        pd.DataFrame(pure, [f"SG{n}" for n in range(200)], types), scale="linear"
    )
    return unmix(with_symbols(data), signature=signature, group="group")


@pytest.fixture(scope="module")
def discovered():
    return unmix(with_symbols(simulate.unmix_data(n_genes=1500).data), types=3, group="group")


@pytest.fixture(scope="module")
def markers():
    data = simulate.markers_data(n_genes=40, n_samples=60).data
    data = with_symbols(replace(data, values=data.values.rename(index=lambda x: f"{x}, a")))
    return exprlab.markers.select(data, group="class", test={"split": "test"}, budget=100_000)


@pytest.fixture(scope="module")
def normalized():
    return exprlab.normalize.normalize(simulate.diff_data(n_genes=200).data)


def test_many_types_are_all_drawn_by_group(mixed):
    blocks, groups = blocks_of(mixed), mixed.data.samples["group"]
    heat = blocks["unmixing_every_type_in_each_sample"]
    (cells,), names = heat.figure.data, list(heat.figure.layout.yaxis.ticktext)
    assert groups[list(cells.x)].tolist() == ["control"] * 6 + ["ill"] * 6
    assert [(a.text, a.x) for a in heat.figure.layout.annotations] == [
        ("control", 2.5),
        ("ill", 8.5),
    ]
    assert names == [*heat.marks.names, "other"]
    assert sorted(heat.marks.names) == sorted(mixed.fractions)
    assert_allclose(cells.customdata, mixed.compared.loc[list(cells.x), names].T, atol=1e-6)

    bars = blocks["unmixing_shares_of_the_whole_sample"].figure.data
    assert [bar.name for bar in bars[-2:]] == ["9 smaller types", "other"]
    assert len({bar.marker.color for bar in bars}) == len(bars) == 13
    assert_allclose(sum(bar.y for bar in bars), 1)
    assert_allclose(bars[-1].y, 0.33, atol=0.02)

    first, by_group = mixed.fractions["T/0"], blocks["unmixing_fractions_by_group"].figure
    means = first.groupby(groups).mean()
    assert_allclose(blocks["unmixing_composition_of_each_group"].figure.data[0].y, means)
    assert by_group.layout.annotations[0].text.startswith("T/0\nq = ")
    points, middles = by_group.data[:2]
    assert_allclose(points.y, first[list(points.text)])
    assert np.round(points.x).tolist() == (groups[list(points.text)] == "ill").tolist()
    assert_allclose(middles.y, means)


def test_a_type_leads_to_its_markers_and_they_to_their_values(mixed):
    blocks, symbols = blocks_of(mixed), symbols_of(mixed)
    types, genes = blocks["unmixing_cell_types"], blocks["unmixing_expression_in_each_pure_type"]
    for name, members in zip(types.frame["type"], types.members, strict=True):
        assert set(members) == {f"g{n}" for n in range(int(name[2:]), 200, 20)}
    assert set(genes.frame["gene"]) == set(symbols.index)
    bars, points = row_figure(genes, "g27").data
    assert bars.x[np.argmax(bars.y)] == "T/7"
    assert_allclose(
        points.y, (mixed.data.values.loc["g27"] / mixed.fit["scale"])[list(points.text)]
    )


@pytest.mark.parametrize("key", ["verdict_on_each_gene", "tests_within_types"])
def test_a_gene_that_differs_is_plotted_by_group(discovered, key):
    table = blocks_of(discovered)[f"unmixing_{key}"]
    gene, groups = table.frame["gene"].iloc[1], discovered.data.samples["group"]
    for trace, group in zip(row_figure(table, gene).data, ("control", "treated"), strict=False):
        assert set(groups[list(trace.text)]) == {group}
        assert_allclose(trace.y, discovered.tested.values.loc[gene, list(trace.text)])


def test_points_of_the_composition_are_their_genes(mixed):
    plot = blocks_of(mixed)["unmixing_changes_that_composition_predicts"]
    drawn = {
        name: (x, y) for t in plot.figure.data for name, x, y in zip(t.text, t.x, t.y, strict=True)
    }
    places = [drawn[symbol] for symbol in symbols_of(mixed)[plot.marks.names]]
    assert len(places) >= 10
    assert_allclose(places, np.column_stack([plot.marks.x, plot.marks.y]), atol=1e-5)


def test_markers_go_by_symbol_and_lead_to_their_groups(markers):
    blocks, table = blocks_of(markers), markers.table.set_index("gene")
    bars, heat = (
        blocks["markers_most_probable_genes"],
        blocks["markers_the_top_genes_in_each_sample"],
    )
    for plot in (bars, heat):
        assert list(plot.figure.layout.yaxis.ticktext) == table["symbol"][plot.marks.names].tolist()
    assert_allclose(bars.figure.data[0].x, table["probability"][bars.marks.names])
    cells = heat.figure.data[0]
    assert_allclose(cells.z, markers.profiles.loc[heat.marks.names, cells.x], atol=0.006)
    groups, sets = (
        blocks["markers_groups_of_substitutes"],
        blocks["markers_most_probable_gene_sets"],
    )
    for number, members in zip(groups.frame["group"], groups.members, strict=True):
        assert set(members) == set(table.index[table["group"].fillna(0) == number])
    assert list(map(len, sets.members)) == sets.frame["size"].tolist()
    assert sets.frame["genes"][0] == ", ".join(table["symbol"][sets.members[0]])

    last = table.index[-1]
    for trace, name in zip(row_figure(blocks["markers_genes"], last).data, "AB", strict=False):
        assert set(trace.text) == set(markers.outcome.index[markers.outcome == name])
        assert_allclose(trace.y, markers.data.values.loc[last, list(trace.text)])


def test_every_column_is_explained(mixed, discovered, markers, normalized):
    amounts = exprlab.markers.select(markers.data, response="response", folds=2, budget=90_000)
    predicted = exprlab.markers.predict(markers.model, markers.data)
    inspected = exprlab.io.inspect(simulate.diff_data(n_genes=50).data.values)
    for result in (mixed, discovered, markers, amounts, predicted, normalized, inspected):
        assert not unexplained(result)


@pytest.mark.parametrize("kind", [x for x in simulate.__all__ if x.endswith("_data")])
def test_the_truth_of_each_simulation_is_explained(kind):
    result = getattr(simulate, kind)()
    named_by_data = result.data.values.columns
    assert all(x in named_by_data or kind == "unmix_data" for x in unexplained(result))


def test_figures_keep_their_keys(mixed, discovered, markers, normalized):
    assert figure_keys(mixed, "unmixing") | figure_keys(discovered, "unmixing") == {
        *("composition_of_each_sample", "shares_of_the_whole_sample", "composition_of_each_group"),
        *("every_type_in_each_sample", "fractions_of_each_type", "fit_of_each_sample"),
        *("likeness_of_the_types", "cross_validation", "fractions_by_group"),
        *("changes_that_composition_predicts", "genes_that_differ"),
    }
    assert figure_keys(markers, "markers") == {
        *("most_probable_genes", "the_top_genes_in_each_sample", "class_probabilities"),
        *("roc_curve", "history_log_likelihood", "history_genes_in_the_set"),
        "one_half_of_the_runs_against_the_other",
    }
    stages = {f"{x}_{stage}" for x in ("ma_plot", "densities") for stage in ("before", "after")}
    assert figure_keys(normalized, "normalized") == stages


def annotated(result, folder):
    """Return what a file holds after the result was added, with the samples in another order."""
    values = result.data.values.iloc[:, ::-1]
    adata = anndata.AnnData(values.T.to_numpy(), pd.DataFrame(index=values.columns))
    adata.var_names = values.index
    result.annotate(adata)
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(folder / "annotated.h5ad")
    return anndata.read_h5ad(folder / "annotated.h5ad")


def test_fractions_are_not_mixed_up_with_shares_or_intervals(mixed, tmp_path):
    obs = annotated(mixed, tmp_path).obs.loc[mixed.fractions.index]
    rows = mixed.intervals[mixed.intervals["type"] == "T/3"].set_index("sample").loc[obs.index]
    assert_allclose(obs[[f"unmix_T_{k}" for k in range(20)]], mixed.fractions)
    assert_allclose(obs[["unmix_T_3_lower", "unmix_T_3_upper"]], rows[["lower", "upper"]])
    assert_allclose(obs["unmix_absolute_T_3"], mixed.absolute["T/3"])
    assert_allclose(obs["unmix_absolute_other"], mixed.absolute["other"])
    assert_allclose(obs["unmix_fit_mismatch"], mixed.fit["mismatch"])
    assert set(obs["unmix_fit_status"]) == {"ok"}


def test_measured_fractions_get_no_intervals(tmp_path):
    simulated = simulate.unmix_data(n_genes=200)
    truth = simulated.truth.set_index("sample")
    adata = annotated(unmix(simulated.data, fractions=truth), tmp_path)
    assert list(adata.obs) == [f"unmix_{name}" for name in truth]
    assert_allclose(adata.obs.loc[truth.index], truth)


def test_predicted_classes_are_added(markers, tmp_path):
    adata, made = annotated(markers, tmp_path), markers.predictions.set_index("sample")
    assert adata.obs["markers_predicted"].dropna().to_dict() == made["predicted"].to_dict()
    assert_allclose(
        adata.var["markers_probability"][markers.table["gene"]], markers.table["probability"]
    )
    unknown = Expression(markers.data.values, scale="log2")
    predicted = exprlab.markers.predict(markers.model, unknown)
    obs = annotated(predicted, tmp_path).obs.loc[predicted.table["sample"]]
    assert obs["predict_predicted"].tolist() == predicted.table["predicted"].tolist()
    assert_allclose(obs["predict_p_B"], predicted.table["p_B"])


def test_quality_is_added_without_the_sheet(normalized, tmp_path):
    adata, table = annotated(normalized, tmp_path), normalized.sample_table.set_index("sample")
    own = ["library_size", "factor", "median_before", "mad_before", "median_after", "mad_after"]
    assert list(adata.obs) == [f"normalize_{name}" for name in own]
    assert_allclose(adata.obs.loc[table.index], table[own])
    assert (adata.var["normalize_status"] == "ok").tolist() == normalized.expressed.tolist()
    obs = annotated(exprlab.io.inspect(normalized.data), tmp_path).obs
    assert "inspect_outlier" in obs
    assert "inspect_group" not in obs
