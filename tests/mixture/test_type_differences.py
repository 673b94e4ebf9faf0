import numpy as np
import pandas as pd
import pytest

from exprlab import Expression
from exprlab.mixture import unmix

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
    facts = pd.DataFrame({"group": treated}, samples)
    known = {
        "fractions": pd.DataFrame(fractions, samples, list("ABC")),
        "signature": Expression(pd.DataFrame(profiles, GENES, list("ABC")), scale="linear"),
        "types": 3,
    }
    return Expression(pd.DataFrame(values, GENES, samples), facts, scale=scale), known


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("fractions", {}),
        ("signature", {}),
        ("signature", {"brighter": 1.5, "scale": "linear"}),
        ("types", {}),
    ],
)
def test_changed_genes_do_not_make_the_rest_seem_changed(route, options):
    calls = []
    for seed in range(3):
        data, known = treated_counts(seed, **options)
        tests = unmix(data, group="group", **{route: known[route]}).differences
        calls += list(tests["gene"][tests["q_value"] < 0.05].isin(CHANGED))
    assert np.sum(calls) > 0.85 * 3 * len(CHANGED)
    assert np.mean(calls) > 0.88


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


def test_fraction_intervals_are_not_too_wide_under_additive_noise():
    rng, covered = np.random.default_rng(0), []
    for _ in range(5):
        profiles = np.exp(rng.normal(5, 1.8, (len(GENES), 1)) + rng.normal(0, 0.6, (len(GENES), 3)))
        signature, truth = pd.DataFrame(profiles, GENES), rng.dirichlet([2, 2, 2], 150)
        values = signature @ truth.T + rng.normal(0, 20, (len(GENES), 150))
        result = unmix(
            Expression(values, scale="linear"), signature=Expression(signature, scale="linear")
        )
        lower, upper = (end.to_numpy() for end in result.bounds("fraction"))
        covered.append((lower <= truth) & (truth <= upper))
    assert 0.87 < np.mean(covered) < 0.93


def test_a_treatment_that_passes_for_a_type_is_pointed_out():
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(5, 1, (500, 1)) + rng.normal(0, 0.1, (500, 10)))
    values[:20, ::2] *= 3
    samples = list("abcdefghij")
    facts = pd.DataFrame({"group": np.arange(10) % 2}, samples)
    data = Expression(pd.DataFrame(values, columns=samples), facts, scale="linear")
    assert "follow the groups" in unmix(data, types=2, group="group").provenance.warnings[-1]
