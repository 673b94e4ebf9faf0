"""What was understood of a table, and how good its samples are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._prepare.pipeline import described
from exprlab._prepare.quality import Quality, assess


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inspection(Result):
    """A table as it was read. `summary` is what ``exprlab inspect --json`` prints."""

    command = "inspect"

    data: Expression

    @cached_property
    def quality(self) -> Quality:
        """The distribution of each sample, and how samples resemble each other."""
        return assess(self.data)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "quality": self.quality.samples.reset_index(),
            "samples": self._sheet().dropna(axis="columns", how="all"),
        }

    def by_sample(self) -> list[pd.DataFrame]:
        return [self.tables()["quality"]]

    def summary(self) -> dict[str, Any]:
        data = self.data
        sheet = self._sheet().astype(object)
        return {
            "format": data.format,
            "n_genes": len(data.values),
            "n_samples": len(data.samples),
            "n_missing": int(np.isnan(data.matrix).sum()),
            "n_duplicated_ids": int(data.values.index.duplicated().sum()),
            "scale": data.scale,
            "scale_declared": data.scale_declared,
            "time_unit": data.time_unit,
            "annotation": list(data.genes.columns),
            "design": self.provenance.design_record(),
            "steps": list(self.provenance.steps),
            "warnings": list(self.provenance.warnings),
            "samples": sheet.where(sheet.notna(), None).to_dict("records"),
        }

    def own_findings(self) -> list[str]:
        table = self.quality.samples
        n_genes, n_samples = self.data.values.shape
        scale = "of unknown scale" if self.data.scale == "unknown" else self.data.scale
        samples = "one sample" if n_samples == 1 else f"{n_samples:,} samples"
        found = [f"The table has {n_genes:,} genes and {samples}; values are {scale}."]
        if (missing := table["missing"]).any():
            found.append(
                f"{100 * missing.mean():.2g}% of values are missing; the most, "
                f"{100 * missing.max():.3g}%, in {missing.idxmax()}."
            )
        return found

    def _sheet(self) -> pd.DataFrame:
        sheet = self.data.samples.rename(columns={"sample": "sample_label"})
        others = [name for name in sheet if name != "time"]
        return sheet.reindex(columns=["time", *others]).reset_index()


def inspect(data: ExpressionLike, *, group: str | None = None) -> Inspection:
    """Describe a table and the quality of its samples, for `exprlab.report.write`.

    An outlying sample is one whose distance to its near neighbours, over all genes, is more
    than 1.75 times the median such distance and 4 robust deviations above it. In R,
    ``arrayQualityMetrics`` does similar work. The columns of the sample sheet get the roles that
    an analysis would give them: of the ``group``, if one is named, or else of the times.

    >>> inspect(pd.DataFrame({"a": [0, 7], "b": [3, None]})).summary()["n_missing"]
    1
    """
    table = as_expression(data)
    record = described(table, group)
    return Inspection(data=replace(table, provenance=record), provenance=record)
