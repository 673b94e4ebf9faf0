"""What a correction for asynchrony returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab.asynchrony.estimate import PopulationFit
from exprlab.asynchrony.population import WAITING_STATES, Population, PopulationTable

CYCLING_SHARE = 0.5
"""Genes count as cycling if the cycle explains this much of their variance."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resynchronized(Result):
    """Each gene's profile over the cycle of a single cell, on the linear scale.

    Attributes
    ----------
    data
        The samples on the linear scale, in order of time.
    times
        The time of each sample, including any that have no values.
    profiles, lower, upper
        Genes × phases, and the 95% band if there was a bootstrap.
    waiting
        Each gene's level in cells that are still recovering, and in newborn daughters.
    genes
        Peak phases and the quality of each fit, best first. The index is each gene's position.
    shares
        The share of cells in each state, a row per time.
    detail
        For each harmonic of the cycle, how much reaches the data and how much is recovered.
    population, fit
        The population, and its estimation unless it was given as a table.
    """

    command = view = "resync"

    data: Expression
    times: pd.Series
    profiles: pd.DataFrame
    lower: pd.DataFrame | None
    upper: pd.DataFrame | None
    waiting: pd.DataFrame
    genes: pd.DataFrame
    shares: pd.DataFrame
    detail: pd.DataFrame
    population: Population | PopulationTable
    fit: PopulationFit | None

    def predict(self, times: Floats) -> pd.DataFrame:
        """Return what the population would show at any times, as genes × times."""
        shares = self.population.shares(times, bins=self.profiles.shape[1])
        states = np.hstack([self.profiles.to_numpy(), self.waiting.to_numpy()])
        return pd.DataFrame(states @ shares.to_numpy().T, self.profiles.index, shares.index)

    @property
    def fitted(self) -> pd.DataFrame:
        """What the profiles predict for each sample, as genes × samples."""
        return self.predict(self.times.to_numpy()).set_axis(self.times.index, axis="columns")

    @property
    def n_harmonics(self) -> int:
        """How many harmonics of the cycle are at least half recovered."""
        return int((self.detail["recovered"] >= 0.5).cumprod().sum())

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "peaks": self.genes,
            "profiles": _by_phase(self.profiles),
            "fitted": self.fitted.reset_index(),
            "population": _by_phase(self.shares),
            "detail": self.detail,
        }
        if self.lower is not None and self.upper is not None:
            tables |= {"lower": _by_phase(self.lower), "upper": _by_phase(self.upper)}
        if self.fit is not None:
            tables["parameters"] = self.fit.table
            if self.fit.curves is not None:
                tables["cell_counts"] = self.fit.curves
        return tables

    def summary(self) -> dict[str, Any]:
        cycling = self.genes[self.genes["cycle_share"] >= CYCLING_SHARE]
        growth = cycling["corrected_range"] / cycling["fitted_range"]
        summary: dict[str, Any] = {
            "n_genes": len(self.genes),
            "n_corrected": int((self.genes["status"] == "ok").sum()),
            "n_cycling": len(cycling),
            "range_growth": float(growth.median()),
            "n_harmonics": self.n_harmonics,
        }
        if self.fit is not None:
            population = self.fit.population
            summary |= {"model": population.model, "source": self.fit.source, "rms": self.fit.rms}
            summary |= population.parameters
        return summary

    def own_findings(self) -> list[str]:
        summary, findings = self.summary(), []
        if self.fit is not None:
            unit = f" {self.data.time_unit}" if self.data.time_unit else ""
            branching = self.fit.population.model == "branching"
            cycle = "A mother's cycle" if branching else "The cycle"
            delay = (
                f", and daughters wait {summary['daughter_delay']:.3g} more" if branching else ""
            )
            error = "" if self.fit.rms is None else f", RMS error {self.fit.rms:.3f}"
            period = self.fit.table.set_index("parameter").loc["period"]
            if period["source"] == "fixed":
                lasts = f"was taken to last {period['value']:.3g}{unit}"
            else:
                lasts = f"lasts {period['value']:.3g}{unit}"
                limits = f"{period['lower']:.3g}", f"{period['upper']:.3g}"
                lasts += f" (95% interval {'–'.join(limits)})" * (limits[0] != limits[1])
            findings.append(
                f"{cycle} {lasts}{delay}; {summary['model']} model, from {self.fit.source}{error}."
            )
        first, last = self.detail.loc[0, ["left_at_start", "left_at_end"]]
        findings.append(
            f"Asynchrony leaves {first:.0%} of a one-peak rhythm's amplitude early on, and "
            f"{last:.0%} at the end."
        )
        findings.append(f"{summary['n_corrected']:,} of {len(self.genes):,} genes were corrected.")
        if summary["n_cycling"]:
            findings[-1] += (
                f" The cycle explains over half the variance of {summary['n_cycling']:,} "
                f"({preview(self.genes['gene'].head(summary['n_cycling']), 4)}), whose ranges grow "
                f"{summary['range_growth']:.1f}-fold."
            )
        findings.append(
            f"The data support detail down to about 1/{2 * self.n_harmonics} of a cycle; finer "
            "shapes come from the smoothing."
            if self.n_harmonics
            else "The data do not support even one peak per cycle: treat the profiles as guesses."
        )
        return findings


def _by_phase(table: pd.DataFrame) -> pd.DataFrame:
    headers = [name if name in WAITING_STATES else f"{name:.8g}" for name in table.columns]
    return table.set_axis(headers, axis="columns").reset_index()
