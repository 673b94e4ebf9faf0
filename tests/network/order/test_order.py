import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exprlab
from exprlab import InputError
from exprlab.network.functions.classification import classify, tail_probability
from exprlab.network.functions.membership import in_class
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.options import EnsembleOptions
from exprlab.network.order.ensembles import (
    ClassRules,
    lattice_wiring,
    random_network,
    random_wiring,
)
from exprlab.network.order.measures import ensemble_order, measure_order
from exprlab.network.probabilistic.circuit import Circuit, random_words
from exprlab.network.probabilistic.model import as_probabilistic


@given(st.integers(0, 1000))
def test_circuits_step_like_the_rules(seed):
    network = random_network(n_genes=7, scale_free=1, seed=seed)
    groups = random_wiring(
        ClassRules.of("all", EnsembleOptions(n_genes=7, scale_free=1)),
        7,
        np.random.default_rng(seed),
    )
    states = random_words(np.random.default_rng(seed), 7, 2)
    following = network.step_columns(states)
    for circuit in (Circuit.of_tables(groups), Circuit.of(as_probabilistic(network))):
        registers = circuit.registers(states)
        counts = circuit.run(registers, 2)
        assert np.array_equal(circuit.states(registers), network.step_columns(following))
        assert np.array_equal(counts[:-1], np.bitwise_count([states, following]).sum(axis=0))


def test_random_networks_follow_their_class_and_degrees():
    network = random_network("A2", n_genes=1500, scale_free=2.5)
    degrees = np.array([len(parents) for parents in network.parents])
    assert (degrees == 1).mean() == pytest.approx(1 / (np.arange(1, 13) ** -2.5).sum(), abs=0.04)
    assert all(in_class(rule.table, "A2")[0] for rule in network.rules[:200])


def test_lattice_cells_read_their_four_neighbours():
    rules = ClassRules.of("all", EnsembleOptions(n_genes=100, n_inputs=4))
    [(_, inputs, _)] = lattice_wiring(rules, 5, np.random.default_rng(0))
    assert sorted(inputs[0]) == [1, 4, 5, 20]


def test_random_functions_follow_the_annealed_curve():
    found = ensemble_order("all", n_inputs=3, bias=0.3, repeats=20, steps=1, lattices=0).derrida
    expected = 2 * 0.3 * 0.7 * (1 - (1 - found["distance"]) ** 3)
    assert np.allclose(found["next_distance"], expected, rtol=0.08)


def test_the_slope_of_a_model_is_its_mean_sensitivity():
    network = random_network("forcing", n_genes=30, n_inputs=3)
    one_flip = measure_order(network, steps=1, lattices=0).derrida.iloc[0]
    sensitivity = classify(network).summary()["mean_sensitivity"]
    assert 30 * one_flip["next_distance"] == pytest.approx(sensitivity, abs=0.04)


def test_reference_ensembles(shared_data):
    path = shared_data / "networks/reference/ensembles_k4.json"
    for name, expected in json.loads(path.read_text())["results"].items():
        found = ensemble_order(name, repeats=20, lattices=8)
        curve = found.derrida.set_index("distance")["next_distance"]
        for distance, value in expected["derrida"].items():
            assert curve[float(distance)] == pytest.approx(value, rel=0.1 if value < 0.01 else 0.03)
        [figures] = found.summary()["classes"].values()
        assert figures["damage"] == pytest.approx(expected["damage_after_100_steps"], abs=0.025)
        assert figures["frozen_fraction"] == pytest.approx(expected["frozen_fraction"], abs=0.04)
        spanning = expected["frozen_spanning_probability"]
        assert figures["spanning_probability"] == pytest.approx(spanning, abs=0.25)


def test_order_is_the_same_on_any_threads_and_in_any_company():
    sizes = {"n_genes": 50, "repeats": 4, "lattices": 2, "side": 8, "steps": 5}
    with exprlab.workers(jobs=1):
        alone = ensemble_order("A2", **sizes)
    both = ensemble_order(["A2", "all"], **sizes)
    assert both.damage.head(6).equals(alone.damage)
    assert np.array_equal(both.lattices["A2"], alone.lattices["A2"])


@pytest.mark.parametrize(
    "options",
    [
        {"n_inputs": 0},
        {"n_inputs": 13},
        {"n_inputs": 2, "scale_free": 2},
        {"bias": float("nan")},
        {"n_genes": 10**9},
        {"repeats": 1},
        {"side": 0},
        {"n_inputs": 12, "repeats": 10_000, "steps": 10_000},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        ensemble_order("all", **options)


@pytest.mark.slow
def test_enrichment_finds_a_class_and_nothing_in_random_rules():
    enriched = classify(random_network("A2", n_genes=60, n_inputs=5)).enrichment.set_index("class")
    assert enriched.loc["A2", "observed"] == 60
    assert enriched.loc["A2", "p_value_same_bias"] < 1e-20
    plain = classify(random_network(n_genes=300, n_inputs=3)).enrichment.set_index("class")
    assert plain[["p_value", "p_value_same_bias"]].to_numpy().min() > 0.005
    assert plain.loc["nested", "expected"] / 300 == pytest.approx(64 / 218, abs=0.07)
    assert tail_probability(np.array([0.5, 0.2]), 1) == pytest.approx(0.6)


def test_idle_inputs_and_very_wide_rules_keep_their_rows():
    wide = " | ".join(f"g{i}" for i in range(30))
    found = classify(BooleanNetwork.from_rules({"A": "A & B | A & !B", "B": wide, "C": "1"}))
    first = found.functions.set_index("gene").head(3)
    assert first["unused_inputs"].tolist() == [1, 0, 0]
    assert first["status"].tolist() == ["ok", "more than 24 inputs", "ok"]
    assert len(found.provenance.warnings) == 2


def test_commands(cli, tmp_path, open_report):
    model = tmp_path / "model.bnet"
    model.write_text("A, A & B | A & C | B & C\nB, !A\nC, A | B\n")
    classes = cli("network", "classify", model, "--out", tmp_path / "classes")
    columns = ["forcing", "nested", "post_A", "post_a", "sensitivity"]
    expected = [[0, 0, 2, 2, 1.5], [1, 1, 0, 0, 1], [1, 1, 1, np.inf, 1]]
    assert classes.table("functions")[columns].to_numpy().tolist() == expected
    assert "Members of each class" in open_report(classes.folder).inner_text("body")
    small = ["--repeats", 4, "--lattices", 2, "--side", 10]
    order = cli("network", "order", model, *small, "--out", tmp_path / "order")
    assert "Frozen cells" in open_report(order.folder).inner_text("body")
    options = ["--class", "all,A2", "--inputs", 4, "--n-genes", 200, "--no-report"]
    ensembles = cli("network", "order", *options, *small, "--out", tmp_path / "ensembles")
    assert "Class all: chaotic" in ensembles.stdout
    assert ensembles.table("percolation")["class"].tolist() == ["all", "A2"]
    cli("network", "order", model, "--class", "A2", "--out", tmp_path / "both", status=2)
