import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from exprlab import Expression, InputError
from exprlab._data.scale import Scale
from exprlab._stats.precision import precision_weights
from exprlab.normalize.counts import tmm_factors
from exprlab.normalize.scales import to_linear, to_log2
from tests.fixtures.limma.answers import answers


def table(values, scale, **options):
    return Expression(pd.DataFrame(values), scale=scale, **options)


def test_filter_factors_logs_and_weights_agree_with_edger_and_voom():
    r = answers("counts")
    logged = to_log2(table(r.counts, "counts"), min_samples=3)
    kept = logged.expressed
    assert_array_equal(kept, np.isfinite(r.t[:, 0]))
    assert_allclose(tmm_factors(r.counts[kept]), r.factors[0], rtol=1e-8)
    assert_allclose(logged.data.matrix[kept], r.logs[kept], rtol=1e-8)
    design = np.repeat(np.eye(2), 3, axis=0)
    precision = precision_weights(logged.data.matrix, design, logged.library_sizes, expressed=kept)
    assert_allclose(precision.weights[kept], r.weights[kept], rtol=1e-6)


def test_tmm_sees_no_composition_bias_in_depth_alone():
    column = np.arange(200.0)
    assert_allclose(tmm_factors(np.outer(column, [1, 2, 7])), 1)


def test_zeros_and_negatives_get_finite_logs_in_the_same_order():
    values = np.array([[-20.0], [0], [3], [50], [1e5]])
    logs = to_log2(table(values, "linear")).data.matrix[:, 0]
    assert (np.diff(logs) > 0).all()
    assert logs[-1] == pytest.approx(np.log2(1e5), abs=1e-5)


def test_logs_are_undone_only_if_their_base_is_known():
    assert to_linear(table([[3.0]], "log2")).matrix[0, 0] == 8
    with pytest.raises(InputError, match="base"):
        to_linear(table([[3.0]], "log2", origin=Scale("log2", declared=False)))


def test_a_sample_without_counts_is_named():
    with pytest.raises(InputError, match="no counts to normalize: empty"):
        to_log2(table({"full": [20, 30], "empty": [0, 0]}, "counts"))
