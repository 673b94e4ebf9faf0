"""Check what users know about their mixtures, and match it to the table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._data.samples import Notes, join_sheet
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.mixture.components import informative
from exprlab.normalize.scales import to_linear

Markers: TypeAlias = Mapping[str, Sequence[str]] | pd.DataFrame

MAX_TYPES = 50
MAX_SAMPLES_TO_LEARN = 3000
"""Learning from the mixtures takes the cube of their number."""


def linear_values(data: Expression, *, option: str = "scale") -> Expression:
    """Return linear values with the samples in order of name, so that their order cannot matter."""
    linear = to_linear(data, option=option)
    if np.isinf(linear.matrix).any():
        finite = np.where(np.isinf(linear.matrix), np.nan, linear.matrix)
        linear = linear.with_values(finite, step="Infinite values were taken as missing.")
    return linear.take_samples(np.argsort(linear.values.columns.to_numpy(dtype=str)))


def require_types(names: Sequence[str], source: str) -> None:
    """Refuse too few or too many types, and names that would be confused in the output."""
    if len(names) < 2:
        raise InputError(
            f"Unmixing needs two cell types or more, but {source} has {preview(names) or 'none'}. "
            "Add the rest of the sample as a type of its own."
        )
    if len(names) > MAX_TYPES:
        raise InputError(
            f"There are {len(names):,} cell types in {source}, over the limit of {MAX_TYPES}. "
            f"Merge types; {flag('pure')} averages the replicates of each."
        )
    if clash := [name for name in names if names.count(name) > 1 or name in ("gene", "sample")]:
        raise InputError(
            f"In {source}, each type needs a name of its own, other than 'gene' and 'sample'. "
            f"Rename: {preview(dict.fromkeys(clash))}."
        )


def type_labels(facts: pd.Series) -> pd.Series:
    """Return facts as text. Letter case makes no new type: the commonest spelling stands."""
    texts = facts.map(lambda fact: f"{fact:.12g}" if isinstance(fact, float) else fact).astype(str)
    return texts.groupby(texts.str.casefold()).transform(lambda same: same.mode().iloc[0])


def record_of(table: object) -> Provenance:
    """Return what a reader noted on a table."""
    record: Provenance = getattr(table, "attrs", {}).get("provenance", Provenance())
    return record


def match_fractions(
    table: pd.DataFrame, data: Expression, *, source: str = "the fractions"
) -> tuple[pd.DataFrame, Provenance]:
    """Return fractions that sum to one, a row for each sample of ``data``."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Give {source} as a DataFrame of samples × types.")
    record, samples = record_of(table), data.values.columns
    table = table.rename(index=str, columns=str)
    if "sample" in table:
        table = table.set_index("sample").rename(index=str)
    if samples.isin(table.columns).sum() > samples.isin(table.index).sum():
        table = table.T
    require_types(list(table.columns), source)
    notes = Notes()
    rows = join_sheet(list(samples), table, source, notes).apply(pd.to_numeric, errors="coerce")
    fractions, steps = _shares(rows.astype(float).set_axis(samples), source)
    if ignored := table.index.nunique() - len(samples):
        steps.append(
            f"Rows of {source} for samples that the table lacks were ignored: {ignored:,}."
        )
    fractions.attrs = {}
    return fractions.rename_axis(columns=None), record.add(steps=steps, warnings=notes.warnings)


def _shares(rows: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    bad = np.argwhere(~(np.isfinite(rows) & (rows >= 0)).to_numpy())
    if len(bad):
        row, column = bad[0]
        fault = "negative" if rows.iloc[row, column] < 0 else "missing or not a number"
        raise InputError(
            f"In {source}, {rows.columns[column]} of sample {rows.index[row]} is {fault}. "
            "Give every fraction, with 0 for a type that is absent."
        )
    totals = rows.sum(axis="columns")
    whole = 100 if totals.median() > 10 else 1
    # Each type may have been rounded to a whole percent.
    wrong = totals[(totals / whole - 1).abs() > min(0.005 * rows.shape[1], 0.03) + 1e-9]
    if len(wrong):
        sums = preview((f"{name} ({total:.4g})" for name, total in wrong.items()), 4)
        raise InputError(
            f"In {source}, each sample must sum to 1, or each to 100, but these do not: {sums}. "
            f"The columns are {preview(rows.columns)}. Correct them, or add a type for the rest."
        )
    steps = [f"Percentages in {source} were divided by 100."] if whole == 100 else []
    return rows.div(totals, axis="index"), steps


def match_markers(markers: Markers, data: Expression) -> tuple[dict[str, Ints], Provenance]:
    """Return the rows of each type's usable markers. A gene listed for two types marks neither."""
    if isinstance(markers, pd.DataFrame) and {"gene", "type"} <= set(markers):
        pairs = markers[["gene", "type"]].dropna()
    elif isinstance(markers, Mapping) and not any(isinstance(g, str) for g in markers.values()):
        listed = [(gene, name) for name, genes in markers.items() for gene in list(genes) or [""]]
        pairs = pd.DataFrame(listed, columns=["gene", "type"])
    else:
        raise InputError("Give markers as {type: [genes]}, or as columns 'gene' and 'type'.")
    pairs = pairs.astype(str).reset_index(drop=True)
    pairs["type"] = type_labels(pairs["type"])
    types, names = list(pairs["type"].unique()), data.values.index
    require_types(types, "the marker list")
    distinct = pairs["gene"].unique()
    match = GeneIndex(names).find(distinct, sources=("the marker list", "the table"))
    pairs["gene"] = pairs["gene"].map(
        dict(zip(distinct[match.left], names[match.right], strict=True))
    )
    pairs = pairs.dropna().drop_duplicates()
    shared = pairs["gene"].duplicated(keep=False)
    steps = [match.step]
    if shared.any():
        twice = preview(pairs["gene"][shared].unique())
        steps.append(f"Genes listed for several types were not used: {twice}.")
    usable, own = informative(data.matrix), pairs[~shared]
    rows = {
        name: np.flatnonzero(usable & names.isin(own["gene"][own["type"] == name]))
        for name in types
    }
    seen = {name: np.isfinite(data.matrix[found]).any(axis=0) for name, found in rows.items()}
    if lacking := [name for name in types if not seen[name].all()]:
        raise InputError(
            f"For {preview(lacking)}, no marker is in the table, varies, marks that type alone "
            f"and covers every sample. {match.step} List more markers, or leave the type out."
        )
    return rows, record_of(markers).add(steps=steps)


def match_yields(yields: Mapping[str, float] | None, types: Sequence[str]) -> Floats:
    """Return the RNA per cell of each type; 1 for all if none is given."""
    if not yields:
        return np.ones(len(types))
    if len(yields) != len(types):
        raise InputError(
            f"{flag('yields')} must give a number for each of the signature's types, and for no "
            f"other: {preview(types, 12)}."
        )
    sources = ("the signature", "--yields")
    match = GeneIndex(yields).find(types, sources=sources, minimum=len(types), what="types")
    given = pd.to_numeric(pd.Series(list(yields.values())), errors="coerce").to_numpy(dtype=float)
    if not ((given > 0) & np.isfinite(given)).all() or given.max() / 1e6 > given.min():
        raise InputError(
            f"{flag('yields')} must be positive numbers within a millionfold of each other, not "
            f"{preview(yields.values())}."
        )
    relative: Floats = given[match.right] / given.max()
    return relative


def require_learnable(data: Expression) -> None:
    """Refuse samples from which the types cannot be learned."""
    samples = data.values.columns
    if len(samples) > MAX_SAMPLES_TO_LEARN:
        raise InputError(
            f"{flag('types')}, {flag('refine')} and {flag('candidates')} take up to "
            f"{MAX_SAMPLES_TO_LEARN:,} samples, not {len(samples):,}. Learn the profiles from "
            f"some, and give them as a {flag('signature')}."
        )
    require_signal(data)


def require_signal(data: Expression) -> None:
    """Refuse samples without a single positive value, which would distort every profile."""
    empty = ~(data.matrix > 0).any(axis=0)
    if empty.any():
        names = preview(data.values.columns[empty])
        raise InputError(f"These samples have no positive values: {names}. Leave them out.")


def with_record(data: Expression, *records: Provenance) -> Expression:
    """Return the data with other inputs on its record."""
    return replace(data, provenance=data.provenance.merge(*records))
