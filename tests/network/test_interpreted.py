"""Small jobs run their kernels interpreted, and must get what the compiled ones give."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from exprlab._runtime.jit import Kernel
from exprlab.network import attractors, infer, random_network
from exprlab.simulate import network_data


@pytest.fixture
def forms_agree(monkeypatch):
    def check(analysis):
        tables = []
        for form in ("interpreted", "compiled"):
            monkeypatch.setattr(Kernel, "for_work", lambda self, *_, form=form: getattr(self, form))
            tables.append(analysis().tables())
        assert tables[0].keys() == tables[1].keys()
        for name, table in tables[0].items():
            pd.testing.assert_frame_equal(table, tables[1][name], check_exact=True)

    return check


@pytest.mark.parametrize(
    ("n_series", "weight", "options"),
    [
        (2, 1, {}),
        (25, 1, {"required": [("G1", "G2")], "forbidden": [("G3", "G1")]}),
        (21, 1, {"method": "best-fit", "max_error": 30}),  # The most that 8 bits hold.
        (3, 0.3, {"method": "best-fit", "function_class": "forcing"}),
    ],
)
def test_inference(forms_agree, n_series, weight, options):
    data = network_data(n_genes=5, n_series=n_series, n_times=7, seed=n_series).data
    data.samples["trust"] = np.where(np.arange(len(data.samples)) % 3, 1, weight)
    forms_agree(lambda: infer(data, surrogates=0, weights="trust", **options))


@pytest.mark.parametrize("options", [{}, {"method": "sat"}, {"max_attractors": 1}])
def test_attractors(forms_agree, options):
    for seed in range(3):
        network = random_network(n_genes=9, n_inputs=3, seed=seed)
        forms_agree(lambda network=network: attractors(network, start="1" * 9, **options))


@pytest.mark.slow
def test_a_small_network_needs_no_compiler_or_solver():
    code = (
        "import sys, exprlab\n"
        "data = exprlab.simulate.network_data(n_genes=5, n_series=1, n_times=20).data\n"
        "exprlab.network.attractors(exprlab.network.infer(data).network)\n"
        "assert not {'numba', 'pysat', 'biodivine_aeon'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
