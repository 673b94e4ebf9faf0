"""Tables that are not plain genes × samples: turned, long, or with columns of summaries."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.names import is_identifier_header, plain_name
from exprlab._data.samples import SAMPLE_HEADERS, Notes
from exprlab._data.status import row_ranges
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.columns import describes_samples, is_time_header

_MEASURES = ("(raw|read)?counts?|numreads", "value|expr(ession)?|signal|intensity|c[tq]", "tpm")
"""Of several measures in a long table, the first of these is read."""
_ROW_NUMBERS = ("", "X", "Unnamed: 0")
_MAX_LONG_COLUMNS = 50
"""A convention: a long table has few measures and labels, so a wider one is read as a matrix."""
_MAX_SUMMARIZED = 120
"""Summaries are typed into spreadsheets of a few dozen samples, and the search is cubic."""


def samples_from_rows(raw: RawTable) -> RawTable:
    """Turn a table with samples in rows, whose text columns are in ``genes``."""
    is_metadata = np.array([describes_samples(str(name)) for name in raw.values.columns], bool)
    is_metadata[~is_metadata] = _unlike_genes(raw.values.to_numpy()[:, ~is_metadata])
    values = raw.values.loc[:, ~is_metadata]
    parts = (raw.genes, raw.values.loc[:, is_metadata])
    metadata = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
    metadata = metadata.loc[:, ~metadata.columns.duplicated()]
    if values.shape[1] == 0:
        raise InputError("The table has samples in rows, but no column of values for a gene.")
    timing = [name for name in metadata.columns if is_time_header(str(name))]
    timing.sort(key=lambda name: "time" not in str(name).lower())
    named = [name for name in metadata.columns if plain_name(name) in (*SAMPLE_HEADERS, "")]
    distinct = [
        name for name in metadata.columns if metadata[name].is_unique and name not in timing
    ]
    if keys := named or ([] if timing else distinct):
        names = list(map(_short, metadata.pop(keys[0])))
    elif timing:
        series = [name for name in metadata.columns if plain_name(name) == "series"]
        names = [
            "_time".join(map(_short, row)) for row in metadata[[*series, timing[0]]].to_numpy()
        ]
    else:
        names = [f"sample{row + 1}" for row in range(len(values))]
        raw.notes.steps.append("The samples have no names, and were numbered.")
    raw.notes.steps.append("The table has its samples in rows, and was turned.")
    return replace(
        raw, values=values.set_axis(pd.Index(names)).T, samples=metadata, genes=pd.DataFrame()
    )


def _unlike_genes(values: Floats) -> Bools:
    """Find the numbered classes, ages and identifiers that stand before or after the genes.

    They are whole among fractions, or have a few values among counts that have many.
    """
    n_samples, n_columns = values.shape
    if n_columns < 10 or n_samples < 4:
        return np.zeros(n_columns, dtype=bool)
    n_levels = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    whole = ~(values % 1 > 0).any(axis=0) & (n_levels > 1)
    for odd in (whole, whole & (n_levels <= min(5, n_samples / 2))):
        runs = (np.logical_and.accumulate(odd), np.logical_and.accumulate(odd[::-1])[::-1])
        outer: Bools = runs[0] | runs[1]
        if (odd == outer).all() and odd.sum() <= n_columns / 4:
            return outer
    return np.zeros(n_columns, dtype=bool)


def from_long_layout(frame: pd.DataFrame, source: str, notes: Notes) -> RawTable | None:
    """Pivot a table that has a row for each gene and sample. Return None for any other."""
    if not 3 <= frame.shape[1] <= _MAX_LONG_COLUMNS or frame.columns.has_duplicates:
        return None
    frame = frame.rename(columns=str).drop(columns=list(_ROW_NUMBERS), errors="ignore")
    numeric = [name for name in frame.columns if pd.api.types.is_numeric_dtype(frame[name])]
    named = [n for n in frame.columns if is_identifier_header(n) and not describes_samples(n)]
    texts = [n for n in frame.columns if n not in numeric and not _names_samples(n)]
    if not numeric or not (named or texts):
        return None
    # Without names to go by, there are more genes than samples.
    gene = max(named or texts, key=lambda name: frame[name].nunique())
    genes, identifiers = pd.factorize(frame[gene], use_na_sentinel=False)
    if 3 * len(identifiers) > 2 * len(frame) or (len(identifiers) < 2 and not named):
        return None
    rest = [name for name in frame.columns if not _follows(frame[name], genes)]
    measured = [name for name in rest if name in numeric and not _names_samples(name)]
    measured += [name for name in rest if name == "CT" and frame[name].nunique() > len(frame) / 2]
    if not measured:
        return None
    value = min(measured, key=lambda name: (_measure_rank(name), -frame[name].nunique()))
    # A numbered dose or replicate recurs for most genes, as measurements do not.
    labels = [n for n in measured if frame[n].value_counts().min() >= max(len(identifiers) / 2, 2)]
    keys = [name for name in rest if name != value and (name in labels or name not in measured)]
    keys = [name for name in keys if not frame[name].is_unique]  # Wells are no samples.
    keys.sort(key=lambda name: not plain_name(name).startswith(("sample", "variable")))
    keys = next(([name] for name in keys if not frame.duplicated([gene, name]).any()), keys)
    if not keys:
        return None
    samples = frame.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    n_samples, twice = samples.max() + 1, frame.duplicated([gene, *keys])
    metadata = [name for name in rest if name != value and _follows(frame[name], samples)]
    cause = ""
    if twice.any():
        pair = preview(frame[twice][[gene, *keys]].iloc[0])
        cause = f"more than one for {pair}. Add a column that tells the samples apart"
    elif len(several := set(measured) - set(metadata)) > 1 and _measure_rank(value) == len(
        _MEASURES
    ):
        cause = f"several columns of values ({preview(sorted(several))}). Keep one"
    stated = named and any(map(_names_samples, keys))
    if not stated and (cause or len(frame) < 0.8 * len(identifiers) * n_samples):
        return None
    if cause:
        raise InputError(f"{source} has a row for each '{gene}' and '{keys[0]}', but {cause}.")
    matrix = np.full((len(identifiers), n_samples), np.nan)
    matrix[genes, samples] = frame[value].to_numpy(dtype=float)
    sheet = frame.iloc[np.unique(samples, return_index=True)[1]]
    names = ["_".join(map(_short, row)) for row in sheet[keys].to_numpy(dtype=object)]
    notes.steps.append(
        f"The table has a row for each gene ('{gene}') and sample ({preview(map(repr, keys))}), "
        f"and was pivoted. Values are from '{value}'."
    )
    annotation = frame.drop(columns=[gene, *rest]).iloc[np.unique(genes, return_index=True)[1]]
    only_names = len(keys) == 1 and not is_time_header(keys[0]) and keys[0] not in numeric
    return RawTable(
        values=pd.DataFrame(matrix, pd.Index(list(map(_short, identifiers))), names, copy=False),
        samples=sheet[metadata].drop(columns=keys if only_names else []),
        genes=annotation,
        label="Ct" if value == "CT" else value,
        notes=notes,
    )


def _measure_rank(name: str) -> int:
    fitting = (re.fullmatch(measure, plain_name(name)) for measure in _MEASURES)
    return next((rank for rank, found in enumerate(fitting) if found), len(_MEASURES))


def _names_samples(name: str) -> bool:
    return describes_samples(name) or plain_name(name) == "variable"


def _follows(column: pd.Series, codes: NDArray[np.integer]) -> bool:
    """Tell whether a column has one value for each code."""
    cells = pd.factorize(column, use_na_sentinel=False)[0]
    return bool((cells == cells[np.unique(codes, return_index=True)[1]][codes]).all())


def without_summaries(raw: RawTable) -> RawTable:
    """Make annotation of the columns that were computed from the samples, whatever their names."""
    if not 4 <= raw.values.shape[1] <= _MAX_SUMMARIZED:
        return raw
    found = _summaries(raw.values.to_numpy())
    if not found:
        return raw
    added = raw.values.iloc[:, found].reset_index(drop=True)
    raw.notes.warnings.append(
        f"Columns that were computed from the others are not samples: {preview(added.columns, 12)}."
    )
    kept = np.delete(np.arange(raw.values.shape[1]), found)
    return replace(
        raw,
        values=raw.values.iloc[:, kept],
        samples=raw.samples.iloc[kept] if raw.samples.shape[1] else raw.samples,
        genes=pd.concat([raw.genes.reset_index(drop=True), added], axis="columns"),
    )


def _summaries(values: Floats) -> list[int]:
    """Find means of adjacent columns, the spreads of the same, and ratios between such means."""
    complete = np.flatnonzero((np.abs(values) < 1e100).all(axis=1))
    if len(complete) < 20:
        return []
    # The genes that vary most are the least likely to fit by chance.
    ranges = -np.subtract(*row_ranges(values[complete]))
    widest = np.flatnonzero(ranges >= np.sort(ranges)[-40:][0])
    rows = values[complete[widest[np.argsort(-ranges[widest], kind="stable")[:40]]]]
    n_columns = rows.shape[1]
    if np.linalg.matrix_rank(rows, rtol=1e-3) < 3:
        return []
    decimals = [next((d for d in range(6) if (c.round(d) == c).all()), 6) for c in rows.T]
    slack = 10.0 ** -np.array(decimals) + 1e-5 * np.abs(rows)  # For rounding.

    def equal_to(summary: Floats, run: range = range(0)) -> set[int]:
        fits = (np.abs(rows - summary[:, None]) <= slack).all(axis=0)
        return set(np.flatnonzero(fits).tolist()) - set(run)

    sums = np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)
    starts, ends = np.triu_indices(n_columns + 1, 2)
    means = (sums[:3, ends] - sums[:3, starts]) / (ends - starts)
    near = (np.abs(means[:, :, None] - rows[:3, None]) <= slack[:3, None]).all(axis=0).any(axis=1)
    runs: dict[int, range] = {}
    for run in sorted(map(range, starts[near], ends[near]), key=len):
        block = rows[:, run]
        varied = (np.ptp(block, axis=1) > 10 * slack[:, run].max(axis=1)).mean() > 0.5
        if varied and not runs.keys() & set(run):
            runs |= dict.fromkeys(equal_to(block.mean(axis=1), run) - runs.keys(), run)
    if len(runs) == 1 and len(*runs.values()) == 2:
        return []  # One mean of two may be an even mixture.
    found = set(runs)
    with np.errstate(all="ignore"):
        for run in runs.values():
            block, spread = rows[:, run], rows[:, run].std(axis=1, ddof=1)
            for summary in (spread, spread / len(run) ** 0.5, np.median(block, 1), block.sum(1)):
                found |= equal_to(summary, run)
        for first, second in permutations([rows[:, run].mean(axis=1) for run in runs.values()], 2):
            for change in (
                first / second,
                np.log2(first / second),
                first - second,
                2 ** (first - second),
            ):
                found |= equal_to(change)
    return sorted(found)


def _short(cell: object) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
