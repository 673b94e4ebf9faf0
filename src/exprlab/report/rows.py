"""Figures with a named row for each gene or type, and with their samples side by side by group."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from exprlab.report.blocks import Marks
from exprlab.report.style import INK

_NAMED_SAMPLES = 60
"""More names than this overlap at the width of a printed page."""


def row_axis(labels: Iterable[str]) -> dict[str, Any]:
    """Return an axis that names rows 0, 1, … from the top. Rows may share a label."""
    texts = list(labels)
    ticks = {"tickvals": list(range(len(texts))), "ticktext": texts, "ticks": ""}
    return ticks | {"range": [len(texts) - 0.5, -0.5], "showgrid": False, "zeroline": False}


def row_marks(names: Iterable[str], *, of_sets: bool = False) -> Marks:
    """Mark the rows of a figure that names them on its axis."""
    listed = list(names)
    return Marks(listed, np.arange(len(listed)), of_sets=of_sets, labelled=True)


def sample_axis(n_samples: int) -> dict[str, Any]:
    """Return an axis of samples, which names them if there is room."""
    named = n_samples <= _NAMED_SAMPLES
    look = {"type": "category", "showticklabels": named, "ticks": "", "showgrid": False}
    return look | {"tickangle": -90, "tickfont": {"size": 10}, "dtick": 1 if named else None}


def group_bands(labels: Sequence[str]) -> dict[str, Any]:
    """Return the layout that names each run of equal labels above a figure, and parts the runs."""
    starts = np.flatnonzero(np.diff(pd.factorize(pd.Index(labels))[0], prepend=-2)).tolist()
    above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": INK, "width": 2}}
    runs = zip(starts, [*starts[1:], len(labels)], strict=False)
    return {
        "annotations": [above | {"x": (a + b - 1) / 2, "text": labels[a]} for a, b in runs],
        "shapes": [line | {"x0": start - 0.5, "x1": start - 0.5} for start in starts[1:]],
    }
