"""The unit of replication, covariates, and genes under other names."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import exprlab
from exprlab import markers
from exprlab.simulate import markers_data

select = partial(markers.select, runs=3, budget=300_000)
SMALL = markers_data(n_genes=30, n_samples=40).data


def biopsies(seed=0, n_subjects=10, repeats=6):
    """Subjects differ in every gene, but neither class nor response has any effect."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(n_subjects), repeats)
    values = rng.normal(8, 1, (100, n_subjects))[:, who] + rng.normal(0, 0.2, (100, len(who)))
    sheet = {
        "donor": [f"d{number}" for number in who],
        "class": np.array(["A", "B"])[who % 2],
        "age": rng.normal(50, 10, n_subjects)[who] + rng.normal(0, 1, len(who)),
    }
    return exprlab.Expression(pd.DataFrame(values), pd.DataFrame(sheet), scale="log2")


@pytest.mark.parametrize("outcome", [{"group": "class"}, {"response": "age"}])
def test_repeated_samples_are_no_evidence(outcome):
    data = biopsies()
    assert select(data.with_roles(ignore=["donor"]), **outcome).summary()["n_markers"] > 0
    assert select(data.with_roles(subject="donor"), **outcome).beyond_chance is False


@pytest.mark.slow
def test_copies_of_each_sample_change_no_probability():
    values = pd.concat([SMALL.values, SMALL.values.add_suffix("b")], axis="columns")
    sheet = SMALL.samples[["class"]].assign(donor=SMALL.values.columns)
    sheet = pd.concat([sheet, sheet.add_suffix("b", axis="index")])
    twice = exprlab.Expression(values, sheet, scale="log2").with_roles(subject="donor")
    options = {"group": "class", "genes": list(values.index[:5]), "sampler": "enumerate"}
    once, again = (markers.select(data, **options).table for data in (SMALL, twice))
    assert again["probability"][:5].tolist() == pytest.approx(once["probability"][:5].tolist())


def test_a_response_that_changes_within_subjects_is_not_averaged_away():
    data, dose = biopsies(), np.tile(np.arange(6.0), 10)
    data = data.with_values(data.matrix + np.outer(np.arange(100) == 7, dose), step="")
    data = replace(data, samples=data.samples.assign(dose=dose)).with_roles(subject="donor")
    assert select(data, response="dose").table.iloc[0]["gene"] == "7"


def test_random_folds_keep_subjects_whole_and_the_interval_counts_subjects():
    result = select(biopsies().with_roles(subject="donor"), group="class", folds=5)
    made, score = result.predictions, result.summary()["cross_validation"]
    assert set(made.groupby("subject")["fold"].nunique()) == {1}
    assert set(made.groupby("fold")["class"].nunique()) == {2}
    of_samples = binomtest(score["errors"], 60).proportion_ci()
    assert score["error_rate_upper"] - score["error_rate_lower"] > 2 * np.ptp(of_samples)
    assert not any("flatters" in line for line in result.provenance.warnings)


@pytest.mark.parametrize("held", [{"test": {"half": 1}}, {"folds": "half"}])
def test_a_split_through_subjects_is_pointed_out(held):
    data = biopsies()
    data = replace(data, samples=data.samples.assign(half=np.arange(60) % 2))
    result = select(data.with_roles(subject="donor"), group="class", **held)
    assert any("flatters" in line for line in result.provenance.warnings)


def test_a_sample_without_a_covariate_is_left_out_counted_and_predicted():
    data = replace(SMALL, samples=SMALL.samples.assign(age=[np.nan, *np.linspace(20, 70, 39)]))
    result = select(data, group="class", covariates="age")
    assert any("1 of 40 samples have no 'age'" in line for line in result.provenance.warnings)
    first = result.predictions.iloc[0]
    assert (len(result.outcome), first["role"], first["predicted"] in "AB") == (
        39,
        "left out",
        True,
    )


def test_subjects_are_found_without_being_named():
    assert select(biopsies(), group="class").beyond_chance is False


def test_a_block_that_nobody_named_is_not_in_the_model():
    data, day = markers_data(n_genes=300, n_samples=40).data, np.arange(40) // 10
    shifts = np.random.default_rng(0).normal(size=(300, 4))[:, day]
    data = data.with_values(data.matrix + shifts, step="")
    data = replace(data, samples=data.samples.assign(day=np.array([*"wxyz"])[day]))
    result = select(data, group="class")
    assert "cannot be fitted here" in result.provenance.design_record()["day"]["reason"]
    assert not any("'day'" in step for step in result.provenance.steps)
    assert markers.predict(result.model, data.values).table["predicted"].notna().all()


def test_lists_priors_and_models_find_genes_by_symbol():
    names = SMALL.values.index
    probes = pd.Index([f"probe{number}" for number in range(60)])
    # Two probes for each gene, whose mean is the gene's value.
    values = pd.concat([SMALL.values + 1, SMALL.values - 1]).set_axis(probes)
    data = replace(SMALL, values=values, genes=pd.DataFrame({"symbol": [*names, *names]}, probes))
    table = select(data, group="class", genes=names[:3], priors={names[0]: 0}).table
    assert sorted(table["symbol"][table["status"] == "ok"]) == sorted([*names[1:3]] * 2)
    model = select(SMALL, group="class").model
    expected, found = (markers.predict(model, given).table for given in (SMALL, data))
    pd.testing.assert_frame_equal(found, expected)


def test_a_model_finds_its_genes_on_a_platform_with_other_identifiers():
    def probes(prefix):
        names = prefix + SMALL.values.index
        genes = pd.DataFrame({"symbol": SMALL.values.index.str.upper()}, names)
        return replace(SMALL, values=SMALL.values.set_axis(names), genes=genes)

    model = select(probes("old_"), group="class").model
    expected = markers.predict(model, probes("old_")).table
    for data in (SMALL, probes("new_")):
        pd.testing.assert_frame_equal(markers.predict(model, data).table, expected)
