"""A motif under consideration."""

from dataclasses import dataclass
from typing import Literal

from exprlab.motif.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Candidate:
    """A matrix, where it came from, and the log of its share of the prior."""

    matrix: Matrix
    source: Literal["word", "refined", "known"]
    log_share: float
