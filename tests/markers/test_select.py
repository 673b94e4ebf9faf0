from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError, markers
from exprlab.markers import fitting
from exprlab.markers.result import split_rhat
from exprlab.simulate import markers_data

select = partial(markers.select, runs=3, budget=150_000)
SMALL = markers_data(n_genes=30, n_samples=40).data


def with_columns(data, **columns):
    return replace(data, samples=data.samples.assign(**columns))


def probabilities(result):
    return result.table.set_index("gene")["probability"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "n_classes"), [({"group": "class"}, 2), ({"group": "class"}, 3), ({}, 2)]
)
def test_finds_planted_genes_and_predicts_held_out_samples(outcome, n_classes):
    simulated = markers_data(n_genes=400, n_samples=240, n_classes=n_classes)
    result = select(simulated.data, test={"split": "test"}, **outcome or {"response": "response"})
    assert set(result.table.query("probability > 0.9")["gene"]) == set(simulated.truth["gene"])
    assert set(result.sets["genes"][0].split(", ")) == set(simulated.truth["gene"])
    assert list(result.predictions["role"]) == ["test"] * 60
    test, made = result.summary()["test"], result.predictions
    if outcome:
        assert test["error_rate"] < test["chance_error_rate"] / 2
        assert made.filter(like="p_").sum(axis=1).to_numpy() == pytest.approx(1)
    else:
        assert ((made["observed"] - made["predicted"]) / made["sd"]).std() == pytest.approx(1, 0.25)
        assert test["r2"] > 0.7


def test_effects_point_to_the_class_that_a_gene_is_higher_in():
    simulated = markers_data(n_genes=20)
    effects = select(simulated.data, group="class").table.set_index("gene")["effect"]
    assert list(effects[simulated.truth["gene"]] > 0) == list(simulated.truth["higher_in"] == "B")


def test_order_and_threads_change_nothing():
    rng = np.random.default_rng(0)
    shuffled = SMALL.take_samples(rng.permutation(40)).take_genes(rng.permutation(30))
    first = select(SMALL, group="class", folds=2)
    with exprlab.workers(jobs=1):
        second = select(shuffled, group="class", folds=2)
    pd.testing.assert_series_equal(probabilities(first), probabilities(second), check_exact=True)
    again = second.predictions.sort_values("sample", ignore_index=True)
    pd.testing.assert_frame_equal(first.predictions, again, check_exact=True)


@pytest.mark.slow
@pytest.mark.parametrize("held", [{"test": {"split": "test"}}, {"folds": "split"}])
def test_held_out_samples_teach_the_model_nothing(held):
    data = markers_data(n_genes=600, n_samples=40).data
    data = data.with_values(2**data.matrix - 100, scale="linear", step="")
    others = (data.samples["split"] == "test").to_numpy() & (data.values.columns != "S004")
    altered = data.with_values(np.where(others, data.matrix[::-1] * 9, data.matrix), step="")
    flipped = data.samples["class"].map({"A": "B", "B": "A"})
    altered = with_columns(altered, **{"class": np.where(others, flipped, data.samples["class"])})
    first, second = (
        select(table, group="class", **held).predictions.set_index("sample")["p_A"]
        for table in (data, altered)
    )
    assert first["S004"] == pytest.approx(second["S004"], abs=1e-12)
    assert first["S008"] != pytest.approx(second["S008"])


@pytest.mark.slow
def test_noise_gives_no_markers_and_errors_at_chance():
    noise = (markers_data(n_genes=500, n_samples=60, effect=0, seed=seed) for seed in range(5))
    results = [select(simulated.data, group="class", folds=3) for simulated in noise]
    assert np.mean([r.summary()["cross_validation"]["error_rate"] for r in results]) > 0.42
    assert max(result.table["probability"].max() for result in results) < 0.95
    assert results[0].predictions.groupby("fold").size().tolist() == [20] * 3


@pytest.mark.slow
@pytest.mark.parametrize(("n_genes", "n_samples"), [(10, 8), (300, 8), (300, 16)])
@pytest.mark.parametrize("outcome", [{"group": "class"}, {"response": "response"}])
def test_noise_in_a_few_samples_is_not_called_markers(n_genes, n_samples, outcome):
    data = markers_data(n_genes=n_genes, n_samples=n_samples, effect=0).data
    result = select(data, budget=1_500_000, **outcome)
    assert (result.beyond_chance, result.summary()["n_markers"]) == (False, 0)
    assert "told from chance" in result.findings()[0]
    assert "stand in for each other" not in " ".join(result.findings())


@pytest.mark.slow
def test_a_signal_shared_by_many_genes_is_beyond_chance_but_names_none():
    rng, sheet = np.random.default_rng(0), pd.DataFrame({"class": ["A", "B"] * 10})
    values = rng.normal(8, 1, (400, 20)) + np.outer(rng.choice([-9, 9], 400), np.arange(20) % 2)
    data = exprlab.Expression(pd.DataFrame(values), sheet, scale="log2")
    result = select(data, group="class", budget=2_000_000, expected_size=3)
    assert result.beyond_chance
    assert "too many genes" in result.findings()[0]


def test_chance_is_not_judged_where_the_prior_forbids_an_empty_set():
    noise = markers_data(n_genes=300, n_samples=16, effect=0).data
    assert select(noise, group="class", expected_size=30).beyond_chance is None


def test_r_hat_tells_runs_that_keep_apart():
    traces = np.random.default_rng(0).normal(size=(4, 1000))
    assert split_rhat(traces) == pytest.approx(1, abs=0.01)
    assert split_rhat(traces + np.arange(4)[:, None]) > 1.4
    assert (split_rhat(0 * traces), split_rhat(0 * traces + np.arange(4)[:, None])) == (1, np.inf)


def test_numbered_batches_are_levels_and_not_a_slope():
    data = with_columns(SMALL, batch=np.arange(40) % 3 + 1, age=np.arange(40))
    model = select(data, group="class", covariates=["batch", "age"]).model
    assert [term.level for term in model.covariates] == ["1", "2", "3", None]


def test_classes_that_differ_in_case_are_pointed_out():
    labels = SMALL.samples["class"].mask(np.arange(40) < 10, SMALL.samples["class"].str.lower())
    with pytest.raises(InputError, match="differ only in letter case"):
        select(with_columns(SMALL, kind=labels), group="kind")


def test_near_copies_form_a_group_and_partners_do_not():
    simulated = markers_data(n_genes=30, n_markers=2)
    lead, partner = simulated.truth["gene"]
    values = simulated.data.values.copy()
    values.loc["copy"] = 20 - values.loc[lead]
    result = select(replace(simulated.data, values=values, genes=pd.DataFrame()), group="class")
    groups = result.table.set_index("gene")
    assert groups["group"][lead] == groups["group"]["copy"] != groups["group"][partner]
    assert groups["probability"]["copy"] == pytest.approx(0.5, abs=0.2)
    assert groups["group_probability"]["copy"] > 0.99


def test_a_quiet_marker_is_still_found():
    simulated = markers_data(n_genes=600, n_markers=1)
    gene, values = simulated.truth["gene"][0], simulated.data.values.copy()
    values.loc[gene] = (
        8 + (values.loc[gene] - values.loc[gene].mean()) * 0.3 / values.loc[gene].std()
    )
    result = select(replace(simulated.data, values=values), group="class")
    top = result.table.iloc[0]
    assert (top["gene"], top["prior"]) == (gene, result.table["prior"].min())
    assert top["probability"] > 0.99


@pytest.mark.parametrize("outcome", [{"group": "class"}, {"response": "response"}])
def test_a_covariate_takes_the_place_of_the_gene_that_mirrors_it(outcome):
    simulated = markers_data(n_genes=20, n_markers=2)
    mirrored, other = simulated.truth["gene"]
    data = with_columns(
        simulated.data, age=simulated.data.values.loc[mirrored], site=[*"xyy"] * 66 + ["x", "y"]
    )
    result = select(data, covariates=["Age", "site"], test={"split": "train"}, **outcome)
    assert probabilities(result)[mirrored] < 0.4 < 0.9 < probabilities(result)[other]
    test = result.summary()["test"]
    assert test["error_rate"] < 0.25 if "group" in outcome else test["r2"] > 0.6


def test_priors_and_a_gene_list_steer_the_selection():
    genes = ["gene1", "gene2", "GENE3", "absent"]
    result = select(SMALL, group="class", genes=genes, priors={"gene1": 1, "gene2": 0})
    status = result.table.set_index("gene")["status"]
    assert set(status.index[status == "ok"]) == {"gene1", "gene3"}
    assert probabilities(result)["gene1"] == 1
    assert any("absent" in warning for warning in result.provenance.warnings)


def test_bad_genes_keep_their_rows():
    values = SMALL.values.rename(index={"gene4": "gene3"})
    values.iloc[0], values.iloc[1, 5:], values.iloc[5, :3] = 7.0, np.nan, np.nan
    table = select(replace(SMALL, values=values, genes=pd.DataFrame()), group="class").table
    table = table.sort_index()
    assert list(table["gene"]) == list(values.index)
    assert list(table["status"][:3]) == ["constant", "too few values", "ok"]
    assert "merged" in table["status"][3]
    assert table["probability"].isna().equals(table["status"] != "ok")


def test_unlabelled_lone_and_empty_samples_do_not_train():
    labels = SMALL.samples["class"].copy()
    labels.iloc[:2] = np.nan, "odd"
    data = SMALL.with_values(np.where(np.arange(40) == 2, np.nan, SMALL.matrix), step="")
    result = select(with_columns(data, **{"class": labels}), group="class")
    made = result.predictions
    assert list(made["role"][:4]) == ["unlabelled", "left out", "left out", "training"]
    assert list(made["predicted"][:4].notna()) == [True, True, False, True]
    assert (result.model.classes, len(result.outcome)) == (("A", "B"), 37)
    assert all(word in " ".join(result.provenance.warnings) for word in ("S001", "odd", "S003"))


def test_a_spent_budget_is_a_warning():
    result = select(SMALL, group="class", tolerance=0)
    assert not result.agreement.agreed
    assert any("budget=" in warning for warning in result.provenance.warnings)


def test_counts_are_filtered_and_freed_of_library_size():
    simulated = markers_data(n_genes=600, n_markers=2)
    rng = np.random.default_rng(0)
    means = 2**simulated.data.matrix * np.where(simulated.data.samples["class"] == "A", 1, 6)
    means[0] = 0.05
    data = simulated.data.with_values(rng.poisson(means).astype(float), scale="counts", step="")
    table = select(data, group="class").table
    assert set(table["gene"][:2]) == set(simulated.truth["gene"])
    assert table["status"][0] == "low counts"


def test_default_priors_sum_to_the_expected_size():
    sds = np.random.default_rng(0).lognormal(size=1000)
    prior = fitting._prior(sds, np.full(1000, np.nan), 7.0)
    assert prior.sum() == pytest.approx(7)
    assert prior[sds.argmax()] == pytest.approx(10 * prior[sds.argmin()])


FAULTY = with_columns(SMALL, one="A", lone=["B"] + ["A"] * 39, gap=[np.nan] + [1.0] * 39, same=2.0)
FAULTY = with_columns(FAULTY, site=SMALL.samples["class"].map({"A": "north", "B": "south"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": None}, "either group="),
        ({"response": "response"}, "either group="),
        ({"group": "one"}, r"two classes.*A \(40\)"),
        ({"group": "lone"}, r"two classes.*B \(1\)"),
        ({"group": "response"}, "use response="),
        ({"group": None, "response": "class"}, "use group="),
        ({"group": None, "response": "same"}, "does not vary"),
        ({"test": {"one": "A"}}, "matches 40 of the 40"),
        ({"test": {"split": "other"}}, "No sample has"),
        ({"folds": 1}, "folds="),
        ({"folds": 41}, "folds="),
        ({"folds": "one"}, "two or more values"),
        ({"folds": "gap"}, "S001"),
        ({"folds": "class"}, "cut across"),
        ({"covariates": ["CLASS"]}, "given twice"),
        ({"expected_size": np.nan}, "expected_size="),
        ({"slab": 0}, "slab="),
        ({"slab_spread": -1}, "slab_spread="),
        ({"sampler": "gibbs"}, "sampler="),
        ({"sampler": "enumerate", "runs": 9, "budget": None}, "limited to 10"),
        ({"sampler": "enumerate"}, "only to sampling"),
        ({"group": None, "response": "response", "slab": 2}, "only to group="),
        ({"covariates": ["site"]}, "confounded"),
        ({"test": "split=test"}, "must map"),
        ({"priors": {"gene1": 2}}, "gene1"),
        ({"genes": ["nothing"]}, "same kind of identifier"),
        ({"genes": ["gene1"], "priors": {"gene1": 0}}, "No usable gene"),
        ({"runs": 1}, "runs="),
        ({"chains": 0}, "chains="),
        ({"tolerance": np.nan}, "tolerance="),
        ({"budget": 5}, "budget="),
        ({"budget": 1e30}, "budget="),
        ({"seed": -1}, "seed="),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        select(FAULTY, **{"group": "class"} | options)


def test_golub_from_the_raw_file(shared_data):
    folder = shared_data / "selection"
    data = exprlab.read(folder / "golub_expression.tsv.gz", samples=folder / "golub_samples.tsv")
    result = markers.select(data, group="class", test={"split": "test"}, budget=4_000_000)
    assert {"X95735_at", "M27891_at"} <= set(result.summary()["top_genes"])
    assert result.summary()["test"]["errors"] <= 2
    assert result.summary()["test"]["brier"] <= 0.035
