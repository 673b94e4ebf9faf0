import pytest

from exprlab.mixture import unmix
from validation.mixture import experiment
from validation.mixture_profiles import interval_scores, unlabelled_error


@pytest.mark.parametrize(("name", "most"), [("rat3", 0.07), ("rat2", 0.11)])
def test_discovers_the_tissues(shared_data, name, most):
    rat = experiment(shared_data, name)
    found = unmix(rat.mixtures, types="auto").fractions
    assert found.shape == rat.fractions.shape
    assert unlabelled_error(found, rat.fractions) <= most


@pytest.mark.parametrize("name", ["rat3", "rat2"])
def test_intervals_hold_the_pure_samples(shared_data, name):
    rat = experiment(shared_data, name)
    covered, score = interval_scores(rat, 10)
    assert covered >= 0.8
    assert score < interval_scores(rat, 10, misfit=False)[1]
