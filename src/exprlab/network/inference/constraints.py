"""What is known in advance about who regulates whom."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.courses import Courses

Edges: TypeAlias = Iterable[tuple[str, str]] | pd.DataFrame
"""Pairs of (regulator, target), or a table with those two columns."""


def edge_pairs(edges: Edges) -> list[tuple[str, str]]:
    """Return (regulator, target) pairs, in sorted order."""
    if isinstance(edges, pd.DataFrame):
        table = edges.rename(columns=lambda name: str(name).strip().casefold())
        if not {"regulator", "target"} <= set(table.columns):
            raise InputError(
                "A table of edges needs the columns 'regulator' and 'target', but has: "
                f"{preview(edges.columns)}."
            )
        edges = list(table[["regulator", "target"]].itertuples(index=False))
    pairs = list(edges)
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise InputError("Give edges as pairs, like [('regulator', 'target')].")
    return sorted({(str(regulator), str(target)) for regulator, target in pairs})


def constraint_matrix(
    courses: Courses,
    *,
    regulators: Sequence[str] | None,
    required: Sequence[tuple[str, str]],
    forbidden: Sequence[tuple[str, str]],
    max_inputs: int,
) -> tuple[NDArray[np.int8], list[str]]:
    """Return targets × regulators of ``REQUIRED``, ``FORBIDDEN`` or 0, and any warnings."""
    genes = courses.genes
    positions = {gene.casefold(): i for i, gene in enumerate(genes)}
    positions |= {gene: i for i, gene in enumerate(genes)}

    def find(name: str) -> int:
        return positions.get(name, positions.get(name.strip().casefold(), -1))

    matrix = np.zeros((len(genes), len(genes)), np.int8)
    matrix[:, ~courses.usable] = FORBIDDEN
    if regulators is not None:
        listed = np.isin(np.arange(len(genes)), [find(name) for name in regulators])
        if not listed.any():
            raise InputError(
                f"None of the regulators ({preview(regulators)}) is among the genes "
                f"({preview(genes)}). Use the same kind of identifier for both."
            )
        matrix[(matrix == 0) & ~listed & ~np.eye(len(genes), dtype=bool)] = FORBIDDEN
    if absent := sorted({name for pair in required for name in pair if find(name) < 0}):
        raise InputError(f"Required edges name genes that are not analysed: {preview(absent)}.")
    banned = {(find(target), find(regulator)) for regulator, target in forbidden}
    for edge in banned:
        if min(edge) >= 0:
            matrix[edge] = FORBIDDEN
    for regulator, target in required:
        if (edge := (find(target), find(regulator))) in banned:
            raise InputError(f"{regulator} → {target} is both required and forbidden. Choose one.")
        matrix[edge] = REQUIRED
    if crowded := preview(np.array(genes)[(matrix == REQUIRED).sum(axis=1) > max_inputs]):
        raise InputError(
            f"More than {max_inputs} regulators are required for: {crowded}. Raise "
            f"{flag('max_inputs')}."
        )
    named = {*(regulators or ()), *(name for pair in forbidden for name in pair)}
    unknown = preview(sorted(name for name in named if find(name) < 0))
    warning = f"These regulators or forbidden edges name genes that are not analysed: {unknown}."
    return matrix, [warning] if unknown else []
