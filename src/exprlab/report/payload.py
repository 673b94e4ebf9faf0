"""What the page's script needs of each table and figure."""

from collections.abc import Collection, Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.cells import filled_text
from exprlab._runtime.arrays import Ints
from exprlab.report.blocks import Marks, Plot, RowPlot, Table
from exprlab.report.columns import Meaning
from exprlab.report.packing import Store
from exprlab.report.style import TEMPLATE, literal

_MAX_PLOTTED_VALUES = 3_000_000
"""Of one array. Rows of a table beyond that get no plot, so that the file can still be mailed."""


class Payload:
    """The blocks of one page, with one list of genes that they all refer to by number."""

    def __init__(self, symbols: pd.Series, repeated: Collection[str] = ()) -> None:
        self._store, self._symbols, self._repeated = Store(), symbols, repeated
        self._blocks: dict[str, Any] = {}

    def add(self, key: str, block: Plot | Table, columns: list[Meaning], part: str = "") -> None:
        """Add a figure, or a table with the meanings of its `shown_columns`.

        ``part`` follows the title in what is saved, where the section's heading is not seen.
        """
        content = self._plot(block) if isinstance(block, Plot) else self._table(block, columns)
        if "plot" in content:
            content["plot"]["key"] = key
        qualifier = f", {part}" if part else ""
        self._blocks[key] = content | {"key": key, "title": block.title, "qualifier": qualifier}

    def packed(self) -> str:
        """Return everything, as text for a script element."""
        names = self._symbols.index
        symbols = self._symbols.where(self._symbols != names, "")
        genes = {"ids": names.tolist(), "symbols": symbols.tolist() if symbols.any() else None}
        return self._store.packed({"genes": genes, "template": TEMPLATE, "blocks": self._blocks})

    def _numbers(self, identifiers: Iterable[str]) -> Ints:
        names = pd.Index(np.asarray(identifiers), dtype=str).fillna("")
        numbers = self._symbols.index.get_indexer(names).astype(np.int64)
        if (unknown := numbers < 0).any():
            codes, new = names[unknown].factorize()
            numbers[unknown] = len(self._symbols) + codes
            self._symbols = pd.concat([self._symbols, new.to_series()])
        return numbers

    def _copies(self, names: object) -> dict[str, str]:
        """Tell apart the places of a repeated identifier, by their labels in the result's table."""
        if not self._repeated or not isinstance(names, pd.Series):
            return {}
        places = np.flatnonzero(names.isin(self._repeated)).tolist()
        return {str(place): str(names.index[place]) for place in places}

    def _plot(self, plot: Plot) -> dict[str, Any]:
        content: dict[str, Any] = {"figure": literal(vars(plot.figure))}
        if plot.colourings:
            choices = plot.colourings.items()
            content["choices"] = [{"name": name, "data": literal(data)} for name, data in choices]
        if plot.named is not None:
            content["named"] = plot.named
        if plot.marks is not None:
            content["marks"] = self._marks(plot.marks)
        return content

    def _marks(self, marks: Marks) -> dict[str, Any]:
        numbers = self._store.numbers
        places: dict[str, Any] = {
            "y": numbers(marks.y),
            "x": None if marks.x is None else numbers(marks.x),
        }
        places |= {"labelled": marks.labelled}
        if marks.of_sets:
            return places | {"sets": list(map(str, marks.names))}
        return places | {
            "genes": numbers(self._numbers(marks.names)),
            "copies": self._copies(marks.names),
        }

    def _table(self, table: Table, columns: list[Meaning]) -> dict[str, Any]:
        frame = table.frame
        content: dict[str, Any] = {"length": len(frame)}
        content["columns"] = [
            {"name": name, "label": label, "help": help} | self._cells(table, place, name)
            for place, name, label, help in columns
        ]
        if table.gene in frame:
            content["genes"] = self._store.numbers(self._numbers(frame[table.gene]))
            content["copies"] = self._copies(frame[table.gene])
        if table.members is not None:
            content["members"] = self._members(table)
        if table.row_plot is not None and len(frame):
            content["plot"] = self._row_plot(table.row_plot, len(frame))
        return content

    def _cells(self, table: Table, place: int | None, name: str) -> dict[str, Any]:
        if place is None:
            return {"kind": "id" if name == table.gene else "symbol"}
        cells = table.frame.iloc[:, place]
        if pd.api.types.is_float_dtype(cells) or pd.api.types.is_integer_dtype(cells):
            numbers = self._store.numbers(cells.to_numpy(dtype=float, na_value=np.nan))
            return {"kind": "number", "data": numbers}
        return {"kind": "text", "data": filled_text(cells.astype(object)).tolist()}

    def _members(self, table: Table) -> dict[str, Any]:
        """Number each row's genes, which may be named by a symbol that is no other's identifier."""
        members = table.members or []
        named: dict[str, list[int]] = {}
        for number, symbol in enumerate(self._symbols.tolist()):
            named.setdefault(symbol, []).append(number)
        named |= {name: [number] for number, name in enumerate(self._symbols.index.tolist())}
        rows = [dict.fromkeys(chain(*filter(None, map(named.get, names)))) for names in members]
        genes, ends = [*chain(*rows)], np.cumsum([len(row) for row in rows])
        return {"genes": self._store.numbers(genes), "ends": self._store.numbers(ends)}

    def _row_plot(self, plot: RowPlot, n_rows: int) -> dict[str, Any]:
        arrays = {id(part.values): part.values for part in plot.values}
        rows = np.arange(n_rows) if plot.rows is None else plot.rows
        if len(rows) != n_rows or any(len(values) <= rows.max() for values in arrays.values()):
            raise ValueError(f"A row plot lacks values for some of its {n_rows} rows.")
        largest = max(arrays.values(), key=np.size)
        # Whole arrays can be shared with other tables, but are wasted on a few of their rows.
        whole = largest.size <= _MAX_PLOTTED_VALUES and 2 * n_rows >= len(largest)
        if not whole:
            rows = rows[: max(_MAX_PLOTTED_VALUES // largest[0].size, 1)]
            arrays = {key: values[rows] for key, values in arrays.items()}
        parts = [
            {
                "trace": part.trace,
                "attribute": part.attribute,
                "shape": part.values.shape[1:] if part.groups is None else [len(part.groups)],
                "groups": None if part.groups is None else [list(group) for group in part.groups],
                "statistic": part.statistic,
                "matrix": self._store.matrix(arrays[id(part.values)]),
            }
            for part in plot.values
        ]
        entries = self._store.numbers(rows) if whole and plot.rows is not None else None
        return {
            "figure": literal(vars(plot.figure)),
            "parts": parts,
            "rows": entries,
            "length": len(rows),
        }
