from pathlib import Path

import numpy as np
import pytest

from exprlab import InputError
from exprlab.io import read_network
from exprlab.network import BooleanNetwork, rank_interventions, steady_state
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
