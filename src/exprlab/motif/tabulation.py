"""Score every promoter for the motifs found, fit their effects, and lay out the tables.

A motif is named by the known matrix that is most like it or, among near ties, by the one that fits
the data best. One that is likely only in a set of genes takes its direction from that set.
Activities are fitted to values that are centred by gene and series.
"""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.cells import as_text
from exprlab._data.expression import Expression
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import run_tasks
from exprlab._sequence.dna import Dna, decode
from exprlab._sequence.matrix import KnownMotifs, Matrix
from exprlab._sequence.sites import CLEAR, Sites, find_sites
from exprlab.motif.discovery import Discovery, Motif, count_examined
from exprlab.motif.matching import Matched
from exprlab.motif.promoter_set import adjusted
from exprlab.motif.result import LIKELY
from exprlab.motif.table import in_order

_Matches: TypeAlias = list[tuple[Matrix, float]]
_NEAR_TIE = 0.08
"""A convention: known matrices this close in similarity are told apart by the data instead."""
_SITE_COLUMNS = ["motif", "gene", "start", "end", "strand", "sequence", "strength"]


@dataclass(frozen=True, eq=False)
class Scored:
    """The motifs' names, their clear sites, and scores and site counts as promoters × motifs."""

    matched: Matched
    found: Discovery
    known: KnownMotifs
    table: pd.DataFrame
    sites: list[Sites]
    scores: Floats
    counts: Floats

    @property
    def n_likely(self) -> int:
        """The likely motifs come first."""
        return sum(motif.probability > LIKELY for motif in self.found.motifs)

    @property
    def covariates(self) -> Floats:
        return self.matched.promoters.covariates(self.found.weights)

    def targets(self, response: Floats, values: pd.Series) -> pd.DataFrame:
        """List carriers whose ``response`` (promoters × motifs) is positive, with their values."""
        merit = (self.scores * response)[:, : self.n_likely]
        motifs, genes = np.nonzero(((merit > 0) & (self.counts[:, : self.n_likely] > 0)).T)
        order = np.lexsort((-merit[genes, motifs].round(9), motifs))
        motifs, genes = motifs[order], genes[order]
        columns = {
            "motif": self.table["motif"].to_numpy()[motifs],
            "gene": self.matched.names[genes],
            values.name: values.to_numpy()[genes],
            "n_sites": self.counts[genes, motifs].astype(int),
            "score": self.scores[genes, motifs],
        }
        return self.matched.index.with_symbols(pd.DataFrame(columns))

    def fields(self, effects: dict[str, Floats], logs: Prepared | None) -> dict[str, Any]:
        """Return the parts of a result that do not depend on what was explained."""
        table, names = self.table.copy(), self.table["motif"]
        for place, (column, values) in enumerate(effects.items(), start=3):
            table.insert(place, column, values)
        table["n_genes"] = (self.counts > 0).sum(axis=0)
        likely = names[: self.n_likely].to_list()
        scores = pd.DataFrame(self.scores[:, : self.n_likely], self.matched.names, likely)
        weights = self.found.weights
        return {
            "table": table,
            "matrices": {
                name: replace(motif.candidate.matrix, name=name, n_sites=len(sites.genes))
                for name, motif, sites in zip(names, self.found.motifs, self.sites, strict=True)
            },
            "sites": self.matched.index.with_symbols(self._site_table()),
            "scores": scores,
            "position_weights": pd.DataFrame(
                {"distance": np.arange(len(weights)) + 1, "weight": weights}
            ),
            "activity": logs and _activities(logs.data, self.matched, scores, self.covariates),
            "data": logs and logs.data,
            "normalization": logs and logs.normalization,
            "n_examined": count_examined(self.known),
            "gc": float(self.matched.promoters.gc.mean()),
        }

    def _site_table(self) -> pd.DataFrame:
        dna, parts = self.matched.promoters.dna, []
        for i, sites in enumerate(self.sites[: self.n_likely]):
            width = len(self.found.motifs[i].candidate.matrix)
            starts = sites.positions - dna.stops[sites.genes]
            columns = (
                self.table["motif"][i],
                self.matched.names[sites.genes],
                starts,
                starts + width - 1,
                # A cell that begins with a sign would be guarded as a formula.
                np.where(sites.reverse, "reverse", "forward"),
                decode(dna.windows(sites.positions, sites.reverse, width)),
                sites.strengths,
            )
            parts.append(pd.DataFrame(dict(zip(_SITE_COLUMNS, columns, strict=True))))
        return pd.concat(parts or [pd.DataFrame(columns=_SITE_COLUMNS)], ignore_index=True)


def score(
    matched: Matched, found: Discovery, known: KnownMotifs, responses: list[Floats]
) -> Scored:
    """Find the motifs' sites in every promoter, and name each motif with its response's help."""
    dna = matched.promoters.dna
    matrices = [motif.candidate.matrix for motif in found.motifs]
    everything = run_tasks(find_sites, matrices, shared=(dna,), label="Scoring promoters")
    clear = [sites.take(sites.strengths >= CLEAR) for sites in everything]
    scores, counts = np.zeros((2, len(dna), len(matrices)))
    for i, sites in enumerate(everything):
        scores[:, i] = sites.scores(found.weights, len(dna))
        counts[:, i] = np.bincount(clear[i].genes, minlength=len(dna))
    pairs = list(zip(found.motifs, responses, strict=True))
    shared = (dna, found.weights, known)
    matches = run_tasks(_known_matches, pairs, shared=shared, label="Naming motifs")
    return Scored(matched, found, known, _motif_table(found.motifs, matches), clear, scores, counts)


def _known_matches(
    dna: Dna, weights: Floats, known: KnownMotifs, pair: tuple[Motif, Floats]
) -> _Matches:
    """Related factors have near-equal matrices; of those, the one that fits the data goes first."""
    motif, response = pair
    matches = known.matches(motif.candidate.matrix)
    close = [match for match in matches[:5] if match[1] >= matches[0][1] - _NEAR_TIE]
    if len(close) < 2 or motif.candidate.source == "known" or motif.probability <= LIKELY:
        return matches
    seen = np.isfinite(response)

    def fit(match: tuple[Matrix, float]) -> float:
        scores = find_sites(dna, match[0]).scores(weights, len(dna))[seen]
        return float(abs((scores - scores.mean()) @ response[seen]) / max(scores.std(), 1e-9))

    best = max(close, key=fit)
    return [best, *(match for match in matches if match is not best)]


def _motif_table(motifs: list[Motif], all_matches: list[_Matches]) -> pd.DataFrame:
    rows, taken = [], {"gene"}
    for motif, matches in zip(motifs, all_matches, strict=True):
        matrix, hit = motif.candidate.matrix, motif.enriched
        best, correlation = matches[0] if matches else (None, np.nan)
        stem = name = "_".join(best.name.split()) if best else matrix.consensus
        for copy in range(2, len(motifs) + 2):
            name = f"{stem}_{copy}" if name in taken else name
        taken.add(name)
        gene_set = None
        if hit is not None:
            is_group = np.isnan(motif.in_regression)
            gene_set = hit.ranking.label if is_group else f"{hit.ranking.label} {hit.size}"
        rows.append(
            (
                *(name, matrix.consensus, motif.probability),
                *(best.name if best else None, (best.identifier or None) if best else None),
                *(correlation, ", ".join(other.name for other, _ in matches[1:5]) or None),
                *(motif.in_regression, motif.in_set, gene_set, motif.candidate.source),
                ", ".join(motif.variants) or None,
            )
        )
    columns = ["motif", "consensus", "probability", "known_match", "known_id"]
    columns += ["known_correlation", "other_matches"]
    columns += ["regression_probability", "set_probability", "gene_set", "source", "variants"]
    return pd.DataFrame(rows, columns=columns).astype({"probability": float})


def fit_effects(scores: Floats, covariates: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return each score's effect and standard error, from the genes that have a value."""
    seen = np.isfinite(values)
    freedom = seen.sum() - scores.shape[1] - covariates.shape[1]
    if freedom < 10:
        return np.full(scores.shape[1], np.nan), np.full(scores.shape[1], np.nan)
    left = adjusted(np.column_stack([scores, values])[seen], covariates[seen])
    design, response = left[:, :-1], left[:, -1]
    inverse = np.linalg.pinv(design.T @ design, rtol=1e-10)
    effects = inverse @ (response @ design)
    variance = ((response - design @ effects) ** 2).sum() / freedom
    absent = ~scores[seen].any(axis=0)
    errors = np.sqrt(variance * np.maximum(inverse.diagonal(), 0))
    return np.where(absent, np.nan, effects), np.where(absent, np.nan, errors)


def _activities(
    data: Expression, matched: Matched, scores: pd.DataFrame, covariates: Floats
) -> pd.DataFrame | None:
    """Regress each sample's log2 values, centred by gene and series, on all motifs' scores."""
    if data.values.shape[1] < 2 or scores.shape[1] == 0:
        return None
    data = in_order(data)
    values = matched.by_promoter(data.values)
    courses = as_text(data.samples["series"]) if "series" in data.samples else None
    if courses is None or courses.value_counts().min() < 2 or courses.isna().any():
        courses = pd.Series("", values.columns)
    centred = (values.T - values.T.groupby(courses).transform("mean")).T.to_numpy()
    fits = np.array([fit_effects(scores.to_numpy(), covariates, column) for column in centred.T])
    sheet = data.samples[[name for name in ("series", "time") if name in data.samples]]
    table = pd.DataFrame({"motif": scores.columns}).merge(sheet.reset_index(), how="cross")
    return table.assign(activity=fits[:, 0].T.ravel(), standard_error=fits[:, 1].T.ravel())
