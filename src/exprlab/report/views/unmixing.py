"""The report of an unmixing."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._data.status import OK
from exprlab._runtime.arrays import Ints
from exprlab._stats.ranks import evenly
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table, Text
from exprlab.report.style import BLUE, COLOURS, GREY, INK, RED, SEQUENTIAL, colour, new_figure

_MAX_PANELS = 6
_MAX_POINTS = 120
_MAX_PLOTTED_VALUES = 8_000_000
_HATCHES = ("", "/", ".", "x", "\\", "-", "|")

_MAX_DIFFERENCES = 5000

_ESTIMATORS = {
    "shrunken": "an empirical Bayes estimate that shrinks the types towards each other and is "
    "constrained to be positive",
    "least-squares": "least squares",
    "nnls": "non-negative least squares",
    "huber": "Huber regression (tuning constant 1.345, scaled by each sample's leverage)",
    "huber-rlm": "Huber regression (tuning constant 1.345)",
}
_INTERVALS = {
    "moderated": "t intervals from empirical Bayes moderated variances",
    "pooled": "Gaussian intervals from the variance pooled over genes of similar expression",
    "bootstrap": "percentile intervals from resampling leverage-corrected residuals among genes "
    "of similar expression",
}


def sections(result: Unmixing) -> list[Section]:
    found = [_fractions(result), _profiles(result)]
    if len(result.selection):
        found.append(_selection(result))
    if len(result.differences):
        found.append(_differences(result))
    return found


def _percent(result: Unmixing) -> str:
    return f"{100 * result.provenance.parameters['confidence']:g}%"


def _fractions(result: Unmixing) -> Section:
    meaning = (
        "Fractions are shares of the RNA signal, not of cells: a type rich in RNA counts for more."
    )
    if result.provenance.parameters.get("yields"):
        meaning = (
            "Fractions are shares of the RNA signal, divided by your yields into shares of cells."
        )
    limits = "Intervals cover noise, not the bias of a platform."
    if len(result.anchors):
        limits += (
            " They also take each anchor gene to be expressed by one type alone. If other types "
            "express it too, the fractions differ less between samples than they should."
        )
    blocks: list[Block] = [
        Text(f"{meaning} {limits}", caution=True),
        Plot(
            "Composition of each sample",
            _stacked_fractions(result.fractions),
            "Each bar is a sample, and each colour a cell type.",
            wide=True,
        ),
    ]
    if len(result.measured):
        caption = "Each point is one type in one sample. Points off the line were corrected."
        blocks.append(Plot("Measured and refined", _refinement(result), caption, wide=True))
    if len(result.fit):
        blocks += _quality(result)
    rows = result.intervals[result.intervals["quantity"] == "fraction"]
    if len(rows):
        frame = rows.drop(columns=["quantity", "gene"])
        blocks.append(Table("Fractions", frame, f"With {_percent(result)} intervals."))
    if len(result.anchors):
        caption = "The genes that stand for each type, and their share in its fractions."
        blocks.append(Table("Anchor genes", _annotated(result.anchors, result), caption))
    return Section("Fractions", blocks, _fraction_methods(result))


def _quality(result: Unmixing) -> list[Block]:
    return [
        Plot(
            "Fit of each sample",
            _fit_quality(result.fit),
            "The share of each sample's weighted signal that the signature explains. A red sample "
            "may hold a type that the signature lacks.",
        ),
        Plot(
            "Likeness of the types",
            _similarity(result.similarity),
            "The weighted cosine of each pair of profiles. Types near 1 are easily confused.",
        ),
    ]


def _fraction_methods(result: Unmixing) -> str:
    opening = "Samples were modelled as mixtures of cell types on the linear scale. "
    if result.known == "signature":
        yields = result.provenance.parameters["yields"]
        per_cell = ", divided by the RNA yield of each type" if yields else ""
        return opening + (
            f"Fractions were fitted to a signature of {len(result.profiles):,} genes by "
            "non-negative least squares, with genes weighted inversely to their mean in the "
            f"signature{per_cell}, and normalized to sum to one. Genes at over four times the "
            f"level of their brightest type were set aside. {_percent(result)} intervals come from "
            "a sandwich estimate of the variance over genes."
        )
    if len(result.measured):
        return opening + (
            "Measured fractions were refined by alternating least squares for profiles and "
            "fractions. Of the equally good solutions, the closest to the measurements was taken."
        )
    if result.known == "fractions":
        return opening + "Fractions were taken as known."
    source = "listed marker genes"
    if result.known == "nothing":
        source = "the genes at the corners of the simplex that mean-scaled genes fill"
    return opening + (
        f"Each type's fractions were taken as proportional to the expression of {source}, and "
        f"scaled to sum to one. {_percent(result)} intervals come from resampling those genes."
    )


def _profiles(result: Unmixing) -> Section:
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
        _gene_plot(result, order, _percent(result)),
    )
    if result.known == "signature":
        return Section("Signature", [table])
    options = result.provenance.parameters
    methods = (
        "Each gene's expression in the pure types was estimated from the fractions by "
        f"{_ESTIMATORS[options['method']]}, with {_percent(result)} "
        f"{_INTERVALS[options['interval']]}."
    )
    return Section("Pure profiles", [table], methods)


def _selection(result: Unmixing) -> Section:
    how = "The error of predicting each sample from the others, relative to the signal. "
    methods = "Sets of cell types were compared by leaving out one sample at a time"
    if result.known == "nothing":
        figure = _number_curve(result.selection, result.fractions.shape[1])
        how += "The curve flattens once there are enough types; red marks the number used."
        methods += (
            ", with composition learned from half of the genes and tested on the other half. The "
            "number supported is the smallest that removes 98% of the removable squared error."
        )
        return Section("Number of types", [Plot("Cross-validation", figure, how, True)], methods)
    how += (
        "If merging two types lowers it, most genes cannot tell them apart in these samples. It is "
        "infinite if a type occurs in one sample only."
    )
    table = Table("Cross-validation", result.selection, how)
    return Section("Which types are needed", [table], f"{methods}, with the fractions held fixed.")


def _differences(result: Unmixing) -> Section:
    options, tests = result.provenance.parameters, result.differences
    plot = Plot(
        "Genes that differ",
        _difference_counts(tests, list(result.fractions.columns)),
        f"Genes higher and lower than in {options['baseline']}, at a 5% false discovery rate. A "
        "rare type has less power, and a change in one type can show in another.",
        wide=True,
    )
    shown = _annotated(tests.head(_MAX_DIFFERENCES).drop(columns="status"), result)
    caption = f"The {len(shown):,} smallest p-values of {len(tests):,}; differences.tsv has all."
    methods = (
        f"Differences from {options['baseline']} within each cell type were tested by regressing "
        "linear expression on the fractions and their interactions with group, with "
        f"{'moderated' if options['moderated'] else 'ordinary'} t-tests and Benjamini–Hochberg "
        "correction within each type and group."
    )
    return Section("Differences within types", [plot, Table("Tests", shown, caption)], methods)


def _symbols(annotation: pd.DataFrame) -> pd.DataFrame:
    return annotation.iloc[:, :2]


def _annotated(frame: pd.DataFrame, result: Unmixing) -> pd.DataFrame:
    """Put the first of the annotation beside the genes, unless it only repeats their symbols."""
    genes = _symbols((result.data or result.mixtures).genes)
    notes = genes[~genes.index.duplicated()].reindex(frame["gene"]).set_axis(frame.index)
    if "symbol" in frame:
        named = frame["symbol"] != frame["gene"]
        others = [name for name in notes if (notes[name] != frame["symbol"])[named].any()]
        notes = pd.concat([frame["symbol"], notes[others]], axis="columns")
    rest = frame.iloc[:, 1:].drop(columns="symbol", errors="ignore")
    return pd.concat([frame.iloc[:, :1], notes, rest], axis="columns")


def _stacked_fractions(fractions: pd.DataFrame) -> go.Figure:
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


def _refinement(result: Unmixing) -> go.Figure:
    line = {"color": GREY, "width": 1}
    traces = [go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line=line, showlegend=False)]
    for k, name in enumerate(result.fractions.columns):
        x, y = result.measured[name].to_numpy(), result.fractions[name].to_numpy()
        samples = list(result.fractions.index)
        traces.append(
            go.Scatter(x=x, y=y, text=samples, name=name, mode="markers", marker_color=colour(k))
        )
    return new_figure(*traces, x="Measured fraction", y="Refined fraction")


def _fit_quality(fit: pd.DataFrame) -> go.Figure:
    marker = {"color": np.where(fit["status"] == OK, BLUE, RED).tolist(), "size": 8}
    points = go.Scatter(
        x=list(fit.index), y=fit["r_squared"].to_numpy(), mode="markers", marker=marker
    )
    figure = new_figure(
        points, y="R²", yaxis_range=[min(0.75, fit["r_squared"].min() - 0.05), 1.01]
    )
    return figure.update_xaxes(showticklabels=len(fit) <= 40)


def _similarity(cosines: pd.DataFrame) -> go.Figure:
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


def _difference_counts(tests: pd.DataFrame, types: list[str]) -> go.Figure:
    called, groups = tests[tests["q_value"] < 0.05], sorted(tests["group"].unique())
    pairs = [(name, group) for group in groups for name in types]
    labels = [name if len(groups) == 1 else f"{name}, {group}" for name, group in pairs]
    bars = []
    for direction, sign, shade in (("Higher", 1, RED), ("Lower", -1, BLUE)):
        counts = called[sign * called["difference"] > 0].value_counts(["type", "group"])
        heights = [int(counts.get(pair, 0)) for pair in pairs]
        bars.append(go.Bar(x=labels, y=heights, text=heights, name=direction, marker_color=shade))
    return new_figure(*bars, y="Genes", height=300, bargap=0.5)


def _gene_plot(result: Unmixing, order: Ints, percent: str) -> RowPlot:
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
