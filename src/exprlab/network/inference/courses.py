"""Time courses as network inference sees them: one state per series and time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.names import plain_name
from exprlab._data.provenance import Provenance
from exprlab._data.status import LOW_COUNTS, Statuses
from exprlab._prepare.courses import times_of
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.inference.binarization import is_boolean
from exprlab.normalize.options import Between

MAX_GENES = 5000
_FORCING_COLUMNS = {"knockout": 0, "overexpressed": 1}
_CONDITIONS = {"condition", "group", "genotype", "strain", "treatment", "tissue", "celltype"}
_NOTHING_FORCED = {"", "-", "na", "no", "none", "wt", "control"}


@dataclass(frozen=True, eq=False)
class Courses:
    """States in order of series and time.

    Attributes
    ----------
    genes, status
        The genes, and ``ok`` or why one can be no regulator.
    values
        Genes × states, with replicates averaged. NaN is missing.
    forced
        Genes × states: where a gene was knocked out or over-expressed.
    series, times
        For each state, its series as a position in ``series_names``, and its time.
    starts, weights
        For each transition, the state that it leaves for the next one, and its weight.
    boolean
        Whether the values were given as 0 and 1.
    """

    genes: tuple[str, ...]
    status: tuple[str, ...]
    values: Floats
    forced: Bools
    series: Ints
    series_names: tuple[str, ...]
    times: Floats
    starts: Ints
    weights: Floats
    boolean: bool
    provenance: Provenance

    @property
    def usable(self) -> Bools:
        """Which genes vary, and are observed often enough to regulate."""
        return np.array([status == "ok" for status in self.status])

    @property
    def name_ranks(self) -> Ints:
        """Each gene's alphabetical rank. Random draws follow it, not the order of the table."""
        return np.argsort(np.argsort(self.genes))

    def spans(self) -> list[slice]:
        """Return the states of each series."""
        edges = np.flatnonzero(np.diff(self.series, prepend=-1, append=-1)).tolist()
        return [slice(*pair) for pair in pairwise(edges)]


def courses_of(
    data: Expression,
    *,
    genes: Sequence[str] | None = None,
    weights: str | None = None,
    between: Between | None = None,
) -> Courses:
    """Order the samples, average replicates and find the transitions.

    The sample facts ``series``, ``knockout`` and ``overexpressed`` are used if they exist.
    ``weights`` names a further one; a transition gets the smaller weight of its two states.
    """
    ready = prepare(data, Needs(scale="any", courses="several", between=between))
    timed = ready.data
    boolean = is_boolean(timed.matrix)
    table, faint = _chosen_genes(timed, genes, ready.status)
    levels, unknown = _forced_levels(table, timed.values.index)
    (series, splitting), times = _series_numbers(table, levels), times_of(table)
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
    status = _status(values, faint)
    starts, steps, warnings = _transition_starts(series, times)
    state_weights = _state_means(_sample_weights(table, weights)[None, order], first)[0]

    if splitting:
        steps.append(f"Samples were split into series by: {preview(splitting)}.")
    if len(first) < len(order):
        steps.append(f"Replicates were combined by their {'majority' if boolean else 'mean'}.")
    if (levels >= 0).any():
        steps.append("Genes were held at their lowest or highest level where they were forced.")
    if unknown:
        warnings.append(f"These forced genes are not in the table: {preview(unknown)}.")
    if idle := preview(table.values.index[status != "ok"]):
        warnings.append(
            f"These genes are constant, faint or mostly missing, so regulate nothing: {idle}."
        )
    return Courses(
        genes=tuple(table.values.index),
        status=tuple(status.tolist()),
        values=values,
        forced=levels >= 0,
        series=series,
        series_names=_series_names(table, series, order[first]),
        times=times,
        starts=starts,
        weights=np.minimum(state_weights[starts], state_weights[starts + 1]),
        boolean=boolean,
        provenance=table.provenance.add(steps=steps, warnings=warnings),
    )


def _chosen_genes(
    data: Expression, genes: Sequence[str] | None, status: Statuses
) -> tuple[Expression, Bools]:
    """Return the chosen genes, each once, and which of them have too few counts."""
    faint = data.values.index.difference(data.values.index[status != LOW_COUNTS])
    if genes is not None:
        data = _listed_genes(data, genes)
    data = collapse(data)
    if not 0 < len(data.values) <= MAX_GENES:
        raise InputError(
            f"Networks are inferred for 1 to {MAX_GENES:,} genes, not {len(data.values):,}. "
            f"List those of interest with {flag('genes')}."
        )
    return data, data.values.index.isin(faint)


def _listed_genes(data: Expression, genes: Sequence[str]) -> Expression:
    """Find genes by identifier or, failing that, by symbol. They keep the table's order."""
    wanted, names = list(genes), data.values.index
    for column in data.genes:
        if plain_name(column).endswith(("symbol", "genename")):
            symbols = data.genes[column].astype(str).str.casefold()
            by_symbol = names.groupby(symbols.to_numpy())
            found = ([x] if x in names else by_symbol.get(str(x).casefold(), [x]) for x in wanted)
            wanted = [name for group in found for name in group]
    match = GeneIndex(names).find(wanted, sources=("the gene list", "the table"))
    absent = f"These listed genes are not in the table: {preview(match.missing)}."
    chosen = data.take_genes(names.isin(names[match.right]))
    return chosen.noted(warnings=[absent] if match.missing else [])


def _forced_levels(data: Expression, all_genes: pd.Index) -> tuple[Ints, list[str]]:
    """Return genes × samples of 0, 1, or -1 for free, and the names that were not found."""
    levels = np.full(data.values.shape, -1, dtype=np.int64)
    unknown: set[str] = set()
    for column in data.samples:
        level = _FORCING_COLUMNS.get(plain_name(column).removesuffix("s"))
        if level is None:
            continue
        folded, known = data.values.index.str.casefold(), set(all_genes.str.casefold())
        cells = data.samples[column].astype(object).fillna("").astype(str).to_numpy()
        for cell in set(cells):
            names = {name.strip() for name in re.split("[,;]", cell.removesuffix(".0"))}
            levels[np.ix_(folded.isin([name.casefold() for name in names]), cells == cell)] = level
            unknown |= {name for name in names if name.casefold() not in known | _NOTHING_FORCED}
    return levels, sorted(unknown)


def _series_numbers(data: Expression, levels: Ints) -> tuple[Ints, list[str]]:
    """Number the series, and name the facts that split them.

    A mutant or a treated sample that was taken beside the control is no replicate of it.
    """
    series = np.zeros(len(data.samples), dtype=np.int64)
    if "series" in data.samples:
        series = _codes(data.samples["series"])
    kinds = {str(x): _codes(data.samples[x]) for x in data.samples if plain_name(x) in _CONDITIONS}
    if (levels >= 0).any():
        patterns = levels[np.argsort(data.values.index.to_numpy(str))]
        forced = patterns[(patterns >= 0).any(axis=1)]
        kinds["forced genes"] = np.unique(forced, axis=1, return_inverse=True)[1]
    splitting = []
    for name, kind in sorted(kinds.items()):
        counts = pd.Series(kind).groupby([series, times_of(data)]).nunique()
        mixed = np.isin(series, counts.index.get_level_values(0)[counts > 1])
        series = np.unique(series * (kind.max() + 1) + kind * mixed, return_inverse=True)[1]
        splitting += [name] * bool(mixed.any())
    return series, splitting


def _codes(fact: pd.Series) -> Ints:
    codes: Ints = pd.factorize(fact.astype(str).fillna(""), sort=True)[0]
    return codes


def _series_names(data: Expression, series: Ints, samples: Ints) -> tuple[str, ...]:
    opening = samples[np.unique(series, return_index=True)[1]]
    if "series" in data.samples and data.samples["series"].iloc[opening].is_unique:
        return tuple(map(str, data.samples["series"].iloc[opening]))
    return tuple(str(number + 1) for number in range(len(opening)))


def _state_means(values: Floats, first: Ints) -> Floats:
    observed = np.isfinite(values)
    counts = np.add.reduceat(observed, first, axis=1, dtype=float)
    means: Floats = np.add.reduceat(np.where(observed, values, 0), first, axis=1)
    return means / np.where(counts > 0, counts, np.nan)


def _status(values: Floats, faint: Bools) -> np.ndarray:
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    sparse = np.isnan(values).mean(axis=1) > 0.5
    flat = ~(high - low > 1e-12 * np.abs(high))
    return np.select([faint, sparse, flat], [LOW_COUNTS, "too few values", "constant"], "ok")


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
        raise InputError("Network inference needs two or more times within one series.")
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
