import numpy as np
import pytest

from exprlab.mixture import unmix
from validation import mixture as study
from validation.mixture_groups import spiked
from validation.mixture_profiles import disagreement, profile_error, with_errors


@pytest.mark.parametrize(
    ("method", "column"), [("least-squares", "ols"), ("nnls", "nnls"), ("huber-rlm", "huber")]
)
def test_profiles_agree_with_r(shared_data, method, column):
    assert disagreement(shared_data, method, column) < 1e-6


def test_fractions_of_three_experiments(shared_data):
    runs = [study.experiment(shared_data, name) for name in ("rat3", "rat2", "seqc")]
    results = [unmix(run.mixtures, signature=run.signature) for run in runs]
    errors = [study.error(a.fractions, b.fractions) for a, b in zip(results, runs, strict=True)]
    assert np.mean(errors) <= 0.035
    assert all((result.fit["status"] == "ok").all() for result in results)


@pytest.mark.parametrize("name", ["rat3", "rat2"])
def test_profiles_are_closer_to_pure_samples_than_least_squares(shared_data, name):
    rat = study.experiment(shared_data, name)
    ours = unmix(rat.mixtures, fractions=rat.fractions).profiles
    plain = unmix(rat.mixtures, fractions=rat.fractions, method="least-squares").profiles
    assert (ours > 0).all(axis=None)
    assert profile_error(rat, ours) < 0.9 * profile_error(rat, plain)


def test_refinement(shared_data):
    rat = study.experiment(shared_data, "rat3")
    measured = with_errors(rat.fractions, 0)
    refined = unmix(rat.mixtures, fractions=measured, refine=True).fractions
    assert study.error(refined, rat.fractions) < study.error(measured, rat.fractions) / 2


def test_spiked_differences_and_agreement_with_toast(shared_data):
    rat = study.experiment(shared_data, "rat3")
    data, genes = spiked(rat)
    tests = unmix(data, fractions=rat.fractions, group="group").differences
    true = tests.query("type == 'Brain' and q_value < 0.05")["gene"].isin(genes)
    assert true.sum() >= 560
    assert true.mean() > 0.95
    stored = study.reference(shared_data, "rat3_celltype_de").set_index("gene")
    plain = unmix(data, fractions=rat.fractions, group="group", moderated=False).differences
    plain = plain.query("type == 'Brain'").set_index("gene").loc[stored.index]
    np.testing.assert_allclose(plain["difference"], stored["toast_beta"], rtol=1e-6)
    np.testing.assert_allclose(plain["p_value"], stored["ols_p"], rtol=1e-5)
