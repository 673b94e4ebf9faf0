import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab.motif import find
from exprlab.simulate.motifs import planted_promoters

PROMOTERS, SITES = planted_promoters({"TGACTCA": 60}, n_genes=300, length=200)
SYMBOLS, CARRIERS = SITES.index, SITES.index[SITES["TGACTCA"] > 0]


def probes():
    """Two numbered probes for each gene, which only the annotation names."""
    rng = np.random.default_rng(0)
    values = np.tile(np.outer(SITES["TGACTCA"], [0, 1, 2]), (2, 1)) + rng.normal(0, 0.3, (600, 3))
    names = pd.Index(np.arange(7000, 7600).astype(str))
    genes = pd.DataFrame({"symbol": [*SYMBOLS, *SYMBOLS]}, names)
    return exprlab.Expression(pd.DataFrame(values, names, list("abc")), genes=genes, scale="log2")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"column": "c", "test_genes": ()}, {"genes": CARRIERS}, {"clusters": 2}]
)
def test_probes_are_averaged_under_the_promoter_of_their_symbol(options):
    data = probes()
    means = data.values.groupby(data.genes["symbol"]).mean()
    expected = find(exprlab.Expression(means, scale="log2"), PROMOTERS, **options)
    found = find(data.take_genes(np.arange(600)[::-1]), PROMOTERS, **options)
    assert found.table["consensus"][0] == "TGACTCA"
    pd.testing.assert_frame_equal(found.table, expected.table)
    pd.testing.assert_frame_equal(found.activity, expected.activity)
    assert found.targets["symbol"].tolist() == expected.targets["gene"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["counts", "linear", "log2"])
def test_one_column_is_enough_on_any_scale(scale):
    logs = probes().take_samples(np.array([2])).take_genes(np.arange(300))
    values = logs.matrix if scale == "log2" else np.round(2 ** (8 + logs.matrix))
    found = find(
        logs.with_values(values, scale=scale, step=""), PROMOTERS, column="c", test_genes=()
    )
    assert found.table["effect"][0] == pytest.approx(2, abs=0.3)


def test_a_brighter_sample_is_normalized_unless_told_otherwise():
    data = probes()
    levels = np.random.default_rng(1).normal(9, 1, (600, 1))
    data = data.with_values(2 ** (data.matrix + levels + [0, 0, 3]), scale="linear", step="")
    for between, gap in ((None, 0), ("none", 3)):
        logs = find(data, PROMOTERS, genes=CARRIERS, between=between).data.values
        assert (logs["c"] - logs["a"]).median() == pytest.approx(gap, abs=0.4)
