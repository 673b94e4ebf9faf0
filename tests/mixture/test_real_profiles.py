import pytest

from exprlab.mixture import unmix
from validation.mixture import experiment
from validation.mixture_profiles import (
    fraction_scores,
    interval_scores,
    listed_markers,
    unlabelled_error,
    with_errors,
)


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


@pytest.mark.parametrize("known", ["markers", "types", "fractions"])
def test_intervals_hold_the_real_fractions(shared_data, known):
    rat = experiment(shared_data, "rat2")
    options = {
        "markers": {"markers": listed_markers(shared_data, "rat2")},
        "types": {"types": 2},
        "fractions": {"fractions": with_errors(rat.fractions, 0, 0.02), "refine": True},
    }[known]
    wide, narrow = (
        fraction_scores(unmix(rat.mixtures, misfit=misfit, **options), rat.fractions)
        for misfit in (True, False)
    )
    assert narrow[0] < 0.85 <= wide[0]
    assert wide[1] < narrow[1]
