"""States and closed classes, as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab.network.probabilistic.model import state_columns
from exprlab.network.probabilistic.solving import Steady

MAX_LISTED_STATES = 1 << 16


def likeliest_states(distribution: Floats) -> Ints:
    """Return the numerals of the states that tables list, likeliest first."""
    return np.argsort(-distribution, kind="stable")[:MAX_LISTED_STATES]


def state_table(genes: Sequence[str], states: Bools, **columns: Any) -> pd.DataFrame:
    """Return a row per state: its bits as text, the given columns, then a column per gene."""
    bits = np.ascontiguousarray(states.T, dtype=np.uint8)
    texts = (bits + ord("0")).view(f"S{len(genes)}").ravel().astype(str)
    return pd.concat(
        [pd.DataFrame({"state": texts, **columns}), pd.DataFrame(bits, columns=list(genes))], axis=1
    )


def class_table(solution: Steady, genes: Sequence[str]) -> pd.DataFrame:
    """Describe each closed class by its size, its chance, and the genes' means within it."""
    if solution.classes is None:
        return pd.DataFrame()
    members = np.flatnonzero(solution.classes >= 0)
    own, weights = solution.classes[members], solution.distribution[members]
    chances = np.bincount(own, weights).astype(float)
    order = likeliest_states(chances)
    sums = [np.bincount(own, weights * on)[order] for on in state_columns(len(genes), members)]
    means = np.array(sums) / np.where(chances > 0, chances, np.nan)[order]
    columns = {"class": np.arange(len(order)) + 1, "size": np.bincount(own)[order]}
    table = pd.DataFrame({**columns, "probability": chances[order]})
    return pd.concat([table, pd.DataFrame(means.T, columns=list(genes))], axis=1)
