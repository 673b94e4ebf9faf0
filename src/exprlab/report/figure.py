"""Figures as the plain dictionaries that plotly.js reads.

The names are those of ``plotly.graph_objects``, which is slow to import and to check each value.
The tests hold the figures to its schema instead.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

Trace: TypeAlias = dict[str, Any]

_WHOLE_NAMES = {"error_x", "error_y", "paper_bgcolor", "plot_bgcolor", "least_width"}


def merge(target: dict[str, Any], *parts: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    """Set attributes, at any depth, and return the target.

    ``line_width=1`` is short for ``line={"width": 1}``, and a title may be just its text. None
    unsets an attribute.
    """
    for name, value in (item for part in (*parts, more) for item in part.items()):
        if "_" in name and name not in _WHOLE_NAMES:
            name, inner = name.split("_", 1)
            value = {inner: value}
        if name == "title" and isinstance(value, str):
            value = {"text": value}
        if value is None:
            target.pop(name, None)
        elif isinstance(value, dict):
            merge(target.setdefault(name, {}), value)
        elif name in ("shapes", "annotations"):
            target[name] = [merge({}, item) for item in value]
        elif name in ("range", "domain"):  # plotly.js takes no typed array for these.
            target[name] = list(value)
        else:
            target[name] = np.array(value) if getattr(value, "ndim", 0) else value
    return target


def _trace(kind: str, *parts: Mapping[str, Any], **more: Any) -> Trace:
    return merge({"type": kind}, *parts, **more)


Bar = partial(_trace, "bar")
Barpolar = partial(_trace, "barpolar")
Box = partial(_trace, "box")
Heatmap = partial(_trace, "heatmap")
Histogram = partial(_trace, "histogram")
Scatter = partial(_trace, "scatter")


@dataclass
class Figure:
    """Traces and their layout. Attributes are given as for `merge`."""

    data: list[Trace]
    layout: dict[str, Any] = field(default_factory=dict)

    def add_scatter(self, **attributes: Any) -> None:
        self.data.append(Scatter(**attributes))

    def add_shape(self, **attributes: Any) -> Self:
        return self.update_layout(shapes=[*self.layout.get("shapes", []), attributes])

    def add_hline(self, y: float, **look: Any) -> Self:
        place = {"xref": "x domain", "x0": 0, "x1": 1, "yref": "y", "y0": y, "y1": y}
        return self.add_shape(type="line", **place, **look)

    def add_vline(self, x: float, **look: Any) -> Self:
        place = {"xref": "x", "x0": x, "x1": x, "yref": "y domain", "y0": 0, "y1": 1}
        return self.add_shape(type="line", **place, **look)

    def update_traces(self, **attributes: Any) -> Self:
        for trace in self.data:
            merge(trace, attributes)
        return self

    def update_layout(self, *parts: Mapping[str, Any], **more: Any) -> Self:
        merge(self.layout, *parts, **more)
        return self

    def update_xaxes(self, *parts: Mapping[str, Any], **more: Any) -> Self:
        return self._update_axes("x", merge({}, *parts, **more))

    def update_yaxes(self, *parts: Mapping[str, Any], **more: Any) -> Self:
        return self._update_axes("y", merge({}, *parts, **more))

    def _update_axes(self, letter: str, attributes: dict[str, Any]) -> Self:
        axes = [name for name in self.layout if re.fullmatch(rf"{letter}axis\d*", name)]
        return self.update_layout(dict.fromkeys(axes, attributes))


def new_figure(
    *traces: Trace, x: str = "", y: str = "", height: int = 340, **layout: Any
) -> Figure:
    """Return a figure for the report, with axis titles ``x`` and ``y``."""
    figure = Figure([merge({}, trace) for trace in traces])
    return figure.update_layout(height=height, xaxis_title=x, yaxis_title=y).update_layout(layout)
