import pytest
from scipy import stats

from exprlab import InputError
from exprlab.study.power import plan_rhythm


def test_power_is_near_that_of_the_exact_f_test():
    table = plan_rhythm(
        times=[12], replicates=[1, 2], amplitude=0.3, n_genes=2000, rhythmic=0.5
    ).table
    for row in table.itertuples():
        df = row.samples - 3
        exact = stats.ncf.sf(stats.f.isf(0.05, 2, df), 2, df, row.samples / 2)
        assert exact - 0.05 < row.power_single_gene < exact + 0.08


def test_designs_that_cannot_work():
    assert plan_rhythm(times=[6], replicates=[2], cycles=3, n_genes=50).table.status[0] != "ok"
    with pytest.raises(InputError, match="3 or more times"):
        plan_rhythm(times=[2])
