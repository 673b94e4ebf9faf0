"""The report of a search for regulators."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._runtime.arrays import Floats
from exprlab._stats.averages import row_means
from exprlab.regulators.result import ACTIVE, PROBABLE, Regulators
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table, Text
from exprlab.report.logo import logos
from exprlab.report.networks import drawable, network_figure
from exprlab.report.style import BLUE, DIVERGING, GREY, INK, RED, new_figure

_SHOWN, _BROWSED = 30, 60
_DRAWN_FACTORS, _DRAWN_TARGETS, _NAMED_TARGETS = 8, 7, 8
_MAX_SITES, _MAX_TARGETS = 30, 3000


def sections(result: Regulators) -> list[Section]:
    axis = _SampleAxis(result)
    blocks: list[Block] = []
    if result.active.empty:
        blocks.append(Text("No factor is active, so no network is drawn.", caution=True))
    else:
        blocks.append(_heat_map(result, axis))
    if len(result.network):
        blocks.append(_network(result))
    blocks.append(_factors(result, axis))
    if len(result.network):
        blocks.append(_targets(result, axis))
    return [Section("Regulators", blocks)]


class _SampleAxis:
    """Samples in order of group and time: at their times in one course, or else in a row."""

    def __init__(self, result: Regulators) -> None:
        design, names = result.design, result.activities.columns
        timed = bool(design.named("time"))
        times = design.samples["time"].to_numpy(float) if timed else np.zeros(len(names))
        self.order = np.lexsort((times, design.labels))
        self.names = names[self.order].tolist()
        self.course = result.test in ("cycle", "change")
        self.x = times[self.order] if self.course else np.arange(len(names), dtype=float)
        self.mode = "lines+markers" if self.course and np.diff(self.x).all() else "markers"
        unit = result.data.time_unit
        self.title = ("Time" + (f" ({unit})" if unit else "")) if self.course else "Samples"
        self.ticks: dict[str, object] = {}
        self.borders: list[float] = []
        if design.group:
            sizes = np.bincount(design.labels)
            ends = np.cumsum(sizes) - 0.5
            self.ticks = {"tickvals": ends - sizes / 2, "ticktext": list(design.levels)}
            self.title, self.borders = design.group, ends[:-1].tolist()

    def figure(self, *traces: go.Scatter | go.Heatmap, y: str = "", height: int = 320) -> go.Figure:
        figure = new_figure(*traces, x=self.title, y=y, height=height, xaxis=self.ticks)
        line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY}}
        return figure.update_layout(shapes=[line | {"x0": x, "x1": x} for x in self.borders])


def _heat_map(result: Regulators, axis: _SampleAxis) -> Plot:
    shown = result.leaders.head(_SHOWN)
    shown = shown.sort_values(next(c for c in ("peak_time", "change", "score") if c in shown))
    values = result.activities.loc[shown["regulator"]].to_numpy()[:, axis.order]
    limit = float(np.quantile(np.abs(values), 0.98))
    heat = go.Heatmap(
        z=values.round(2),
        zmin=-limit,
        zmax=limit,
        colorscale=DIVERGING,
        colorbar={"title": {"text": "Activity"}, "thickness": 12},
        hovertemplate="%{z}<extra></extra>",
    )
    figure = axis.figure(heat, height=max(130 + 22 * len(shown), 220))
    if not axis.ticks:
        places = np.arange(0, len(axis.x), len(axis.x) // 30 + 1)
        texts = [f"{axis.x[i]:g}" if axis.course else axis.names[i][:20] for i in places]
        figure.update_xaxes(tickvals=places, ticktext=texts)
    labels = shown["label"].tolist()
    figure.update_yaxes(tickvals=np.arange(len(shown)), ticktext=labels, autorange="reversed")
    caption = (
        f"Up to {_SHOWN} of the best active factors, one per family. Red means that a factor's "
        "targets are above their own average. Random genes would give values between −2 and 2."
    )
    return Plot("Activities of the regulators", figure, caption, wide=True)


def _network(result: Regulators) -> Plot:
    leaders = result.leaders.head(_DRAWN_FACTORS)
    edges = result.network[result.network["regulator"].isin(leaders["regulator"])]
    best = edges.groupby("regulator").cumcount() < _DRAWN_TARGETS
    edges = pd.concat([edges[best], edges[~best & edges["target"].isin(leaders["regulator"])]])
    edges = drawable(edges.assign(support=edges["probability"]))
    labels = dict(zip(edges["target"], edges["target_symbol"], strict=True))
    labels |= dict(zip(leaders["regulator"], leaders["label"], strict=True))
    figure = network_figure(list(labels), edges, labels=labels)
    caption = (
        f"The {_DRAWN_TARGETS} likeliest targets of each leading factor, and edges between those "
        "factors. Dotted edges have a probability under 0.5. network.graphml has every edge of "
        f"probability {PROBABLE} or more."
    )
    return Plot("Regulators and their targets", figure, caption, wide=True)


def _factors(result: Regulators, axis: _SampleAxis) -> Table:
    table = result.table.head(_BROWSED)
    names = table["regulator"]
    best = result.edges.groupby("regulator").head(_NAMED_TARGETS)
    table = table.assign(
        likeliest_targets=names.map(best.groupby("regulator")["target_symbol"].agg(", ".join))
    )
    values, errors = (
        frame.loc[names].to_numpy()[:, axis.order] for frame in (result.activities, result.errors)
    )
    points = go.Scatter(
        x=axis.x,
        y=values[0],
        error_y={"array": 1.96 * errors[0], "thickness": 1, "width": 0},
        mode=axis.mode,
        marker_color=BLUE,
        hovertext=axis.names,
    )
    figure = axis.figure(points, y="Activity").update_layout(showlegend=False)
    parts = [RowValues(0, "y", values), RowValues(0, "error_y.array", 1.96 * errors)]
    if result.matrices:
        parts += _add_logos(figure, result, names.tolist())
    caption = (
        f"The best {len(table)} of {len(result.table):,} factors; those with q < {ACTIVE} are "
        "active. Choose a row to see its activity, with 95% intervals for the choice of genes."
    )
    first = ["symbol", "q_value", "score", "n_targets", "likeliest_targets"]
    table = table[[*first, *table.columns.drop(first)]]
    return Table("Each regulator", table, caption, RowPlot(figure, parts))


def _add_logos(figure: go.Figure, result: Regulators, names: list[str]) -> list[RowValues]:
    """Put the logo of each factor's first matrix beside its activity."""
    drawn = [logos([result.matrices[name][0]], [""]).data for name in names]
    parts = []
    for letter, trace in enumerate(drawn[0]):
        figure.add_trace(go.Scatter(trace, xaxis="x2", yaxis="y2"))
        for name in "xy":
            outlines = _padded([np.asarray(own[letter][name], dtype=float) for own in drawn])
            parts.append(RowValues(letter + 1, name, outlines))
    figure.update_layout(
        xaxis={"domain": [0, 0.62]},
        xaxis2={"domain": [0.68, 1], "visible": False},
        yaxis2={"domain": [0.3, 0.8], "anchor": "x2", "range": [0, 2], "visible": False},
    )
    return parts


def _targets(result: Regulators, axis: _SampleAxis) -> Table:
    edges = result.network
    edges = edges[edges["target"].isin(edges["target"].unique()[:_MAX_TARGETS])]
    told = edges["regulator_symbol"] + edges["probability"].map(" ({:.2f})".format)
    table = edges.drop_duplicates("target")[["target_symbol", "target", "probability"]]
    table = table.set_axis(["symbol", "gene", "probability"], axis="columns")
    table["regulators"] = table["gene"].map(told.groupby(edges["target"]).agg(", ".join))
    values = result.data.values.loc[table["gene"]].to_numpy()[:, axis.order]
    values = values - row_means(values)[:, None]
    points = go.Scatter(x=axis.x, y=values[0], mode=axis.mode, marker_color=INK, showlegend=False)
    figure, parts = axis.figure(points, y="log2, about the mean"), [RowValues(0, "y", values)]
    if result.sites is not None and len(result.sites):
        symbols = result.table.set_index("regulator")["symbol"]
        sites = result.sites.sort_values("strength", ascending=False, kind="stable")
        sites = sites.drop_duplicates(["target", "regulator", "start"])
        sites = sites.groupby("target").head(_MAX_SITES).sort_values("start", kind="stable")
        told = sites["regulator"].map(symbols) + sites["start"].map(" {}".format)
        table["sites"] = table["gene"].map(told.groupby(sites["target"]).agg(", ".join))
        parts += _add_sites(figure, sites, table["gene"], symbols)
    caption = (
        "Probable targets of active factors, with each edge's probability. Choose a gene to see "
        "its expression" + (" and its regulators' sites." if "sites" in table else ".")
    )
    return Table("Each target", table, caption, RowPlot(figure, parts))


def _add_sites(
    figure: go.Figure, sites: pd.DataFrame, genes: pd.Series, symbols: pd.Series
) -> list[RowValues]:
    """Map each gene's sites beside its expression, on a line for each factor."""
    factors = symbols[symbols.index.isin(sites["regulator"])]
    rows = sites.groupby("target").indices
    lines = factors.index.get_indexer(pd.Index(sites["regulator"]))
    places = sites["start"].to_numpy(float), lines.astype(float)
    x, y = (_padded([column[rows.get(gene, [])] for gene in genes]) for column in places)
    marker = {"symbol": "square", "size": 9, "color": RED}
    dots = go.Scatter(x=x[0], y=y[0], mode="markers", marker=marker, xaxis="x2", yaxis="y2")
    figure.add_trace(dots).update_layout(
        showlegend=False,
        height=int(np.clip(100 + 14 * len(factors), 320, 700)),
        xaxis={"domain": [0, 0.48]},
        xaxis2={
            "domain": [0.62, 1],
            "anchor": "y2",
            "range": [1.03 * sites["start"].min(), 0],
            "title": {"text": "Bases before the gene"},
        },
        yaxis2={
            "anchor": "x2",
            "range": [len(factors) - 0.5, -0.5],
            "tickvals": np.arange(len(factors)),
            "ticktext": factors.tolist(),
            "zeroline": False,
        },
    )
    return [RowValues(1, "x", x), RowValues(1, "y", y)]


def _padded(rows: list[Floats]) -> Floats:
    padded = np.full((len(rows), max(*map(len, rows), 1)), np.nan)
    for row, values in zip(padded, rows, strict=True):
        row[: len(values)] = values
    return padded
