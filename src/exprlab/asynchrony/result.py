"""What a correction for asynchrony returns, with the quality of each fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab.asynchrony.inversion import Penalties, Smoother, peak_phases, response_basis
from exprlab.asynchrony.population import (
    CONFIDENCE_QUANTILES,
    WAITING_STATES,
    Population,
    PopulationFit,
    PopulationTable,
    bin_phases,
)

_MAX_HARMONICS = 6
_RARE = 1e-3
"""No level is reported for a state that never holds this share of the cells."""
_FLOOR = 0.05
"""A convention: the least corrected value as a share of the gene's mean, so that it has a log."""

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
    response_terms
        The coefficients of each gene's slow response; `response` gives its values.
    genes
        Peaks and the quality of each fit, best first. The index is each gene's position.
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
    response_terms: Floats
    genes: pd.DataFrame
    shares: pd.DataFrame
    detail: pd.DataFrame
    population: Population | PopulationTable
    fit: PopulationFit | None

    def predict(self, times: Floats) -> pd.DataFrame:
        """Return what the population would show at any times, as genes × times."""
        shares = self.population.shares(times, bins=self.profiles.shape[1])
        states = np.hstack([self.profiles.to_numpy(), self.waiting.to_numpy()])
        values = states @ shares.to_numpy().T + self.response(times).to_numpy()
        return pd.DataFrame(values, self.profiles.index, shares.index)

    def response(self, times: Floats) -> pd.DataFrame:
        """Return the slow change that does not repeat, as genes × times. Its mean is 0."""
        at = pd.Index(np.asarray(times, dtype=float), name="time")
        basis = response_basis(at.to_numpy(), self.data.samples["time"].to_numpy(dtype=float))
        return pd.DataFrame(self.response_terms @ basis.T, self.profiles.index, at)

    @property
    def fitted(self) -> pd.DataFrame:
        """What the profiles predict for each sample, as genes × samples."""
        return self.predict(self.times.to_numpy()).set_axis(self.times.index, axis="columns")

    @cached_property
    def corrected(self) -> Expression:
        """The samples as they would be if the cells had stayed in step, for further analysis.

        Each value is the profile at the sample's phase, plus what the fit left of that sample.
        Without that noise, tests would take every wiggle of a profile for real.
        """
        times, phases = self.data.samples["time"].to_numpy(), self.profiles.columns.to_numpy()
        if isinstance(self.population, Population):
            at = (times - self.population.recovery) / self.population.period
        else:
            cycling = self.population.shares(times).to_numpy()[:, : len(phases)]
            at = np.angle(cycling @ np.exp(2j * np.pi * phases)) / (2 * np.pi)
        weights = np.array([np.interp(at, phases, unit, period=1) for unit in np.eye(len(phases))])
        profiles = self.profiles.to_numpy()
        values = profiles @ weights + self.data.matrix - self.predict(times).to_numpy()
        return self.data.with_values(
            np.maximum(values, _FLOOR * profiles.mean(axis=1, keepdims=True)),
            step="The cells' loss of synchrony was undone, and slow responses were taken out.",
        )

    @property
    def n_harmonics(self) -> int:
        """How many harmonics of the cycle are at least half recovered."""
        return int((self.detail["recovered"] >= 0.5).cumprod().sum())

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "peaks": self.genes,
            "profiles": _by_phase(self.profiles),
            "fitted": self.fitted.reset_index(),
            "corrected": self.corrected.values.reset_index(),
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
        else:
            findings[-1] += " In none does the cycle explain half the variance."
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


def describe_peaks(
    profiles: Floats,
    drawn_peaks: Floats,
    population: Population | PopulationTable,
    drawn: Sequence[Population],
) -> pd.DataFrame:
    """Return each gene's peak as a phase and as a time, with limits from draws × genes of phases.

    A time is often surer than its phase, as a later phase 0 makes every phase earlier.
    """

    def with_limits(best: Floats, draws: Floats, cycle: float) -> list[Floats]:
        if not len(draws):
            return [best, *np.full((2, len(best)), np.nan)]
        offsets = (draws - best + cycle / 2) % cycle - cycle / 2
        early, late = np.quantile(offsets, CONFIDENCE_QUANTILES, axis=0, method="weibull")
        return [best, best + np.minimum(early, 0), best + np.maximum(late, 0)]

    peak = peak_phases(profiles)
    names, columns = ["peak_phase", "peak_lower", "peak_upper"], with_limits(peak, drawn_peaks, 1)
    if isinstance(population, Population):
        starts, periods = np.array([[p.recovery, p.period] for p in drawn or [population]]).T
        best = population.recovery + peak * population.period
        # Of a draw's peaks, one a cycle, the nearest counts.
        turns = np.round((best - starts[:, None]) / periods[:, None] - drawn_peaks) if drawn else 0
        times = starts[:, None] + (drawn_peaks + turns) * periods[:, None]
        names += ["peak_time", "peak_time_lower", "peak_time_upper"]
        columns += with_limits(best, times, population.period)
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def describe_genes(
    measured: Floats, states: Floats, response: Floats, shares: Floats
) -> pd.DataFrame:
    """Return the quality of each corrected gene's fit."""
    bins, values = shares.shape[1] - len(WAITING_STATES), measured - response
    profiles, fitted = states[:, :bins], states @ shares.T
    centred = values - np.nanmean(values, axis=1, keepdims=True)
    total = np.maximum(np.nansum(centred**2, axis=1), 1e-300)
    left = np.nansum((values - fitted) ** 2, axis=1)
    # What a flat profile leaves, if waiting cells may have levels of their own.
    waiting = shares[:, bins:]
    occupied = waiting.max(axis=0) > _RARE
    flat = np.linalg.qr(np.column_stack([np.ones(len(waiting)), waiting[:, occupied]]))[0]
    filled = np.nan_to_num(centred)
    left_by_flat = total - np.square(filled @ flat).sum(axis=1)
    slow = np.square(response * ~np.isnan(values)).sum(axis=1)
    columns = {
        "cycle_share": np.clip((left_by_flat - left) / (total + slow), 0, 1),
        "response_share": slow / (total + slow),
        "pve": np.clip(1 - left / (total + slow), 0, 1),
        "measured_range": np.nanmax(measured, axis=1) - np.nanmin(measured, axis=1),
        "fitted_range": np.ptp(fitted, axis=1),
        "corrected_range": np.ptp(profiles, axis=1),
    }
    for name, levels, seen in zip(WAITING_STATES, states.T[bins:], occupied, strict=True):
        if seen:
            columns[name] = levels
    return pd.DataFrame(columns)


def measure_detail(
    shares: Floats, basis: Floats, penalties: Penalties, genes: pd.DataFrame
) -> pd.DataFrame:
    """Say how much of each harmonic the samples hold, and how much the correction returns.

    Recovery is for the typical penalties of the tenth of genes that cycle most clearly.
    """
    best = genes.nlargest(math.ceil(len(genes) / 10), "cycle_share")
    _, *kind = max(penalties[best.index.to_numpy()].groups(), key=lambda group: len(group[0]))
    smoother = Smoother.of(shares, basis, *kind)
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
