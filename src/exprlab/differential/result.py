"""The result of a comparison of groups."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import describe_status
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.gene_tests import LinearModel

FDR = 0.05
"""The conventional false discovery rate. It sets the summaries, and no gene's statistics."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Differences(Result):
    """Moderated tests of each gene.

    Attributes
    ----------
    table
        For each comparison in turn, a row per gene in the order of the input: ``gene``,
        ``log2_fold_change``, ``t``, ``p_value``, ``q_value``, ``status``, ``comparison``, the
        95% interval ``lower`` and ``upper``, ``mean_expression``, ``df`` and any annotation.
        With hidden factors, ``p_value`` also draws on ``adjusted_log2_fold_change`` and
        ``adjusted_t``, which allow for them.
    overall
        The F test that all comparisons are zero, a row per gene. With one comparison, F is t².
        With gaps or weights, ``f_limma`` is limma's approximation to ``f``.
    variances
        Per gene: ``residual_sd``, its ``df``, and the ``prior_sd`` that it was shrunk towards.
    prior_df
        The weight of the prior, in degrees of freedom.
    correlation
        Between samples of one subject, if subjects were sampled repeatedly.
    count_trend
        For counts, the mean–variance trend behind the weights: ``log_count``, ``root_sd``,
        ``trend``. Otherwise empty.
    labels
        Each sample's group or, for a slope, its quantity.
    data, shifts
        The normalized log2 values, and genes × comparisons of what was taken from their fold
        changes so that unchanged genes lie at zero.
    model
        The model matrix (``design``), the ``contrasts``, and any ``weights`` and ``subjects``.
    n_hidden_factors, trended
        The factors that the test found, and whether the prior variance followed the level.
    gene_sets
        The tests of gene sets, if any were given. Its ``table`` is ``gene_sets.tsv``.
    """

    command = "diff"

    data: Expression
    table: pd.DataFrame
    overall: pd.DataFrame
    variances: pd.DataFrame
    prior_df: float
    correlation: float | None
    count_trend: pd.DataFrame
    labels: pd.Series
    model: LinearModel
    shifts: Floats
    n_hidden_factors: int
    trended: bool
    gene_sets: Result | None = None

    def by_comparison(self) -> dict[str, pd.DataFrame]:
        """Return each comparison's part of the table, indexed by the gene's position."""
        parts = self.table.groupby("comparison", sort=False)
        return {str(name): part.reset_index(drop=True) for name, part in parts}

    def tables(self) -> dict[str, pd.DataFrame]:
        several = len(self.table) > len(self.overall)
        sets = self.gene_sets.tables() if self.gene_sets else {}
        return {"diff": self.table} | ({"overall": self.overall} if several else {}) | sets

    def summary(self) -> dict[str, Any]:
        comparisons = {name: _counts(part) for name, part in self.by_comparison().items()}
        return {
            "n_genes": len(self.overall),
            "n_samples": len(self.labels),
            "n_tested": int(self.overall["p_value"].notna().sum()),
            "n_significant": int((self.overall["q_value"] < FDR).sum()),
            "prior_df": self.prior_df,
            "correlation": self.correlation,
            "n_hidden_factors": self.n_hidden_factors,
            "comparisons": comparisons,
        } | (self.gene_sets.summary() if self.gene_sets else {})

    def own_findings(self) -> list[str]:
        parts = self.by_comparison()
        labels = self.data.gene_index.symbols
        lines = [
            _finding(name, part.assign(gene=labels)) for name, part in list(parts.items())[:10]
        ]
        if len(parts) > 1:
            n = self.summary()["n_significant"]
            lines.append(f"Over all {len(parts)} comparisons (F test), {n:,} genes differ.")
        lines += self.gene_sets.own_findings() if self.gene_sets else []
        if reasons := describe_status(self.overall["status"]):
            lines.append(f"Genes not tested: {reasons}.")
        return lines


def _counts(part: pd.DataFrame) -> dict[str, int]:
    changes = part.loc[part["q_value"] < FDR, "log2_fold_change"]
    return {"n_up": int((changes > 0).sum()), "n_down": int((changes < 0).sum())}


def _finding(name: str, part: pd.DataFrame) -> str:
    up, down = _counts(part).values()
    line = f"{name}: {up + down:,} of {part['p_value'].count():,} genes differ at q < {FDR}"
    if up + down == 0:
        return f"{line}."
    best = part[part["q_value"] < FDR].nsmallest(100, "p_value")["gene"].unique()[:5]
    return f"{line} ({up:,} up, {down:,} down). Strongest: {preview(name[:30] for name in best)}."
