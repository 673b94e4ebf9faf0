"""Estimate a population from the expression data alone, by how their rhythms fade.

Expression cannot tell an initial spread from a smaller amplitude. No level can be negative, though,
which bounds the spread from above, as does a fifth of the period. The middle of that range is
assumed, but at most a twentieth of the period, and the bands cover all of it.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.harmonic import supports_trend, trend_column, waves
from exprlab._stats.period import beats_chance, explained_shares, n_leading, shuffled_series
from exprlab._stats.projection import centred
from exprlab._stats.timecourse import median_step
from exprlab.asynchrony.population import MAX_CYCLES, Population, PopulationFit

_MAX_SCANNED, _MAX_REFINED = 3000, 300
"""They bound the time: the genes that are scanned, and the best of them that are fitted."""
_DRIFTS = (0.0, 0.05, 0.08, 0.11, 0.15, 0.2)
_MAX_DRIFT = 0.3
"""Conventions: the grid from which the fit starts, and its bound. Reaching that gets a warning."""
_MAX_INITIAL_SPREAD = 0.2
"""As a share of the period. With more, the first cycle would show under half its amplitude."""
_ASSUMED_SPREAD = 0.05
"""The most that is assumed, as a share of the period. It enlarges a plain wave by 5%. In
simulations, twice as much left the profiles of cells that began in step no better than raw data."""


def fit_expression(
    values: Floats, times: Floats, *, fixed: Mapping[str, float], bootstrap: int, seed: int
) -> PopulationFit:
    """Fit the period and the drift to the most rhythmic of these linear genes × samples."""
    curves = _candidates(values)
    start, chosen, warnings = _scan(curves, times, fixed)
    free = [name for name in start if name not in fixed]
    estimates = _refine(chosen, times, start, free)
    widest = _widest_spread(chosen, times, **(start | estimates))
    steps = [f"The population was fitted to the {len(chosen):,} most rhythmic genes."]
    if "initial_spread" not in fixed:
        assumed = min(widest / 2, _ASSUMED_SPREAD * (start | estimates)["period"])
        estimates["initial_spread"] = assumed
        warnings.append(
            "Expression alone cannot tell a spread at release from a smaller amplitude. Since no "
            f"level can be negative, that spread is at most about {widest:.3g}; {assumed:.2g} "
            f"was assumed, and any bands cover the whole range. {flag('budding')} or "
            f"{flag('dna_content')} measure it, and {flag('fixed', {'initial_spread': 0})} "
            "corrects for the later drift only."
        )
    if "recovery" not in fixed:
        steps.append("Without cell counts, phase 0 is where the cells were at time 0.")
    if estimates.get("drift", 0) > 0.99 * _MAX_DRIFT:
        warnings.append(
            "The rhythms fade too fast for a drift to be measured; they may not repeat."
        )
    parts = run_tasks(
        _redraw,
        blocks(bootstrap, 10),
        shared=(chosen, times, start | estimates, free, widest),
        seed=(seed, 1),
        label="Refitting the population",
    )
    return PopulationFit(
        population=Population.of({**start, **fixed, **estimates}),
        source="expression",
        estimates=estimates,
        draws=pd.DataFrame([draw for part in parts for draw in part], columns=list(estimates)),
        provenance=Provenance().add(steps=steps, warnings=warnings),
    )


def _candidates(values: Floats) -> Floats:
    """Return the genes that vary most for their level, each over its mean, with gaps at 1."""
    means = np.nanmean(values, axis=1, keepdims=True)
    positive = means[:, 0] > 0
    if not positive.any():
        raise InputError(
            f"No gene has a positive mean. If the values are logs, give their {flag('scale')}."
        )
    relative = np.nan_to_num(values[positive] / means[positive], nan=1.0)
    count = min(max(len(relative) // 2, 100), _MAX_SCANNED)
    chosen: Floats = relative[np.argsort(-relative.std(axis=1), kind="stable")[:count]]
    return chosen


def _scan(
    curves: Floats, times: Floats, fixed: Mapping[str, float]
) -> tuple[dict[str, float], Floats, list[str]]:
    """Return the best damped wave on a grid, the genes that follow it, and any warnings."""
    span = float(np.ptp(times))
    shortest, longest = max(4 * median_step(times), span / MAX_CYCLES), span / 1.2
    if "period" in fixed:
        periods = np.array([fixed["period"]])
    elif longest > 1.2 * shortest:
        ratio = min(0.04, shortest / span / 4)
        periods = np.geomspace(shortest, longest, math.ceil(math.log(longest / shortest) / ratio))
    else:
        raise InputError(
            f"These times are too few to find the period. Give {flag('period')} or "
            f"{flag('budding')}."
        )
    drifts = [fixed["drift"]] if "drift" in fixed else _DRIFTS
    grid = [{"period": float(period), "drift": drift} for period in periods for drift in drifts]
    n_best = n_leading(len(curves), min(len(curves), 10))
    trend = "period" not in fixed or supports_trend(times, fixed["period"])

    def search(rows: Floats) -> tuple[int, float, Floats]:
        scans = [explained_shares(rows, times, periods, trend=trend, drift=d) for d in drifts]
        shares = np.stack(scans, axis=2).reshape(len(rows), -1)
        scores = np.partition(shares, -n_best, axis=0)[-n_best:].mean(axis=0)
        return int(scores.argmax()), float(scores.max()), shares[:, scores.argmax()]

    best, score, shares = search(curves)
    faint = not beats_chance(score, search(shuffled_series(curves))[1])
    count = min(max(int((shares > 0.7 * score).sum()), n_best), _MAX_REFINED)
    chosen, period = curves[np.argsort(-shares, kind="stable")[:count]], grid[best]["period"]
    if "period" not in fixed and (
        faint or period in periods[[0, -1]] or not _repeats(chosen, times, period)
    ):
        raise InputError(
            f"The genes share no clear cycle with a period between {shortest:.3g} and "
            f"{longest:.3g}, so the population cannot be estimated from them. Give "
            f"{flag('period')}, or cell counts with {flag('budding')} or {flag('dna_content')}."
        )
    warning = f"Genes follow a period of {periods[0]:g} little better than chance."
    return grid[best], chosen, [warning] if faint else []


def _repeats(curves: Floats, times: Floats, period: float) -> bool:
    """Tell whether the typical curve's second cycle resembles its first.

    A damped wave also fits slowly drifting noise, and a response that comes only once. Later cycles
    may have faded into the noise, and would count against a true rhythm.
    """
    early = times <= min(times[-1] - period, times[0] + period)
    later = [np.interp(times[early] + period, times, curve) for curve in curves]
    first, second = centred(curves[:, early]), centred(np.array(later))
    sizes = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return bool(np.median((first * second).sum(axis=1) / np.maximum(sizes, 1e-300)) > 0.5)


def _design(times: Floats, period: float, drift: float, harmonics: int, trend: bool) -> Floats:
    """Return the damped harmonics, then a constant and perhaps a trend."""
    columns = [waves(times, period / k, drift) for k in range(1, harmonics + 1)]
    columns += [np.ones((len(times), 1)), trend_column(times)][: 1 + trend]
    return np.hstack(columns)


def _harmonics(times: Floats, period: float) -> int:
    """Use up to three, while the sampling resolves them and leaves half its freedom."""
    resolved = period / median_step(times) / 2.5
    return int(np.clip(min(resolved, (len(np.unique(times)) - 4) / 4), 1, 3))


def _refine(
    curves: Floats, times: Floats, start: Mapping[str, float], free: list[str]
) -> dict[str, float]:
    """Maximise the likelihood, with a noise level for each gene."""
    if not free:
        return {}
    period = start["period"]
    shape = _harmonics(times, period), supports_trend(times, period)
    totals = np.square(curves).sum(axis=1)

    def named(point: Floats) -> dict[str, float]:
        values = {"period": period * point[0], "drift": point[-1]}
        return {name: float(values[name]) for name in free}

    def loss(point: Floats) -> float:
        values = {**start, **named(point)}
        basis = np.linalg.qr(_design(times, values["period"], values["drift"], *shape))[0]
        return float(np.log(totals * (1 + 1e-9) - np.square(curves @ basis).sum(axis=1)).mean())

    # A drift of zero is a flat spot, so the search starts beside it.
    first = {"period": 1.0, "drift": max(start["drift"], 0.03)}
    bounds = {"period": (0.85, 1.15), "drift": (0.0, _MAX_DRIFT)}
    found = minimize(
        loss,
        [first[name] for name in free],
        bounds=[bounds[name] for name in free],
        method="Nelder-Mead",
        options={"xatol": 1e-3, "fatol": 1e-3},
    )
    return named(found.x)


def _widest_spread(curves: Floats, times: Floats, *, period: float, drift: float) -> float:
    """Bound the initial spread: no curve above 0 has a first wave of over twice its mean."""
    harmonics = _harmonics(times, period)
    design = _design(times, period, drift, harmonics, supports_trend(times, period))
    sine, cosine = np.linalg.lstsq(design, curves.T, rcond=1e-4)[0][:2]
    # The very deepest waves owe some of their depth to noise.
    depth = np.clip(np.quantile(np.hypot(sine, cosine) / 2, 0.8), 1e-9, 1)
    return period * min(math.sqrt(abs(math.log(depth)) / 2) / math.pi, _MAX_INITIAL_SPREAD)


def _redraw(
    curves: Floats,
    times: Floats,
    start: Mapping[str, float],
    free: list[str],
    widest: float,
    rows: slice,
    random: np.random.Generator,
) -> list[dict[str, float]]:
    return [
        _refine(random.choice(curves, len(curves)), times, start, free)
        | {"initial_spread": random.uniform(0, widest)}
        for _ in range(rows.start, rows.stop)
    ]
