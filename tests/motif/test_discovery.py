import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError
from exprlab.io.lists import read_list
from exprlab.io.sequences.fasta import read_promoters
from exprlab.motif import Matrix, enrich, explain, find
from exprlab.motif.promoter_set import PromoterSet, held_out_split
from exprlab.simulate.motifs import planted_promoters

WORD = "TGACTCA"


def flip(word):
    return word.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def has(result, word):
    return any(word in found or flip(word) in found for found in result.likely["consensus"])


def noise(index, seed=0):
    return pd.Series(np.random.default_rng(seed).normal(size=len(index)), index)


@pytest.fixture(scope="module")
def planted():
    promoters, sites = planted_promoters({WORD: 120}, n_genes=600, length=200)
    return promoters, 2 * sites[WORD] + noise(sites.index) / 2


@pytest.fixture(scope="module")
def explained(planted):
    return explain(planted[1], planted[0])


@pytest.mark.slow
def test_copies_merge_into_one_motif_with_the_true_effect(explained, planted):
    assert explained.likely["consensus"].tolist() in ([WORD], [flip(WORD)])
    assert explained.table["effect"][0] == pytest.approx(2, abs=0.4)
    assert 0.5 < explained.held_out.r2 < 0.8
    assert (planted[1][explained.targets["gene"][:50]] > 1).all()


def test_sites_are_where_the_table_says(explained, planted):
    for site in explained.sites.itertuples():
        text = planted[0][site.gene][200 + site.start : 201 + site.end]
        assert site.sequence == (text if site.strand == "forward" else flip(text))


@pytest.mark.slow
def test_order_case_and_threads_change_nothing(explained, planted):
    promoters = {gene: text.lower() for gene, text in reversed(planted[0].items())}
    with exprlab.workers(jobs=1):
        again = explain(planted[1][::-1], promoters)
    pd.testing.assert_frame_equal(again.table, explained.table)
    assert again.held_out.r2 == explained.held_out.r2


@pytest.mark.slow
@pytest.mark.parametrize(("region", "distance"), [((0, 0.15), 30), ((0.7, 0.95), 330)])
def test_position_weights_follow_the_sites(region, distance):
    promoters, sites = planted_promoters({"AGGGGC": 200}, n_genes=800, length=400, region=region)
    values = 2 * sites["AGGGGC"] + noise(sites.index)
    weights = explain(values, promoters, test_genes=sites.index[:20]).position_weights["weight"]
    assert weights[distance] > 0.6 > 0.35 > weights[360 - distance]


@pytest.mark.slow
def test_a_tolerated_substitution_enters_the_matrix():
    words = {"TGCCTCAG": 120, "TGCGTCAG": 100}
    promoters, sites = planted_promoters(words, n_genes=800, length=150)
    values = sites @ [3, 2.5] + noise(sites.index) / 2
    found = explain(values, promoters, test_genes=sites.index[:20])
    assert len(found.likely) == 1
    assert set(found.sites["sequence"]) & {"TGCGTCAG", flip("TGCGTCAG")}
    assert set(found.sites["sequence"]) & {"TGCCTCAG", flip("TGCCTCAG")}


@pytest.mark.slow
def test_alike_motifs_with_opposite_effects_stay_apart():
    promoters, sites = planted_promoters({"GCTCATCG": 80, "GCTTATCG": 80}, n_genes=600, length=120)
    values = sites @ [-2, 2] + noise(sites.index) / 2
    effects = explain(values, promoters, test_genes=sites.index[:20]).likely["effect"]
    assert sorted(effects) == pytest.approx([-2, 2], abs=0.6)


@pytest.mark.slow
def test_test_genes_take_no_part_in_discovery(planted):
    promoters, values = planted
    test = values.index[::2]
    first = explain(values, promoters, test_genes=test)
    second = explain(values.mask(values.index.isin(test), -values), promoters, test_genes=test)
    pd.testing.assert_frame_equal(first.table, second.table)
    assert second.held_out.r2 < 0 < first.held_out.r2
    y, predicted = (first.held_out.predictions[name] for name in ("value", "predicted"))
    total = ((y - values.drop(test).mean()) ** 2).sum()
    assert first.held_out.r2 == pytest.approx(1 - ((y - predicted) ** 2).sum() / total)


@pytest.mark.slow
def test_a_spaced_motif_in_ten_of_the_top_thirty():
    word = "CGGANNNNNNNNNTCCG"
    promoters, sites = planted_promoters({word: 10}, n_genes=2000, length=200)
    values = noise(sites.index)
    values[sites[word] > 0] = values.nlargest(20).to_numpy()[::2]
    assert explain(values, promoters, test_genes=()).likely["consensus"].tolist() == [word]


def test_a_small_regulon_takes_its_direction_from_its_set():
    promoters, sites = planted_promoters({"CGGATTAC": 100}, n_genes=1000, length=100)
    values, carriers = noise(sites.index), sites.index[sites["CGGATTAC"] > 0]
    values[carriers] = -0.5
    values[carriers[:10]] = 3.5
    found = explain(values, promoters, test_genes=())
    assert found.table["effect"][0] < 0
    assert set(found.targets["gene"][:10]) == set(carriers[:10])
    assert "enriched in the top 10 genes" in found.findings()[1]


@pytest.mark.slow
def test_no_test_genes_give_the_default_motifs(explained, planted):
    found = explain(planted[1], planted[0], test_genes=())
    pd.testing.assert_frame_equal(found.table, explained.table)
    assert found.held_out is None


@pytest.mark.slow
@pytest.mark.parametrize("trap", ["outliers", "length", "gc", "copies"])
def test_what_is_not_a_motif_is_not_found(trap):
    rng = np.random.default_rng(1)
    y = rng.standard_t(2, 600) if trap == "outliers" else rng.normal(size=600)
    drive = 1 / (1 + np.exp(-y - rng.normal(size=600)))
    lengths = (60 + 300 * drive).astype(int) if trap == "length" else [200] * 600
    shares = 0.3 + 0.4 * drive if trap == "gc" else [0.4] * 600
    texts = [
        "".join(rng.choice(list("ATCG"), size, p=np.array([1 - gc, 1 - gc, gc, gc]) / 2))
        for size, gc in zip(lengths, shares, strict=True)
    ]
    if trap == "copies":
        texts[:25], y[:25] = [texts[0]] * 25, y[:25] / 10 + 3
    names = [f"g{i}" for i in range(600)]
    found = explain(pd.Series(y, names), dict(zip(names, texts, strict=True)))
    assert found.likely.empty
    assert found.held_out.r2 < found.held_out.composition_r2 + 0.02


def test_the_split_keeps_overlapping_promoters_together():
    texts = list(planted_promoters({}, n_genes=200, length=400)[0].values())
    divergent = [flip(texts[i][:250]) + texts[100 + i][:150] for i in range(100)]
    relatives = PromoterSet.of(texts[:100] + divergent)
    assert len(set(relatives.families)) == 100
    assert len(set(relatives.copies)) == 200
    test = held_out_split(relatives.families, 1 / 3, np.random.default_rng(0))
    assert test.sum() == 66
    assert (test[:100] == test[100:]).all()


def test_a_shared_piece_of_dna_is_not_a_motif_of_its_group():
    promoters = planted_promoters({}, n_genes=500, length=300)[0]
    genes, piece = list(promoters)[:30], promoters["g00500"][:90]
    for number, gene in enumerate(genes[:14]):
        promoters[gene] = promoters[gene][:210] + (piece if number % 2 else flip(piece))
    assert enrich(pd.Series("a", genes), promoters).likely.empty


def test_groups_get_their_own_motifs_names_and_activity():
    promoters, sites = planted_promoters({WORD: 40, "ACGCGTC": 40}, n_genes=600, length=200)
    groups = sites[sites.sum(axis=1) == 1].idxmax(axis=1).map({WORD: "early", "ACGCGTC": "late"})
    table = pd.DataFrame({"0": 2 * sites[WORD], "10": 2 * sites["ACGCGTC"], "20": -0.5})
    known = [Matrix("Gcn4", Matrix.of_word(flip(WORD)).frequencies), Matrix.of_word("CCCCTTA")]
    found = enrich(groups, promoters, data=table, known=known)
    by_group = found.likely.set_index("gene_set")
    assert sorted(by_group.index) == ["early", "late"]
    assert by_group["known_match"].fillna("").to_dict() == {"early": "Gcn4", "late": ""}
    activity = found.activity.pivot(index="time", columns="motif", values="activity")
    assert activity.idxmax()[by_group["motif"][["early", "late"]]].tolist() == [0, 10]
    assert found.summary()["held_out_r2"] is None


@pytest.mark.slow
def test_a_results_table_gives_its_fold_changes(planted):
    promoters, values = planted
    table = pd.DataFrame({"log2_fold_change": values, "t": 200 * values.abs(), "p_value": 0.5})
    table.loc["g00100", "log2_fold_change"] = -99999
    found = find(table, promoters, column="LOG2_fold_change", test_genes=values.index[:20])
    assert found.table["effect"][0] == pytest.approx(2, abs=0.4)
    assert found.activity is None
    assert "left out: g00100" in found.provenance.warnings[0]


@pytest.mark.slow
def test_counts_are_logged_and_compared_with_the_baseline(planted):
    promoters, values = planted
    level = 2 ** (7 + 2 * noise(values.index, 5))
    counts = pd.DataFrame({"before": level, "after": level * 2**values}).round()
    options = {"column": "after", "test_genes": values.index[:20]}
    found = find(counts, promoters, baseline="before", **options)
    assert found.table["effect"][0] == pytest.approx(2, abs=0.4)
    assert "baseline=" in find(counts, promoters, **options).provenance.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give column="),
        ({"column": "a", "clusters": 3}, "Give column="),
        ({"column": "d"}, "no column 'd'. It has: a, b, c"),
        ({"column": "c"}, "values that vary"),
        ({"column": "a", "baseline": "A"}, "both a"),
        ({"column": "a", "length": 0}, "length="),
        ({"column": "a", "seed": -1}, "seed="),
        ({"column": "a", "known": "jaspar.meme"}, "read_motifs"),
        ({"column": "a", "test_genes": ["x", "y"]}, "0 of the 2 genes in the test list"),
        ({"column": "a", "test_genes": [f"g{i:05d}" for i in range(590)]}, "leaves 11"),
        ({"clusters": 0}, "clusters="),
        ({"clusters": 3, "test_genes": ["x"]}, "column= only"),
        ({"clusters": 3, "genes": ["g00001", "g00002", "g00003"]}, "fewer clusters="),
        ({"genes": ["x"]}, "In the list: x. In the promoters: g00001"),
        ({"genes": [f"g{i:05d}" for i in range(601)]}, "too few to compare"),
    ],
)
def test_bad_options_are_refused(planted, options, message):
    table = pd.DataFrame({"a": planted[1], "b": -planted[1], "c": 0.5})
    with pytest.raises(InputError, match=message):
        find(table, planted[0], **options)


def test_identifiers_that_do_not_match_are_shown(planted):
    with pytest.raises(InputError, match=r"0 of the 600 .* xg00001.*promoters: g00001"):
        explain(planted[1].add_prefix("x"), planted[0])


def test_known_answers_in_yeast(shared_data):
    folder = shared_data / "selection"
    promoters = read_promoters(folder / "yeast_upstream_800.fa.gz")
    orfs = pd.read_csv(folder / "yeast_orfs.tsv.gz", sep="\t", index_col=0)
    stress = exprlab.read(folder / "gasch_stress.tsv.gz")
    heat = find(stress, promoters, column="heat_15min", test_genes=orfs.index[orfs.chrom % 2 == 0])
    assert all(has(heat, word) for word in ("AGGGG", "GATGAG", "AAAATTT"))
    assert heat.held_out.r2 >= 0.35
    genes = read_list(folder / "spellman_800_orfs.txt")
    cycle = find(exprlab.read(folder / "spellman_alpha.tsv.gz"), promoters, genes=genes, clusters=6)
    assert has(cycle, "ACGCGT")
    assert has(cycle, "AAACAA")
