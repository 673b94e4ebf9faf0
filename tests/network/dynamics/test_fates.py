import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm

import exprlab
from exprlab import InputError
from exprlab.network import BooleanNetwork, attractors, fates, screen
from exprlab.network.dynamics import asynchronous, jumps, landscape, screening
from exprlab.network.dynamics.landscape import Landscape, Simulator
from validation._plain_networks import (
    asynchronous_attractors,
    asynchronous_chain,
    matched_fates,
    plain_fates,
    small_network,
)

CONTEXT = BooleanNetwork.from_rules({"Brake": "1", "Growth": "!Brake & !Damage", "Idle": "Light"})
TOGGLES = BooleanNetwork.from_rules(
    {f"{a}{i}": f"!{b}{i}" for i in range(20) for a, b in ("AB", "BA")}
)


@pytest.mark.parametrize("seed", range(12))
def test_fates_equal_the_dense_chain(seed):
    network, start = small_network(seed, 6), {"g0": 1} if seed % 2 else {}
    expected = plain_fates(network, start)
    states, rates, initial = asynchronous_chain(network, start)
    for method, error in (("exact", 1e-7), ("simulate", 0.025)):
        found = fates(network, start=start, method=method, duration=5)
        rows = matched_fates(found, expected)
        assert found.complete and sorted(rows) == list(range(len(found.table)))
        chances = found.table["probability"][rows].tolist()
        assert chances == pytest.approx([chance for chance, _ in expected], abs=error)
        for time in (0, 1, 5):
            on = found.timecourse.query("time == @time")["probability"].tolist()
            assert on == pytest.approx(initial @ expm(rates * time) @ states, abs=error)


@pytest.mark.slow
@pytest.mark.parametrize("tables", [2**26, 0])
def test_the_search_by_walks_finds_every_attractor(tables, monkeypatch):
    monkeypatch.setattr(jumps, "_MAX_TABLE_BYTES", tables)
    for seed in range(150):
        network, rng = small_network(seed, 5), np.random.default_rng(seed)
        found = Landscape(Simulator.of(network), {}, rng)
        found.find_all()
        expected = asynchronous_attractors(network)
        numbers = [x.state @ (1 << np.arange(5)[::-1]) for x in found.attractors]
        assert found.complete and len(numbers) == len(expected)
        assert all(sum(number in own for number in numbers) == 1 for own in expected)


def test_an_oscillation_that_shares_its_trap_space_with_a_steady_state():
    network = BooleanNetwork.from_rules({"A": "!A & !B | C", "B": "!A & !B | C", "C": "A & B"})
    expected, found = plain_fates(network, {}), fates(network, method="simulate")
    assert found.complete and sorted(found.table["kind"]) == ["oscillation", "steady state"]
    chances = found.table["probability"][matched_fates(found, expected)].tolist()
    assert chances == pytest.approx([chance for chance, _ in expected], abs=0.02)


def test_asynchronous_attractors_get_their_shares(monkeypatch):
    rules = {"A": "!B", "B": "!A & C", "C": "C | A & B", "D": "A & !D"}
    network = BooleanNetwork.from_rules(rules)
    expected = [chance for chance, _ in plain_fates(network, {})]
    assert attractors(network, update="async").table["basin_share"].tolist() == pytest.approx(
        expected
    )
    monkeypatch.setattr("exprlab.network.dynamics.fates.USUAL_STATES", 1)
    table = attractors(network, update="async").table
    assert table["basin_share"].tolist() == pytest.approx(expected, abs=0.02)
    assert (table["share_lower"] < table["basin_share"]).all()


def test_steady_states_are_counted_beyond_the_list():
    found = attractors(TOGGLES, only="steady", max_attractors=5)
    assert (found.summary()["n_attractors"], len(found.table), found.complete) == (2**20, 5, False)
    states = found.states.iloc[:, 1:].to_numpy()
    assert (TOGGLES.step(states) == states).all()


def test_sat_counts_when_the_symbolic_search_is_slow(monkeypatch):
    monkeypatch.setattr(asynchronous, "_FIRST_TRY_SECONDS", 0)
    found = attractors(CONTEXT, only="steady", max_attractors=3)
    assert (found.summary()["n_attractors"], len(found.table)) == (4, 3)


def test_a_search_out_of_time_still_gives_the_steady_states():
    found = attractors(CONTEXT, method="sat", time_limit=1e-9)
    assert (found.complete, found.n_steady, found.table["size"].tolist()) == (False, 4, [1] * 4)


@pytest.mark.parametrize("seed", range(3))
def test_minimal_trap_spaces_equal_brute_force(seed):
    network, traps = small_network(seed, 5), {}
    for marks in itertools.product(["0", "1", "*"], repeat=5):
        inside = set(itertools.product(*([0, 1] if x == "*" else [int(x)] for x in marks)))
        if set(map(tuple, network.step(np.array(list(inside))).astype(int))) <= inside:
            traps[marks] = inside
    minimal = {marks for marks, own in traps.items() if not any(x < own for x in traps.values())}
    assert set(map(tuple, attractors(network, only="traps").states.to_numpy()[:, 1:])) == minimal


@pytest.mark.parametrize("exact_states", [2**10, 0])
def test_a_screen_equals_the_dense_chain_of_each_mutant(exact_states, monkeypatch):
    monkeypatch.setattr(screening, "_EXACT_STATES", exact_states)
    network = small_network(3, 5)
    found = screen(network, ["g0", "g3"], double=True, runs=5000)
    assert found.complete and len(found.table) == 1 + 10 + 40
    for row in found.table.itertuples():
        held = {x[:2]: int(x[3]) for x in row.mutant.split(",") if "=" in x}
        expected = plain_fates(network.fix(held), held)
        means = sum(chance * means for chance, means in expected)
        assert [row.g0, row.g3] == pytest.approx(means[[0, 3]], abs=2 * row.margin + 1e-7)
        assert row.attractors == len(expected)


def test_free_inputs_are_contexts_and_alike_ones_are_merged():
    table = screen(CONTEXT, "Growth").table
    assert not table["mutant"].str.contains("Damage").any()
    growth = table.query("mutant == 'Brake=0'").set_index("context")["Growth"]
    assert growth.round(9).to_dict() == {"Damage=0": 1, "Damage=1": 0}
    found = fates(CONTEXT, start={"Light": 1})
    assert found.table["context"].tolist() == ["Damage=0", "Damage=1"]
    assert found.table["probability"].tolist() == pytest.approx([0.5, 0.5])


def test_limits_mark_the_answer_as_partial(monkeypatch):
    assert not screen(CONTEXT, "Growth", max_contexts=2).complete
    assert not fates(CONTEXT, max_contexts=2).complete
    late = screen(CONTEXT, "Growth", time_limit=1e-9)
    assert not late.complete and late.table["Growth"].isna().all()
    assert "partial" in late.findings()[0]
    with pytest.raises(InputError, match="out of reach"):
        fates(TOGGLES, method="exact")
    crowded = screen(TOGGLES, "A0", genes=["B0"], runs=100)
    assert set(crowded.table["status"]) == {"may have more attractors"}
    assert crowded.table["A0"].tolist()[1:] == pytest.approx([1, 0])
    monkeypatch.setattr(landscape, "_MAX_BACKTRACKING", 1)
    found = fates(BooleanNetwork.from_rules({"A": "!B", "B": "A"}), method="simulate")
    assert (found.complete, found.table["kind"].tolist()) == (False, ["trap space"])


def test_one_seed_gives_one_answer_on_any_threads():
    network, tables = small_network(1, 16), []
    for jobs in (1, 2):
        with exprlab.workers(jobs=jobs):
            tables.append([fates(network).timecourse, screen(network, "g0", runs=100).table])
    assert all(first.equals(second) for first, second in zip(*tables, strict=True))


def test_the_commands_recover_simulated_truth(cli, tmp_path):
    for kind in ("fates", "screen"):
        made = getattr(exprlab.simulate, f"{kind}_data")()
        folder = exprlab.report.write(made, tmp_path / kind, report=False)
        words = [folder / x if x.endswith(".bnet") else x for x in made.try_it.split()[1:]]
        cli(*words, "--out", folder / "out")
        table = pd.read_csv(folder / "out" / f"{kind}.tsv", sep="\t")
        column = made.truth.columns[1]
        assert table[column].tolist() == pytest.approx(made.truth[column].tolist())


def test_more_runs_make_an_oscillation_more_precise(monkeypatch):
    monkeypatch.setattr("exprlab.network.dynamics.screening._EXACT_STATES", 0)
    ring = BooleanNetwork.from_rules({"A": "!B", "B": "A"})
    wild = screen(ring, "A", genes=["B"], runs=100_000).table.iloc[0]
    assert wild["margin"] < 0.01
    assert wild["A"] == pytest.approx(0.5, abs=0.01)
