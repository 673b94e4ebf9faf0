import itertools
import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression, InputError
from exprlab.network import infer, transitions_of
from exprlab.network.inference import ranking
from exprlab.network.inference.courses import courses_of
from exprlab.network.inference.options import CourseOptions
from exprlab.network.inference.surrogates import Surrogates
from exprlab.network.inference.transitions import examples_of
from exprlab.simulate import network_data
from validation._plain_networks import (
    courses,
    edge_matrix,
    edge_scores,
    independent_genes,
    lagged_correlation,
)


@pytest.fixture(scope="module")
def simulation():
    return network_data()


def at_times(values, times):
    names = [f"s{i}" for i in range(len(times))]
    return Expression(pd.DataFrame(values, columns=names), pd.DataFrame({"time": times}, names))


def plain_probabilities(n, target, log_score):
    others = [gene for gene in range(n) if gene != target]
    sets = [chosen for size in range(3) for chosen in itertools.combinations(others, size)]
    weights = np.exp([log_score(list(chosen)) - len(chosen) * math.log(n) for chosen in sets])
    return (
        np.array([[gene in chosen for chosen in sets] for gene in range(n)])
        @ weights
        / sum(weights)
    )


def test_edge_probabilities_equal_a_plain_average(monkeypatch):
    monkeypatch.setattr(ranking, "THRESHOLD_RANGE", (0.5, 0.5))
    data = network_data(n_genes=5, n_series=7, noise=0.2).data
    examples = examples_of(courses_of(data, CourseOptions())[1])
    before, after, m = examples.before, examples.after, 70
    middle = (data.matrix.min(axis=1) + data.matrix.max(axis=1))[:, None] / 2
    result = infer(data, surrogates=0)
    found = edge_matrix(result.network.genes, result.edges, "probability")
    for target in range(5):

        def unexplained(chosen, target=target):
            design = np.column_stack([np.ones(m), before[[target, *chosen]].T])
            return np.linalg.lstsq(design, after[target])[1][0]

        def linear(chosen):
            explained = 1 - unexplained(chosen) / unexplained([])
            fit = -(m - 2) / 2 * math.log(1 - explained * m / (1 + m))
            return fit - len(chosen) / 2 * math.log(1 + m)

        def bdeu(chosen, target=target):
            a, total = 0.25 / 2 ** len(chosen), 0
            labels = pd.Series((after > middle)[target])
            for _, row in labels.groupby(list((before > middle)[[target, *chosen]])):
                total += math.lgamma(2 * a) - math.lgamma(2 * a + len(row)) - 2 * math.lgamma(a)
                total += math.lgamma(a + row.sum()) + math.lgamma(a + (~row).sum())
            return total

        first, second = (plain_probabilities(5, target, f).clip(1e-6) for f in (linear, bdeu))
        expected = np.sqrt(first * second) * (np.arange(5) != target)
        assert found[target] == pytest.approx(expected, rel=1e-4)


def test_the_default_finds_simulated_edges_and_their_signs(simulation):
    result = infer(simulation.data)
    genes = result.network.genes
    truth = edge_matrix(genes, simulation.truth)
    ours = edge_scores(edge_matrix(genes, result.edges, "score"), truth)[0]
    assert ours > max(edge_scores(lagged_correlation(simulation.data), truth)[0], 0.8)
    likely = result.edges.query("probability > 0.5").merge(
        simulation.truth, on=["regulator", "target"]
    )
    assert len(likely) >= 8
    assert (likely["sign_x"] == likely["sign_y"]).all()
    assert result.chance.beaten
    assert 0.5 < result.threshold_stability <= 1


@pytest.mark.parametrize(("size", "aupr", "auroc"), [(10, 0.57, 0.7), (100, 0.24, 0.76)])
def test_dream4(shared_data, size, aupr, auroc):
    scores = []
    for stem in (shared_data / f"networks/dream4/size{size}_net{k}" for k in (1, 2, 3)):
        result = infer(exprlab.read(f"{stem}_timeseries.csv"), surrogates=0)
        truth = edge_matrix(result.network.genes, pd.read_csv(f"{stem}_edges.csv"))
        scores.append(edge_scores(edge_matrix(result.network.genes, result.edges, "score"), truth))
    assert (np.mean(scores, axis=0) >= [aupr, auroc]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [0, 0.8, "sinusoids", "damped sinusoids", "drifting sinusoids", "fading pulses"]
)
def test_independent_genes_are_no_better_than_chance(kind):
    rng = np.random.default_rng(0)
    with exprlab.workers(jobs=1):
        runs = [
            infer(independent_genes(kind, rng, 8), max_inputs=1, surrogates=19) for _ in range(10)
        ]
    assert sum("no better than chance" in run.findings()[0] for run in runs) >= 9


def test_series_that_follow_one_clock_from_different_phases_are_no_better_than_chance():
    rng = np.random.default_rng(0)
    samples = pd.DataFrame({"series": np.repeat(list("abcde"), 12), "time": np.tile(range(12), 5)})
    phases = samples["time"].to_numpy() / 8 + np.repeat(rng.random(5), 12) + rng.random((10, 1))
    values = np.sin(2 * np.pi * phases) + rng.normal(0, 0.3, phases.shape)
    samples = samples.rename("s{}".format)
    data = Expression(pd.DataFrame(values, list("ABCDEFGHIJ"), samples.index), samples)
    assert infer(data, max_inputs=1, surrogates=19).chance.beaten is False


def test_a_class_for_probabilistic_rules_is_refused(simulation):
    with pytest.raises(InputError, match="Choose one"):
        infer(simulation.data, probabilistic=True, function_class="forcing")


def test_a_binarization_of_binary_data_is_refused():
    with pytest.raises(InputError, match="already 0 and 1"):
        infer(network_data(boolean=True).data, binarize="first-gap")


def test_surrogates_keep_values_gaps_and_autocorrelation():
    values = independent_genes(0.8, np.random.default_rng(1), 40, 60).matrix.copy()
    values[0, 7] = np.nan
    copy = (
        Surrogates.of(courses_of(courses(values), CourseOptions())[1])
        .draw(np.random.default_rng(0))
        .values
    )
    np.testing.assert_array_equal(np.sort(copy), np.sort(values))
    assert np.isnan(copy[0, 7])
    assert (copy != values).mean() > 0.8

    def memory(rows):
        return np.mean([np.corrcoef(row[1:], row[:-1])[0, 1] for row in rows[1:]])

    assert memory(copy) == pytest.approx(memory(values), abs=0.03)


def test_too_few_surrogates_give_no_verdict(simulation):
    assert infer(simulation.data, surrogates=5).summary()["better_than_chance"] is None


@pytest.mark.parametrize("method", ["bayes", "best-fit"])
def test_the_order_of_samples_and_the_number_of_jobs_change_nothing(method):
    data = network_data(n_series=2, n_times=15).data
    with exprlab.workers(jobs=1):
        first = infer(data, method=method, surrogates=19)
    with exprlab.workers(jobs=2):
        shuffled = data.take_samples(np.random.default_rng(0).permutation(30))
        second = infer(shuffled, method=method, surrogates=19)
    for name, table in first.tables().items():
        pd.testing.assert_frame_equal(table, second.tables()[name], check_exact=True)


def test_the_order_of_genes_and_their_units_change_no_score(simulation):
    data = simulation.data
    other = data.with_values(data.matrix * 1e-7 + 1e-5, step="").take_genes(np.arange(12)[::-1])
    first, second = infer(data), infer(other)
    genes = first.network.genes
    assert edge_matrix(genes, second.edges, "score") == pytest.approx(
        edge_matrix(genes, first.edges, "score"), rel=1e-4
    )
    assert second.chance.surrogates == pytest.approx(first.chance.surrogates)


def test_replicates_are_averaged_and_holes_in_the_schedule_are_not_bridged():
    data = at_times([[0, 0, 1, 1, 0, 1, 0, 1, 0]], [0.0, 1, 1, 1, 2, 3, 6, 7, 8])
    examples = transitions_of(data)
    assert examples.before.astype(int).tolist() == [[0, 1, 0, 0, 1]]
    assert examples.after.astype(int).tolist() == [[1, 0, 1, 1, 0]]
    uneven = transitions_of(at_times([[0, 1, 1, 0, 1, 0]], [0.0, 5, 15, 35, 75, 155]))
    assert uneven.before.shape == (1, 5)
    assert "from 5 to 80" in uneven.provenance.warnings[0]


def test_conditions_are_not_averaged_as_replicates():
    data = network_data(n_series=2).data
    unnamed = Expression(data.values, data.samples.rename(columns={"series": "Genotype"}))
    examples = transitions_of(unnamed)
    np.testing.assert_array_equal(examples.before, transitions_of(data).before)
    assert "split into series by: Genotype" in examples.provenance.steps[0]


@pytest.mark.parametrize("method", ["bayes", "best-fit"])
def test_bad_genes_keep_their_row_and_regulate_nothing(simulation, method):
    values = simulation.data.matrix.copy()
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    values[0], values[1], values[2, 1:] = 3.0, np.nan, np.nan
    result = infer(simulation.data.with_values(values, step=""), method=method, surrogates=19)
    assert result.genes["status"][:4].tolist() == ["constant", *["too few values"] * 2, "ok"]
    assert result.genes["error"][:4].isna().tolist() == [False, True, True, False]
    assert not result.edges["regulator"].isin(["G1", "G2", "G3"]).any()
    assert result.chance.beaten


def test_sequencing_depth_is_not_taken_for_regulation():
    rng = np.random.default_rng(0)
    depth = np.exp(np.sin(np.arange(30) / 2) ** 3)
    counts = replace(courses(rng.poisson(200 * depth, (300, 30))), scale="counts")
    result = infer(counts, genes=[f"g{i}" for i in range(10)] + ["absent"])
    assert not result.chance.beaten
    assert result.edges["probability"].max() < 0.5
    assert "absent" in result.provenance.warnings[0]


def test_known_edges_steer_the_ranking(simulation):
    best = tuple(infer(simulation.data, surrogates=0).edges.iloc[0, :2])
    known = pd.DataFrame({"Regulator": ["G1"], "Target": ["G2"]})
    edges = infer(simulation.data, forbidden=[best], required=known, surrogates=0).edges
    assert best not in set(zip(edges["regulator"], edges["target"], strict=True))
    assert edges.set_index(["regulator", "target"]).loc[("G1", "G2"), "probability"] == 1


@pytest.mark.parametrize("shape", [(1, 2), (1, 9), (2, 2), (3, 3), (3, 7)])
@pytest.mark.parametrize("method", ["bayes", "best-fit"])
def test_the_smallest_tables_work(shape, method):
    data = courses(np.random.default_rng(0).normal(size=shape))
    result = infer(data, method=method, surrogates=19)
    assert result.chance.beaten is False
    assert len(exprlab.report.figures(result)) == 1
    assert "On and off" in exprlab.report.figures(replace(result, chance=None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_inputs": 0}, "max_inputs="),
        ({"max_inputs": 11}, "max_inputs="),
        ({"surrogates": -1}, "surrogates="),
        ({"candidates": 2}, "candidates="),
        ({"max_error": float("nan")}, "max_error="),
        ({"method": "trees"}, "method="),
        ({"binarize": "median"}, "binarize="),
        ({"seed": -1}, "seed="),
        ({"genes": ["nobody"]}, "same kind of identifier"),
        ({"weights": "mass"}, "no column 'mass'"),
        ({"function_class": "nested", "max_inputs": 5}, "up to 4 inputs"),
        ({"required": [("G1", "G99")]}, "G99"),
        ({"required": [("G1", "G2")], "forbidden": [("G1", "G2")]}, "both required and forbidden"),
        ({"required": [("G1", "G2"), ("G3", "G2")], "max_inputs": 1}, "Raise max_inputs="),
    ],
)
def test_bad_options_are_named(simulation, options, message):
    with pytest.raises(InputError, match=message):
        infer(simulation.data, **options)


def test_data_without_transitions_or_change_is_refused():
    with pytest.raises(InputError, match="two or more times"):
        infer(at_times([[1.5, 2.5]], [3.0, 3.0]))
    with pytest.raises(InputError, match="No gene can be analysed"):
        infer(courses(np.full((2, 5), 2.5)))


def test_the_command_from_simulation_to_attractors(simulation, cli, tmp_path, open_report):
    names = ["<script>alert(1)</script>", "H2-K1", "007", *simulation.data.values.index[3:]]
    data = replace(
        simulation.data, values=simulation.data.values.set_axis(names), genes=pd.DataFrame()
    )
    exprlab.report.write(replace(simulation, data=data), tmp_path / "demo", report=False)
    (tmp_path / "no.csv").write_text("Regulator;Target\nH2-K1;007\n")
    run = cli(
        *("network", "infer", tmp_path / "demo/expression.tsv", "--probabilistic"),
        *("--samples", tmp_path / "demo/samples.tsv", "--forbidden", tmp_path / "no.csv"),
        *("--out", tmp_path / "out"),
    )
    assert list(run.table("edges"))[:4] == ["regulator", "target", "score", "sign"]
    assert list(run.table("rules")) == ["target", "regulators", "table", "error"]
    assert len(run.table("edges")) == 12 * 11 - 1
    assert run.record["summary"]["better_than_chance"] is True
    assert len(run.record["inputs"]) == 3
    assert exprlab.io.read_pbn(run.folder / "network.pbn").genes == tuple(names)
    graph = ElementTree.parse(run.folder / "network.graphml")
    assert [node.get("id") for node in graph.findall(".//{*}node")] == names
    assert len(graph.findall(".//{*}edge")) >= run.record["summary"]["n_edges"]
    assert names[0] in open_report(run.folder).inner_text("main")

    ends = cli("network", "attractors", run.folder / "network.bnet", "--out", tmp_path / "ends")
    assert list(ends.table("states")) == ["attractor", *names]
    assert ends.table("attractors")["basin"].sum() == 2**12
    assert "Where the network ends up" in open_report(ends.folder).inner_text("main")


@pytest.mark.parametrize("n_series", [1, 5])
def test_some_genes_get_the_copies_that_they_get_among_all(n_series):
    data = network_data(n_genes=8, n_series=n_series, n_times=12).data
    whole, rows = Surrogates.of(courses_of(data, CourseOptions())[1]), np.array([1, 2, 6])
    some, every = (x.draw(np.random.default_rng(0)).values for x in (whole.take(rows), whole))
    np.testing.assert_array_equal(some, every[rows])
