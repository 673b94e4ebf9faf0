"""Estimate a population from budding counts or DNA content, by maximum likelihood."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.special import xlogy

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks, generator, run_tasks
from exprlab._stats.timecourse import median_step
from exprlab.asynchrony.assay import Assay
from exprlab.asynchrony.options import Model
from exprlab.asynchrony.population import Population, PopulationFit

_ASSAY_BOUNDS = {
    "budding": {"bud_phase": (0.01, 0.95), "budded_floor": (1e-4, 0.5)},
    "DNA content": {"s_start": (0.01, 0.95), "s_end": (0.01, 0.99), "dna_floor": (1e-4, 0.5)},
}
"""Wide by convention. They keep phases inside the cycle, and floors above 0 and at most a half."""
# These enter the model as squares, so the search moves in squares: at zero it would stall.
_SQUARED = ("initial_spread", "drift")
_N_GUESSES, _N_STARTS = 400, 4
"""The likelihood has a peak for each number of cycles, so the search starts in several places."""
_MAX_FITTED_CYCLES = 15
"""A convention, which bounds the search for short periods."""
_POOR_RMS = 0.08
"""Only a warning rests on it. Real budding counts are fitted to about half of this."""


@dataclass(frozen=True, eq=False)
class _Problem:
    assays: Sequence[Assay]
    fixed: Mapping[str, float]
    bounds: Mapping[str, tuple[float, float]]

    def expected(self, values: Mapping[str, float]) -> list[Floats]:
        """Return each assay's fractions, as times × stages."""
        values = {**self.fixed, **values}
        population = Population.of(values)
        fractions = []
        for assay in self.assays:
            *phases, floor = (values[name] for name in _ASSAY_BOUNDS[assay.kind])
            shares = population.shares_between(assay.times, np.array([0, *sorted(phases), 1]))
            shares[:, 0] += shares[:, -2:].sum(axis=1)
            # Some cells never follow the cycle: they keep a bud, or fall in any gate.
            stuck = np.array([0, 1]) if assay.kind == "budding" else 1 / 3
            fractions.append(np.maximum((1 - floor) * shares[:, :-2] + floor * stuck, 1e-4))
        return fractions

    def residuals(self, values: Mapping[str, float]) -> Floats:
        """Return residuals whose squares add up to the multinomial deviance."""
        seen = np.concatenate([assay.counts.ravel() for assay in self.assays])
        pairs = zip(self.assays, self.expected(values), strict=True)
        mean = np.concatenate([(a.counts.sum(axis=1)[:, None] * p).ravel() for a, p in pairs])
        deviance = np.maximum(2 * (xlogy(seen, seen / mean) - seen + mean), 0)
        residuals: Floats = np.sign(seen - mean) * np.sqrt(deviance)
        return residuals

    def deviance(self, values: Mapping[str, float]) -> float:
        return float(np.sum(self.residuals(values) ** 2))

    def solve(self, start: Mapping[str, float], tolerance: float = 1e-6) -> dict[str, float]:
        """Descend from a start to the nearest best fit."""
        power = np.array([2 if name in _SQUARED else 1 for name in self.bounds])
        low, high = np.array(list(self.bounds.values())).T ** power

        def named(unit: Floats) -> dict[str, float]:
            values = (low + unit * (high - low)) ** (1 / power)
            return dict(zip(self.bounds, values.tolist(), strict=True))

        def residuals(unit: Floats) -> Floats:
            return self.residuals(named(unit))

        first = (np.array([start[name] for name in self.bounds]) ** power - low) / (high - low)
        found = least_squares(
            residuals,
            np.clip(first, 1e-4, 1 - 1e-4),
            bounds=(0, 1),
            x_scale="jac",
            ftol=tolerance,
            max_nfev=60,
        )
        values = named(found.x)
        if "s_end" in values:
            values["s_start"], values["s_end"] = sorted([values["s_start"], values["s_end"]])
        return values

    def dispersion(self, values: Mapping[str, float]) -> float:
        """Return the deviance per degree of freedom."""
        n_values = sum(assay.counts.size - len(assay.counts) for assay in self.assays)
        return max(self.deviance(values) / max(n_values - len(self.bounds), 1), 1e-6)


def fit_assays(
    assays: Sequence[Assay],
    *,
    model: Model | None,
    fixed: Mapping[str, float],
    bootstrap: int,
    seed: int,
) -> PopulationFit:
    """Fit one population to all the assays. Without a ``model``, BIC chooses."""
    problem = _problem(assays, fixed, "drift")
    values = _best(problem, _guesses(problem))
    steps = []
    if model != "drift":
        rival = _problem(assays, fixed, "branching")
        theirs = _best(rival, _branching_starts(values | dict(fixed)))
        scale = 1 if all(assay.counted for assay in assays) else rival.dispersion(theirs)
        drift, branching = problem.deviance(values), rival.deviance(theirs)
        penalty = scale * math.log(sum(len(assay.times) for assay in assays))
        if model == "branching" or drift - branching > penalty:
            problem, values = rival, theirs
        if model is None:
            steps.append(
                f"The {'branching' if problem is rival else 'drift'} model was chosen by BIC "
                f"(deviance {drift:.1f} for drift, {branching:.1f} for branching)."
            )
    draws = run_tasks(
        _redraw,
        blocks(bootstrap, 10),
        shared=(problem, values),
        seed=(seed, 1),
        label="Refitting the population",
    )
    fit = PopulationFit(
        population=Population.of({**fixed, **values}),
        source=" and ".join(assay.kind for assay in assays),
        estimates=values,
        draws=pd.DataFrame([draw for block in draws for draw in block]),
        curves=_curves(problem, values),
    )
    record = Provenance().merge(*(assay.provenance for assay in assays))
    return replace(fit, provenance=record.add(steps=steps, warnings=_warnings(fit, problem)))


def _problem(assays: Sequence[Assay], fixed: Mapping[str, float], model: Model) -> _Problem:
    for assay in assays:
        if np.ptp(assay.fractions, axis=0).max() < 0.2:
            raise InputError(
                f"The {assay.kind} fractions change by less than 0.2, so they show no synchrony "
                "to fit. Check the file, or leave it out."
            )
    times = np.concatenate([assay.times for assay in assays])
    last = float(max(np.abs(times).max(), np.ptp(times)))
    shortest = max(3 * min(median_step(a.times) for a in assays), last / _MAX_FITTED_CYCLES)
    bounds = {
        "period": (shortest, 2 * last),
        "recovery": (-last, last),
        "initial_spread": (0.0, last / 3),
        "drift": (0.0, 0.4),
    }
    if model == "branching":
        bounds["daughter_delay"] = (0.0, last)
    for assay in assays:
        bounds |= _ASSAY_BOUNDS[assay.kind]
    own = {name: value for name, value in fixed.items() if name in bounds}
    return _Problem(assays, own, {name: bounds[name] for name in bounds if name not in fixed})


def _guesses(problem: _Problem) -> list[dict[str, float]]:
    """Scatter plausible populations, always the same ones, and keep the few that fit best."""
    low, high = np.log(problem.bounds.get("period") or [problem.fixed["period"]] * 2)
    guesses = []
    for length, recovery, bud, synthesis in generator(0).random((_N_GUESSES, 4)).tolist():
        period = math.exp(low + length * (high - low))
        guess = {
            "period": period,
            "recovery": period * (2.2 * recovery - 0.7),
            "initial_spread": 0.1 * period,
            "drift": 0.1,
            "bud_phase": 0.1 + 0.6 * bud,
            "budded_floor": 0.02,
            "s_start": 0.1 + 0.5 * synthesis,
            "s_end": 0.35 + 0.5 * synthesis,
            "dna_floor": 0.03,
        }
        guesses.append({name: guess[name] for name in problem.bounds})
    return sorted(guesses, key=problem.deviance)[:_N_STARTS]


def _branching_starts(drifting: Mapping[str, float]) -> list[dict[str, float]]:
    """Vary the delay, keeping the mean period and the times of the first cycle's events."""
    starts = []
    for share in (0.1, 0.35, 0.65):
        start = dict(drifting)
        start["period"] /= 1 + share / 2
        start["daughter_delay"] = share * start["period"]
        start["recovery"] += drifting["period"] - start["period"]
        for name in {"bud_phase", "s_start", "s_end"} & set(start):
            start[name] = 1 - (1 - start[name]) * (1 + share / 2)
        starts.append(start)
    return starts


def _best(problem: _Problem, starts: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return min(map(problem.solve, starts), key=problem.deviance)


def _redraw(
    problem: _Problem, values: Mapping[str, float], rows: slice, random: np.random.Generator
) -> list[dict[str, float]]:
    """Refit to counts drawn from the fit, as scattered as the real ones."""
    dispersion = problem.dispersion(values)
    if all(assay.counted for assay in problem.assays):
        dispersion = max(dispersion, 1)

    def redrawn(assay: Assay, expected: Floats) -> Assay:
        cells = assay.counts.sum(axis=1)
        fewer = np.maximum(np.round(cells / dispersion), 1).astype(np.int64)
        drawn = random.multinomial(fewer, expected / expected.sum(axis=1, keepdims=True))
        return replace(assay, counts=drawn * (cells / fewer)[:, None])

    expected = problem.expected(values)
    return [
        replace(problem, assays=list(map(redrawn, problem.assays, expected))).solve(values, 1e-3)
        for _ in range(rows.start, rows.stop)
    ]


def _curves(problem: _Problem, values: Mapping[str, float]) -> pd.DataFrame:
    parts = []
    for assay, expected in zip(problem.assays, problem.expected(values), strict=True):
        for index, stage in enumerate(assay.stages):
            if stage != "unbudded":
                fractions = {"measured": assay.fractions[:, index], "fitted": expected[:, index]}
                labels = {"assay": assay.kind, "stage": stage, "time": assay.times}
                parts.append(pd.DataFrame(labels | fractions))
    return pd.concat(parts, ignore_index=True)


def _warnings(fit: PopulationFit, problem: _Problem) -> list[str]:
    warnings = []
    if (fit.rms or 0) > _POOR_RMS:
        cause = "the values that you fixed" if problem.fixed else "the counts and their times"
        warnings.append(
            f"The population fits the {fit.source} data poorly (RMS error {fit.rms:.2f} in the "
            f"fraction of cells), so the corrected profiles are doubtful. Check {cause}."
        )
    population = fit.population
    last = max(assay.times.max() for assay in problem.assays)
    if "period" in problem.bounds and last < population.recovery + 1.25 * population.period:
        warnings.append(
            f"The {fit.source} data end before the second cycle is under way, so they fix the "
            f"period poorly. Give {flag('period')} if it is known."
        )
    return warnings
