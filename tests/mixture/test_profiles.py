import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import nnls

from exprlab import Expression
from exprlab._stats.robust import fit_huber
from exprlab.mixture import unmix
from exprlab.mixture.noise import measure_noise
from exprlab.simulate.unmix import unmix_data
from validation.mixture import coverage, simulated
from validation.mixture_profiles import profile_error

METHODS = ["shrunken", "least-squares", "nnls", "huber", "huber-rlm"]


def linear(values, samples=None):
    return Expression(values, pd.DataFrame() if samples is None else samples, scale="linear")


def plain_huber(y, design, leverage):
    y, design = y[np.isfinite(y)], design[np.isfinite(y)]
    hat = np.diag(design @ np.linalg.pinv(design))
    root = np.ones(len(y))
    for done in range(400):
        fit = np.linalg.lstsq(design * root[:, None], y * root)[0]
        r = y - design @ fit
        if not leverage:
            cutoff = 1.345 * np.median(np.abs(r)) / 0.6745
        elif done < 50:
            cutoff = 1.345 * 1.4826 * np.median(np.abs(r - np.median(r))) * np.sqrt(1 - hat)
        root = np.sqrt(np.minimum(1, cutoff / np.abs(r)))
    return fit


@pytest.mark.parametrize("leverage", [False, True])
def test_huber_kernel_matches_its_plain_twin(leverage):
    rng = np.random.default_rng(0)
    design = rng.dirichlet([1, 1, 1], 14)
    values = rng.uniform(5, 20, (12, 3)) @ design.T + rng.standard_t(2, (12, 14))
    values[::2, 3] = np.nan
    expected = [plain_huber(y, design, leverage) for y in values]
    np.testing.assert_allclose(fit_huber(values, design, leverage=leverage), expected, rtol=1e-6)


def test_leverage_scaling_resists_an_impulse_at_the_end_of_five_mixtures():
    rng = np.random.default_rng(0)
    share = np.linspace(0, 1, 5)
    fractions = pd.DataFrame({"a": share, "b": 1 - share})
    truth = rng.uniform(50, 150, (300, 2))
    values = truth @ fractions.T.to_numpy() * rng.normal(1, 0.03, (300, 5))
    values[:30, 4] *= 3
    errors = {}
    for method in ("huber", "least-squares"):
        found = unmix(linear(pd.DataFrame(values)), fractions=fractions, method=method).profiles
        errors[method] = np.abs(found.to_numpy() / truth - 1)[:30].mean()
    assert errors["huber"] < errors["least-squares"] / 3


def test_least_squares_and_nnls_with_gaps_match_scipy():
    run = simulated(n_genes=100, n_samples=8, noise=0.3)
    values = run.mixtures.values.mask(np.random.default_rng(0).random((100, 8)) < 0.05)
    for method, solve in (("least-squares", np.linalg.lstsq), ("nnls", nnls)):
        found = unmix(linear(values), fractions=run.fractions, method=method).profiles
        rows = (row.dropna() for _, row in values.iterrows())
        expected = [solve(run.fractions.loc[y.index].to_numpy(), y.to_numpy())[0] for y in rows]
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("n_samples", [5, 30])
@pytest.mark.parametrize("interval", ["moderated", "pooled", "bootstrap"])
@pytest.mark.parametrize("method", METHODS[:4])
def test_intervals_cover_and_hold_their_estimate(method, interval, n_samples):
    run = simulated(n_genes=1000, n_samples=n_samples)
    result = unmix(
        run.mixtures, fractions=run.fractions, method=method, interval=interval, misfit=False
    )
    assert 0.87 <= coverage(result, "profile", run.signature.values) <= 0.93
    assert result.intervals.eval("lower <= estimate <= upper").all()


@pytest.mark.parametrize("curved", [False, True])
def test_default_intervals_widen_as_far_as_the_mixing_is_curved(curved):
    run = simulated(n_genes=1000, n_samples=30, noise=0.05)
    ceiling = run.mixtures.matrix.mean(axis=1, keepdims=True) * (2 if curved else np.inf)
    values, truth = (x / (1 + x / ceiling) for x in (run.mixtures.values, run.signature.values))
    default, noise_alone = (
        coverage(unmix(linear(values), fractions=run.fractions, misfit=misfit), "profile", truth)
        for misfit in (True, False)
    )
    assert 0.87 < default < 0.97
    assert noise_alone < 0.8 if curved else default - noise_alone < 0.04


@pytest.mark.parametrize("power", [0, 1, 2])
def test_learns_how_noise_grows_within_a_gene(power):
    rng = np.random.default_rng(power)
    design = rng.dirichlet([1, 1], 20)
    means = rng.lognormal(0, 1, (2000, 2)) @ design.T
    means /= means.mean(axis=1, keepdims=True)
    values = means + 0.05 * means ** (power / 2) * rng.standard_normal(means.shape)
    assert measure_noise(values, np.ones(2000), design).power == pytest.approx(power, abs=0.3)


def test_shrinkage_is_positive_and_beats_least_squares():
    run = simulated(n_genes=1000, n_samples=6, noise=0.2)
    shrunken = unmix(run.mixtures, fractions=run.fractions).profiles
    plain = unmix(run.mixtures, fractions=run.fractions, method="least-squares")
    assert (shrunken > 0).all(axis=None)
    assert profile_error(run, shrunken) < 0.8 * profile_error(run, plain.profiles)
    assert "negative estimate" in plain.provenance.warnings[-1]


@pytest.mark.parametrize("method", METHODS)
def test_noise_free_data_is_recovered_and_bad_genes_keep_their_rows(method):
    run = simulated(n_genes=60, n_samples=7, noise=0)
    values = run.mixtures.values.copy()
    values.iloc[0], values.iloc[1], values.iloc[2, 3:], values.iloc[3, 0] = (
        np.nan,
        0,
        np.nan,
        np.nan,
    )
    result = unmix(linear(values), fractions=run.fractions, method=method)
    statuses = result.intervals["status"][::3].tolist()
    assert statuses[:4] == ["too few values", "constant", "too few values", "ok"]
    assert result.profiles[:3].isna().all(axis=None)
    np.testing.assert_allclose(result.profiles[3:], run.signature.values[3:], rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_single_gene_can_be_unmixed(method):
    run = simulated(n_genes=60, noise=0.01)
    result = unmix(linear(run.mixtures.values[-1:]), fractions=run.fractions, method=method)
    np.testing.assert_allclose(result.profiles, run.signature.values[-1:], rtol=0.1)
    assert result.intervals.notna()[["lower", "upper"]].all(axis=None)


def test_warns_of_a_sample_on_its_own_scale():
    run = simulated(n_genes=200)
    values = run.mixtures.values.assign(mix_05=lambda table: 2 * table["mix_05"])
    assert (
        "explains: mix_05." in unmix(linear(values), fractions=run.fractions).provenance.warnings[0]
    )


def test_cross_validation_matches_brute_force_and_finds_the_true_set():
    from exprlab.mixture.components import _left_out_error

    run = simulated(n_genes=300, n_samples=10)
    values, design = run.mixtures.matrix, run.fractions.to_numpy()
    fits = [
        np.linalg.lstsq(np.delete(design, i, 0), np.delete(values, i, 1).T)[0] for i in range(10)
    ]
    brute = sum(np.sum((values[:, i] - design[i] @ fit) ** 2) for i, fit in enumerate(fits))
    scatter, basis = values.T @ values, np.linalg.qr(design)[0]
    assert _left_out_error(np.diag(scatter), scatter @ basis, basis) == pytest.approx(brute)

    part = run.fractions["stroma"] * np.random.default_rng(0).random(10)
    split = run.fractions.assign(stroma=run.fractions["stroma"] - part, twin=part)
    ranked = unmix(run.mixtures, fractions=run.fractions, candidates={"split": split}).selection
    assert ranked["candidate"].tolist()[0] == "as given"
    assert "split" in ranked["candidate"].tolist()
    assert (
        unmix(run.mixtures, fractions=split).selection["candidate"][0] == "stroma and twin merged"
    )


def test_differences_are_found_in_the_right_type_at_the_stated_error_rate():
    simulation = unmix_data(n_samples=60, changed=0.05)
    tests = unmix(simulation.data, fractions=simulation.truth, group="group").differences
    changed = tests["gene"].isin(simulation.extra_tables["changed"]["gene"])
    true, called = changed & (tests["type"] == "tumour"), tests["q_value"] < 0.05
    assert called[true].mean() > 0.8
    assert true[called].mean() > 0.9
    assert tests["log2_fold_change"][true].median() == pytest.approx(1, abs=0.1)
    assert (tests["p_value"][~changed] < 0.05).mean() == pytest.approx(0.05, abs=0.01)


def test_plain_tests_of_three_groups_match_ordinary_regression():
    run = simulated(n_genes=60, n_samples=19, n_types=2)
    groups = pd.DataFrame({"arm": [*"abc" * 6, None]}, run.fractions.index)
    data = linear(run.mixtures.values, groups)
    result = unmix(data, fractions=run.fractions, group="arm", baseline="B", moderated=False)
    a, y = run.fractions.to_numpy()[:18], run.mixtures.matrix[7, :18]
    design = np.hstack([a, *(a * (groups[:18] == arm).to_numpy() for arm in "ac")])
    fit, rss = np.linalg.lstsq(design, y)[:2]
    t = fit[5] / np.sqrt(rss[0] / 12 * np.linalg.inv(design.T @ design)[5, 5])
    row = result.differences.query("gene == 'gene_0008' and type == 'stroma' and group == 'c'")
    assert row["p_value"].item() == pytest.approx(2 * stats.t.sf(abs(t), 12))
    assert row["difference"].item() == pytest.approx(fit[5])
