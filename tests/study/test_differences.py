import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab.simulate.diff import diff_data
from exprlab.simulate.normalize import normalize_data
from exprlab.study.differences import find_differences
from tests.fixtures.arrays import biased_arrays, spots_of, table_of
from tests.fixtures.limma.answers import answers

X = answers("table").x
GROUPS = list("aaabbbccc")


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    return exprlab.report.write(normalize_data(), tmp_path_factory.mktemp("arrays"), report=False)


def assert_finds(table, truth):
    called = table["q_value"] < 0.05
    assert called[truth["changed"]].mean() > 0.8
    assert truth["changed"][called].mean() > 0.88
    assert (table["log2_fold_change"] - truth["log2_fold_change"])[called].abs().median() < 0.25


def test_counts_from_files_to_report(cli, tmp_path, monkeypatch, open_report):
    simulation = diff_data()
    monkeypatch.chdir(exprlab.report.write(simulation, tmp_path / "in", report=False))
    outcome = cli(*simulation.try_it.split()[1:], "--out", tmp_path / "out")
    table = outcome.table("diff")
    assert list(table)[:6] == ["gene", "log2_fold_change", "t", "p_value", "q_value", "status"]
    assert_finds(table, simulation.truth)
    assert "TMM" in outcome.stdout
    assert "Volcano plot" in open_report(outcome.folder).inner_text("body")


def test_arrays_give_one_answer_in_one_step_or_two(cli, arrays, tmp_path, open_report):
    targets, quiet = arrays / "targets.tsv", ("--min-flag=-100", "--no-report")
    quiet += ("--method=limma",)  # The default also draws on intensities, which a table lacks.
    direct = cli("diff", targets, "--baseline", "wild type", *quiet, "--out", tmp_path / "direct")
    assert_finds(direct.table("diff"), pd.read_csv(arrays / "truth.tsv", sep="\t"))
    done = cli("normalize", targets, quiet[0], "--out", tmp_path / "done").folder
    files = (done / "expression.tsv", "--samples", done / "samples.tsv")
    second = cli("diff", *files, *quiet[1:], "--out", tmp_path / "second")
    assert_allclose(second.table("diff")["t"], direct.table("diff")["t"], atol=1e-6)
    text = open_report(done).inner_text("body")
    assert all(title in text for title in ("MA plot after", "Densities before", "print tip"))


def test_arrays_can_be_chosen_and_controls_are_recorded(cli, arrays, tmp_path):
    listed = tmp_path / "housekeeping.txt"
    listed.write_text("\n".join(f"gene{number}" for number in range(1, 2400, 10)))
    options = ("--where", "Cy5=mutant", "--controls", listed, "--no-report")
    outcome = cli("normalize", arrays / "targets.tsv", *options, "--out", tmp_path / "out")
    assert list(outcome.table("expression")) == ["gene", "array1", "array3"]
    assert outcome.record["summary"]["within"] == "control"
    assert str(listed) in [file["path"] for file in outcome.record["inputs"]]


def test_scanner_files_read_as_a_table_do_not_pass_for_normalized(arrays):
    for test in (find_differences, exprlab.differential.compare):
        with pytest.raises(exprlab.InputError, match="read_spots"):
            test(exprlab.read(arrays / "targets.tsv"))
    done = exprlab.normalize.normalize(exprlab.io.read_spots(arrays / "targets.tsv"))
    assert find_differences(done.data).summary()["n_significant"] > 100


@pytest.mark.parametrize("options", [("--scale", "log10"), ("--within", "median", "--span", "0.5")])
def test_options_without_effect_on_arrays_are_refused(cli, arrays, tmp_path, options):
    outcome = cli(
        "normalize", arrays / "targets.tsv", *options, "--out", tmp_path / "out", status=2
    )
    assert options[-2] in outcome.stderr


def test_a_flagged_spot_does_not_enter_the_test():
    flags = np.zeros((500, 4))
    flags[0, 0] = -100
    spots, change = biased_arrays(lambda _: 0, n_spots=500, flags=flags)
    spots.foreground["red"][0, 0] *= 1000
    assert find_differences(spots).table["log2_fold_change"][0] == pytest.approx(change[0], abs=0.3)


def test_anova_pays_for_its_dye_effects():
    spots, _ = biased_arrays(lambda _: 0.5, changed=0)
    table = find_differences(spots, between="anova").table
    assert (table["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.015)


def test_one_colour_arrays_are_compared_by_group():
    spots = spots_of(2**X)
    spots.targets["group"] = GROUPS
    table = find_differences(spots, group="group", background="none").table
    assert table["log2_fold_change"][:20].mean() > 1.4


def test_logs_are_tested_as_they_are_and_counts_as_voom_does():
    result = find_differences(table_of(X, group=GROUPS), group="group", method="limma")
    assert_allclose(result.table["t"], answers("table").t.ravel("F"), atol=1e-7)
    r = answers("counts")
    result = find_differences(
        table_of(r.counts, "counts", group=GROUPS[:6]), group="group", method="limma"
    )
    assert_allclose(result.table["t"], r.t[:, 0], atol=1e-6)


def sequenced(*, depth=1.0, hog=0.0):
    """Return counts of two groups of six, where most genes are silent and the first 100 rise."""
    rng, second = np.random.default_rng(0), np.repeat([0, 1], 6)
    level = np.r_[rng.normal(8, 1.5, 1500), rng.normal(-6, 2.5, 2500)]
    means = 2 ** (level[:, None] + 1.5 * np.outer(np.arange(4000) < 100, second))
    means[0] += hog * means.sum(axis=0) * second
    return rng.poisson(means * depth**second * rng.gamma(40, 1 / 40, means.shape)).astype(float)


def assert_first_hundred_found(result):
    called = (result.table["q_value"] < 0.05).to_numpy()
    assert called[:100].sum() > 90
    assert called[100:].sum() < 15
    assert not result.provenance.warnings


@pytest.mark.parametrize("between", ["tmm", "cyclic-loess"])
def test_silent_genes_of_normalized_counts_do_not_follow_the_depth(between):
    counts = table_of(sequenced(depth=3), "counts", group=np.repeat([0, 1], 6))
    done = exprlab.normalize.normalize(counts, between=between)
    result = find_differences(done.data, group="group")
    assert_first_hundred_found(result)
    assert set(result.table["status"][counts.matrix.sum(axis=1) == 0]) == {"constant"}


def test_tpm_are_corrected_for_a_gene_that_takes_a_third_of_the_reads():
    counts = sequenced(hog=0.5)
    tpm = table_of(1e6 * counts / counts.sum(axis=0), "linear", group=np.repeat([0, 1], 6))
    assert_first_hundred_found(find_differences(tpm, group="group"))


@pytest.mark.parametrize(("shift", "tilt"), [(0, 0), (0.09, 0), (0, 0.1)])
def test_intensities_lose_small_biases_and_keep_changes_in_one_direction(shift, tilt):
    rng, second = np.random.default_rng(0), np.repeat([0, 1], 10)
    level = rng.normal(8, 2, (1500, 1))
    change = shift + tilt * (level - 8) + 2 * (np.arange(1500) < 100)[:, None]
    logs = level + change * second + rng.normal(0, 0.15, (1500, 20))
    logs[1000] = 8
    result = find_differences(table_of(2**logs, "linear", group=second), group="group")
    assert_first_hundred_found(result)
    assert result.table["status"][1000] == "constant"
    as_given = find_differences(table_of(logs, group=second), group="group", between="none")
    assert (as_given.table["q_value"] < 0.05).sum() > 150 or not (shift or tilt)


def test_logs_that_are_plainly_unnormalized_are_normalized():
    rng, second = np.random.default_rng(0), np.repeat([0, 1], 6)
    logs = rng.normal(8, 2, (1000, 1)) + rng.normal(0, 0.25, (1000, 12))
    bright = find_differences(table_of(logs + 0.5 * second, group=second), group="group")
    assert bright.summary()["n_significant"] <= 2
    # A large share of rising genes is biology, and must be left alone.
    logs[:350] += 2 * second
    assert find_differences(table_of(logs, group=second), group="group").normalization is None


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_tiny_tables_get_a_report(rows):
    table = table_of(answers("table").gaps[:rows], group=GROUPS)
    result = find_differences(table, group="group", between="none", trend=True)
    assert result.table["t"].notna().all()
    assert {"Volcano plot", "MA plot before"} <= set(exprlab.report.figures(result))
