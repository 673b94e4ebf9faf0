"""Figures of the fractions of cell types, which stay readable with a hundred types."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.design import order_levels
from exprlab.mixture.result import OTHER, Unmixing
from exprlab.report.figure import Bar, Box, Figure, Heatmap, Scatter, new_figure
from exprlab.report.rows import group_bands, row_axis, sample_axis
from exprlab.report.style import BLUE, COLOURS, GREY, INK, SEQUENTIAL, colour

TINTS = (*COLOURS[:6], "#332288", "#F0E442", "#882255", "#999933", "#663300", GREY)
"""Neighbours differ in lightness as well as in hue. Grey is left for the sum of small types."""
MAX_STACKED = len(TINTS)
_PALE = "#e4e7eb"
_PANELS_ACROSS = 4


def groups_of(result: Unmixing) -> list[str]:
    """List the groups that were compared, the baseline first; none for a quantity."""
    if result.labels.empty or pd.api.types.is_numeric_dtype(result.labels):
        return []
    names, baseline = set(result.labels), result.provenance.parameters.get("baseline")
    return order_levels(names, "", baseline if baseline in names else None)


def by_group(result: Unmixing) -> pd.Series:
    """Return each sample's group, in the order of the groups. It is empty text without any."""
    labels, groups = result.labels.reindex(result.fractions.index), groups_of(result)
    if not groups:
        return pd.Series("", result.fractions.index)
    places = pd.Index(groups).get_indexer(pd.Index(labels)) % (len(groups) + 1)
    return labels.fillna("no group").iloc[np.argsort(places, kind="stable")]


def wrapped(name: str, width: int) -> str:
    """Break a long name into lines."""
    return textwrap.fill(name, width, max_lines=3, placeholder="…")


def stacked(
    shares: pd.DataFrame, *, y: str, other: pd.Series | None = None, groups: pd.Series | None = None
) -> Figure:
    """Stack the types, with ``other`` on top. Of many, the last are drawn as one."""
    if shares.shape[1] > MAX_STACKED:
        small = shares.iloc[:, MAX_STACKED - 1 :]
        rest = small.sum(axis="columns").rename(f"{small.shape[1]} smaller types")
        shares = pd.concat([shares.iloc[:, : MAX_STACKED - 1], rest], axis="columns")
    parts = [
        (str(name), part, tint) for (name, part), tint in zip(shares.items(), TINTS, strict=False)
    ]
    parts += [] if other is None else [(OTHER, other, _PALE)]
    n = len(shares)
    bars = [
        Bar(
            x=list(shares.index),
            y=part.to_numpy(),
            name=wrapped(name, 34),
            marker={"color": tint, "line": {"color": "white", "width": 0.5 * (n <= 80)}},
            hovertemplate="%{fullData.name} in %{x}: %{y:.1%}<extra></extra>",
        )
        for name, part, tint in parts
    ]
    # Where little is explained, the types would be slivers under the rest.
    explained = shares.sum(axis="columns").max()
    top = 1.25 * explained if 0 < explained < 0.5 else 1
    # A few bars would otherwise be stretched across the page.
    spare = max(6 - n, 0) / 2
    beside = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "font": {"size": 12}}
    return new_figure(
        *bars,
        x="" if groups is None else "Sample",
        y=y,
        height=440,
        barmode="stack",
        bargap=0.12 * (n <= 80),
        xaxis=sample_axis(n) | {"range": [-0.5 - spare, n - 0.5 + spare]},
        yaxis={"range": [0, top], "tickformat": "~%"},
        legend=beside | {"traceorder": "reversed"},
        meta={"least_width": int(np.clip(330 + 12 * n, 480, 860))},
        **_bands(groups),
    )


def _bands(groups: pd.Series | None) -> dict[str, Any]:
    return group_bands(groups.tolist()) if groups is not None and groups.nunique() > 1 else {}


def fraction_map(shares: pd.DataFrame, groups: pd.Series) -> Figure:
    """Draw types × samples. The colours follow the root, so that rare types show too."""
    values = shares.to_numpy().T
    marked = np.array([0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1])
    scale = {"tickvals": np.sqrt(marked), "ticktext": [f"{share:.0%}" for share in marked]}
    size = {"thickness": 12, "lenmode": "pixels", "len": 240, "y": 1, "yanchor": "top"}
    cells = Heatmap(
        z=np.sqrt(values.clip(0)).astype(np.float32),
        customdata=values.astype(np.float32),
        x=list(shares.index),
        zmin=0,
        colorscale=SEQUENTIAL,
        colorbar=scale | size | {"title": {"text": "Fraction", "side": "right"}},
        hovertemplate="%{y} in %{x}: %{customdata:.2%}<extra></extra>",
    )
    # A hundred rows must fit a printed page.
    row, font = (17, 12) if len(values) <= 45 else (10, 9)
    return new_figure(
        cells,
        x="Sample",
        height=160 + row * len(values),
        xaxis=sample_axis(len(shares)),
        yaxis=row_axis(shares.columns) | {"tickfont": {"size": font}},
        meta={"least_width": 680 if len(values) <= 45 else 860},
        **_bands(groups),
    )


def spread_of_types(fractions: pd.DataFrame) -> Figure:
    """Draw a box of each type's fractions."""
    ends = fractions.quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy()
    parts = dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), ends, strict=True))
    rows = np.arange(fractions.shape[1])
    boxes = Box(y=rows, orientation="h", marker_color=BLUE, line_width=1.2, name="", **parts)
    return new_figure(
        boxes,
        x="Fraction",
        height=90 + 18 * len(rows),
        xaxis_tickformat="~%",
        yaxis=row_axis(fractions.columns),
        meta={"least_width": 520},
    )


def type_panels(result: Unmixing, notes: dict[str, str]) -> Figure:
    """Draw a panel for each type in ``notes``, by group or against the tested quantity."""
    labels, groups = result.labels, groups_of(result)
    shares = result.compared.reindex(labels.index)
    across = min(len(notes), _PANELS_ACROSS)
    down, turned = -(-len(notes) // across), sum(map(len, groups)) > 22
    x, tints = labels.to_numpy(), [BLUE] * len(labels)
    layout: dict[str, Any] = {}
    if groups:
        codes = pd.Index(groups).get_indexer(pd.Index(labels))
        # Steps of the golden ratio spread any number of points evenly.
        x = codes + 0.5 * ((labels.groupby(labels).cumcount().to_numpy() * 0.618 + 0.5) % 1 - 0.5)
        tints = list(map(colour, codes.tolist()))
    traces, titles = [], []
    for place, (name, note) in enumerate(notes.items()):
        n, lowest = str(place + 1) if place else "", place >= len(notes) - across
        on = {"xaxis": f"x{n}", "yaxis": f"y{n}"}
        dots = {"color": tints, "size": 6 if len(labels) < 100 else 3, "opacity": 0.75}
        look = {"text": list(labels.index), "hovertemplate": "%{text}: %{y:.2%}<extra></extra>"}
        points = {"x": x, "y": shares[name].to_numpy(), "mode": "markers", "cliponaxis": False}
        traces.append(Scatter(points | look | on, marker=dots))
        axis: dict[str, Any] = {"title": str(labels.name or "") if lowest else ""}
        if groups:
            means = shares[name].groupby(labels).agg(["mean", "sem"]).reindex(groups)
            dash = {"symbol": "line-ew", "size": 20, "line": {"color": INK, "width": 2}}
            bars = {"array": means["sem"].to_numpy(), "color": INK, "thickness": 1.2, "width": 4}
            middle = {"y": means["mean"].to_numpy(), "mode": "markers", "hoverinfo": "y"}
            traces.append(Scatter(middle | on, marker=dash, error_y=bars))
            axis = {"tickvals": list(range(len(groups))), "ticktext": groups, "showgrid": False}
            axis |= {"range": [-0.6, len(groups) - 0.4], "tickangle": -45 * turned}
            axis |= {"showticklabels": lowest or not turned}
        layout[f"xaxis{n}"] = axis | {"zeroline": False}
        y = {"title": "" if place % across else "Fraction", "tickformat": "~%", "nticks": 5}
        layout[f"yaxis{n}"] = y | {"rangemode": "tozero"}
        above = {"xref": f"x{n} domain", "yref": f"y{n} domain", "x": 0.5, "y": 1.02}
        text = {"text": f"{wrapped(name, 26)}\n{note}", "font": {"size": 12}, "showarrow": False}
        titles.append(above | text | {"yanchor": "bottom"})
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.3, "ygap": 0.42}
    return new_figure(
        *traces,
        height=70 + 220 * down,
        grid=grid,
        annotations=titles,
        showlegend=False,
        margin_t=65,
        meta={"least_width": 210 * across},
        **layout,
    )
