"""Sequences packed for the kernels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._sequence import _kernels

Bytes: TypeAlias = NDArray[np.uint8]

LETTERS = "ACGT"
UNKNOWN = 4
MARGIN = 40
"""Unknown bases around each sequence, so that no word or flank reaches into a neighbour."""
_BLOCK = 2**19
"""The bases in a block of the index. Only speed depends on it."""

_NUMBERS = np.full(256, UNKNOWN, dtype=np.uint8)
_NUMBERS[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2


def encode(text: str) -> Bytes:
    """Return 0 to 3 for A, C, G and T in either case, and 4 for anything else.

    >>> encode("AcgTN").tolist()
    [0, 1, 2, 3, 4]
    """
    return _NUMBERS[np.frombuffer(text.encode("ascii", "replace"), dtype=np.uint8)]


def decode(rows: Bytes) -> list[str]:
    """Spell each row of bases."""
    letters = np.ascontiguousarray(np.frombuffer(b"ACGTN", dtype=np.uint8)[rows])
    return list(letters.view(f"S{rows.shape[1]}").ravel().astype(str).tolist())


def other_strand(rows: Bytes) -> Bytes:
    """Return the reverse complement along the last axis."""
    complement: Bytes = rows ^ (rows != UNKNOWN) * np.uint8(3)
    return complement[..., ::-1]


@dataclass(frozen=True, eq=False)
class Dna:
    """Sequences laid end to end. Each runs from its start to its stop, where its gene begins.

    A subset shares the long arrays, so positions mean the same in every subset.
    """

    bases: Bytes
    codes: NDArray[np.uint16]
    clean: Bytes
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, sequences: Iterable[str]) -> Self:
        """Pack sequences."""
        texts = list(sequences)
        lengths = np.array([len(text) for text in texts], dtype=np.int64)
        bases = encode(("N" * MARGIN).join(["", *texts, ""]))
        codes, clean = np.empty(len(bases), np.uint16), np.empty(len(bases), np.uint8)
        _kernels.pack(bases, codes, clean)
        stops = np.cumsum(lengths + MARGIN)
        return cls(bases, codes, clean, stops - lengths, stops)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def longest(self) -> int:
        """The length of the longest sequence."""
        return int((self.stops - self.starts).max())

    @cached_property
    def reach(self) -> int:
        """The length of the sequences, leaving aside a few long ones."""
        return int(np.quantile(self.stops - self.starts, 0.9))

    @cached_property
    def index(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint16]]:
        """Blocks × codes of where their positions begin; those positions; and every fourth code.

        A search jumps about in the last, so it takes a block at a time, which stays in the cache.
        """
        before = np.append(0, np.cumsum(self.stops - self.starts))
        firsts = np.unique(before[:-1] // _BLOCK, return_index=True)[1]
        bounds = np.zeros((len(firsts), 4**8 + 1), dtype=np.uint32)
        bounds[:, 0], places = before[firsts], np.empty(before[-1], dtype=np.uint32)
        for row, block in zip(bounds, map(slice, firsts, [*firsts[1:], None]), strict=False):
            _kernels.sort_places(self.codes, self.starts[block], self.stops[block], row, places)
        return bounds, places, np.pad(self.codes[::4], (0, MARGIN))

    def take(self, which: Bools | Ints) -> Self:
        """Keep some of the sequences. Sites can be found only if they stay in order."""
        return replace(self, starts=self.starts[which], stops=self.stops[which])

    def nearest(self, length: int) -> Self:
        """Keep the bases next to each gene."""
        return replace(self, starts=np.maximum(self.starts, self.stops - length))

    def composition(self) -> Floats:
        """Count A, C, G and T in each sequence."""
        pieces = (self.bases[a:b] for a, b in zip(self.starts, self.stops, strict=True))
        return np.array([np.bincount(piece, minlength=5)[:4] for piece in pieces], dtype=float)

    def windows(self, positions: Ints, reverse: Bools, width: int, flank: int = 0) -> Bytes:
        """Return the bases of sites and their flanks, each read on its own strand."""
        rows: Bytes = sliding_window_view(self.bases, width + 2 * flank)[positions - flank]
        rows[reverse] = other_strand(rows[reverse])
        return rows
