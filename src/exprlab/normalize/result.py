"""The result of normalization."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import LOW_COUNTS, OK
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.averages import column_medians


@dataclass(frozen=True)
class Snapshot:
    """Rows × samples at one stage, for diagnosis. Only log-ratios have ``intensities`` (A)."""

    values: Floats
    intensities: Floats | None = None

    def take(self, rows: Ints) -> "Snapshot":
        return Snapshot(
            self.values[rows], None if self.intensities is None else self.intensities[rows]
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Normalized(Result):
    """Normalized values, ready for any other analysis.

    Attributes
    ----------
    data
        The log2 values, a row for each row of the input; for two colours, log2 Cy5 / Cy3.
    expressed
        False for genes with too few counts to analyse.
    sample_findings
        Per sample: the library size and TMM factor of counts, or the number of failed spots.
    library_sizes
        For counts, the sizes that they were divided by.
    glog_offset
        For linear values with zeros or negatives, the offset of their generalized log.
    intensities
        For two colours, the mean log2 intensity of both channels, in the shape of the values.
    weights
        For scanner files, the weight of each value: 0 if its spot failed a filter.
    imputed
        The ``gene``, ``row`` (from 1) and ``sample`` of each value that was filled in.
    before, after
        The same rows at both ends: every spot of scanner files, or a spread of a table's genes.
    steps
        What was done, a sentence each.
    layout
        For scanner files that give it, the ``x``, ``y`` and ``tip`` of each spot on the slide.
    """

    command = "normalize"

    data: Expression
    expressed: Bools
    sample_findings: Mapping[str, Floats | Ints]
    imputed: pd.DataFrame
    before: Snapshot
    after: Snapshot
    steps: tuple[str, ...]
    library_sizes: Floats | None = None
    glog_offset: float = 0.0
    intensities: Floats | None = None
    weights: Floats | None = None
    layout: pd.DataFrame | None = None

    @cached_property
    def sample_table(self) -> pd.DataFrame:
        """Each sample's metadata and findings, with its centre and spread before and after."""
        sheet = self.data.samples.drop(columns="sample", errors="ignore")
        return sheet.assign(**self._sample_figures).reset_index()

    @cached_property
    def _sample_figures(self) -> dict[str, Floats | Ints]:
        found = dict(self.sample_findings)
        for stage, values in (("before", self.before.values), ("after", self.after.values)):
            found[f"median_{stage}"] = medians = column_medians(values)
            found[f"mad_{stage}"] = column_medians(np.abs(values - medians))
        return found

    def by_sample(self) -> list[pd.DataFrame]:
        return [self.sample_table[["sample", *self._sample_figures]]]

    def tables(self) -> dict[str, pd.DataFrame]:
        values = self.data.values
        empty = np.isnan(self.data.matrix).all(axis=1)
        status = np.select([~self.expressed, empty], [LOW_COUNTS, "no values"], OK)
        genes = self.data.genes.rename(columns={"gene": "input_gene", "status": "input_status"})
        tables = {
            "expression": values.reset_index(allow_duplicates=True),
            "samples": self.sample_table,
            "genes": genes.assign(status=status).reset_index(),
        }
        for name, matrix in (("intensities", self.intensities), ("weights", self.weights)):
            if matrix is not None:
                tables[name] = pd.DataFrame(matrix, values.index, values.columns).reset_index()
        return tables | ({"imputed": self.imputed} if len(self.imputed) else {})

    def summary(self) -> dict[str, Any]:
        n_genes, n_samples = self.data.values.shape
        methods = ("background", "within", "between", "impute")
        return {
            "n_genes": n_genes,
            "n_samples": n_samples,
            "n_expressed": int(self.expressed.sum()),
            "n_missing": int(np.isnan(self.data.matrix).sum()),
            "n_imputed": len(self.imputed),
            "n_failed_spots": 0 if self.weights is None else int((self.weights == 0).sum()),
        } | {name: self.provenance.parameters[name] for name in methods}

    def own_findings(self) -> list[str]:
        summary = self.summary()
        used = [
            f"{step} {summary[step]}"
            for step in ("background", "within")
            if self.weights is not None
        ]
        unit = "log2 values" if self.intensities is None else "log2 ratios of Cy5 to Cy3"
        lines = [
            f"{summary['n_genes']:,} rows × {summary['n_samples']:,} samples are now {unit} "
            f"({', '.join([*used, 'between ' + summary['between']])})."
        ]
        counts = {
            "genes have too few counts to analyse; genes.tsv marks them": (~self.expressed).sum(),
            "values have weight 0; weights.tsv marks them": summary["n_failed_spots"],
            "missing values were imputed; imputed.tsv lists them": summary["n_imputed"],
            "values are missing": summary["n_missing"],
        }
        return lines + [f"{count:,} {what}." for what, count in counts.items() if count]
