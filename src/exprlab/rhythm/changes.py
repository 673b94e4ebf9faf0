"""The result of a comparison of rhythms."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, preview
from exprlab._stats.period import Period
from exprlab.rhythm.classes import CHANGES
from exprlab.rhythm.result import Q_LIMIT, Rhythms

_MAX_TOLD = 4
"""The comparisons that get a finding each."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RhythmChanges(Result):
    """How each gene's rhythm differs between conditions.

    Attributes
    ----------
    table
        A row per gene and comparison with the baseline, best first. Its index is the gene's row
        in ``data``.
    overall
        A row per gene, with the test over all conditions and each one's figures. With three or
        more conditions, it says which have a rhythm, and which share one. With two it is
        ``table``.
    data
        The log2 values that were tested, with samples in order of time.
    conditions, labels
        The conditions' names, the baseline first, and each sample's place among them.
    adjusted
        The values less the effects of subjects and covariates, for plots.
    weighted
        Whether the values were counts, and so had precision weights.
    terms
        The columns of the sample sheet that were allowed for.
    detect
        Runs the default rhythm test on the condition of a given name.
    gene_sets
        The tests of gene sets, if any were given. Its ``table`` is ``compare_gene_sets.tsv``.
    """

    command = "rhythm"

    data: Expression
    table: pd.DataFrame
    overall: pd.DataFrame
    conditions: list[str]
    labels: Ints
    period: Period
    adjusted: Floats
    weighted: bool
    terms: list[str]
    detect: Callable[[str], Rhythms]
    gene_sets: Result | None = None

    @property
    def changed(self) -> pd.DataFrame:
        """The rows with q < 0.05, best first."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows in each class."""
        return count_classes(self.table)

    def by_comparison(self) -> dict[str, pd.DataFrame]:
        """Return the rows of each condition other than the baseline."""
        if len(self.conditions) == 2:
            return {self.conditions[1]: self.table}
        parts = dict(list(self.table.groupby("condition")))
        return {name: parts[name] for name in self.conditions[1:]}

    @property
    def rhythms(self) -> dict[str, Rhythms]:
        """What `detect` finds in each condition alone. The tests run when first asked for."""
        return {name: each for name, each in self._alone.items() if isinstance(each, Rhythms)}

    @property
    def refused(self) -> dict[str, str]:
        """Why a condition could not be tested alone, by name."""
        return {name: each for name, each in self._alone.items() if isinstance(each, str)}

    @cached_property
    def _alone(self) -> dict[str, Rhythms | str]:
        found: dict[str, Rhythms | str] = {}
        for name in self.conditions:
            try:
                found[name] = self.detect(name)
            except InputError as error:
                found[name] = str(error)
        return found

    @property
    def stems(self) -> dict[str, str]:
        """The file stem of each condition's rhythm table. Names that would clash are numbered."""
        safe = [re.sub(r"[^\w+-]", "_", name)[:50] for name in self.conditions]
        if len({name.casefold() for name in safe}) < len(safe):
            safe = [f"{place}_{name}" for place, name in enumerate(safe, start=1)]
        return {name: f"rhythm_{stem}" for name, stem in zip(self.conditions, safe, strict=True)}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "compare": self.table,
            **({"compare_overall": self.overall} if len(self.conditions) > 2 else {}),
            **(self.gene_sets.tables() if self.gene_sets else {}),
            **{self.stems[name]: each.table for name, each in self.rhythms.items()},
        }

    def summary(self) -> dict[str, Any]:
        return {
            "period": self.period.low,
            "period_source": self.period.source,
            "time_unit": self.data.time_unit,
            "conditions": self.conditions,
            "baseline": self.conditions[0],
            "n_genes": len(self.overall),
            "n_tested": self._n_tested,
            "n_changed": self.changed.index.nunique(),
            "changes": self.counts,
            "comparisons": {name: count_classes(t) for name, t in self.by_comparison().items()},
            "n_rhythmic": {name: len(each.rhythmic) for name, each in self.rhythms.items()},
            "not_tested_alone": self.refused,
        } | (self.gene_sets.summary() if self.gene_sets else {})

    @property
    def _n_tested(self) -> int:
        return self.table.index[self.table["status"] == OK].nunique()

    def own_findings(self) -> list[str]:
        baseline, *others = self.conditions
        estimated = " (estimated)" if self.period.source == "estimated" else ""
        findings = [
            f"At a period of {self.period.describe(self.data.time_unit)}{estimated}, the rhythms "
            f"of {self.changed.index.nunique():,} of {self._n_tested:,} tested genes differ "
            f"between {preview(others)} and {baseline} at q < {Q_LIMIT}."
        ]
        for name, part in list(self.by_comparison().items())[:_MAX_TOLD]:
            counts, changed = count_classes(part), part.index[part["q_value"] < Q_LIMIT]
            text = f"In {name}, compared with {baseline}, "
            if len(changed):
                text += (
                    f"{counts['gain']:,} gain a rhythm, {counts['loss']:,} lose it, and "
                    f"{counts['altered']:,} alter its amplitude or peak time. The clearest are "
                    f"{preview(self.data.gene_index.symbols[changed[:6]])}. Of the rest, "
                )
            findings.append(
                f"{text}{counts['same']:,} are shown to keep their rhythm, "
                f"{counts['arrhythmic']:,} show none, and for {counts['undecided']:,} the data "
                "cannot tell."
            )
        if len(others) > 1 and len(shared := self.overall["shared_by"].value_counts().head(3)):
            listed = [f"{names} ({count:,})" for names, count in shared.items()]
            findings.append(f"Rhythms are most often shared by {'; '.join(listed)}.")
        return findings + (self.gene_sets.own_findings() if self.gene_sets else [])


def count_classes(table: pd.DataFrame) -> dict[str, int]:
    """Count the rows of a comparison in each class."""
    counts = table["change"].value_counts()
    return {change: int(counts.get(change, 0)) for change in CHANGES}
