from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exprlab
from exprlab import Expression, InputError
from exprlab.mixture import unmix
from exprlab.mixture.fraction_tests import compare_fractions
from validation import mixture_groups as study
from validation.mixture import experiment


def one_type(shares, model):
    fractions = pd.DataFrame({"a": shares, "b": 1 - np.asarray(shares)})
    return compare_fractions(fractions, model, ["test"], 0).set_index("type").loc["a"]


def test_separate_groups_get_the_t_test_of_arcsine_roots():
    shares = np.array([0.1, 0.12, 0.15, 0.3, 0.33, 0.4])
    row, angles = one_type(shares, study.two_groups(np.arange(6) // 3)), np.arcsin(shares**0.5)
    expected = stats.ttest_ind(angles[3:], angles[:3])
    assert (row["t"], row["p_value"]) == pytest.approx(tuple(expected))
    assert row["difference"] == pytest.approx(0.22)


@pytest.mark.parametrize(
    "shares", [[0, 0, 0, 0.1, 0.11, 0.12], [0] * 4 + [0.02, 0, 0.1, 0.12, 0.11]]
)
def test_zeros_get_the_exact_permutation_test(shares):
    angles, n = np.arcsin(np.sqrt(shares)), len(shares)
    sizes = [abs(sum(three) / 3 - angles.mean()) for three in combinations(angles, 3)]
    row = one_type(shares, study.two_groups((np.arange(n) >= n - 3) * 1))
    assert row["p_value"] == pytest.approx(np.mean(np.array(sizes) > sizes[-1] - 1e-9), abs=0.01)


def test_a_small_and_variable_group_is_not_called_too_often():
    rng, labels = np.random.default_rng(0), (np.arange(30) < 6) * 1
    shares = np.sin(0.6 + rng.normal(0, 0.03 + 0.06 * labels, (300, 30)).T) ** 2
    tests = compare_fractions(pd.DataFrame(shares), study.two_groups(labels), ["test"], 0)
    assert np.mean(tests["p_value"] < 0.05) < 0.09  # The pooled t test gives about 0.25.


def test_subjects_count_once_and_pairs_are_compared_within():
    rng, who = np.random.default_rng(0), np.arange(24) // 4
    shares = rng.uniform(0.2, 0.6, 6)[who] + rng.normal(0, 0.005, 24)
    nested = one_type(shares, replace(study.two_groups(who % 2), subjects=who))
    means = one_type(shares.reshape(6, 4).mean(axis=1), study.two_groups(np.arange(6) % 2))
    assert nested["t"] == pytest.approx(means["t"])
    after = np.arange(24) % 2
    shares = shares + 0.02 * after
    paired = one_type(shares, replace(study.two_groups(after), subjects=who))
    angles = np.arcsin(shares.reshape(6, 2, 2).mean(axis=1) ** 0.5)
    assert paired["t"] == pytest.approx(stats.ttest_rel(angles[:, 1], angles[:, 0]).statistic)
    assert paired["p_value"] < 0.01


def cohort(n=40, n_types=3):
    """Patients have more of type A, and twice as much of the last 30 genes in every type."""
    rng, ill = np.random.default_rng(0), np.arange(n) % 2
    names, types = [f"s{i:02}" for i in range(n)], list("ABCDEFGH"[:n_types])
    amounts = rng.gamma(12, 1, (n, n_types))
    amounts[:, 0] *= 1 + ill
    fractions = pd.DataFrame(amounts / amounts.sum(axis=1, keepdims=True), names, types)
    profiles = rng.lognormal(5, 1, (600, 1)) * rng.lognormal(0, 0.15, (600, n_types))
    profiles[:120] *= np.tile(np.eye(n_types), (120 // n_types, 1)) * 3 + 0.05
    profiles = pd.DataFrame(profiles, [f"g{i:03}" for i in range(600)], types)
    values = profiles @ fractions.T * rng.lognormal(0, 0.08, (600, n))
    values.iloc[-30:] *= 1 + ill
    sheet = pd.DataFrame({"group": np.where(ill, "ill", "healthy")}, names)
    return (
        Expression(values, sheet, scale="linear"),
        fractions,
        Expression(profiles, scale="linear"),
    )


@pytest.mark.slow
def test_composition_is_told_from_regulation_alike_in_unmix_and_run():
    data, _, signature = cohort()
    result = unmix(data, signature=signature, group="group")
    first = result.fraction_tests.iloc[0]
    assert (first["type"], first["comparison"]) == ("A", "ill vs healthy")
    assert first["difference"] == pytest.approx(1 / 2 - 1 / 3, abs=0.04)
    verdicts = result.composition.set_index("gene")["composition"].sort_index()
    assert (verdicts[:"g119"] == "explained").sum() > 105
    assert verdicts["g570":].tolist() == ["not explained"] * 30

    whole = exprlab.study.run(data, signature=signature, group="group")
    pd.testing.assert_frame_equal(whole.results["unmix"].fraction_tests, result.fraction_tests)
    table = whole.results["diff"].table.set_index("gene")
    assert table["composition"].notna().equals(table["q_value"] < 0.05)
    pd.testing.assert_series_equal(table["composition"].dropna(), verdicts)
    assert "Composition alone explains" in " ".join(whole.findings())


def test_nothing_is_explained_where_composition_cannot_be_told_from_group():
    data, fractions, _ = cohort()
    fixed = fractions.groupby(data.samples["group"]).transform("mean")
    result = unmix(data, fractions=fixed, group="group")
    assert set(result.composition["composition"]) == {"unclear"}


def test_a_covariate_can_account_for_the_fractions():
    data, fractions, _ = cohort()
    age = 100 * fractions["A"] + np.random.default_rng(0).normal(0, 1, 40)
    sheet = data.samples.assign(age=age, copy=data.samples["group"] + "!")
    data = Expression(data.values, sheet, scale="linear")
    tests = unmix(data, fractions=fractions, group="group", covariates="age").fraction_tests
    assert tests["q_value"].min() > 0.05
    with pytest.raises(InputError, match="confounded"):
        unmix(data, fractions=fractions, group="group", covariates="copy")


@pytest.mark.slow
def test_fewer_samples_than_types_still_get_their_fractions_tested(cli, tmp_path):
    data, fractions, signature = cohort(8, 8)
    result = unmix(data, signature=signature, group="group")
    assert "not tested within each type" in result.provenance.warnings[-1]
    assert result.fraction_tests["type"][0] == "A"
    for name, table in (("x", data.values), ("s", data.samples), ("f", fractions * 0.9)):
        table.to_csv(tmp_path / f"{name}.csv")
    options = ["--samples", tmp_path / "s.csv", "--fractions", tmp_path / "f.csv"]
    outcome = cli(
        "unmix", tmp_path / "x.csv", *options, "--group", "group", "--out", tmp_path / "out"
    )
    tests = pd.read_csv(outcome.folder / "fraction_tests.tsv", sep="\t")
    whole = exprlab.study.run(data, fractions=fractions, group="group")
    assert "unmix" not in whole.skipped
    np.testing.assert_allclose(tests["t"], whole.results["unmix"].fraction_tests["t"], rtol=1e-4)


def test_fractions_a_little_under_one_are_scaled():
    data, fractions, _ = cohort()
    result = unmix(data, fractions=fractions.mul(np.linspace(85, 100, 40), axis="index"))
    np.testing.assert_allclose(result.fractions, fractions)
    assert "as little as 85% of a sample (s00)" in " ".join(result.provenance.steps)


def test_curvature_is_not_taken_for_differences_within_types():
    rng = np.random.default_rng(0)
    fractions = pd.DataFrame(np.repeat(rng.dirichlet([1, 1, 1], 10), 3, axis=0)).rename(index=str)
    linear = rng.lognormal(0, 1, (600, 3)) @ fractions.T
    values = 1000 * linear / (1 + linear / 2) * rng.lognormal(0, 0.02, linear.shape)
    data = Expression(values, scale="linear")
    assert np.count_nonzero(study.null_calls(data, 6, fractions=fractions)) <= 1
    assert np.count_nonzero(study.null_calls(data, 6, fractions=fractions, moderated=False)) >= 3


def test_random_labels_on_real_mixtures(shared_data):
    rat = experiment(shared_data, "rat3")
    assert study.null_calls(rat.mixtures, 4, fractions=rat.fractions) == [0] * 4


@pytest.mark.parametrize("spread", [0.4, 0.15])
def test_groups_that_differ_only_in_the_part_that_the_signature_lacks(spread):
    rng, names = np.random.default_rng(0), [f"s{i:02}" for i in range(40)]
    pure = pd.DataFrame(rng.lognormal(5, 1, (600, 4)), columns=[*"abc", "tumour"]).rename(index=str)
    pure.iloc[:200, 3] = 0
    groups = np.repeat(["early", "late"], 20)
    tumour = 0.1 + spread * (rng.uniform(0, 1, 40) + 0.6 * (groups == "late"))
    shares = np.column_stack([rng.dirichlet([4] * 3, 40) * (1 - tumour)[:, None], tumour])
    values = (pure @ shares.T * rng.lognormal(0, 0.05, (600, 40))).set_axis(names, axis="columns")
    data = Expression(values, pd.DataFrame({"stage": groups}, names), scale="linear")
    result = unmix(data, signature=Expression(pure.iloc[:200, :3], scale="linear"), group="stage")
    called = result.fraction_tests.query("q_value < 0.05").set_index("type")["difference"]
    assert called.to_dict() == pytest.approx(
        {"other": tumour[20:].mean() - tumour[:20].mean()}, 0.05
    )
    assert result.unequally_explained == (spread == 0.4)
    assert len(result.composition) > 200
    assert (result.composition["composition"] == "explained").mean() > 0.75
    assert (result.composition["composition"] == "not explained").mean() < 0.02
    calls = result.summary()["n_differences"]
    assert list(calls) == [*"abc", "other"]
    assert sum(calls.values()) <= 2
