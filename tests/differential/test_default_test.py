"""What the default test does beyond limma's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import exprlab
from exprlab.differential import compare
from tests.fixtures.arrays import table_of

CASES = Path(__file__).parents[1] / "fixtures/cases"


def case(table, sheet, **options):
    data = exprlab.read(CASES / f"{table}.tsv.gz", samples=CASES / f"{sheet}.tsv.gz")
    return compare(data, group="group", **options).table.set_index("gene")


def called(table):
    return table.index[table["q_value"] < 0.05]


def noise(sizes, *, seed=0, n_genes=2000, factors=0):
    """Return logs of genes that differ in their variance, and the samples' groups."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    logs = rng.normal(size=(n_genes, len(groups))) * np.sqrt(0.5 / rng.chisquare(6, (n_genes, 1)))
    logs += rng.normal(0, 0.3, (n_genes, factors)) @ rng.normal(size=(factors, len(groups)))
    return logs + rng.normal(9, 2, (n_genes, 1)), groups


def run(logs, groups, scale="log2", **options):
    return compare(table_of(logs, scale, group=groups), group="group", **options)


@pytest.mark.parametrize("sizes", [(3, 3), (12, 4), (6, 6, 6)])
def test_where_limmas_assumptions_hold_its_numbers_are_given(sizes):
    logs, groups = noise(sizes)
    logs[:100] += 2 * groups
    ours, limma = (run(logs, groups, method=method) for method in ("auto", "limma"))
    pd.testing.assert_frame_equal(ours.table, limma.table)
    pd.testing.assert_frame_equal(ours.overall, limma.overall)


@pytest.mark.parametrize("kind", ["linear", "counts"])
def test_genes_that_rise_do_not_make_the_others_fall(kind):
    ours, limma = (called(case(f"one_way_{kind}", "six_six", method=m)) for m in ("auto", "limma"))
    assert ours.str.startswith("flat").mean() < 0.08 < limma.str.startswith("flat").mean()
    assert ours.str.startswith("up").sum() >= limma.str.startswith("up").sum()


def test_values_that_are_to_stay_as_measured_are_not_centred():
    logs, groups = noise((5, 5))
    table = run(logs + groups, groups, between="none").table
    assert table["log2_fold_change"].mean() == pytest.approx(1, abs=0.02)


def test_a_small_noisy_group_gives_no_calls():
    assert called(case("unequal_noise", "twelve_four")).empty


def test_genes_that_are_noisy_in_a_small_group_alone_are_seldom_called():
    logs, groups = noise((30, 3))
    logs[:200, 30:] += np.random.default_rng(1).normal(0, 0.6, (200, 3))
    ours, limma = (called(run(logs, groups, method=m).table) for m in ("auto", "limma"))
    assert 2 * len(ours) < len(limma)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["logs", "gaps", "counts"])
@pytest.mark.parametrize("sizes", [(8, 8), (5, 5, 5)])
def test_hidden_factors_bring_power_and_few_false_calls(kind, sizes):
    found = {"auto": [], "limma": []}
    for seed in range(3):
        logs, groups = noise(sizes, seed=seed, n_genes=1500, factors=2)
        rng = np.random.default_rng(seed + 10)
        logs[:150] += np.outer(rng.choice([-0.9, 0.9], 150), groups == 1)
        values = {
            "logs": logs,
            "gaps": np.where(rng.random(logs.shape) < 0.05, np.nan, logs),
            "counts": rng.poisson(2**logs),
        }[kind]
        for method, rows in found.items():
            result = run(values, groups, "counts" if kind == "counts" else "log2", method=method)
            rows += list(called(result.overall))
    ours, limma = map(np.array, found.values())
    assert (ours < 150).sum() > 1.3 * (limma < 150).sum()
    assert (ours >= 150).mean() < 0.08


def test_hidden_factors_leave_the_answer_free_of_order_and_baseline():
    logs, groups = noise((5, 5, 5), n_genes=500, factors=2)
    rows, columns = (np.random.default_rng(0).permutation(n) for n in logs.shape)
    result, shuffled = run(logs, groups), run(logs[rows][:, columns], groups[columns], baseline=2)
    assert result.n_hidden_factors == 2
    assert_allclose(shuffled.overall["p_value"], result.overall["p_value"][rows], rtol=1e-6)


def test_the_adjusted_fold_change_is_nearer_the_truth():
    logs, groups = noise((8, 8), factors=3)
    logs[:100] += groups
    table, truth = run(logs, groups).table, np.arange(len(logs)) < 100
    plain, adjusted = (table[f"{kind}log2_fold_change"] - truth for kind in ("", "adjusted_"))
    assert adjusted.std() < 0.9 * plain.std()


def test_a_least_change_is_tested_at_its_boundary():
    logs, groups = noise((4, 4))
    table = run(logs + groups, groups, min_change=1, between="none").table
    assert (table["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    size, error = table["log2_fold_change"].abs(), table["log2_fold_change"] / table["t"]
    tails = sum(stats.t.sf((size + side) / error, table["df"]) for side in (-1, 1))
    assert_allclose(table["p_value"], tails)


def test_a_gene_that_is_on_in_one_group_passes_the_filter():
    files = ("filter_drops_on_off_gene/counts", "filter_drops_on_off_gene/samples")
    gene = case(*files).loc["gene0"]
    assert gene["q_value"] < 1e-6
    assert gene["log2_fold_change"] == pytest.approx(9.5, abs=0.3)
    assert case(*files, method="limma").loc["gene0", "status"] == "low counts"
    assert case(*files, min_count=600).loc["gene0", "status"] == "low counts"


def test_proteins_that_were_not_seen_are_missing_unless_plainly_absent():
    logs, groups = noise((4, 4))
    logs[:20] += 12 - logs[:20].mean(axis=1, keepdims=True)
    chance = 1 / (1 + np.exp(1.5 * (logs - 6.5)))
    seen = np.random.default_rng(1).random(logs.shape) > chance
    seen[:20, :4] = False
    result = run(2 ** (logs + 15) * seen, groups, "linear")
    assert np.isnan(result.data.matrix[100:][~seen[100:]]).mean() > 0.5
    assert set(range(20)) <= set(called(result.table))
    assert len(called(result.table)) <= 25
    assert (result.table["log2_fold_change"][:20] > 3).all()


def test_sex_genes_are_found_and_a_batch_is_not_taken_for_the_groups(shared_data):
    folder = shared_data / "cohorts"
    data = exprlab.read(folder / "hapmap.tsv.gz", samples=folder / "hapmap_samples.tsv")
    table = compare(data, group="sex").table.set_index("gene")
    kinds = pd.read_csv(folder / "hapmap_sex_genes.tsv", sep="\t", index_col=0)["kind"]
    found = kinds[kinds.index.isin(called(table))]
    assert (found == "Y").sum() >= 4
    assert len(found) >= 7
    null = folder / "confounded_null.tsv.gz"
    data = exprlab.read(null, samples=folder / "confounded_null_samples.tsv")
    assert len(called(compare(data, group="group").table)) <= 5
