"""Sequence logos, drawn as filled outlines so that letters stretch to their height."""

from collections.abc import Sequence

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._sequence.matrix import Matrix
from exprlab.report.blocks import RowValues
from exprlab.report.figure import Figure, Scatter, Trace, merge, new_figure
from exprlab.report.style import BLUE, GREEN, GREY, ORANGE, RED, wrapped

_BIT, _LINE, _LETTER, _SPACE = 32, 17, 12.5, 20
"""In pixels: a bit, a line of a title, the widest letter, and the space between rows of logos."""
_TITLE_WIDTH = 20
_LEAST_HEIGHT = 0.02


def _arc(radius: float, start: float, stop: float) -> list[tuple[float, float]]:
    angles = np.radians(np.linspace(start, stop, 20))
    return list(zip(0.5 + radius * np.cos(angles), 0.5 + radius * np.sin(angles), strict=True))


_A = [(0, 0), (0.39, 1), (0.61, 1), (1, 0), (0.78, 0), (0.69, 0.24), (0.37, 0.24), (0.37, 0.41)]
_A += [(0.63, 0.41), (0.5, 0.76), (0.37, 0.41), (0.37, 0.24), (0.31, 0.24), (0.22, 0)]
_C = _arc(0.5, 35, 325) + _arc(0.3, 325, 35)
_G = [*_arc(0.5, 40, 360), (0.52, 0.5), (0.52, 0.34), *_arc(0.3, 328, 40)]
_T = [(0, 1), (1, 1), (1, 0.82), (0.61, 0.82), (0.61, 0), (0.39, 0), (0.39, 0.82), (0, 0.82)]
_OUTLINES = [np.array([*points, points[0], (np.nan, np.nan)]) for points in (_A, _C, _G, _T)]


def _outlines(matrices: Sequence[Matrix | None]) -> list[list[Floats]]:
    """Return points × (x, y), by letter and matrix. Positions count from 1; heights are bits."""
    stacks = [
        np.empty((0, 4)) if each is None else each.frequencies * each.information[:, None]
        for each in matrices or [None]
    ]
    heights, ends = np.vstack(stacks), np.cumsum([len(stack) for stack in stacks])
    lefts = np.concatenate([np.arange(len(stack)) for stack in stacks]) + 0.54
    order = np.argsort(heights, axis=1)
    heights[heights < _LEAST_HEIGHT] = 0
    tops = np.take_along_axis(heights, order, axis=1).cumsum(axis=1)
    floors = np.take_along_axis(tops, np.argsort(order, axis=1), axis=1) - heights
    strokes = []
    for outline, height, floor in zip(_OUTLINES, heights.T, floors.T, strict=True):
        drawn = np.flatnonzero(height)[:, None]
        x, y = 0.92 * outline[:, 0] + lefts[drawn], height[drawn] * outline[:, 1] + floor[drawn]
        points = np.column_stack([x.ravel(), y.ravel()]).round(3)
        strokes.append(np.split(points, len(outline) * np.searchsorted(drawn[:, 0], ends[:-1])))
    return strokes


def _letters(**axes: str) -> list[Trace]:
    look = {"mode": "none", "fill": "toself", "hoverinfo": "skip", "showlegend": False} | axes
    return [Scatter(look, fillcolor=tint) for tint in (GREEN, BLUE, ORANGE, RED)]


def logos(matrices: Sequence[Matrix], labels: Sequence[str]) -> Figure:
    """Draw labelled logos in rows. A stack's height is its information, up to 2 bits."""
    step = max(*map(len, matrices), 12) + 2
    n_columns = int(np.clip(56 // step, 1, 3))
    titles = [
        "\n".join(wrapped(line, _TITLE_WIDTH, 2) for line in label.split("\n")) for label in labels
    ]
    lines = [title.split("\n") for title in titles]
    row = 2 + (max(map(len, lines)) * _LINE + _SPACE) / _BIT
    strokes, shapes, notes = [], [], []
    for number, (matrix, title) in enumerate(zip(matrices, titles, strict=True)):
        left, base = number % n_columns * step, -(number // n_columns) * row
        strokes.append([np.add(points, (left - 0.5, base)) for (points,) in _outlines([matrix])])
        corner = f"M{left},{base + 2:.3f}V{base:.3f}H{left + len(matrix)}"
        shapes.append({"type": "path", "path": corner, "line": {"color": GREY, "width": 1}})
        place = {"x": left, "y": base + 2.05, "xanchor": "left", "yanchor": "bottom"}
        notes.append({"text": title, "showarrow": False, "align": "left"} | place)
    traces = [
        merge(trace, dict(zip("xy", np.vstack(points).round(3).T, strict=True)))
        for trace, points in zip(_letters(), zip(*strokes, strict=True), strict=True)
    ]
    n_rows = -(-len(matrices) // n_columns)
    # The figure scrolls, rather than narrow until a title reaches the next.
    column = max(_LETTER * max(len(line) for title in lines for line in title) + 8, 7 * step)
    return new_figure(
        *traces,
        height=round(20 + _BIT * row * n_rows),
        meta={"least_width": round(20 + column * n_columns) * (len(matrices) > 1)},
        shapes=shapes,
        annotations=notes,
        margin={"l": 10, "r": 10, "t": 10, "b": 10},
        xaxis={"visible": False, "range": [-0.3, n_columns * step]},
        yaxis={"visible": False, "range": [-(n_rows - 1) * row - 0.2, row - 0.2]},
    )


def add_row_logos(
    figure: Figure, matrices: Sequence[Matrix | None], **axes: str
) -> list[RowValues]:
    """Give a figure the traces of a logo, and return their outlines for each row of a table."""
    first = len(figure.data)
    figure.data += _letters(**axes)
    return [
        RowValues(first + letter, name, padded([points[:, axis] for points in drawn]))
        for letter, drawn in enumerate(_outlines(matrices))
        for axis, name in enumerate("xy")
    ]


def padded(rows: Sequence[Floats]) -> Floats:
    """Stack rows of different lengths, with gaps at their ends."""
    stacked = np.full((len(rows), max([*map(len, rows), 1])), np.nan)
    for row, values in zip(stacked, rows, strict=True):
        row[: len(values)] = values
    return stacked
