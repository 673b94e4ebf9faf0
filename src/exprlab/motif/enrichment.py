"""Motifs that are too frequent in a set of genes.

A motif that serves a few genes explains little variance, so a regression on all genes misses
it. Here the number of carriers in a set is hypergeometric if the motif is irrelevant, and
otherwise equally likely to be any number above the expected one. The ratio is a Bayes factor.

It is averaged over parts of the promoter. Words gain letters while that pays for the choice. Near
copies of a promoter count once, as does a site in DNA that genes of a set share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import expit, gammaln

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._sequence.dna import LETTERS, UNKNOWN, encode
from exprlab._sequence.matrix import Matrix, Stack
from exprlab._sequence.sites import CLEAR, Sites, find_sites, find_word
from exprlab.motif import _kernels
from exprlab.motif.promoter_set import PromoterSet
from exprlab.motif.refine import FLANK
from exprlab.motif.shapes import LONG_PAIRS, N_CLASSES, PAIRS, WORDS, Candidate, Shape

SHAPES = (*WORDS, *PAIRS, *LONG_PAIRS)
EXPECTED_MOTIFS = 4.0
"""The prior number of enriched motifs, shared by all sets, regions and candidates."""
SET_SIZES = (10, 30, 100, 300)
"""About threefold steps, by convention, since the number of a motif's targets is unknown."""
_REGIONS = np.array(
    [(0, far) for far in (np.inf, 0.125, 0.25, 0.5, 0.75)]
    + [(0.125, 0.5), (0.25, np.inf), (0.5, np.inf)]
)
"""Where sites may lie, in promoter lengths from the gene. The first, anywhere, is the likeliest."""
_LOG_REGION_SHARES = np.log([0.5, *[0.5 / (len(_REGIONS) - 1)] * (len(_REGIONS) - 1)])
"""A convention: half of the prior goes to anywhere, and the other regions share the rest evenly."""
_SEEDS_PER_SHAPE = 6
_SEEDS_PER_RANKING = 50
"""Conventions, both: more seeds may find weaker motifs, but each takes time to refine."""
_SCANNED = 10**9
"""Bases × motifs in a task. With less to scan, threads would mostly wait for the interpreter."""
_LEAST_LOG_ODDS = -9.0
"""Odds of about 1 in 8,000. A convention: low, since a seed may gain as it is refined."""
_SETBACK = 7.0
"""About the cost of one added letter: a word may fall this far behind and recover with the next."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """Genes, best first, whose leading ``sizes`` (rising) are the sets to test."""

    label: str
    genes: Ints
    sizes: Sequence[int]


@dataclass(frozen=True, eq=False)
class Enriched:
    """A motif in the leading ``size`` genes of a ranking."""

    candidate: Candidate
    ranking: Ranking
    size: int
    log_odds: float

    @property
    def probability(self) -> float:
        return float(expit(self.log_odds))

    def response(self, n_genes: int) -> Floats:
        """Return membership of the set, centred."""
        members = np.isin(np.arange(n_genes), self.ranking.genes[: self.size])
        centred: Floats = members - members.mean()
        return centred


@dataclass(frozen=True, eq=False)
class _Sets:
    """A ranking's sets among the promoters, ready to weigh any motif's sites.

    Attributes
    ----------
    first_set
        For each promoter, the smallest set that holds it; one past the last if none does.
    turns
        Each member's place by family and then by rank; -1 for the others.
    strata
        Strata × sets: how many times as frequent the stratum is in the set as among all.
    """

    promoters: PromoterSet
    ranking: Ranking
    prior: float
    first_set: Ints
    turns: Ints
    strata: Floats

    @classmethod
    def of(cls, promoters: PromoterSet, ranking: Ranking, prior: float) -> Self:
        members, everyone = ranking.genes[: ranking.sizes[-1]], np.bincount(promoters.strata)
        first_set, turns = np.full(len(promoters), len(ranking.sizes)), np.full(len(promoters), -1)
        ranks = np.arange(len(members))
        first_set[members] = np.searchsorted(ranking.sizes, ranks, side="right")
        turns[members[np.argsort(promoters.families[members], kind="stable")]] = ranks
        strata = [
            np.bincount(promoters.strata[members[:size]], minlength=len(everyone)) / size
            for size in ranking.sizes
        ]
        shares = everyone / len(promoters)
        return cls(promoters, ranking, prior, first_set, turns, (strata / shares).T)

    def weigh(self, candidate: Candidate, sites: Sites, by_stratum: Ints | None = None) -> Enriched:
        """Sum the odds over sets and regions. A site in shared DNA counts once within a set."""
        promoters, sizes = self.promoters, np.array(self.ranking.sizes)
        if by_stratum is None:
            by_stratum = _carriers(promoters, sites, promoters.strata)
        turns = self.turns[sites.genes]
        own = np.flatnonzero(turns >= 0)
        own = own[turns[own].argsort(kind="stable")]
        places = (sites.genes, sites.positions, sites.reverse, len(candidate.matrix))
        own = own[_kernels.drop_repeats(promoters.dna.bases, promoters.families, *places, own) :]
        in_set = _carriers(promoters, sites.take(own), self.first_set)[:, : len(sizes)].cumsum(1)
        in_all = np.rint(by_stratum @ self.strata).astype(np.int64)
        factors = log_bayes_factor(in_set, sizes, in_all, len(promoters))
        by_size = np.logaddexp.reduce(factors + _LOG_REGION_SHARES[:, None]) - np.log(len(sizes))
        log_odds = np.logaddexp.reduce(by_size) + self.prior + candidate.log_share
        return Enriched(candidate, self.ranking, int(sizes[by_size.argmax()]), float(log_odds))


def _carriers(promoters: PromoterSet, sites: Sites, labels: Ints) -> Ints:
    """Count the promoters with a site, as regions × labels."""
    table = np.zeros((len(_REGIONS), labels.max() + 1), dtype=np.int64)
    limits = _REGIONS * promoters.dna.reach
    _kernels.count_regions(sites.genes, sites.distances, limits, labels, table)
    return table


def find_enriched(
    promoters: PromoterSet, rankings: Sequence[Ranking], known: Sequence[Candidate]
) -> list[Enriched]:
    """Return distinct motifs for each ranking, likely or not, the likeliest first."""
    rankings = [ranking for ranking in rankings if ranking.sizes]
    if not rankings:
        return []
    prior = float(np.log(EXPECTED_MOTIFS / len(rankings)))
    sets = [_Sets.of(promoters, ranking, prior) for ranking in rankings]
    shared = (promoters, rankings, prior)
    screened = run_tasks(_screen_words, SHAPES, shared=shared, label="Counting words in gene sets")
    batches = [known[part] for part in blocks(len(known), _SCANNED // len(promoters.dna.bases))]
    for batch in run_tasks(_screen_known, batches, shared=(sets,), label="Testing known motifs"):
        screened += batch
    seeds = [(each, [seed for part in screened for seed in part[i]]) for i, each in enumerate(sets)]
    chosen = run_tasks(_choose, range(len(sets)), shared=(seeds,), label="Weighing enriched words")
    return sorted((hit for hits in chosen for hit in hits), key=lambda hit: -hit.log_odds)


def log_bayes_factor(in_set: Ints, size: Ints | int, in_all: Ints, n_genes: int) -> Floats:
    """Weigh ``in_set`` carriers among ``size`` genes, given ``in_all`` among all of them."""
    factorials = _log_factorials(n_genes)

    def choose(n: Ints | int, k: Ints | int) -> Floats:
        ways: Floats = factorials[n] - factorials[k] - factorials[n - k]
        return ways

    in_all = np.minimum(np.maximum(in_all, in_set), n_genes - size + in_set)
    log_chance = (
        choose(in_all, in_set) + choose(n_genes - in_all, size - in_set) - choose(n_genes, size)
    )
    expected = size * in_all // n_genes
    options = np.maximum(np.minimum(size, in_all) - expected, 1)
    return np.where(in_set > expected, -np.log(options) - log_chance, -np.inf)


@lru_cache(maxsize=4)
def _log_factorials(largest: int) -> Floats:
    logs: Floats = gammaln(np.arange(1, largest + 2))
    return logs


def _screen_words(
    promoters: PromoterSet, rankings: Sequence[Ranking], prior: float, shape: Shape
) -> list[list[Enriched]]:
    """Return each ranking's best words of one shape, by counts that ignore composition."""
    words, shares = shape.read(promoters.dna), shape.log_shares()

    def carriers(genes: Ints, units: Ints, length: int) -> Ints:
        order = genes[np.argsort(units[genes], kind="stable")]
        dna = promoters.dna.take(order).nearest(length)
        table = np.zeros((len(shares) + 1, 2), dtype=np.int32)
        _kernels.count_carriers(words, dna.starts, dna.stops, units[order], table)
        return table[:-1, 0].astype(np.int64)

    everyone = np.arange(len(promoters))
    log_odds = np.full((len(rankings), len(shares)), -np.inf)
    # A short word is in nearly every long promoter, and tells only by being near the gene.
    for length in (promoters.dna.longest, promoters.dna.reach // 4)[
        : 1 if shape in LONG_PAIRS else 2
    ]:
        in_all = carriers(everyone, everyone, length)
        for best, ranking in zip(log_odds, rankings, strict=True):
            for size in ranking.sizes:
                in_set = carriers(ranking.genes[:size], promoters.families, length)
                expected = in_all * (size / len(promoters))
                some = np.flatnonzero(in_set >= expected + 2 * np.sqrt(expected) + 2)
                factors = log_bayes_factor(in_set[some], size, in_all[some], len(promoters))
                odds = factors + shares[some] + prior - np.log(2 * len(ranking.sizes))
                best[some] = np.maximum(best[some], odds)
    seeds = []
    for best, ranking in zip(log_odds, rankings, strict=True):
        top = np.flatnonzero(best > _LEAST_LOG_ODDS)
        top = top[np.argsort(-best[top], kind="stable")][
            : _SEEDS_PER_SHAPE * (1 if shape.gap else 4)
        ]
        seeds.append(
            [
                Enriched(Candidate(Matrix.of_word(word), "word", shares[i]), ranking, 0, best[i])
                for word, i in zip(shape.spell(top), top, strict=True)
            ]
        )
    return seeds


def _screen_known(sets: Sequence[_Sets], batch: Sequence[Candidate]) -> list[list[list[Enriched]]]:
    promoters, screened = sets[0].promoters, []
    for candidate in batch:
        sites = _clear_sites(promoters, candidate)
        by_stratum = _carriers(promoters, sites, promoters.strata)
        hits = [each.weigh(candidate, sites, by_stratum) for each in sets]
        screened.append([[hit] if hit.log_odds > _LEAST_LOG_ODDS else [] for hit in hits])
    return screened


def _choose(every: Sequence[tuple[_Sets, list[Enriched]]], number: int) -> list[Enriched]:
    """Weigh the seeds, best first. A likely motif's sites are erased, so none counts twice."""
    sets, seeds = every[number]
    erased = np.zeros(len(sets.promoters.dna.bases), dtype=bool)
    hits: list[Enriched] = []
    seeds = sorted(seeds, key=lambda seed: -seed.log_odds)
    stack, covered = Stack([seed.candidate.matrix for seed in seeds]), np.zeros(len(seeds), bool)
    for place, seed in enumerate(seeds):
        if covered[place]:
            continue
        sites = _clear_sites(sets.promoters, seed.candidate)
        footprints = _footprints(sites, seed.candidate.matrix)
        free = 2 * erased[footprints].sum(axis=0) < max(len(footprints), 1)
        sites = sites.take(free)
        hit = sets.weigh(seed.candidate, sites)
        if seed.candidate.source == "word":
            hit = _lengthen(sets, hit, sites)
        if hit.log_odds > 0:
            erased[footprints[:, free]] = True
            covered |= stack.resembling(hit.candidate.matrix)
        hits.append(hit)
        if len(hits) == _SEEDS_PER_RANKING:
            break
    return hits


def _clear_sites(promoters: PromoterSet, candidate: Candidate) -> Sites:
    if candidate.source == "word":
        return find_word(promoters.dna, candidate.matrix.name)
    return find_sites(promoters.dna, candidate.matrix, CLEAR)


def _footprints(sites: Sites, matrix: Matrix) -> Ints:
    """Return the positions of the sites' telling bases, with a column for each site."""
    telling = np.flatnonzero(matrix.information > 0.5)[:, None]
    return sites.positions + np.where(sites.reverse, len(matrix) - 1 - telling, telling)


def _lengthen(sets: _Sets, hit: Enriched, sites: Sites) -> Enriched:
    """Add letters in the gap or the flanks while the odds, less the cost of the choice, rise."""
    letters = list("N" * FLANK + hit.candidate.matrix.name + "N" * FLANK)
    dna = sets.promoters.dna
    # The lengthened words of all other classes share the prior of one class.
    log_share = hit.candidate.log_share - np.log(N_CLASSES)
    best = hit
    while "N" in letters:
        inside = sets.first_set[sites.genes] <= hit.ranking.sizes.index(hit.size)
        firsts, counts = sites.positions - FLANK, np.zeros((2, len(letters), 5), dtype=np.int64)
        _kernels.count_bases(dna.bases, firsts, sites.reverse, inside, counts)
        gains = _gains(counts, inside)
        gains[encode("".join(letters)) != UNKNOWN] = -np.inf
        column, base = np.unravel_index(gains.argmax(), gains.shape)
        # Halving at each step leaves prior for words that are longer still.
        log_share -= np.log(2 * 4 * letters.count("N"))
        letters[column] = LETTERS[base]
        at = firsts + np.where(sites.reverse, len(letters) - 1 - column, column)
        sites = sites.take(dna.bases[at] == np.where(sites.reverse, 3 - base, base))
        word = Matrix.of_word("".join(letters).strip("N"))
        longer = replace(hit.candidate, matrix=word, log_share=log_share)
        hit = sets.weigh(longer, sites)
        if hit.log_odds > best.log_odds:
            best = hit
        elif hit.log_odds <= max(best.log_odds - _SETBACK, _LEAST_LOG_ODDS):
            break
    return best


def _gains(counts: Ints, inside: Bools) -> Floats:
    """Score columns × bases by how much more often the set's sites have it than all sites do."""
    ours, everywhere = counts[1, :, :4], counts.sum(axis=0)[:, :4]
    expected = everywhere * inside.sum() / max(len(inside), 1)
    gains: Floats = (ours - expected) / np.sqrt(expected + 1)
    return gains
