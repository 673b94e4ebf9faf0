"""Each compiled loop against a plain twin that works on strings."""

from collections import Counter
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from exprlab._sequence.dna import Dna, encode
from exprlab._sequence.matrix import Stack
from exprlab._sequence.sites import HALF_BOUND, WEAKEST, find_sites, find_word
from exprlab.motif import Matrix, _kernels
from exprlab.motif.enrichment import log_bayes_factor
from exprlab.motif.promoter_set import _components
from exprlab.motif.regression import _word_odds, log_odds
from exprlab.motif.shapes import LONG_PAIRS, N_CLASSES, PAIRS, WORDS, Shape

texts = st.lists(st.text("ACGTACGTACGTacgtN", min_size=1, max_size=70), min_size=1, max_size=5)
shapes = st.sampled_from([Shape(2), Shape(5), Shape(8), Shape(3, 1), Shape(3, 20), Shape(4, 7)])


def flip(word):
    return word.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def plain_words(text, shape):
    """Yield each window's start and word."""
    span = shape.offset + shape.half
    for start in range(len(text) - span + 1):
        window = text[start : start + span].upper()
        if "N" not in window:
            word = window[: shape.half] + "N" * shape.gap + window[shape.half + shape.gap :]
            yield start, min(word, flip(word))


def nonzero(shape, column):
    numbers = np.flatnonzero(column[:-1])
    return dict(zip(shape.spell(numbers), column[numbers], strict=True))


@given(texts, shapes)
def test_carriers_count_each_unit_once(sequences, shape):
    dna, units = Dna.of(sequences), np.arange(len(sequences)) // 2
    table = np.zeros((len(shape.codes) + 1, 2), dtype=np.int32)
    _kernels.count_carriers(shape.read(dna), dna.starts, dna.stops, units, table)
    held = {(i // 2, word) for i, s in enumerate(sequences) for _, word in plain_words(s, shape)}
    assert nonzero(shape, table[:, 0]) == Counter(word for _, word in held)


@given(st.lists(st.text("AT", max_size=60), min_size=1, max_size=3), shapes)
def test_clumps_are_chains_of_overlapping_occurrences(sequences, shape):
    table = np.zeros((len(shape.codes) + 1, 4), dtype=np.int64)
    _kernels.count_clumps(shape.read(Dna.of(sequences)), shape.span, table)
    every, squares = Counter(), Counter()
    for text in sequences:
        for word in {word for _, word in plain_words(text, shape)}:
            starts = np.array([start for start, found in plain_words(text, shape) if found == word])
            for clump in np.split(starts, 1 + np.flatnonzero(np.diff(starts) >= shape.span)):
                every[word] += len(clump)
                squares[word] += len(clump) ** 2
    assert (nonzero(shape, table[:, 0]), nonzero(shape, table[:, 1])) == (every, squares)


@pytest.mark.parametrize("shape", [Shape(5), Shape(6), Shape(3, 4)])
def test_screen_is_the_correlation_of_weighted_counts(shape):
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice(list("AATTCN"), size)) for size in rng.integers(60, 90, 80)]
    dna, weights, y = Dna.of(sequences), rng.random(90), rng.normal(size=80)
    odds = _word_odds(dna, y - y.mean(), weights, shape)
    for number, word in enumerate(shape.spell(np.arange(4))[::3]):
        x = np.zeros(80)
        for gene, text in enumerate(sequences):
            for start, found in plain_words(text, shape):
                x[gene] += (found == word) * weights[len(text) - 1 - start - len(word) // 2]
        assert find_sites(dna, Matrix.of_word(word)).scores(weights, 80) == pytest.approx(x)
        expected = log_odds(np.corrcoef(x, y)[0, 1] ** 2, 80, shape.log_shares()[3 * number])
        assert odds[3 * number] == pytest.approx(expected)


@given(texts, st.integers(1, 14), st.integers(0, 100))
def test_scan_finds_what_scoring_every_window_finds(sequences, width, seed):
    matrix = Matrix("m", np.random.default_rng(seed).dirichlet([0.8] * 4, width))
    logs = np.log(4 * (matrix.frequencies + 0.002) / 1.008)
    best, expected = expit(logs.max(axis=1).sum() - HALF_BOUND), {}
    for gene, text in enumerate(map(str.upper, sequences)):
        for start in range(len(text) - width + 1):
            if "N" not in (window := text[start : start + width]):
                both = ([*map("ACGT".index, strand)] for strand in (window, flip(window)))
                score = max(logs[range(width), bases].sum() for bases in both)
                if (strength := expit(score - HALF_BOUND) / best) >= WEAKEST:
                    expected[gene, start] = strength
    order = {place: (round(strength, 9), -place[1]) for place, strength in expected.items()}
    for (gene, start), rank in order.items():
        rivals = [(gene, start + shift) for shift in range(-(width // 2), width // 2 + 1)]
        if any(order.get(rival, rank) > rank for rival in rivals):
            del expected[gene, start]
    dna = Dna.of(sequences)
    sites = find_sites(dna, matrix)
    places = zip(sites.genes, sites.positions - dna.starts[sites.genes], strict=True)
    assert dict(zip(places, sites.strengths, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("block", [1, 500])
def test_sites_do_not_depend_on_the_blocks_of_the_index(monkeypatch, block):
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice(list("AAACGTN"), size)) for size in rng.integers(200, size=20)]
    whole = find_word(Dna.of(sequences), "AANNNA", mismatches=1)
    monkeypatch.setattr("exprlab._sequence.dna._BLOCK", block)
    parted = find_word(Dna.of(sequences), "AANNNA", mismatches=1)
    assert len(whole.genes) > 100
    np.testing.assert_equal(vars(parted), vars(whole))


def test_a_wide_word_never_spans_two_promoters():
    word = "ACG" + "N" * 60 + "TTGACA"
    site = word.replace("N", "C")
    sites = find_word(Dna.of([site[:20], site[60:], flip(site), site]), word)
    assert (sites.genes.tolist(), sites.reverse.tolist()) == ([2, 3], [True, False])


def test_regions_count_each_gene_once():
    rng = np.random.default_rng(0)
    genes, distances = np.sort(rng.integers(30, size=90)), rng.integers(50, size=90)
    labels, limits = rng.integers(3, size=30), np.array([(0, np.inf), (0, 10), (10, 25.5)])
    table = np.zeros((3, 3), dtype=np.int64)
    _kernels.count_regions(genes, distances, limits, labels, table)
    for row, (near, far) in zip(table, limits, strict=True):
        carriers = {gene for gene, at in zip(genes, distances, strict=True) if near <= at < far}
        assert row.tolist() == [sum(labels[gene] == k for gene in carriers) for k in range(3)]


def test_bases_are_counted_on_each_windows_own_strand():
    dna, table = Dna.of(["ACGNT"]), np.zeros((2, 5, 5), dtype=np.int64)
    both = np.array([False, True])
    _kernels.count_bases(dna.bases, dna.starts.repeat(2), both, both, table)
    assert table.tolist() == [np.eye(5)[encode(text)].tolist() for text in ("ACGNT", "ANCGT")]


def test_a_site_is_dropped_if_an_earlier_relative_has_its_flanks_on_either_strand():
    rng = np.random.default_rng(0)
    one, other = ("".join(rng.choice(list("ACGT"), 40)) for _ in range(2))
    one, other = (f"{text[:20]}GGATTAC{text[20:]}" for text in (one, other))
    dna = Dna.of([one + one, other, flip(one), one[15:], one])
    sites, own = find_word(dna, "GGATTAC"), np.arange(6)
    places = (sites.genes, sites.positions, sites.reverse)
    first = _kernels.drop_repeats(dna.bases, np.array([0, 0, 0, 0, 1]), *places, 7, own)
    assert sites.genes[own[first:]].tolist() == [0, 0, 1, 4]


@pytest.mark.parametrize("n_links", [0, 20, 45, 200])
def test_families_are_the_connected_components(n_links):
    links, graph = np.random.default_rng(0).integers(50, size=(2, n_links)), np.zeros((50, 50))
    graph[tuple(links)] = 1
    found = _components(*np.tile(links, 2), np.ones(50, dtype=int), 0.5)
    assert found.tolist() == connected_components(graph, directed=False)[1].tolist()


def test_stacked_matrices_overlap_as_at_their_best_shift_and_strand():
    rng = np.random.default_rng(0)
    matrices = [Matrix("m", rng.dirichlet([0.5] * 4, width)) for width in (3, 6, 6, 11, 30)]
    contrasts = [matrix.frequencies.ravel() - 0.25 for matrix in matrices]
    for matrix, own in zip(matrices, contrasts, strict=True):
        expected = [
            max(np.correlate(own, strand, "full")[3::4].max() for strand in (other, other[::-1]))
            for other in contrasts
        ]
        assert Stack(matrices).overlaps(matrix) == pytest.approx(expected)


@pytest.mark.parametrize("in_all", [3, 40, 180])
def test_bayes_factor_averages_one_when_the_motif_is_irrelevant(in_all):
    counts = np.arange(max(0, in_all - 170), min(30, in_all) + 1)
    chances = [comb(in_all, k) * comb(200 - in_all, 30 - k) / comb(200, 30) for k in counts]
    factors = np.exp(log_bayes_factor(counts, 30, np.full(len(counts), in_all), 200))
    assert factors @ chances == pytest.approx(1)


def test_the_prior_is_shared_by_every_word():
    total = sum(np.exp(shape.log_shares()).sum() for shape in (*WORDS, *PAIRS, *LONG_PAIRS))
    assert total == pytest.approx((N_CLASSES - 2) / N_CLASSES)
