"""Cohorts from another platform, and batches among the training samples."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import markers
from exprlab.markers.alignment import Effects
from exprlab.markers.model import BALANCE_ASSUMED, OTHER_PLATFORM
from exprlab.simulate import markers_data

QUICK = {"runs": 2, "budget": 100_000}
N_GENES = 400
EFFECTS = np.random.default_rng(0).normal(0, 1, (N_GENES, 3)) * (np.arange(N_GENES) < 150)[:, None]


def cohort(sizes, seed, *, foreign=False):
    """Classes A, B and C differ in many genes. Another platform shifts and stretches each gene."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    values = EFFECTS[:, labels] + rng.normal(size=(N_GENES, len(labels)))
    if foreign:
        values = values * rng.lognormal(0, 0.2, (N_GENES, 1)) + rng.normal(0, 1.2, (N_GENES, 1))
    names = [f"s{seed}_{number}" for number in range(len(labels))]
    sheet = pd.DataFrame({"class": np.array([*"ABC"])[labels]}, names)
    return exprlab.Expression(pd.DataFrame(values + 8, columns=names), sheet, scale="log2")


@cache
def model_of(n_classes=2):
    return markers.select(cohort([30] * n_classes, 1), group="class", **QUICK).model


def as_version_1(model):
    return replace(model, effects=Effects.unknown(len(model.preprocessing.genes), 2, 0))


@pytest.mark.parametrize(
    "sizes", [(20, 20), (36, 4), (40, 0), (0, 12), (10, 10, 10), (0, 0, 30), (25, 5, 0)]
)
def test_another_platform_is_aligned_and_keeps_its_class_balance(sizes):
    result = markers.predict(model_of(len(sizes)), cohort(sizes, 2, foreign=True))
    assert (result.summary()["aligned"], result.summary()["errors"]) == (True, 0)
    assert set(result.table["status"]) == {"ok"}
    assert result.alignment.class_shares == pytest.approx(np.divide(sizes, sum(sizes)), abs=0.17)
    assert "another platform" in result.findings()[1]


@pytest.mark.parametrize("version_1", [False, True])
@pytest.mark.parametrize("sizes", [(100, 100), (100, 0), (0, 15), (2, 1), (1, 0)])
def test_the_training_platform_is_left_alone(sizes, version_1):
    model, data = as_version_1(model_of()) if version_1 else model_of(), cohort(sizes, 3)
    together = markers.predict(model, data)
    assert not together.alignment.shifted.any()
    assert set(together.table["status"]) == {"ok"}
    alone = markers.predict(model, data.values.iloc[:, :1]).table
    assert together.table["p_A"][0] == pytest.approx(alone["p_A"][0], abs=1e-12)


def test_many_biopsies_of_one_patient_are_no_other_platform():
    patient = cohort((1, 0), 4).matrix
    values = patient + np.random.default_rng(0).normal(0, 0.2, (N_GENES, 20))
    assert not markers.predict(model_of(), pd.DataFrame(values)).alignment.shifted.any()


@pytest.mark.parametrize(("sizes", "align"), [((3, 3), True), ((20, 20), False)])
def test_samples_that_are_not_aligned_are_marked_and_unchanged(sizes, align):
    data = cohort(sizes, 2, foreign=True)
    result = markers.predict(model_of(), data, align=align)
    assert set(result.table["status"]) == {OTHER_PLATFORM}
    assert "another platform" in result.provenance.warnings[0]
    alone = markers.predict(model_of(), data.values.iloc[:, :1]).table
    assert result.table["p_A"][0] == pytest.approx(alone["p_A"][0], abs=1e-12)


def test_a_table_of_both_platforms_has_only_the_other_one_aligned():
    own, other = cohort((10, 10), 3), cohort((25, 5), 2, foreign=True)
    both = pd.concat([own.values, other.values], axis="columns")
    both.iloc[::9, 25], both["blank"] = np.nan, np.nan
    result = markers.predict(model_of(), both)
    assert result.alignment.shifted.tolist() == [False] * 20 + [True] * 30 + [False]
    expected = markers.predict(model_of(), own).table["p_A"].tolist()
    assert result.table["p_A"][:20].tolist() == pytest.approx(expected, abs=1e-12)
    assert result.table["predicted"][20:50].tolist() == other.samples["class"].tolist()
    turned = markers.predict(model_of(), both.iloc[::-1, ::-1]).table["p_A"][::-1]
    assert turned.to_numpy() == pytest.approx(result.table["p_A"].to_numpy(), nan_ok=True)


@pytest.mark.parametrize("outcome", [{"group": "class"}, {"response": "response"}])
def test_a_few_markers_cannot_tell_the_balance_and_say_so(outcome):
    simulated = markers_data(n_genes=300, n_samples=300)
    data, trained = simulated.data, np.arange(300) < 150
    model = markers.select(data.take_samples(trained), **outcome, **QUICK).model
    own, bias = data.take_samples(~trained), np.random.default_rng(0).normal(0, 1.2, (300, 1))
    bias[data.values.index.isin(simulated.truth["gene"])] = 1.5
    moved = own.with_values(own.matrix + bias, step="")
    loss = "brier" if "group" in outcome else "rmse"
    before, raw = markers.predict(model, own), markers.predict(model, moved, align=False)
    after = markers.predict(model, moved)
    assert set(after.table["status"]) == {BALANCE_ASSUMED}
    assert after.summary()[loss] < 1.3 * before.summary()[loss] < raw.summary()[loss]


def far_apart(n_genes, sizes, seed):
    """Every gene tells class A from class B, as between two tissues."""
    data = cohort(sizes, seed)
    values = data.matrix + 3 * np.outer(EFFECTS[:, 1] - EFFECTS[:, 0], data.samples["class"] == "B")
    return data.with_values(values, step="").take_genes(np.arange(n_genes))


@pytest.mark.parametrize("n_genes", [12, 150])
def test_a_cohort_of_a_rare_class_stays_that_class(n_genes):
    model = markers.select(far_apart(n_genes, (72, 8), 1), group="class", **QUICK).model
    rare = far_apart(n_genes, (0, 20), 2)
    new, old = (markers.predict(fitted, rare) for fitted in (model, as_version_1(model)))
    assert (set(new.table["predicted"]), new.summary()["n_other_platform"]) == ({"B"}, 0)
    assert old.table["p_B"].tolist() == new.table["p_B"].tolist()


def test_an_extreme_response_on_a_small_panel_is_no_other_platform():
    rng, doses = np.random.default_rng(0), np.append(np.linspace(-2, 2, 60), np.linspace(3, 6, 20))
    values = pd.DataFrame(np.outer(EFFECTS[:12, 0], doses) + rng.normal(8, 1, (12, 80)))
    data = exprlab.Expression(values, pd.DataFrame({"dose": doses}), scale="log2")
    model = markers.select(data.take_samples(doses < 3), response="dose").model
    summary = markers.predict(model, data.take_samples(doses >= 3)).summary()
    assert (summary["n_other_platform"], summary["rmse"] < 1) == (0, True)


def test_a_version_1_model_marks_another_platform_and_changes_no_number():
    model, data = as_version_1(model_of()), cohort((20, 20), 2, foreign=True)
    result = markers.predict(model, data)
    assert set(result.table["status"]) == {OTHER_PLATFORM}
    assert "select markers again" in result.findings()[1]
    alone = markers.predict(model, data.values.iloc[:, :1]).table
    assert result.table["p_A"][0] == pytest.approx(alone["p_A"][0], abs=1e-12)


def test_a_test_set_from_another_platform_is_marked():
    parts = cohort((15, 15), 1), cohort((6, 6), 2, foreign=True)
    values = pd.concat([part.values for part in parts], axis="columns")
    sheet = pd.concat([part.samples.assign(new=place) for place, part in enumerate(parts)])
    data = exprlab.Expression(values, sheet, scale="log2")
    result = markers.select(data, group="class", test={"new": 1}, **QUICK)
    assert set(result.predictions["status"]) == {OTHER_PLATFORM}
    assert any("aligns them by default" in line for line in result.provenance.warnings)


@pytest.mark.slow
def test_the_command_aligns_and_reports_it(cli, tmp_path):
    cohort((20, 20), 1).values.rename(index="g{}".format).to_csv(tmp_path / "old.csv")
    new = cohort((12, 3), 2, foreign=True)
    new.values.rename(index="g{}".format).to_csv(tmp_path / "new.csv")
    pd.concat([cohort((20, 20), 1).samples, new.samples]).to_csv(tmp_path / "sheet.csv")
    sheet, quick = ("--samples", tmp_path / "sheet.csv"), ("--runs", 2, "--budget", 100_000)
    fitted = cli(
        "markers", tmp_path / "old.csv", *sheet, *quick, "--group", "class", "--out", tmp_path / "m"
    )
    inputs = fitted.folder / "model.json", tmp_path / "new.csv", *sheet
    done = cli("predict", *inputs, "--out", tmp_path / "p")
    assert (done.record["summary"]["n_other_platform"], done.record["summary"]["auc"]) == (15, 1)
    page = (done.folder / "report.html").read_text("utf-8")
    assert all(text in page for text in ("ROC curve", "aligned to those"))
    marked = cli("predict", *inputs, "--no-align", "--out", tmp_path / "q").table("predictions")
    assert set(marked["status"]) == {OTHER_PLATFORM}


def batched(seed, effect, n=80):
    """Four in five samples of a class are in its own batch. Only gene 0 may differ by class."""
    rng, labels = np.random.default_rng(seed), np.arange(n) % 2
    batch = labels ^ (np.arange(n) % 10 >= 8)
    values = rng.normal(8, 1, (N_GENES, n)) + 2 * np.outer(EFFECTS[:, 0], batch)
    values[0] += effect * labels - 3 * batch
    sheet = {"class": np.array([*"AB"])[labels], "batch": batch, "size": rng.normal(labels, 0.3)}
    return exprlab.Expression(pd.DataFrame(values), pd.DataFrame(sheet), scale="log2")


@pytest.mark.slow
@pytest.mark.parametrize("outcome", [{"group": "class"}, {"response": "size"}])
def test_a_batch_that_follows_the_classes_gives_no_markers(outcome):
    options, columns = {**outcome, "runs": 2, "budget": 600_000}, ["batch", *outcome.values()]
    tables = [batched(seed, 0) for seed in range(4)]
    tables = [replace(data, samples=data.samples[columns]) for data in tables]
    assert markers.select(tables[0].with_roles(ignore=["batch"]), **options).beyond_chance
    results = [markers.select(data, **options) for data in tables]
    # Noise may reach a Bayes factor of 10 up to one time in ten.
    assert sum(result.beyond_chance is False for result in results) >= 3
    assert results[0].provenance.design_record()["batch"]["role"] == "batch"


@pytest.mark.slow
def test_a_batch_that_follows_the_classes_does_not_pass_for_accuracy():
    def area(seed):
        data = batched(seed, 0, n=60)
        data = replace(data, samples=data.samples[["batch", "class"]])
        model = markers.select(data, group="class", runs=2, budget=20_000).model
        return markers.predict(model, batched(seed + 10, 0, n=300)).summary()["auc"]

    assert np.mean([area(seed) for seed in range(4)]) < 0.6  # The batch itself would give 0.8.


def test_a_marker_that_a_batch_hides_is_found_and_predicts_without_the_batchs_label():
    result = markers.select(batched(0, 4), group="class", **QUICK)
    assert (result.table.iloc[0]["gene"], result.summary()["n_markers"]) == ("0", 1)
    new = batched(1, 4, n=200)
    for batch in (0, 1):
        one = new.take_samples((new.samples["batch"] == batch).to_numpy())
        made = markers.predict(result.model, one.values)
        assert not made.alignment.shifted.any()
        assert (made.table["predicted"].to_numpy() != one.samples["class"]).mean() < 0.08


def test_breast_tumours_of_another_cohort(shared_data):
    old, new = (
        exprlab.read(f"{stem}.tsv.gz", samples=f"{stem}_samples.tsv")
        for stem in (shared_data / "cohorts/breast_vdxs", shared_data / "cohorts/breast_expos")
    )
    model = markers.select(old, group="er", runs=2, budget=600_000).model
    for labels in (["pos", "neg"], ["pos"]):
        summary = markers.predict(model, new.take_samples(new.samples["er"].isin(labels).values))
        assert summary.alignment.aligned
        assert summary.summary()["error_rate"] < 0.15
