"""Evidence at the same time, samples without times, and tables too large for a full search."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression, InputError
from exprlab.io import read_list
from exprlab.network import infer
from exprlab.network.inference import analysis, knowledge, tables
from exprlab.report.exports import exported_files
from exprlab.simulate import network_data
from validation._plain_networks import courses, curated_aupr

FACTORS = [f"g{i}" for i in range(6)]


def pairs(edges):
    return set(zip(edges["regulator"], edges["target"], strict=True))


def untimed(values):
    names = [f"g{i}" for i in range(len(values))], [f"x{i}y" for i in range(values.shape[1])]
    return Expression(pd.DataFrame(values, *names), scale="unknown")


@pytest.fixture(scope="module")
def panel():
    """Each of six factors drives one target, and one shared cause outweighs them all."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 50))
    values[6:12] = values[:6] * np.array([[1], [-1]] * 3) + 0.3 * values[6:12]
    return untimed(values + rng.uniform(1, 4, (60, 1)) * rng.normal(size=50))


def test_targets_that_move_at_once_rank_first():
    data = exprlab.read(Path(__file__).parents[2] / "fixtures/cases/same_time.tsv.gz")
    result = infer(data, regulators=[f"TF{i}" for i in range(1, 6)], surrogates=19)
    expected = {(f"TF{i}", f"target{i}") for i in range(1, 6)}
    assert pairs(result.edges.head(5)) == pairs(result.credible) == expected
    assert result.own_findings()[0].startswith("5 edges are credible")
    # Co-expression does not vouch for the rules.
    assert result.unsupported and result.same_time_chance.beaten
    assert "The network" in exprlab.report.figures(result)


def test_both_kinds_of_edge_are_found_in_one_table():
    values = np.random.default_rng(0).normal(size=(12, 60))
    values[6:9] = values[:3] + 0.2 * values[6:9]
    values[9:] = np.roll(values[3:6], 1, axis=1) + 0.2 * values[9:]
    credible = infer(courses(values), regulators=FACTORS, surrogates=0).credible
    found = set(credible[["regulator", "target", "lag"]].itertuples(index=False, name=None))
    assert found == {(f"g{i}", f"g{i + 6}", int(i >= 3)) for i in range(6)}


def test_co_expression_alone_gives_two_regulators_no_direction():
    values = np.random.default_rng(0).normal(size=(12, 40))
    values[6:] = values[:6] + 0.1 * values[6:]
    prior = pd.DataFrame({"regulator": ["g0"], "target": ["g6"], "probability": [0.5]})
    result = infer(courses(values), prior=prior, surrogates=0)
    assert pairs(result.edges.head(12)) == {(f"g{i}", f"g{(i + 6) % 12}") for i in range(12)}
    assert result.credible.empty


def test_without_times_edges_are_found_beneath_a_shared_cause(panel):
    result = infer(panel, regulators=FACTORS, surrogates=19)
    assert pairs(result.credible) == {(f"g{i}", f"g{i + 6}") for i in range(6)}
    assert result.credible.sort_values("regulator")["sign"].tolist() == [1, -1] * 3
    assert result.summary()["better_than_chance"]
    assert set(result.tables()) == {"edges", "genes", "surrogates"}
    assert set(exported_files(result)) == {"network.graphml"}
    assert "The network" in exprlab.report.figures(result)


def test_without_times_order_and_a_constant_row_change_nothing(panel):
    values = panel.values.iloc[::-1, ::-1].copy()
    values.loc["flat"] = 1.0
    first, second = (
        infer(x, regulators=FACTORS, surrogates=19)
        for x in (panel, Expression(values, scale="unknown"))
    )
    pd.testing.assert_frame_equal(first.edges.head(30), second.edges.head(30), rtol=1e-4)
    chances = first.same_time_chance.surrogates, second.same_time_chance.surrogates
    np.testing.assert_allclose(*chances, rtol=1e-4)


def test_without_times_noise_has_no_support():
    tables = np.random.default_rng(0).standard_t(3, size=(20, 15, 12))
    assert sum(infer(untimed(x), surrogates=19).unsupported for x in tables) >= 17


@pytest.mark.parametrize("options", [{"method": "best-fit"}, {"probabilistic": True}])
def test_rules_need_times(panel, options):
    with pytest.raises(InputError, match="need time courses"):
        infer(panel, **options)


@pytest.mark.parametrize("timed", [True, False])
def test_gaps_and_factors_that_never_vary_do_no_harm(panel, timed):
    values = panel.matrix[:12].copy()
    values[0], values[1], values[2, :5] = 1, np.nan, np.nan
    data = courses(values) if timed else untimed(values)
    assert infer(data, regulators=["g0", "g1"], surrogates=19).edges.empty
    assert set(infer(data, regulators=FACTORS[:3], surrogates=0).edges["regulator"]) == {"g2"}


def test_exports_hold_only_credible_edges():
    result = infer(network_data(n_genes=20, n_series=3, noise=0.15).data, surrogates=0)
    credible = pairs(result.edges.query("probability >= 0.5"))
    graph = ElementTree.fromstring(exported_files(result)["network.graphml"])
    assert {(x.get("source"), x.get("target")) for x in graph.findall(".//{*}edge")} == credible
    assert set() < {(a, b) for a, b in pairs(result.network.edges()) if a != b} <= credible


def test_a_large_table_gets_the_same_network_and_its_best_edges(monkeypatch):
    data, options = network_data().data, {"required": [("G1", "G2")], "surrogates": 0}
    whole = infer(data, **options)
    monkeypatch.setattr(analysis, "MAX_GENES", 5)
    monkeypatch.setattr(tables, "MAX_EDGE_ROWS", 40)
    large = infer(data, **options)
    assert whole.exact and not large.exact
    pd.testing.assert_frame_equal(large.edges, whole.edges.head(40))
    columns = ["rule", "error", "optimal_error"]
    pd.testing.assert_frame_equal(large.genes[columns], whole.genes[columns])


def test_too_many_pairs_ask_for_a_list_of_factors(panel, monkeypatch):
    monkeypatch.setattr(knowledge, "MAX_PAIRS", 1000)
    with pytest.raises(InputError, match="60 genes × 60 regulators"):
        infer(panel)


def test_a_real_genome_without_times(shared_data):
    folder = shared_data / "regulators"
    data, factors = exprlab.read(folder / "bsub.tsv.gz"), read_list(folder / "bsub_factors.txt")
    edges = infer(data, regulators=factors, surrogates=0).edges
    truth = pd.read_csv(folder / "bsub_edges.tsv", sep="\t")
    assert curated_aupr(data.values.index, edges, truth) >= 0.10


def uneven_counts(rng, n_genes, follows=0):
    """Every second library is ten times as deep. The first six genes may drive the next six."""
    logs = rng.normal(0, 0.2, (n_genes, 40))
    logs[:12] += follows * np.tile(rng.normal(size=(6, 40)), (2, 1))
    levels = np.where(np.arange(n_genes) < 12, 4, rng.normal(2.5, 1.5, n_genes))
    counts = rng.poisson(np.exp(levels[:, None] + logs) * np.tile([1, 10], 20))
    return Expression(untimed(counts).values, scale="counts")


@pytest.mark.slow
@pytest.mark.parametrize("n_genes", [120, 300])
def test_depth_is_no_coexpression(n_genes):
    rng = np.random.default_rng(0)
    runs = [infer(uneven_counts(rng, n_genes), surrogates=19, seed=seed) for seed in range(12)]
    assert sum(run.worth_showing for run in runs) <= 2
    assert np.mean([run.same_time_chance.p_value for run in runs]) > 0.3
    assert np.median([len(run.credible) for run in runs]) == 0
    driven = infer(uneven_counts(rng, n_genes, follows=1), regulators=FACTORS, surrogates=19)
    assert driven.worth_showing
    assert pairs(driven.edges.head(6)) == {(f"g{i}", f"g{i + 6}") for i in range(6)}


@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_batch_is_no_coexpression_but_a_condition_is(missing):
    rng = np.random.default_rng(0)
    values, second = rng.normal(size=(100, 40)), np.arange(40) % 2
    values[6] = values[0] + 0.1 * values[6]
    values += rng.normal(0, 3, (100, 1)) * second
    values[7:][rng.random((93, 40)) < missing] = np.nan
    table = untimed(values).values

    def inferred(name, shift=0):
        sheet = pd.DataFrame({name: np.array(["a", "b"])[second]}, table.columns)
        return infer(Expression(table + shift * second, sheet, scale="unknown"), surrogates=0)

    fitted, other = inferred("batch"), inferred("tissue")
    assert [run.provenance.design[0].role for run in (fitted, other)] == ["batch", "unused"]
    assert pairs(fitted.credible) == {("g0", "g6"), ("g6", "g0")}
    shifted = inferred("batch", rng.normal(0, 3, (100, 1)))
    assert np.allclose(shifted.edges["score"], fitted.edges["score"], atol=1e-4)
    assert other.edges.equals(infer(untimed(values), surrogates=0).edges)
