"""The report of a time course."""

from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats
from exprlab._stats.ranks import evenly
from exprlab.report.blocks import (
    Block,
    Plot,
    RowPlot,
    RowValues,
    Section,
    Table,
    Text,
    sections_of,
)
from exprlab.report.courses import gene_table, p_value_bars, time_title
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, DIVERGING, GREY, RED, colour, new_figure
from exprlab.timecourse.result import Q_LIMIT, TimeCourse

_HEAT_MAP_GENES, _HEAT_MAP_CELLS, _LABELLED_GENES = 600, 150_000, 30
_PANELS_ACROSS, _MAX_TICKS = 3, 8
_STRETCH = 4
"""Times are drawn at equal steps if their longest step is this many of the shortest."""


def sections(result: TimeCourse) -> list[Section]:
    axis = _TimeAxis(result)
    blocks: list[Block] = []
    if len(result.clusters):
        caption = (
            "The onset is when the mean curve is half way to its largest change from the start, "
            "and the peak is the sampled time of that change."
        )
        blocks += [_shapes(result, axis), _heat_map(result), _onsets(result, axis)]
        blocks += [_p_values(result), Table("Clusters of shapes", result.clusters, caption)]
    else:
        said = f"No cluster of genes changes at q < {Q_LIMIT}, so no shapes are drawn."
        blocks += [Text(said), _p_values(result)]
    if result.cluster_regulators is not None and len(result.cluster_regulators):
        caption = (
            "Factors that respond, with the number of their probable targets in the cluster, and "
            "how well their activity follows its mean."
        )
        blocks.append(Table("Regulators of the clusters", result.cluster_regulators, caption))
    quality = quality_section(result.data, group=result.provenance.parameters["group"])
    found = [Section("Change over time", [*blocks, _genes(result, axis)])]
    for part in (result.gene_sets, result.motifs, result.regulators):
        found += [s for s in sections_of(part) if s.title != quality.title] if part else []
    return [*found, quality]


class _TimeAxis:
    """Times to scale or, where that would crowd the early ones, in order at equal steps."""

    def __init__(self, result: TimeCourse) -> None:
        self.times = np.unique(result.curves.times)
        steps, self.title = np.diff(self.times), time_title(result.data)
        self.layout: dict[str, object] = {}
        self.places = self.times
        if steps.max() >= _STRETCH * steps.min() and len(steps) < 3 * _MAX_TICKS:
            self.places = np.arange(len(self.times), dtype=float)
            ticks = np.arange(0, len(self.times), len(steps) // _MAX_TICKS + 1)
            self.layout = {"tickvals": ticks, "ticktext": [f"{t:g}" for t in self.times[ticks]]}
            self.title += ", at equal steps"

    def at(self, times: Floats) -> Floats:
        return np.interp(times, self.times, self.places)


def _shapes(result: TimeCourse, axis: _TimeAxis) -> Plot:
    curves, count = result.curves, len(result.clusters)
    across = min(count, _PANELS_ACROSS)
    down = -(-count // across)
    figure = new_figure(height=90 + 170 * down, margin_t=60 if result.conditions else 30)
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.2, "ygap": 0.42}
    titles = []
    for place, (shape, size) in enumerate(
        zip(result.shapes, result.clusters["n_genes"], strict=True)
    ):
        n = str(place + 1) if place else ""
        for label, cells in enumerate(curves.conditions()):
            line = go.Scatter(
                x=axis.at(curves.times[cells]),
                y=shape[cells].round(3),
                name=(result.conditions or ["mean"])[label],
                legendgroup=str(label),
                showlegend=bool(result.conditions) and not place,
                mode="lines+markers",
                marker={"color": colour(label), "size": 5},
                xaxis=f"x{n}",
                yaxis=f"y{n}",
            )
            figure.add_trace(line)
        last, left = place >= count - across, place % across == 0
        figure.layout[f"xaxis{n}"] = axis.layout | {"title": axis.title if last else None}
        figure.layout[f"yaxis{n}"] = {"title": "log2 change" if left else None}
        where = {
            "xref": f"x{n} domain",
            "yref": f"y{n} domain",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
        }
        titles.append(where | {"text": f"{place + 1}: {size:,} genes", "showarrow": False})
    figure.update_layout(grid=grid, annotations=titles, legend_y=1 + 0.16 / down)
    caption = (
        "Each cluster's mean change from the first time. Shapes often shade into each other, so "
        "the clusters are a summary and no claim of separate classes."
    )
    return Plot("Shapes of the response", figure, caption, wide=True)


def _heat_map(result: TimeCourse) -> Plot:
    curves, members = result.curves, result.table.dropna(subset="cluster")
    room = min(_HEAT_MAP_GENES, max(_HEAT_MAP_CELLS // len(curves.times), 50))
    shown = members.head(room).sort_values(["cluster", "onset_time"], kind="stable")
    changes = curves.changes(shown.index.to_numpy())
    limit = float(np.nanquantile(np.abs(changes), 0.98))
    names = result.data.gene_index.symbols[shown.index].tolist()
    figure = new_figure(y="Genes, by cluster and onset", height=500, margin_t=40)
    titles, width = [], 1 / len(curves.conditions())
    for label, cells in enumerate(curves.conditions()):
        n = str(label + 1) if label else ""
        heat = go.Heatmap(
            z=changes[:, cells].astype(np.float32),
            text=[[name] * len(cells) for name in names],
            coloraxis="coloraxis",
            xaxis=f"x{n}",
            hovertemplate="%{text}: %{z:.2f}<extra></extra>",
        )
        ticks = evenly(len(cells), _MAX_TICKS)
        figure.add_trace(heat).layout[f"xaxis{n}"] = {
            "domain": [label * width, (label + 1) * width - 0.03 * width],
            "title": time_title(result.data),
            "tickvals": ticks,
            "ticktext": [f"{time:g}" for time in curves.times[cells][ticks]],
        }
        where = {"xref": f"x{n} domain", "yref": "paper", "x": 0.5, "y": 1, "yanchor": "bottom"}
        titles += [
            where | {"text": name, "showarrow": False} for name in result.conditions[label:][:1]
        ]
    if len(shown) > _LABELLED_GENES:
        rows = shown.groupby("cluster").indices
        places, names = [int(np.median(at)) for at in rows.values()], [str(k) for k in rows]
    else:
        places = list(range(len(shown)))
    scale = {"colorscale": DIVERGING, "cmin": -limit, "cmax": limit}
    figure.update_layout(
        annotations=titles,
        coloraxis=scale | {"colorbar": {"title": "log2", "thickness": 12}},
        yaxis={"autorange": "reversed", "tickvals": places, "ticktext": names, "showgrid": False},
    )
    which = f"The {len(shown):,} clearest" if len(shown) < len(members) else "The changing"
    caption = f"{which} genes, a row each: the fitted change from the first time. Red is a rise."
    return Plot("Changing genes", figure, caption, wide=True)


def _onsets(result: TimeCourse, axis: _TimeAxis) -> Plot:
    genes = result.changing.dropna(subset="onset_time")
    edges = np.linspace(axis.places[0], axis.places[-1], 21)
    rising = genes["log2_fold_change"] > 0
    bars = [
        go.Bar(
            x=(edges[:-1] + edges[1:]) / 2,
            y=np.histogram(axis.at(genes["onset_time"][rows].to_numpy()), edges)[0],
            name=name,
            marker_color=fill,
        )
        for name, rows, fill in (("rise", rising, RED), ("fall", ~rising, BLUE))
    ]
    figure = new_figure(*bars, x=axis.title, y="Genes", barmode="stack", xaxis=axis.layout)
    return Plot("Onset times", figure, "When each changing gene is half way to its largest change.")


def _p_values(result: TimeCourse) -> Plot:
    bars = [p_value_bars(result.table["p_value"], BLUE, "change over time")]
    if result.conditions:
        bars.append(p_value_bars(result.table["p_difference"], GREY, "difference"))
    caption = "Unchanged genes spread evenly, and changes pile up on the left."
    return Plot("P-values over time", new_figure(*bars, x="p-value", y="Genes"), caption)


def _genes(result: TimeCourse, axis: _TimeAxis) -> Table:
    times, curves = times_of(result.data), result.curves
    size = len(times) + len(curves.times)
    shown, rows, note = gene_table(result.table, result.data, size, "timecourse.tsv")
    traces, values = [], []
    for label, cells in enumerate(curves.conditions()):
        own, name = result.labels == label, (result.conditions or ["fit"])[label]
        look = {"marker_color": colour(label), "name": name}
        traces += [go.Scatter(x=axis.at(times[own]), mode="markers", showlegend=False, **look)]
        traces += [go.Scatter(x=axis.at(curves.times[cells]), mode="lines", **look)]
        values += [result.data.matrix[np.ix_(rows, own)], curves.values[np.ix_(rows, cells)]]
    figure = new_figure(*traces, x=axis.title, y="log2 expression", xaxis=axis.layout)
    plot = RowPlot(figure, [RowValues(trace, "y", part) for trace, part in enumerate(values)])
    caption = "The clearest change first. The fold change is the largest from the first time."
    if result.conditions:
        caption += (
            " A difference is of any kind, and an interaction one of the response itself, beyond "
            "a constant offset."
        )
    frame = shown[[name for name in shown if ":" not in str(name)]]
    plot = replace(plot, caption="Dots are samples, and lines the fitted courses.")
    return Table("Course of each gene", frame, caption + note, plot)
