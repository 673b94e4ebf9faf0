import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab.differential import compare

GENES = [f"g{number}" for number in range(1000)]
MODULES = {f"module{k}": GENES[20 * k : 20 * k + 20] for k in range(50)}


def modules(seed, n_subjects=12, repeats=1):
    """Every 20 genes share a factor of noise, which a subject keeps."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, 0.2, (50, n_subjects)).repeat(20, axis=0).repeat(repeats, axis=1)
    return rng.normal(8, 1, (1000, 1)) + shared + rng.normal(0, 0.3, shared.shape)


def table_of(values, **columns):
    half = values.shape[1] // 2
    sheet = pd.DataFrame({"group": ["control"] * half + ["case"] * half, **columns})
    return exprlab.Expression(pd.DataFrame(values, GENES), sheet, scale="log2")


@pytest.mark.parametrize("repeats", [1, 3])
def test_co_expressed_sets_get_honest_p_values(repeats):
    p_values = []
    for seed in range(4):
        data = table_of(modules(seed, repeats=repeats), donor=np.repeat([*"abcdefghijkl"], repeats))
        subject = "donor" if repeats > 1 else None
        found = compare(data, group="group", subject=subject, gene_sets=MODULES).gene_sets
        p_values += found.table["p_value"].tolist()
    assert 0.005 <= np.mean(np.array(p_values) < 0.05) <= 0.09


@pytest.mark.parametrize(("n_genes", "n_up", "offset"), [(100, 20, 0), (1000, 300, -0.25)])
def test_unchanged_sets_do_not_fall_because_others_rise(n_genes, n_up, offset):
    values = modules(2)
    values[:, 6:] += offset  # As a normalization leaves it.
    values[:n_up, 6:] += 2
    sets = {"risen": GENES[:n_up], "rest": GENES[n_up:]}
    data = table_of(values).take_genes(np.arange(n_genes))
    table = compare(data, group="group", gene_sets=sets).gene_sets.table
    assert table.query("q_value < 0.05")["set"].tolist() == ["risen"]
    assert table["log2_fold_change"].to_numpy() == pytest.approx([2, 0], abs=0.2)


def test_a_change_shows_once_and_one_wild_gene_carries_no_set(cli, tmp_path):
    values = modules(0)
    values[:20, 6:] -= 1
    values[500, 6:] += 10
    values[3, 0] = np.nan
    sets = MODULES | {"part": GENES[:12], "wild": GENES[100:600:100], "tiny": GENES[:2]}
    (tmp_path / "s.gmt").write_text("\n".join("\t".join([n, "na", *g]) for n, g in sets.items()))
    data = table_of(values)
    data.values.to_csv(tmp_path / "t.tsv", sep="\t", header=[f"s{n}" for n in range(12)])
    data.samples.set_axis([f"s{n}" for n in range(12)]).rename_axis("sample").to_csv(
        tmp_path / "g.csv"
    )
    given = ("--samples", tmp_path / "g.csv", "--group", "group", "--gene-sets", tmp_path / "s.gmt")
    table = cli("diff", tmp_path / "t.tsv", *given, "--out", tmp_path / "out").table("gene_sets")
    called = table.query("q_value < 0.05")
    assert set(called["set"]) == {"module0", "part"}
    assert set(called["direction"]) == {"down"}
    assert called["represented_by"].nunique() == 1
    assert called["log2_fold_change"].to_numpy() == pytest.approx(-1, abs=0.3)
    assert set(called["genes"].iloc[0].split(",")) <= set(GENES[:20])
    assert table["status"].iloc[-1] == "too few genes"


@pytest.mark.slow
def test_run_keeps_the_differences_if_the_sets_name_other_genes():
    data = table_of(modules(1)).take_genes(np.arange(60))
    study = exprlab.study.run(data, group="group", gene_sets={"foreign": list("abcdef")})
    assert "same kind of identifier" in study.skipped["gene_sets"]
    assert study.results["diff"].gene_sets is None
