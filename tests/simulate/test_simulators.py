from typing import get_args

import pytest

from exprlab.cli.commands.simulate import Kind


@pytest.mark.parametrize("kind", get_args(Kind))
@pytest.mark.parametrize("n_genes", [0, 10**12])
def test_an_impossible_size_gets_one_message(cli, tmp_path, kind, n_genes):
    message = cli("simulate", kind, "--n-genes", n_genes, "--out", tmp_path, status=2).stderr
    assert "--n-genes must be" in message or "past the limit" in message


def test_the_options_of_the_power_table(cli, tmp_path):
    options = "--times", "6,8", "--replicates", 2, "--seed", 3, "--no-report", "--out", tmp_path
    assert "--times goes with" in cli("simulate", "diff", *options, status=2).stderr
    planned = cli("simulate", "power", "--n-genes", 50, *options)
    assert planned.table("power")["samples"].tolist() == [12, 16]
    assert (planned.record["seed"], planned.record["parameters"]["n_genes"]) == (3, 50)
