"""What a correction for asynchrony returns, with the quality of each fit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab.asynchrony.inversion import Smoother, peak_phases
from exprlab.asynchrony.population import (
    WAITING_STATES,
    Population,
    PopulationFit,
    PopulationTable,
    bin_phases,
)

_MAX_HARMONICS = 6
_RARE = 1e-3
"""No level is reported for a state that never holds this share of the cells."""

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

    command = "resync"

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
            "n_corrected": int((self.genes["status"] == OK).sum()),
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
                lasts += f" (95% interval {'–'.join(limits)})" if limits[0] != limits[1] else ""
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
            best = self.data.gene_index.symbols[self.genes.index[: summary["n_cycling"]]]
            findings[-1] += (
                f" The cycle explains over half the variance of {summary['n_cycling']:,} "
                f"({preview(best, 4)}), "
                f"whose ranges grow {summary['range_growth']:.1f}-fold."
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


def describe_genes(
    values: Floats,
    states: Floats,
    smoothing: Floats,
    peak_limits: Floats,
    smoother: Smoother,
    population: Population | PopulationTable,
) -> pd.DataFrame:
    """Return a row of figures for each corrected gene."""
    profiles, fitted = states[:, : smoother.bins], states @ smoother.shares.T
    centred = values - np.nanmean(values, axis=1, keepdims=True)
    total = np.maximum(np.nansum(centred**2, axis=1), 1e-300)
    left = np.nansum((values - fitted) ** 2, axis=1)
    # What a flat profile leaves, if waiting cells may have levels of their own.
    waiting = smoother.shares[:, smoother.bins :]
    occupied = waiting.max(axis=0) > _RARE
    flat = np.linalg.qr(np.column_stack([np.ones(len(waiting)), waiting[:, occupied]]))[0]
    filled = np.nan_to_num(centred)
    left_by_flat = total - np.square(filled @ flat).sum(axis=1)
    peak = peak_phases(profiles)
    columns = {"peak_phase": peak, "peak_lower": peak_limits[0], "peak_upper": peak_limits[1]}
    if isinstance(population, Population):
        columns["peak_time"] = population.recovery + peak * population.period
    columns |= {
        "cycle_share": np.clip((left_by_flat - left) / total, 0, 1),
        "pve": np.clip(1 - left / total, 0, 1),
        "measured_range": np.nanmax(values, axis=1) - np.nanmin(values, axis=1),
        "fitted_range": np.ptp(fitted, axis=1),
        "corrected_range": np.ptp(profiles, axis=1),
    }
    for name, levels, seen in zip(WAITING_STATES, states.T[smoother.bins :], occupied, strict=True):
        if seen:
            columns[name] = levels
    return pd.DataFrame(columns | {"smoothing": smoothing})


def measure_detail(smoother: Smoother, genes: pd.DataFrame) -> pd.DataFrame:
    """Say how much of each harmonic the samples hold, and how much the correction returns.

    Recovery is for the typical smoothing of the tenth of genes that cycle most clearly.
    """
    best = genes.nlargest(math.ceil(len(genes) / 10), "cycle_share")
    harmonics = np.arange(1, min((smoother.bins - 1) // 2, _MAX_HARMONICS) + 1)
    waves = np.exp(2j * np.pi * harmonics[:, None] * bin_phases(smoother.bins))
    cycling = smoother.shares[:, : smoother.bins]
    # Damping is about cells in the cycle, so it starts once most have recovered.
    recovered = 1 - smoother.shares[:, smoother.bins]
    entered = cycling[(recovered >= 0.9 * recovered.max()) & (cycling.sum(axis=1) > 0)]
    left = np.abs(waves @ entered.T) / entered.sum(axis=1)
    profiles = np.hstack([waves, np.repeat(waves[:, :1], len(WAITING_STATES), axis=1)])
    smoothing = float(best["smoothing"].median())
    real, imaginary = (
        smoother.recovered(part, smoothing) for part in (profiles.real, profiles.imag)
    )
    returned = (real + 1j * imaginary)[:, : smoother.bins]
    columns = {
        "harmonic": harmonics,
        "left_at_start": left[:, 0],
        "left_at_end": left[:, -1],
        "recovered": np.clip((returned * waves.conj()).mean(axis=1).real, 0, 1),
    }
    return pd.DataFrame(columns)
