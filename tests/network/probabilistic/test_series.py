from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exprlab
from exprlab import Expression, InputError
from exprlab._data.convert import as_expression
from exprlab.io.networks.models import read_pbn
from exprlab.io.networks.pbn import parse_pbn
from exprlab.network.probabilistic.chain import transition_matrix
from exprlab.network.probabilistic.learning import learn_pbn
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.network.probabilistic.sampling import simulate_series
from exprlab.network.probabilistic.smoothing import smooth
from exprlab.simulate.pbn import pbn_data, random_pbn
from validation._plain_pbn import all_states, any_pbn, plain_matrix


@pytest.mark.slow
@given(st.integers(0, 1000), st.booleans(), st.sampled_from(["flip", "noise"]))
def test_smoothing_equals_a_sum_over_all_paths(seed, dependent, model):
    network = any_pbn(seed, 2, dependent=dependent, perturbation=0.05, model=model)
    times = [0, 1, 1, 3, 4]
    readings = np.random.default_rng(seed).choice([0, 1, np.nan], (2, 5))
    readings[0, 0] = 1
    samples = pd.DataFrame({"time": 10.0 * np.array(times)}, list("abcde"))
    data = Expression(pd.DataFrame(readings, network.genes, samples.index), samples)
    found = smooth(network, data, error=0.1)

    paths = np.array(list(product(range(4), repeat=5)))
    prior = plain_matrix(network)[paths[:, :-1], paths[:, 1:]].prod(axis=1) / 4
    values = all_states(2)[paths[:, times]].transpose(0, 2, 1)
    evidence = np.where(np.isnan(readings), 1, np.where(values == readings, 0.9, 0.1))
    weights = prior * evidence.prod(axis=(1, 2))
    assert np.allclose(found.smoothed, np.average(values, axis=0, weights=weights))
    assert found.log_likelihood == pytest.approx(np.log(weights.sum()))
    past = prior * evidence[:, :, :3].prod(axis=(1, 2))
    assert np.allclose(found.filtered["c"], np.average(values[:, :, 2], axis=0, weights=past))


@pytest.mark.slow
def test_smoothing_recovers_the_truth_and_the_error_rate():
    simulation = pbn_data(n_series=30, error=0.1)
    network = parse_pbn(simulation.extra_files["network.pbn"])
    found = smooth(network, simulation.data)
    truth = simulation.truth.set_index("gene")
    assert found.error == pytest.approx(0.1, abs=0.025)
    assert ((found.smoothed - truth).abs() > 0.5).to_numpy().mean() < 0.08
    shuffled = replace(simulation.data, values=simulation.data.values.iloc[::-1, ::-1])
    assert smooth(network, shuffled).smoothed.equals(found.smoothed)


def test_continuous_values_and_other_genes():
    network = ProbabilisticNetwork.from_rules({"Per": "!Cry", "Cry": "Per"})
    table = pd.DataFrame([[2.1, 8.0, 7.7, 1.9, 2.4], [1, 2, 3, 4, 5]], index=["CRY", "Actb"])
    assert smooth(network, table).smoothed.loc["Per"].round().tolist() == [1, 1, 0, 0, 1]
    mutant = smooth(network, table, fix={"Per": 0})
    assert (mutant.smoothed.loc["Per"] == 0).all()
    assert mutant.smoothed.loc["Cry"].iloc[1] < 0.5
    with pytest.raises(InputError, match="same kind of identifier"):
        smooth(network, table.iloc[1:])
    with pytest.raises(InputError, match="cannot produce"):
        smooth(network, pd.DataFrame([[1, 1, 1]], index=["Per"]), error=0, perturbation=0)


def test_learning_improves_with_data():
    network, states = random_pbn(n_genes=6).perturbed(0.05, "noise"), all_states(6).T == 1
    truth, errors = 0.05 + 0.9 * network.on_probabilities(states), []
    for n_series in (20, 200, 2000):
        data = simulate_series(network, n_times=3, n_series=n_series)
        learnt = learn_pbn(data, max_inputs=4).network
        errors.append(np.abs(learnt.on_probabilities(states) - truth).mean())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.015
    assert learnt.parents == network.parents


def test_independent_genes_get_no_regulators():
    coins = np.random.default_rng(0).integers(2, size=(12, 200))
    assert learn_pbn(pd.DataFrame(coins)).summary()["n_edges"] <= 1


def test_a_learnt_network_is_written_with_its_report(tmp_path, open_report):
    result = learn_pbn(pbn_data(n_genes=5, missing=0).data)
    folder = exprlab.report.write(result, tmp_path / "out")
    back = read_pbn(folder / "network.pbn")
    assert np.abs(transition_matrix(back) - transition_matrix(result.network)).max() < 1e-12
    assert "Conditional probabilities" in open_report(folder).inner_text("body")


def test_commands(cli, tmp_path, monkeypatch, open_report):
    simulation = pbn_data(n_genes=5, n_series=3)
    monkeypatch.chdir(exprlab.report.write(simulation, tmp_path / "demo", report=False))
    smoothed = cli(*simulation.try_it.split()[1:], "--out", "smooth")
    assert exprlab.read("smooth/smoothed.tsv").values.shape == (5, 36)
    steady = cli("network", "steady", "network.pbn", "--fix", "g2=1,G3=0", "--out", "steady")
    assert steady.table("marginals")["probability"][1:3].tolist() == [1, 0]
    assert steady.table("states")["probability"].sum() == pytest.approx(1)
    ranked = cli("network", "intervene", "network.pbn", "--goal", "G1=1", "--out", "ranked")
    assert ranked.table("interventions").loc[0, "goal_probability"] == 1
    titles = {"The readings": smoothed, "The likeliest states": steady, "What to flip": ranked}
    for title, outcome in titles.items():
        assert title in open_report(outcome.folder).inner_text("body")
    refused = cli("network", "intervene", "network.pbn", "--goal", "G1=2", "--out", "x", status=2)
    assert "0 or 1" in refused.stderr


def test_gaps_do_not_blur_learnt_probabilities():
    truth = random_pbn(n_genes=6, seed=3)
    data = pbn_data(n_genes=6, n_series=600, n_times=10, error=0, missing=0.2, seed=3).data
    states = all_states(6).T.astype(bool)
    found = learn_pbn(data, max_inputs=4).network.on_probabilities(states)
    assert np.abs(0.02 + 0.96 * truth.on_probabilities(states) - found).mean() < 0.04


def test_smoothing_finds_genes_by_symbol():
    network = ProbabilisticNetwork.from_rules({"Cln3": "!Sic1", "Sic1": "Cln3"})
    table = pd.DataFrame([[0.0, 1, 1, 0, 0]], index=["YLR079W"])
    data = replace(as_expression(table), genes=pd.DataFrame({"symbol": ["SIC1"]}, table.index))
    found = smooth(network, data, error=0.01).smoothed
    assert found.loc["Cln3"].round().tolist() == [
        1,
        1,
        0,
        0,
        1,
    ]
