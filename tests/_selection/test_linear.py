from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab._selection import Sampling, linear, select_linear


def problem(seed=0, n=40, p=7):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    forced = rng.normal(size=(n, 2))
    return x, 0.7 * x[:, 0] - 0.4 * x[:, 1] + forced[:, 0] + rng.normal(size=n), forced


def by_least_squares(x, y, forced, prior):
    n, p = x.shape
    base = np.column_stack([np.ones(n), forced])
    total, freedom = np.linalg.lstsq(base, y)[1][0], n - base.shape[1]
    weights, included, means = [], [], []
    for size in range(p + 1):
        for members in map(list, combinations(range(p), size)):
            beta, (rss,), *_ = np.linalg.lstsq(np.column_stack([x[:, members], base]), y)
            inside, mean = np.isin(np.arange(p), members), np.zeros(p)
            mean[members] = beta[:size] * n / (n + 1)
            evidence = (1 + n) ** ((freedom - size) / 2) / (1 + n * rss / total) ** (freedom / 2)
            weights.append(evidence * np.where(inside, prior, 1 - prior).prod())
            included.append(inside)
            means.append(mean)
    return np.array(weights) / sum(weights), np.array(included), np.array(means)


@pytest.mark.parametrize(("method", "tolerance"), [("enumerate", 1e-10), ("direct", 0.012)])
@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_least_squares_on_every_set(method, tolerance, seed):
    x, y, forced = problem(seed)
    prior = np.linspace(0.1, 0.6, 7)
    weights, included, means = by_least_squares(x, y, forced, prior)
    short = Sampling(budget=3_000_000)
    found = select_linear(x, y, prior=prior, forced=forced, method=method, sampling=short)
    assert found.probability == pytest.approx(weights @ included, abs=tolerance)
    assert found.coefficients[:, 0] == pytest.approx(weights @ means, abs=tolerance)
    assert found.any_of([2, 5]) == pytest.approx(
        weights @ included[:, [2, 5]].any(1), abs=tolerance
    )
    sets, set_weights = found.sets
    assert set_weights[0] == pytest.approx(weights.max(), abs=tolerance)
    assert sorted(sets.member_lists()[0]) == list(np.flatnonzero(included[weights.argmax()]))


@pytest.mark.parametrize(("method", "tolerance"), [("enumerate", 1e-9), ("direct", 0.01)])
@pytest.mark.parametrize("prior", ["fixed", "random"])
def test_agrees_with_bms(shared_data, method, tolerance, prior):
    folder = shared_data / "selection" / "reference"
    table = pd.read_csv(folder / "linear14_data.tsv", sep="\t").to_numpy()
    bms = pd.read_csv(folder / "linear14_bms.tsv", sep="\t")
    found = select_linear(
        table[:, 1:], table[:, 0], prior=3 / 14, learn_size=prior == "random", method=method
    )
    assert found.probability == pytest.approx(bms[f"pip_{prior}"], abs=tolerance)
    assert found.coefficients[:, 0] == pytest.approx(bms[f"mean_{prior}"], abs=tolerance)


@pytest.mark.parametrize("max_gram", [0, 100])
def test_copies_share_probability_and_constants_get_none(monkeypatch, max_gram):
    monkeypatch.setattr(linear, "_MAX_GRAM", max_gram)
    x, y, _ = problem(n=200)
    x[:, 5], x[:, 6] = -3 * x[:, 0], 7.0
    found = select_linear(x, y, prior=0.2, method="direct", sampling=Sampling(budget=1_000_000))
    assert found.probability[[0, 5]] == pytest.approx(0.5, abs=0.03)
    assert found.probability[[0, 5]].sum() == pytest.approx(found.any_of([0, 5]))
    assert found.probability[6] == 0


def test_the_seed_fixes_the_result_and_the_budget_is_kept():
    x, y, _ = problem(p=30)
    sampling = Sampling(budget=200_000, tolerance=0)
    results = []
    for jobs in (1, 2):
        with exprlab.workers(jobs=jobs):
            results.append(select_linear(x, y, prior=0.1, sampling=sampling, seed=(3, 1)))
    assert np.array_equal(results[0].by_run, results[1].by_run)
    assert not results[0].agreed
    assert results[0].proposals <= 200_000
