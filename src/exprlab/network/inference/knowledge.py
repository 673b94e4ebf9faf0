"""What the user knows of the edges beforehand: constraints, and prior probabilities."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.cells import as_text
from exprlab._runtime.arrays import Float32s, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.bestfit.shortlists import Shortlists
from exprlab.network.inference.courses import Courses, rows_by_name
from exprlab.network.inference.options import Edges, InferOptions

MAX_PAIRS = 60_000_000
"""Of a regulator and a target: enough for 30,000 genes and 2,000 factors."""
_LEAST_DOUBT = 1e-3
"""A prior is soft: 1 means odds of 1,000, and 0 a thousandth of the usual odds."""


@dataclass(frozen=True, eq=False)
class Constraints:
    """Which edges are ``REQUIRED``, ``FORBIDDEN`` or, as 0, open.

    Attributes
    ----------
    regulators
        The genes that may regulate others.
    matrix
        Genes × those regulators.
    own
        For each gene, the edge from itself.
    active
        The genes that can be analysed, or have a required edge. The others must not change their
        priors or random draws, and are left out of rankings and controls.
    """

    regulators: Ints
    matrix: NDArray[np.int8]
    own: NDArray[np.int8]
    active: Ints

    @property
    def places(self) -> Ints:
        """The positions of the regulators among the active genes."""
        return np.searchsorted(self.active, self.regulators)

    def square(self) -> NDArray[np.int8]:
        """Return genes × genes."""
        matrix = np.full((len(self.own),) * 2, FORBIDDEN, np.int8)
        matrix[:, self.regulators] = self.matrix
        np.fill_diagonal(matrix, self.own)
        return matrix

    def shortlists(self, merit: Float32s, size: int) -> Shortlists:
        """Give each gene itself, and its best regulators of those with any ``merit``.

        That is an array of active genes × regulators.
        """
        genes = [np.array([target]) for target in range(len(self.own))]
        constraints = list(self.own[:, None])
        for target, row in zip(self.active, merit, strict=True):
            best = np.flatnonzero((row > 0) & (self.regulators != target))
            best = best[np.lexsort((-row[best], self.matrix[target, best] != REQUIRED))[:size]]
            genes[target] = np.r_[target, self.regulators[best]]
            constraints[target] = np.r_[constraints[target], self.matrix[target, best]]
        return Shortlists(genes, constraints)


def prior_log_odds(
    courses: Courses, constraints: Constraints, prior: pd.DataFrame | None
) -> tuple[Float32s, list[str]]:
    """Return the log odds of each edge, as active genes × regulators, and any warnings.

    An edge that ``prior`` does not list has odds of 1 to the number of its target's candidates.
    Forbidden edges, and those from a gene to itself, have -inf.
    """
    active, regulators = constraints.active, constraints.regulators
    allowed = (constraints.matrix[active] != FORBIDDEN) & (active[:, None] != regulators)
    counts = allowed.sum(axis=1) + (constraints.own[active] != FORBIDDEN)
    usual = -np.log(np.maximum(counts, 2)).astype(np.float32)
    odds = np.where(allowed, usual[:, None], np.float32(-np.inf))
    if prior is None:
        return odds, []
    table = _with_columns(prior, "regulator", "target", "probability")
    table = table.assign(regulator=as_text(table["regulator"]), target=as_text(table["target"]))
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
    best = best[best["target"].isin(active) & best["regulator"].isin(regulators)]
    places = active.searchsorted(best["target"]), regulators.searchsorted(best["regulator"])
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


def constraints_of(courses: Courses, options: InferOptions) -> tuple[Constraints, list[str]]:
    """Gather the list of regulators and the required and forbidden edges, with any warnings."""
    genes, listed, max_inputs = courses.genes, options.regulators, options.max_inputs
    required, forbidden = edge_pairs(options.required), edge_pairs(options.forbidden)
    names = {*(listed or ()), *(name for pair in required + forbidden for name in pair)}
    rows = rows_by_name(courses.gene_index, names)
    if absent := sorted({name for pair in required for name in pair if not rows[name]}):
        raise InputError(f"Required edges name genes that are not analysed: {preview(absent)}.")
    free = np.flatnonzero(courses.usable)
    if listed is not None:
        if not (found := [row for name in listed for row in rows[name]]):
            raise InputError(
                f"None of the regulators ({preview(listed)}) is among the genes "
                f"({preview(genes)}). Use the same kind of identifier for both."
            )
        free = np.intersect1d(free, found)
    regulators = np.union1d(free, [row for name, _ in required for row in rows[name]]).astype(int)
    if courses.usable.sum() * len(regulators) > MAX_PAIRS:
        raise InputError(
            f"Up to {MAX_PAIRS:,} pairs can be ranked, not {courses.usable.sum():,} genes × "
            f"{len(regulators):,} regulators. List the transcription factors with "
            f"{flag('regulators')}, or choose {flag('genes')}."
        )
    columns = {row: column for column, row in enumerate(regulators.tolist())}
    matrix = np.zeros((len(genes), len(regulators)), np.int8)
    own = np.zeros(len(genes), np.int8)
    for regulator, target in forbidden:
        among = [columns[row] for row in rows[regulator] if row in columns]
        matrix[np.ix_(rows[target], among)] = FORBIDDEN
        own[[row for row in rows[target] if row in rows[regulator]]] = FORBIDDEN
    for regulator, target in required:
        if len(rows[regulator]) > 1:
            raise InputError(
                f"The required regulator {regulator} has several rows: "
                f"{preview(genes[row] for row in rows[regulator])}. Name one of them."
            )
        if (matrix[rows[target], columns[rows[regulator][0]]] == FORBIDDEN).any():
            raise InputError(f"{regulator} → {target} is both required and forbidden. Choose one.")
        matrix[rows[target], columns[rows[regulator][0]]] = REQUIRED
    own[regulators] = matrix[regulators, np.arange(len(regulators))]
    own[(own == 0) & ~courses.usable] = FORBIDDEN
    matrix[(matrix == 0) & ~np.isin(regulators, free)] = FORBIDDEN
    if crowded := courses.symbols((matrix == REQUIRED).sum(axis=1) > max_inputs):
        raise InputError(
            f"More than {max_inputs} regulators are required for: {crowded}. Raise "
            f"{flag('max_inputs')}."
        )
    unknown = preview(name for name, found in rows.items() if not found)
    warning = f"These regulators or forbidden edges name genes that are not analysed: {unknown}."
    active = np.union1d(
        np.flatnonzero(courses.usable | (matrix == REQUIRED).any(axis=1)), regulators
    )
    return Constraints(regulators, matrix, own, active), [warning] if unknown else []
