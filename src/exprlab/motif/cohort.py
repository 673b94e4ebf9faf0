"""The promoters under study, with what every step needs to know about them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab.motif.dna import Dna
from exprlab.motif.relatives import Relatives, find_relatives

_GENES_PER_STRATUM = 100


@dataclass(frozen=True, eq=False)
class Cohort:
    """Packed promoters, their relatives, and their GC share and number of known bases.

    Long promoters hold more of every word, and GC-rich ones more of every GC-rich word. Where
    either goes with expression, it would pass for a motif, so every test adjusts for both.
    """

    dna: Dna
    relatives: Relatives
    gc: Floats
    lengths: Floats

    @classmethod
    def of(cls, sequences: Iterable[str]) -> Self:
        """Pack and describe sequences."""
        dna = Dna.of(sequences)
        counts = dna.composition()
        lengths = counts.sum(axis=1)
        return cls(dna, find_relatives(dna), counts[:, 1:3].sum(axis=1) / lengths, lengths)

    def __len__(self) -> int:
        return len(self.dna)

    def take(self, which: Bools | Ints) -> Self:
        """Keep some of the promoters."""
        parts = (self.dna.take(which), self.relatives.take(which))
        return type(self)(*parts, self.gc[which], self.lengths[which])

    def without_copies(self) -> Ints:
        """Return the first promoter of each set of near copies."""
        return np.sort(np.unique(self.relatives.copies, return_index=True)[1])

    def covariates(self, weights: Floats) -> Floats:
        """Return a constant, the GC share, and the length as the position weights see it."""
        spans = self.dna.stops - self.dna.starts
        seen = np.cumsum(weights)[spans - 1] * self.lengths / spans
        # A few promoters that are a little short must not get a coefficient to themselves.
        varies = seen.std() > 0.02 * seen.mean()
        return np.column_stack([np.ones(len(self)), self.gc, seen / weights.sum() * varies])

    @cached_property
    def strata(self) -> Ints:
        """Labels of promoters of similar length and GC share."""
        n_bins = int(np.clip(np.sqrt(len(self) / _GENES_PER_STRATUM), 2, 8))
        cuts = np.arange(1, n_bins) / n_bins
        by_length = np.searchsorted(np.quantile(self.lengths, cuts), self.lengths)
        # The tails of GC share differ most from the middle, so they get finer bins.
        cuts = (1 - np.cos(np.pi * np.arange(1, 2 * n_bins) / (2 * n_bins))) / 2
        by_gc = np.searchsorted(np.quantile(self.gc, cuts), self.gc)
        return np.unique(by_length * 2 * n_bins + by_gc, return_inverse=True)[1]


def adjusted(values: Floats, covariates: Floats) -> Floats:
    """Return what least squares on the covariates leaves of the values."""
    residuals: Floats = values - covariates @ (np.linalg.pinv(covariates, rtol=1e-9) @ values)
    return residuals
