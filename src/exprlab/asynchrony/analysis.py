"""Correct a time course for the cells' loss of synchrony."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.status import NOT_ABOVE_ZERO, OK, Statuses, describe_status
from exprlab._prepare.courses import times_of, times_without_values
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.timecourse import median_step
from exprlab.asynchrony import inversion
from exprlab.asynchrony.assay import Assay
from exprlab.asynchrony.options import BINS, Model, ResyncOptions
from exprlab.asynchrony.population import (
    WAITING_STATES,
    Population,
    PopulationFit,
    PopulationTable,
    bin_phases,
    check_parameters,
)
from exprlab.asynchrony.result import Resynchronized, describe_genes, describe_peaks, measure_detail
from exprlab.normalize.options import Between

DEFAULT_BINS = 24
"""A convention: more phases follow sharper peaks, but are more unknowns for the same samples."""
_TIMES = range(6, 2001)


@documented_by(ResyncOptions)
def resync(
    data: ExpressionLike,
    *,
    period: float | None = None,
    budding: Assay | None = None,
    dna_content: Assay | None = None,
    population: Population | PopulationTable | None = None,
    model: Model | None = None,
    fixed: Mapping[str, float] | None = None,
    bins: int | None = None,
    smoothing: float | None = None,
    bootstrap: int = 100,
    between: Between | None = None,
    seed: int = 0,
) -> Resynchronized:
    """Estimate each gene's profile over the cycle of a single cell.

    Every sample averages cells at many phases, and more so as time passes. This undoes that
    averaging, on the linear scale and without negative values. It assumes that time 0 is the
    release from arrest, that all cells contribute alike, and that every cycle repeats the same
    profile, on top of a slow response to the release. Any sampling will do. Without cell counts or
    a known population, the spread of the cells is estimated from how the genes' rhythms fade. We
    know of no equivalent in R.

    Parameters
    ----------
    data
        One time course. Logarithms must have a declared scale.

    Examples
    --------
    >>> from exprlab.simulate.resync import resync_data
    >>> result = resync(resync_data(n_genes=200).data, bootstrap=0)
    >>> round(result.population.period), result.profiles.shape
    (70, (200, 24))
    """
    options = ResyncOptions.of(locals())
    table = as_expression(data)
    needs = Needs(
        scale="linear",
        courses="one",
        min_values=_TIMES[0],
        min_present=1 / 2,
        fits_terms=False,
        between=between,
    )
    ready = prepare(table, needs)
    linear, status, times = ready.data, ready.status, times_of(ready.data)
    if (n_times := len(np.unique(times))) not in _TIMES:
        raise InputError(
            f"Correcting for asynchrony needs {_TIMES[0]} to {_TIMES[-1]:,} different times, "
            f"and these samples have {n_times:,}."
        )
    status[ready.usable & (np.nansum(linear.matrix, axis=1) <= 0)] = NOT_ABOVE_ZERO
    usable = status == OK
    if not usable.any():
        raise InputError(f"No gene can be corrected: {describe_status(status)}.")
    values, fit = linear.matrix[usable], None
    if population is None:
        fit = _estimate_population(linear, values, options)
        population = fit.population
    elif isinstance(population, Population):
        fit = PopulationFit(population=population, source="the values given")
    elif not isinstance(population, PopulationTable):
        raise InputError(f"{flag('population')} must be a Population or a PopulationTable.")
    bins = bins or (population.bins if isinstance(population, PopulationTable) else DEFAULT_BINS)
    BINS.require("bins", bins, whole=True)

    shares = population.shares(times, bins=bins).to_numpy()
    warnings = _coverage_warnings(population, times, shares[:, :bins])
    basis = inversion.response_basis(times, times)
    penalties = inversion.choose_penalties(values, shares, basis, smoothing, sharpen=True)
    states, terms = inversion.invert(values, shares, basis, penalties)
    drawn = fit.drawn_populations() if fit and bootstrap else []
    bands, drawn_peaks = None, np.empty((0, len(values)))
    if bootstrap:
        draws = [draw.shares(times, bins=bins).to_numpy() for draw in drawn] or [shares] * bootstrap
        # The bands must hold also for a gene that is not shaped like the others, and for the
        # sharper profiles that a wider spread at release would imply, where that is unknown.
        unknown = fit is not None and fit.source == "expression"
        widest = draws[np.argmax([draw.initial_spread for draw in drawn])] if unknown else shares
        own = inversion.choose_penalties(values, widest, basis, smoothing, sharpen=False)
        ends, drawn_peaks = inversion.resample(values, shares, basis, own, draws, seed)
        bands = np.minimum(ends[0], states), np.maximum(ends[1], states)
    peaks = describe_peaks(states[:, :bins], drawn_peaks, population, drawn)
    genes = peaks.join(describe_genes(values, states, terms @ basis.T, shares))
    genes["smoothing"] = penalties.smoothing
    provenance = linear.provenance.merge(population.provenance, *[fit.provenance] if fit else [])
    provenance = provenance.add(warnings=warnings)
    # A sample without values still gets its forecast.
    all_times = pd.concat([linear.samples["time"], times_without_values(table)])
    all_times = all_times.sort_index().sort_values(kind="stable")
    all_states = _labelled(states, linear, usable)
    lower, upper = (None, None) if bands is None else (_labelled(b, linear, usable) for b in bands)
    return Resynchronized(
        provenance=provenance.with_options(options, fixed=dict(fixed or {}), bins=bins),
        normalization=ready.normalization,
        data=linear,
        times=all_times,
        profiles=_phases(all_states),
        lower=None if lower is None else _phases(lower),
        upper=None if upper is None else _phases(upper),
        waiting=all_states[list(WAITING_STATES)],
        response_terms=_for_all(terms, usable),
        genes=_ranked(genes, linear, status),
        shares=population.shares(np.unique(all_times), bins=bins),
        detail=measure_detail(shares, basis, penalties, genes),
        population=population,
        fit=fit,
    )


def _require_resolved(period: float, times: Floats) -> None:
    step, span = median_step(times), float(np.ptp(times))
    if not 2 * step < period <= 2 * span:
        raise InputError(
            f"Samples every {step:g} over {span:g} cannot show a period of {period:g}: it must "
            f"exceed {2 * step:g}, and be at most {2 * span:g}. Is it in the unit of the times?"
        )


def _coverage_warnings(
    population: Population | PopulationTable, times: Floats, cycling: Floats
) -> list[str]:
    if cycling.sum() < 1:
        raise InputError(
            "At the times sampled, hardly any cell has entered the cycle. Check the population's "
            "recovery, and that its times are in the unit of the samples'."
        )
    if isinstance(population, PopulationTable):
        return []
    _require_resolved(population.period, times)
    cycles = (times.max() - max(times.min(), population.recovery)) / population.period
    warnings = []
    if cycles < 1.5:
        warnings.append(
            f"The samples cover only {max(cycles, 0):.1f} cycles. With under 1.5, a response to "
            "the arrest cannot be told from the cycle."
        )
    if (missed := (times.min() - population.recovery) / population.period) > 2:
        warnings.append(
            f"The first sample comes {missed:.0f} cycles after time 0, which is taken as the "
            "release from arrest. If it is not, count the times from the release."
        )
    return warnings


def _for_all(values: Floats, usable: Bools) -> Floats:
    rows = np.full((len(usable), values.shape[1]), np.nan)
    rows[usable] = values
    return rows


def _labelled(states: Floats, data: Expression, usable: Bools) -> pd.DataFrame:
    names = [*bin_phases(states.shape[1] - len(WAITING_STATES)), *WAITING_STATES]
    return pd.DataFrame(_for_all(states, usable), data.values.index, names)


def _phases(states: pd.DataFrame) -> pd.DataFrame:
    phases = states.drop(columns=list(WAITING_STATES))
    return phases.set_axis(phases.columns.astype(float).rename("phase"), axis="columns")


def _ranked(genes: pd.DataFrame, data: Expression, status: Statuses) -> pd.DataFrame:
    table = genes.set_axis(np.flatnonzero(status == OK)).reindex(range(len(status)))
    table.insert(0, "gene", data.values.index)
    table = data.gene_index.with_symbols(table.assign(status=status))
    return table.sort_values("cycle_share", ascending=False, kind="stable")


@documented_by(ResyncOptions)
def fit_population(
    *assays: Assay,
    model: Model | None = None,
    fixed: Mapping[str, float] | None = None,
    bootstrap: int = 100,
    seed: int = 0,
) -> PopulationFit:
    """Estimate a population from budding counts, DNA content or both, by maximum likelihood.

    Cells are taken to leave the arrest at time 0, and to change stage at fixed phases. The
    branching model is akin to that of the program CLOCCS.

    Examples
    --------
    >>> times = np.arange(0, 200, 5)
    >>> shares = Population(70, recovery=20, initial_spread=8, drift=0.1).shares(times, bins=4)
    >>> assay = Assay.budding(times, shares.iloc[:, 1:4].sum(axis=1))
    >>> round(fit_population(assay, model="drift", bootstrap=0).population.period)
    70
    """
    fixed = _known_parameters(ResyncOptions.of(locals()))
    from exprlab.asynchrony.calibration import fit_assays

    if not assays or not all(isinstance(assay, Assay) for assay in assays):
        raise InputError(
            "Cell counts must be an Assay: make one with Assay.budding or Assay.dna_content, or "
            "read one with exprlab.io.cells.read_budding or read_dna_content."
        )
    model = "branching" if "daughter_delay" in fixed else model
    unit = assays[0].time_unit
    alike = [assay.in_unit(unit) for assay in assays]
    return fit_assays(alike, model=model, fixed=fixed, bootstrap=bootstrap, seed=seed)


def _estimate_population(
    course: Expression, values: Floats, options: ResyncOptions
) -> PopulationFit:
    """Use the cell counts if there are any, and otherwise these linear genes × samples."""
    times, fixed = times_of(course), _known_parameters(options)
    model, bootstrap, seed = options.model, options.bootstrap, options.seed
    if "period" in fixed:
        _require_resolved(fixed["period"], times)
    if assays := [assay for assay in (options.budding, options.dna_content) if assay is not None]:
        assays = [a.in_unit(course.time_unit) if isinstance(a, Assay) else a for a in assays]
        _require_same_clock([a for a in assays if isinstance(a, Assay)], times)
        return fit_population(*assays, model=model, fixed=fixed, bootstrap=bootstrap, seed=seed)
    needed = {"period", "initial_spread", "drift"}
    if needed <= set(fixed) and (model != "branching" or "daughter_delay" in fixed):
        return PopulationFit(population=Population.of(fixed), source="the values given")
    if model == "branching" or "daughter_delay" in fixed:
        raise InputError(
            "Expression alone cannot tell mothers from daughters. For the branching model, give "
            f"{flag('budding')} or {flag('dna_content')}, or {flag('fixed')} for period, "
            "initial_spread, drift and daughter_delay."
        )
    from exprlab.asynchrony.damping import fit_expression

    return fit_expression(values, times, fixed=fixed, bootstrap=bootstrap, seed=seed)


def _known_parameters(options: ResyncOptions) -> dict[str, float]:
    known = dict(options.fixed or {}) | (
        {} if options.period is None else {"period": options.period}
    )
    check_parameters(known)
    return known


def _require_same_clock(assays: Sequence[Assay], times: Floats) -> None:
    for assay in assays:
        if not 0.1 < np.abs(assay.times).max() / np.abs(times).max() < 10:
            raise InputError(
                f"The {assay.kind} times reach {assay.times.max():g}, but the expression times "
                f"reach {times.max():g}. Give both in one unit, counted from the release."
            )
