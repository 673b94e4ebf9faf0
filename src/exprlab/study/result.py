"""The result of a whole study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result


@dataclass(frozen=True)
class Stage:
    """How a stage is presented: its title, its folder, and how many findings lead the report."""

    title: str
    folder: str
    headlines: int = 1


STAGES = {
    "normalize": Stage("Normalization", "normalize", 0),
    "unmix": Stage("Cell types", "unmix", 2),
    "rhythm": Stage("Rhythms", "rhythm", 3),
    "compare": Stage("Rhythms between conditions", "rhythm", 2),
    "gene_sets": Stage("Gene sets", "rhythm"),
    "timecourse": Stage("Change over time", "timecourse", 5),
    "resync": Stage("Cell asynchrony", "resync"),
    "corrected": Stage("Regulators, corrected for asynchrony", "resync/regulators"),
    "diff": Stage("Differences", "diff", 2),
    "cluster": Stage("Clusters", "cluster", 3),
    "markers": Stage("Markers", "markers", 2),
    "motifs": Stage("Promoter motifs", "motifs", 2),
    "regulators": Stage("Regulators", "regulators", 2),
    "network": Stage("Network", "network", 2),
    "attractors": Stage("Attractors", "network", 0),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """Every stage of a study.

    Attributes
    ----------
    results
        Each stage's own result, such as ``results["rhythm"]``, in the order of the report.
    skipped
        Why each other stage that was asked for could not run.
    """

    command = "run"

    data: Expression
    results: Mapping[str, Result]
    skipped: Mapping[str, str]

    def stages(self) -> dict[str, Result]:
        return {
            name: result for name, result in self.results.items() if STAGES[name].folder == name
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables of the stages that share another stage's folder."""
        return {
            f"{STAGES[name].folder}/{stem}": table
            for name, result in self.results.items()
            if STAGES[name].folder != name
            for stem, table in result.tables().items()
        }

    def reported(self) -> dict[str, Result]:
        """Return the stages that the report shows.

        The attractors of rules that fit no better than chance are no evidence about the cells.
        """
        results = dict(self.results)
        if "attractors" in results and results["network"].summary()["better_than_chance"] is False:
            del results["attractors"]
        return results

    @cached_property
    def _findings(self) -> dict[str, list[str]]:
        return {name: result.own_findings() for name, result in self.results.items()}

    def stage_findings(self, name: str) -> list[str]:
        """Return a stage's findings, worded to stand among the others'."""
        first, *rest = self._findings[name]
        return [f"In the corrected profiles: {first}" if name == "corrected" else first, *rest]

    def headlines(self, name: str) -> int:
        """Count the findings of a stage that lead the report."""
        unasked = self.provenance.parameters.get("rhythm", {}).get("period") is None
        if name == "rhythm" and "timecourse" in self.results and unasked:
            return 0 if "clock" not in self.data.samples else STAGES[name].headlines
        return STAGES[name].headlines

    def summary(self) -> dict[str, Any]:
        stages = {name: result.summary() for name, result in self.results.items()}
        # The rhythm test saw the baseline, which may be the one condition that does not respond.
        if "rhythm" in stages and getattr(self.results.get("timecourse"), "responds", False):
            stages["rhythm"]["pattern"] = "response"
        period = stages.get("rhythm", {}).get("period")
        return {"period": period, **stages, "skipped": dict(self.skipped)}

    def own_findings(self) -> list[str]:
        findings = [
            finding
            for name in self.results
            for finding in self.stage_findings(name)[: self.headlines(name)]
        ]
        if "rhythm" in self.results and not self.headlines("rhythm"):
            untested = getattr(self.results["rhythm"], "untested", "")
            why = "No gene was tested for a rhythm" if untested else "No rhythm was found"
            findings.insert(0, f"{why}, so the course was analysed as a response.")
        reasons = self.skipped.items()
        return findings + [f"{STAGES[name].title}: not done. {why}" for name, why in reasons]
