"""The report's sections on the pure profiles of cell types, and on how many types there are."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._runtime.arrays import Ints
from exprlab._stats.ranks import evenly
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Plot, RowPlot, RowValues, Section, Table
from exprlab.report.style import BLUE, GREY, INK, RED, colour, new_figure

_MAX_PANELS = 6
_MAX_POINTS = 120
_MAX_PLOTTED_VALUES = 8_000_000


def percent(result: Unmixing) -> str:
    return f"{100 * result.provenance.parameters['confidence']:g}%"


def profile_section(result: Unmixing) -> Section:
    profiles = result.profiles.to_numpy()
    frame = result.profiles.reset_index()
    rows = result.intervals[result.intervals["quantity"] == "profile"]
    if len(rows):
        status = rows["status"].to_numpy()[:: profiles.shape[1]]
        frame.insert(frame.shape[1], "status", status, allow_duplicates=True)
    ranked = np.sort(np.maximum(profiles, 0), axis=1)
    runner_up = ranked[:, -min(2, ranked.shape[1])]
    order = np.argsort((runner_up + np.nanmedian(ranked) + 1e-300) / (ranked[:, -1] + 1e-300))
    annotation = result.mixtures.genes.reset_index(drop=True)
    frame = pd.concat([frame.iloc[:, :1], _symbols(annotation), frame.iloc[:, 1:]], axis="columns")
    table = Table(
        "Expression in each pure type",
        frame.iloc[order],
        "Linear values; the genes most particular to one type come first.",
        _gene_plot(result, order),
    )
    if result.known == "signature":
        return Section("Signature", [table])
    return Section("Pure profiles", [table])


def selection_section(result: Unmixing) -> Section:
    how = "The error of predicting each sample from the others, relative to the signal. "
    if result.known == "nothing":
        figure = _number_curve(result.selection, result.fractions.shape[1])
        how += "The curve flattens once there are enough types; red marks the number used."
        return Section("Number of types", [Plot("Cross-validation", figure, how, True)])
    how += (
        "If merging two types lowers it, most genes cannot tell them apart in these samples. It is "
        "infinite if a type occurs in one sample only."
    )
    table = Table("Cross-validation", result.selection, how)
    return Section("Which types are needed", [table])


def _symbols(annotation: pd.DataFrame) -> pd.DataFrame:
    return annotation.iloc[:, :2]


def annotated(frame: pd.DataFrame, result: Unmixing) -> pd.DataFrame:
    """Put the first of the annotation beside the genes, unless it only repeats their symbols."""
    genes = _symbols((result.data or result.mixtures).genes)
    notes = genes[~genes.index.duplicated()].reindex(frame["gene"]).set_axis(frame.index)
    if "symbol" in frame:
        named = frame["symbol"] != frame["gene"]
        others = [name for name in notes if (notes[name] != frame["symbol"])[named].any()]
        notes = pd.concat([frame["symbol"], notes[others]], axis="columns")
    rest = frame.iloc[:, 1:].drop(columns="symbol", errors="ignore")
    return pd.concat([frame.iloc[:, :1], notes, rest], axis="columns")


def _number_curve(selection: pd.DataFrame, chosen: int) -> go.Figure:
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


def _gene_plot(result: Unmixing, order: Ints) -> RowPlot:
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
    star_is = (
        "its signature" if len(result.fit) else f"the estimate, with its {percent(result)} interval"
    )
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
