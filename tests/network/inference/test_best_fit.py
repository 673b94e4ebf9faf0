import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exprlab
from exprlab import InputError
from exprlab.network import binarize, class_members, in_class, infer
from exprlab.network.inference.bestfit import search
from exprlab.simulate import network_data
from validation._plain_networks import best_fit, courses


def fit(data, **options):
    return infer(data, method="best-fit", surrogates=0, **options)


def listed_sets(result, target):
    rows = result.rules[result.rules["target"] == f"g{target}"]
    sets = [tuple(int(x[1:]) for x in text.split(",") if x) for text in rows["regulators"]]
    return rows["error"].iloc[0], sets


def random_examples(seed, n=6, m=20):
    """Each example is a series of two states, and every gene varies."""
    before, after = np.random.default_rng(seed).integers(0, 2, (2, n, m))
    before[:, 0], before[:, 1] = 0, 1
    return before, after


def as_courses(before, after, **facts):
    return courses(*np.stack([before.T, after.T], axis=2), **facts)


def table_error(table, inputs, labels, weights):
    rows = (1 << np.arange(len(inputs))[::-1]) @ inputs
    return weights[np.asarray(table, dtype=int)[rows] != labels].sum()


@pytest.mark.slow
@given(
    seed=st.integers(0, 10**6),
    m=st.sampled_from([6, 8, 23, 64, 65]),
    max_inputs=st.integers(1, 4),
    scale=st.sampled_from([None, 1, 0.1, 20]),
    gaps=st.booleans(),
)
def test_equals_brute_force_with_weights_and_gaps(seed, m, max_inputs, scale, gaps):
    rng = np.random.default_rng(seed)
    before, after = (values.astype(float) for values in random_examples(seed, m=m))
    weights = np.ones(m) if scale is None else scale * np.r_[1, 1, rng.integers(0, 4, m - 2)]
    if gaps:
        before[rng.integers(6, size=m // 4), rng.integers(2, m, m // 4)] = np.nan
        after[:, 2:][rng.random((6, m - 2)) < 0.2] = np.nan
    data = as_courses(before, after, trust=np.repeat(weights, 2))
    result, n_networks = fit(data, max_inputs=max_inputs, weights="trust"), 1
    for target in range(6):
        seen = ~np.isnan(before).any(axis=0) & ~np.isnan(after[target])
        inputs, labels, counts = before[:, seen].astype(int), after[target, seen], weights[seen]
        error, sets = best_fit(inputs, labels, counts, max_inputs)
        assert listed_sets(result, target) == (pytest.approx(error), sets)
        tables = result.rules.loc[result.rules["target"] == f"g{target}", "table"]
        n_networks *= sum(2 ** table.count("*") for table in tables)
        for chosen, table, free in zip(sets, tables, itertools.cycle("01"), strict=False):
            outputs = list(table.replace("*", free))
            assert table_error(outputs, inputs[list(chosen)], labels, counts) == pytest.approx(
                error
            )
    assert result.log10_networks == pytest.approx(np.log10(float(n_networks)))


@pytest.mark.parametrize("seed", range(5))
def test_required_and_forbidden_regulators(seed):
    before, after = random_examples(seed)
    edges = {"required": [("g1", "g0"), ("G4", "g0")], "forbidden": [("g2", "g0"), ("g3", "g1")]}
    result = fit(as_courses(before, after), regulators=["g0", "g1", "g2", "g3"], **edges)
    admitted = {
        0: lambda chosen: {1, 4} <= set(chosen) <= {0, 1, 3, 4},
        1: lambda chosen: set(chosen) <= {0, 1, 2},
        5: lambda chosen: 4 not in chosen,
    }
    for target, admits in admitted.items():
        expected = best_fit(before, after[target], np.ones(20), 3, admits)
        assert listed_sets(result, target) == expected
    assert {"g1", "g4"} <= set(result.network.rule("g0").inputs)


@pytest.mark.parametrize("name", ["forcing", "nested", "A2", "ainf"])
def test_a_function_class_gives_its_best_members(name):
    before, after = random_examples(3, n=5)
    constants = {"A2": [[0]], "ainf": [[1]]}.get(name, [[0], [1]])
    members = [constants, *(class_members(name, size) for size in (1, 2, 3))]

    def class_error(inputs, labels, weights):
        return min(table_error(table, inputs, labels, weights) for table in members[len(inputs)])

    result = fit(as_courses(before, after), function_class=name)
    for target in range(5):
        expected = best_fit(before, after[target], np.ones(20), 3, error_of=class_error)
        assert listed_sets(result, target) == expected
    assert all(in_class(rule.table, name) for rule in result.network.rules if rule.inputs)


@pytest.mark.parametrize("budget", [0, 2])
def test_lists_every_function_within_an_error(budget):
    before, after = random_examples(1, n=4, m=7)
    expected = set()
    for target, size in itertools.product(range(4), range(4)):
        for chosen in itertools.combinations(range(4), size):
            for table in itertools.product([0, 1], repeat=1 << size):
                cube = np.reshape(table, (2,) * size)
                error = table_error(table, before[list(chosen)], after[target], np.ones(7))
                if error <= budget and all(np.diff(cube, axis=i).any() for i in range(size)):
                    names = ",".join(f"g{i}" for i in chosen)
                    expected.add((f"g{target}", names, "".join(map(str, table)), error))
    result = fit(as_courses(before, after), max_error=budget)
    assert sorted(result.functions.itertuples(index=False, name=None)) == sorted(expected)
    short = fit(as_courses(before, after), max_error=budget + 1, max_ties=2)
    assert any("partial" in warning for warning in short.provenance.warnings)


def test_a_search_cut_into_tasks_gives_the_same_ties(monkeypatch):
    data = as_courses(*random_examples(0, n=140, m=24))
    whole = fit(data)
    monkeypatch.setattr(search, "_TASK_SECONDS", 1e-4)
    cut = fit(data)
    pd.testing.assert_frame_equal(cut.rules, whole.rules)
    pd.testing.assert_frame_equal(cut.edges, whole.edges)
    assert whole.genes["optimal_sets"].sum() == len(whole.rules) > 140


def test_ties_beyond_the_limit_are_counted_and_flagged():
    data = as_courses(*random_examples(0, n=30, m=6))
    whole, short = fit(data), fit(data, max_ties=1)
    assert len(short.rules) == 30 < len(whole.rules)
    assert short.log10_networks == whole.log10_networks
    assert any("first tied sets" in warning for warning in short.provenance.warnings)


def test_screening_says_so_and_stays_close():
    data = network_data(n_genes=60, max_inputs=3, boolean=True).data
    exact, screened = fit(data), fit(data, candidates=10)
    assert exact.exact
    assert not screened.exact
    assert "10 screened candidates" in screened.provenance.warnings[0]
    loss = screened.genes["optimal_error"] - exact.genes["optimal_error"]
    assert loss.min() >= 0
    assert loss.sum() < 0.05 * exact.genes["optimal_error"].sum()


@pytest.mark.slow
def test_a_hopeless_search_is_screened_or_refused_before_any_work():
    data = as_courses(*random_examples(0, n=400, m=12))
    assert not fit(data, max_inputs=6, candidates=8, max_ties=1).exact
    with pytest.raises(InputError, match="over a day"):
        fit(data, max_inputs=6, candidates=400)


def test_the_network_drops_the_inputs_that_only_fit_noise():
    simulation = network_data(n_genes=30, n_series=40, n_times=4, boolean=True, noise=0.1)
    result = fit(simulation.data)
    found, truth = (
        set(x.itertuples(index=False)) for x in (result.network.edges(), simulation.truth)
    )
    assert len(found ^ truth) <= 0.1 * len(truth)
    assert result.genes["optimal_inputs"].sum() > 1.2 * len(truth)


def test_a_knocked_out_gene_is_no_example_for_its_own_rule():
    wild = np.array([[0, 1, 1, 0, 1, 0], [1, 0, 1, 1, 0, 1]])
    mutant = wild * [[1], [0]]
    data = courses(wild, mutant, knockout=["WT"] * 6 + ["G1"] * 6)
    result = fit(data)
    assert listed_sets(result, 1) == (0, [(0,)])
    assert result.genes["examples"].tolist() == [10, 5]
    side_by_side = exprlab.Expression(data.values, data.samples.drop(columns="series"))
    pd.testing.assert_frame_equal(fit(side_by_side).rules, result.rules)


@pytest.mark.parametrize("n", [12, 50, 100, 200])
def test_equals_boolnet(shared_data, n):
    folder = shared_data / "networks"
    reference = json.loads((folder / f"reference/bestfit_n{n}.json").read_text())["genes"]
    rules = fit(exprlab.read(folder / f"bestfit/noisy_n{n}.csv")).rules
    assert set(rules.itertuples(index=False, name=None)) == {
        (gene, ",".join(solution["regulators"]), solution["table"], answer["min_error"])
        for gene, answer in reference.items()
        for solution in answer["solutions"]
    }


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("two-means", "kmeans"), ("first-gap", "firstEdge"), ("largest-gap", "maxEdge")],
)
def test_thresholds_equal_boolnets(shared_data, ours, theirs):
    folder = shared_data / "networks"
    reference = json.loads((folder / "reference/binarize.json").read_text())
    for path in ("yeast4_timeseries", "dream4/size10_net1_timeseries"):
        bits = binarize(exprlab.read(folder / f"{path}.csv"), method=ours)
        expected = reference[path.split("/")[-1]][theirs]
        assert bits.genes["threshold"].to_dict() == pytest.approx(expected["thresholds"], abs=1e-9)
        texts = {gene: "".join(f"{x:.0f}" for x in row) for gene, row in bits.values.iterrows()}
        assert texts == expected["bits"]


@given(st.lists(st.integers(2, 30), min_size=2, max_size=12).filter(lambda x: len(set(x)) > 1))
def test_two_means_has_the_least_spread(numbers):
    values = np.array(numbers, dtype=float)

    def spread(high):
        return sum(((part - part.mean()) ** 2).sum() for part in (values[high], values[~high]))

    bits = binarize(exprlab.Expression(pd.DataFrame([[*values, np.nan]]))).matrix[0]
    assert np.isnan(bits[-1])
    least = min(spread(values > cut) for cut in np.unique(values)[:-1])
    assert spread(bits[:-1] == 1) == pytest.approx(least)


def test_a_constant_gene_has_no_threshold():
    bits = binarize(pd.DataFrame([[2.5, 2.5, 2.5], [1.5, 2.5, 4.5]], index=["flat", "rising"]))
    assert bits.matrix[0].tolist() == [0, 0, 0]
    assert "flat" in bits.provenance.warnings[-1]


@pytest.mark.parametrize("options", [{}, {"max_error": 4}, {"required": [("g1", "g5")]}])
def test_targets_with_few_candidates_are_searched_alone_to_the_same_end(monkeypatch, options):
    data = as_courses(*random_examples(0, n=9))
    options = {"regulators": ["g1", "g4", "g7"], "forbidden": [("g4", "g2")], **options}
    together = fit(data, **options).tables()
    monkeypatch.setattr(search, "_seconds_alone", lambda x: 1e-12 if len(x.signed) > 1 else 1)
    for name, table in fit(data, **options).tables().items():
        pd.testing.assert_frame_equal(table, together[name])
