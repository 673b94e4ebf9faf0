"""Choose where the population comes from, and check that the options agree."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab.asynchrony.assay import Assay
from exprlab.asynchrony.estimate import PopulationFit
from exprlab.asynchrony.population import Model, Population, check_parameters

MAX_BOOTSTRAP = 2000
_MIN_BOOTSTRAP = 40


def fit_population(
    *assays: Assay,
    model: Model | None = None,
    fixed: Mapping[str, float] | None = None,
    bootstrap: int = 100,
    seed: int = 0,
) -> PopulationFit:
    """Estimate a population from budding counts, DNA content or both, by maximum likelihood.

    Cells are taken to leave the arrest at time 0, and to change stage at fixed phases. The
    branching model is akin to that of the program CLOCCS. See `resync` for the options.

    Examples
    --------
    >>> times = np.arange(0, 200, 5)
    >>> shares = Population(70, recovery=20, initial_spread=8, drift=0.1).shares(times, bins=4)
    >>> assay = Assay.budding(times, shares.iloc[:, 1:4].sum(axis=1))
    >>> round(fit_population(assay, model="drift", bootstrap=0).population.period)
    70
    """
    from exprlab.asynchrony.calibration import fit_assays

    if not assays or not all(isinstance(assay, Assay) for assay in assays):
        raise InputError(
            "Cell counts must be an Assay: make one with Assay.budding or Assay.dna_content, or "
            "read one with exprlab.io.cells.read_budding or read_dna_content."
        )
    check_bootstrap(bootstrap)
    fixed = dict(fixed or {})
    model = settle_model(model, fixed)
    unit = assays[0].time_unit
    alike = [assay.in_unit(unit) for assay in assays]
    return fit_assays(alike, model=model, fixed=fixed, bootstrap=bootstrap, seed=seed)


def estimate_population(
    values: Floats,
    times: Floats,
    assays: Sequence[Assay],
    *,
    model: Model | None,
    fixed: Mapping[str, float],
    bootstrap: int,
    seed: int,
) -> PopulationFit:
    """Use the cell counts if there are any, and otherwise these linear genes × samples."""
    if assays:
        _require_same_clock(assays, times)
        return fit_population(*assays, model=model, fixed=fixed, bootstrap=bootstrap, seed=seed)
    model = settle_model(model, fixed)
    needed = {"period", "initial_spread", "drift"}
    if needed <= set(fixed) and (model != "branching" or "daughter_delay" in fixed):
        return PopulationFit(population=Population.of(fixed), source="the values given")
    if model == "branching":
        raise InputError(
            "Expression alone cannot tell mothers from daughters. For the branching model, give "
            f"{flag('budding')} or {flag('dna_content')}, or {flag('fix')} period, "
            "initial_spread, drift and daughter_delay."
        )
    from exprlab.asynchrony.damping import fit_expression

    return fit_expression(values, times, fixed=fixed, bootstrap=bootstrap, seed=seed)


def settle_model(model: Model | None, fixed: Mapping[str, float]) -> Model | None:
    """Check the fixed values. A fixed delay implies branching."""
    check_parameters(fixed)
    if model is not None:
        require_choice("model", model, get_args(Model))
    if model == "drift" and "daughter_delay" in fixed:
        raise InputError(f"The drift model has no daughter_delay. Use {flag('model')} branching.")
    return "branching" if "daughter_delay" in fixed else model


def check_bootstrap(bootstrap: int) -> None:
    """Refuse a number of draws that gives no 95% limits, or would never finish."""
    if bootstrap not in (0, *range(_MIN_BOOTSTRAP, MAX_BOOTSTRAP + 1)):
        raise InputError(
            f"{flag('bootstrap')} must be 0, or {_MIN_BOOTSTRAP} to {MAX_BOOTSTRAP:,}, not "
            f"{bootstrap}."
        )


def _require_same_clock(assays: Sequence[Assay], times: Floats) -> None:
    for assay in assays:
        if not 0.1 < np.abs(assay.times).max() / np.abs(times).max() < 10:
            raise InputError(
                f"The {assay.kind} times reach {assay.times.max():g}, but the expression times "
                f"reach {times.max():g}. Give both in one unit, counted from the release."
            )
