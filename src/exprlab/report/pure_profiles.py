"""The report's sections on the pure profiles of cell types, and on how many types there are."""

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.ranks import evenly
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Plot, RowPlot, RowValues, Section, Table
from exprlab.report.courses import annotated
from exprlab.report.figure import Bar, Figure, Scatter, new_figure
from exprlab.report.fractions import wrapped
from exprlab.report.style import BLUE, GREY, INK, RED, colour

_MAX_PANELS = 6
_MAX_POINTS = 120
_MARKED = 2
"""A convention: a marker gene is this many times as high in its type as in any other."""
_SELECTION_MEANINGS = {
    "candidate": ("Set of types", "The types as given, with two merged, or another of your sets."),
    "n_types": ("Types", "How many it has."),
    "error": (
        "Prediction error",
        "For a left-out sample, relative to the signal. Lower is better.",
    ),
}


def percent(result: Unmixing) -> str:
    return f"{100 * result.provenance.parameters['confidence']:g}%"


def _specificity(result: Unmixing) -> Floats:
    """Return each gene's second highest level over its highest, damped for faint genes."""
    ranked = np.sort(np.maximum(result.profiles.to_numpy(), 0), axis=1)
    runner_up = ranked[:, -min(2, ranked.shape[1])]
    return np.asarray((runner_up + np.nanmedian(ranked) + 1e-300) / (ranked[:, -1] + 1e-300))


def marker_genes(result: Unmixing) -> dict[str, list[str]]:
    """List the genes that are particular to each type."""
    profiles = result.profiles.dropna()
    values = profiles.to_numpy()
    rivals = (_MARKED * values > values.max(axis=1, keepdims=True, initial=0)).sum(axis=1)
    owners = np.where(rivals == 1, values.argmax(axis=1), -1)
    return {name: profiles.index[owners == k].tolist() for k, name in enumerate(profiles.columns)}


def profile_section(result: Unmixing) -> Section:
    frame, types = result.profiles.reset_index(allow_duplicates=True), result.profiles.columns
    rows = result.intervals[result.intervals["quantity"] == "profile"]
    if len(rows):
        status = rows["status"].to_numpy()[:: len(types)]
        frame.insert(frame.shape[1], "status", status, allow_duplicates=True)
    order = np.argsort(_specificity(result))
    level = "The gene's linear expression in this pure type."
    table = Table(
        "Expression in each pure type",
        annotated(frame.iloc[order], result.mixtures),
        "Linear values; the genes most particular to one type come first.",
        _gene_plot(result, order) if len(types) <= _MAX_PANELS else _bar_plot(result, order),
        meanings={name: (name, level) for name in types},
    )
    return Section("Signature" if result.known == "signature" else "Pure profiles", [table])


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
    table = Table("Cross-validation", result.selection, how, meanings=_SELECTION_MEANINGS)
    return Section("Which types are needed", [table])


def _number_curve(selection: pd.DataFrame, chosen: int) -> Figure:
    used = selection["n_types"] == chosen
    curve = Scatter(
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


def _mixed_values(result: Unmixing) -> tuple[Ints, Floats]:
    """Return the samples to draw, and genes × those samples in the units of the profiles."""
    samples = evenly(len(result.fractions), _MAX_POINTS)
    values = result.mixtures.matrix[:, samples]
    return samples, values / result.fit["scale"].to_numpy()[samples] if len(result.fit) else values


def _bar_plot(result: Unmixing, order: Ints) -> RowPlot:
    """Plot a gene's level in every type, and beside it in the mixtures."""
    profiles, types = result.profiles.to_numpy(), list(result.profiles.columns)
    samples, values = _mixed_values(result)
    bar = {"symmetric": False, "color": INK, "thickness": 1, "width": 2}
    points = Scatter(
        x=np.linspace(-1, 1, len(samples) + 2)[1:-1],
        text=list(result.fractions.index[samples]),
        mode="markers",
        marker={"color": INK, "size": 5, "opacity": 0.6},
        hoverinfo="text+y",
        xaxis="x2",
    )
    names = {"dtick": 1, "tickangle": -90, "tickfont": {"size": 11 if len(types) <= 45 else 7}}
    figure = new_figure(
        Bar(x=types, marker_color=BLUE, name="", error_y=bar),
        points,
        y="Expression (linear)",
        height=460,
        showlegend=False,
        xaxis=names | {"domain": [0, 0.87]},
        xaxis2={"domain": [0.9, 1], "range": [-1.2, 1.2], "zeroline": False, "showgrid": False}
        | {"tickvals": [0], "ticktext": ["Mixtures"]},
        meta={"least_width": min(max(500, 18 * len(types)), 860)},
    )
    parts = [RowValues(0, "y", profiles), RowValues(1, "y", values)]
    caption = "Bars are the pure types, and points the mixed samples in the same units."
    if result.known != "signature":
        lower, upper = (end.to_numpy() for end in result.bounds("profile"))
        parts.append(RowValues(0, "error_y.array", upper - profiles))
        parts.append(RowValues(0, "error_y.arrayminus", profiles - lower))
        caption += f" Whiskers are {percent(result)} intervals."
    if len(samples) < len(result.fractions):
        caption += f" {len(samples)} samples are shown."
    return RowPlot(figure, parts, caption, order)


def _gene_plot(result: Unmixing, order: Ints) -> RowPlot:
    """Plot a gene's values against each type's fraction, with the estimate where that is 1."""
    fractions, profiles = result.fractions, result.profiles.to_numpy()
    (samples, values), n_types = _mixed_values(result), fractions.shape[1]
    lower, upper = (end.to_numpy() for end in result.bounds("profile"))
    figure = new_figure(height=320 if n_types <= 3 else 520, showlegend=False)
    rows = []
    for k in range(n_types):
        axes = _add_panel(figure, k, n_types, fractions.columns[k])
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
            RowValues(3 * k, "y", np.column_stack([rest, profiles[:, k]])),
            RowValues(3 * k + 1, "y", values),
            RowValues(3 * k + 2, "y", profiles[:, [k]]),
        ]
        if result.known != "signature":
            rows += [
                RowValues(3 * k + 2, "error_y.array", (upper - profiles)[:, [k]]),
                RowValues(3 * k + 2, "error_y.arrayminus", (profiles - lower)[:, [k]]),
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
    if len(samples) < len(fractions):
        caption += f" {len(samples)} samples are shown."
    return RowPlot(figure, rows, caption, order)


def _add_panel(figure: Figure, panel: int, count: int, name: str) -> dict[str, str]:
    """Add a pair of axes to a grid of one or two rows, and return how traces refer to them."""
    suffix = str(panel + 1) if panel else ""
    width = count if count <= 3 else (count + 1) // 2
    grid = {"rows": 1 if count <= 3 else 2, "columns": width, "pattern": "independent"}
    x = {
        "title": wrapped(f"Fraction of {name}", 24),
        "range": [-0.05, 1.08],
        "dtick": 0.5,
        "zeroline": False,
    }
    first = panel % width == 0
    y = {
        "title": "Expression (linear)" if first else "",
        "showticklabels": first,
        "rangemode": "tozero",
    }
    if panel:
        y["matches"] = "y"
    layout = {f"xaxis{suffix}": x, f"yaxis{suffix}": y, "grid": grid | {"ygap": 0.35}}
    figure.update_layout(layout, meta={"least_width": 170 * width})
    return {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
