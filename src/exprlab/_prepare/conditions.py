"""Time courses side by side in one table: are they conditions, or repeats of one experiment?"""

import math

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from exprlab._data.design import Design
from exprlab._prepare.structure import names_unit
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, analysis_name, flag, preview
from exprlab._stats.association import Residuals
from exprlab._stats.averages import combination_codes
from exprlab._stats.fdr import adjust
from exprlab._stats.moderation import moderate
from exprlab._stats.projection import orthonormal

_MIN_GENES, _MIN_SHARE = 3, 0.1
"""Patterns differ if they do so in this many genes, and in this share of those that have one.
In a small panel, a tenth of the genes will do."""
_MAX_WEIGHT = 16
"""A gene that swings four times as far as the usual one counts in full, and a wild one no more."""
_MAX_TERMS = 600
"""More curves × times than this are judged on smoother curves, to bound the time."""


class SeveralConditions(InputError):
    """One time course was asked of a table that holds several. ``column`` tells them apart."""

    def __init__(
        self, column: str, names: pd.Series, n_genes: int = 0, *, compare: str | None = None
    ) -> None:
        self.column, self.names, self.n_genes = column, names, n_genes
        levels = sorted(set(names) - {""})
        differ = f", whose patterns differ in {n_genes:,} or more genes" if n_genes else ""
        compare = compare or analysis_name(
            f"rhythm --compare {column}", f"rhythm.compare(by={column!r})"
        )
        super().__init__(
            f"The table holds {len(levels)} time courses, one for each '{column}' "
            f"({preview(levels)}){differ}. Choose one, for example with "
            f"{flag('where', {column: levels[0]})}, or compare them with {compare}. If they are "
            f"repeats of one experiment, say so with {flag('subject', column)}."
        )


def follows_time(codes: Ints, times: Floats, *, within: Ints) -> bool:
    """Tell whether each level has a time course, at the others' times or in turns with them."""
    fewest = _distinct_in(codes, np.unique(times, return_inverse=True)[1]).min()
    if fewest < 3:
        return False
    in_turn = np.diff(codes[np.lexsort((codes, times))]) != 0
    return shares_times(codes, times, within) or bool(fewest >= 6 and in_turn.mean() >= 0.9)


def followed_units(design: Design, rows: Ints) -> str | None:
    """Return the subjects, or else blocks, that have one of these samples at each time."""
    times, labels = design.samples["time"].to_numpy(dtype=float)[rows], design.labels[rows]
    for name in design.named("subject") + design.named("block"):
        courses = combination_codes(design.units(name)[rows], labels)
        once = combination_codes(courses, times).max() + 1 == len(times)
        long = np.median(np.bincount(courses)[courses]) >= 3
        is_subject = name == design.subject or names_unit(name)
        is_course = is_subject or follows_time(courses, times, within=labels)
        if once and long and is_course and courses.max() > labels.max():
            return name
    return None


def shares_times(codes: Ints, times: Floats, within: Ints) -> bool:
    """Tell whether most samples have a peer of another level at their time."""
    cells = combination_codes(within, np.unique(times, return_inverse=True)[1])
    return bool((_distinct_in(cells, codes)[cells] > 1).mean() >= 0.5)


def _distinct_in(outer: Ints, inner: Ints) -> Ints:
    """Count the different ``inner`` codes in each level of ``outer``."""
    return np.bincount(outer[np.unique(combination_codes(outer, inner), return_index=True)[1]])


def smooth_curves(times: Floats, limit: int = _MAX_TERMS) -> Floats:
    """Return samples × cosines, the constant first, for all patterns of four steps or longer."""
    distinct, place = np.unique(times, return_inverse=True)
    orders = np.arange(min(len(distinct) // 2 + 1, limit))
    curves: Floats = np.cos(np.pi * np.outer((place + 0.5) / len(distinct), orders))
    return curves


def patterns_differ(
    values: Floats, times: Floats, codes: Ints, *, within: Ints
) -> tuple[int, float]:
    """Count the genes whose time pattern depends on the level, or 0 if they are few.

    Genes are correlated, so many can differ by one accident. The p-value of all of them together,
    which comes second, allows for that.

    ``values`` are samples × genes. Courses that are known to differ have their own ``within``.
    """
    terms = _terms(times, codes, within)
    shared, own, noise, df = _mean_squares(values, terms)
    if df[1] == 0 or df[2] == 0:
        return 0, 1.0
    prior = moderate(noise, np.full(len(noise), float(df[2])))
    variance = np.maximum(prior.variance, 1e-12)
    both = (shared * df[0] + own * df[1]) / (df[0] + df[1])
    patterned = adjust(np.asarray(fdtrc(df[0] + df[1], prior.df, both / variance), float)) < 0.05
    # A difference of a quarter of the shared variance is an amplitude of 1 against 3.
    differs = (fdtrc(df[1], prior.df, own / variance) < 0.001) & (own > shared / 4)
    count = int((patterned & differs).sum())
    if count < max(min(_MIN_GENES, math.ceil(len(noise) / 10)), _MIN_SHARE * patterned.sum()):
        return 0, 1.0
    rest = Residuals(values, np.hstack(terms[:2]), max_weight=_MAX_WEIGHT)
    return count, rest.with_columns(terms[2]).p_value


def patterns_alike(values: Floats, times: Floats, codes: Ints) -> bool:
    """Tell whether levels share most of their variation over time, as replicates do."""
    shared, own, noise, df = _mean_squares(values, _terms(times, codes, np.zeros_like(codes)))
    apart = (own * df[1] + noise * df[2]) / max(df[1] + df[2], 1)
    return bool(shared.sum() > (1 + (codes.max() + 1) / 2) * apart.sum())


def _terms(times: Floats, codes: Ints, within: Ints) -> tuple[Floats, Floats, Floats]:
    """Return the model terms of each course's level, the shared pattern, and each one's own."""
    courses = np.unique(np.column_stack([within, codes]), axis=0, return_inverse=True)[1]
    levels, known = (np.eye(c.max() + 1)[c] for c in (courses, within))
    moments = np.unique(times, return_inverse=True)[1]
    if not shares_times(codes, times, within):  # Only a smooth curve links staggered courses.
        fewest = int(pd.Series(times).groupby(courses).nunique().min())
        curves = smooth_curves(times, min(fewest // 2 + 1, max(_MAX_TERMS // levels.shape[1], 2)))
        return levels, _each(known, curves), _each(levels, curves)
    any_curve = np.eye(moments.max() + 1)[moments]
    curves = smooth_curves(times, max(_MAX_TERMS // levels.shape[1], 2))
    # Without replicates, noise is what is left by a smooth curve.
    n_cells = len(np.unique(np.column_stack([courses, moments]), axis=0))
    small = n_cells <= _MAX_TERMS
    shapes = any_curve if small and n_cells <= 0.75 * len(times) else curves
    return levels, _each(known, any_curve if small else curves), _each(levels, shapes)


def _mean_squares(
    values: Floats, terms: tuple[Floats, ...]
) -> tuple[Floats, Floats, Floats, list[int]]:
    """Split each gene's variation into shared pattern, each level's own pattern, and noise."""
    model, sums, df = np.empty((len(values), 0)), [], []
    for term in terms:
        added = orthonormal(term - model @ (model.T @ term))
        model = np.hstack([model, added])
        sums.append(np.square(added.T @ values).sum(axis=0))
        df.append(added.shape[1])
    sums.append(np.maximum(np.square(values).sum(axis=0) - sum(sums), 0))
    df.append(len(values) - sum(df))
    shared, own, noise = (total / max(n, 1) for total, n in zip(sums[1:], df[1:], strict=True))
    return shared, own, noise, df[1:]


def _each(members: Floats, curves: Floats) -> Floats:
    return (members[:, :, None] * curves[:, None]).reshape(len(members), -1)
