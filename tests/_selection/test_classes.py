from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_ndtr, log_softmax, logsumexp, softmax

from exprlab._selection import Sampling, Slab, kernels, select_classes
from exprlab._selection.classes import ClassModel
from exprlab._selection.classify import log_phi_table
from exprlab._selection.posterior import set_prior
from exprlab.markers.result import split_rhat


def test_probit_kernel_is_a_sum_of_log_phi():
    margins = np.random.default_rng(0).normal(0, 5, (1, 300)).astype(np.float32)
    found = kernels._probit(margins, log_phi_table(), -np.inf)
    assert found == pytest.approx(log_ndtr(margins.astype(float)).sum(), abs=5e-3)


@pytest.mark.parametrize("spread", [1, 30])
def test_softmax_kernel_is_a_sum_of_log_shares(spread):
    rng = np.random.default_rng(0)
    eta = rng.normal(0, spread, (5, 200)).astype(np.float32)
    is_class = np.eye(5, dtype=np.float32)[:, rng.integers(5, size=200)].copy()
    found = kernels._softmax(eta, is_class, *np.zeros((2, 200), dtype=np.float32))
    assert found == pytest.approx((log_softmax(eta.astype(float), 0) * is_class).sum(), abs=5e-3)


def test_latent_score_is_the_normal_density_of_z():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(12, 3)), rng.random(12)
    sets = set_prior(0.2, 3, learn_size=False)
    model = ClassModel.of(x, np.ones(12, dtype=int), 2, np.empty((12, 0)), sets, Slab())
    members = np.array([3, 0, 2])
    work = kernels.Collapsed(np.zeros((3, 3)), np.zeros(3), np.zeros(3), members)
    covariance = np.eye(12) + 10 + 2 * x[:, [0, 2]] @ x[:, [0, 2]].T
    expected = stats.multivariate_normal(cov=covariance).logpdf(z) + 6 * np.log(2 * np.pi)
    found = kernels._score(model.problem, work, members, 3, z, np.log(2))
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("low", [-1.0, 0.5, 12.0])
def test_truncated_normals_are_right_far_into_the_tail(low):
    rng = np.random.default_rng(0)
    draws = [kernels._normal_above(low, rng) for _ in range(2000)]
    assert stats.kstest(draws, stats.truncnorm(low, np.inf).cdf).pvalue > 0.01


def by_draws_from_the_prior(x, labels, forced, prior, n_classes):
    """Average the likelihood over the prior, for every set. Slow to converge, but plain."""
    rng, count, width = np.random.default_rng(1), 40_000, 1 if n_classes == 2 else n_classes
    slab = np.exp(rng.normal(size=(count, 1, 1)))
    b = rng.normal(size=(count, width, 3)) * np.sqrt(slab)
    fixed = rng.normal(0, np.sqrt(10), (count, width, 1 + forced.shape[1]))
    base = fixed @ np.column_stack([np.ones(len(x)), forced]).T
    sets, logs = np.array(list(product([0, 1], repeat=3))), []
    for inside in sets:
        eta = base + (b * inside) @ x.T
        if n_classes == 2:
            terms = log_ndtr(eta[:, 0] * (2 * labels - 1))
        else:
            terms = log_softmax(eta, axis=1)[:, labels, np.arange(len(x))]
        logs.append(logsumexp(terms.sum(1)) + np.log(np.where(inside, prior, 1 - prior)).sum())
    return softmax(logs) @ sets


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_classes", "n_forced", "samplers"), [(2, 1, ["direct", "collapsed"]), (3, 0, ["direct"])]
)
def test_samplers_and_enumeration_match_the_definition(n_classes, n_forced, samplers):
    rng = np.random.default_rng(2)
    x, forced = rng.normal(size=(12, 3)), rng.normal(size=(12, n_forced))
    labels = np.argsort(np.argsort(x[:, 0] + rng.normal(size=12))) * n_classes // 12
    options = {"prior": np.array([0.2, 0.4, 0.6]), "forced": forced}
    exact = select_classes(x, labels, method="enumerate", **options)
    plain = by_draws_from_the_prior(x, labels, forced, options["prior"], n_classes)
    assert exact.probability == pytest.approx(plain, abs=0.03)
    for method in samplers:
        found = select_classes(x, labels, method=method, sampling=Sampling(budget=2**21), **options)
        assert found.probability == pytest.approx(exact.probability, abs=0.015)
        assert found.coefficients == pytest.approx(exact.coefficients, abs=0.08)
        assert found.renormalized == pytest.approx(exact.probability, abs=0.12)
        assert ((found.exchange_rates > 0.3) & (found.exchange_rates < 1)).all()


@pytest.mark.parametrize(
    ("method", "chains", "tolerance"),
    [("direct", 1, 0.01), ("direct", 3, 0.01), ("collapsed", 1, 0.02), ("collapsed", 3, 0.02)],
)
def test_agrees_with_the_integrated_probit_reference(shared_data, method, chains, tolerance):
    folder = shared_data / "selection" / "reference"
    table = pd.read_csv(folder / "probit8_data.tsv", sep="\t", index_col=0)
    found = select_classes(
        table.to_numpy()[:, 1:],
        table["y"].to_numpy(),
        prior=0.25,
        slab=Slab(1, 0),
        method=method,
        sampling=Sampling(chains=chains, budget=4_500_000 if method == "direct" else 1_500_000),
    )
    expected = pd.read_csv(folder / "probit8_pip.tsv", sep="\t")["pip"]
    assert found.probability == pytest.approx(expected, abs=tolerance)


def test_split_rhat_sees_runs_that_differ_or_drift():
    traces = np.random.default_rng(0).normal(size=(4, 1000))
    assert split_rhat(traces) == pytest.approx(1, abs=0.01)
    assert split_rhat(traces + np.arange(4)[:, None]) > 1.3
    assert split_rhat(traces + np.linspace(0, 4, 1000)) > 1.2
    assert split_rhat(np.ones((4, 10))) == 1


@pytest.mark.slow
def test_runs_settle_for_less_only_where_the_tolerance_is_out_of_reach():
    x = np.random.default_rng(0).normal(size=(20, 5))

    def proposals(**options):
        sampling = Sampling(runs=2, budget=5_500_000, **options)
        return select_classes(x, np.arange(20) % 2, prior=0.3, sampling=sampling).proposals

    assert proposals(tolerance=1e-6, settle_for=0.05) < proposals(tolerance=1e-6) / 2
