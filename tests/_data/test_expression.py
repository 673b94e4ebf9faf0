import pandas as pd

from exprlab import Expression
from exprlab.normalize.scales import to_log2
from exprlab.simulate import rhythm_data


def test_converted_values_still_say_how_they_were_read():
    counts = rhythm_data(n_genes=50, noise="counts").data
    assert counts.describe()["Scale"] == "counts"
    assert to_log2(counts).data.describe()["Scale"] == "counts, converted to log2"


def test_a_noted_table_shares_no_metadata_with_its_source():
    data = Expression(pd.DataFrame({"a": [1.0], "b": [2.0]}, ["g"]))
    assert data.gene_index.symbols.tolist() == ["g"]
    data.genes["symbol"] = "S"
    noted = data.noted(steps=["A step."])
    noted.samples["batch"], noted.genes["length"] = 1, 2
    assert noted.gene_index.symbols.tolist() == ["S"]
    assert (list(data.samples), list(data.genes)) == ([], ["symbol"])
