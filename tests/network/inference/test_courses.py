"""Every function that takes a table gets the same series, genes and values from it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression, InputError
from exprlab._data.design import Design
from exprlab._data.provenance import Column
from exprlab.network import BooleanNetwork, binarize, infer, learn_pbn, smooth, transitions_of
from exprlab.network.inference.courses import series_labels
from exprlab.simulate import network_data
from validation._plain_networks import courses

POOLED = Path(__file__).parents[2] / "fixtures/cases/pooled-conditions"
RING = BooleanNetwork.from_rules({"Sym0": "!Sym1", "Sym1": "Sym0"})
ON = np.array([[1, 1, 0, 0] * 4, [0, 1, 1, 0] * 4])


def with_symbols(data):
    names = data.values.index
    return replace(data, genes=pd.DataFrame({"symbol": [f"Sym{x[1:]}" for x in names]}, names))


def unevenly_bright(scale="linear"):
    """Genes 0 and 1 follow `RING`, by less than the samples differ. Gene 2 is constant."""
    rng = np.random.default_rng(0)
    logs = rng.normal(9, 1, (300, 1)) + rng.normal(0, 0.05, (300, 16))
    logs[:2] += ON
    logs += rng.permutation(np.linspace(-1.5, 1.5, 16))
    logs[2] = 9
    samples = pd.DataFrame({"time": np.arange(16.0)}).rename("s{:02}".format)
    values = logs if scale == "log2" else np.round(2**logs)
    table = pd.DataFrame(values, [f"G{n}" for n in range(300)], samples.index)
    return with_symbols(Expression(table, samples, scale=scale))


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["linear", "log2", "counts"])
def test_brightness_switches_no_gene_in_any_function(scale):
    data, genes = unevenly_bright(scale), ["sym0", "Sym1"]
    np.testing.assert_array_equal(binarize(data).matrix[:2], ON)
    np.testing.assert_array_equal(transitions_of(data, genes=genes).before, ON[:, :-1])
    np.testing.assert_array_equal(infer(data, genes=genes, surrogates=0).states, ON)
    np.testing.assert_array_equal(smooth(RING, data).observed, ON)
    assert learn_pbn(data, genes=genes).network.parents == ((1,), (0,))
    if scale != "counts":  # Those are still divided by their total.
        assert (binarize(data, between="none").matrix[:2] != ON).any()


def test_normalization_does_not_make_a_constant_gene_switch():
    data = unevenly_bright()
    assert not binarize(data).matrix[2].any()
    genes = infer(data, genes=["G0", "G1", "G2"], surrogates=0).genes
    assert genes[["rule", "status"]].iloc[2].tolist() == ["0", "constant"]


def test_a_sample_without_values_is_filled_in():
    data = unevenly_bright()
    gapped = data.with_values(np.where(np.arange(16) == 5, np.nan, data.matrix), step="")
    found = smooth(RING, gapped)
    np.testing.assert_array_equal(found.smoothed.round(), ON)
    assert found.summary()["n_missing"] == 2
    assert not found.provenance.warnings
    assert np.isnan(binarize(gapped).matrix[:, 5]).all()


@pytest.mark.slow
@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, 7.0])
def test_unusable_genes_outside_the_list_change_nothing(value):
    data = network_data(n_genes=5).data
    others = pd.DataFrame(value, [f"x{n}" for n in range(300)], data.values.columns)
    larger = Expression(pd.concat([others, data.values]), data.samples, scale=data.scale)
    found = infer(larger, genes=list(data.values.index), surrogates=0)
    pd.testing.assert_frame_equal(found.edges, infer(data, surrogates=0).edges)


@pytest.mark.parametrize("method", ["bayes", "best-fit"])
def test_a_constant_gene_changes_nothing_for_the_others(method):
    data = network_data(n_genes=6, n_series=2).data
    flat = pd.DataFrame(3.0, ["A"], data.values.columns)
    larger = Expression(pd.concat([flat, data.values]), data.samples, scale=data.scale)
    first, second = (infer(table, method=method, surrogates=19) for table in (data, larger))
    pd.testing.assert_frame_equal(second.edges, first.edges)
    pd.testing.assert_frame_equal(second.genes[1:].reset_index(drop=True), first.genes)
    np.testing.assert_array_equal(second.chance.surrogates, first.chance.surrogates)


@pytest.mark.parametrize("function_class", ["all", "nested"])
def test_the_order_of_rows_does_not_choose_among_tied_rules(function_class):
    data = courses(
        np.tile(network_data(n_genes=6, n_times=30, boolean=True).data.matrix[:, :30], (2, 1))
    )
    first, second = (
        infer(table, function_class=function_class, surrogates=0)
        for table in (data, data.take_genes(np.arange(12)[::-1]))
    )
    assert (first.genes["tied_sets"] > 1).any()
    assert first.network.rules == second.network.rules[::-1]


def test_symbols_serve_wherever_identifiers_do_and_are_shown():
    data = with_symbols(network_data(n_genes=6).data)

    def inferred(prefix):
        forced = np.where(
            data.samples["series"] == data.samples["series"].iloc[0], f"{prefix}3", ""
        )
        return infer(
            replace(data, samples=data.samples.assign(knockout=forced)),
            regulators=[f"{prefix}{n}" for n in (1, 2, 3, 4)],
            required=[(f"{prefix}6", f"{prefix}2")],
            forbidden=[(f"{prefix}1", f"{prefix}2")],
            surrogates=0,
        )

    found = inferred("SYM")
    pd.testing.assert_frame_equal(found.edges, inferred("G").edges)
    assert not found.provenance.warnings
    assert found.genes.set_index("symbol")["examples"].idxmin() == "Sym3"
    edges = found.edges.set_index(["regulator_symbol", "target_symbol"])
    assert edges.loc[("Sym6", "Sym2"), "probability"] == 1
    assert ("Sym1", "Sym2") not in edges.index
    assert "Sym6" in found.own_findings()[0]
    assert "Sym6" in exprlab.report.notebook_html(found)


def test_a_symbol_with_several_rows_stands_for_all_but_cannot_be_required():
    data = network_data(n_genes=4).data
    data = replace(data, genes=pd.DataFrame({"symbol": list("AABC")}, data.values.index))
    edges = infer(data, forbidden=[("A", "B")], surrogates=0).edges
    assert edges.query("target == 'G3'")["regulator"].tolist() == ["G4"]
    with pytest.raises(InputError, match="several rows: G1, G2"):
        infer(data, required=[("A", "B")])


def test_every_series_and_subject_of_the_design_splits_the_samples():
    sheet = pd.DataFrame({"xq": list("aabb"), "zt": [1, 2, 1, 1], "other": list("wxyz")}).rename(
        str
    )
    roles = {"xq": "series", "zt": "subject", "other": "unused"}
    columns = {name: Column(name, role, True) for name, role in roles.items()}
    design = Design(sheet, columns, ("",), np.zeros(4, int))
    data = Expression(pd.DataFrame([[0.0, 1, 0, 1]], ["A"], sheet.index), sheet)
    assert series_labels(data, design).tolist() == ["a, 1", "a, 2", "b, 1", "b, 1"]


def test_conditions_with_their_own_time_courses_are_not_averaged(cli, tmp_path):
    table, sheet = POOLED / "network.tsv.gz", POOLED / "network_samples.tsv.gz"
    run = cli("network", "infer", table, "--samples", sheet, "--no-report", "--out", tmp_path / "x")
    assert run.record["summary"]["n_transitions"] == 45
    assert (
        run.table("edges").set_index(["regulator", "target"]).loc[("A", "B"), "probability"] > 0.5
    )
    model = BooleanNetwork.from_rules({"A": "A", "B": "A"})
    assert smooth(model, exprlab.read(table, samples=sheet)).samples["series"].nunique() == 9
