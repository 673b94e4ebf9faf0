"""What the user knows of the edges beforehand: constraints, and prior probabilities."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.courses import Courses, rows_by_name
from exprlab.network.inference.options import Edges, InferOptions

_LEAST_DOUBT = 1e-3
"""A prior is soft: 1 means odds of 1,000, and 0 a thousandth of the usual odds."""


def prior_log_odds(
    courses: Courses, allowed: Bools, prior: pd.DataFrame | None
) -> tuple[Floats, list[str]]:
    """Return the log odds of each edge, as targets × regulators, and any warnings.

    An edge that ``prior`` does not list has odds of 1 to the number of its target's candidates.
    """
    usual = -np.log(np.maximum(allowed.sum(axis=1, keepdims=True), 2))
    odds = np.where(allowed, usual, -np.inf)
    if prior is None:
        return odds, []
    table = _with_columns(prior, "regulator", "target", "probability")
    table = table.astype({"regulator": str, "target": str})
    table["probability"] = pd.to_numeric(table["probability"], errors="coerce")
    if len(bad := table[~table["probability"].between(0, 1)]):
        raise InputError(
            f"The probabilities in {flag('prior')} must be numbers from 0 to 1. Check: "
            f"{preview(bad['regulator'] + ' → ' + bad['target'])}."
        )
    rows = rows_by_name(courses.gene_index, {*table["regulator"], *table["target"]})
    for end in ("regulator", "target"):
        table = table.assign(**{end: table[end].map(rows)}).explode(end).dropna(subset=end)
    if len(prior) and table.empty:
        raise InputError(
            f"No edge of {flag('prior')} joins two of the genes. It names {preview(rows)}, and the "
            f"table has {preview(courses.genes)}. Use the same kind of identifier for both."
        )
    best = table.groupby(["target", "regulator"], as_index=False)[["probability"]].max()
    places = best["target"].to_numpy(int), best["regulator"].to_numpy(int)
    chances = best["probability"].to_numpy(float)
    given = np.log(np.maximum(chances, 1e-300) / np.maximum(1 - chances, _LEAST_DOUBT))
    given = np.maximum(given, odds[places] + np.log(_LEAST_DOUBT))
    odds[places] = np.where(allowed[places], given, -np.inf)
    unknown = preview(name for name, found in rows.items() if not found)
    return odds, [f"The prior names genes that are not analysed: {unknown}."] if unknown else []


def _with_columns(edges: pd.DataFrame, *columns: str) -> pd.DataFrame:
    table = edges.rename(columns=lambda name: str(name).strip().casefold())
    if not set(columns) <= set(table.columns):
        *first, last = map(repr, columns)
        raise InputError(
            f"A table of edges needs the columns {', '.join(first)} and {last}, but has: "
            f"{preview(edges.columns)}."
        )
    return table[list(columns)]


def edge_pairs(edges: Edges) -> list[tuple[str, str]]:
    """Return (regulator, target) pairs, in sorted order."""
    if isinstance(edges, pd.DataFrame):
        edges = list(_with_columns(edges, "regulator", "target").itertuples(index=False))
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
