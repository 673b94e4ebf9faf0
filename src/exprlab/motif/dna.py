"""Sequences packed for the kernels, the shapes of the words in them, and their prior shares."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab.motif import _kernels
from exprlab.motif.options import MAX_GAP

N_CLASSES = 10
"""Classes share the prior equally: words of 5, 6, 7 and 8 bases; spaced pairs of 3 and of 4
bases, and the repeats among each; words lengthened from any of these; known matrices."""

Bytes: TypeAlias = NDArray[np.uint8]

LETTERS = "ACGT"
UNKNOWN = 4
MARGIN = 40
"""Unknown bases around each sequence, so that no word or flank reaches into a neighbour."""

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
    return np.array([3, 2, 1, 0, UNKNOWN], dtype=np.uint8)[rows[..., ::-1]]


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

    @property
    def reach(self) -> int:
        """The length of the sequences, leaving aside a few long ones."""
        return int(np.quantile(self.stops - self.starts, 0.9))

    def take(self, which: Bools | Ints) -> Self:
        """Keep some of the sequences."""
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
        rows: Bytes = self.bases[positions[:, None] + np.arange(-flank, width + flank)]
        rows[reverse] = other_strand(rows[reverse])
        return rows


@dataclass(frozen=True)
class Shape:
    """Words of ``half`` bases or, with a gap, two such words that far apart.

    A word and its reverse complement are one word. Words are numbered in alphabetical order.
    """

    half: int
    gap: int = 0

    @property
    def n_letters(self) -> int:
        return 2 * self.half if self.gap else self.half

    @property
    def offset(self) -> int:
        return self.half + self.gap if self.gap else 0

    @property
    def span(self) -> int:
        return self.offset + self.half

    @property
    def codes(self) -> Ints:
        """The letters of each word, two bits each."""
        return _numbering(self.n_letters)[0]

    def read(self, dna: Dna) -> NDArray[np.uint16]:
        """Return the number of the word at each position; one past the last where it has an N."""
        words = np.empty(len(dna.codes) - MARGIN, dtype=np.uint16)
        merged = _numbering(self.n_letters)[1]
        _kernels.read_words(dna.codes, dna.clean, self.half, self.offset, merged, words)
        return words

    def spell(self, numbers: Ints) -> list[str]:
        """Spell words, with N for the gap.

        >>> Shape(3, gap=2).spell(np.array([1]))
        ['AAANNAAC']
        """
        letters = _letters(self.codes[numbers], self.n_letters)
        return decode(np.insert(letters, [self.half] * self.gap, UNKNOWN, axis=1))

    def log_shares(self) -> Floats:
        """Return the log of each word's share of the prior.

        Proteins that bind as dimers read inverted or direct repeats, so those few pairs are a
        class of their own.
        """
        codes = self.codes
        if not self.gap:
            return np.full(len(codes), -np.log(N_CLASSES * len(codes)))
        left, right = np.divmod(codes, 4**self.half)
        repeat = (left == right) | (left == reverse_codes(self.half)[right])
        class_size = np.where(repeat, repeat.sum(), (~repeat).sum()) * MAX_GAP
        shares: Floats = -np.log(N_CLASSES * class_size)
        return shares


WORDS = tuple(Shape(length) for length in range(5, 9))


PAIRS = tuple(Shape(3, gap) for gap in range(1, MAX_GAP + 1))


LONG_PAIRS = tuple(Shape(4, gap) for gap in range(1, MAX_GAP + 1))


@cache
def reverse_codes(length: int) -> Ints:
    """Return the code of the reverse complement of every word of this length."""
    complements = 3 - _letters(np.arange(4**length), length).astype(np.int64)
    return complements @ 4 ** np.arange(length)


def _letters(codes: Ints, length: int) -> Bytes:
    return ((codes[:, None] >> 2 * np.arange(length)[::-1]) & 3).astype(np.uint8)


@cache
def _numbering(length: int) -> tuple[Ints, NDArray[np.uint16]]:
    """Return each word's code, and each code's word followed by a spare number."""
    either = np.minimum(np.arange(4**length), reverse_codes(length))
    codes, numbers = np.unique(either, return_inverse=True)
    return codes, np.append(numbers, len(codes)).astype(np.uint16)
