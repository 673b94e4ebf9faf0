"""Candidates for a regression on all genes, and how much a site counts at each distance.

The candidates are words, matrices grown from them, and known matrices.

The genes' normal scores are regressed on the promoters' scores, with Zellner's g-prior, and motifs
are selected by MCMC. A site counts by its strength, a logistic function of its log-odds that is 1
for the best possible site, and by its distance from the gene. Pairs of four bases are left to
`enrichment`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import run_tasks
from exprlab._sequence.dna import Dna
from exprlab._sequence.matrix import Matrix
from exprlab._sequence.sites import Sites, find_sites
from exprlab._stats.nnls import nnls
from exprlab.motif import _kernels
from exprlab.motif.promoter_set import PromoterSet, adjusted
from exprlab.motif.refine import grow
from exprlab.motif.shapes import PAIRS, WORDS, Candidate, Shape

SHAPES = (*WORDS, *PAIRS)
EXPECTED_MOTIFS = 10.0
"""The prior number of motifs in the regression, shared by every candidate examined."""
_WORDS_PER_ROUND = 90
_MOST_KNOWN = 40
_MOST_LEADERS = 30
"""Conventions, all three: more candidates miss fewer motifs, but make the regression slower."""
_STARTING_REACHES = (1, 1 / 2, 1 / 4, 1 / 8)
"""Shares of the promoter. Halving, by convention, covers a wide range in few trials."""

_N_KNOTS = 8
"""A convention: more knots follow a finer curve over distance, but each rests on fewer sites."""
_STEP = 0.2
"""The prior's standard deviation between neighbouring knots, on a curve that peaks at 1."""
_ROUNDS = 5
"""A convention that trades time for the convergence of the curve."""


@dataclass(frozen=True, eq=False)
class Regression:
    """A value for each gene, and the sites of the motifs that explain it."""

    response: Floats
    motifs: Sequence[Sites]


def learn_weights(
    promoters: PromoterSet, regressions: Sequence[Regression], start: Floats
) -> Floats:
    """Return a weight for each distance, at most 1; flat if there is nothing to learn from.

    The curve is non-negative and linear between knots, which lie closer together near the gene.
    Least squares alternates between the motifs' effects and the curve's heights.
    """
    regressions = [regression for regression in regressions if regression.motifs]
    if not regressions:
        return np.ones(len(start))
    knots = promoters.dna.reach * np.linspace(0, 1, _N_KNOTS) ** 1.5
    distances = np.arange(len(start))
    hats = np.array([np.interp(distances, knots, unit) for unit in np.eye(_N_KNOTS)])
    covariates = promoters.covariates(start)
    problems = [_by_knot(regression, hats, covariates) for regression in regressions]
    heights = np.interp(knots, distances, start)
    smoothness = np.diff(np.eye(_N_KNOTS), axis=0) / _STEP
    for _ in range(_ROUNDS):
        designs, responses = zip(*(_given(heights, *problem) for problem in problems), strict=True)
        design = np.vstack([*designs, smoothness])
        response = np.concatenate([*responses, np.zeros(len(smoothness))])
        fitted = nnls(design.T @ design, response[None] @ design)[0]
        if not fitted.any():
            break
        heights = fitted / fitted.max()
    weights: Floats = heights @ hats
    return weights


def _by_knot(regression: Regression, hats: Floats, covariates: Floats) -> tuple[Floats, Floats]:
    """Return scores as genes × motifs × knots, and the response, both less the covariates."""
    n_genes = len(covariates)
    scores = np.array([sites.scores(hat, n_genes) for sites in regression.motifs for hat in hats])
    by_knot = adjusted(scores.T, covariates).reshape(n_genes, -1, len(hats))
    return by_knot, adjusted(regression.response, covariates)


def _given(heights: Floats, by_knot: Floats, response: Floats) -> tuple[Floats, Floats]:
    """Fit the effects, and return the regression for the heights, in units of the noise."""
    scores = by_knot @ heights
    effects = np.linalg.lstsq(scores, response)[0]
    noise = max(float(np.std(response - scores @ effects)), 1e-9)
    return effects @ by_knot / noise, response / noise


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Candidates, their sites, and the position weights learned from the leading ones."""

    candidates: list[Candidate]
    sites: list[Sites]
    weights: Floats

    def scores(self, n_genes: int) -> Floats:
        """Return genes × candidates."""
        return np.column_stack([sites.scores(self.weights, n_genes) for sites in self.sites])

    def plus(self, dna: Dna, candidates: Sequence[Candidate]) -> "Shortlist":
        """Add the candidates that are new, with their sites."""
        listed = {old.matrix.name for old in self.candidates if old.source == "word"}
        new = [c for c in candidates if c.source != "word" or c.matrix.name not in listed]
        matrices = [candidate.matrix for candidate in new]
        sites = run_tasks(find_sites, matrices, shared=(dna,), label="Scoring promoters")
        return Shortlist(self.candidates + new, self.sites + sites, self.weights)


def shortlist(promoters: PromoterSet, response: Floats, known: Sequence[Candidate]) -> Shortlist:
    """Screen words against the response, and again against what the first ones leave of it.

    The second round finds small regulons behind a dominant one. Only words that are likely by
    themselves shape the position weights or grow into matrices: both steps fit the response, and
    would otherwise turn noise into evidence.
    """
    found = Shortlist([], [], _starting_weights(promoters, response))
    target = response
    for _ in range(2):
        found = found.plus(promoters.dna, _best_words(promoters, target, found.weights))
        leaders = _leaders(promoters, found, response)
        regression = Regression(response, [found.sites[i] for i in leaders])
        weights = learn_weights(promoters, [regression], found.weights)
        found = Shortlist(found.candidates, found.sites, weights)
        if not leaders:
            break
        target = _residuals(promoters, found, leaders, response)
    found = found.plus(promoters.dna, _matrices(promoters, found, response))
    return found.plus(promoters.dna, _best_known(promoters, known, found.weights, response, target))


def log_odds(explained: Floats, n_genes: int, log_shares: Floats | float) -> Floats:
    """Return the posterior odds of adding a candidate that explains this share of the variance."""
    unexplained = 1 - np.minimum(explained, 1) * n_genes / (n_genes + 1)
    factor = -0.5 * ((n_genes - 3) * np.log(unexplained) + np.log1p(n_genes))
    odds: Floats = factor + np.log(EXPECTED_MOTIFS) + log_shares
    return odds


def _starting_weights(promoters: PromoterSet, response: Floats) -> Floats:
    """Start from the whole promoter, unless short words tell more in a part next to the gene."""
    distances = np.arange(promoters.dna.longest)
    curves = [
        np.where(distances < share * promoters.dna.reach, 1.0, float(share == 1))
        for share in _STARTING_REACHES
    ]
    best = run_tasks(_best_odds, curves, shared=(promoters, response), label="Trying distances")
    best[0] += np.log(len(curves))
    return curves[int(np.argmax(best))]


def _best_odds(promoters: PromoterSet, response: Floats, weights: Floats) -> float:
    target = adjusted(response, promoters.covariates(weights))
    return max(
        float(_word_odds(promoters.dna, target, weights, shape).max()) for shape in WORDS[:3]
    )


def _best_words(promoters: PromoterSet, response: Floats, weights: Floats) -> list[Candidate]:
    shared = (promoters.dna, adjusted(response, promoters.covariates(weights)), weights)
    odds = run_tasks(_word_odds, SHAPES, shared=shared, label="Screening words")
    everything = np.concatenate(odds)
    chosen = np.zeros(len(everything), dtype=bool)
    chosen[np.argsort(-everything, kind="stable")[:_WORDS_PER_ROUND]] = True
    candidates = []
    for shape, kept in zip(SHAPES, np.split(chosen, np.cumsum([*map(len, odds)])), strict=False):
        numbers = np.flatnonzero(kept)
        for word, share in zip(shape.spell(numbers), shape.log_shares()[numbers], strict=True):
            candidates.append(Candidate(Matrix.of_word(word), "word", float(share)))
    return candidates


def _word_odds(dna: Dna, target: Floats, weights: Floats, shape: Shape) -> Floats:
    """Weigh every word of a shape alone against a target of mean 0."""
    # A word's distance is that of its middle, but the kernel counts from its first base.
    by_start = np.append(np.zeros(shape.span // 2), weights)
    dna = dna.nearest(int(np.flatnonzero(by_start)[-1]) + 1)
    sums = np.zeros((len(shape.codes) + 1, 4))
    _kernels.sum_moments(shape.read(dna), dna.starts, dna.stops, by_start, target, sums)
    total, squares, products, _ = sums[:-1].T
    spread = (squares - total**2 / len(dna)) * (target @ target)
    return log_odds(products**2 / np.maximum(spread, 1e-9), len(dna), shape.log_shares())


def _leaders(promoters: PromoterSet, found: Shortlist, response: Floats) -> list[int]:
    """Add the likeliest candidate to the regression until none is likelier in than out."""
    covariates = promoters.covariates(found.weights)
    scores, left = (
        adjusted(found.scores(len(promoters)), covariates),
        adjusted(response, covariates),
    )
    log_shares = np.array([candidate.log_share for candidate in found.candidates])
    leaders: list[int] = []
    while len(leaders) < min(_MOST_LEADERS, len(promoters) // 10):
        spread = np.maximum((scores**2).sum(axis=0) * (left @ left), 1e-9)
        odds = log_odds((left @ scores) ** 2 / spread, len(promoters), log_shares)
        if odds.max() <= 0:
            break
        leaders.append(int(odds.argmax()))
        unit = scores[:, leaders[-1]] / np.linalg.norm(scores[:, leaders[-1]])
        scores, left = scores - np.outer(unit, unit @ scores), left - unit * (unit @ left)
    return leaders


def _residuals(
    promoters: PromoterSet, found: Shortlist, which: Sequence[int], response: Floats
) -> Floats:
    scores = [found.sites[i].scores(found.weights, len(promoters)) for i in which]
    return adjusted(response, np.column_stack([promoters.covariates(found.weights), *scores]))


def _matrices(promoters: PromoterSet, found: Shortlist, response: Floats) -> list[Candidate]:
    """Grow each leading word, against the response less what the unlike leaders explain."""
    leaders = _leaders(promoters, found, response)
    seeds = []
    for i in leaders:
        word = found.candidates[i].matrix
        unlike = [j for j in leaders if not word.resembles(found.candidates[j].matrix)]
        left = _residuals(promoters, found, unlike, response)
        direction = np.sign(left @ found.sites[i].scores(found.weights, len(promoters)))
        seeds.append((found.candidates[i], direction * left))
    return run_tasks(grow, seeds, shared=(promoters, found.weights), label="Refining matrices")


def _best_known(
    promoters: PromoterSet, known: Sequence[Candidate], weights: Floats, *responses: Floats
) -> list[Candidate]:
    targets = adjusted(np.column_stack(responses), promoters.covariates(weights))
    shared = (promoters.dna, weights, targets / np.maximum(np.linalg.norm(targets, axis=0), 1e-9))
    fits = run_tasks(_correlations, known, shared=shared, label="Scoring known motifs")
    order = np.argsort(-np.reshape(fits, (-1, len(responses))), axis=0, kind="stable")
    return [known[i] for i in np.unique(order[:_MOST_KNOWN])]


def _correlations(dna: Dna, weights: Floats, targets: Floats, candidate: Candidate) -> Floats:
    scores = find_sites(dna, candidate.matrix).scores(weights, len(dna))
    correlations: Floats = np.abs(scores @ targets) / max(float(scores.std()), 1e-9)
    return correlations
