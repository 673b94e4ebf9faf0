from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression, InputError, io
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._sequence.dna import Dna, encode
from exprlab.motif import Matrix
from exprlab.regulators import find
from exprlab.regulators.activity import _principal_axes
from exprlab.regulators.affinity import PSEUDO_FREQUENCY, affinities
from exprlab.regulators.binding import as_regulons

DRIVERS = ["TF01", "TF02", "TF03"]
GENES = [f"g{number}" for number in range(400)]
REGULONS = {f"F{k}": GENES[15 * k : 15 * k + 15] for k in range(20)}


@pytest.fixture(scope="module")
def made():
    return exprlab.simulate.regulators_data(n_genes=800)


@pytest.fixture(scope="module")
def folder(made, tmp_path_factory):
    return exprlab.report.write(made, tmp_path_factory.mktemp("made") / "demo", report=False)


@pytest.fixture(scope="module")
def motifs(folder):
    return {
        "promoters": io.read_promoters(folder / "promoters.fa"),
        "known": io.read_motifs(folder / "known.meme"),
    }


def samples(rng, sheet, effect=0.0, *, shared=0.3, unit=None):
    """Each regulon shares noise, within each ``unit`` if there is one. F0 gets the effect."""
    sheet = pd.DataFrame(sheet).rename(index="lib{}x".format)
    units = pd.factorize(sheet[unit])[0] if unit else np.arange(len(sheet))
    logs = rng.normal(0, 0.3, (len(GENES), len(sheet)))
    logs += rng.normal(0, 0.3 if unit else 0, (len(GENES), units.max() + 1))[:, units]
    logs[:300] += np.repeat(rng.normal(0, shared, (20, units.max() + 1))[:, units], 15, axis=0)
    logs[:15] += effect
    return Expression(pd.DataFrame(8 + logs, GENES, sheet.index), sheet, scale="log2")


def test_affinities_equal_a_sum_over_every_window():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGTN"), n, p=[0.248] * 4 + [0.008])) for n in (3, 70, 150)]
    widths = (1, 7, 8, 9, 13, 17, 22, 30, 45)
    matrices = [Matrix("m", rng.dirichlet([3] * 4, width)) for width in widths]

    def plain(text, matrix):
        ratios = 4 * (matrix.frequencies + PSEUDO_FREQUENCY) / (1 + 4 * PSEUDO_FREQUENCY)
        windows = [text[p : p + len(matrix)] for p in range(len(text) - len(matrix) + 1)]
        return sum(
            strand[np.arange(len(matrix)), encode(window)].prod()
            for window in windows
            for strand in (ratios, ratios[::-1, ::-1])
            if "N" not in window
        )

    expected = [[plain(text, matrix) for matrix in matrices] for text in texts]
    np.testing.assert_allclose(affinities(Dna.of(texts), matrices), expected, rtol=1e-4)


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_principal_axes_are_the_singular_vectors_whichever_side_is_longer(shape):
    values = np.random.default_rng(0).normal(size=shape)
    variances, axes = _principal_axes(values)
    _, sizes, right = np.linalg.svd(values, full_matrices=False)
    np.testing.assert_allclose(variances[::-1], sizes**2 / len(values))
    np.testing.assert_allclose(np.abs(right @ axes[:, ::-1]), np.eye(8), atol=1e-9)


def test_promoters_give_the_planted_factors_their_order_targets_and_sites(made, motifs):
    found = find(made.data, **motifs)
    assert found.active.sort_values("peak_time")["regulator"].tolist() == DRIVERS
    assert found.active["sign"].tolist() == [1, 1, 1]
    assert len(found.edges.head(100).merge(made.truth)) >= 90
    assert found.edges.groupby("regulator").size().min() >= 200
    words = {matrix.name: matrix.consensus for matrix in motifs["known"].matrices}
    best = found.sites.query("strength > 0.99 and strand == '+'")
    assert len(best) > 30
    for site in best.itertuples():
        promoter = motifs["promoters"].sequences[site.target]
        assert promoter[site.start : site.end + 1 or None] == words[site.regulator]


def test_expression_tells_working_targets_from_idle_ones(made):
    found = find(made.data, regulons=made.extra_tables["regulons"])
    listed = found.edges.merge(
        made.extra_tables["regulons"].rename(columns={"source": "regulator"})
    )
    listed = listed[listed["regulator"].isin(DRIVERS)].merge(made.truth, how="left", indicator=True)
    means = listed.groupby("_merge", observed=True)["probability"].mean()
    assert means["both"] > 0.85 > 0.6 > means["left_only"]


def test_factors_with_one_matrix_are_a_family_unless_their_own_genes_differ(made, motifs):
    first, second, *_ = matrices = motifs["known"].matrices
    bystander = made.data.values.corrwith(made.data.values.loc["TF01"], axis=1).abs().idxmin()
    twins = [replace(first, name=bystander), replace(second, name="Absent")]
    found = find(made.data, promoters=motifs["promoters"], known=[*matrices, *twins])
    labels = {frozenset(label.split("/")) for label in found.leaders["label"]}
    assert labels == {frozenset(names) for names in (["TF01"], ["TF02", "Absent"], ["TF03"])}


def test_a_repressor_is_active_when_its_targets_fall():
    treated = np.arange(8) >= 4
    data = samples(
        np.random.default_rng(0), {"group": np.where(treated, "drug", "mock")}, -2 * treated
    )
    edges = pd.DataFrame([(f, g) for f in REGULONS for g in REGULONS[f]], columns=["tf", "target"])
    found = find(data, regulons=edges.assign(mor=-1), group="group")
    assert found.active["regulator"].tolist() == ["F0"]
    assert "F0 (up)" in found.own_findings()[0]
    assert (found.network["sign"] == -1).all()


@pytest.mark.slow
@pytest.mark.parametrize("unit", [None, "mouse"])
def test_targets_that_vary_together_are_not_many_witnesses(unit):
    rng, n = np.random.default_rng(1), 24 if unit else 8
    sheet = {"group": np.repeat(["a", "b"], n // 2)}
    sheet |= {"mouse": [f"m{i // 3}" for i in range(n)]} if unit else {}
    runs = [
        find(samples(rng, sheet, unit=unit), regulons=REGULONS, group="group", subject=unit).table
        for _ in range(20)
    ]
    assert 0.015 < (pd.concat(runs)["p_value"] < 0.05).mean() < 0.09


def test_a_batch_is_not_taken_for_the_groups():
    batch = np.array([0] * 6 + [1] * 2 + [0] * 2 + [1] * 6)
    sheet = {"group": np.repeat(["a", "b"], 8), "kit": np.where(batch, "new", "old")}
    data = samples(np.random.default_rng(2), sheet, 4.0 * batch)
    found = find(data, regulons=REGULONS, group="group", covariates="kit")
    assert found.active.empty
    assert abs(np.corrcoef(found.activities.loc["F0"], batch)[0, 1]) < 0.4


def test_cycles_their_differences_and_plain_collections():
    rng, times = np.random.default_rng(3), np.arange(0.0, 48, 3)
    wave = np.cos(2 * np.pi * (times - 6) / 24)
    found = find(samples(rng, {"time": times}, wave), regulons=REGULONS)
    assert (found.test, found.active["regulator"].tolist()) == ("cycle", ["F0"])
    assert found.active["peak_time"][0] == pytest.approx(6, abs=1.5)

    sheet = {"time": [*times, *times], "group": np.repeat(["wt", "ko"], len(times))}
    for second, expected in ((wave, []), (-wave, ["F0"])):
        data = samples(rng, sheet, np.r_[wave, second])
        assert (
            find(data, regulons=REGULONS, group="group", period=24).summary()["active"] == expected
        )

    data = samples(rng, {"note": ["x"] * 16}, 0.5 * wave, shared=0)
    found = find(data, regulons=REGULONS)
    assert (found.test, found.active["regulator"].tolist()) == ("variation", ["F0"])


def test_conditions_with_courses_of_their_own_are_not_pooled():
    times, rng = np.arange(0.0, 48, 3), np.random.default_rng(4)
    data = samples(rng, {"time": [*times, *times], "strain": np.repeat(["wt", "ko"], len(times))})
    waves = np.cos(2 * np.pi * (times / 24 - rng.random((100, 1))))
    values = data.values + np.pad(np.hstack([waves, -waves]), ((0, 300), (0, 0)))
    with pytest.raises(InputError, match="one for each 'strain'"):
        find(replace(data, values=values), regulons=REGULONS)


def test_too_little_overlap_is_told_with_examples(made, motifs):
    with pytest.raises(InputError, match=r"Only 0 of the 300 targets.*g0.*TF01"):
        find(made.data, regulons=REGULONS)
    foreign = [replace(m, name=f"Other{i}") for i, m in enumerate(motifs["known"].matrices)]
    found = find(made.data, promoters=motifs["promoters"], known=foreign)
    assert "Only 0 of the 20 factors" in found.provenance.warnings[-1]
    assert "Other0" in found.provenance.warnings[-1]
    with pytest.raises(InputError, match="or else regulons"):
        find(made.data, promoters=motifs["promoters"])


def test_groups_without_replicates_are_refused():
    data = samples(np.random.default_rng(0), {"group": ["a", "b"]})
    with pytest.raises(InputError, match="no replication"):
        find(data, regulons=REGULONS, group="group")


def test_regulon_files(tmp_path):
    (path := tmp_path / "r.csv").write_text("tf,confidence,target,mor\nA,B,x,-1\nA,B,y,1\n")
    assert io.read_regulons(path).edges.to_numpy().tolist() == [["A", "x", -1], ["A", "y", 1]]
    path.write_text("tf,target,mor\nA,x,1\nA,y,NA\n")
    with pytest.raises(InputError, match="line 3"):
        io.read_regulons(path)
    (path := tmp_path / "r.gmt").write_text("A\tna\tx\ty\n")
    assert io.read_regulons(path).edges.to_numpy().tolist() == [["A", "x"], ["A", "y"]]


def test_jaspar_collections_are_named_like_files():
    assert "MBP1" in [matrix.name for matrix in io.read_motifs("jaspar:fungi").matrices]
    with pytest.raises(InputError, match="vertebrates"):
        io.read_motifs("jaspar:yeast")


def test_the_command_writes_its_files_and_a_report(folder, cli, tmp_path, open_report):
    known = ["--promoters", folder / "promoters.fa", "--known", folder / "known.meme"]
    outcome = cli("regulators", folder / "expression.tsv", *known, "--out", tmp_path / "out")
    assert outcome.table("activities").shape == (20, 13)
    assert list(outcome.table("edges"))[:4] == ["regulator", "target", "score", "probability"]
    graph = ElementTree.parse(outcome.folder / "network.graphml")
    assert len(graph.findall(".//{*}edge")) == outcome.record["summary"]["n_probable_edges"] > 0
    assert "TF01 (rises)" in open_report(outcome.folder).inner_text("#findings")


def test_run_builds_its_network_over_the_active_regulators(made):
    regulons = made.extra_tables["regulons"]
    study = exprlab.study.run(made.data, regulons=regulons)
    found = study.results["regulators"]
    pd.testing.assert_frame_equal(found.table, find(made.data, regulons=regulons).table)
    assert sorted(study.results["network"].network.genes) == DRIVERS


def test_a_factor_with_a_site_in_another_s_promoter_is_likelier_to_regulate_it(made, motifs):
    promoters = dict(motifs["promoters"].sequences)
    promoters["TF02"] = promoters["TF02"][:-9] + motifs["known"].matrices[0].consensus
    mutual = find(made.data, promoters=promoters, known=motifs["known"]).mutual
    assert mutual.loc["TF01", "TF02"] > 5 > 1 > mutual.loc["TF02", "TF01"]


@pytest.mark.slow
def test_run_adds_a_motif_that_is_not_known(made, motifs):
    values = made.data.values.iloc[:, [1, 2, 3, 4, 9, 10, 11]]
    sheet = pd.DataFrame({"group": ["early"] * 4 + ["control"] * 3}, values.columns)
    first, *others = motifs["known"].matrices
    study = exprlab.study.run(
        Expression(values, sheet, scale="log2"),
        group="group",
        promoters=motifs["promoters"],
        known=others,
    )
    found = study.results["regulators"]
    assert any(found.matrices[name][0].resembles(first) for name in found.active["regulator"])


def test_the_liver_s_clock_comes_first(shared_data):
    regulons = io.read_regulons(shared_data / "regulators" / "dorothea_mouse.tsv.gz")
    found = find(exprlab.read(shared_data / "courses" / "zhang_liver.tsv.gz"), regulons=regulons)
    assert found.table["symbol"][0] in ("Arntl", "Clock")


@pytest.mark.slow
def test_run_compares_regulators_within_pairs():
    rng = np.random.default_rng(0)
    sheet = {"group": ["control"] * 4 + ["treated"] * 4, "couple": list("pqrs") * 2}
    effect = np.repeat([0, 0.8], 4) + np.tile([0, 1.5, -1, 0.7], 2)
    data = samples(rng, sheet, effect, shared=0.05)
    study = exprlab.study.run(data, group="group", pair="couple", regulons=REGULONS)
    assert study.results["regulators"].active["regulator"].tolist() == ["F0"]
    assert find(data, group="group", regulons=REGULONS).active.empty


@pytest.mark.parametrize(
    ("columns", "weights"),
    [
        ({"sign": [1, -1, 0]}, [1, -1, 1]),
        ({"Mode": ["Activation", "Repression", "Unknown"]}, [1, -1, 1]),
        ({"mor": [1, -1, 1], "weight": [0.5, 0.25, 1]}, [0.5, -0.25, 1]),
        ({"is_stimulation": [True, False, True], "is_inhibition": [False, True, True]}, [1, -1, 1]),
    ],
)
def test_repression_is_read_in_each_spelling(tmp_path, columns, weights):
    table = pd.DataFrame({"source": "F0", "target": GENES[:3], **columns})
    table.to_csv(tmp_path / "regulons.csv", index=False)
    assert io.read_regulons(tmp_path / "regulons.csv").edges["weight"].tolist() == weights
    assert as_regulons(table).edges["weight"].tolist() == weights


@pytest.mark.parametrize(("test", "pattern"), [("cycle", "rhythm"), ("change", "response")])
def test_a_cycle_is_what_rhythm_calls_one(test, pattern):
    times = np.arange(0.0, 48, 2)
    wave, pulse = np.cos(times * np.pi / 9), 2 * np.exp(-(((times - 22) / 6) ** 2))
    effect = wave if test == "cycle" else pulse
    data = samples(np.random.default_rng(0), {"time": times}, effect, shared=0)
    assert exprlab.rhythm.detect(data).pattern == pattern
    assert find(data, regulons=REGULONS).test == test


def test_courses_that_differ_in_shape_are_not_called_up_or_down():
    sheet = {"time": np.tile([0, 1, 2, 4], 4), "group": np.repeat(["control", "mutant"], 8)}
    effect = np.repeat([0, 0, 2, 2], 4) * np.tile([1, 1, -1, -1], 4)
    data = samples(np.random.default_rng(0), sheet, effect)
    assert find(data, regulons=REGULONS, group="group").own_findings()[0].endswith(": F0.")


@pytest.mark.slow
def test_activities_that_only_share_an_artefact_do_not_beat_chance():
    rng, times = np.random.default_rng(0), np.arange(20.0)
    beaten = np.zeros(2)
    for _ in range(12):
        values = 4 * np.cos(times * np.pi / 5.75 + rng.uniform(0, 6.3, (5, 1)))
        values += rng.normal(0, 0.7, values.shape) + rng.normal(0, 1.5, (5, 1)) * (-1) ** times
        table = pd.DataFrame(values, GENES[:5], [f"{time:g}h" for time in times])
        data = Expression(table, pd.DataFrame({"time": times}, table.columns), scale="log2")
        for strict in (False, True):
            result = exprlab.network.infer(data, shared_noise=strict, surrogates=19)
            beaten[int(strict)] += bool(result.chance.beaten)
    assert beaten[0] > beaten[1] == 0


def test_a_real_network_beats_chance_despite_shared_noise():
    data = exprlab.simulate.network_data(n_genes=6).data
    assert exprlab.network.infer(data, shared_noise=True, surrogates=19).chance.beaten


@pytest.mark.parametrize(("name", "active"), [("batch", {"F1"}), ("tissue", {"F0", "F1"})])
def test_a_batch_is_fitted_without_groups_but_a_condition_is_not(name, active):
    rng, second = np.random.default_rng(0), np.arange(30) % 2
    data = samples(rng, {name: np.array(["a", "b"])[second]}, 3.0 * second, shared=0)
    logs = data.values + rng.normal(0, 0.2, (len(GENES), 1)) * second
    logs.iloc[15:30] += rng.normal(0, 0.5, 30)
    data = replace(data, values=logs)
    found = find(data, regulons=REGULONS)
    assert set(found.active["regulator"]) == active
    assert found.design.covariates == (["batch"] if name == "batch" else [])
    assert prepare(data, Needs()).design.covariates == []
