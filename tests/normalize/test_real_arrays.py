import numpy as np
import pytest

from validation._limma import CHECKS, masked_khan


@pytest.mark.parametrize("name", CHECKS)
def test_agrees_with_r(shared_data, name):
    check, tolerance = CHECKS[name]
    gaps = check(shared_data)
    assert max(gaps.values()) < tolerance, gaps


def test_imputation_of_hidden_tumour_values(shared_data):
    found = masked_khan(shared_data, "auto")
    assert np.sqrt(np.mean((found["ours"] - found["truth"]) ** 2)) <= 0.43


def test_swirl_from_raw_files(shared_data, cli, tmp_path):
    targets = shared_data / "mixtures/swirl/SwirlSample.txt"
    options = ("--baseline", "wild type", "--within", "print-tip", "--between", "scale")
    outcome = cli(
        "diff", targets, *options, "--method=limma", "--no-report", "--out", tmp_path / "out"
    )
    assert (outcome.table("diff")["q_value"] < 0.05).sum() == 156
