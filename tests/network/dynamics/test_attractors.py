import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exprlab
from exprlab import InputError
from exprlab.io import read_network
from exprlab.network import BooleanNetwork, Rule, attractors, trajectory
from exprlab.network.dynamics import asynchronous, exhaustive, found, sat, walking
from validation._plain_networks import asynchronous_attractors, state_texts, synchronous_attractors

FAURE = Path(__file__).parents[3] / "examples/faure.bnet"


def random_network(seed, n):
    rng, genes = np.random.default_rng(seed), [f"g{i}" for i in range(n)]
    sizes = rng.integers(0, min(n, 3) + 1, n)
    rules = [
        Rule.from_table(rng.choice(genes, k, replace=False).tolist(), rng.integers(0, 2, 1 << k))
        for k in sizes
    ]
    return BooleanNetwork(genes, rules)


def cycles_of(result):
    return [tuple(int(state, 2) for state in states) for states in state_texts(result)]


def identity(n):
    return BooleanNetwork.from_rules({f"g{i}": f"g{i}" for i in range(n)})


def counter(n):
    carries = [" & ".join(f"g{j}" for j in range(i + 1, n)) or "1" for i in range(n)]
    return BooleanNetwork.from_rules(
        {f"g{i}": f"g{i} & !({carry}) | !g{i} & {carry}" for i, carry in enumerate(carries)}
    )


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_both_synchronous_searches_equal_brute_force(seed, n):
    network = random_network(seed, n)
    expected, result = synchronous_attractors(network), attractors(network)
    assert cycles_of(result) == cycles_of(attractors(network, method="sat")) == list(expected)
    assert result.table["basin"].tolist() == list(expected.values())


@pytest.mark.parametrize("seed", range(6))
def test_blocks_gates_and_strides_change_nothing(seed, monkeypatch):
    monkeypatch.setattr(exhaustive, "_WORD_BITS", 1)
    monkeypatch.setattr(sat, "_MAX_TABULATED_INPUTS", 0)
    monkeypatch.setattr(walking, "_OPERATIONS_PER_CALL", 1)
    network = random_network(seed, 10) if seed else counter(7)
    expected, result = synchronous_attractors(network), attractors(network)
    assert cycles_of(result) == cycles_of(attractors(network, method="sat")) == list(expected)
    assert result.table["basin"].tolist() == list(expected.values())


@pytest.mark.parametrize("seed", range(10))
def test_asynchronous_attractors_equal_brute_force(seed):
    rules = dict(zip("abc", ("!b & light | g0 & !a", "a", "b | g1"), strict=True))
    inner = random_network(seed, 4)
    network = BooleanNetwork.from_rules(rules | dict(zip(inner.genes, inner.rules, strict=True)))
    result = attractors(network, update="async")
    assert result.complete
    assert cycles_of(result) == asynchronous_attractors(network)


def model_path(folder, name):
    return folder / ("random_nk" if name.startswith("nk") else "models") / name


def test_equals_boolnet_on_every_reference(shared_data):
    paths = sorted((shared_data / "networks/reference/sync").glob("*.json"))
    assert len(paths) == 23
    for reference in (json.loads(path.read_text()) for path in paths):
        network = read_network(model_path(shared_data / "networks", reference["model"]))
        result = attractors(network, time_limit=600)
        assert result.complete
        assert list(network.genes) == reference["genes"]
        lengths = result.table["size"].astype(str).value_counts().to_dict()
        assert lengths == reference["count_by_length"]
        if "attractors" in reference:
            assert state_texts(result) == [x["states"] for x in reference["attractors"]]
        if reference["method"] == "exhaustive":
            assert result.table["basin"].tolist() == [x["basin"] for x in reference["attractors"]]
        if reference["model"].startswith("li2004"):
            assert result.leading(3)["basin"].tolist() == [1764, 151, 109]


@pytest.mark.parametrize("name", ["bbm095", "bbm058", "bbm026", "bbm074", "bbm040", "bbm032"])
def test_equals_the_asynchronous_references(shared_data, name):
    folder = shared_data / "networks"
    reference = json.loads((folder / "reference/async_attractors.json").read_text())["models"]
    expected = reference[f"{name}.bnet"]
    result = attractors(read_network(folder / f"models/{name}.bnet"), update="async")
    assert result.complete
    assert (
        sorted(result.table["size"]) == [1] * expected["fixed_points"] + expected["complex_sizes"]
    )


def test_an_attractor_too_large_to_list_has_its_exact_size_and_activity(tmp_path):
    rules = {f"g{i}": f"!g{i}" for i in range(70)} | {"on": "1", "off": "0"}
    result = attractors(BooleanNetwork.from_rules(rules), update="async")
    assert result.table["size"].tolist() == [2**70]
    assert result.activity.loc[1].tolist() == [0.5] * 70 + [1, 0]
    assert not result.summary()["all_states_listed"]
    folder = exprlab.report.write(result, tmp_path / "out", xlsx=True)
    assert str(2**70) in (folder / "attractors.tsv").read_text()


def test_fixed_genes_hold_from_the_start():
    network = read_network(FAURE)
    off, on = (attractors(network, fix={"cycd": value}) for value in (0, 1))
    assert off.table[["size", "basin", "basin_share"]].to_numpy().tolist() == [[1, 512, 1]]
    assert on.table["size"].tolist() == [7]
    for options in ({"method": "sat"}, {"update": "async"}):
        assert cycles_of(attractors(network, fix={"CycD": 0}, **options)) == cycles_of(off)
    assert cycles_of(attractors(identity(2), fix={"g0": 1, "g1": 0})) == [(2,)]


def test_more_attractors_than_two_bytes_can_number():
    result = attractors(identity(17))
    assert result.complete
    assert result.table["basin"].tolist() == [1] * 2**17


@pytest.mark.parametrize("options", [{}, {"method": "sat"}, {"update": "async"}])
def test_a_limit_on_attractors_marks_the_answer_as_partial(options):
    assert attractors(identity(3), max_attractors=8, **options).complete
    result = attractors(identity(3), max_attractors=7, **options)
    assert (result.complete, len(result.table)) == (False, 7)
    assert "partial" in result.findings()[0]
    assert "max_attractors=" in result.provenance.warnings[0]


@pytest.mark.parametrize("options", [{"method": "exhaustive"}, {}, {"update": "async"}])
def test_a_limit_on_time_marks_the_answer_as_partial(options):
    result = attractors(counter(24), time_limit=1e-4, **options)
    assert not result.complete
    assert "time_limit=" in result.provenance.warnings[0]
    assert exprlab.report.figures(result)


def test_cycles_too_long_to_list(monkeypatch):
    monkeypatch.setattr(found, "MAX_LISTED_STATES", 100)
    result = attractors(counter(8))
    assert result.complete
    assert result.table[["size", "listed_states"]].to_numpy().tolist() == [[256, 0]]
    assert "without closing" in attractors(counter(40)).provenance.warnings[0]


def test_a_symbolic_search_without_memory_keeps_the_fixed_points(monkeypatch):
    monkeypatch.setattr(asynchronous, "MAX_BYTES", 1)
    result = attractors(read_network(FAURE), update="async")
    assert (result.complete, result.table["size"].tolist()) == (False, [1])


@pytest.mark.parametrize("options", [{}, {"method": "sat"}, {"update": "async"}])
def test_deep_and_wide_rules(options):
    deep = BooleanNetwork.from_rules({"a": "a", "b": "!(a & " * 3001 + "b" + ")" * 3001})
    assert cycles_of(attractors(deep, **options)) == [(1,), (2, 3)]
    genes = [f"g{i}" for i in range(300)]
    wide = BooleanNetwork.from_rules({"any": " | ".join(genes)} | dict.fromkeys(genes, "1"))
    assert cycles_of(attractors(wide, **options)) == [(2**301 - 1,)]


def test_trajectories_follow_the_rules():
    network = read_network(FAURE)
    path = trajectory(network, {"CycD": 1}).to_numpy()[:, 1:]
    assert (network.step(path[:-1]) == path[1:]).all()
    assert len(np.unique(path, axis=0)) == len(path) - 1
    walk = trajectory(network, "0" * 10, update="async", seed=1).to_numpy()[:, 1:]
    changed = walk[1:] != walk[:-1]
    assert (changed.sum(axis=1) == 1).all()
    assert (network.step(walk[:-1])[changed] == walk[1:][changed]).all()
    assert (network.step(walk[-1]) == walk[-1]).all()


def test_the_command(cli, tmp_path):
    options = ("--fix", "Rb=0,p27=0", "--start", "CycD=1", "--no-report")
    run = cli("network", "attractors", FAURE, *options, "--out", tmp_path / "out")
    assert list(run.table("attractors"))[:3] == ["attractor", "size", "basin"]
    assert run.table("attractors")["basin"].sum() == 256
    assert not run.table("trajectory")["Rb"].any()
    summary = run.record["summary"]
    assert summary["complete"] is True
    assert run.table("states").query(f"attractor == {summary['reached']}")["CycD"].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--fix", "Myc=0"), "no gene 'Myc'"),
        (("--fix", "Rb=2"), "0 or 1"),
        (("--fix", "Rb=0", "--fix", "rb=1"), "both 0 and 1"),
        (("--start", "101"), "each of the 10 genes"),
        (("--time-limit", "nan"), "--time-limit"),
        (("--max-attractors", "0"), "--max-attractors"),
        (("--update", "async", "--method", "sat"), "synchronous updates only"),
    ],
)
def test_bad_options_are_named(cli, tmp_path, options, message):
    run = cli("network", "attractors", FAURE, *options, "--out", tmp_path / "out", status=2)
    assert message in run.stderr


def test_what_cannot_be_searched_is_refused():
    with pytest.raises(InputError, match="30 free genes"):
        attractors(identity(31), method="exhaustive")
    with pytest.raises(InputError, match="read_network"):
        attractors("model.bnet")


def test_steps_without_a_start_are_refused():
    with pytest.raises(InputError, match="start="):
        attractors(BooleanNetwork.from_rules({"A": "!A"}), steps=5)


def test_the_findings_say_when_a_path_enters_its_cycle():
    network = BooleanNetwork.from_rules({"A": "!A", "B": "0"})
    assert attractors(network, start="01").findings()[-1].endswith("attractor 1 by step 1.")
