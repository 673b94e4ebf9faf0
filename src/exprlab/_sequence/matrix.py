"""Weight matrices, and how alike two of them are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError
from exprlab._sequence.dna import LETTERS, encode

MAX_WIDTH = 100
MAX_KNOWN = 20_000
SAME_MOTIF = 0.75
"""Two matrices are copies of one motif if this share of the lesser lies within the other."""
_KNOWN_MATCH = 0.7
"""A convention: a lower similarity names more motifs, and more of them wrongly."""
_USUAL, _FIRM = 0.375, 0.8
"""A base is usual at one and a half times its even share."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """A motif as the frequency of A, C, G and T (columns) at each position (rows).

    Attributes
    ----------
    name
        What to call it.
    frequencies
        Counts or frequencies; each row is scaled to sum to 1. A row of equal values is a gap.
    n_sites
        The number of sites behind the frequencies.
    identifier
        Its accession in a collection.

    Examples
    --------
    >>> Matrix.of_word("CGGNNCCG").consensus
    'CGGNNCCG'
    """

    name: str
    frequencies: Floats
    n_sites: float = 20
    identifier: str = ""

    def __post_init__(self) -> None:
        counts = np.array(self.frequencies, dtype=float)
        if counts.ndim != 2 or counts.shape[1] != 4 or not 1 <= len(counts) <= MAX_WIDTH:
            raise InputError(
                f"The motif {self.name} needs 1 to {MAX_WIDTH} positions with a number for each "
                f"of A, C, G and T, but its shape is {counts.shape}."
            )
        bad = ~(np.isfinite(counts) & (counts >= 0)).all(axis=1) | ~counts.any(axis=1)
        if bad.any():
            raise InputError(
                f"Position {bad.argmax() + 1} of the motif {self.name} is empty, negative or not "
                "a number. Give counts or frequencies, not log-odds."
            )
        object.__setattr__(self, "frequencies", counts / counts.sum(axis=1, keepdims=True))

    @classmethod
    def of_word(cls, word: str) -> Self:
        """Return the matrix of a word, in which N is any base."""
        return cls(word, np.vstack([np.eye(4), np.full(4, 0.25)])[encode(word)])

    def __len__(self) -> int:
        return len(self.frequencies)

    @property
    def consensus(self) -> str:
        """The usual base at each position, and N where there is none."""
        letters = (
            "N" if share < _USUAL else LETTERS[base] if share >= _FIRM else LETTERS[base].lower()
            for base, share in zip(self.frequencies.argmax(1), self.frequencies.max(1), strict=True)
        )
        # A weak letter that stands alone beyond the ends would look like half of a spaced pair.
        core = re.sub(r"^([acgt]?N)+|(N[acgt]?)+$", "", "".join(letters))
        return core.upper() or "N" * len(self)

    @property
    def information(self) -> Floats:
        """The bits at each position, from 0 to 2."""
        logs = np.log2(np.maximum(self.frequencies, 1e-12))
        bits: Floats = 2 + (self.frequencies * logs).sum(axis=1)
        return bits

    def overlap(self, other: "Matrix") -> float:
        """Return the greatest covariance of aligned positions, over shifts and both strands."""
        return float(Stack([other]).overlaps(self)[0])

    def resembles(self, other: "Matrix") -> bool:
        """Tell whether the two are shifted, shortened or reversed copies of one motif."""
        return bool(Stack([other]).resembling(self)[0])

    def correlation(self, other: "Matrix") -> float:
        """Return the correlation at the best alignment; positions that stick out lower it."""
        return float(Stack([other]).correlations(self)[0])


class Stack:
    """Matrices to compare with another all at once, as `Matrix` describes for a pair."""

    def __init__(self, matrices: Sequence[Matrix]) -> None:
        self._contrasts = np.zeros((len(matrices), 4 * max(map(len, matrices), default=1)))
        for row, matrix in zip(self._contrasts, matrices, strict=True):
            row[: 4 * len(matrix)] = matrix.frequencies.ravel() - 0.25
        self._squares = np.square(self._contrasts).sum(axis=1)

    def overlaps(self, matrix: Matrix) -> Floats:
        width = self._contrasts.shape[1]
        padded = np.zeros(4 * len(matrix) + 2 * (width - 4))
        padded[width - 4 :][: 4 * len(matrix)] = matrix.frequencies.ravel() - 0.25
        shifts = np.arange(width)[:, None] + np.arange(0, len(padded) - width + 1, 4)
        best: Floats = (self._contrasts @ padded[np.hstack([shifts, -1 - shifts])]).max(axis=1)
        return best

    def resembling(self, matrix: Matrix) -> Bools:
        lesser: Floats = np.minimum(self._squares, np.square(matrix.frequencies - 0.25).sum())
        return self.overlaps(matrix) >= SAME_MOTIF * lesser

    def correlations(self, matrix: Matrix) -> Floats:
        scales = np.sqrt(self._squares * np.square(matrix.frequencies - 0.25).sum())
        # Rounded, so that equal matrices tie wherever they stand.
        return (self.overlaps(matrix) / np.where(scales > 0, scales, np.inf)).round(12)


@dataclass(frozen=True, eq=False)
class KnownMotifs:
    """A collection of matrices, such as JASPAR's, and the file that it came from."""

    matrices: Sequence[Matrix] = ()
    provenance: Provenance = field(default_factory=Provenance)

    @cached_property
    def stack(self) -> Stack:
        """The matrices, ready for comparison."""
        return Stack(self.matrices)

    def matches(self, matrix: Matrix) -> list[tuple[Matrix, float]]:
        """Return the matrices that are close to this one with their correlations, best first."""
        pairs = zip(self.matrices, self.stack.correlations(matrix).tolist(), strict=True)
        close = [pair for pair in pairs if pair[1] >= _KNOWN_MATCH]
        return sorted(close, key=lambda pair: (-pair[1], pair[0].name))


KnownLike: TypeAlias = KnownMotifs | Sequence[Matrix] | None


def as_known(known: KnownLike) -> KnownMotifs:
    """Accept a collection, a list of matrices, or none."""
    if not isinstance(known, KnownMotifs):
        if not isinstance(known, Sequence | None) or any(
            not isinstance(matrix, Matrix) for matrix in known or ()
        ):
            raise InputError(
                "Known motifs must be KnownMotifs or a list of Matrix. Read a file with "
                "exprlab.io.read_motifs."
            )
        known = KnownMotifs(tuple(known or ()))
    if len(known.matrices) > MAX_KNOWN:
        raise InputError(
            f"There are {len(known.matrices):,} known motifs, and the limit is {MAX_KNOWN:,}. "
            "Give those of your organism's group."
        )
    return known
