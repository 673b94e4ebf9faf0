"""One look for every figure."""

import html
import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd

# The Okabe–Ito colours, which readers with colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY = "#1f2933", "#9aa5b1"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, INK, GREY)
DIVERGING = ((0.0, "#2166ac"), (0.5, "#f7f7f7"), (1.0, "#b2182b"))
SEQUENTIAL = ((0.0, "#f4f8fb"), (0.5, "#56a0d3"), (1.0, "#08306b"))

_AXIS = {
    "gridcolor": "#eef1f4",
    "linecolor": GREY,
    "zerolinecolor": "#d9dee4",
    "ticks": "outside",
    "tickcolor": GREY,
    "showline": True,
    "automargin": True,
    "title": {"standoff": 8},
}
TEMPLATE = {
    "layout": {
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "colorway": COLOURS,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 55, "r": 15, "t": 30, "b": 45},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
        # Keeps a gene named 007 from becoming the number 7 on an axis.
        "autotypenumbers": "strict",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
_LABELS, _LETTER, _LINE = 12, 0.02, 0.055
"""The most labels in a figure; and the shares of it that a letter's width and a line take."""
_COVERED = 1
"""A label may lie over this many other points."""
_MARKUP_KEYS = {"hovertemplate", "texttemplate"}


def colour(index: int) -> str:
    """Return the colour of the group at ``index``."""
    return COLOURS[index % len(COLOURS)]


def wrapped(label: str, width: int, most: int) -> str:
    """Break a label into at most so many lines of ``width`` letters."""
    lines = textwrap.wrap(label, width, break_on_hyphens=False)
    return "\n".join(lines[:most]) + "…" * (len(lines) > most)


def point_labels(best: pd.DataFrame, every: pd.DataFrame, x: str, y: str) -> list[dict[str, Any]]:
    """Write the ``label`` beside the first of the ``best`` points, where there is room for it.

    ``every`` has all the points, which set the ranges of the axes.
    """
    width, height = (float(np.ptp(every[name])) or 1.0 for name in (x, y))
    xs, ys = every[x].to_numpy(), every[y].to_numpy()
    labels: list[dict[str, Any]] = []
    boxes: list[tuple[float, float, float]] = []
    for across, up, text in best[[x, y, "label"]].head(5 * _LABELS).itertuples(index=False):
        reach, line = (len(text[:20]) + 2) * _LETTER * width, _LINE * height
        level, starts = xs[np.abs(ys - up) < line / 2], (across, across - reach)
        covered = {
            start: int(((level > start) & (level < start + reach)).sum())
            for start in starts
            if xs.min() <= start and start + reach <= xs.max()
            if all(start > b or start + reach < a or abs(up - c) > line for a, b, c in boxes)
        }
        start = min(covered, key=covered.__getitem__, default=None)
        if start is not None and covered[start] <= _COVERED and len(boxes) < _LABELS:
            boxes.append((start, start + reach, up))
            side = {"xanchor": "right", "xshift": -2} if start < across else {"xanchor": "left"}
            look = {"name": "gene", "showarrow": False, "font": {"size": 11}}
            labels.append({"x": across, "y": up, "text": text[:20]} | side | look)
    return labels


def literal(value: Any) -> Any:
    """Return any part of a figure with its text made literal, and its numbers fit for JSON.

    Plotly reads tags and links in labels, and labels hold users' names. So all text is escaped,
    and a newline becomes a line break. Only hover and text templates may hold markup; never put
    a user's name in one.
    """
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("\n", "<br>")
    if isinstance(value, float | np.floating):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {k: item if k in _MARKUP_KEYS else literal(item) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return [literal(item) for item in value]
    if getattr(value, "ndim", 0):
        array = np.asarray(value)
        return array if array.dtype.kind in "fiu" else literal(array.tolist())
    return None if value is pd.NA else value
