"""The figures of an unmixing."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._data.status import OK
from exprlab._runtime.arrays import Ints
from exprlab._stats.ranks import evenly
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import RowPlot, RowValues
from exprlab.report.style import BLUE, COLOURS, GREY, INK, RED, SEQUENTIAL, colour, new_figure

_MAX_PANELS = 6
_MAX_POINTS = 120
_MAX_PLOTTED_VALUES = 8_000_000
_HATCHES = ("", "/", ".", "x", "\\", "-", "|")


def stacked_fractions(fractions: pd.DataFrame) -> go.Figure:
    bars = [
        go.Bar(
            x=list(fractions.index),
            y=fractions[name].to_numpy(),
            name=name,
            marker={
                "color": colour(k),
                "pattern_shape": _HATCHES[k // len(COLOURS)],
                "line_width": 0,
            },
        )
        for k, name in enumerate(fractions.columns)
    ]
    many = len(fractions) > 80
    figure = new_figure(
        *bars, y="Fraction", height=380, barmode="stack", bargap=0 if many else 0.15
    )
    figure.update_layout(legend_traceorder="normal", yaxis_range=[0, 1])
    return figure.update_xaxes(showticklabels=not many, range=[-0.5, max(len(fractions), 6) - 0.5])


def refinement(result: Unmixing) -> go.Figure:
    line = {"color": GREY, "width": 1}
    traces = [go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line=line, showlegend=False)]
    for k, name in enumerate(result.fractions.columns):
        x, y = result.measured[name].to_numpy(), result.fractions[name].to_numpy()
        samples = list(result.fractions.index)
        traces.append(
            go.Scatter(x=x, y=y, text=samples, name=name, mode="markers", marker_color=colour(k))
        )
    return new_figure(*traces, x="Measured fraction", y="Refined fraction")


def fit_quality(fit: pd.DataFrame) -> go.Figure:
    marker = {"color": np.where(fit["status"] == OK, BLUE, RED).tolist(), "size": 8}
    points = go.Scatter(
        x=list(fit.index), y=fit["r_squared"].to_numpy(), mode="markers", marker=marker
    )
    figure = new_figure(
        points, y="R²", yaxis_range=[min(0.75, fit["r_squared"].min() - 0.05), 1.01]
    )
    return figure.update_xaxes(showticklabels=len(fit) <= 40)


def similarity(cosines: pd.DataFrame) -> go.Figure:
    names = list(cosines.columns)
    cells = go.Heatmap(
        z=cosines.to_numpy(),
        x=names,
        y=names,
        zmin=0,
        zmax=1,
        colorscale=SEQUENTIAL,
        texttemplate="%{z:.2f}" if len(names) <= 8 else "",
    )
    return new_figure(cells, yaxis_autorange="reversed")


def number_curve(selection: pd.DataFrame, chosen: int) -> go.Figure:
    used = selection["n_types"] == chosen
    curve = go.Scatter(
        x=selection["n_types"].to_numpy(),
        y=selection["error"].to_numpy(),
        mode="lines+markers",
        line_color=BLUE,
        marker={
            "color": np.where(used, RED, BLUE).tolist(),
            "size": np.where(used, 13, 7).tolist(),
        },
    )
    return new_figure(curve, x="Number of types", y="Prediction error", xaxis_dtick=1)


def difference_counts(tests: pd.DataFrame, types: list[str]) -> go.Figure:
    called, groups = tests[tests["q_value"] < 0.05], sorted(tests["group"].unique())
    pairs = [(name, group) for group in groups for name in types]
    labels = [name if len(groups) == 1 else f"{name}, {group}" for name, group in pairs]
    bars = []
    for direction, sign, shade in (("Higher", 1, RED), ("Lower", -1, BLUE)):
        counts = called[sign * called["difference"] > 0].value_counts(["type", "group"])
        heights = [int(counts.get(pair, 0)) for pair in pairs]
        bars.append(go.Bar(x=labels, y=heights, text=heights, name=direction, marker_color=shade))
    return new_figure(*bars, y="Genes", height=300, bargap=0.5)


def gene_plot(result: Unmixing, order: Ints, percent: str) -> RowPlot:
    """Plot a gene's values against each type's fraction, with the estimate where that is 1."""
    fractions, profiles = result.fractions, result.profiles.to_numpy()[order]
    shown = np.sort(np.argsort(-fractions.mean().to_numpy(), kind="stable")[:_MAX_PANELS])
    most = int(np.clip(_MAX_PLOTTED_VALUES // (len(order) * len(shown)), 12, _MAX_POINTS))
    samples = evenly(len(fractions), most)
    values = result.mixtures.matrix[:, samples][order]
    if len(result.fit):
        values = values / result.fit["scale"].to_numpy()[samples]
    lower, upper = (end.to_numpy()[order] for end in result.bounds("profile"))
    figure = new_figure(height=320 if len(shown) <= 3 else 520, showlegend=False)
    rows = []
    for panel, k in enumerate(shown):
        axes = _add_panel(figure, panel, len(shown), fractions.columns[k])
        others = np.where(np.arange(fractions.shape[1]) == k, 0, fractions.mean().to_numpy())
        rest = profiles @ (others / others.sum()) if others.any() else profiles[:, k]
        x, names = fractions.iloc[samples, k].to_numpy(), list(fractions.index[samples])
        star = {"symbol": "star", "size": 13, "color": colour(k)}
        bar = {"symmetric": False, "color": INK, "thickness": 1.2, "width": 7}
        figure.add_scatter(x=[0, 1], mode="lines", line={"color": GREY, "width": 1}, **axes)
        dots = {"color": colour(k), "symbol": "circle-open"}
        figure.add_scatter(x=x, text=names, mode="markers", marker=dots, hoverinfo="text+y", **axes)
        figure.add_scatter(x=[1], mode="markers", marker=star, error_y=bar, hoverinfo="y", **axes)
        rows += [
            RowValues(3 * panel, "y", np.column_stack([rest, profiles[:, k]])),
            RowValues(3 * panel + 1, "y", values),
            RowValues(3 * panel + 2, "y", profiles[:, [k]]),
        ]
        if result.known != "signature":
            rows += [
                RowValues(3 * panel + 2, "error_y.array", (upper - profiles)[:, [k]]),
                RowValues(3 * panel + 2, "error_y.arrayminus", (profiles - lower)[:, [k]]),
            ]
    figure.update_traces(cliponaxis=False)
    star_is = "its signature" if len(result.fit) else f"the estimate, with its {percent} interval"
    caption = (
        "Circles are samples, placed by their fraction of the type named below. The star at 1 is "
        f"the pure type: {star_is}. The line is the fit when the other types keep their average "
        "proportions."
    )
    if len(samples) < len(fractions) or len(shown) < fractions.shape[1]:
        caption += f" Shown: {len(samples)} samples and the {len(shown)} most abundant types."
    return RowPlot(figure, rows, caption)


def _add_panel(figure: go.Figure, panel: int, count: int, name: str) -> dict[str, str]:
    """Add a pair of axes to a grid of one or two rows, and return how traces refer to them."""
    suffix = str(panel + 1) if panel else ""
    width = count if count <= 3 else (count + 1) // 2
    grid = {"rows": 1 if count <= 3 else 2, "columns": width, "pattern": "independent"}
    x = {"title": name, "range": [-0.05, 1.08], "dtick": 0.5, "zeroline": False}
    first = panel % width == 0
    y = {"title": "Expression" if first else "", "showticklabels": first, "rangemode": "tozero"}
    if panel:
        y["matches"] = "y"
    layout = {f"xaxis{suffix}": x, f"yaxis{suffix}": y, "grid": grid | {"ygap": 0.35}}
    figure.update_layout(layout)
    return {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
