"""The genes of a report, and the plots of one gene that most of its tables share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from exprlab._data.design import unit_codes
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, preview
from exprlab._stats.averages import combination_codes
from exprlab.report.blocks import RowPlot, RowValues
from exprlab.report.courses import TimeAxis, night_shades
from exprlab.report.figure import Scatter, Trace, new_figure
from exprlab.report.style import GREY, INK, colour

_MOST_JOINED = 60
"""More lines between a subject's samples would hide the points."""
_HOVER = "%{text}: %{y:.2f}<extra></extra>"


def symbols_of(result: Result) -> pd.Series:
    """Return the symbol of each gene of a result and its stages, by identifier."""
    symbols = pd.Series([], pd.Index([], dtype=str), dtype=str)
    for data in _tables(result):
        if not data.values.index.equals(symbols.index):
            own = data.gene_index.symbols.set_axis(data.gene_index.identifiers)
            symbols = pd.concat([symbols, own])
            symbols = symbols[~symbols.index.duplicated()]
    return symbols


def repeated_in(result: Result) -> set[str]:
    """Return the identifiers that name several rows."""
    indexes = (data.values.index for data in _tables(result))
    return {name for index in indexes if not index.is_unique for name in index[index.duplicated()]}


def _tables(result: Result) -> Iterator[Expression]:
    if result.data is not None:
        yield result.data
    for stage in result.stages().values():
        yield from _tables(stage)


def find_genes(result: Result, names: Sequence[str]) -> pd.Series:
    """Return the symbols, by identifier, of the genes with these names. Refuse any other name."""
    symbols = symbols_of(result)
    index = GeneIndex(symbols.index, symbols.to_frame("symbol"))
    match = index.find(names, sources=("the list", "the result"), minimum=0)
    if match.missing:
        raise InputError(
            f"The result has no gene {preview(map(repr, match.missing))}. Its genes are named "
            f"like {preview(symbols, 3) or 'nothing, as it is of no expression table'}."
        )
    found = symbols.iloc[match.every_right]
    return found[~found.index.duplicated()]


def rows_of(data: Expression, genes: pd.Series) -> Ints:
    """Return the first row that has each identifier, or -1."""
    rows = pd.Series(np.arange(len(data.values)), data.values.index)
    return genes.map(rows[~rows.index.duplicated()]).fillna(-1).to_numpy(np.int64)


def subjects_of(data: Expression, provenance: Provenance) -> Ints | None:
    """Number the subjects or pairs that the design found among these samples."""
    roles = {
        column.role: column.name for column in provenance.design if column.name in data.samples
    }
    name = roles.get("subject", roles.get("block"))
    return None if name is None else unit_codes(data.samples[name])


@dataclass
class _Drawing:
    """Traces that take their heights from one array of genes × samples."""

    values: Floats
    names: pd.Index
    traces: list[Trace] = field(default_factory=list)
    parts: list[RowValues] = field(default_factory=list)

    def add(self, groups: Sequence[Sequence[int]], **look: object) -> None:
        self.parts.append(RowValues(len(self.traces), "y", self.values, groups))
        self.traces.append(Scatter({"showlegend": False, "hoverinfo": "skip"} | look))

    def points(self, x: Floats, samples: Ints, tint: str, *, faint: bool, **look: object) -> None:
        size = (6 if faint else 8) if len(self.names) < 100 else 4
        self.add(
            samples[:, None].tolist(),
            x=x,
            text=self.names[samples].tolist(),
            mode="markers",
            marker={"color": tint, "size": size, "opacity": 0.55 if faint else 0.9},
            hovertemplate=_HOVER,
            hoverinfo=None,
            **look,
        )

    def means(self, x: Floats, cells: list[Ints], tint: str, **look: object) -> None:
        groups = [cell.tolist() for cell in cells]
        bars = {"color": tint, "thickness": 1.4, "width": 4}
        self.add(groups, x=x, error_y=bars, **look)
        trace = len(self.traces) - 1
        self.parts.append(RowValues(trace, "error_y.array", self.values, groups, "error"))

    def join(self, x: Floats, cells: Ints, units: Ints | None) -> bool:
        """Join each unit's samples in the order of their cells, if it has one in each."""
        if units is None or combination_codes(units, cells).max() + 1 < len(units):
            return False
        runs = [np.flatnonzero(units == unit) for unit in np.flatnonzero(np.bincount(units) > 1)]
        if not 0 < len(runs) <= _MOST_JOINED:
            return False
        path = np.concatenate([[*run[np.argsort(cells[run])], -1] for run in runs])
        groups = [[sample] if sample >= 0 else [] for sample in path.tolist()]
        line = {"color": GREY, "width": 0.8}
        self.add(groups, x=np.where(path >= 0, x[path], np.nan), mode="lines", line=line)
        return True


def groups_plot(
    values: Floats,
    rows: Ints,
    labels: pd.Series,
    order: Sequence[str],
    *,
    subjects: Ints | None = None,
    y: str = "log2 expression",
    note: str = "",
) -> RowPlot:
    """Plot a gene's samples by group, with means and errors, and with pairs joined.

    ``values`` is genes × samples, ``rows`` gives each row of the table its gene, and ``labels``
    has each sample's group, by its name.
    """
    drawing, codes = _Drawing(values, labels.index), pd.Index(order).get_indexer(pd.Index(labels))
    members, x = [np.flatnonzero(codes == k) for k in range(len(order))], codes.astype(float)
    joined = drawing.join(x, codes, subjects)
    for place, samples in enumerate(members):
        offsets = np.linspace(-0.2, 0.2, len(samples) + 2)[1:-1] * (not joined)
        drawing.points(place + offsets, samples, colour(place), faint=False)
    dash = {"symbol": "line-ew", "size": 22, "line": {"color": INK, "width": 2}}
    drawing.means(np.arange(len(order), dtype=float), members, INK, mode="markers", marker=dash)
    axis = {"tickvals": list(range(len(order))), "ticktext": list(order), "showgrid": False}
    axis |= {"range": [-0.6, len(order) - 0.4], "zeroline": False}
    figure = new_figure(*drawing.traces, y=y, xaxis=axis, yaxis_zeroline=False, height=300)
    caption = "Points are samples, and bars the means ± their standard errors."
    caption += " Lines join the samples of one subject or pair." * joined
    return RowPlot(figure, drawing.parts, f"{caption} {note}".strip(), rows)


def slope_plot(values: Floats, rows: Ints, quantity: pd.Series, *, note: str = "") -> RowPlot:
    """Plot a gene's samples against a quantity, which is indexed by their names."""
    drawing = _Drawing(values, quantity.index)
    drawing.points(quantity.to_numpy(float), np.arange(len(quantity)), colour(0), faint=False)
    figure = new_figure(*drawing.traces, x=str(quantity.name), y="log2 expression", height=300)
    return RowPlot(figure, drawing.parts, f"Points are samples. {note}".strip(), rows)


def course_plot(
    data: Expression,
    rows: Ints,
    curves: Sequence[tuple[Floats, Floats]],
    *,
    values: Floats | None = None,
    labels: Ints | None = None,
    conditions: Sequence[str] = (),
    subjects: Ints | None = None,
    axis: TimeAxis | None = None,
    y: str = "log2 expression",
    note: str = "",
) -> RowPlot:
    """Plot a gene over time, with means and errors, its fitted curves, and the nights shaded.

    ``curves`` has, for each condition, the times of its curve and genes × those times. They and
    ``values``, by default those of ``data``, have a row for each gene of ``data``.
    """
    times = data.samples["time"].to_numpy(dtype=float)
    labels = np.zeros(len(times), np.int64) if labels is None else labels
    axis = axis or TimeAxis(data, to_scale=True)
    drawing = _Drawing(data.matrix if values is None else values, data.values.columns)
    cells, x = combination_codes(labels, times), axis.at(times)
    replicated = bool(cells.max() + 1 < len(cells))
    courses = None if subjects is None or not replicated else combination_codes(subjects, labels)
    joined = drawing.join(x, cells, courses)
    for label in range(labels.max() + 1):
        own, tint = np.flatnonzero(labels == label), colour(label)
        key = {"name": conditions[label], "legendgroup": str(label)} if conditions else {}
        drawing.points(x[own], own, tint, faint=replicated, **key)
        if replicated:
            members = [np.flatnonzero(cells == cell) for cell in np.unique(cells[own])]
            at, marker = x[[cell[0] for cell in members]], {"color": tint, "symbol": "diamond"}
            drawing.means(at, members, tint, mode="markers", marker=marker, **key)
        if not curves:
            by_time = [np.flatnonzero(times[own] == time) for time in np.unique(times[own])]
            drawing.add(
                [own[cell].tolist() for cell in by_time],
                x=x[[own[cell[0]] for cell in by_time]],
                mode="lines",
                line={"color": tint, "width": 1.5},
                showlegend=bool(conditions),
                **key,
            )
        for when, heights in curves[label : label + 1]:
            smooth = not np.isin(when, times).all()
            line = {"color": tint, "shape": "spline" if smooth else "linear"}
            drawing.parts.append(RowValues(len(drawing.traces), "y", heights))
            look = {"x": axis.at(when), "mode": "lines", "line": line, "hoverinfo": "skip"}
            drawing.traces.append(Scatter(look | key, showlegend=bool(conditions)))
    shades = night_shades(data, axis)
    figure = new_figure(
        *drawing.traces, x=axis.title, y=y, xaxis=axis.layout, shapes=shades, height=320
    )
    caption = "Points are samples" + ", and thick lines the fit" * bool(curves) + "."
    caption += " Diamonds are means ± their standard errors." * replicated
    caption += " Thin lines follow one subject." * joined
    caption += " Shading marks the night, or subjective night." * bool(shades)
    figure.update_layout(xaxis_zeroline=False, yaxis_zeroline=False)
    return RowPlot(figure, drawing.parts, f"{caption} {note}".strip(), rows)
