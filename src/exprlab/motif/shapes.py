"""The shapes of words in DNA, and the candidates' shares of the prior.

The prior is shared equally among ten classes of candidates.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._sequence.dna import MARGIN, UNKNOWN, Bytes, Dna, decode
from exprlab._sequence.matrix import Matrix
from exprlab.motif import _kernels
from exprlab.motif.options import MAX_GAP

N_CLASSES = 10
"""Classes share the prior equally: words of 5, 6, 7 and 8 bases; spaced pairs of 3 and of 4
bases, and the repeats among each; words lengthened from any of these; known matrices."""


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
"""A convention: shorter words are in most promoters, and each added letter quadruples the count."""


PAIRS = tuple(Shape(3, gap) for gap in range(1, MAX_GAP + 1))
"""Two half-sites, as a dimer binds. Three letters each, by convention, is as common as a 6-mer."""


LONG_PAIRS = tuple(Shape(4, gap) for gap in range(1, MAX_GAP + 1))
"""Four letters each make as many candidates per gap as the longest words do."""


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


@dataclass(frozen=True, eq=False)
class Candidate:
    """A matrix, where it came from, and the log of its share of the prior."""

    matrix: Matrix
    source: Literal["word", "refined", "known"]
    log_share: float
