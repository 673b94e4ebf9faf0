"""What every simulator returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._runtime.errors import flag, spelled_as_flags


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Simulation(Result):
    """Simulated data, with the truth beside it.

    Attributes
    ----------
    data
        The simulated table; written as ``expression.tsv``, with any sheet as ``samples.tsv``.
    truth
        What the analysis should find; written as ``truth.tsv``.
    extra_tables, extra_files
        Further tables by file stem, and text files by name.
    description
        What was simulated, in a sentence.
    try_it
        The command that analyses the files, from within their folder and without ``--out``.
    """

    command = "simulate"

    data: Expression
    truth: pd.DataFrame
    description: str
    try_it: str
    extra_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    extra_files: Mapping[str, str] = field(default_factory=dict)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"truth": self.truth, "expression": self.data.values.reset_index()}
        if len(self.data.samples.columns):
            tables["samples"] = self.data.samples.reset_index()
        return tables | dict(self.extra_tables)

    def summary(self) -> dict[str, Any]:
        n_genes, n_samples = self.data.values.shape
        return {"n_genes": n_genes, "n_samples": n_samples, "try_it": self.try_it}

    def own_findings(self) -> list[str]:
        with spelled_as_flags({}):  # A command line, even for a user of Python.
            step = f"{self.try_it} {flag('out', 'results')}"
        return [self.description, f"In that folder, try: {step}"]
