"""What a search for motifs returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from exprlab._data.result import Result
from exprlab._sequence.matrix import Matrix

LIKELY = 0.5
"""Above this, a motif is more likely than not."""


@dataclass(frozen=True)
class HeldOut:
    """How well motifs found in the training genes predict the test genes.

    ``r2`` is 1 − SSE / Σ(value − training mean)²; ``composition_r2`` is the same for GC share and
    length without motifs. ``predictions`` has ``gene``, ``value`` and ``predicted``.
    """

    r2: float
    composition_r2: float
    n_training: int
    predictions: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Motifs(Result):
    """Motifs and their sites. The details cover the likely ones, whose probability is over 0.5.

    Attributes
    ----------
    table
        A row per motif, the likeliest first. ``effect`` is the change in value per best site at
        the best distance or, for groups, the log2 ratio of mean scores inside and outside.
    matrices
        Each motif's weight matrix, by name.
    sites
        Each clear site. ``start`` and ``end`` count back from the gene, whose neighbour is −1.
    scores
        Every promoter's sum of sites, weighted by strength and position.
    targets
        The genes that have a site and that respond as the motif says, the best first.
    position_weights
        How much a site counts at each ``distance`` from the gene.
    activity
        Each motif's effect in each sample, on values centred by gene; None without a table.
    held_out
        The check on test genes; None for groups, or if there were too few genes to split.
    groups, enrichment
        For groups: each gene's ``group``, and each motif's frequency in each group.
    subject
        What was explained, in a few words.
    """

    command = "motifs"

    table: pd.DataFrame
    matrices: Mapping[str, Matrix]
    sites: pd.DataFrame
    scores: pd.DataFrame
    targets: pd.DataFrame
    position_weights: pd.DataFrame
    activity: pd.DataFrame | None = None
    held_out: HeldOut | None = None
    groups: pd.DataFrame | None = None
    enrichment: pd.DataFrame | None = None
    subject: str
    n_genes: int
    n_examined: int
    gc: float

    @property
    def likely(self) -> pd.DataFrame:
        """The rows of `table` whose probability is over 0.5."""
        return self.table[self.table["probability"] > LIKELY]

    def tables(self) -> dict[str, pd.DataFrame]:
        scores = self.scores.reset_index()
        tables = {
            "motifs": self.table,
            "sites": self.sites,
            "scores": self.data.gene_index.with_symbols(scores) if self.data else scores,
            "targets": self.targets,
            "position_weights": self.position_weights,
            "activity": self.activity,
            "held_out": self.held_out.predictions if self.held_out else None,
            "groups": self.groups,
            "enrichment": self.enrichment,
        }
        return {name: table for name, table in tables.items() if table is not None}

    def summary(self) -> dict[str, Any]:
        held_out = self.held_out
        return {
            "n_genes": self.n_genes,
            "n_motifs": len(self.likely),
            "n_candidates": self.n_examined,
            "held_out_r2": held_out.r2 if held_out else None,
            "composition_r2": held_out.composition_r2 if held_out else None,
            "n_test_genes": len(held_out.predictions) if held_out else 0,
        }

    def own_findings(self) -> list[str]:
        likely = self.likely
        count = {0: "No motif goes", 1: "1 motif goes"}.get(len(likely), f"{len(likely)} motifs go")
        lines = [f"{count} with {self.subject} (probability > {LIKELY}; {self.n_genes:,} genes)."]
        for row in likely.head(5).to_dict("records"):
            match = f" (like {row['known_match']})" if pd.notna(row["known_match"]) else ""
            if self.groups is not None:
                change = f"{2 ** row['effect']:.1f} times as frequent in {row['gene_set']}"
            elif row["regression_probability"] > LIKELY:
                change = f"{row['effect']:+.2f} per site"
            else:
                change = f"enriched in the {row['gene_set']} genes"
            lines.append(f"{row['consensus']}{match}: {change}.")
        if held_out := self.held_out:
            lines.append(
                f"Held-out R² is {held_out.r2:.3f} on {len(held_out.predictions):,} test genes; "
                f"GC share and length alone give {held_out.composition_r2:.3f}."
            )
        return lines
