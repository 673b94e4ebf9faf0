from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from exprlab import Expression, InputError
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._prepare.question import Question
from exprlab.mixture import unmix
from exprlab.mixture.differences import compare_within_types

GENES = pd.Index([f"g{i}" for i in range(1500)])
CHANGED = GENES[-150:]


def treated_counts(seed, brighter=1.0, scale="counts"):
    """Return counts in which treatment triples a tenth of the genes in type A, and the truth."""
    rng, samples = np.random.default_rng(seed), [f"s{i}" for i in range(40)]
    profiles = np.exp(rng.normal(6, 1.5, (len(GENES), 1)) + rng.normal(0, 0.7, (len(GENES), 3)))
    profiles[:60] *= np.tile(np.eye(3), (20, 1))
    profiles *= 1e6 / profiles.sum(axis=0)
    fractions, treated = rng.dirichlet(np.ones(3), 40), np.arange(40) % 2
    means = profiles @ fractions.T
    means[-150:] += 2 * np.outer(profiles[-150:, 0], fractions[:, 0] * treated)
    values = rng.poisson(means * brighter**treated * rng.gamma(100, 0.01, means.shape))
    sheet = pd.DataFrame({"group": treated}, samples)
    known = {
        "fractions": pd.DataFrame(fractions, samples, list("ABC")),
        "signature": Expression(pd.DataFrame(profiles, GENES, list("ABC")), scale="linear"),
        "types": 3,
    }
    return Expression(pd.DataFrame(values, GENES, samples), sheet, scale=scale), known


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("fractions", {}),
        ("signature", {}),
        ("signature", {"brighter": 1.5, "scale": "linear"}),
        ("types", {}),
    ],
)
def test_changed_genes_do_not_make_the_rest_seem_changed(source, options):
    calls = []
    for seed in range(3):
        data, known = treated_counts(seed, **options)
        tests = unmix(data, group="group", **{source: known[source]}).differences
        calls += list(tests["gene"][tests["q_value"] < 0.05].isin(CHANGED))
    assert np.sum(calls) > 0.85 * 3 * len(CHANGED)
    assert np.mean(calls) > 0.92


@pytest.mark.slow
def test_tests_survive_gaps_and_shuffled_columns():
    data, known = treated_counts(0, scale="linear")
    rng = np.random.default_rng(0)
    values = data.values.mask(rng.random(data.values.shape) < 0.1)
    first, second = (
        unmix(
            Expression(table, data.samples, scale="linear"),
            signature=known["signature"],
            group="group",
        ).differences
        for table in (values, values.iloc[:, rng.permutation(40)])
    )
    pd.testing.assert_frame_equal(first, second)
    assert first["gene"].head(100).isin(CHANGED).all()


def test_a_treatment_that_passes_for_a_type_is_pointed_out():
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(5, 1, (500, 1)) + rng.normal(0, 0.1, (500, 10)))
    values[:20, ::2] *= 3
    samples = list("abcdefghij")
    sheet = pd.DataFrame({"group": np.arange(10) % 2}, samples)
    data = Expression(pd.DataFrame(values, columns=samples), sheet, scale="linear")
    assert "follow the groups" in unmix(data, types=2, group="group").provenance.warnings[-1]


def test_a_sample_without_a_group_is_unmixed_but_not_tested():
    data, known = treated_counts(0, scale="linear")
    sheet = data.samples.astype(float)
    sheet.iloc[3] = np.nan
    options = {"fractions": known["fractions"], "group": "group"}
    result = unmix(Expression(data.values, sheet, scale="linear"), **options)
    assert len(result.fractions) == 40
    assert any("1 of 40 samples have no 'group'" in line for line in result.provenance.warnings)
    without = unmix(data.take_samples(np.arange(40) != 3), **options)
    pd.testing.assert_frame_equal(result.differences, without.differences)


def test_low_counts_are_estimated_but_not_tested():
    data, known = treated_counts(0)
    values = data.to_pandas()
    values.loc["g100"] = np.arange(40) % 3
    data = Expression(values, data.samples, scale="counts")
    result = unmix(data, fractions=known["fractions"], group="group")
    tests, rows = (t.query("gene == 'g100'") for t in (result.differences, result.intervals))
    assert {*tests["status"], *rows["status"]} == {"low counts"}
    assert tests["p_value"].isna().all()
    assert (rows["estimate"] > 0).all()


def biopsies(n_subjects):
    """Return four samples of each subject, who has profiles of their own. No group differs."""
    rng, subjects = np.random.default_rng(0), np.arange(4 * n_subjects) // 4
    names = [f"s{i:03}" for i in range(len(subjects))]
    profiles = rng.lognormal(5, 1, (600, 2)) * rng.lognormal(0, 0.2, (n_subjects, 600, 1))
    shares = rng.uniform(0.2, 0.8, n_subjects)[subjects] + rng.uniform(-0.05, 0.05, len(names))
    fractions = pd.DataFrame({"A": shares, "B": 1 - shares}, names)
    values = np.einsum("sgk,sk->gs", profiles[subjects], fractions)
    values = pd.DataFrame(values * rng.lognormal(0, 0.05, values.shape), columns=names)
    sheet = pd.DataFrame({"group": subjects % 2, "who": subjects}, names)
    return Expression(values, sheet, scale="linear"), fractions


def differences_for(data, fractions, *, moderated=True, **columns):
    question = Question(group="group", **columns)
    ready = prepare(data, Needs(scale="linear", normalized=False, question=question))
    result = unmix(data, fractions=fractions)
    return compare_within_types(result, fractions, ready, moderated=moderated).differences


def test_a_subjects_samples_count_once():
    data, fractions = biopsies(16)
    assert 0.03 < np.mean(differences_for(data, fractions, subject="who")["p_value"] < 0.05) < 0.08
    who = data.samples["who"]
    means = Expression(
        data.values.T.groupby(who).mean().T,
        data.samples.groupby(who).first()[["group"]],
        scale="linear",
    )
    expected = unmix(means, fractions=fractions.groupby(who).mean(), group="group", moderated=False)
    found = differences_for(data, fractions, subject="who", moderated=False)
    pd.testing.assert_frame_equal(found, expected.differences)
    with pytest.raises(InputError, match=r"at least 3 subjects \('who'\), but there are 2"):
        differences_for(*biopsies(4), subject="who")


def test_samples_that_name_no_subject_are_not_pooled():
    data, fractions = biopsies(16)
    question = Question(group="group", subject="who")
    ready = prepare(data, Needs(scale="linear", normalized=False, question=question))
    sheet, result = ready.design.samples, unmix(data, fractions=fractions)

    def tested(who):
        design = replace(ready.design, samples=sheet.assign(who=who))
        found = compare_within_types(
            result, fractions, replace(ready, design=design), moderated=False
        )
        return found.differences

    blank = sheet["who"].where(sheet["who"] >= 4)
    own = blank.fillna(pd.Series(100 + np.arange(len(sheet)), sheet.index))
    pd.testing.assert_frame_equal(tested(blank), tested(own))


def test_a_batch_in_the_design_is_fitted():
    data, known = treated_counts(0, scale="linear")
    batch = np.where(np.arange(40) < 8, 1 - data.samples["group"], data.samples["group"])
    values = data.to_pandas()
    values.iloc[100:300] += np.outer(values.iloc[100:300].mean(axis="columns"), batch)
    data = Expression(values, data.samples.assign(day=batch.astype(str)), scale="linear")
    tests = differences_for(data, known["fractions"], covariates=["day"])
    called = tests["gene"][tests["q_value"] < 0.05]
    assert called.isin(CHANGED).sum() > 120
    assert called.isin(GENES[100:300]).sum() < 10
