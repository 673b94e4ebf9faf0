import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from exprlab import InputError
from exprlab.asynchrony import Assay, Population, fit_population
from exprlab.io.cells import read_budding
from exprlab.simulate.resync import resync_data


def follow_cells(population, time, bins, n_founders=40_000):
    """Divide cells one generation at a time, and count where they are."""
    spread = np.hypot(population.initial_spread, population.drift * time)
    ages = np.random.default_rng(0).normal(time - population.recovery, spread, n_founders)
    recovering, ages = (ages < 0).sum(), ages[ages >= 0]
    while (due := ages >= population.period).any():
        ages[due] -= population.period
        if population.daughter_delay is not None:
            ages = np.concatenate([ages, ages[due] - population.daughter_delay])
    cycling = np.histogram(ages, bins, (0, population.period))[0]
    counts = np.array([*cycling, recovering, (ages < 0).sum()])
    return counts / counts.sum()


@given(
    st.floats(50, 90),
    st.floats(-20, 40),
    st.floats(1, 15),
    st.floats(0, 0.15),
    st.none() | st.floats(0, 70),
    st.floats(0, 250),
)
def test_shares_match_cells_followed_one_by_one(period, recovery, spread, drift, delay, time):
    population = Population(
        period, recovery=recovery, initial_spread=spread, drift=drift, daughter_delay=delay
    )
    shares = population.shares([time], bins=6).to_numpy()[0]
    assert shares.sum() == pytest.approx(1)
    assert_allclose(shares, follow_cells(population, time, 6), atol=0.012)


@pytest.mark.slow
@pytest.mark.parametrize("kinds", [["budding"], ["dna"], ["budding", "dna"]])
def test_assays_give_back_the_simulated_population(kinds):
    tables = resync_data(n_genes=1).extra_tables
    counts = tables["budding"]
    assays = {
        "budding": Assay.budding(counts["minutes"], counts["budded"], counts["cells"]),
        "dna": Assay.dna_content(*tables["dna_content"].to_numpy().T),
    }
    fit = fit_population(*(assays[kind] for kind in kinds), bootstrap=40 * (len(kinds) == 2))
    table = fit.table.set_index("parameter").loc[["period", "initial_spread", "drift"]]
    assert fit.population.model == "drift"
    assert_allclose(table["value"] / [70, 8, 0.1], 1, atol=0.2)
    assert fit.population.period == pytest.approx(70, abs=1.5)
    if len(kinds) == 2:
        assert (table["lower"] < table["value"]).all() and (table["value"] < table["upper"]).all()
        assert 0.2 < table.loc["period", "upper"] - table.loc["period", "lower"] < 3


def test_branching_is_chosen_when_daughters_wait():
    truth = Population(70, recovery=40, initial_spread=8, drift=0.03, daughter_delay=35)
    times = np.arange(0, 300, 6)
    budded = [follow_cells(truth, time, 5, 4000)[1:5].sum() for time in times]
    counts = np.random.default_rng(0).binomial(500, budded)
    found = fit_population(Assay.budding(times, counts, np.full(50, 500)), bootstrap=0).population
    assert found.period == pytest.approx(70, abs=3)
    assert found.daughter_delay == pytest.approx(35, abs=5)


def test_real_budding_series(shared_data):
    folder = shared_data / "rhythms"
    for row in pd.read_csv(folder / "reference" / "budding_fits.csv").itertuples():
        fit = fit_population(read_budding(folder / row.file), model=row.model, bootstrap=0)
        assert fit.rms <= 0.046
        assert fit.population.period == pytest.approx(row.period, rel=0.005)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Population(0), "period must be positive"),
        (lambda: Population(70, drift=10), "such as 0.1"),
        (lambda: Population(70, recovery=np.nan), "finite"),
        (lambda: Population(1).shares([0, 500]), "share a unit"),
        (lambda: Assay.budding(range(3), [1, 2, 3], [9, 9, 9]), "8 to"),
        (lambda: Assay.budding(range(9), range(9), [7] * 9), "at these times: 8"),
        (lambda: Assay.budding(range(9), [0.5] * 9, [100] * 9), "must be counts"),
        (lambda: fit_population(Assay.budding(range(9), [0.5] * 9)), "no synchrony"),
        (lambda: fit_population(pd.DataFrame()), "must be an Assay"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
