"""From promoters and a value per gene, or groups of genes, to motifs and position weights.

Candidates are screened, grown into matrices and weighed. Shifted copies of a motif would split its
probability, so they are merged at the end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab._runtime.parallel import generator, run_tasks
from exprlab._sequence.matrix import KnownMotifs, Stack
from exprlab._sequence.sites import find_sites
from exprlab.motif import enrichment, regression
from exprlab.motif.enrichment import Enriched, Ranking
from exprlab.motif.promoter_set import PromoterSet, adjusted
from exprlab.motif.refine import grow
from exprlab.motif.regression import Regression, learn_weights
from exprlab.motif.shapes import N_CLASSES, Candidate

if TYPE_CHECKING:
    from exprlab._selection import Posterior

MIN_GENES = 50
"""A convention: among fewer genes, a motif can hardly stand out from so many candidates."""
_RUNS, _TOLERANCE, _BUDGET = 6, 0.02, 18_000_000
"""Conventions that trade time for Monte Carlo error in the motifs' probabilities."""
_TYPICAL_SIGNAL = 30.0
"""The squared t statistic of a typical selected motif: the prior variance of its effect."""


_WORTH_LISTING = 0.02
_FEWEST_LISTED, _MOST_LISTED = 5, 60
"""Conventions, as is the probability: show the nearest misses, yet keep the table readable."""


@dataclass(frozen=True, eq=False)
class Motif:
    """A candidate that stands for all its copies.

    ``in_regression`` is the probability that any copy is in the regression, or NaN if there was
    none. ``enriched`` is the best evidence that a copy is too frequent in a set of genes.
    ``variants`` spells the best supported of the other copies.
    """

    candidate: Candidate
    in_regression: float
    enriched: Enriched | None
    variants: tuple[str, ...]

    @property
    def in_set(self) -> float:
        return self.enriched.probability if self.enriched else 0.0

    @property
    def probability(self) -> float:
        return float(np.fmax(self.in_regression, self.in_set))


def merge(
    refined: Sequence[Candidate],
    hits: Sequence[Enriched],
    candidates: Sequence[Candidate] = (),
    posterior: "Posterior | None" = None,
    signs: Mapping[Candidate, float] | None = None,
) -> list[Motif]:
    """Return the motifs worth listing, the likeliest first.

    Each candidate joins the closest leader that it resembles, or leads. The ``refined`` matrices
    come first, in their order, then the rest by probability. Only leaders attract, so a chain of
    resemblances cannot join two distinct motifs. Nor do candidates merge if their ``signs`` are
    opposite: an activator's site may differ from a repressor's by one base.
    """
    support = {hit.candidate: hit.probability for hit in hits}
    if posterior is not None:
        for candidate, probability in zip(candidates, posterior.probability, strict=True):
            support[candidate] = max(support.get(candidate, 0), probability)
    families: dict[Candidate, set[Candidate]] = {}
    ranked = sorted(support, key=lambda candidate: -support[candidate])
    order = list(dict.fromkeys([*refined, *ranked]))
    stack, sides = Stack([c.matrix for c in order]), np.array([signs and signs[c] for c in order])
    closest, closeness = np.arange(len(order)), np.full(len(order), -np.inf)
    for place, candidate in enumerate(order):
        if closest[place] != place:
            families[order[closest[place]]].add(candidate)
        elif len(families) < 2 * _MOST_LISTED:
            families[candidate] = {candidate}
            correlations = stack.correlations(candidate.matrix)
            drawn = stack.resembling(candidate.matrix) & (sides == sides[place])
            drawn &= correlations > closeness
            closest[drawn], closeness[drawn] = place, correlations[drawn]
    motifs = []
    for leader, members in families.items():
        inside = [i for i, candidate in enumerate(candidates) if candidate in members]
        theirs = [hit for hit in hits if hit.candidate in members]
        best = max(theirs, key=lambda hit: hit.log_odds, default=None)
        spelled = (c.matrix.consensus for c in ranked if c in members and support[c] >= 0.01)
        variants = [word for word in dict.fromkeys(spelled) if word != leader.matrix.consensus]
        in_regression = posterior.any_of(inside) if posterior else np.nan
        motifs.append(Motif(leader, in_regression, best, tuple(variants[:5])))
    motifs.sort(key=lambda motif: -motif.probability)
    worthy = sum(motif.probability >= _WORTH_LISTING for motif in motifs)
    return motifs[: np.clip(worthy, _FEWEST_LISTED, _MOST_LISTED)]


@dataclass(frozen=True, eq=False)
class Predictor:
    """Effects of candidates and of the covariates, and of the covariates alone."""

    candidates: list[Candidate]
    weights: Floats
    effects: Floats
    covariate_effects: Floats
    covariates_alone: Floats

    def predict(self, promoters: PromoterSet) -> tuple[Floats, Floats]:
        """Return predictions with the motifs, and from GC share and length alone."""
        covariates = promoters.covariates(self.weights)
        matrices = [candidate.matrix for candidate in self.candidates]
        found = run_tasks(find_sites, matrices, shared=(promoters.dna,), label="Scoring test genes")
        predicted = covariates @ self.covariate_effects
        for sites, effect in zip(found, self.effects, strict=True):
            predicted += effect * sites.scores(self.weights, len(promoters))
        return predicted, covariates @ self.covariates_alone


@dataclass(frozen=True, eq=False)
class Discovery:
    """Motifs, the likeliest first, and a weight for each distance from the gene."""

    motifs: list[Motif]
    weights: Floats
    agreed: bool = True


def count_examined(known: KnownMotifs) -> int:
    """Return the number of words, spaced pairs and known matrices that share the prior."""
    return sum(len(shape.codes) for shape in enrichment.SHAPES) + len(known.matrices)


def discover(
    promoters: PromoterSet,
    values: Floats,
    collection: KnownMotifs,
    *,
    longest: int,
    seed: tuple[int, int],
    listed: bool = True,
) -> tuple[Discovery, Predictor]:
    """Find the motifs that explain the values. The weights cover ``longest`` bases.

    Unless they are to be ``listed``, the work that prediction has no use for is skipped.
    """
    from exprlab._selection import Sampling, select_linear

    known = _known_candidates(collection)
    distinct = promoters.without_copies()
    promoters, values = promoters.take(distinct), values[distinct]
    if len(promoters) < MIN_GENES:
        raise InputError(
            f"Finding motifs needs {MIN_GENES} genes whose promoters differ, but only "
            f"{len(promoters)} are not near copies. Give the whole table and all promoters."
        )
    # Normal scores keep the Bayes factors of rare words honest, whatever outliers there are.
    order = np.lexsort((generator(seed).random(len(values)), values))
    response = ndtri((np.argsort(order) + 0.5) / len(order))
    sizes = [size for size in enrichment.SET_SIZES if size <= len(order) / 4]
    rankings = [Ranking("top", order[::-1], sizes), Ranking("bottom", order, sizes)]
    found = regression.shortlist(promoters, response, known)
    hits = enrichment.find_enriched(promoters, rankings, known if listed else [])
    hits, grown = _grow(promoters, hits, [c for c in found.candidates if c.source == "refined"])
    found = found.plus(promoters.dna, grown)
    scores, covariates = found.scores(len(promoters)), promoters.covariates(found.weights)
    prior = regression.EXPECTED_MOTIFS * np.exp([c.log_share for c in found.candidates])
    sampling = Sampling(runs=_RUNS, tolerance=_TOLERANCE, budget=_BUDGET)
    posterior = select_linear(
        scores, response, prior=prior, forced=covariates[:, 1:], sampling=sampling, seed=seed
    )
    weights = np.pad(found.weights, (0, longest - len(found.weights)), mode="edge")
    kept = np.flatnonzero(posterior.probability > 0.001)
    effects = _shrunken_fit(scores[:, kept], covariates, values, posterior.probability[kept])
    predictor = Predictor([found.candidates[i] for i in kept], weights, *effects)
    if not listed:
        return Discovery([], weights), predictor
    closeness = adjusted(response, covariates) @ scores / np.maximum(scores.std(axis=0), 1e-9)
    ranked = [found.candidates[i] for i in np.argsort(-np.abs(closeness), kind="stable")]
    refined = [candidate for candidate in ranked if candidate.source == "refined"]
    signs = dict(zip(found.candidates, np.sign(closeness), strict=True))
    # A small regulon's matrix may lean either way over all genes, so its set decides.
    for hit in hits:
        if hit.log_odds > 0 or hit.candidate not in signs:
            signs[hit.candidate] = 1.0 if hit.ranking.label == "top" else -1.0
    motifs = merge(refined, hits, found.candidates, posterior, signs)
    return Discovery(motifs, weights, posterior.agreed), predictor


def discover_in_sets(
    promoters: PromoterSet, rankings: Sequence[Ranking], known: KnownMotifs, *, longest: int
) -> Discovery:
    """Find the motifs that are too frequent in each ranking's sets."""
    hits = enrichment.find_enriched(promoters, rankings, _known_candidates(known))
    hits, grown = _grow(promoters, hits, [])
    motifs = merge(grown, hits)
    regressions = [
        Regression(
            hit.response(len(promoters)), [find_sites(promoters.dna, motif.candidate.matrix)]
        )
        for motif in motifs
        if (hit := motif.enriched) and hit.log_odds > 0
    ]
    return Discovery(motifs, learn_weights(promoters, regressions, np.ones(longest)))


def _known_candidates(known: KnownMotifs) -> list[Candidate]:
    # A handful of favourites would otherwise be likely before any data were seen.
    log_share = -np.log(N_CLASSES * max(len(known.matrices), 100))
    return [Candidate(matrix, "known", float(log_share)) for matrix in known.matrices]


def _grow(
    promoters: PromoterSet, hits: Sequence[Enriched], existing: Sequence[Candidate]
) -> tuple[list[Enriched], list[Candidate]]:
    """Refine likely words that no matrix covers yet. Return the hits, and the new matrices."""
    chosen: list[Enriched] = []
    for hit in hits:
        if hit.log_odds > 0 and hit.candidate.source == "word":
            covered = [*existing, *(other.candidate for other in chosen)]
            if not Stack([c.matrix for c in covered]).resembling(hit.candidate.matrix).any():
                chosen.append(hit)
    seeds = [(hit.candidate, hit.response(len(promoters))) for hit in chosen]
    shared = (promoters, np.ones(promoters.dna.longest))
    grown = run_tasks(grow, seeds, shared=shared, label="Refining matrices")
    matrices = dict(zip(chosen, grown, strict=True))
    return [replace(hit, candidate=matrices.get(hit, hit.candidate)) for hit in hits], grown


def _shrunken_fit(
    scores: Floats, covariates: Floats, values: Floats, probability: Floats
) -> tuple[Floats, Floats, Floats]:
    """Fit the values themselves by ridge regression, shrinking unlikely candidates the most."""
    left = adjusted(scores, covariates)
    gram = left.T @ left
    penalty = np.diag(gram.diagonal() / (_TYPICAL_SIGNAL * probability))
    effects = np.linalg.solve(gram + penalty, values @ left).astype(np.float64)
    inverse = np.linalg.pinv(covariates, rtol=1e-9)
    return effects, inverse @ (values - scores @ effects), inverse @ values
