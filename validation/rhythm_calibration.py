"""The default rhythm test on simulated data.

False calls are the share of p < 0.05 among 6,000 null genes. False discoveries are the share of false calls at
q < 0.05, pooled over 4 tables of 3,000 genes of which a tenth have a rhythm of twice the noise's scale. Each
cell has the period given, then estimated (where the times can tell it). Heavy tails are t with 2 degrees of freedom,
ties are Poisson(0.7), and the trend is a ramp of ±1.5 standard deviations. Technical replicates leave six
independent values, in which such a rhythm is almost never called, so theirs is three times as large. The test was
developed on these kinds of noise.

The peers' power is from stored simulations of the same design: the most powerful test that holds its level in white
noise, RAIN and JTK. In brackets are their false calls in white noise and under AR(1) 0.5. None of the three keeps its level
under autocorrelation. All simulated genes have the same noise, which flatters a test that shares variance.

Periods are from 24 times over two days: each gene's (1,200 waves of three times the noise, range 18–32), and the shared
one (200 tables of 1,000 genes). With weaker waves, slow noise pulls the shared period up, and its interval covers less often.
"""

import numpy as np
import pandas as pd

from exprlab import Expression
from exprlab._stats.period import estimate_period
from exprlab.rhythm import detect
from exprlab.simulate import rhythm_data
from validation._harness import Row, data_folder

DESIGNS = {
    "18 points": (np.arange(18) * 7.0, 63.0),
    "24 uneven points": (np.r_[10, 30, 50, 70:251:10, 270, 290].astype(float), 115.0),
    "6 times × 4": (np.repeat(np.arange(6) * 4.0, 4), 24.0),
}
NOISES = ("white", "heavy tails", "ties", "20% gaps")
NOISES_OVER_TIME = ("trend", "AR(1) 0.5")


def as_table(values, times):
    names = [f"s{i:03}" for i in range(len(times))]
    frame = pd.DataFrame(values, index=[f"g{i}" for i in range(len(values))], columns=names)
    return Expression(frame, pd.DataFrame({"time": times}, index=names), scale="log2")


def autoregressive(white, times, rho):
    lags = np.abs(times[:, None] - times) / np.median(np.diff(times))
    return white @ np.linalg.cholesky(rho**lags).T


def noise(kind, n_genes, times, rng):
    white = rng.standard_normal((n_genes, len(times)))
    quarter = rng.random((n_genes, 1)) < 0.25
    match kind:
        case "heavy tails":
            return rng.standard_t(2, white.shape)
        case "ties":
            return rng.poisson(0.7, white.shape).astype(float)
        case "20% gaps":
            return np.where(rng.random(white.shape) < 0.2, np.nan, white)
        case "trend":
            return white + 3 * (times - times.mean()) / np.ptp(times)
        case "AR(1) 0.5":
            return autoregressive(white, times, 0.5)
        case "a quarter AR(1)":
            return np.where(quarter, autoregressive(white, times, 0.5), white)
        case "a quarter AR(1) and noisier":
            return np.where(quarter, 1.5 * autoregressive(white, times, 0.5), white)
        case "technical replicates":
            _, which = np.unique(times, return_inverse=True)
            return 0.5 * white + rng.standard_normal(white.shape)[:, which]
    return white


def wave(n_genes, times, period, rng):
    return np.cos(2 * np.pi * (times / period + rng.random((n_genes, 1))))


def false_calls(kind, times, period, *, given=True, n_genes=6000, seed=0):
    rng = np.random.default_rng([seed, len(times), len(kind)])
    values = noise(kind, n_genes, times, rng)
    if not given:  # Something must have the period for it to be found.
        values[:200] += 3 * wave(200, times, period, rng)
    # Normalization would remove a trend that all genes share, and leave the test nothing to face.
    found = detect(as_table(values, times), period=period if given else None, between="none")
    table = found.table.sort_index()
    return (table.p_value[200:].dropna() < 0.05).mean()


def false_discoveries(kind, times, period, *, given=True, n_genes=3000, tables=4):
    false = calls = 0
    for seed in range(tables):
        rng = np.random.default_rng([seed, len(times), len(kind), 1])
        if kind == "counts":
            distinct = np.unique(times)
            options = {"period": period, "noise": "counts", "amplitude": 0.6, "seed": seed}
            replicates = len(times) // len(distinct)
            data = rhythm_data(
                n_genes=n_genes, times=distinct, replicates=replicates, **options
            ).data
        else:
            values = noise(kind, n_genes, times, rng)
            amplitude = 6 if kind == "technical replicates" else 2
            values[: n_genes // 10] += amplitude * wave(n_genes // 10, times, period, rng)
            data = as_table(values, times)
        between = None if kind == "counts" else "none"
        called = detect(data, period=period if given else None, between=between).rhythmic.index
        false, calls = false + (called >= n_genes // 10).sum(), calls + len(called)
    return false / max(calls, 1)


def power(outliers, *, n_genes=4000):
    times, period = DESIGNS["18 points"]
    rng = np.random.default_rng(outliers)
    values = noise("white", n_genes, times, rng) + np.sqrt(2) * wave(n_genes, times, period, rng)
    spoiled = rng.random(values.shape).argsort(axis=1) < outliers
    values[spoiled] = rng.uniform(5, 6, spoiled.sum()) * rng.choice([-1, 1], spoiled.sum())
    return (detect(as_table(values, times), period=period).table.p_value < 0.05).mean()


def coverage(kind, *, n_genes=4000):
    times, period = DESIGNS["18 points"]
    rng = np.random.default_rng(len(kind))
    values, peak = noise(kind, n_genes, times, rng), rng.uniform(0, period, n_genes // 5)
    values[: len(peak)] += 3 * np.cos(2 * np.pi * (times - peak[:, None]) / period)
    table = detect(as_table(values, times), period=period).table.sort_index()[: len(peak)]
    miss = np.abs((table.peak_time - peak + period / 2) % period - period / 2)
    tested = table.status == "ok"
    holds_peak = ~(miss > table.peak_time_upper - table.peak_time)
    return table.amplitude_lower.le(3).mul(table.amplitude_upper.ge(3))[tested].mean(), holds_peak[
        tested
    ].mean()


def period_coverage(kind, *, n_genes=4000):
    times, rng = np.arange(24) * 2.0, np.random.default_rng(len(kind))
    values, periods = noise(kind, n_genes, times, rng), rng.uniform(21, 27, 3 * n_genes // 10)
    values[: len(periods)] += 3 * wave(len(periods), times, periods[:, None], rng)
    table = detect(as_table(values, times), period=(18, 32)).table.sort_index()[: len(periods)]
    held = (table.period_lower <= periods) & ~(table.period_upper < periods)
    return held[table.status == "ok"].mean()


def shared_period_coverage(kind, *, tables=200):
    times, rng, held = np.arange(24) * 2.0, np.random.default_rng(len(kind)), []
    for period in rng.uniform(21, 26, tables):
        values = noise(kind, 1000, times, rng)
        values[:100] += 3 * wave(100, times, period, rng)
        low, high = estimate_period(values, times).scan.interval
        held.append(low <= period <= high)
    return np.mean(held)


def _rates(function, kind, design):
    times, period = DESIGNS[design]
    givens = (True,) if design == "6 times × 4" else (True, False)
    rates = [function(kind, times, period, given=given) for given in givens]
    return rates, ", ".join(f"{rate:.1%}" for rate in rates)


def _power_rows():
    stored = pd.read_csv(data_folder() / "rhythms/reference/calibration.csv", index_col=0)
    for outliers, goal, column in ((0, 0.85, "power_clean"), (2, 0.5, "power_outliers")):
        strongest = stored[column][stored["white"] <= 0.065].idxmax()
        peers = (
            f"{name} {row[column]:.2f} ({row['white']:.0%}, {row['ar1_0.5']:.0%})"
            for name, row in stored.loc[[strongest, "RAIN", "JTK"]].iterrows()
        )
        found = power(outliers)
        what = f"Power at 18 points, amplitude √2 in unit noise, {outliers} outliers"
        yield Row(what, f"{found:.2f}", "; ".join(peers), f"≥ {goal}", found >= goal)


def measure():
    rows = []
    for design in DESIGNS:
        replicated = design == "6 times × 4"
        kinds = NOISES + (("technical replicates",) if replicated else NOISES_OVER_TIME)
        for kind in kinds:
            rates, text = _rates(false_calls, kind, design)
            met = all(0.035 <= rate <= 0.065 for rate in rates)
            rows.append(Row(f"False calls: {design}, {kind}", text, goal="3.5–6.5%", met=met))
        mixed = () if replicated else ("a quarter AR(1)", "a quarter AR(1) and noisier")
        for kind in (*kinds, "counts", *mixed):
            rates, text = _rates(false_discoveries, kind, design)
            limit = 0.08 if kind in mixed else 0.07
            what = f"False discoveries: {design}, {kind}"
            rows.append(Row(what, text, goal=f"≤ {limit:.0%}", met=max(rates) <= limit))
    rows += _power_rows()
    for kind in ("white", "heavy tails", "20% gaps", "AR(1) 0.5"):
        text = "{:.1%}, {:.1%}".format(*coverage(kind))
        rows.append(Row(f"Coverage of 95% intervals for amplitude and peak time: {kind}", text))
        shares = period_coverage(kind), shared_period_coverage(kind)
        met = all(0.93 <= share <= 0.97 for share in shares) if kind == "white" else None
        what = f"Coverage for each gene's period and the shared one: {kind}"
        rows.append(Row(what, "{:.1%}, {:.1%}".format(*shares), goal="93–97%", met=met))
    return rows
