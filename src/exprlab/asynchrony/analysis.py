"""Correct a time course for the cells' loss of synchrony."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._prepare.courses import single_course, times_of
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._stats.timecourse import median_step
from exprlab.asynchrony import inversion
from exprlab.asynchrony.assay import Assay
from exprlab.asynchrony.estimate import PopulationFit
from exprlab.asynchrony.inversion import Smoother
from exprlab.asynchrony.population import (
    WAITING_STATES,
    Model,
    Population,
    PopulationTable,
    bin_phases,
    check_parameters,
)
from exprlab.asynchrony.quality import describe_genes, gene_status, measure_detail
from exprlab.asynchrony.result import Resynchronized
from exprlab.asynchrony.sources import check_bootstrap, estimate_population
from exprlab.normalize.options import Between

DEFAULT_BINS = 24
_BINS = range(4, 101)
_TIMES = range(6, 2001)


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
    profile. Any sampling will do. We know of no equivalent in R.

    Parameters
    ----------
    data
        One time course. Logarithms must have a declared scale.
    period
        The length of the cycle. By default it is estimated.
    budding, dna_content
        Cell counts from the same culture, to estimate the population from. Without them it is
        estimated from the expression data.
    population
        A population that is already known.
    model
        ``drift`` or ``branching``. By default, whichever fits the cell counts better.
    fixed
        Parameters of `Population` that are known; the others are estimated.
    bins
        The number of phases in a profile; by default 24.
    smoothing
        The weight of the roughness penalty. By default each gene's follows its noise.
    bootstrap
        The number of draws behind the 95% bands; 0 for none.
    seed
        For the bootstrap.

    Examples
    --------
    >>> from exprlab.simulate.resync import resync_data
    >>> result = resync(resync_data(n_genes=200).data, bootstrap=0)
    >>> round(result.population.period), result.profiles.shape
    (70, (200, 24))
    """
    course = single_course(as_expression(data))
    table = course.take_samples(course.values.notna().any().to_numpy())
    times = times_of(table)
    known = _known_parameters(period, fixed)
    bins = _check_options(times, population, bins, smoothing)
    check_bootstrap(bootstrap)
    linear = prepare(table, Needs(scale="linear", courses="one", between=between)).data
    status = gene_status(table)
    usable = (status == "ok").to_numpy()
    values = linear.matrix[usable]
    assays = [assay for assay in (budding, dna_content) if assay is not None]
    fit = None
    if population is None:
        if "period" in known:
            _require_resolved(known["period"], times)
        assays = [a.in_unit(table.time_unit) if isinstance(a, Assay) else a for a in assays]
        fit = estimate_population(
            values, times, assays, model=model, fixed=known, bootstrap=bootstrap, seed=seed
        )
        population = fit.population
    elif assays or known or model is not None:
        raise InputError(
            f"{flag('population')} leaves nothing to estimate. Omit it, or omit {flag('period')}, "
            f"{flag('budding')}, {flag('dna_content')}, {flag('model')} and {flag('fix')}."
        )
    elif isinstance(population, Population):
        fit = PopulationFit(population=population, source="the values given")

    smoother = Smoother.of(population.shares(times, bins=bins).to_numpy())
    warnings = _coverage_doubts(population, times, smoother)
    states, weights = inversion.invert(values, smoother, smoothing)
    bands, peak_limits = None, np.full((2, len(values)), np.nan)
    if bootstrap:
        drawn = fit.drawn_populations() if fit else []
        draws = [Smoother.of(draw.shares(times, bins=bins).to_numpy()) for draw in drawn]
        draws = draws or [smoother] * bootstrap
        bands, peak_limits = inversion.resample(values, weights, smoother, draws, seed)
    genes = describe_genes(values, states, weights, peak_limits, smoother, population)
    parameters = {"period": period, "model": model, "fixed": dict(fixed or {}), "bins": bins}
    provenance = linear.provenance.merge(population.provenance, *[fit.provenance] if fit else [])
    provenance = provenance.add(
        warnings=warnings,
        parameters=parameters | {"smoothing": smoothing, "bootstrap": bootstrap},
        seed=seed,
    )
    all_states = _labelled(states, linear, usable)
    lower, upper = (None, None) if bands is None else (_labelled(b, linear, usable) for b in bands)
    return Resynchronized(
        provenance=provenance,
        data=linear,
        times=course.samples["time"],
        profiles=_phases(all_states),
        lower=None if lower is None else _phases(lower),
        upper=None if upper is None else _phases(upper),
        waiting=all_states[list(WAITING_STATES)],
        genes=_ranked(genes, linear, status),
        shares=population.shares(np.unique(times_of(course)), bins=bins),
        detail=measure_detail(smoother, genes),
        population=population,
        fit=fit,
    )


def _known_parameters(period: float | None, fixed: Mapping[str, float] | None) -> dict[str, float]:
    known = dict(fixed or {})
    if period is not None:
        check_parameters({"period": period})
        if known.setdefault("period", period) != period:
            raise InputError(
                f"{flag('period')} and {flag('fix')} give different periods. Omit one."
            )
    check_parameters(known)
    return known


def _check_options(
    times: Floats,
    population: Population | PopulationTable | None,
    bins: int | None,
    smoothing: float | None,
) -> int:
    """Return the number of bins."""
    if (n_times := len(np.unique(times))) not in _TIMES:
        raise InputError(
            f"Correcting for asynchrony needs {_TIMES[0]} to {_TIMES[-1]:,} different times, "
            f"and these samples have {n_times:,}."
        )
    if not isinstance(population, Population | PopulationTable | None):
        raise InputError("population must be a Population or a PopulationTable.")
    if smoothing is not None and not 1e-4 <= smoothing <= 1e4:
        raise InputError(
            f"{flag('smoothing')} must lie between 0.0001 and 10,000, not {smoothing:g}."
        )
    if bins is None:
        bins = population.bins if isinstance(population, PopulationTable) else DEFAULT_BINS
    if bins not in _BINS:
        raise InputError(
            f"A profile needs {_BINS[0]} to {_BINS[-1]} phase {flag('bins')}, not {bins}."
        )
    return int(bins)


def _require_resolved(period: float, times: Floats) -> None:
    step, span = median_step(times), float(np.ptp(times))
    if not 2 * step < period <= 2 * span:
        raise InputError(
            f"Samples every {step:g} over {span:g} cannot show a period of {period:g}: it must "
            f"exceed {2 * step:g}, and be at most {2 * span:g}. Is it in the unit of the times?"
        )


def _coverage_doubts(
    population: Population | PopulationTable, times: Floats, smoother: Smoother
) -> list[str]:
    if smoother.shares[:, : smoother.bins].sum() < 1:
        raise InputError(
            "At the times sampled, hardly any cell has entered the cycle. Check the population's "
            "recovery, and that its times are in the unit of the samples'."
        )
    if isinstance(population, PopulationTable):
        return []
    _require_resolved(population.period, times)
    cycles = (times.max() - max(times.min(), population.recovery)) / population.period
    doubts = []
    if cycles < 1.5:
        doubts.append(
            f"The samples cover only {max(cycles, 0):.1f} cycles. With under 1.5, a response to "
            "the arrest cannot be told from the cycle."
        )
    if (missed := (times.min() - population.recovery) / population.period) > 2:
        doubts.append(
            f"The first sample comes {missed:.0f} cycles after time 0, which is taken as the "
            "release from arrest. If it is not, count the times from the release."
        )
    return doubts


def _labelled(states: Floats, data: Expression, usable: Bools) -> pd.DataFrame:
    rows = np.full((len(usable), states.shape[1]), np.nan)
    rows[usable] = states
    names = [*bin_phases(states.shape[1] - len(WAITING_STATES)), *WAITING_STATES]
    return pd.DataFrame(rows, data.values.index, names)


def _phases(states: pd.DataFrame) -> pd.DataFrame:
    phases = states.drop(columns=list(WAITING_STATES))
    return phases.set_axis(phases.columns.astype(float).rename("phase"), axis="columns")


def _ranked(genes: pd.DataFrame, data: Expression, status: pd.Series) -> pd.DataFrame:
    table = genes.set_axis(np.flatnonzero(status == "ok")).reindex(range(len(status)))
    table.insert(0, "gene", data.values.index)
    return table.assign(status=status).sort_values("cycle_share", ascending=False, kind="stable")
