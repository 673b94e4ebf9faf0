"""A culture that loses its synchrony, followed cell by cell."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.simulate.options import ResyncData
from exprlab.simulate.simulation import Simulation

PERIOD, INITIAL_SPREAD, DRIFT = 70.0, 8.0, 0.1
"""Made up: the course spans two cycles, in which the spread of cells about doubles."""
BUD_PHASE, S_PHASE = 0.3, (0.3, 0.55)
"""Shares of the cycle. Made up, with the bud appearing as S phase begins, as in budding yeast."""
_N_CELLS, _N_COUNTED, _N_BINS = 50_000, 300, 240
"""Conventions: cells and bins enough for smooth means, and few counted, as under a microscope."""


@documented_by(ResyncData)
def resync_data(*, n_genes: int = 500, noise: float = 0.05, seed: int = 0) -> Simulation:
    """Simulate linear expression, budding counts and DNA content, every 5 minutes up to 155.

    In one cell, a gene follows `single_cell_profile`. Cells start with a spread of 8 minutes,
    differ in speed by 10%, and take 70 minutes per cycle on average. The truth has each gene's
    ``peak_phase`` and ``sharpness``.

    Examples
    --------
    >>> resync_data(n_genes=20).data
    <Expression: 20 genes × 30 samples, linear>
    """
    options = ResyncData.of(locals())
    rng = generator(seed)
    times = np.arange(10.0, 156.0, 5.0)
    start, speed = rng.normal([0, 1], [INITIAL_SPREAD, DRIFT], (_N_CELLS, 2)).T
    phases = np.maximum(start + speed * times[:, None], 0) / PERIOD % 1
    shares = np.array([np.histogram(row, _N_BINS, (0, 1))[0] for row in phases]) / _N_CELLS
    genes = [f"gene{number + 1}" for number in range(n_genes)]
    peak, sharpness = rng.uniform([0, 1], [1, 4], (n_genes, 2)).T
    truth = pd.DataFrame({"gene": genes, "peak_phase": peak, "sharpness": sharpness})
    means = single_cell_profile(truth, (np.arange(_N_BINS) + 0.5) / _N_BINS) @ shares.T
    samples = pd.DataFrame({"time": times}, [f"{time:g}min" for time in times])
    values = pd.DataFrame(rng.normal(means, noise), genes, samples.index)

    budded = rng.binomial(_N_COUNTED, (phases > BUD_PHASE).mean(axis=1))
    stages = np.array([np.histogram(row, [0, *S_PHASE, 1])[0] for row in phases]) / _N_CELLS
    gated = pd.DataFrame(rng.multinomial(1000, stages) / 10, columns=["G1", "S", "G2/M"])
    gated.insert(0, "minutes", times)
    return Simulation(
        provenance=Provenance().with_options(options),
        data=Expression(values, samples, scale="linear", time_unit="min"),
        truth=truth,
        extra_tables={
            "budding": pd.DataFrame({"minutes": times, "cells": _N_COUNTED, "budded": budded}),
            "dna_content": gated,
        },
        description=(
            f"{n_genes:,} genes were averaged over cells with a cycle of {PERIOD:g} minutes, an "
            f"initial spread of {INITIAL_SPREAD:g} minutes and a drift of {DRIFT:g}."
        ),
        try_it="exprlab resync expression.tsv --scale linear --between none --budding budding.tsv",
    )


def single_cell_profile(truth: pd.DataFrame, phases: Floats) -> Floats:
    """Return exp(sharpness · (cos 2π(phase − peak_phase) − 1)), as genes × phases."""
    angles = 2 * np.pi * (phases - truth[["peak_phase"]].to_numpy())
    profiles: Floats = np.exp(truth[["sharpness"]].to_numpy() * (np.cos(angles) - 1))
    return profiles
