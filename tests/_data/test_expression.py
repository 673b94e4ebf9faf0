from exprlab.normalize.scales import to_log2
from exprlab.simulate import rhythm_data


def test_converted_values_still_say_how_they_were_read():
    counts = rhythm_data(n_genes=50, noise="counts").data
    assert counts.describe()["Scale"] == "counts"
    assert to_log2(counts).data.describe()["Scale"] == "counts, converted to log2"
