"""Which genes can be corrected, what their profiles say, and how much detail is real."""

import math

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.status import LOW_COUNTS
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab.asynchrony.inversion import Smoother, peak_phases
from exprlab.asynchrony.population import WAITING_STATES, Population, PopulationTable, bin_phases
from exprlab.normalize.counts import expressed_genes

_MIN_VALUES = 6
_MAX_HARMONICS = 6
_RARE = 1e-3
"""No level is reported for a state that never holds this share of the cells."""


def gene_status(data: Expression) -> pd.Series:
    """Return ``ok`` for each gene, or why it cannot be corrected."""
    values = data.matrix
    n_samples = values.shape[1]
    faint = np.zeros(len(values), dtype=bool)
    if data.scale == "counts":
        faint = ~expressed_genes(values, math.ceil(n_samples / 5))
    faults = {
        "too few values": (~np.isnan(values)).sum(axis=1) < max(_MIN_VALUES, n_samples / 2),
        LOW_COUNTS: faint,
        "constant": np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1),
        "not above zero": (np.nansum(values, axis=1) <= 0) & (data.scale == "linear"),
    }
    status = pd.Series(np.select(list(faults.values()), list(faults), "ok"))
    if not (status == "ok").any():
        raise InputError(f"No gene can be corrected ({'; '.join(status.unique())}).")
    return status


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
