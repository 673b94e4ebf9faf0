from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import exprlab
from exprlab import InputError
from exprlab._stats.clustering import adjusted_rand
from exprlab.timecourse import analyse
from exprlab.timecourse.shapes import cluster_shapes, landmarks
from tests.fixtures.arrays import table_of
from validation.timecourse import followed

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
UNEVEN = np.array([0, 1, 2, 4, 8, 24])


def noise(n_genes, n_samples, seed=0):
    rng = np.random.default_rng(seed)
    return 8 + rng.normal(0, 0.25, (n_genes, n_samples)) * rng.lognormal(0, 0.3, (n_genes, 1))


def two_strains(n_genes=300, replicates=2):
    strain, step, _ = np.indices((2, len(UNEVEN), replicates)).reshape(3, -1)
    sheet = {"time": UNEVEN[step], "strain": np.array(["wt", "ko"])[strain]}
    return noise(n_genes, len(step)), strain, step, sheet


def called(result, column="q_value"):
    return set(result.table.index[result.table[column] < 0.05])


def small_course():
    values, strain, step, sheet = two_strains(n_genes=40)
    values[0] += 0.15 * step * strain
    values[1] += 0.4 * strain
    return table_of(values[:, 1:], **{name: column[1:] for name, column in sheet.items()})


def test_the_three_tests_are_limmas_on_well_behaved_noise():
    # limma 3.54: topTable(eBayes(lmFit(y, model.matrix(~ strain * factor(time)))), coef = …).
    limma = [
        [0.0001451819, 0.2331852, 0.1851219],
        [1.162977e-05, 3.174289e-05, 0.07236436],
        [0.0006576278, 0.1936273, 0.04961178],
    ]
    table = analyse(small_course(), group="strain").table.sort_index().head(3)
    assert_allclose(table[["p_value", "p_difference", "p_interaction"]].T, limma, rtol=1e-5)


def test_shapes_onsets_and_differences_are_recovered():
    made = exprlab.simulate.timecourse_data(n_genes=1000)
    found, truth = analyse(made.data, group="strain"), made.truth
    table, responds = found.table.sort_index(), truth["shape"] != "none"
    changing = table["q_value"] < 0.05
    assert changing[responds].mean() > 0.97
    assert (changing & ~responds).sum() < 0.08 * changing.sum()
    differing = table["q_difference"] < 0.05
    assert differing[truth["differs"]].mean() > 0.9
    assert (differing & ~truth["differs"]).sum() <= 6
    kept = responds & table["cluster"].notna()
    assert (
        adjusted_rand(table["cluster"][kept].to_numpy(int), truth["shape"][kept].factorize()[0])
        > 0.97
    )
    assert (table["peak_time"] == truth["peak_time"])[responds].mean() > 0.9
    onsets = table["onset_time"].groupby(truth["shape"]).median()
    assert_allclose(onsets[["early pulse", "late rise"]], [8.33, 75], rtol=0.1)
    lacking = table[truth["differs"] & changing]
    assert (lacking["condition"] == "wt").all()
    assert lacking["mutant:onset_time"].isna().mean() > 0.85
    assert lacking["log2_difference"].median() == pytest.approx(-2, abs=0.25)
    assert found.clusters["log2_fold_change"].gt(0).tolist() == [True] * 3 + [False] * 2


def test_an_offset_is_a_difference_but_no_interaction_and_no_change():
    values, strain, _, sheet = two_strains()
    values[:10] += 2 * strain
    found = analyse(table_of(values, **sheet), group="strain")
    assert called(found, "q_difference") >= set(range(10))
    assert not (called(found) | called(found, "q_interaction")) & set(range(10))


def test_a_response_that_goes_one_way_leaves_the_flat_genes_alone():
    values, _, step, sheet = two_strains(n_genes=1000)
    values += np.random.default_rng(1).normal(0, 1.5, (1000, 1))
    values[:300] += np.linspace(0.5, 3, 300)[:, None] * (step >= 2)
    found = analyse(table_of(2**values, "linear", time=sheet["time"]))
    assert len(called(found) - set(range(300))) < 0.08 * len(called(found))
    assert found.table["log2_fold_change"][range(200, 300)].mean() == pytest.approx(2.7, abs=0.25)


def test_a_shared_response_is_no_difference_when_a_condition_lacks_times():
    values, strain, step, sheet = two_strains(replicates=3)
    values[:60] += 4 * (step == 2)
    kept = (strain == 0) | (step % 2 == 1) | (step == 0)
    found = analyse(
        table_of(values[:, kept], **{k: v[kept] for k, v in sheet.items()}), group="strain"
    )
    assert called(found) >= set(range(60))
    assert len(called(found, "q_difference")) <= 1


def test_a_gene_without_values_at_one_time_is_tested_on_the_rest():
    values, _, step, sheet = two_strains()
    values[:5] += 3 * (step >= 3)
    values[0, step == 0] = values[1, step == 3] = np.nan
    table = analyse(table_of(values, **sheet), group="strain").table
    assert (table["q_value"][[0, 1]] < 1e-6).all()
    assert_allclose(table["log2_fold_change"][[0, 1]], 3.2, atol=0.6)


def test_noise_that_persists_in_subjects_is_no_change():
    rng = np.random.default_rng(0)
    p_values = np.hstack([analyse(followed(rng)).table["p_value"] for _ in range(3)])
    assert 0.005 < (p_values < 0.01).mean() < 0.016  # Taken as independent, it is 0.06.


def test_subjects_that_differ_are_no_difference_between_their_arms():
    data = followed(np.random.default_rng(1))
    arms = np.tile(np.repeat(["control", "treated"], 3), 8)
    values = data.matrix.copy()
    values[:20] += 3 * (arms == "treated") * (data.samples["time"].to_numpy() >= 4)
    data = replace(data.with_values(values, step="Planted."), samples=data.samples.assign(arm=arms))
    differing = called(analyse(data, group="arm"), "q_difference")
    assert len(differing & set(range(20))) >= 19
    assert len(differing - set(range(20))) <= 4


def test_biopsies_of_one_subject_and_time_count_once():
    step, patient, _ = np.indices((5, 4, 3)).reshape(3, -1)
    values = np.repeat(noise(500, 20), 3, axis=1) + (noise(500, 60, seed=1) - 8) / 5
    found = analyse(table_of(values, time=step, patient=patient), subject="patient")
    assert len(called(found)) <= 1
    assert any("were averaged" in step for step in found.provenance.steps)


def test_a_batch_is_fitted_and_one_that_follows_time_is_named():
    step, batch = np.indices((6, 3)).reshape(2, -1)
    values = noise(300, 18) + (noise(300, 3, seed=1) - 8)[:, batch] * 6
    values[:20] += 1.2 * (step >= 3)
    assert len(called(analyse(table_of(values, time=step, batch=batch))) & set(range(20))) >= 19
    findings = analyse(table_of(noise(300, 18), time=step, batch=step // 3)).findings()
    assert any("'batch' changes with the time" in line for line in findings)


def test_conditions_are_never_pooled():
    values, strain, step, sheet = two_strains()
    values[:40] += 0.6 * step * (2 * strain - 1)
    with pytest.raises(InputError, match="compare them with group='strain'"):
        analyse(table_of(values, **sheet))


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ({"time": [0, 0, 0, 5, 5, 5]}, {}, "three or more times"),
        ({"time": [0, 1, 2, 3, 4, 5], "arm": list("aabbbb")}, {"group": "arm"}, "same stretch"),
        ({"time": [0, 0, 1, 1, 2, 2]}, {"terms": 3}, "up to 2"),
        ({"time": [0, 1, 2, 3, 4, 5]}, {"terms": 5}, "none to estimate noise"),
        ({"time": [0, 0, 1, 1, 2, 2], "day": list("aabbcc")}, {"covariates": "day"}, "confounded"),
        ({"time": [0, 0, 1, 1, 2, 2]}, {"baseline": "a"}, "Give both"),
    ],
)
def test_what_cannot_be_tested_is_refused(sheet, options, message):
    with pytest.raises(InputError, match=message):
        analyse(table_of(noise(50, 6), **sheet), **options)


@given(st.lists(st.integers(-20, 20), min_size=3, max_size=9), st.integers(1, 5))
def test_the_onset_is_where_the_curve_first_reaches_half_its_change(curve, stretch):
    curve, times = np.array(curve, float), np.arange(len(curve)) ** 2.0 * stretch
    (change,), (onset,), (peak,) = landmarks(curve[None], times)
    if not np.ptp(curve):
        assert np.isnan([onset, peak]).all()
        return
    assert np.interp(onset, times, curve) - curve[0] == pytest.approx(change / 2)
    assert ((curve[times < onset - 1e-9] - curve[0]) / change < 0.5).all()
    assert abs(change) == np.abs(curve - curve[0]).max() and onset <= peak


@pytest.mark.parametrize("count", [1, 3, 7])
def test_the_number_of_shapes_is_found(count):
    rng = np.random.default_rng(count)
    centres, truth = (
        np.linalg.qr(rng.normal(size=(10, 10)))[0][:count],
        rng.integers(count, size=600),
    )
    labels = cluster_shapes(centres[truth] + rng.normal(0, 0.12, (600, 10)), None)
    assert labels.max() + 1 == count
    assert count == 1 or adjusted_rand(labels, truth) > 0.98
    assert cluster_shapes(centres[truth] + rng.normal(0, 0.12, (600, 10)), 5).max() == 4


def test_the_command_explains_each_shape(cli, tmp_path, open_report):
    made = exprlab.simulate.timecourse_data(n_genes=1000)
    demo = exprlab.report.write(made, tmp_path / "demo", report=False)
    members = made.truth.groupby("shape")["gene"].agg(list)
    sets = {"<b>late": members["late rise"], "pulse": members["early pulse"]}
    sets |= {f"idle{n}": members["none"][n::15] for n in range(8)}
    lines = ("\t".join([name, "", *genes]) for name, genes in sets.items())
    (demo / "sets.gmt").write_text("\n".join(lines))
    outcome = cli(
        *("timecourse", demo / "expression.tsv", "--samples", demo / "samples.tsv"),
        *("--group", "strain", "--gene-sets", demo / "sets.gmt", "--regulons", demo / "sets.gmt"),
        *("--out", tmp_path / "out"),
    )
    table = outcome.table("timecourse").set_index("gene")
    late = table["cluster"][members["late rise"]].mode()[0]
    assert outcome.table("gene_sets").query(f"cluster == {late}")["set"].iloc[0] == "<b>late"
    behind = outcome.table("cluster_regulators")
    assert behind.query(f"cluster == {late}")["regulator"].tolist() == ["<b>late"]
    assert set(behind["regulator"]) == {"<b>late", "pulse"} and (behind["correlation"] > 0.9).all()
    regulators = outcome.table("regulators/regulators")
    assert set(regulators.query("q_change < 0.05")["regulator"]) == {"<b>late", "pulse"}
    assert regulators["q_value"].min() > 0.05
    assert "<b>late" in open_report(outcome.folder).inner_text("#findings")


def test_run_follows_a_response_and_asks_for_no_period(cli, tmp_path):
    outcome = cli(
        *("run", CASES / "response.tsv.gz", "--samples", CASES / "response_samples.tsv.gz"),
        *("--group", "strain", "--no-report", "--out", tmp_path / "out"),
    )
    changing = set(outcome.table("timecourse/timecourse").query("q_value < 0.05")["gene"])
    assert changing >= {f"g{n}" for n in range(20)} and len(changing) <= 22
    assert outcome.record["summary"]["rhythm"]["pattern"] == "response"
    assert outcome.record["summary"]["skipped"] == {} and outcome.record["warnings"] == []
    assert "--period" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("case", ["induction_no_rhythm", "one_pulse_no_rhythm"])
def test_a_response_is_found_where_there_is_no_rhythm(case):
    study = exprlab.study.run(exprlab.read(CASES / f"{case}.tsv.gz"))
    changing = set(study.results["timecourse"].changing["gene"])
    assert changing >= {f"g{n}" for n in range(50)} and len(changing) <= 55
    assert study.results["rhythm"].rhythmic.empty


def test_the_pattern_is_a_response_even_if_only_the_treated_respond():
    values, strain, step, sheet = two_strains()
    values[:30] += 2 * (step >= 3) * strain
    study = exprlab.study.run(table_of(values, **sheet), group="strain")
    assert study.summary()["rhythm"]["pattern"] == "response"
    assert set(study.results["timecourse"].differing.index) >= set(range(30))
    assert "compare" not in study.results and "diff" not in study.results


def test_fission_yeast_responds_and_atf21_differs(shared_data):
    folder = shared_data / "courses"
    data = exprlab.read(folder / "fission.tsv.gz", samples=folder / "fission_samples.tsv")
    found = analyse(data, group="strain")
    assert len(found.changing) >= 3500
    assert "SPBC2F12.09c" in found.table.nsmallest(5, "p_difference")["gene"].tolist()
    assert pd.Series(found.clusters["peak_time"]).median() == 30


def from_one_start(start="untreated", arms=("mock", "drug")):
    """Return a course in which the drug raises 30 genes by 3 at time 1, after which they return."""
    times = np.repeat([0, *[1, 2, 4, 8] * len(arms)], 3)
    arm = np.array([start] * 3 + [name for name in arms for _ in range(12)], dtype=object)
    values = noise(300, len(times))
    values[:30] += 3 / np.maximum(times, 1) * (arm == "drug")
    return table_of(values, time=times, arm=arm)


@pytest.mark.parametrize("start", ["untreated", "mock", None])
def test_conditions_may_share_their_samples_at_time_0(start):
    found = analyse(from_one_start(start), group="arm")
    table = found.table.sort_index()
    assert found.conditions == ["mock", "drug"]
    assert_allclose(table["drug:log2_fold_change"][:30].mean(), 3, atol=0.1)
    assert_allclose(table[["onset_time", "peak_time"]][:30], [[0.5, 1]] * 30)
    for column in ("q_value", "q_difference"):
        assert set(range(30)) <= called(found, column)
        assert len(called(found, column)) <= 34
    assert "the start of all conditions" in " ".join(found.findings())


def test_a_shared_start_is_counted_once():
    data = from_one_start()
    nine_means = analyse(table_of(data.matrix, time=np.arange(27) // 3), terms=8)
    found = analyse(data, group="arm")
    assert_allclose(*(each.table["p_value"].sort_index() for each in (found, nine_means)))


def test_a_start_and_one_treatment_are_one_course():
    found = analyse(from_one_start(arms=["drug"]), group="arm", baseline="untreated")
    assert not found.conditions
    assert (found.table.sort_index()["peak_time"][:30] == 1).all()


def test_a_condition_that_begins_later_is_named():
    values, strain, _, sheet = two_strains()
    values[:30] += 3 * strain
    data = table_of(values, **sheet | {"time": sheet["time"] + 0.5 * strain})
    found = analyse(data, group="strain")
    assert len(called(found)) <= 1
    assert "Sampling began later for ko." in " ".join(found.findings())


def test_run_follows_conditions_at_staggered_times():
    values, strain, step, sheet = two_strains()
    values[:30] += step
    data = table_of(values, **sheet | {"time": sheet["time"] * (1 + 0.1 * strain)})
    for table, group in ((data, "strain"), (from_one_start(), "arm")):
        study = exprlab.study.run(table, group=group)
        assert called(study.results["timecourse"]) >= set(range(30))
        assert not study.skipped


def test_an_early_response_is_timed_without_replicates():
    values = noise(300, 6) / 2 + np.random.default_rng(1).normal(4, 3, (300, 1))
    values[:30] += [0, 0, 4, 4, 4, 4]
    curves = analyse(table_of(values, time=UNEVEN), terms=1).curves
    found = landmarks(curves.values[:30], curves.times)
    assert_allclose(found.onset_time, 1.5, atol=0.1)
    assert_allclose(found.change.mean(), 4, atol=0.3)


def test_persistent_noise_is_allowed_for_among_many_subjects():
    data = followed(np.random.default_rng(0), n_genes=600, n_subjects=120)
    arms = np.tile(["control", "treated"], len(data.samples) // 2)
    table = analyse(replace(data, samples=data.samples.assign(arm=arms)), group="arm").table
    for column in ("p_value", "p_interaction"):
        assert 0.02 < (table[column] < 0.05).mean() < 0.075


def test_patients_with_their_own_times_are_still_patients():
    rng = np.random.default_rng(0)
    data = followed(rng, n_genes=600)
    times = np.repeat(np.arange(8.0), 6) + rng.uniform(0, 0.6, 48)
    values = data.matrix + rng.normal(size=(600, 6))[:, np.arange(48) % 6]
    values[:30] += 0.25 * times
    found = analyse(table_of(values, time=times, patient=data.samples["subject"].to_numpy()))
    assert len(called(found) & set(range(30))) >= 24
    assert len(called(found) - set(range(30))) <= 3
