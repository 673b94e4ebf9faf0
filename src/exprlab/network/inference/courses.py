"""Time courses as network inference sees them: one state per series and time.

Samples without times are series of one state each.

Small panels are normalized only if they are counts in libraries that differ over twofold, and have
50 or more genes, or 6 or more that nearly all follow the total. Fewer cannot show the depth. Among
replicates of 0 and 1, the majority counts. A forced gene is no example for its own rule.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.design import Design, level_codes, level_names
from exprlab._data.expression import Expression
from exprlab._data.facts import Modelled
from exprlab._data.genes import GeneIndex
from exprlab._data.names import plain_name
from exprlab._data.provenance import Provenance
from exprlab._data.status import LOW_COUNTS, OK, Statuses, gene_status
from exprlab._prepare.courses import event_column, times_of
from exprlab._prepare.pipeline import Needs, Prepared
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.averages import combination_codes
from exprlab.network.inference.binarization import is_boolean, prepare_levels
from exprlab.network.inference.options import CourseOptions
from exprlab.normalize.counts import LIKE_DEPTH

MAX_GENES = 5000
"""For searches that hold a number for every pair of genes."""
_MIN_UNTIMED_SAMPLES = 4
"""A convention: a correlation among three samples has only one degree of freedom."""
_FORCING_COLUMNS = {"knockout": 0, "overexpressed": 1}
_NOTHING_FORCED = {"", "-", "na", "no", "none", "wt", "control"}


@dataclass(frozen=True, eq=False)
class Courses:
    """States in order of series and time.

    Attributes
    ----------
    genes, gene_index, status
        The genes, their other names, and ``ok`` or why one can be no regulator.
    values
        Genes × states, with replicates averaged. NaN is missing.
    forced
        Genes × states: where a gene was knocked out or over-expressed.
    series, times
        For each state, its series as a position in ``series_names``, and its time.
    starts
        For each transition, the state that it leaves for the next one.
    state_weights
        What each state counts.
    boolean, log2
        Whether the values were given as 0 and 1, and whether they are log2 of amounts.
    nuisance, strata
        Without times: states × terms for batches and depth, which are no co-expression, and a
        number that the states of one batch and of like depth share.
    shared_noise
        Whether the rows' noise may be largely shared, as that of means over many genes is.
    """

    genes: tuple[str, ...]
    gene_index: GeneIndex
    status: Statuses
    values: Floats
    forced: Bools
    series: Ints
    series_names: tuple[str, ...]
    times: Floats
    starts: Ints
    state_weights: Floats
    boolean: bool
    log2: bool
    provenance: Provenance
    nuisance: Floats
    strata: Ints
    shared_noise: bool = False

    @property
    def timed(self) -> bool:
        """Whether there are transitions."""
        return len(self.starts) > 0

    @property
    def weights(self) -> Floats:
        """What each transition counts."""
        return np.minimum(self.state_weights[self.starts], self.state_weights[self.starts + 1])

    @property
    def usable(self) -> Bools:
        """Which genes vary, and are observed often enough to regulate."""
        return np.asarray(self.status == OK)

    @property
    def name_ranks(self) -> Ints:
        """Each gene's alphabetical rank, usable genes first. Random draws follow this order."""
        return np.argsort(np.lexsort((np.array(self.genes), ~self.usable)))

    def take(self, rows: Ints) -> Self:
        """Return the courses of some genes, without their annotation."""
        genes = tuple(self.genes[row] for row in rows)
        arrays = {name: getattr(self, name)[rows] for name in ("status", "values", "forced")}
        return replace(self, genes=genes, gene_index=GeneIndex(genes), **arrays)

    def symbols(self, which: Bools) -> str:
        """Name some of the genes, for a message."""
        return preview(self.gene_index.symbols[which])

    def spans(self) -> list[slice]:
        """Return the states of each series."""
        edges = np.flatnonzero(np.diff(self.series, prepend=-1, append=-1)).tolist()
        return [slice(*pair) for pair in pairwise(edges)]


def courses_of(
    data: ExpressionLike, options: CourseOptions, *, for_ranking: bool = False
) -> tuple[Prepared, Courses]:
    """Prepare the whole table; then choose genes, average replicates and find the transitions.

    Samples are split into series by the design, and by the genes that the sample sheet's columns
    ``knockout`` and ``overexpressed`` name. ``for_ranking`` admits any number of genes, and
    samples without times.
    """
    given = _without_infinite_others(as_expression(data), options.genes)
    timed = not for_ranking or _has_times(given)
    several: Literal["several"] | None = "several" if timed else None
    needs = Needs(
        scale="any",
        courses=several,
        fits_terms=False,
        removes_batches=not timed,
        between=options.between,
    )
    ready = prepare_levels(given, needs)
    boolean, sizes = is_boolean(ready.data.matrix), ready.library_sizes
    table, expressed = _chosen_genes(ready, options.genes)
    if not for_ranking:
        check_gene_count(len(table.values))
    levels, unknown = _forced_levels(ready.data, table.values.index)
    if timed:
        labels, times = series_labels(table, ready.design), times_of(table)
        series = _split_by_forced_genes(level_codes(labels), table, levels)
        splitting = [name for name in ready.design.named("series", "subject") if name != "series"]
        splitting += ["forced genes"] if series.max() >= labels.nunique() else []
    else:
        labels, times = table.samples.index.to_series(), np.zeros(len(table.samples))
        series, splitting = labels.to_numpy(str).argsort().argsort(), []
    order = np.lexsort((times, series))
    first = np.flatnonzero(
        np.diff(series[order], prepend=-1) | (np.diff(times[order], prepend=0) != 0)
    )
    series, times, levels = series[order][first], times[order][first], levels[:, order[first]]

    values = _state_means(table.matrix[:, order], first)
    if boolean:
        values = np.where(values == 0.5, np.nan, np.round(values))
    low, high = np.fmin.reduce(values, axis=1)[:, None], np.fmax.reduce(values, axis=1)[:, None]
    values = np.where(levels < 0, values, levels if boolean else np.where(levels, high, low))
    status = gene_status(values, expressed=expressed, min_values=len(first) / 2)
    state_weights = _state_means(_sample_weights(table, options.weights)[None, order], first)[0]
    starts, steps, warnings = _transition_starts(series, times) if timed else (first[:0], [], [])
    if not timed and (count := np.count_nonzero(state_weights)) < _MIN_UNTIMED_SAMPLES:
        raise InputError(
            f"Network inference needs two or more times within one series, or else "
            f"{_MIN_UNTIMED_SAMPLES} or more samples, not {count}."
        )

    nuisance, strata = np.empty((len(first), 0)), np.zeros(len(first), np.int64)
    if not timed:
        nuisance, strata, steps = _processing(ready.design, sizes, order)
        if steps:  # Its only step.
            table = table.recorded(Modelled("depth"))
    if splitting:
        steps.append(f"Samples were split into series by: {preview(splitting)}.")
    if len(first) < len(order):
        steps.append(f"Replicates were combined by their {'majority' if boolean else 'mean'}.")
    if (levels >= 0).any():
        steps.append("Genes were held at their lowest or highest level where they were forced.")
        table = table.recorded(Modelled("forced genes"))
    if unknown:
        warnings.append(f"These forced genes are not in the table: {preview(unknown)}.")
    if idle := preview(table.gene_index.symbols[status != OK]):
        warnings.append(
            f"These genes are constant, faint or mostly missing, so regulate nothing: {idle}."
        )
    names = labels.iloc[order[first[np.unique(series, return_index=True)[1]]]]
    return ready, Courses(
        genes=tuple(table.values.index),
        gene_index=table.gene_index,
        status=status,
        values=values,
        forced=levels >= 0,
        series=series,
        series_names=tuple(map(str, names if names.is_unique else range(1, len(names) + 1))),
        times=times,
        starts=starts,
        state_weights=state_weights,
        boolean=boolean,
        log2=table.scale == "log2",
        provenance=table.provenance.add(steps=steps, warnings=warnings),
        nuisance=nuisance,
        strata=strata,
    )


def _processing(
    design: Design, sizes: Floats | None, order: Ints
) -> tuple[Floats, Ints, list[str]]:
    """Return the `Courses.nuisance` and `Courses.strata` of samples in this order, and the steps.

    Even after normalization, faint genes' log counts follow the depth, and are noisier in shallow
    libraries. A line takes out the first, and shuffling within the strata keeps the second.
    """
    batches, steps = design.named("batch"), []
    terms = np.hstack([np.empty((len(order), 0)), *design.terms(batches).values()])
    strata = combination_codes(np.zeros(len(order), np.int64), *map(design.codes, batches))
    if sizes is not None and sizes.max() > LIKE_DEPTH * sizes.min():
        depth = np.log(sizes / sizes.min()) / np.log(LIKE_DEPTH)
        strata = combination_codes(
            strata, (depth * np.ceil(depth.max()) / depth.max() - 1e-9).astype(int)
        )
        if len(order) - terms.shape[1] > _MIN_UNTIMED_SAMPLES:
            terms = np.column_stack([terms, depth])
            steps.append("Each gene's trend with the log of the library size was taken out.")
    return terms[order], strata[order], steps


def _has_times(data: Expression) -> bool:
    if "time" not in data.samples:
        # Times that could not be read are refused with their reason, and not passed over.
        return "time_label" in data.samples and "time_label" not in data.roles
    ignored = data.roles.get("time") == "unused"
    return not ignored and data.samples["time"].nunique() > 1 and event_column(data) is None


def check_gene_count(count: int) -> None:
    """Refuse more genes than a search for rules among all of them can hold."""
    if count > MAX_GENES:
        raise InputError(
            f"Rules are sought among all genes for up to {MAX_GENES:,} genes, not {count:,}. "
            f"List those of interest with {flag('genes')}."
        )


def series_labels(data: Expression, design: Design) -> pd.Series:
    """Name each sample's time course, by all the columns that tell courses or subjects apart."""
    columns = [level_names(data.samples[name]) for name in design.named("series", "subject")]
    labels = [", ".join(parts) for parts in zip(*columns, strict=True)]
    return pd.Series(labels or "1", data.samples.index)


def forcing_columns(data: Expression) -> dict[str, int]:
    """Return the columns of the sample sheet that name forced genes, with the level of those."""
    kinds = {str(name): plain_name(name).removesuffix("s") for name in data.samples}
    return {name: _FORCING_COLUMNS[x] for name, x in kinds.items() if x in _FORCING_COLUMNS}


def rows_by_name(index: GeneIndex, names: Iterable[str]) -> dict[str, list[int]]:
    """Return the rows of each name: none if it is absent, and several for a symbol's probes."""
    rows: dict[str, list[int]] = {name: [] for name in sorted(names)}
    if wanted := list(rows):
        match = index.find(map(str.strip, wanted), sources=("the list", "the table"), minimum=0)
        for name, row in zip(match.every_left.tolist(), match.every_right.tolist(), strict=True):
            rows[wanted[name]].append(row)
    return rows


def _without_infinite_others(data: Expression, genes: Sequence[str] | None) -> Expression:
    """Drop the unlisted genes that have infinite values, for which `prepare` would refuse all."""
    infinite = np.asarray(np.isinf(data.matrix).any(axis=1))
    if genes is None or not infinite.any():
        return data
    infinite[[row for rows in rows_by_name(data.gene_index, genes).values() for row in rows]] = (
        False
    )
    return data.take_genes(~infinite)


def _chosen_genes(ready: Prepared, genes: Sequence[str] | None) -> tuple[Expression, Bools]:
    """Return the chosen genes, once each in the table's order, and which have enough counts."""
    data, names = ready.data, ready.data.values.index
    if genes is not None:
        match = data.gene_index.find(genes, sources=("the gene list", "the table"))
        absent = f"These listed genes are not in the table: {preview(match.missing)}."
        data = data.take_genes(np.unique(match.every_right))
        data = data.noted(warnings=[absent] if match.missing else [])
    data = collapse(data)
    return data, data.values.index.isin(names[ready.status != LOW_COUNTS])


def _forced_levels(data: Expression, genes: pd.Index) -> tuple[Ints, list[str]]:
    """Return ``genes`` × samples of 0, 1, or -1 for free, and the names that the table lacks."""
    levels = np.full((len(genes), len(data.samples)), -1, dtype=np.int64)
    identifiers, unknown = data.values.index, set[str]()
    for column, level in forcing_columns(data).items():
        cells = level_names(data.samples[column])
        named = {cell: set(map(str.strip, re.split("[,;]", cell))) for cell in cells.unique()}
        every = {name for names in named.values() for name in names}
        real = (x for x in every if x.casefold() not in _NOTHING_FORCED or x in identifiers)
        rows = rows_by_name(data.gene_index, real)
        for cell, names in named.items():
            forced = identifiers[[row for name in names for row in rows.get(name, [])]]
            levels[np.ix_(genes.isin(forced), (cells == cell).to_numpy())] = level
        unknown |= {name for name, found in rows.items() if not found}
    return levels, sorted(unknown)


def _split_by_forced_genes(series: Ints, data: Expression, levels: Ints) -> Ints:
    """Renumber the series: a mutant that was taken beside the control is no replicate of it."""
    if (levels < 0).all():
        return series
    patterns = levels[np.argsort(data.values.index.to_numpy(str))]
    strain = np.unique(patterns[(patterns >= 0).any(axis=1)], axis=1, return_inverse=True)[1]
    counts = pd.Series(strain).groupby([series, times_of(data)]).nunique()
    mixed = np.isin(series, counts.index.get_level_values(0)[counts > 1])
    return np.unique(series * (strain.max() + 1) + strain * mixed, return_inverse=True)[1]


def _state_means(values: Floats, first: Ints) -> Floats:
    observed = np.isfinite(values)
    counts = np.add.reduceat(observed, first, axis=1, dtype=float)
    means: Floats = np.add.reduceat(np.where(observed, values, 0), first, axis=1)
    means /= np.where(counts > 0, counts, np.nan)
    # Rounding must not make a constant gene vary.
    low, high = np.fmin.reduce(values, axis=1)[:, None], np.fmax.reduce(values, axis=1)[:, None]
    return np.clip(means, low, high)


def _sample_weights(data: Expression, column: str | None) -> Floats:
    if column is None:
        return np.ones(len(data.samples))
    weights: Floats = pd.to_numeric(data.sample_column(column), errors="coerce").to_numpy(
        dtype=float
    )
    if bad := preview(data.samples.index[~((weights >= 0) & (weights < 1e100))]):
        raise InputError(f"The weights in '{column}' must be numbers, 0 or more. Check: {bad}.")
    return weights


def _transition_starts(series: Ints, times: Floats) -> tuple[Ints, list[str], list[str]]:
    """Pair each state with the next, except across a hole in an otherwise even schedule."""
    starts = np.flatnonzero(np.diff(series) == 0)
    if not len(starts):
        raise InputError(
            "Network inference needs two or more times within one series. To rank edges without "
            f"the times, add {flag('ignore', ['time'])}."
        )
    lengths = np.diff(times)[starts]
    usual = np.quantile(lengths, 0.5, method="lower")
    regular = np.abs(lengths / usual - 1) < 0.25
    hole = (lengths > 1.5 * usual) & (regular.mean() >= 0.6)
    # A series with nothing but long steps has its own schedule.
    n_steps = np.bincount(series[starts])
    hole &= ~((np.bincount(series[starts], hole) == n_steps) & (n_steps >= 3))[series[starts]]
    steps, warnings = [], []
    if hole.any():
        steps.append(
            f"{hole.sum():,} of {len(hole):,} transitions span a gap in the usual step of "
            f"{usual:g}, and were left out."
        )
    if not regular[~hole].all():
        kept = lengths[~hole]
        warnings.append(
            f"Time steps range from {kept.min():g} to {kept.max():g}, but the network takes each "
            "as one update."
        )
    return starts[~hole], steps, warnings
