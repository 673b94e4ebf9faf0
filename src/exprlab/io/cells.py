"""Budding counts, DNA-content fractions and populations of cells."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.names import plain_name
from exprlab._data.numbers import parse_number
from exprlab._data.provenance import InputFile, Provenance
from exprlab._data.times import common_axis, parse_moment, time_column, unit_named
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.asynchrony.assay import Assay
from exprlab.asynchrony.population import (
    PARAMETERS,
    WAITING_STATES,
    Population,
    PopulationTable,
)
from exprlab.io.records import find_column, numbers, read_records, require_column
from exprlab.io.text import PathName

_TIME = ("time", "minutes", "hours", "time (min)", "time (h)")
_CELLS = ("cells", "total", "total cells", "cells counted", "counted", "n cells", "n", "count")
_BUDDED = ("budded", "budded cells", "buds", "n budded", "budding")
_UNBUDDED = ("unbudded", "unbudded cells", "not budded", "no bud")
_SHARE_WORDS = ("fraction", "percent", "percentage", "pct", "index", "proportion")
_STAGES = (("G1", "G0/G1", "G1/G0"), ("S",), ("G2/M", "G2"))


def read_budding(path: PathName) -> Assay:
    """Read a time column, and ``budded`` beside ``cells`` or ``unbudded``.

    A column of fractions or percentages, such as ``percent budded``, serves without the cells.
    """
    records = read_records(path, expect=(*_TIME, *_BUDDED))
    shares = [name for name in records.columns if _is_share(records, name)]
    counts = records.drop(columns=shares)
    budded = find_column(counts, *_BUDDED)
    cells, unbudded = find_column(counts, *_CELLS), find_column(counts, *_UNBUDDED)
    totals = None
    if budded is not None and cells is not None:
        totals = _values(records, cells)
    elif budded is not None and unbudded is not None:
        totals = _values(records, budded) + _values(records, unbudded)
    else:
        named = [n for n in shares if "bud" in n.casefold() and "unbud" not in plain_name(n)]
        budded = named[0] if named else require_column(records, *_BUDDED)
        if not named and (_values(records, budded) > 1).any():
            raise InputError(
                f"{path}: '{budded}' could hold counts or percentages. Add a column 'cells' with "
                "the number counted, or rename it 'percent budded'."
            )
    values = _values(records, budded)
    return _assay(
        path, records, lambda times, unit: Assay.budding(times, values, totals, time_unit=unit)
    )


def read_dna_content(path: PathName) -> Assay:
    """Read a time column, and ``G1``, ``S`` and ``G2/M`` as fractions, percentages or counts."""
    records = read_records(path, expect=(*_TIME, "G1"))
    g1, s, g2m = (_values(records, require_column(records, *_spellings(n))) for n in _STAGES)
    return _assay(
        path, records, lambda times, unit: Assay.dna_content(times, g1, s, g2m, time_unit=unit)
    )


def read_population(path: PathName) -> Population | PopulationTable:
    """Read a population, laid out like the ``parameters.tsv`` or ``population.tsv`` of a result."""
    records = read_records(path, expect=("parameter", *_TIME))
    provenance = Provenance(inputs=(InputFile.of(path),))
    if (names := find_column(records, "parameter")) is not None:
        values = _values(records, require_column(records, "value"))
        with _naming(path):
            return replace(_parameters(records[names], values), provenance=provenance)
    column, times, _ = _times(records)
    waiting = {name: find_column(records, name) for name in WAITING_STATES}
    headers = [name for name in records.columns if name not in (column, *waiting.values())]
    phases = [parse_number(name.replace(",", "."), ".") for name in headers]
    order = np.argsort(np.array(phases, dtype=float))
    edges = np.array(phases, dtype=float)[order] * len(phases) - np.arange(len(phases))
    if len(phases) < 2 or not (np.ptp(edges) < 0.2 and -0.1 < edges[0] < 0.6):
        raise InputError(
            f"{path} needs the columns 'parameter' and 'value', or 'time' and then the centres of "
            f"equal phase bins between 0 and 1. Its columns are: {preview(records.columns, 8)}."
        )
    bins = np.column_stack([_values(records, headers[place]) for place in order])
    if edges[0] < 0.25:  # Bins centred on phase 0 straddle two of the usual ones.
        bins = (bins + np.roll(bins, -1, axis=1)) / 2
    others = {name: _values(records, found) for name, found in waiting.items() if found}
    with _naming(path):
        return PopulationTable(pd.DataFrame(bins, times).assign(**others), provenance)


def _parameters(names: pd.Series, values: Floats) -> Population:
    assay_only = ("bud_phase", "budded_floor", "s_start", "s_end", "dna_floor")
    known = {plain_name(name): name for name in (*PARAMETERS, *assay_only)}
    plain = names.map(plain_name)
    if (faulty := ~plain.isin(list(known)) | plain.duplicated()).any():
        raise InputError(
            f"These parameters are unknown or repeated: {preview(names[faulty])}. "
            f"Use each of these at most once: {preview(PARAMETERS)}."
        )
    if "period" not in set(plain):
        raise InputError("A population needs a row for its period.")
    return Population.of(dict(zip(plain.map(known), values.tolist(), strict=True)))


def _assay(
    path: PathName, records: pd.DataFrame, build: Callable[[Floats, str | None], Assay]
) -> Assay:
    _, times, unit = _times(records)
    with _naming(path):
        assay = build(times, unit)
    return replace(assay, provenance=assay.provenance.add(inputs=[InputFile.of(path)]))


@contextmanager
def _naming(path: PathName) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _times(records: pd.DataFrame) -> tuple[str, Floats, str | None]:
    """Return the time column's name, its values and their unit."""
    named = [
        name for name in records.columns if time_column(name) or name.casefold() in ("min", "t")
    ]
    column = named[0] if named else require_column(records, "time")
    header = time_column(column)
    unit = header.unit if header else unit_named(column)
    moments = [parse_moment(cell) for cell in records[column]]
    if all(moments) and any(moment.unit for moment in moments if moment):
        axis = common_axis([m._replace(unit=m.unit or unit) for m in moments if m])
        if axis is not None:
            return column, np.array(axis.times), axis.unit
    return column, _values(records, column), unit


def _values(records: pd.DataFrame, column: str) -> Floats:
    bare = records.copy()
    bare[column] = records[column].str.removesuffix("%").str.strip()
    values: Floats = numbers(bare, column).to_numpy()
    return values


def _is_share(records: pd.DataFrame, column: str) -> bool:
    named = "%" in column or any(word in column.casefold() for word in _SHARE_WORDS)
    return named or bool(records[column].str.endswith("%").any())


def _spellings(names: tuple[str, ...]) -> list[str]:
    words = ("", "phase", *_SHARE_WORDS)
    return [form for n in names for word in words for form in (f"{n} {word}".strip(), word + n)]
