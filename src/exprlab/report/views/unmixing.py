"""The report of an unmixing."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._data.status import OK
from exprlab.mixture.result import OTHER, Unmixing
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.mixture_groups import group_sections
from exprlab.report.pure_profiles import (
    annotated,
    percent,
    profile_section,
    selection_section,
)
from exprlab.report.style import BLUE, COLOURS, GREY, RED, SEQUENTIAL, colour, new_figure

_HATCHES = ("", "/")
_MAX_STACKED = 12
_PALE = "#e4e7eb"
_ROW = 18
"""Pixels for each type along an axis."""


def sections(result: Unmixing) -> list[Section]:
    found = [_fractions(result)]
    if len(result.profiles):
        found.append(profile_section(result))
    if len(result.selection):
        found.append(selection_section(result))
    return found + group_sections(result)


def _fractions(result: Unmixing) -> Section:
    meaning = (
        "Fractions are shares of the RNA signal, not of cells: a type rich in RNA counts for more."
    )
    if result.provenance.parameters.get("yields"):
        meaning = (
            "Fractions are shares of the RNA signal, divided by your yields into shares of cells."
        )
    limits = "Intervals allow for noise, and for as much misfit as real mixtures have shown."
    if not result.provenance.parameters.get("misfit", True):
        limits = "Intervals cover noise alone, not the bias of a platform."
    if len(result.fit):
        limits = (
            "Intervals allow for noise, for misfit and for error in the scale of the signature."
        )
    if len(result.anchors):
        limits += (
            " Each anchor gene is taken to be expressed by one type alone. If other types express "
            "it too, the fractions differ less between samples than they should."
        )
    blocks: list[Block] = [Text(f"{meaning} {limits}", caution=True), *_composition(result)]
    if len(result.measured):
        caption = "Each point is one type in one sample. Points off the line were corrected."
        blocks.append(Plot("Measured and refined", _refinement(result), caption, wide=True))
    if len(result.fit):
        blocks += _quality(result)
    rows = result.intervals[result.intervals["quantity"] == "fraction"]
    if len(rows):
        frame = rows.drop(columns=["quantity", "gene"])
        blocks.append(Table("Fractions", frame, f"With {percent(result)} intervals."))
    if len(result.lineages):
        caption = "Types that these samples cannot tell apart are summed. Trust these sums more."
        blocks.append(Table("Lineages", result.lineages, caption))
    if len(result.anchors):
        caption = "The genes that stand for each type, and their share in its fractions."
        blocks.append(Table("Anchor genes", annotated(result.anchors, result), caption))
    return Section("Fractions", blocks)


def _composition(result: Unmixing) -> list[Block]:
    caption = "Each bar is a sample, and each colour a cell type."
    types = result.fractions.columns
    if len(types) > _MAX_STACKED:
        types = result.fractions.mean().sort_values(ascending=False, kind="stable").index
    fractions = result.fractions[types]
    plots = [Plot("Composition of each sample", _stacked_fractions(fractions), caption, True)]
    if len(result.absolute):
        caption = (
            "Pale grey is the part that the signature does not explain. These shares hold if the "
            "samples are in the units of the signature."
        )
        known = result.absolute[types.drop(OTHER, errors="ignore")]
        figure = _stacked_fractions(known, result.absolute[OTHER])
        whole = Plot("Shares of the whole sample", figure, caption, wide=True)
        plots.insert(0 if result.unequally_explained else 1, whole)
    if len(types) > _MAX_STACKED:
        caption = "Each box spans the middle half of the samples, and its whiskers all of them."
        plots.append(Plot("Fractions of each type", _by_type(fractions), caption, True))
    return [*plots]


def _quality(result: Unmixing) -> list[Block]:
    return [
        Plot(
            "Fit of each sample",
            _fit_quality(result.fit),
            "How far a sample's genes lie from their fit, in natural logs: about 0.2 on the "
            "signature's platform, and 0.4 to 0.7 on another. A red sample fits poorly, and may "
            "hold a type that the signature lacks.",
        ),
        Plot(
            "Likeness of the types",
            _similarity(result.similarity),
            "The weighted cosine of each pair of profiles. Types near 1 are easily confused.",
            wide=len(result.similarity) > _MAX_STACKED,
        ),
    ]


def _stacked_fractions(fractions: pd.DataFrame, other: pd.Series | None = None) -> go.Figure:
    """Stack the types. Of many, the last are drawn as one."""
    if fractions.shape[1] > _MAX_STACKED:
        small = fractions.iloc[:, _MAX_STACKED - 1 :]
        rest = small.sum(axis="columns").rename(f"{small.shape[1]} smaller types")
        fractions = pd.concat([fractions.iloc[:, : _MAX_STACKED - 1], rest], axis="columns")
    samples = list(fractions.index)
    bars = [
        go.Bar(
            x=samples,
            y=column.to_numpy(),
            name=name,
            marker={
                "color": colour(k),
                "pattern_shape": _HATCHES[k // len(COLOURS)],
                "line_width": 0,
            },
        )
        for k, (name, column) in enumerate(fractions.items())
    ]
    if other is not None:
        marker = {"color": _PALE, "line_width": 0}
        bars.append(go.Bar(x=samples, y=other.to_numpy(), name=OTHER, marker=marker))
    many = len(fractions) > 80
    figure = new_figure(
        *bars, y="Fraction", height=380, barmode="stack", bargap=0 if many else 0.15
    )
    figure.update_layout(legend_traceorder="normal", yaxis_range=[0, 1])
    return figure.update_xaxes(showticklabels=not many, range=[-0.5, max(len(fractions), 6) - 0.5])


def _by_type(fractions: pd.DataFrame) -> go.Figure:
    names = fractions.columns
    ends = fractions.quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy()
    parts = dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), ends, strict=True))
    boxes = go.Box(y=list(names), orientation="h", marker_color=BLUE, line_width=1.2, **parts)
    figure = new_figure(boxes, x="Fraction", height=90 + _ROW * len(names))
    return figure.update_yaxes(autorange="reversed", dtick=1)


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
    y = fit["mismatch"].to_numpy()
    points = go.Scatter(x=list(fit.index), y=y, mode="markers", marker=marker)
    figure = new_figure(points, y="Mismatch", yaxis_range=[0, max(1, 1.1 * np.nanmax(y))])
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
    height = int(np.clip(220 + _ROW * len(names), 340, 900))
    step = 1 + len(names) // 40
    return new_figure(cells, height=height, yaxis_autorange="reversed", yaxis_dtick=step)
