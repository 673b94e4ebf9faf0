"""Promoters that share DNA, and so are not independent evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from exprlab._core.arrays import Bools, Ints
from exprlab._core.parallel import blocks
from exprlab.motif.dna import MARGIN, Dna
from exprlab.motif.shapes import reverse_codes

_MARKER = 24
_ONE_IN = 8
_LINKED_SHARE = 0.04
_COPY_SHARE = 0.5
_LARGEST_FAMILY = 50
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Relatives:
    """Two labels for each promoter.

    ``families`` joins promoters that overlap or are alike in part, on either strand, such as
    those of divergent neighbours. ``copies`` joins those that are mostly the same on one strand.
    """

    families: Ints
    copies: Ints

    @cached_property
    def in_repeat(self) -> Bools:
        """Members of a family so large that a transposon or the like must have joined it."""
        return np.bincount(self.families)[self.families] > _LARGEST_FAMILY

    def units(self, carriers: Bools) -> Ints:
        """Label the carriers of a motif so that shared DNA counts once.

        Members of a repeat's family share little else, so they count apart unless the motif is
        common in that family, and so probably lies in the repeat.
        """
        if not self.in_repeat.any():
            return self.families
        rates = np.bincount(self.families, carriers) / np.maximum(np.bincount(self.families), 1)
        elsewhere = carriers[~self.in_repeat].sum() / max((~self.in_repeat).sum(), 1)
        apart = self.in_repeat & (rates[self.families] <= 1.5 * elsewhere)
        return np.where(apart, self.families.max() + 1 + self.copies, self.families)

    def take(self, which: Bools | Ints) -> "Relatives":
        """Keep some of the promoters."""
        return Relatives(self.families[which], self.copies[which])


def find_relatives(dna: Dna) -> Relatives:
    """Link promoters by the 24-base markers that they share."""
    parts = [_markers(dna, block) for block in blocks(len(dna.codes) - MARGIN, 1 << 18)]
    markers, positions, reverse = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(markers, kind="stable")
    markers, reverse = markers[order], reverse[order]
    genes = np.searchsorted(dna.stops, positions[order])
    # A run of one base or a short repeat gives the same marker many times in one promoter.
    distinct = (np.diff(markers, prepend=-1) != 0) | (np.diff(genes, prepend=-1) != 0)
    markers, genes, reverse = markers[distinct], genes[distinct], reverse[distinct]
    # Each holder is linked to the first one, which keeps the work linear in large families.
    first = np.diff(markers, prepend=-1) != 0
    leaders = np.flatnonzero(first)[np.cumsum(first) - 1]
    sizes = np.bincount(genes, minlength=len(dna))
    alike = ~first & (reverse == reverse[leaders])
    return Relatives(
        _components(genes[~first], genes[leaders[~first]], sizes, _LINKED_SHARE),
        _components(genes[alike], genes[leaders[alike]], sizes, _COPY_SHARE),
    )


def _markers(dna: Dna, block: slice) -> tuple[Ints, Ints, Bools]:
    """Sample markers by their middle eight bases, so that both strands give the same ones."""
    flipped = reverse_codes(8)
    either = np.minimum(np.arange(len(flipped)), flipped).astype(np.uint64)
    sampled = ((either + np.uint64(1)) * _MIXER >> np.uint64(40)) % _ONE_IN == 0
    middles = dna.codes[block.start + 8 : block.stop + 8]
    positions = block.start + np.flatnonzero(sampled[middles] & (dna.clean[block] >= _MARKER))
    a, b, c = (dna.codes[positions + shift].astype(np.int64) for shift in (0, 8, 16))
    forward = a << 32 | b << 16 | c
    backward = flipped[c] << 32 | flipped[b] << 16 | flipped[a]
    return np.minimum(forward, backward), positions, backward < forward


def _components(first: Ints, second: Ints, sizes: Ints, share: float) -> Ints:
    count = len(sizes)
    pairs, shared = np.unique(first * count + second, return_counts=True)
    first, second = np.divmod(pairs, count)
    linked = shared >= np.maximum(share * np.minimum(sizes[first], sizes[second]), 2)
    graph = coo_array((shared[linked], (first[linked], second[linked])), shape=(count, count))
    labels: Ints = connected_components(graph, directed=False)[1].astype(np.int64)
    return labels


def held_out_split(families: Ints, share: float, rng: np.random.Generator) -> Bools:
    """Choose whole families at random, until they hold about ``share`` of the genes."""
    sizes = np.bincount(families)
    order = rng.permutation(len(sizes))
    order = order[sizes[order] <= share * len(families)]
    return np.isin(families, order[np.cumsum(sizes[order]) <= share * len(families)])
