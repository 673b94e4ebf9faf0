from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

import exprlab
from exprlab import Expression, InputError
from exprlab.mixture import build_signature, unmix
from exprlab.mixture.signature_fit import fit_signature
from exprlab.simulate.unmix import unmix_data
from validation import mixture as study
from validation.mixture import coverage, error, simulated

CASES = Path(__file__).parents[1] / "fixtures/cases"


def linear(values):
    return Expression(values, scale="linear")


def test_with_little_misfit_matches_weighted_nnls_on_each_samples_own_genes():
    run = simulated(n_genes=200, n_samples=6, noise=0.01)
    signature = run.signature.values.assign(absent=np.random.default_rng(0).lognormal(5, 1, 200))
    values = run.mixtures.values.mask(np.random.default_rng(1).random((200, 6)) < 0.1)
    found = unmix(linear(values), signature=linear(signature)).fractions
    levels = signature.mean(axis="columns")
    roots = (levels + levels.quantile(0.25)) ** -0.5
    for sample, column in values.items():
        y = (column * roots).dropna()
        amounts = nnls(signature.mul(roots, axis="index").loc[y.index], y)[0]
        np.testing.assert_allclose(found.loc[sample], amounts / amounts.sum(), atol=1e-4)
    assert (found["absent"] == 0).any()


@pytest.mark.slow
@pytest.mark.parametrize("yields", [(1, 1, 1), (3, 1, 0.5)])
def test_the_noise_in_intervals_is_calibrated(yields):
    assert 0.87 <= study.coverage_of_noise(yields) <= 0.93


def test_the_noise_in_intervals_is_calibrated_where_it_is_additive():
    rng, covered = np.random.default_rng(0), []
    for _ in range(5):
        profiles = np.exp(rng.normal(5, 1.8, (1000, 1)) + rng.normal(0, 0.6, (1000, 3)))
        truth = rng.dirichlet([2, 2, 2], 150)
        fit = fit_signature(profiles @ truth.T + rng.normal(0, 20, (1000, 150)), profiles)
        shares, errors = fit.shares(np.eye(3), (0, 0))
        covered.append(np.abs(shares - truth) <= 1.645 * errors)
    assert 0.87 < np.mean(covered) < 0.93


def test_intervals_cover_shares_of_cells_across_platforms():
    covered, yields = [], {"stroma": 1, "Tumour": 3, "lymphocyte": 0.5}
    for seed in range(10):
        run, rng = simulated(n_genes=400, n_samples=10, seed=seed), np.random.default_rng(seed)
        biased = run.signature.values * rng.lognormal(0, 0.5, (400, 1)) * rng.lognormal(0, 0.1, 3)
        cells = run.fractions / [3, 1, 0.5]
        result = unmix(run.mixtures, signature=linear(biased), yields=yields)
        covered.append(coverage(result, "fraction", cells.div(cells.sum(axis=1), axis="index")))
    assert np.mean(covered) >= 0.9


def related_types(n_genes, n_lineages, size, seed=0):
    """Return a signature whose lineages have 30 genes each, and mixtures on another platform."""
    rng, k = np.random.default_rng(seed), n_lineages * size
    folds = np.where(np.arange(n_genes)[:, None] // 30 == np.arange(n_lineages), 50, 1)
    levels = rng.lognormal(3, 1.5, (n_genes, 1)) * np.repeat(folds, size, axis=1)
    types = [f"L{j // size}_{j % size}" for j in range(k)]
    truth = pd.DataFrame(rng.dirichlet(np.full(k, 0.5), 4), list("dbca"), types)
    signature = pd.DataFrame(levels * rng.lognormal(0, 0.1, levels.shape), columns=types)
    values = pd.DataFrame(levels * rng.lognormal(0, 0.6, (n_genes, 1)), columns=types) @ truth.T
    return linear(values), linear(signature), truth


def test_few_telling_genes_are_found_in_a_whole_transcriptome():
    data, signature, truth = related_types(12_000, 5, 1)
    result = unmix(data, signature=signature)
    plain = np.array([nnls(signature.matrix, y)[0] for y in data.matrix.T])
    assert error(result.fractions, truth) < 0.03 < error(plain / plain.sum(1)[:, None], truth)
    assert (result.fit["n_genes"] < 200).all()
    assert result.lineages.empty


def test_the_background_of_an_array_is_not_taken_for_absent_types():
    _, signature, truth = related_types(600, 10, 1)
    bias = np.random.default_rng(1).lognormal(0, 0.5, (600, 1))
    values = (signature.values * bias).iloc[:, :3] @ np.full((3, 1), 1 / 3)
    found = [unmix(linear(values + floor), signature=signature).fractions for floor in (0, 30)]
    plain, lifted = (table[truth.columns[3:]].sum().sum() for table in found)
    assert lifted < plain + 0.1


def test_a_sample_of_noise_is_flagged_and_spoils_no_other():
    run, rng = simulated(n_genes=100, n_samples=1), np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(0, 30, (100, 30)), run.mixtures.values.index)
    result = unmix(linear(run.mixtures.values.join(noise)), signature=run.signature)
    assert (result.fit["status"] == "ok").tolist() == [True] + [False] * 30
    assert error(result.fractions[:1], run.fractions) < 0.05


def test_the_order_of_a_signature_with_ties_changes_nothing():
    data, signature, _ = related_types(5000, 10, 9)
    values = np.exp(np.log(signature.values).round())
    forth, back = (unmix(data, signature=linear(v)) for v in (values, values.iloc[::-1, ::-1]))
    pd.testing.assert_frame_equal(forth.fractions, back.fractions.iloc[:, ::-1], atol=1e-6)


def test_a_hundred_types_are_summed_into_their_lineages():
    data, signature, truth = related_types(6000, 20, 5)
    result = unmix(data, signature=signature)
    rows = result.tables()["lineages"]
    assert rows["sample"].unique().tolist() == list("dbca")
    families = [{name[:-2] for name in text.split(" + ")} for text in rows["lineage"].unique()]
    assert 20 <= len(families) == sum(map(len, families)) <= 22
    for table, within in ((result.fractions, 1e-9), (truth, 0.01)):
        sums = [table.loc[r.sample, r.lineage.split(" + ")].sum() for r in rows.itertuples()]
        assert np.abs(rows["estimate"] - sums).mean() < within
    assert ((rows["lower"] <= sums) & (sums <= rows["upper"])).mean() >= 0.9
    stacked = exprlab.report.figures(result)["Composition of each sample"].data
    assert stacked[-1].name == "89 smaller types"
    with pytest.raises(InputError, match="limit of 100"):
        unmix(data, signature=linear(signature.values.assign(more=1.0)))


def test_a_cold_tumour_is_mostly_other(cli, tmp_path):
    case = CASES / "tumour_unknown_part"
    files = [case / "mix.tsv.gz", "--signature", case / "signature.tsv.gz", "--scale", "linear"]
    outcome = cli("unmix", *files, "--out", tmp_path / "out", "--no-report")
    truth = pd.read_csv(case / "truth.tsv.gz", sep="\t").rename(columns={"tumour": "other"})
    pd.testing.assert_frame_equal(outcome.table("absolute"), truth, atol=0.003)


def test_findings_lead_with_the_whole_only_where_samples_differ_in_it():
    run = simulated(n_genes=300)
    blend = run.signature.values @ np.array([0.1, 0.2, 0.7])
    values = pd.DataFrame({"z": blend, "a": blend})
    even = unmix(linear(values), signature=run.signature).own_findings()
    assert even[1:] == ["Mean fractions: lymphocyte 70%, stroma 20%, tumour 10%."]
    result = unmix(linear(values * [0.2, 0.8]), signature=run.signature)
    assert "from 20.0% (z) to 80.0% (a)" in result.own_findings()[0]
    assert "other 50%, lymphocyte 35%" in result.own_findings()[0]
    np.testing.assert_allclose(result.absolute["other"], [0.8, 0.2])
    assert "other units" in unmix(linear(values / 10), signature=run.signature).own_findings()[2]
    brighter = unmix(linear(values * [25, 100]), signature=run.signature)
    np.testing.assert_allclose(brighter.absolute["other"], [0.75, 0], atol=0.03)


@pytest.mark.parametrize("n_genes", [500, 6000])
def test_the_depth_of_a_whole_transcriptome_is_no_unknown_part(n_genes):
    run = simulated(n_genes=6000, n_samples=3)
    signature = run.signature.values / run.signature.values.sum()
    values = signature @ run.fractions.T * [0.3, 1, 3]
    result = unmix(linear(values), signature=linear(signature[:n_genes]))
    np.testing.assert_allclose(result.absolute, run.fractions.assign(other=0), atol=1e-6)


def test_the_interval_allows_for_an_error_in_scale_that_no_fit_shows():
    data, signature = (
        exprlab.read(CASES / f"{name}.tsv.gz") for name in ("half_and_half", "signature_off")
    )
    row = unmix(data, signature=signature).intervals.iloc[0]
    assert 0.35 < row["lower"] < 0.5 < row["upper"] < 0.55


def test_logs_of_one_more_than_the_value_are_undone():
    case = CASES / "log-plus-one"
    data = exprlab.read(case / "logs.tsv.gz", scale="log2")
    found = unmix(data, signature=exprlab.read(case / "signature.tsv.gz")).fractions
    np.testing.assert_allclose(found, [[0.9, 0.1, 0], [0.02, 0.08, 0.9]], atol=1e-3)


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
    assert result.fit["status"].tolist()[:4] == [
        "poor fit",
        "too few values",
        "ok",
        "too few values",
    ]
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
    case = CASES / "second-identifier"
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


def test_a_type_that_is_named_like_annotation_is_not_lost_unseen(tmp_path):
    run, path = simulated(n_genes=200, n_samples=4), tmp_path / "signature.csv"
    whole = run.signature.values.round().astype(int)

    def unmixed(name):
        whole.assign(**{name: np.arange(200)}).to_csv(path)
        return unmix(run.mixtures, signature=exprlab.read(path, scale="linear"))

    with pytest.raises(InputError, match="'symbol' holds numbers"):
        unmixed("symbol")
    assert any("not as types: Target" in step for step in unmixed("Target").provenance.steps)


def test_markers_find_every_probe_of_a_symbol():
    simulation = unmix_data(n_genes=300)
    markers = simulation.extra_tables["markers"]
    result = unmix(as_probes(simulation.data.values), markers=markers)
    assert sorted(result.anchors["symbol"]) == sorted([*markers["gene"]] * 2)
    assert error(result.fractions, simulation.truth.set_index("sample")) < 0.03
    assert list(result.tables()["profiles"])[-1] == "symbol"


def test_fractions_match_flow_cytometry(shared_data):
    scores = pd.DataFrame([study.blood(shared_data, *pair).scores for pair in study.PAIRS]).mean()
    assert scores["error"] <= 0.058
    assert scores["correlation"] >= 0.72
    run = study.tumours(shared_data)
    assert error(run.summed(run.result.absolute), run.truth) <= 0.052
    assert run.result.fit["status"].tolist() == ["poor fit", "ok", "ok", "ok"]


def test_findings_keep_the_share_of_a_long_name():
    pure = pd.DataFrame(np.random.default_rng(0).lognormal(5, 1, (60, 2)), columns=["T" * 70, "B"])
    pure = Expression(pure.rename(index=str), scale="linear")
    mixture = Expression((pure.values @ [0.7, 0.3]).to_frame("s"), scale="linear")
    assert "TTT... 70%, B 30%." in unmix(mixture, signature=pure).own_findings()[1]
