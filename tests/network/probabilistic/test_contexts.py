from pathlib import Path

import numpy as np
import pytest

from exprlab import InputError
from exprlab.io import read_network, read_pbn, write_network
from exprlab.network import (
    BooleanNetwork,
    ProbabilisticNetwork,
    rank_interventions,
    simulate_series,
    steady_state,
    to_dbn,
    transition_matrix,
)
from exprlab.network.model.contexts import Contexts

PATH = Path(__file__).parents[2] / "fixtures/cases/models/context.bnet.gz"
MODEL = read_network(PATH)


def test_with_damage_held_nothing_but_growth_itself_helps(cli, tmp_path):
    options = ["--goal", "Growth=1", "--fix", "Damage=1", "--out", tmp_path]
    assert "No permanent change" in cli("network", "intervene", PATH, *options).stdout
    table = rank_interventions(MODEL, {"Growth": 1}, fix={"Damage": 1}).table
    assert set(table["gene"][table["change"] > 0.01]) == {"Growth"}
    with pytest.raises(InputError, match="cannot be part of the goal"):
        rank_interventions(MODEL, {"Growth": 1}, fix={"Growth": 1})


@pytest.mark.parametrize("method", ["exact", "simulate"])
def test_each_context_is_what_holding_its_inputs_gives(method):
    ranked = rank_interventions(MODEL, {"Growth": 1}, method=method)
    brake = ranked.table.query("gene == 'Brake' and intervention == 'knock-out'")
    assert brake["context"].tolist() == ["Damage=0", "Damage=1"]
    assert brake["goal_probability"].tolist() == pytest.approx([0.98, 0.01], abs=0.01)
    free = steady_state(MODEL.fix({"Brake": 0}), method=method)
    assert "depends on the inputs" in free.findings()[0]
    for level in (0, 1):
        held = steady_state(MODEL.fix({"Brake": 0}), fix={"Damage": level}).marginals[1:]
        own = free.contexts[free.contexts["context"] == f"Damage={level}"]
        assert own["probability"].tolist() == pytest.approx(held["probability"].tolist(), abs=0.005)


def test_an_input_keeps_its_start_and_is_changed_only_if_listed():
    assert steady_state(MODEL, start={"Damage": 1}).marginals["probability"][0] == 1
    model = MODEL.fix({"Brake": 0})
    table = rank_interventions(model, {"Growth": 1}, genes=["Damage"]).table
    assert (table.query("intervention == 'knock-out'")["goal_probability"] > 0.95).all()


def test_many_inputs_are_sampled_and_said_to_be():
    network = BooleanNetwork.from_rules({"A": "I0 | " + " & ".join(f"I{i}" for i in range(40))})
    found = steady_state(network, max_contexts=16)
    assert not found.summary()["complete"] and "partial" in found.provenance.warnings[0]
    assert found.marginals["lower"][0] < 0.5 < found.marginals["upper"][0]


def test_merged_contexts_are_named_by_what_matters():
    contexts = Contexts.of(BooleanNetwork.from_rules({"Z": "A & B & C"}), {}, most=8, seed=0)
    answers = np.array([[float(a and b)] for a, b, _ in contexts.settings])
    assert contexts.merged(answers, 0 * answers) == {"A=0 or A=1,B=0": 0, "A=1,B=1": 6}


@pytest.mark.parametrize("command", ["classify", "order", "steady"])
def test_other_commands_take_fixed_genes(cli, tmp_path, command):
    small = ["--lattices", 0, "--repeats", 2] * (command == "order")
    cli("network", command, PATH, "--fix", "Damage=1", *small, "--out", tmp_path)
    assert "Damage was" in (tmp_path / "run.json").read_text()
    cli("network", "convert", PATH, tmp_path / "mutant.bnet", "--fix", "Damage=1")
    assert "Damage, 1" in (tmp_path / "mutant.bnet").read_text()


@pytest.mark.parametrize("kind", ["flip", "noise"])
@pytest.mark.parametrize("dependent", [False, True])
def test_matrix_series_and_conversions_spare_inputs_as_the_steady_state_does(
    tmp_path, kind, dependent
):
    rules = {"I": "I", "A": [("I & !B", 0.7), ("B", 0.3)], "B": "A | I"}
    model = ProbabilisticNetwork.from_rules(rules, dependent=dependent).perturbed(0.1, kind)
    steady, matrix = steady_state(model), transition_matrix(model)
    assert not matrix[:4, 4:].any()
    assert np.linalg.matrix_power(matrix, 4096).mean(axis=0) == pytest.approx(steady.distribution)
    for within_slice in (False, True):
        dbn = to_dbn(model, within_slice=within_slice)
        assert dbn.transition_matrix() == pytest.approx(matrix)
        back = read_pbn(write_network(dbn, tmp_path / "model.bif", force=True))
        assert steady_state(back).distribution == pytest.approx(steady.distribution)
    series = simulate_series(model, n_times=100, n_series=256, start={"I": 1}).matrix
    on = steady_state(model, fix={"I": 1}).marginals["probability"].to_numpy()
    assert series[0].all()
    assert series.mean(axis=1) == pytest.approx(on, abs=0.02)
    assert steady.marginals["highest_in_context"].to_numpy() == pytest.approx(on)
    assert steady.marginals["lowest_in_context"][0] == 0


def test_flips_too_rare_to_wait_for_converge_unless_one_has_a_lasting_effect():
    def run(rules):
        model = ProbabilisticNetwork.from_rules(rules)
        return steady_state(model, perturbation=1e-9, method="simulate", max_steps=2048)

    quick = run({"A": [("1", 0.25), ("0", 0.75)], "B": "!A"})
    assert quick.diagnostics["converged"]
    assert quick.marginals["probability"].tolist() == pytest.approx([0.25, 0.75], abs=0.01)
    # Nearly every start, all on and all off too, clears the latch. A flip sets it for good.
    holding = [f"G{i}" for i in range(16)]
    rules = {gene: str(i % 2) for i, gene in enumerate(holding)}
    latch = " & ".join("!" * (1 - i % 2) + gene for i, gene in enumerate(holding))
    hidden = run(rules | {"Latch": f"Latch & {latch}"})
    assert not hidden.diagnostics["converged"]


def test_an_input_may_name_genes_that_have_no_effect_on_it():
    rules = {"I": "I | I & A", "A": "A | I", "B": "B & !B | A & 0"}
    assert BooleanNetwork.from_rules(rules).inputs == ("I",)


def test_findings_stay_short_with_many_inputs():
    rules = {"Out": "I0 & (I1 | " + " | ".join(f"I{i}" for i in range(2, 12)) + ")"}
    found = steady_state(BooleanNetwork.from_rules(rules), max_contexts=32)
    assert found.contexts["context"].str.len().max() > 500
    assert len(found.own_findings()[0]) < 400
