"""Checks of the samples against their labels. They report, and never drop or relabel a sample."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from exprlab._data.design import Design, level_codes, level_names, model_columns
from exprlab._data.expression import Expression
from exprlab._prepare.conditions import smooth_curves
from exprlab._prepare.overview import MIN_GENES, Overview
from exprlab._prepare.quality import MIN_SAMPLES, components, failed_samples
from exprlab._prepare.structure import is_quantity
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import flag, preview
from exprlab._stats.averages import level_means
from exprlab._stats.harmonic import waves
from exprlab._stats.projection import decompose, orthonormal
from exprlab._stats.ranks import evenly

_SEPARATION = 6.0
"""Groups this many standard deviations apart do not overlap, even among thousands of samples."""
_TIME_GENES = 50
"""Enough to cover all phases of a cycle, and few enough that each has a clear pattern."""
_MAX_TIMED_SAMPLES = 1000
_MISFIT = 4.0
"""A sample lies twice as far from its own time as from another, and as samples usually do."""


class SampleChecks:
    """The checks of one table, made on the first call."""

    def __init__(self, view: Overview, design: Design) -> None:
        self._subject: tuple[Overview, Design] | None = view, design
        self._found: tuple[list[str], list[str]] = [], []

    def __call__(self) -> tuple[list[str], list[str]]:
        if (subject := self._subject) is not None:
            self._found, self._subject = _check_samples(*subject), None
        return self._found

    def __getstate__(self) -> dict[str, object]:
        self()  # A few sentences travel to a worker, and not the table.
        return self.__dict__


def _check_samples(view: Overview, design: Design) -> tuple[list[str], list[str]]:
    """Return what the user must look into, and what else the checks found."""
    data = view.data
    names, n_genes = data.values.columns, view.typical.shape[1]
    if n_genes < MIN_GENES or len(names) < 4 or data.scale == "boolean":
        return [], []
    alerts, passed = [], []
    failed = failed_samples(view, design.columns.values())["outlier"].to_numpy()
    if failed.any():
        alerts.append(
            f"Far from the other samples, as failed ones are: {preview(sorted(names[failed]))}. "
            f"Nothing was left out; {flag('where')} chooses the samples."
        )
    elif len(names) >= MIN_SAMPLES:
        passed.append("looks failed")
    timed = "time" in design.named("time") and len(names) <= _MAX_TIMED_SAMPLES
    timed = timed and not data.samples["time"].isna().any()
    if len(design.levels) > 1:
        values = _less_covariates(view.variable, design, timed=timed)
        found = _in_other_groups(values[~failed], design.labels[~failed])
        moved = sorted(
            f"{names[~failed][sample]} ('{design.levels[own]}', but like '{design.levels[other]}')"
            for sample, own, other in found
        )
        if moved:
            alerts.append(
                f"These samples sit with another '{design.group}' than their own, as if labels "
                f"were swapped: {'; '.join(moved[:8])}. They were analysed as labelled."
            )
        else:
            passed.append("sits with another group")
    if timed and data.samples["time"].nunique() >= 4:
        contradicted = _time_alerts(data, design, view.variable)
        alerts += contradicted
        passed += [] if contradicted else ["contradicts its time"]
    listed = ", ".join([*passed[:-2], " or ".join(passed[-2:])])
    checks = [f"No sample {listed}."] if passed else []
    return alerts, checks + _component_findings(design, view.variable[~failed], ~failed)


def _less_covariates(values: Floats, design: Design, *, timed: bool) -> Floats:
    rivals = [name for name in design.rivals if design.separates(name)]
    terms = list(design.terms([*design.covariates, *rivals]).values())
    if timed:
        terms.append(smooth_curves(design.samples["time"].to_numpy(float))[:, 1:])
    if not terms:
        return values
    nuisance = np.hstack(terms)
    # The solution is the shortest, so long columns for the groups take all that the two share.
    groups = 1000 * np.eye(design.labels.max() + 1)[design.labels]
    effects = decompose(np.hstack([nuisance, groups]))[1][: nuisance.shape[1]] @ values
    rest: Floats = values - (nuisance - nuisance.mean(axis=0)) @ effects
    return rest


def _in_other_groups(values: Floats, labels: Ints) -> list[tuple[int, int, int]]:
    """Find (sample, own group, other group) where groups are well apart without that sample."""
    everyone = np.ones(len(labels), dtype=bool)
    sizes = np.bincount(labels)
    nearest = _centroid_distances(values, labels, everyone).argmin(axis=1)
    moved = (nearest != labels) & (sizes[labels] > 2)
    if not 0 < moved.sum() <= max(2, len(labels) // 4):
        return []
    distances, found = _centroid_distances(values, labels, ~moved), []
    means = np.array([values[(labels == g) & ~moved].sum(axis=0) for g in range(len(sizes))])
    means /= np.maximum(np.bincount(labels[~moved], minlength=len(sizes)), 1)[:, None]
    noise = np.square(values - means[labels])[~moved].sum(axis=0)
    noise /= max((~moved).sum() - len(sizes), 1)
    for sample in np.flatnonzero(moved):
        own, other = labels[sample], nearest[sample]
        sides = [np.flatnonzero((labels == group) & ~moved) for group in (own, other)]
        if min(map(len, sides)) < 2:
            continue
        position = distances[:, own] - distances[:, other]
        low, high = (position[side].mean() for side in sides)
        squares = sum(np.square(position[side] - position[side].mean()).sum() for side in sides)
        # A handful of samples may agree by luck, so the spread is at least what noise gives.
        floor = 4 * np.square(means[own] - means[other]) @ noise
        spread = np.sqrt(max(squares / (sum(map(len, sides)) - 2), floor))
        if high - low > _SEPARATION * spread and position[sample] - low > 0.75 * (high - low):
            found.append((int(sample), int(own), int(other)))
    return found


def _centroid_distances(values: Floats, labels: Ints, used: Bools) -> Floats:
    """Return squared distances, samples × groups, to the mean of the other ``used`` members.

    The noise of that mean is taken off, or small groups would seem further away than large ones.
    """
    members = np.eye(labels.max() + 1)[labels] * used[:, None]
    sums, norms = members.T @ values, np.square(values).sum(axis=1, keepdims=True)
    products = values @ sums.T - members * norms
    counts = members.sum(axis=0) - members
    pairs = np.square(sums).sum(axis=1) - norms.T @ members - 2 * members * products
    squares = (
        norms - 2 * products / np.maximum(counts, 1) + pairs / np.maximum(counts * (counts - 1), 1)
    )
    # One other member has no pairs, and keeps its noise.
    lone = (norms.T @ members - members * norms) * (counts == 1)
    return np.where(counts > 0, squares + lone, np.inf)


def _time_alerts(data: Expression, design: Design, values: Floats) -> list[str]:
    """Check each course against the others if they are several, and then against itself."""
    times, names = data.samples["time"].to_numpy(float), data.values.columns
    splitting = design.samples[design.named("tested", "series")].apply(level_names)
    courses = pd.Series([" ".join(dict.fromkeys(row)) for row in splitting.to_numpy()], names)
    codes = level_codes(courses)
    values = values - level_means(values, codes)[codes]
    alerts, misplaced = [], []
    scrambled = _scrambled_courses(values, times, codes) if codes.max() >= 2 else {}
    for code in range(codes.max() + 1):
        own = codes == code
        where = f" of {name}" if (name := courses[own].iloc[0]) else ""
        if code in scrambled:
            alerts.append(
                f"The time labels{where} look wrong: by the genes that are rhythmic in the other "
                f"courses, {scrambled[code]} of its {own.sum()} samples belong to other times."
            )
        elif "clock" in data.samples and _twice_a_day(values[own], times[own]):
            alerts.append(
                f"The time labels{where} look wrong: the most rhythmic genes peak twice a day, and "
                "hardly any once. Two replicate courses that lie end to end would do that."
            )
        elif len(np.unique(times[own])) >= 4:
            found = _at_other_times(values[own], times[own], daily="clock" in data.samples)
            misplaced += [
                f"{names[own][i]} (at {times[own][i]:g}, but like {t:g})" for i, t in found
            ]
    if misplaced:
        alerts.append(
            "The genes that change over time contradict these samples' time labels: "
            f"{'; '.join(sorted(misplaced)[:8])}. They were analysed as labelled."
        )
    return alerts


def _best_fitted(values: Floats, curves: Floats, count: int = _TIME_GENES) -> tuple[Floats, float]:
    """Return the genes that some curves fit best, at one scale, and their mean R²."""
    totals = np.maximum(np.square(values).sum(axis=0), 1e-12)
    fitted = np.square(orthonormal(curves).T @ values).sum(axis=0)
    # A moderated F, or quiet genes that fit by luck would be taken for the best.
    merit = fitted / (totals - fitted + np.median(totals - fitted) + 1e-12)
    best = np.argsort(-merit)[: min(count, len(merit) // 5)]
    return values[:, best] / np.sqrt(totals[best]), float((fitted / totals)[best].mean())


def _at_other_times(values: Floats, times: Floats, *, daily: bool) -> list[tuple[int, float]]:
    """Find the samples that lie on the curve of the others, but far from their own place on it."""
    distinct, place = np.unique(times, return_inverse=True)
    genes = _best_fitted(values, waves(times, 24) if daily else smooth_curves(times))[0]
    kernel = np.exp(-np.square(np.arange(len(distinct))[:, None] - place))  # Times × samples.
    sums, totals = kernel @ genes, kernel.sum(axis=1)
    norms, products = np.square(genes).sum(axis=1, keepdims=True), genes @ sums.T
    own, rest = kernel.T, np.maximum(totals - kernel.T, 1e-12)
    lengths = np.square(sums).sum(axis=1) - 2 * own * products + own**2 * norms
    misfit = norms - 2 * (products - own * norms) / rest + lengths / rest**2
    at_label, best = misfit[np.arange(len(times)), place], misfit.argmin(axis=1)
    usual, least = np.median(at_label), misfit.min(axis=1)
    # A lone first or last sample has neighbours on one side only, and may be a start or an end.
    exposed = (np.bincount(place)[place] == 1) & np.isin(place, [0, len(distinct) - 1])
    wrong = (at_label > _MISFIT * np.maximum(least, usual)) & (at_label > norms.mean())
    wrong &= usual < 0.4 * norms.mean()  # A weak pattern cannot date a sample.
    wrong &= (least < 2 * usual) & (np.abs(best - place) > 1) & ~exposed
    return [(int(sample), float(distinct[best[sample]])) for sample in np.flatnonzero(wrong)]


def _scrambled_courses(values: Floats, times: Floats, codes: Ints) -> dict[int, int]:
    """Count the misplaced samples of each course that has the common pattern in another order."""
    place = np.unique(times, return_inverse=True)[1]
    if np.bincount(place).min() < 3:
        return {}
    genes = _best_fitted(values, np.eye(place.max() + 1)[place], _TIME_GENES // 2)[0]
    curve = level_means(genes, place)
    lengths = np.outer(np.linalg.norm(genes, axis=1), np.linalg.norm(curve, axis=1))
    likeness = genes @ curve.T / np.maximum(lengths, 1e-12)
    # A course that is only early or late fits once all its labels are moved by the same amount.
    shifts = (place[:, None] + np.arange(len(curve))) % len(curve)
    shifted = level_means(np.take_along_axis(likeness, shifts, axis=1), codes)
    at_best = level_means(likeness.max(axis=1, keepdims=True), codes)[:, 0]
    usual = float(np.median(shifted[:, 0]))
    wrong = (usual > 0.5) & (at_best > 0.75 * usual) & (shifted.max(axis=1) < at_best / 2)
    off = likeness[np.arange(len(times)), place] < likeness.max(axis=1) / 2
    return {int(code): int(off[codes == code].sum()) for code in np.flatnonzero(wrong)}


def _twice_a_day(values: Floats, hours: Floats) -> bool:
    """Tell whether a course on a circadian clock has strong 12-hour waves, and no daily ones."""
    if len(np.unique(hours % 24)) < 6 or len(hours) < 12:
        return False
    daily, twice = (_best_fitted(values, waves(hours, period), 10)[1] for period in (24, 12))
    beyond_chance = values.shape[1] * (1 - twice) ** ((len(hours) - 3) / 2) < 0.05
    return beyond_chance and twice * (1 - daily) > 2 * daily * (1 - twice)


def _component_findings(design: Design, values: Floats, used: Bools) -> list[str]:
    """Name the column that goes best with each of the two main components."""
    samples = design.samples[used].iloc[rows := evenly(int(used.sum()), 1000)]
    names = [name for name, c in design.columns.items() if c.role != "time" or name == "time"]
    if not names:
        return []
    scores, explained = components((values[rows] - values[rows].mean(axis=0)).T)
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-12)
    p_values = np.ones((len(names), 2))
    for row, name in zip(p_values, names, strict=True):
        column = design.columns[name]
        if column.is_label:
            codes = level_codes(samples[name])
            shares, k = np.square(level_means(scores, codes)).T @ np.bincount(codes), codes.max()
        elif is_quantity(samples[name]):
            line = model_columns(samples[name], is_label=False)
            basis = orthonormal(smooth_curves(line[:, 0], 12)[:, 1:] if name == "time" else line)
            shares, k = np.square(basis.T @ scores).sum(axis=0), basis.shape[1]
        else:
            continue
        if (df := len(scores) - k - 1) > 0 and k > 0:
            row[:] = fdtrc(k, df, shares / k / np.maximum((1 - shares) / df, 1e-12))
    parts = []
    for ordinal, share, own in zip(("first", "second"), explained, p_values.T, strict=True):
        best = [
            f"'{names[i]}'"
            for i in np.argsort(own.round(12), kind="stable")
            if own[i] * len(names) < 0.05
        ]
        parts.append(
            f"the {ordinal} ({share:.0%} of the variance) goes with "
            f"{' and '.join(best[:3]) or 'no column'}"
        )
    return [f"Of the main components, {parts[0]}, and {parts[1]}."]
