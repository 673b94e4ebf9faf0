"""The section on sample quality, which every analysis of an expression table can show."""

from typing import get_args

import numpy as np
import pandas as pd

from exprlab._data.design import level_names, order_levels
from exprlab._data.expression import Expression
from exprlab._data.provenance import Role
from exprlab._prepare.quality import Quality, assess
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import preview
from exprlab._stats.ranks import evenly
from exprlab.report.blocks import Block, OnDemand, Plot, Section, Text
from exprlab.report.figure import Bar, Box, Heatmap, Scatter, Trace, new_figure
from exprlab.report.style import BLUE, COLOURS, DIVERGING, GREY, RED, SEQUENTIAL, colour

_BOXES, _POINTS, _LABELS, _NAMED = 300, 3000, 40, 16
_MAX_COLOURED_POINTS = 200_000
_SYMBOLS = ("circle", "square", "triangle-up")


def quality_section(
    data: Expression, *, group: str | None = None, quality: Quality | None = None
) -> Section:
    """Show distributions, missing values, correlation, principal components and outliers.

    ``group`` names the column that colours the components; by default a likely one is
    chosen. ``quality`` saves assessing the data again. A chain of analyses shows only one of
    its stages' sections, so the work waits until the blocks are read.
    """
    blocks = OnDemand(lambda: _blocks(data, quality or assess(data), group))
    return Section("Sample quality", blocks, view="quality")


def _blocks(data: Expression, quality: Quality, group: str | None) -> list[Block]:
    table = quality.samples
    blocks: list[Block] = []
    if table["outlier"].any():
        text = (
            f"Far from every other sample: {preview(table.index[table['outlier']], 12)}. Check "
            "for a failed or mislabelled sample. None was left out for this reason."
        )
        blocks.append(Text(text, caution=True))
    blocks.append(_distributions(quality))
    if "total" in table:
        caption = "Samples with far fewer reads than the rest are noisier."
        blocks.append(_bars("Library sizes", table["total"], "counts", caption))
    if table["missing"].any():
        caption = "A sample with many more gaps than the rest may have failed."
        blocks.append(_bars("Missing values", 100 * table["missing"], "% of genes", caption))
    if len(table) > 2 and quality.n_genes > 1:
        blocks += [_components(data, quality, group), _correlation(quality)]
    return blocks


def _sample_axis(n: int) -> dict[str, object]:
    return {"type": "category", "showticklabels": n <= _LABELS, "tickfont": {"size": 10}}


def _distributions(quality: Quality) -> Plot:
    shown = quality.samples.iloc[evenly(len(quality.samples), _BOXES)]
    boxes = Box(
        x=shown.index.tolist(),
        lowerfence=shown["p05"].to_numpy(),
        q1=shown["p25"].to_numpy(),
        median=shown["median"].to_numpy(),
        q3=shown["p75"].to_numpy(),
        upperfence=shown["p95"].to_numpy(),
        line={"color": BLUE, "width": 1},
        name="",
    )
    figure = new_figure(boxes, x="sample", y=quality.unit, xaxis=_sample_axis(len(shown)))
    caption = (
        "Each box spans the middle half of a sample's values, and its whiskers 5% to 95%. "
        "Comparable samples have boxes of about the same height and level."
    )
    return Plot("Distribution of values", figure, caption + _part(len(shown), quality))


def _part(n_shown: int, quality: Quality) -> str:
    n = len(quality.samples)
    return f" {n_shown} of the {n:,} samples are shown." if n_shown < n else ""


def _bars(title: str, heights: pd.Series, unit: str, caption: str) -> Plot:
    shown = heights.iloc[evenly(len(heights), _POINTS)]
    bars = Bar(x=shown.index.tolist(), y=shown.to_numpy(), marker_color=BLUE, name="")
    return Plot(
        title, new_figure(bars, x="sample", y=unit, xaxis=_sample_axis(len(shown))), caption
    )


def _colouring(data: Expression, group: str | None) -> pd.Series | None:
    """Choose the column to colour by: a few groups, by their role in the design, or else time."""
    if group is not None:
        return data.sample_column(group)
    sheet, roles = data.samples, {column.name: column.role for column in data.provenance.design}
    most = min(len(COLOURS), len(sheet) // 2)
    labels = sheet.select_dtypes(exclude="number")
    groups = [name for name in labels.columns if 1 < labels[name].nunique() <= most]
    groups.sort(key=lambda name: get_args(Role).index(roles.get(name, "unused")))
    return sheet[groups[0]] if groups else sheet.get("time")


def _components(data: Expression, quality: Quality, group: str | None) -> Plot:
    shown = evenly(len(quality.samples), _POINTS)
    table, first = quality.samples.iloc[shown], _colouring(data, group)
    varied = [column for _, column in data.samples.items() if column.nunique(dropna=False) > 1]
    columns = [first, *varied[: _MAX_COLOURED_POINTS // len(table)]]
    colourings = {
        "nothing" if column is None else str(column.name): _coloured(table, column, shown)
        for column in columns
    }
    x, y = (f"PC{i + 1} ({share:.0%} of variance)" for i, share in enumerate(quality.explained))
    caption = (
        "Samples that lie close together are alike. Replicates should cluster, and a time course "
        "should trace a path."
    )
    return Plot(
        "Principal components",
        new_figure(*next(iter(colourings.values())), x=x, y=y),
        caption + _part(len(table), quality),
        colourings=colourings if len(colourings) > 1 else {},
        named=len(table) <= _NAMED,
    )


def _coloured(table: pd.DataFrame, column: pd.Series | None, shown: Ints) -> list[Trace]:
    """Return the traces of the samples."""

    def points(rows: pd.DataFrame, name: str, **marker: object) -> Trace:
        return Scatter(
            x=rows["pc1"].round(4).tolist(),
            y=rows["pc2"].round(4).tolist(),
            text=rows.index.tolist(),
            textposition=None if name == "outlying" else "top center",
            textfont_size=10,
            cliponaxis=False,
            mode="markers+text" if len(table) <= _NAMED and name != "outlying" else "markers",
            marker={"size": 9 if len(table) < 200 else 5, **marker},
            name=name,
            showlegend=bool(name),
            hovertemplate="%{text}<extra></extra>",
        )

    if column is None:
        traces = [points(table, "", color=BLUE)]
    elif column.dtype.kind in "fiu" and column.nunique() > 2 + len(COLOURS) * (
        column.dtype.kind != "f"
    ):
        bar = {"title": {"text": str(column.name)}, "thickness": 12}
        shades = column.iloc[shown].to_numpy(dtype=float, na_value=np.nan).tolist()
        traces = [points(table, "", color=shades, colorscale="Viridis", colorbar=bar)]
    else:
        names = level_names(column.iloc[shown]).replace("", "NA").to_numpy()
        levels = order_levels(set(names), str(column.name), None)
        traces = [
            points(table[names == name], name, color=colour(i), symbol=_SYMBOLS[i // len(COLOURS)])
            for i, name in enumerate(levels[: len(COLOURS) * len(_SYMBOLS)])
        ]
        if len(rest := table[np.isin(names, levels[len(traces) :])]):
            traces.append(points(rest, "others", color=GREY, symbol="x"))
    if table["outlier"].any():
        ring = {"symbol": "circle-open", "size": 17, "color": RED}
        traces.append(points(table[table["outlier"]], "outlying", **ring))
    return traces


def _correlation(quality: Quality) -> Plot:
    names, values = quality.correlation.index.tolist(), quality.correlation.to_numpy()
    signed = bool((values < 0).any())
    heat = Heatmap(
        x=names,
        y=names,
        z=np.round(values, 4),
        colorscale=DIVERGING if signed else SEQUENTIAL,
        zmid=0 if signed else None,
        colorbar={"thickness": 12},
        hovertemplate="%{x}<br>%{y}<br>r = %{z}<extra></extra>",
    )
    axis = _sample_axis(2 * len(names)) | {"ticks": "", "showgrid": False}
    figure = new_figure(heat, xaxis=axis, yaxis=axis | {"autorange": "reversed"})
    caption = (
        "Pearson correlation between samples. A stripe marks a sample that is unlike the rest; "
        "blocks mark groups or batches."
    )
    return Plot("Correlation between samples", figure, caption + _part(len(names), quality))
