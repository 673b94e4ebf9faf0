"""The dense term, and the AUC."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_ndtr, ndtr
from scipy.stats import mannwhitneyu

import exprlab
from exprlab import InputError, markers
from exprlab._selection.kernels import HINGES
from exprlab.markers import dense
from exprlab.markers.auc import auc
from exprlab.simulate import markers_data

select = partial(markers.select, runs=2, budget=200_000)


def diffuse(n_classes=2):
    """Every gene follows the outcome a little. A third of the samples train."""
    rng, labels = np.random.default_rng(0), np.arange(180) % n_classes
    values = rng.normal(8, 1, (300, 180)) + rng.normal(0, 0.35, (300, n_classes))[:, labels]
    sheet = {"class": np.array([*"ABC"])[labels], "dose": rng.normal(labels, 0.1)}
    sheet["new"] = np.arange(180) // 60 > 0
    return exprlab.Expression(pd.DataFrame(values), pd.DataFrame(sheet), scale="log2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "n_classes"),
    [({"group": "class"}, 2), ({"group": "class"}, 3), ({"response": "dose"}, 2)],
)
def test_many_small_effects_improve_predictions_and_change_no_probability(outcome, n_classes):
    data, loss = diffuse(n_classes), "brier" if "group" in outcome else "rmse"
    both, sparse = (select(data, test={"new": True}, dense=on, **outcome) for on in (True, False))
    assert both.summary()["test"][loss] < 0.7 * sparse.summary()["test"][loss]
    pd.testing.assert_frame_equal(both.table, sparse.table)
    best = (markers.predict(r.model, data, best_set=True).table for r in (both, sparse))
    pd.testing.assert_frame_equal(*best, rtol=0.1 if "response" in outcome else 0)
    if "response" in outcome:
        made = both.predictions
        assert ((made["observed"] - made["predicted"]) / made["sd"]).std() == pytest.approx(1, 0.25)


def test_a_few_true_markers_get_no_dense_term():
    assert select(markers_data(n_genes=500).data, group="class").summary()["n_dense_genes"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 4])
def test_random_labels_rarely_get_a_dense_term(repeats):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(24), repeats)
    values = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 24)) + rng.normal(size=(100, 24))
    values = values[:, subjects] + rng.normal(0, 0.1, (100, len(subjects)))
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    shared = np.empty((0, len(subjects))), subjects, np.full(100, 0.05), 5
    labels = (rng.permutation(24)[None, subjects] % 2.0 for _ in range(40))
    assert sum(len(dense.learn_dense(values, y, *shared)[0]) for y in labels) <= 2


def test_small_batches_do_not_give_held_out_samples_away():
    rng, batches = np.random.default_rng(0), np.eye(8)[:, np.arange(32) // 4]
    values, prior = rng.normal(size=(2000, 32)), np.full(2000, 0.01)
    for outcome in rng.normal(size=(3, 1, 32)):
        assert not len(dense.learn_dense(values, outcome, batches, np.arange(32), prior, 5)[0])


@pytest.mark.parametrize("n_genes", [8, 40])
def test_the_ridge_fit_solves_its_normal_equations(n_genes):
    rng, used = np.random.default_rng(0), np.arange(25) < 20
    x, y, prior = rng.normal(size=(n_genes, 25)), rng.normal(size=(1, 25)), rng.random(n_genes)
    ((genes, _, path),) = dense._ridges(x, y, np.ones((25, 1)), used, prior, [(1, 100)])[1]
    rows = (x[:, used] - x[:, used].mean(axis=1, keepdims=True))[genes]
    variances = prior[genes] * np.corrcoef(rows, y[:, used])[-1, :-1] ** 2
    penalty = np.diag(20 * dense._PENALTIES[3] * variances.sum() / variances)
    assert path[3] == pytest.approx(np.linalg.solve(rows @ rows.T + penalty, rows @ y[:, used].T))


def test_missing_genes_are_made_good_or_named():
    data = diffuse()
    model = select(data, group="class", test={"new": True}).model
    values = data.values.iloc[:, 60:]
    ordered = np.array(model.preprocessing.genes)[np.argsort(-model.dense.shares[:, 0])]
    fewer = markers.predict(model, values.drop(index=ordered[1::3]))
    assert (fewer.table["predicted"].to_numpy() != data.samples["class"][60:]).mean() < 0.1
    lost = np.sort(model.dense.shares[:, 0])[::-1][1::3].sum()
    assert f"{lost:.1%} of the dense score" in fewer.provenance.warnings[0]
    with pytest.raises(InputError, match=f"rests on: {ordered[0]}"):
        markers.predict(model, values.drop(index=ordered[:100]))
    gaps = values.copy()
    gaps.loc[ordered[:100], gaps.columns[0]] = np.nan
    assert markers.predict(model, gaps).table["status"][:2].tolist() == [
        "marker genes missing",
        "ok",
    ]


@pytest.mark.slow
def test_excluded_genes_and_a_class_that_a_fold_lacks_get_no_weight():
    data = diffuse(3)
    parts = np.where(data.samples["class"] == "C", 0, np.arange(180) // 90)
    data = replace(data, samples=data.samples.assign(part=parts))
    result = select(data, group="class", genes=list(data.values.index[:100]), folds="part")
    weighted = np.array(result.model.preprocessing.genes)[result.model.dense.weights.any(axis=1)]
    assert set(weighted) == set(data.values.index[:100])
    assert result.predictions["p_A"].notna().all()


def test_the_bound_on_the_probit_likelihood_holds():
    x = np.linspace(-40, 8, 48_001)
    assert (sum(a * np.maximum(k - x, 0) ** 2 for k, a in HINGES) < -log_ndtr(x)).all()


def test_the_auc_is_mann_and_whitneys_for_each_class():
    rng, truth = np.random.default_rng(0), np.eye(4, dtype=bool)[np.arange(50) % 3]
    shares = (rng.random((50, 4)) + 0.3 * truth).round(1)
    each = [
        mannwhitneyu(column[is_in], column[~is_in]).statistic / is_in.sum() / (~is_in).sum()
        for column, is_in in zip(shares.T[:3], truth.T, strict=False)
    ]
    assert auc(shares, truth)["auc"] == pytest.approx(np.mean(each))
    assert auc(shares[::3], truth[::3]) == {}
    narrow, wide = (auc(shares, truth, share) for share in (1, 0.25))
    assert wide["auc_lower"] < narrow["auc_lower"] < narrow["auc_upper"] < wide["auc_upper"]


@pytest.mark.parametrize(("gap", "sizes"), [(0, (20, 20)), (1.5, (40, 10)), (3, (10, 10))])
def test_the_interval_of_the_auc_covers_the_truth(gap, sizes):
    rng, truth = np.random.default_rng(0), np.eye(2, dtype=bool)[np.repeat([0, 1], sizes)]
    scores = (rng.normal(gap * truth[:, 1]) for _ in range(400))
    found = [auc(np.column_stack([-x, x]), truth) for x in scores]
    area = ndtr(gap / np.sqrt(2))
    assert 0.92 <= np.mean([f["auc_lower"] <= area <= f["auc_upper"] for f in found]) <= 0.995
