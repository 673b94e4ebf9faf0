"""The result of comparing rhythms between conditions."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import preview
from exprlab._stats.period import Period
from exprlab.rhythm.result import Q_LIMIT

CHANGES = ("gain", "loss", "altered", "same", "arrhythmic")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RhythmChanges(Result):
    """How each gene's rhythm differs between conditions.

    Attributes
    ----------
    table
        A row per gene, best first. Its index is the gene's row in ``data``.
    data
        The log2 values that were tested, with samples in order of time.
    conditions, labels
        The conditions' names, the baseline first, and each sample's place among them.
    adjusted
        The values less the effects of subjects and covariates, for plots.
    weighted
        Whether the values were counts, and so had precision weights.
    """

    command, view = "rhythm", "compare"

    data: Expression
    table: pd.DataFrame
    conditions: list[str]
    labels: Ints
    period: Period
    adjusted: Floats
    weighted: bool

    @property
    def changed(self) -> pd.DataFrame:
        """The rows with q < 0.05, best first."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    @property
    def counts(self) -> dict[str, int]:
        """The number of genes in each class."""
        return {change: int((self.table["change"] == change).sum()) for change in CHANGES}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"compare": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "period": self.period.low,
            "period_source": self.period.source,
            "time_unit": self.data.time_unit,
            "conditions": self.conditions,
            "baseline": self.conditions[0],
            "n_genes": len(self.table),
            "n_tested": int((self.table["status"] == OK).sum()),
            "n_changed": len(self.changed),
            "changes": self.counts,
        }

    def own_findings(self) -> list[str]:
        counts, changed, tested = self.counts, self.changed, self.summary()["n_tested"]
        estimated = " (estimated)" * (self.period.source == "estimated")
        findings = [
            f"At a period of {self.period.describe(self.data.time_unit)}{estimated}, the rhythms "
            f"of {len(changed):,} of {tested:,} tested genes differ between "
            f"{preview(self.conditions[1:])} and {self.conditions[0]} at q < {Q_LIMIT}."
        ]
        if len(changed):
            findings.append(
                f"Compared with {self.conditions[0]}, {counts['gain']:,} gain a rhythm, "
                f"{counts['loss']:,} lose it, and {counts['altered']:,} alter its amplitude or "
                f"peak time. The clearest are {preview(changed['gene'].head(6))}."
            )
        findings.append(
            f"{counts['same']:,} are rhythmic with no evidence of a change, and "
            f"{counts['arrhythmic']:,} show no rhythm."
        )
        return findings
