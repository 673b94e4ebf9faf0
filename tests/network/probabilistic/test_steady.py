import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exprlab
from exprlab import InputError
from exprlab.io.networks.models import read_pbn
from exprlab.network.probabilistic.chain import Chain, states_with, transition_matrix
from exprlab.network.probabilistic.dbn import to_dbn
from exprlab.network.probabilistic.from_dbn import from_dbn
from exprlab.network.probabilistic.influence import influences
from exprlab.network.probabilistic.intervention import rank_interventions
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.network.probabilistic.sampling import simulate_series
from exprlab.network.probabilistic.solving import basins_of, eliminated, passage_times, reweighted
from exprlab.network.probabilistic.steady import steady_state
from exprlab.network.probabilistic.updates import FactoredUpdate
from exprlab.simulate.pbn import random_pbn
from validation._plain_pbn import all_states, any_pbn, plain_limit, plain_matrix

networks = st.builds(
    any_pbn,
    st.integers(0, 10_000),
    st.integers(1, 5),
    dependent=st.booleans(),
    perturbation=st.sampled_from([0, 0, 1e-5, 0.01, 0.5]),
    model=st.sampled_from(["flip", "noise"]),
)
KINDS = [(False, "flip"), (False, "noise"), (True, "flip"), (True, "noise")]


@given(networks)
def test_steps_equal_brute_force(network):
    expected = plain_matrix(network, spare_inputs=False)
    vector = np.random.default_rng(0).random(len(expected))
    chains = [Chain.of(network)]
    if not network.dependent:
        chains.append(Chain(network, FactoredUpdate.of(network)))
    assert np.abs(transition_matrix(network) - plain_matrix(network)).max() < 1e-14
    for chain in chains:
        assert np.abs(chain.forward(vector) - vector @ expected).max() < 1e-12
        assert np.abs(chain.backward(vector) - expected @ vector).max() < 1e-12


@given(networks)
def test_steady_state_equals_the_limit_of_powers(network):
    found = steady_state(network, perturbation=network.perturbation)
    expected = plain_limit(plain_matrix(network)).mean(axis=0)
    assert np.abs(found.distribution - expected).max() < 1e-9
    assert np.allclose(found.marginals["probability"], expected @ all_states(len(network.genes)))


@given(networks)
def test_passage_times_equal_brute_force(network):
    goal = states_with({0: True}, len(network.genes))
    matrix = plain_matrix(network, spare_inputs=False)
    times, _ = passage_times(Chain.of(network), goal)
    absorbing = np.where(goal[:, None], np.eye(len(goal)), matrix)
    sure = (plain_limit(absorbing) @ goal > 1 - 1e-9) & ~goal
    expected = np.linalg.solve(np.eye(sure.sum()) - matrix[sure][:, sure], np.ones(sure.sum()))
    assert np.allclose(times[sure], expected, rtol=1e-8)
    assert np.array_equal(np.isinf(times), ~sure & ~goal)


def test_closed_classes_share_the_start():
    network = ProbabilisticNetwork.from_rules({"A": "A", "B": "A & !B"})
    found = steady_state(network, perturbation=0)
    assert sorted(found.closed_classes[["size", "probability"]].to_numpy().tolist()) == [
        [1, 0.5],
        [2, 0.5],
    ]
    started = steady_state(network, perturbation=0, start={"A": 1, "B": 0})
    assert started.marginals["probability"].tolist() == pytest.approx([1, 0.5])


@pytest.mark.parametrize("name", ["example3", "cellcycle10"])
def test_references(shared_data, name):
    folder = shared_data / "networks"
    network = read_pbn(folder / f"pbn/{name}.pbn")
    exact = json.loads((folder / "reference/pbn_exact.json").read_text())[name]
    assert np.abs(steady_state(network).distribution - exact["stationary"]).max() < 1e-9
    for change, expected in exact["marginals_after_fixing"].items():
        found = steady_state(network, fix={change[:-2]: int(change[-1])})
        assert np.abs(found.marginals["probability"] - expected).max() < 1e-9
    boolnet = json.loads((folder / "reference/pbn_markov.json").read_text())[name]["distribution"]
    iterated = steady_state(network, perturbation=0, steps=1000).distribution
    assert max(abs(iterated[int(state, 2)] - p) for state, p in boolnet.items()) < 1e-9
    if name == "example3":
        policy = rank_interventions(network, {"x1": 1, "x2": 1, "x3": 1}).policy.sort_values(
            "state"
        )
        assert np.abs(policy["passage_time"] - exact["mean_first_passage_to_111"]).max() < 1e-9
        table = influences(network).pivot(index="regulator", columns="target", values="influence")
        assert np.allclose(table, exact["influence_regulator_by_target"])


def test_influence_in_the_steady_state():
    rules = {"C": "B & !A", "A": [("1", 0.2), ("0", 0.8)], "B": [("1", 0.7), ("0", 0.3)]}
    network = ProbabilisticNetwork.from_rules(rules)
    for method, tolerance in (("exact", 1e-12), ("simulate", 0.04)):
        table = steady_state(network, perturbation=0, method=method).influence
        assert table["regulator"].tolist() == ["B", "A"]
        assert table["steady_influence"].tolist() == pytest.approx([0.8, 0.7], abs=tolerance)


@pytest.mark.parametrize(("dependent", "model"), KINDS)
def test_simulated_steps_follow_the_matrix(dependent, model):
    network = any_pbn(5, 3, dependent=dependent, perturbation=0.1, model=model)
    series = simulate_series(network, n_times=2, n_series=40_000)
    before, after = (np.array([4, 2, 1]) @ series.matrix).astype(int).reshape(-1, 2).T
    counts = np.bincount(8 * before + after, minlength=64).reshape(8, 8)
    assert np.abs(counts / counts.sum(axis=1)[:, None] - plain_matrix(network)).max() < 0.025


def test_simulated_intervals_hold_the_exact_value():
    held = []
    for seed in range(20):
        dependent, model = KINDS[seed % 4]
        network = any_pbn(seed, 6, dependent=dependent, perturbation=0.01, model=model)
        exact = steady_state(network, fix={"A": 1}).marginals["probability"][1:]
        found = steady_state(network, fix={"A": 1}, method="simulate", seed=seed)
        assert found.diagnostics["converged"]
        held += list(exact.between(found.marginals["lower"][1:], found.marginals["upper"][1:]))
    assert np.mean(held) >= 0.88


def test_chains_that_do_not_mix_are_reported():
    names = "ABCDEFG"
    network = ProbabilisticNetwork.from_rules(dict.fromkeys(names, f"maj({', '.join(names)})"))
    found = steady_state(network, perturbation=0.01, method="simulate", max_steps=4000)
    assert not found.diagnostics["converged"]
    assert "forget their start" in found.provenance.warnings[0]


def vote(n_genes):
    names = [f"g{i}" for i in range(n_genes)]
    rule = f"sumgt({', '.join(names)}, {n_genes // 2})"
    return ProbabilisticNetwork.from_rules(dict.fromkeys(names, rule))


def test_attractors_that_almost_never_exchange():
    # All off is left by five flips, and all on by four.
    small = steady_state(vote(8), perturbation=1e-6, perturbation_model="noise")
    assert small.distribution[-1] == pytest.approx(56e-6 / 70, rel=1e-3)
    # With 12 genes it takes seven flips and six, among 792 and 924 choices.
    large = steady_state(vote(12), perturbation=1e-6, perturbation_model="noise")
    assert large.diagnostics["converged"]
    assert large.distribution[-1] == pytest.approx(792e-6 / 924, rel=1e-3)
    # The same noise, written into the rules.
    inside = from_dbn(to_dbn(vote(6).perturbed(1e-6, "noise")))
    assert steady_state(inside).distribution[-1] == pytest.approx(15e-6 / 20, rel=1e-3)


@pytest.mark.parametrize("model", ["flip", "noise"])
def test_weighing_basins_equals_elimination(model):
    # One attractor is a cycle.
    rules = dict(zip(vote(7).genes, vote(7).most_likely().rules, strict=True))
    network = ProbabilisticNetwork.from_rules(rules | {"clock": "g0 & !clock"})
    chain = Chain.of(network.perturbed(1e-5, model))
    found = reweighted(chain, basins_of(chain), np.random.default_rng(0).random(256))
    assert np.abs(found - eliminated(transition_matrix(chain.network))).sum() < 1e-9


def test_unsolvable_passage_times_are_withheld():
    goal = {f"g{i}": 1 for i in range(5)}
    found = rank_interventions(vote(7), goal, genes=["g6"], perturbation=1e-6)
    assert found.table["passage_time"].isna().all()
    assert found.summary()["policy_goal_probability"] is None
    assert "did not converge" in found.provenance.warnings[0]


def test_a_flip_that_does_not_help_is_not_called_the_best():
    chain = ProbabilisticNetwork.from_rules({"A": "1", "B": "A", "C": "B"})
    for method in ("exact", "simulate"):
        found = rank_interventions(chain, {"C": 1}, genes=["A"], method=method)
        assert found.findings()[2].startswith("No single flip")


@pytest.mark.parametrize("dependent", [False, True])
def test_noise_written_into_the_rules_is_not_added_again(dependent):
    network = any_pbn(1, 4, dependent=dependent, perturbation=0.02)
    again = steady_state(from_dbn(to_dbn(network, within_slice=True)))
    assert np.abs(again.distribution - steady_state(network).distribution).max() < 1e-12


def test_the_default_perturbation_is_stated_and_falls_only_under_flip():
    for model, expected in (("flip", 0.005), ("noise", 0.01)):
        found = steady_state(random_pbn(n_genes=40), perturbation_model=model, steps=1)
        assert found.network.perturbation == expected
        assert any(f"{expected} was assumed" in step for step in found.provenance.steps)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("steady m.bnet --start A=1", "forgets its --start"),
        ("steady m.bnet --start A=1 --fix A=0 --steps 2", "different values to A"),
        ("steady m.bnet --steps 2 --max-steps 9", "--max-steps"),
        ("steady m.bnet --method exact --tolerance 0.1", "--tolerance"),
        ("intervene m.bnet --goal A=1 --start A=1,B=0", "already meets"),
        ("intervene m.bnet --goal A=1 --method simulate --flip-cost 2", "--flip-cost"),
        ("order m.bnet --lattices 0 --side 9", "--side"),
        ("convert m.bnet m.pbn --perturbation-model noise", "above 0"),
        ("convert m.bnet m.sbml --dependent", "--dependent"),
    ],
)
def test_options_that_would_be_ignored_are_refused(cli, tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.bnet").write_text("A, !B\nB, A\n")
    out = [] if line.startswith("convert") else ["--out", "out"]
    assert message in cli("network", *line.split(), *out, status=2).stderr


def test_trapped_chains_are_made_precise_by_their_number():
    network = ProbabilisticNetwork.from_rules({"A": "A", "B": "A & !B"})
    found = steady_state(network, perturbation=0, method="simulate")
    assert found.diagnostics["converged"]
    assert found.marginals["probability"].tolist() == pytest.approx([0.5, 0.25], abs=0.015)


def test_large_networks_are_simulated_alike_on_any_threads():
    network, found = random_pbn(n_genes=40), []
    for jobs in (1, 2):
        with exprlab.workers(jobs=jobs):
            found.append(steady_state(network))
    assert found[0].diagnostics["method"] == "simulate"
    assert found[0].marginals.equals(found[1].marginals)
    with pytest.raises(InputError, match="out of reach"):
        steady_state(network, method="exact")


def test_simulated_iteration_agrees_with_the_exact_one():
    network = any_pbn(3, 5, perturbation=0.02)
    exact, rough = (
        steady_state(network, steps=2, start={"A": 1}, method=method).marginals["probability"]
        for method in ("exact", "simulate")
    )
    assert np.abs(exact - rough).max() < 0.04


def test_flips_that_drown_the_rules_are_reported():
    found = steady_state(any_pbn(0, 8), perturbation=0.2)
    assert "mostly reflects noise" in found.provenance.warnings[0]


@pytest.mark.parametrize("seed", range(4))
def test_interventions_equal_brute_force(seed):
    dependent, model = KINDS[seed]
    network = any_pbn(seed, 4, dependent=dependent, perturbation=0.02, model=model)
    found = rank_interventions(network, {"A": 1, "H2-K1": 0}, flip_cost=0.2, discount=0.9)
    matrix, goal, states = plain_matrix(network), states_with({0: 1, 1: 0}, 4), np.arange(16)
    table = found.table.set_index(["intervention", "gene"])

    pinned = steady_state(network, fix={"x_x1_t": 1}).states
    in_goal = pinned["probability"][pinned["state"].str.startswith("10")].sum()
    assert table.loc[("over-expression", "x_x1_t"), "goal_probability"] == pytest.approx(in_goal)
    assert table.loc[("knock-out", "A"), "goal_probability"] == 0

    times = np.linalg.solve(np.eye(16) - matrix * ~goal[:, None], ~goal)
    starts = plain_limit(matrix)[0] * ~goal
    expected = np.average(times[states ^ 2], weights=starts)
    assert table.loc[("flip", "2310001A20Rik"), "passage_time"] == pytest.approx(expected)

    costs, masks = np.zeros(16), np.array([[0], [8], [4], [2], [1]])
    for _ in range(400):
        offers = ~goal + 0.2 * (masks > 0) + 0.9 * (matrix @ costs)[states ^ masks]
        costs = offers.min(axis=0)
    assert np.allclose(found.policy.sort_values("state")["cost"], costs)
    controlled = plain_limit(matrix[states ^ masks[offers.argmin(axis=0), 0]])[0]
    assert found.figures["policy_goal_probability"] == pytest.approx(controlled[goal].sum())


def test_simulated_interventions_agree_with_exact_ones():
    network = random_pbn(n_genes=5, seed=2)
    exact, rough = (
        rank_interventions(network, {"G1": 1, "G4": 0}, method=method, horizon=3)
        .table.set_index(["intervention", "gene"])
        .sort_index()
        for method in ("exact", "simulate")
    )
    assert (exact["goal_probability"] - rough["goal_probability"]).abs().max() < 0.01
    assert (exact["reached"] - rough["reached"]).abs().max() < 0.06


@pytest.mark.parametrize(
    "options",
    [
        {"perturbation": -0.1},
        {"perturbation": float("nan")},
        {"perturbation": 1},
        {"tolerance": 0},
        {"steps": -1},
        {"method": "guess"},
        {"fix": {"nobody": 1}},
        {"fix": {"A": 2}},
        {"fix": {"A": 1, "H2-K1": 0}},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        steady_state(any_pbn(0, 2), **options)
