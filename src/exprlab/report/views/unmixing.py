"""The report of an unmixing."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._data.status import OK
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.mixture_groups import group_sections
from exprlab.report.pure_profiles import (
    annotated,
    percent,
    profile_section,
    selection_section,
)
from exprlab.report.style import BLUE, COLOURS, GREY, RED, SEQUENTIAL, colour, new_figure

_HATCHES = ("", "/", ".", "x", "\\", "-", "|")


def sections(result: Unmixing) -> list[Section]:
    found = [_fractions(result), profile_section(result)]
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
        blocks.append(Table("Fractions", frame, f"With {percent(result)} intervals."))
    if len(result.anchors):
        caption = "The genes that stand for each type, and their share in its fractions."
        blocks.append(Table("Anchor genes", annotated(result.anchors, result), caption))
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
            f"level of their brightest type were set aside. {percent(result)} intervals come from "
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
        f"scaled to sum to one. {percent(result)} intervals come from resampling those genes."
    )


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
