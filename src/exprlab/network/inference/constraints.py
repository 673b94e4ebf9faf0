"""What is known in advance about who regulates whom."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.courses import Courses, rows_by_name
from exprlab.network.options import Edges, InferOptions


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
    courses: Courses, options: InferOptions
) -> tuple[NDArray[np.int8], list[str]]:
    """Return targets × regulators of ``REQUIRED``, ``FORBIDDEN`` or 0, and any warnings."""
    genes, regulators, max_inputs = courses.genes, options.regulators, options.max_inputs
    required, forbidden = edge_pairs(options.required), edge_pairs(options.forbidden)
    names = {*(regulators or ()), *(name for pair in required + forbidden for name in pair)}
    rows = rows_by_name(courses.gene_index, names)
    matrix = np.zeros((len(genes), len(genes)), np.int8)
    if absent := sorted({name for pair in required for name in pair if not rows[name]}):
        raise InputError(f"Required edges name genes that are not analysed: {preview(absent)}.")
    for regulator, target in forbidden:
        matrix[np.ix_(rows[target], rows[regulator])] = FORBIDDEN
    for regulator, target in required:
        if len(rows[regulator]) > 1:
            raise InputError(
                f"The required regulator {regulator} has several rows: "
                f"{preview(genes[row] for row in rows[regulator])}. Name one of them."
            )
        if (matrix[rows[target], rows[regulator]] == FORBIDDEN).any():
            raise InputError(f"{regulator} → {target} is both required and forbidden. Choose one.")
        matrix[rows[target], rows[regulator]] = REQUIRED
    matrix[(matrix == 0) & ~courses.usable] = FORBIDDEN
    if regulators is not None:
        listed = np.isin(np.arange(len(genes)), [row for name in regulators for row in rows[name]])
        if not listed.any():
            raise InputError(
                f"None of the regulators ({preview(regulators)}) is among the genes "
                f"({preview(genes)}). Use the same kind of identifier for both."
            )
        matrix[(matrix == 0) & ~listed & ~np.eye(len(genes), dtype=bool)] = FORBIDDEN
    if crowded := courses.symbols((matrix == REQUIRED).sum(axis=1) > max_inputs):
        raise InputError(
            f"More than {max_inputs} regulators are required for: {crowded}. Raise "
            f"{flag('max_inputs')}."
        )
    unknown = preview(name for name, found in rows.items() if not found)
    warning = f"These regulators or forbidden edges name genes that are not analysed: {unknown}."
    return matrix, [warning] if unknown else []
