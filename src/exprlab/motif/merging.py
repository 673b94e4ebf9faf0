"""Merge shifted copies of a motif, which would otherwise split its probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from exprlab._selection import Posterior
from exprlab.motif.candidate import Candidate
from exprlab.motif.enrichment import Enriched

LIKELY = 0.5
_WORTH_LISTING = 0.02
_FEWEST_LISTED, _MOST_LISTED = 5, 60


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
    posterior: Posterior | None = None,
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
    for candidate in dict.fromkeys([*refined, *ranked]):
        matrix = candidate.matrix
        allies = (c for c in families if signs is None or signs[c] == signs[candidate])
        alike = [leader for leader in allies if leader.matrix.resembles(matrix)]
        if alike:
            families[max(alike, key=lambda c: c.matrix.correlation(matrix))].add(candidate)
        elif len(families) < 2 * _MOST_LISTED:
            families[candidate] = {candidate}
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
