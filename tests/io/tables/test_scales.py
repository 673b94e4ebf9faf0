import anndata
import numpy as np
import pandas as pd
import pytest

from exprlab import InputError, as_expression
from exprlab._data.scale import infer_scale
from exprlab.normalize.scales import to_linear


def made_up(seed, n_genes=2000):
    """Return counts, and intensities with the same levels."""
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(4, 2, (n_genes, 1)) * rng.uniform(0.6, 1.6, 6)
    noisy = levels * rng.lognormal(0, 0.15, levels.shape)
    return rng.poisson(noisy).astype(float), noisy


def change(data):
    return (data.matrix[:20, 3:].mean() - data.matrix[:20, :3].mean()).round(1)


@pytest.mark.parametrize("seed", range(5))
def test_counts_are_told_from_their_look_alikes(seed):
    counts, intensities = made_up(seed)
    filtered = counts[counts.min(axis=1) > 10]
    factors = counts.sum(axis=0) / counts.sum(axis=0).mean()
    per_kilobase = counts / np.random.default_rng(seed).uniform(0.5, 5, (len(counts), 1))
    tpm = 1e6 * per_kilobase / per_kilobase.sum(axis=0)
    tables = {
        "counts": [filtered, (counts / factors).round(2), filtered / factors],
        "linear": [
            tpm,
            tpm.round(),
            1e6 * counts / counts.sum(axis=0),
            intensities,
            (intensities + 20).round(),
            intensities[intensities.min(axis=1) > 10].round(),
        ],
    }
    for scale, versions in tables.items():
        assert [infer_scale(values) for values in versions] == [scale] * len(versions)


@pytest.mark.parametrize("n_samples", [2, 6])
@pytest.mark.parametrize("level", [0, 1, -3.5, 0.25, 1e6])
def test_a_constant_row_never_changes_the_scale(level, n_samples):
    counts, intensities = (values[:, :n_samples] for values in made_up(0, 200))
    for values in (counts, intensities, np.log2(intensities + 3), np.log1p(counts), counts > 50):
        longer = np.vstack([values, np.full((30, n_samples), level)])
        assert as_expression(pd.DataFrame(longer)).origin == (
            as_expression(pd.DataFrame(values * 1.0)).origin
        )


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("cohorts/bottomly", "counts"),
        ("cohorts/pickrell", "counts"),
        ("courses/fission", "counts"),
        ("blood/monaco/mix", "linear"),
        ("rhythms/menet2012_liver", "linear"),
        ("selection/alon_expression", "linear"),
        ("courses/vivax_08", "linear"),
        ("cohorts/diubi_lfq", "linear"),
        ("mixtures/rat2/mix", "linear"),
        ("rhythms/hughes2009_liver_1h", "linear"),
    ],
)
def test_real_tables_keep_their_scale_when_saved_otherwise(shared_data, name, scale):
    values = pd.read_csv(shared_data / f"{name}.tsv.gz", sep="\t", index_col=0).to_numpy(float)
    versions = [values, values.round()]
    if scale == "counts":
        normalized = values / (values.sum(axis=0) / values.sum(axis=0).mean())
        versions += [normalized.round(3), values[values.min(axis=1) > 10]]
    assert [infer_scale(version) for version in versions] == [scale] * len(versions)


def test_what_files_say_of_their_values(case):
    counts = case("counts-taken-for-intensities/count_matrix.csv")
    assert counts.scale == infer_scale(counts.matrix) == "counts"
    assert case("affy_whole_numbers.soft").scale == "linear"
    assert change(case("geo_log10_series_matrix.txt")) == 2


@pytest.mark.parametrize(
    ("prose", "base"),
    [
        ("Log(10) ratios", "log10"),
        ("natural log of the signal", "ln"),
        ("RMA, log2; ranked by -log10(p-value)", "log2"),
        ("genes with a log10 fold change over 1", None),
        ("log10 ratios, then log2", None),
    ],
)
def test_geo_prose_gives_a_base_only_if_it_is_plain(load, prose, base):
    text = f"!Sample_data_processing|{prose}|{prose}\nID_REF|GSM1|GSM2\na|-0.5|1\nb|2|0.3\n"
    assert load(text + "!series_matrix_table_end\n").origin.log_base == base


@pytest.mark.parametrize("base", [None, 2, 3])
def test_scanpy_logs_are_undone_exactly(base):
    counts = made_up(1, 50)[0] + 4
    table = anndata.AnnData(np.log1p(counts.T) / np.log(base or np.e), layers={"c": counts.T})
    table.uns = {"log1p": {"base": base}, "exprlab": {"scale": "linear"}}
    np.testing.assert_allclose(to_linear(as_expression(table)).matrix, counts)
    assert as_expression(table, layer="c").scale == "counts"


def test_the_one_of_log_plus_one_is_found(case):
    counts, intensities = made_up(2)
    for logs, linear in [(np.log2(counts + 1), counts), (np.log2(intensities), intensities)]:
        undone = to_linear(as_expression(pd.DataFrame(logs), scale="log2"))
        np.testing.assert_allclose(undone.matrix, linear, atol=1e-9)
    assert case("log-plus-one/logs.tsv", scale="log2").origin.offset == 1


def test_cycles_are_turned_over(case, load):
    data = case("ct_values.tsv")
    assert data.values.loc["A"].idxmax() == "ZT8"
    assert as_expression(data, scale="ct").values.equals(data.values)
    table = "gene|a|b\nx|22.5|24.5\ny|30.1|{}\n"
    assert load(table.format("Undetermined")).matrix[0].tolist() == [17.5, 15.5]
    assert load(table.format(31), scale="ct").matrix[0].tolist() == [17.5, 15.5]
    for corner in ("gene", "40-Ct", "2^-ddCt"):
        assert load(table.format(31).replace("gene", corner)).matrix[0].tolist() == [22.5, 24.5]


@pytest.mark.parametrize(("scale", "wild"), [("log2", 9999), ("counts", -1), ("ct", 999)])
def test_a_wild_cell_is_named(scale, wild):
    frame = pd.DataFrame(np.random.default_rng(0).normal(9, 2, (60, 4)), columns=list("abcd"))
    frame.loc[17, "c"] = wild
    with pytest.raises(InputError, match=f"row '17', column 'c' holds {wild}:"):
        as_expression(frame, scale=scale)
    assert as_expression(frame).scale != "linear"
