"""The promoters under study: their composition, and which share DNA and so are not independent."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab._sequence.dna import MARGIN, Dna
from exprlab.motif.shapes import reverse_codes

_GENES_PER_STRATUM = 100
"""A convention: smaller strata match promoters more closely, but give noisier expectations."""

_KMER = 24
"""Too long for two promoters to share by chance, even in a large genome."""
_ONE_IN = 8
"""Shared stretches are long, so a sample of their 24-mers finds them."""
_LINKED_SHARE = 0.04
_COPY_SHARE = 0.5
"""Conventions, both: a short shared stretch links two promoters, and half makes them copies."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _relatives(dna: Dna) -> tuple[Ints, Ints]:
    """Link promoters by the 24-mers that they share."""
    parts = [_sampled_kmers(dna, block) for block in blocks(len(dna.codes) - MARGIN, 1 << 18)]
    kmers, positions, reverse = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(kmers, kind="stable")
    kmers, reverse = kmers[order], reverse[order]
    genes = np.searchsorted(dna.stops, positions)[order]
    # A run of one base or a short repeat gives the same 24-mer many times in one promoter.
    distinct = (np.diff(kmers, prepend=-1) != 0) | (np.diff(genes, prepend=-1) != 0)
    kmers, genes, reverse = kmers[distinct], genes[distinct], reverse[distinct]
    # Each holder is linked to the first one, which keeps the work linear in large families.
    first = np.diff(kmers, prepend=-1) != 0
    leaders = np.flatnonzero(first)[np.cumsum(first) - 1]
    sizes = np.bincount(genes, minlength=len(dna))
    alike = ~first & (reverse == reverse[leaders])
    return (
        _components(genes[~first], genes[leaders[~first]], sizes, _LINKED_SHARE),
        _components(genes[alike], genes[leaders[alike]], sizes, _COPY_SHARE),
    )


def _sampled_kmers(dna: Dna, block: slice) -> tuple[Ints, Ints, Bools]:
    """Sample 24-mers by their middle eight bases, so that both strands give the same ones."""
    flipped = reverse_codes(8)
    either = np.minimum(np.arange(len(flipped)), flipped).astype(np.uint64)
    sampled = ((either + np.uint64(1)) * _MIXER >> np.uint64(40)) % _ONE_IN == 0
    middles = dna.codes[block.start + 8 : block.stop + 8]
    positions = block.start + np.flatnonzero(sampled[middles] & (dna.clean[block] >= _KMER))
    a, b, c = (dna.codes[positions + shift].astype(np.int64) for shift in (0, 8, 16))
    forward = a << 32 | b << 16 | c
    backward = flipped[c] << 32 | flipped[b] << 16 | flipped[a]
    return np.minimum(forward, backward), positions, backward < forward


def _components(first: Ints, second: Ints, sizes: Ints, share: float) -> Ints:
    """Number the sets of promoters that are linked, in the order of their first members."""
    count = len(sizes)
    pairs, shared = np.unique(first * count + second, return_counts=True)
    first, second = np.divmod(pairs, count)
    linked = shared >= np.maximum(share * np.minimum(sizes[first], sizes[second]), 2)
    first, second, roots = first[linked], second[linked], np.arange(count)
    # The higher root of each link joins the lower, and then every chain is cut short.
    while (roots[first] != roots[second]).any():
        ends = roots[first], roots[second]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def held_out_split(families: Ints, share: float, rng: np.random.Generator) -> Bools:
    """Choose whole families at random, until they hold about ``share`` of the genes."""
    sizes = np.bincount(families)
    order = rng.permutation(len(sizes))
    order = order[sizes[order] <= share * len(families)]
    return np.isin(families, order[np.cumsum(sizes[order]) <= share * len(families)])


@dataclass(frozen=True, eq=False)
class PromoterSet:
    """Packed promoters, their relatives, and their GC share and number of known bases.

    Long promoters hold more of every word, and GC-rich ones more of every GC-rich word. Where
    either goes with expression, it would pass for a motif, so every test adjusts for both.
    ``families`` joins promoters that overlap or are alike in part, on either strand, such as
    those of divergent neighbours. ``copies`` joins those that are mostly the same on one strand.
    """

    dna: Dna
    families: Ints
    copies: Ints
    gc: Floats
    lengths: Floats

    @classmethod
    def of(cls, sequences: Iterable[str]) -> Self:
        """Pack and describe sequences."""
        dna = Dna.of(sequences)
        counts = dna.composition()
        lengths = counts.sum(axis=1)
        return cls(dna, *_relatives(dna), counts[:, 1:3].sum(axis=1) / lengths, lengths)

    def __len__(self) -> int:
        return len(self.dna)

    def take(self, which: Bools | Ints) -> Self:
        """Keep some of the promoters."""
        labels = self.families[which], self.copies[which], self.gc[which], self.lengths[which]
        return type(self)(self.dna.take(which), *labels)

    def without_copies(self) -> Ints:
        """Return the first promoter of each set of near copies."""
        return np.sort(np.unique(self.copies, return_index=True)[1])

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
