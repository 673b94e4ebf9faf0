"""The result of the analysis of a time course."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK, describe_status
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import preview
from exprlab._stats.pattern import CHANGE_LIMIT
from exprlab.timecourse.curves import Curves

Q_LIMIT = 0.05
"""The conventional false discovery rate."""
_NAMED = 6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TimeCourse(Result):
    """The genes that change over time, and that differ between conditions over time.

    Attributes
    ----------
    table
        A row per gene, the clearest change first. Its index is the gene's row in ``data``.
    data
        The log2 values that were tested, with samples in order of time.
    curves
        The fitted ``values``, genes × cells, with each cell's ``times`` and ``labels``.
    conditions, labels
        The conditions' names, the baseline first, or none; and each sample's place among them.
    n_terms
        The degrees of freedom of each curve.
    gene_sets, motifs, regulators, cluster_regulators
        What `exprlab.study.find_responses` found behind the clusters.
    cluster_targets
        For each row of ``cluster_regulators``, the factor's probable targets in that cluster.
    notes
        Findings that a chain of analyses added.
    """

    command = "timecourse"

    data: Expression
    table: pd.DataFrame
    curves: Curves
    conditions: list[str]
    labels: Ints
    n_terms: int
    gene_sets: Result | None = None
    motifs: Result | None = None
    regulators: Result | None = None
    cluster_regulators: pd.DataFrame | None = None
    cluster_targets: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def changing(self) -> pd.DataFrame:
        """The rows with q < 0.05 for a change over time, best first."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    @property
    def responds(self) -> bool:
        """Whether any gene changes clearly enough to call the whole course a response."""
        return bool((self.table["q_value"] < CHANGE_LIMIT).any())

    @property
    def differing(self) -> pd.DataFrame:
        """The rows with q < 0.05 for a difference between the conditions, best first."""
        if not self.conditions:
            return self.table[:0]
        found = self.table[self.table["q_difference"] < Q_LIMIT]
        return found.sort_values("p_difference", kind="stable")

    @cached_property
    def shapes(self) -> Floats:
        """Clusters × cells: the mean change of each cluster's genes from each condition's start."""
        members = self.table.groupby("cluster").groups.values()
        means = [np.nan_to_num(self.curves.changes(np.sort(rows))).mean(axis=0) for rows in members]
        return np.reshape(means, (len(means), len(self.curves.times)))

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row per cluster: its size, the landmarks of its mean curve, and its clearest genes."""
        genes = self.table.dropna(subset="cluster")
        names = self.data.gene_index.symbols[genes.index].groupby(genes["cluster"])
        mean = replace(self.curves, values=self.shapes, noise=np.zeros(len(self.shapes)))
        described = mean.describe(np.ones(len(self.shapes), dtype=bool), self.conditions)
        kept = ("log2_fold_change", "onset_time", "peak_time", "condition")
        columns = {
            "cluster": np.arange(1, len(self.shapes) + 1),
            "n_genes": names.size().to_numpy(),
            **{name: described[name] for name in kept if name in described},
            "genes": [", ".join(own[:_NAMED]) for _, own in names],
        }
        return pd.DataFrame(columns)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"timecourse": self.table, "clusters": self.clusters}
        if self.cluster_regulators is not None:
            tables["cluster_regulators"] = self.cluster_regulators
        return tables | (self.gene_sets.tables() if self.gene_sets else {})

    def stages(self) -> dict[str, Result]:
        further = {"motifs": self.motifs, "regulators": self.regulators}
        return {name: result for name, result in further.items() if result}

    def summary(self) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "time_unit": self.data.time_unit,
            "n_genes": len(self.table),
            "n_tested": int((self.table["status"] == OK).sum()),
            "n_changing": len(self.changing),
            "n_clusters": self.table["cluster"].nunique(),
        }
        if self.conditions:
            figures |= {
                "conditions": self.conditions,
                "baseline": self.conditions[0],
                "n_differing": len(self.differing),
                "n_interacting": int((self.table["q_interaction"] < Q_LIMIT).sum()),
            }
        further = {"gene_sets": self.gene_sets} | self.stages()
        return figures | {name: result.summary() for name, result in further.items() if result}

    def own_findings(self) -> list[str]:
        findings = [self._change_finding(), *self._difference_finding(), *self._timing_finding()]
        findings += self.notes
        for result, count in ((self.gene_sets, 1), (self.motifs, 2), (self.regulators, 1)):
            findings += result.own_findings()[:count] if result else []
        if reasons := describe_status(self.table["status"]):
            findings.append(f"Not tested: {reasons}.")
        return findings

    @property
    def _unit(self) -> str:
        return f" {self.data.time_unit}" if self.data.time_unit else ""

    def _names(self, rows: pd.DataFrame) -> str:
        return preview(list(dict.fromkeys(self.data.gene_index.symbols[rows.index]))[:_NAMED], 6)

    def _change_finding(self) -> str:
        changing, tested = self.changing, self.summary()["n_tested"]
        where = " in some condition" * bool(self.conditions)
        line = f"of {tested:,} tested genes change over time{where} at q < {Q_LIMIT}"
        if changing.empty:
            return f"None {line}."
        rising = int((changing["log2_fold_change"] > 0).sum())
        return (
            f"{len(changing):,} {line}. From the first time ({self.curves.times.min():g}"
            f"{self._unit}), {rising:,} mainly rise and {len(changing) - rising:,} fall. The "
            f"clearest are {self._names(changing)}."
        )

    def _difference_finding(self) -> list[str]:
        if not self.conditions:
            return []
        between = f"between {preview(self.conditions[1:])} and {self.conditions[0]}"
        if self.differing.empty:
            return [f"No gene's course differs {between} at q < {Q_LIMIT}."]
        n_shaped = (self.differing["q_interaction"] < Q_LIMIT).sum()
        shaped = f"{n_shaped:,}" if n_shaped else "none"
        return [
            f"The course differs {between} for {len(self.differing):,} of the genes; for {shaped} "
            "of them it is clear that the response itself differs, and not only the level. The "
            f"clearest are {self._names(self.differing)}."
        ]

    def _timing_finding(self) -> list[str]:
        if self.clusters.empty:
            return []
        unit, largest = self._unit, self.clusters.nlargest(3, "n_genes").to_dict("records")
        told = [
            f"{row['n_genes']:,} {'rise' if row['log2_fold_change'] > 0 else 'fall'} (half way at "
            f"{_rounded(row['onset_time']):g}{unit}, furthest at {row['peak_time']:g}{unit})"
            for row in largest
        ]
        if len(self.clusters) == 1:
            return [f"The changing genes share one shape: {told[0]}."]
        which = "; in the largest," if len(self.clusters) > len(told) else ":"
        return [f"Their shapes form {len(self.clusters)} clusters{which} {', '.join(told)}."]


def _rounded(time: float) -> float:
    return float(f"{time:.3g}")
