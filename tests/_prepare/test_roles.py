"""The design is decided by structure and data, so most columns here have nonsense for names."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError
from exprlab.differential import compare
from exprlab.differential.moderated import analyse
from exprlab.differential.options import DiffOptions
from exprlab.markers.options import MarkerOptions
from exprlab.markers.training import training_samples
from exprlab.normalize.spots import choose_arrays, spot_table
from tests.fixtures.arrays import spots_of, table_of

CASES = Path(__file__).parents[1] / "fixtures/cases"


def case(name, **renamed):
    folder = CASES / name
    table = next(
        path for path in sorted(folder.iterdir()) if not path.name.startswith(("sam", "net"))
    )
    sheet = pd.read_csv(next(folder.glob("samples*")), sep=r"[,\t]", engine="python")
    return exprlab.read(table, samples=sheet.rename(columns=renamed))


def roles(result):
    return {column.name: column.role for column in result.provenance.design}


def called(result):
    return set(result.table["gene"][result.table["q_value"] < 0.05])


def noise(rng, n_samples, n_genes=400):
    return rng.normal(8, 2, (n_genes, 1)) + rng.normal(0, 0.3, (n_genes, n_samples))


def effects(rng, codes, size=0.4, n_genes=400):
    return rng.normal(0, size, (n_genes, np.max(codes) + 1))[:, codes]


def test_repeated_biopsies_are_no_replicates():
    data = case("repeated_biopsies", patient="zork")
    result = compare(data, group="group")
    assert roles(result) == {"group": "tested", "zork": "subject"}
    assert len(called(result)) <= 2
    assert len(called(compare(exprlab.as_expression(data, ignore="zork"), group="group"))) > 50


@pytest.mark.parametrize("telling_names", [True, False])
def test_lanes_of_one_library_are_added_up(telling_names):
    data = case("technical-replicates", replicate="zork", tech="blip")
    if not telling_names:
        names = [f"x{letter}" for letter in "abcdefghijklmnopqr"]
        frame = data.values.set_axis(names, axis="columns")
        data = exprlab.as_expression(frame, samples=data.samples.set_axis(names))
    result = compare(data, group="condition")
    assert result.summary()["n_samples"] == 6
    assert not called(result)
    assert result.normalization.sample_table["library_size"].sum() > 0.99 * data.matrix.sum()


def test_mice_numbered_within_each_group_are_subjects_and_not_blocks():
    rng, mouse = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    data = table_of(noise(rng, 24) + effects(rng, mouse), group=mouse // 4, zork=mouse % 4 + 1)
    result = compare(data, group="group")
    assert result.correlation == pytest.approx(0.64, abs=0.05)
    assert len(called(result)) <= 2


def test_pairs_that_cross_the_groups_are_fitted_unasked():
    data = case("numbered-label-as-line", litter="zork")
    for covariates in [], ["zork"]:
        assert {f"g{n:04}" for n in range(1, 21)} <= called(
            compare(data, group="group", covariates=covariates)
        )


def test_a_dose_that_acts_as_a_line_stays_one():
    rng, dose = np.random.default_rng(0), np.tile([1, 2, 3, 4], 4)
    values = noise(rng, 16) + rng.normal(0, 0.3, (400, 1)) * dose
    data = table_of(values, group=np.arange(16) // 8, zork=dose)
    assert not compare(data, group="group", covariates="zork").provenance.design[1].is_label
    labelled = exprlab.as_expression(data, factors="zork")
    assert compare(labelled, group="group", covariates="zork").provenance.design[1].is_label


@pytest.mark.parametrize("covariates", [[], ["site"], ["site", "batch"]])
def test_a_batch_that_follows_the_groups_is_fitted(covariates):
    assert not called(compare(case("site_and_unused_batch"), group="group", covariates=covariates))


def test_what_may_be_a_consequence_is_not_fitted_but_counted_both_ways():
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 12)
    grade = np.where(np.arange(24) % 6 == 0, 1 - group, group)
    result = compare(
        table_of(noise(rng, 24) + effects(rng, grade), group=group, zork=grade), group="group"
    )
    assert roles(result)["zork"] == "unused"
    assert len(called(result)) > 50
    assert f"{len(called(result))} genes differ without it" in result.findings()[0]
    assert "and 0 once it is allowed for" in result.findings()[0]


def test_a_batch_for_each_group_leads_the_findings():
    values = noise(np.random.default_rng(0), 6)
    data = table_of(values, group=["control"] * 3 + ["x"] * 3, batch=[1, 1, 1, 2, 2, 2])
    assert "'batch' of its own" in compare(data, group="group").findings()[0]


def test_real_studies_that_follow_the_groups_give_no_calls(shared_data):
    folder = shared_data / "cohorts"
    data = exprlab.read(
        folder / "confounded_null.tsv.gz", samples=folder / "confounded_null_samples.tsv"
    )
    assert len(called(compare(data, group="group"))) <= 5


@pytest.mark.parametrize("pair", ["patient", None])
def test_an_estimable_contrast_is_not_refused(pair):
    contrast = "(R_post - R_pre) - (N_post - N_pre)"
    result = compare(case("responder_by_time"), group="arm", pair=pair, contrasts=contrast)
    assert called(result) == {f"gene{number}" for number in range(20)}


def test_pairs_within_one_group_are_pointed_to_subjects():
    with pytest.raises(InputError, match="subject='patient'"):
        compare(case("repeated_biopsies"), group="group", pair="patient")


def test_a_sample_without_a_covariate_is_left_out_and_counted():
    data = table_of(
        noise(np.random.default_rng(0), 8), group=np.arange(8) % 2, age=[np.nan, *range(7)]
    )
    result = compare(data, group="group", covariates="age")
    assert result.summary()["n_samples"] == 7
    assert "1 of 8 samples have no 'age'" in result.provenance.warnings[0]


@pytest.mark.parametrize(
    ("sheet", "covariates", "cell"),
    [("age_dirty", ["age"], "sp has '>69'"), ("group_with_period", [], r"sa has 'control\.'")],
)
def test_a_slip_in_the_sheet_is_named(sheet, covariates, cell):
    data = exprlab.read(CASES / "groups.tsv.gz", samples=CASES / f"{sheet}.csv.gz")
    with pytest.raises(InputError, match=cell):
        compare(data, group="group", covariates=covariates)


@pytest.mark.parametrize(
    ("control", "other"),
    [
        ("Saline", "Agonist"),
        ("siCtrl", "siAKT1"),
        ("BmWt", "BmKo"),
        ("sham op", "MCAO"),
        ("IgG", "CTCF"),
        ("uninfected", "infected"),
    ],
)
def test_a_plain_control_is_the_baseline(control, other):
    data = table_of(noise(np.random.default_rng(0), 4, 20), group=[other, control] * 2)
    assert compare(data, group="group").findings()[0].startswith(f"{other} vs {control}")


def test_without_a_control_the_findings_begin_with_the_direction():
    data = table_of(noise(np.random.default_rng(0), 4, 20), group=["CD4+", "CD4-"] * 2)
    assert "higher in 'CD4-'" in compare(data, group="group").findings()[0]


def test_conditions_are_never_pooled():
    data = case("pooled-conditions", genotype="zork")
    with pytest.raises(InputError, match=r"one for each 'zork'.*where=.*compare"):
        exprlab.rhythm.detect(data)
    assert len(called(exprlab.study.run(data).results["compare"])) >= 10


def test_repeats_are_pooled():
    rng, times, repeat = (
        np.random.default_rng(0),
        np.tile(np.arange(0, 48, 4), 3),
        np.repeat([0, 1, 2], 12),
    )
    values = noise(rng, 36) + effects(rng, repeat)
    values[:40] += 0.6 * np.cos(2 * np.pi * (times / 24 - rng.random((40, 1))))
    rhythms = exprlab.rhythm.detect(table_of(values, time=times * 1.0, zork=repeat), period=24)
    assert roles(rhythms)["zork"] == "block"
    assert 38 <= len(rhythms.rhythmic) <= 46


def test_each_stress_is_a_series_of_its_own():
    folder = CASES / "pooled-conditions"
    sheet = pd.read_csv(folder / "network_samples.tsv.gz", sep="\t").rename(
        columns={"stress": "zork"}
    )
    data = exprlab.read(folder / "network.tsv.gz", samples=sheet)
    assert exprlab.network.infer(data, surrogates=0).summary()["n_transitions"] == 45


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "renamed", "first"),
    [("survival_time_column", {"event": "zork"}, "gene0"), ("run-stops-on-times", {}, "g0001")],
)
def test_run_compares_groups_whose_times_are_no_course(name, renamed, first):
    study = exprlab.study.run(case(name, **renamed), group="group")
    assert study.summary().get("rhythm", {}).get("n_rhythmic", 0) == 0
    assert not any("No rhythm was found" in finding for finding in study.findings())
    assert first in called(study.results["diff"])
    assert 20 <= len(called(study.results["diff"])) <= 24


def test_a_single_series_in_two_batches_is_no_survival_study():
    data = table_of(
        noise(np.random.default_rng(0), 24, 60), time=np.arange(24.0) * 2, zork=np.arange(24) % 2
    )
    assert "rhythm" in exprlab.study.run(data, period=24).results


@pytest.mark.slow
def test_idle_columns_change_nothing():
    rng, harmed = np.random.default_rng(0), 0
    for n_samples in [6, 8, 12, 20] * 10:
        values = noise(rng, n_samples, 200) + rng.normal(0, 0.15, (200, 2)) @ rng.normal(
            size=(2, n_samples)
        )
        names = ["batch", "lane", "patient", *"abcdefg"]
        idle = {name: rng.permutation(np.arange(n_samples) % rng.integers(2, 5)) for name in names}
        result = compare(table_of(values, group=np.arange(n_samples) % 2, **idle), group="group")
        flagged = any("samples" in alert for alert in result.provenance.leading())
        harmed += flagged or set(roles(result).values()) != {"tested", "unused"}
    assert harmed <= 2


def test_the_design_is_shown_and_recorded(cli, tmp_path):
    folder = CASES / "repeated_biopsies"
    options = [
        folder / "expression.tsv.gz",
        "--samples",
        folder / "samples.tsv.gz",
        "--group",
        "group",
    ]
    done = cli("diff", *options, "--out", tmp_path / "diff")
    assert done.record["design"]["patient"]["role"] == "subject"
    assert done.stdout.index("patient  subject") < done.stdout.index("Findings")
    assert "subject (labels)" in (done.folder / "report.html").read_text("utf-8")
    assert "patient  subject" in cli("inspect", *options).stdout
    ignored = cli("diff", *options, "--ignore", "patient", "--no-report", "--out", tmp_path / "b")
    assert ignored.record["design"]["patient"]["role"] == "unused"


def waves(times, phases, n_genes=400):
    values = np.zeros((n_genes, len(times)))
    values[:30] = np.cos(2 * np.pi * (times / 24 - np.linspace(0, 0.2, 30)[:, None] - phases))
    return values


@pytest.mark.parametrize(
    "sizes",
    [[1, 2, 3, 4, 5, 6, 2, 1, 3, 5, 2, 4, 1, 6], [1, 1, 5, 6, 1, 1, 6, 4], [3, 1, 1, 3, 1, 1]],
)
def test_numbered_patients_are_subjects_however_unevenly_they_repeat(sizes):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    values = noise(rng, len(patient)) + effects(rng, patient, 0.6)
    data = table_of(values, group=patient >= len(sizes) // 2, zork=patient + 101)
    result = compare(data, group="group")
    assert roles(result)["zork"] == "subject"
    assert len(called(result)) <= 2
    assert "failed ones" not in " ".join(result.findings())


def test_ages_that_coincide_are_no_subjects():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 60, 60)
    values = noise(rng, 60) + rng.normal(0, 0.02, (400, 1)) * (age - 40)
    result = compare(table_of(values, group=np.arange(60) % 2, zork=age), group="group")
    assert roles(result)["zork"] == "unused"


@pytest.mark.parametrize(("size", "subject"), [(0.17, None), (0.4, "zork")])
def test_mice_numbered_anew_are_told_apart_when_named_or_only_a_little_alike(size, subject):
    rng, mouse = np.random.default_rng(0), np.repeat(np.arange(8), 4)
    data = table_of(noise(rng, 32) + effects(rng, mouse, size), group=mouse // 4, zork=mouse % 4)
    result = compare(data, group="group", subject=subject)
    assert roles(result)["zork within the groups"] == "subject"
    assert len(called(result)) <= 2


def test_stages_that_act_in_one_group_alone_are_no_mice():
    rng, group, stage = np.random.default_rng(0), np.arange(32) // 16, np.arange(32) % 4
    data = table_of(noise(rng, 32) + effects(rng, stage, 0.5) * group, group=group, zork=stage)
    assert "subject" not in roles(compare(data, group="group")).values()


def test_a_lopsided_column_is_no_numbering_of_subjects():
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 8)
    side = np.where(np.arange(16) % 4 == 0, 1 - group, group)
    values = noise(rng, 16) + effects(rng, side, 0.6)
    assert roles(compare(table_of(values, group=group, zork=side), group="group")) == {
        "group": "tested",
        "zork": "unused",
    }
    named = compare(table_of(values, group=group, seqbatch=side), group="group")
    assert roles(named)["seqbatch"] == "batch"


def test_samples_without_a_partner_are_not_partners_of_each_other():
    rng, patient = np.random.default_rng(0), np.r_[np.repeat(np.arange(6), 2), np.arange(6, 16)]
    values, group = noise(rng, 22) + effects(rng, patient, 0.8), np.arange(22) % 2
    values[:30] += group
    pairs = [f"p{number}" if number < 6 else None for number in patient]
    result = compare(table_of(values, group=group, zork=pairs), group="group")
    assert roles(result)["zork"] == "subject"
    assert 27 <= len(called(result)) <= 35


def test_a_batch_is_fitted_among_the_groups_that_share_it():
    rng, group = np.random.default_rng(0), np.repeat(["a", "b", "c"], 8)
    batch = np.repeat([0, 1, 0, 1, 2], [7, 1, 1, 7, 8])
    data = table_of(noise(rng, 24) + effects(rng, batch, 0.8), group=group, batch=batch)
    result = compare(data, group="group", baseline="a")
    assert (next(iter(result.by_comparison().values()))["q_value"] < 0.05).sum() <= 2
    assert "'a' shares no 'batch' with 'c'" in result.findings()[0]


def test_times_that_follow_the_groups_are_counted_both_ways():
    rng, day = np.random.default_rng(0), np.repeat([0, 1, 2, 0, 1, 2], [8, 2, 2, 2, 2, 8])
    values = noise(rng, 24) + effects(rng, day, 0.8)
    data = table_of(values, group=np.repeat(["control", "x"], 12), time=day * 1.0)
    assert "'time' goes with the groups" in compare(data, group="group").findings()[0]


@pytest.mark.parametrize(
    ("name", "stagger", "n_genes", "scale"),
    [
        ("mouse_line", 0, 400, "log2"),
        ("zork", 2, 400, "log2"),
        ("zork", 0, 2, "log2"),
        ("zork", 0, 6, "counts"),
    ],
)
def test_other_conditions_are_never_pooled(name, stagger, n_genes, scale):
    rng, line = np.random.default_rng(0), np.repeat([0, 1], 12)
    times = np.tile(np.arange(0.0, 48, 4), 2) + stagger * line
    values = (noise(rng, 24) + waves(times, line / 2))[:n_genes]
    values = np.round(2**values) if scale == "counts" else values
    with pytest.raises(InputError, match=f"one for each '{name}'"):
        exprlab.rhythm.detect(table_of(values, scale, time=times, **{name: line}), period=24)


@pytest.mark.slow
@pytest.mark.parametrize("sheet", ["numbered", "months"])
def test_run_compares_groups_whose_numbers_are_no_course(sheet):
    rng, group = np.random.default_rng(0), np.arange(48) % 2
    values = noise(rng, 48, 60)
    values[:10] += group
    if sheet == "numbered":
        frame = pd.DataFrame(values, columns=np.arange(1, 49)).add_prefix("g", axis="index")
        samples = pd.DataFrame({"sample": frame.columns, "group": group})
        data = exprlab.as_expression(frame, samples=samples)
    else:
        months, dead = rng.integers(1, 25, 48) * 1.0, rng.integers(0, 2, 48)
        data = table_of(values, group=group, time=months, status=dead)
    results = exprlab.study.run(data, group="group").results
    assert not results.keys() & {"rhythm", "compare"}
    assert len(called(results["diff"])) >= 10


def test_lanes_in_the_table_need_only_their_sample_in_the_sheet():
    lanes = case("technical-replicates")
    sheet = lanes.samples[["condition"]].rename(index=lambda name: name[:5]).reset_index()
    data = exprlab.as_expression(lanes.values, samples=sheet.drop_duplicates())
    assert compare(data, group="condition").summary()["n_samples"] == 6


def test_subjects_are_found_beside_a_measured_response():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(12), 3)
    response = rng.normal(size=12)[patient]
    data = table_of(
        noise(rng, 36) + effects(rng, patient), y=response, zork=patient, w=response > 0
    )
    training = training_samples(data, np.zeros(36, bool), MarkerOptions(response="y"))
    assert training.subject.name == "zork"


def test_stated_roles_reach_scanner_files():
    spots = spots_of(2 ** noise(np.random.default_rng(0), 8))
    sheet = spots.targets.assign(group=np.arange(8) // 4, zork=np.arange(8) // 2, blip=[0, 1] * 4)
    table = spot_table(spots, spots.flags)
    table = replace(table, samples=sheet).with_roles(subject="zork", ignore=["blip"])
    result = analyse(choose_arrays(spots, table), DiffOptions(group="group"))
    assert roles(result)["zork"] == "subject"
    assert "ignore" in result.provenance.design_record()["blip"]["reason"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_samples", [1, 4, 12])
def test_any_sheet_can_be_inspected(n_samples):
    count = np.arange(n_samples)
    sheet = {
        "empty": np.nan,
        "yes": count % 2 == 0,
        "when": pd.date_range("2020", periods=n_samples),
        "endless": np.where(count == 0, np.inf, count % 3),
        "huge": count % 3 * 1e300,
        7: count // 2,
    }
    frame = pd.DataFrame(noise(np.random.default_rng(0), n_samples, 60)).add_prefix("x_")
    found = exprlab.io.inspect(exprlab.Expression(frame, pd.DataFrame(sheet, frame.columns)))
    assert found.findings()
    assert set(roles(found)) == set(map(str, sheet))


def test_the_design_is_shown_before_the_analysis(cli, tmp_path):
    folder = CASES / "repeated_biopsies"
    options = ["--samples", folder / "samples.tsv.gz", "--group", "group", "--out", tmp_path / "a"]
    table = folder / "expression.tsv.gz"
    assert "patient  subject" in cli("diff", table, *options, "--contrast", "x", status=2).stdout
    assert cli("diff", table, *options, "--no-report").stdout.count("Design\n") == 1
