"""Every function that takes a table gets the same series, genes and values from it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression, InputError
from exprlab.network import BooleanNetwork, binarize, infer, learn_pbn, smooth, transitions_of
from exprlab.simulate import network_data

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
    assert "Sym6" in found.findings()[1]
    assert "Sym6" in exprlab.report.notebook_html(found)


def test_a_symbol_with_several_rows_stands_for_all_but_cannot_be_required():
    data = network_data(n_genes=4).data
    data = replace(data, genes=pd.DataFrame({"symbol": list("AABC")}, data.values.index))
    edges = infer(data, forbidden=[("A", "B")], surrogates=0).edges
    assert edges.query("target == 'G3'")["regulator"].tolist() == ["G4"]
    with pytest.raises(InputError, match="several rows: G1, G2"):
        infer(data, required=[("A", "B")])


def test_a_subject_that_is_followed_over_time_is_a_series():
    data = network_data(n_genes=3, n_series=3, boolean=True).data
    renamed = Expression(data.values, data.samples.rename(columns={"series": "xq"}))
    renamed = exprlab.as_expression(renamed.values, samples=renamed.samples, subject="xq")
    np.testing.assert_array_equal(transitions_of(renamed).before, transitions_of(data).before)
    model = BooleanNetwork.from_rules({"G1": "G2", "G2": "!G1"})
    assert smooth(model, renamed).smoothed.equals(smooth(model, data).smoothed)
