"""Which period to test: the user's, the clock's, or the one that the genes share.

The shared period explains most variance, after a linear trend, in the best 3% of the more variable
half of the genes. If the range to scan is empty, or the best period lies at its end, there is none.
Its interval allows for noise that the genes share.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks, generator, run_tasks
from exprlab._stats.harmonic import WaveModel, fit_waves, trend_column, waves
from exprlab._stats.projection import Projection, centred, decompose, project_out
from exprlab._stats.timecourse import median_step

_SCAN_MIN_STEPS = 4
_SCAN_MIN_CYCLES = 1.5
"""Chosen on Spellman's cdc15 series, where a wider scan picks an artefact of alternate samples."""
_MIN_STEPS_TO_FOLLOW = 3
"""A wave takes three samples a cycle. Longer gaps, as at the end of a response, show none of it."""
_SCAN_MAX_GENES = 5000
"""Bounds the time of a scan."""
_SCAN_BLOCK = 500
"""Periods at a time, which bounds its memory."""
_LEADING_SHARE = 0.03
"""Periods are scored on the genes that fit them best, since most genes have no rhythm."""
_CLEAR_GAIN = 0.15
"""A convention: a shared cycle must explain this share of what chance leaves unexplained."""
_FEW_GENES = 50
"""A convention: among fewer, any one gene may sway the period, so all count as decisive."""
_PEAK_WIDTH = 0.25
"""In cycles gained over the span. A wave's fit falls like a parabola for about this far."""


@dataclass(frozen=True)
class PeriodScan:
    """How well the most rhythmic genes fit each period.

    ``decisive`` marks the genes without which the scan would prefer another period. In a small
    table every gene has a say, so all are marked. ``interval`` is the 95% interval of ``best``,
    if the genes can give one.
    """

    periods: Floats
    explained: Floats
    best: float
    decisive: Bools
    interval: tuple[float, float] | None

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"period": self.periods, "explained": self.explained})


@dataclass(frozen=True)
class Period:
    """A period, or a range of them, and where it came from."""

    low: float
    high: float
    source: Literal["given", "clock", "estimated"]
    scan: PeriodScan | None = None

    @property
    def is_range(self) -> bool:
        return self.low < self.high

    def describe(self, unit: str | None) -> str:
        span = f"{self.low:g} to {self.high:g}" if self.is_range else f"{self.low:g}"
        return f"{span} {unit}" if unit else span

    def grid(self, times: Floats) -> Floats:
        """Return the period, or enough periods to stand for the range."""
        return period_grid(self.low, self.high, times) if self.is_range else np.array([self.low])


class NoPeriod(InputError):
    """The times allow no search for a period, or the genes show none within it."""


def estimate_period(values: Floats, times: Floats, covariates: Floats | None = None) -> Period:
    """Return the period that the genes share, or ask for it if the series cannot tell."""
    low, high = searchable_range(times)
    scan = scan_periods(values, times, period_grid(low, high, times, density=40), covariates)
    best = scan.explained.argmax()
    if 0 < best < len(scan.periods) - 1:
        return Period(scan.best, scan.best, "estimated", scan)
    # A clear fit at the short end is a rhythm too fast to estimate, and not the lack of one.
    fast = best == 0 and beats_chance(
        scan.explained[0],
        scan_periods(shuffled_series(values), times, scan.periods, covariates).explained.max(),
    )
    raise (InputError if fast else NoPeriod)(
        f"The genes share no clear period between {low:.3g} and {high:.3g}, the range that "
        "these times can tell: the fit is best at its very end. Give the period with "
        f"{flag('period')}, or a range to let each gene have its own."
    )


def searchable_range(times: Floats) -> tuple[float, float]:
    """Return the periods that can be found without help.

    Shorter ones are mimicked by artefacts that alternate between samples, longer ones by trends.
    """
    steps = np.sort(np.diff(np.unique(times)))
    longest = np.cumsum(steps) / _SCAN_MIN_CYCLES
    low = _SCAN_MIN_STEPS * median_step(times)
    high = float(longest[longest >= _MIN_STEPS_TO_FOLLOW * steps].max(initial=0))
    if high < 1.2 * low or len(np.unique(times)) < 8:
        raise NoPeriod(
            f"{len(np.unique(times))} times from {times.min():g} to {times.max():g} are too few "
            "to estimate a period: that takes about nine, evenly over one and a half cycles. "
            f"Give it with {flag('period')} (24 for a daily rhythm in hours)."
        )
    return low, high


def shows_repetition(times: Floats, period: float) -> bool:
    """Tell whether the times follow enough cycles to see a wave come back.

    A gap of half a cycle could hide a whole peak, and counts for nothing.
    """
    steps = np.diff(np.unique(times)) / period
    return bool(steps[steps < 0.5].sum() + np.median(steps) >= _SCAN_MIN_CYCLES - 1e-9)


def period_grid(low: float, high: float, times: Floats, *, density: int = 12) -> Floats:
    """Return rising periods, even in frequency, ``density`` to each cycle gained over the span."""
    cycles_gained = np.ptp(times) * (1 / low - 1 / high)
    count = np.clip(density * cycles_gained, 5, max(400, 6 * cycles_gained))
    periods: Floats = 1 / np.linspace(1 / low, 1 / high, math.ceil(count))
    return periods


def scan_periods(
    values: Floats, times: Floats, periods: Floats, covariates: Floats | None = None
) -> PeriodScan:
    """Score periods by the variance they explain in the best 3% of the more variable genes."""
    variable = _by_spread(values)[: max(len(values) // 2, 20)]
    genes = variable[:: math.ceil(len(variable) / _SCAN_MAX_GENES)]
    pve = explained_shares(values[genes], times, periods, covariates=covariates)
    leading = n_leading(len(genes), min(5, math.ceil(len(genes) / 2)))
    ordered = np.zeros((len(genes) + 1, len(periods)), order="F")
    ordered[:-1] = pve
    ordered.partition(-leading - 1, axis=0)
    explained = ordered[-leading:].mean(axis=0)

    # Leaving out a leading gene lets the next best one in.
    leads = np.flatnonzero((pve > ordered[-leading - 1]).any(axis=1))
    without = explained - np.maximum(pve[leads] - ordered[-leading - 1], 0) / leading
    best = int(explained.argmax())
    drift = np.abs(1 / periods[without.argmax(axis=1)] - 1 / periods[best]) * np.ptp(times)
    decisive = np.full(len(values), len(values) < _FEW_GENES)
    decisive[genes[leads]] |= drift > 0.1
    if not 0 < best < len(periods) - 1:
        return PeriodScan(periods, explained, _rounded(periods[best], times), decisive, None)

    # A parabola places the peak between grid points. Its error is that of the leading genes' mean
    # slope, over the curvature (the sandwich estimate).
    before, peak, after = explained[best - 1 : best + 2]
    curvature, step = min(before - 2 * peak + after, -1e-300), 1 / periods[1] - 1 / periods[0]
    frequency = float(1 / periods[best] + step * (before - after) / (2 * curvature))
    period, interval = _rounded(1 / frequency, times), None
    if leading > 1:
        top = np.argsort(-pve[:, best])[:leading]
        slopes = (pve[top, best + 1] - pve[top, best - 1]) / 2
        alike = _design_effect(
            values[genes[top]], times, period, _nuisance(times, covariates, True)
        )
        # The very tip is sharpened by the noise that made it the tip.
        near = np.abs(1 / periods - frequency) * np.ptp(times) <= _PEAK_WIDTH
        near[best - 1 : best + 2] = True
        curvature = min(2 * np.polyfit(np.flatnonzero(near), explained[near], 2)[0], -1e-300)
        error = np.sqrt(slopes.var(ddof=1) / leading * alike) * step / curvature
        if (margin := float(error * stdtrit(leading - 1, 0.975))) < frequency:
            interval = min(1 / (frequency + margin), period), max(1 / (frequency - margin), period)
    return PeriodScan(periods, explained, period, decisive, interval)


def _design_effect(values: Floats, times: Floats, period: float, nuisance: Projection) -> float:
    """Return how much noise that the genes share raises the variance of their common period."""
    wave, rows = waves(times, period), nuisance.apply(centred(values))
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    basis, inverse = decompose(nuisance.apply(wave.T).T)
    rest = Projection(np.hstack([nuisance.basis, basis]))
    sine, cosine = inverse @ rows.T
    # How each fitted wave changes with the frequency.
    changes = rest.apply(times * (np.outer(sine, wave[:, 1]) - np.outer(cosine, wave[:, 0])))
    errors = rest.apply(rows)
    alone = (changes**2).sum(axis=1) @ (errors**2).sum(axis=1)
    return max(float(np.sum((changes.T @ errors) ** 2) / max(alone, 1e-300)), 1.0)


def pay_for_search(p_values: Floats, scan: PeriodScan, times: Floats) -> Floats:
    """Charge the genes that decided the period for the whole search.

    The others are tested at a period that was found just as well without them. The charge is
    the expected number of peaks as high in the range (Baluev 2008).
    """
    width = (1 / scan.periods[0] - 1 / scan.periods[-1]) * math.sqrt(4 * math.pi * times.var())
    factor = 1 + width * np.sqrt(-np.log(np.clip(p_values, 1e-300, 1)))
    return np.where(scan.decisive, np.minimum(p_values * factor, 1), p_values)


def explained_shares(
    values: Floats,
    times: Floats,
    periods: Floats,
    *,
    covariates: Floats | None = None,
    trend: bool = True,
    drift: float = 0.0,
) -> Floats:
    """Return genes × periods: the share of variance that a wave explains, after the other terms."""
    items = [periods[block] for block in blocks(len(periods), _SCAN_BLOCK)]
    shared = (values, times, _nuisance(times, covariates, trend), drift)
    return np.hstack(run_tasks(_explained, items, shared=shared, label="Scanning periods"))


def n_leading(n_genes: int, at_least: int) -> int:
    """Return the number of best-fitting genes that a period is scored on."""
    return max(round(_LEADING_SHARE * n_genes), at_least)


def shuffled_series(values: Floats) -> Floats:
    """Shuffle each row over time, in the same way whatever the order of the rows."""
    return generator(0).permuted(values[_by_spread(values)], axis=1)


def beats_chance(explained: float, shuffled: float) -> bool:
    """Tell whether a scan's best score is clearly above that of the `shuffled_series`."""
    return explained > shuffled + _CLEAR_GAIN * (1 - shuffled)


def dominant_period(rows: Floats, times: Floats) -> float:
    """Return the period whose wave, beside a trend, explains most of complete rows' variance."""
    # The sums of squares depend only on the rows' cross-products, which this few rows share.
    few, nuisance = np.asarray(np.linalg.qr(rows, mode="r")), _nuisance(times, None, trend=True)
    frequencies = np.linspace(0.25 / np.ptp(times), 0.45 / median_step(times), 4 * len(times))
    for _ in range(5):
        best = np.nansum(
            fit_waves(few, times, 1 / frequencies, nuisance).explained, axis=0
        ).argmax()
        around = frequencies[max(int(best) - 1, 0) : best + 2]
        frequencies = np.linspace(around[0], around[-1], 17)
    return float(1 / frequencies.mean())


def _by_spread(values: Floats) -> Ints:
    return np.argsort(-np.nanstd(values, axis=1), kind="stable")


def _nuisance(times: Floats, covariates: Floats | None, trend: bool) -> Projection:
    terms = [trend_column(times) if trend else None, covariates]
    return project_out(np.column_stack([np.ones(len(times)), *(t for t in terms if t is not None)]))


def _explained(
    values: Floats, times: Floats, nuisance: Projection, drift: float, periods: Floats
) -> Floats:
    model, shares = (
        WaveModel(times, periods, nuisance, drift),
        np.empty((len(values), len(periods))),
    )
    # Rows with as many gaps are fitted together, and those without need the least work.
    order = np.argsort(np.isnan(values).sum(axis=1), kind="stable")
    for block in blocks(len(values), max(30_000 // len(periods), 128)):
        fits = model.fit(values[order[block]])
        shares[order[block]] = np.fmin(np.fmax(fits.explained / fits.total, 0), 1 - 1e-14)
    return shares


def _rounded(period: float, times: Floats) -> float:
    """Keep the digits that matter: those that shift the last time by a hundredth of a cycle."""
    return round(float(period), -math.floor(math.log10(period**2 / np.ptp(times) / 100)))
