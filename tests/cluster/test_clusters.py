from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

import exprlab
from exprlab import InputError
from exprlab._stats.clustering import (
    _cuts,
    _principal_axes,
    adjusted_rand,
    cluster_profiles,
    cluster_samples,
)
from exprlab.cluster import find
from tests.fixtures.views import blocks_of

SIMULATED = exprlab.simulate.cluster_data(n_genes=400, n_replicates=5)
DATA, TRUTH = SIMULATED.data, SIMULATED.truth


@pytest.fixture(scope="module")
def found():
    return find(DATA)


def test_adjusted_rand_by_hand():
    # Of 15 pairs, 6 and 3 are together in the two, and 2 in both.
    index = adjusted_rand(np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2]))
    assert index == pytest.approx((2 - 6 * 3 / 15) / (4.5 - 6 * 3 / 15))


def test_planted_clusters_are_found_and_noise_is_left_out(found):
    planted, labels = (t["cluster"].fillna(0).to_numpy(int) for t in (TRUTH, found.table))
    assert adjusted_rand(planted, labels) > 0.9
    assert set(found.table["status"][labels == 0]) == {"fits no cluster"}
    assert (
        pd.crosstab(found.samples["cluster"].array, DATA.samples["type"].array).max() == 5
    ).all()
    assert "follow 'type' (adjusted Rand index 1.00)" in found.own_findings()[1]
    assert found.table["stability"][planted > 0].min() > 0.9


def test_the_heat_map_is_ordered_and_has_a_bar_for_the_sheet(found):
    assert found.samples["cluster"][found.sample_order].is_monotonic_increasing
    assert found.table["cluster"][found.gene_order].dropna().is_monotonic_increasing
    figure = blocks_of(found)["clusters_heat_map"].figure
    assert figure.layout.yaxis2.ticktext == ("sample cluster", "type")
    cells, _, bar, _ = figure.select_traces({"type": "heatmap"})
    assert list(bar.text[0]) == DATA.samples["type"][list(cells.x)].tolist()
    gene = DATA.values.loc[cells.y[0], list(cells.x)]
    assert np.corrcoef(cells.z[0], gene)[0, 1] == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_tables_without_clusters(seed):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=(200, 1)) * rng.normal(size=12)
    for values in (rng.standard_t(3, (300, 6)), factor + rng.normal(size=(200, 12))):
        assert cluster_profiles(values).labels.max() == cluster_samples(values).labels.max() == -1


def test_no_clusters_is_said_and_still_drawn():
    noise = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (100, 8)))
    result = find(exprlab.Expression(noise, scale="log2"))
    assert result.table["cluster"].isna().all()
    assert "form no clusters" in result.own_findings()[0]
    assert np.shape(blocks_of(result)["clusters_heat_map"].figure.data[0].z) == (100, 8)


def test_a_stray_sample_is_no_cluster():
    values = DATA.matrix.copy()
    values[:, 0] += np.random.default_rng(0).normal(0, 3, len(values))
    labels = cluster_samples(values).labels
    assert labels[0] == -1
    assert adjusted_rand(labels[1:], pd.factorize(DATA.samples["type"])[0][1:]) == 1


def test_a_given_number_places_every_listed_gene_despite_gaps():
    values = DATA.matrix.copy()
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    listed = TRUTH.query("cluster <= 2")
    result = find(DATA.with_values(values, step="Gaps."), genes=listed["gene"], clusters=2)
    assert result.table["gene"].tolist() == listed["gene"].tolist()
    assert adjusted_rand(*(t["cluster"].to_numpy(int) for t in (listed, result.table))) == 1
    assert result.summary()["n_sample_clusters"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "clusters", "scale"),
    [
        ((4, 3), "auto", "log2"),
        ((4, 3), 3, "log2"),
        ((5, 4), 2, "boolean"),
        ((40, 6), "auto", "log2"),
    ],
)
def test_tiny_tables_and_repeated_rows(shape, clusters, scale):
    values = np.resize(np.eye(2, shape[1]), shape)
    result = find(exprlab.Expression(pd.DataFrame(values), scale=scale), clusters=clusters)
    if clusters != "auto" or shape[0] == 40:
        assert adjusted_rand(result.table["cluster"].to_numpy(int), np.arange(shape[0]) % 2) == 1
    assert blocks_of(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": 1}, "from 2 to 50"),
        ({"clusters": "many"}, "whole number or auto"),
        ({"sample_clusters": 15}, "15 samples are too few"),
        ({"genes": ["gene1", "gene2"]}, "2 such genes"),
        ({"genes": ["nothing"]}, "same kind of identifier"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        find(DATA, **options)


@pytest.mark.slow
def test_the_command_finds_each_clusters_sets_and_motif(cli, tmp_path):
    exprlab.report.write(SIMULATED, tmp_path / "in", report=False)
    rng, module = np.random.default_rng(0), TRUTH.query("cluster == 2")["gene"].tolist()
    sets = {"module": module, "part": module[:15], "random": rng.choice(TRUTH["gene"], 40)}
    lines = ("\t".join([name, "na", *genes]) for name, genes in sets.items())
    (tmp_path / "sets.gmt").write_text("\n".join(lines))
    dna = {gene: "".join(rng.choice(list("ACGT"), 100)) for gene in TRUTH["gene"]}
    dna |= {gene: f"{dna[gene][:40]}TGACGTCATC{dna[gene][50:]}" for gene in module}
    (tmp_path / "p.fa").write_text("".join(f">{gene}\n{text}\n" for gene, text in dna.items()))
    inputs = ("--gene-sets", tmp_path / "sets.gmt", "--promoters", tmp_path / "p.fa")
    table = tmp_path / "in/expression.tsv"
    outcome = cli("cluster", table, "--clusters", "auto", *inputs, "--out", tmp_path / "out")
    number = outcome.table("gene_clusters").set_index("gene")["cluster"][module[0]]
    called = outcome.table("gene_sets").query("q_value < 0.05")
    assert called[["cluster", "set", "represented_by"]].to_numpy().tolist() == [
        [number, "module", "module"],
        [number, "part", "module"],
    ]
    assert outcome.table("motifs/motifs")["gene_set"][0] == f"cluster {number:.0f}"
    assert list(outcome.table("sample_clusters")) == ["sample", "cluster", "stability"]


def test_run_clusters_a_table_without_groups_or_times(found):
    study = exprlab.study.run(DATA, gene_sets={"foreign": list("abcdef")})
    pd.testing.assert_frame_equal(study.results["cluster"].table, found.table)
    assert "group=" in study.skipped["diff"]
    assert "same kind of identifier" in study.results["cluster"].own_findings()[2]


def test_the_differing_genes_fall_into_risen_and_fallen():
    from exprlab.study.clusters import cluster_differing
    from exprlab.study.options import StudyOptions

    simulated = exprlab.simulate.diff_data(n_genes=600)
    differences = exprlab.differential.compare(simulated.data, group="group")
    table = cluster_differing(differences, StudyOptions()).table
    assert len(table) == differences.summary()["n_significant"]
    changes = differences.table["log2_fold_change"][table.index]
    assert ((changes > 0).groupby(table["cluster"]).nunique() == 1).all()
    assert table["cluster"].nunique() >= 2


def test_golubs_samples_split_by_leukaemia(shared_data):
    folder = shared_data / "selection"
    data = exprlab.read(folder / "golub_expression.tsv.gz", samples=folder / "golub_samples.tsv")
    result = find(replace(data, samples=data.samples[[]]))
    counts = pd.crosstab(result.samples["cluster"].array, data.samples["class"].array)
    assert counts.max(axis="columns").sum() >= 68


@pytest.mark.parametrize("n", [2, 3, 12, 40])
@pytest.mark.parametrize("decimals", [0, 9])
def test_cuts_are_scipys_even_with_ties(n, decimals):
    for seed in range(5):
        tree = linkage(np.random.default_rng(seed).normal(size=(n, 2)).round(decimals), "ward")
        counts = list(range(2, min(n, 12) + 1))
        for count, labels in zip(counts, _cuts(tree, counts), strict=True):
            assert labels.tolist() == (fcluster(tree, count, "maxclust") - 1).tolist()


@pytest.mark.parametrize("shape", [(30, 8), (8, 30), (200, 90), (90, 200)])
def test_principal_axes_are_those_of_the_svd(shape):
    points = np.random.default_rng(0).normal(size=shape)
    points -= points.mean(axis=0)
    expected = np.linalg.svd(points)[2][: min(shape[0] - 1, shape[1], 50)]
    assert np.abs(expected @ _principal_axes(points)) == pytest.approx(
        np.eye(len(expected)), abs=1e-8
    )
