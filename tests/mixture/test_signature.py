from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

from exprlab import Expression
from exprlab.mixture import build_signature, unmix
from exprlab.simulate.unmix import unmix_data
from validation.mixture import coverage, error, simulated


def linear(values):
    return Expression(values, scale="linear")


def test_matches_weighted_nnls_on_each_samples_own_genes():
    run = simulated(n_genes=200, n_samples=6)
    signature = run.signature.values.assign(absent=np.random.default_rng(0).lognormal(5, 1, 200))
    values = run.mixtures.values.mask(np.random.default_rng(1).random((200, 6)) < 0.1)
    found = unmix(linear(values), signature=linear(signature)).fractions
    levels = signature.mean(axis="columns")
    roots = (levels + levels.quantile(0.25)) ** -0.5
    for sample, column in values.items():
        y = (column * roots).dropna()
        amounts = nnls(signature.mul(roots, axis="index").loc[y.index], y)[0]
        np.testing.assert_allclose(found.loc[sample], amounts / amounts.sum(), atol=1e-9)
    assert (found["absent"] == 0).any()


def test_intervals_cover_with_yields_and_without():
    run = simulated(n_genes=3000, n_samples=400)
    result = unmix(run.mixtures, signature=run.signature)
    assert 0.87 <= coverage(result, "fraction", run.fractions) <= 0.93
    yields = {"stroma": 1, "Tumour": 3, "lymphocyte": 0.5}
    cells = run.fractions / [3, 1, 0.5]
    cells = cells.div(cells.sum(axis="columns"), axis="index")
    result = unmix(run.mixtures, signature=run.signature, yields=yields)
    assert 0.87 <= coverage(result, "fraction", cells) <= 0.93


def test_a_sample_depends_on_neither_the_others_nor_units():
    run = simulated(n_genes=300)
    together = unmix(run.mixtures, signature=run.signature).fractions
    alone = unmix(
        linear(run.mixtures.values[["mix_03"]] * 1e4), signature=linear(run.signature.values / 1e5)
    )
    np.testing.assert_allclose(alone.fractions, together.loc[["mix_03"]])


def test_flags_foreign_and_empty_samples_and_survives_one_wild_gene():
    run = simulated(n_genes=500)
    values = run.mixtures.values.copy()
    values["mix_01"] += np.random.default_rng(0).permutation(values["mix_02"])
    values["mix_02"], values["mix_04"] = 0, np.nan
    values.loc["gene_0300", "mix_03"] *= 1000
    result = unmix(linear(values), signature=run.signature)
    assert result.fit["status"].tolist()[:5] == ["poor fit", "too few values"] * 2 + ["ok"]
    assert result.fractions.loc["mix_02"].isna().all()
    assert result.fit.loc["mix_03", "n_foreign_genes"] == 1
    assert error(result.fractions[2:3], run.fractions[2:3]) < 0.03


def test_names_types_that_are_too_alike():
    run = simulated(n_genes=300)
    twin = run.signature.values["stroma"] * np.random.default_rng(0).normal(1, 0.03, 300)
    result = unmix(run.mixtures, signature=linear(run.signature.values.assign(twin=twin)))
    assert "separate well: stroma, twin." in result.provenance.warnings[0]
    assert unmix(run.mixtures, signature=run.signature).provenance.warnings == ()


def test_signature_from_counts_ignores_depth_and_letter_case():
    counts = pd.DataFrame({"a": [1, 3], "b": [100, 300], "c": [5, 5], "d": [9, 1]})
    sheet = pd.DataFrame({"type": ["B", "b", "T", None]}, counts.columns)
    signature = build_signature(Expression(counts, sheet, scale="counts"), label="type")
    assert signature.values.to_dict("list") == {"B": [250e3, 750e3], "T": [500e3, 500e3]}


def test_a_signature_is_matched_by_its_second_identifier(cli, tmp_path):
    case = Path(__file__).parents[1] / "fixtures/cases/second-identifier"
    files = [case / "mixtures.tsv.gz", "--signature", case / "signature.txt.gz"]
    found = cli("unmix", *files, "--out", tmp_path / "out", "--no-report").table("fractions")
    np.testing.assert_allclose(
        found[["B", "T", "NK"]], [[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]], atol=1e-3
    )


def as_probes(table):
    """Give each gene two probes, which average to it and name it only in their annotation."""
    values = pd.concat([0.5 * table.add_suffix("_a", axis=0), 1.5 * table.add_suffix("_b", axis=0)])
    genes = pd.DataFrame({"symbol": [*table.index] * 2}, values.index)
    return Expression(values, genes=genes, scale="linear")


@pytest.mark.parametrize("side", ["table", "signature"])
def test_the_probes_of_a_gene_are_averaged_on_either_side(side):
    run = simulated(n_genes=200, n_samples=6)
    data = as_probes(run.mixtures.values) if side == "table" else run.mixtures
    signature = as_probes(run.signature.values) if side == "signature" else run.signature
    expected = unmix(run.mixtures, signature=run.signature).intervals
    pd.testing.assert_frame_equal(unmix(data, signature=signature).intervals, expected)


def test_markers_find_every_probe_of_a_symbol():
    simulation = unmix_data(n_genes=300)
    markers = simulation.extra_tables["markers"]
    result = unmix(as_probes(simulation.data.values), markers=markers)
    assert sorted(result.anchors["symbol"]) == sorted([*markers["gene"]] * 2)
    assert error(result.fractions, simulation.truth.set_index("sample")) < 0.03
    assert list(result.tables()["profiles"])[-1] == "symbol"
