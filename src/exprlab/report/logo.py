"""Sequence logos, drawn as filled outlines so that letters stretch to their height."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from exprlab._runtime.arrays import Floats
from exprlab._sequence.matrix import Matrix
from exprlab.report.style import BLUE, GREEN, GREY, INK, ORANGE, RED, new_figure

_ROW = 3.3
"""The height of one logo with its label, in bits."""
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


def logos(matrices: Sequence[Matrix], labels: Sequence[str]) -> go.Figure:
    """Draw labelled logos in rows. A stack's height is its information, up to 2 bits."""
    step = max(*map(len, matrices), 12) + 2
    n_columns = int(np.clip(56 // step, 1, 4))
    strokes: list[list[Floats]] = [[np.empty((0, 2))] for _ in _OUTLINES]
    shapes, notes = [], []
    for number, (matrix, label) in enumerate(zip(matrices, labels, strict=True)):
        left, base = number % n_columns * step, -(number // n_columns) * _ROW
        for position, heights in enumerate(matrix.frequencies * matrix.information[:, None]):
            floor = base
            for letter in np.argsort(heights):
                if heights[letter] >= _LEAST_HEIGHT:
                    scaled = _OUTLINES[letter] * (0.92, heights[letter])
                    strokes[letter].append(np.add(scaled, (left + position + 0.04, floor)))
                    floor += heights[letter]
        axis = {"x0": left, "x1": left + len(matrix), "y0": base, "y1": base}
        shapes.append({"type": "line", "line": {"color": GREY, "width": 1}} | axis)
        place = {"x": left, "y": base + 2.05, "xanchor": "left", "yanchor": "bottom"}
        notes.append({"text": label, "showarrow": False, "font": {"color": INK}} | place)
    traces = [
        go.Scatter(
            dict(zip("xy", np.vstack(points).round(3).T, strict=True)),
            mode="none",
            fill="toself",
            fillcolor=colour,
            hoverinfo="skip",
        )
        for points, colour in zip(strokes, (GREEN, BLUE, ORANGE, RED), strict=True)
    ]
    n_rows = -(-len(matrices) // n_columns)
    return new_figure(
        *traces,
        height=20 + 105 * n_rows,
        showlegend=False,
        meta={"least_width": 230 * n_columns if len(matrices) > 1 else 0},
        shapes=shapes,
        annotations=notes,
        margin={"l": 10, "r": 10, "t": 10, "b": 10},
        xaxis={"visible": False, "range": [-0.3, n_columns * step]},
        yaxis={"visible": False, "range": [-(n_rows - 1) * _ROW - 0.2, 2.9]},
    )
