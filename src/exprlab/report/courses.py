"""Pieces that the reports on time courses share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats
from exprlab.report.figure import Bar, Barpolar, Figure, Trace, new_figure
from exprlab.report.style import GREY, colour, wrapped

MAX_TICKS = 8
_MAX_ANNOTATIONS, _MAX_NIGHTS, _WEDGES = 2, 30, 24
_OVERLAID, _ROSES_ACROSS = 2, 4
_NIGHT = "rgba(31, 41, 51, 0.08)"
_STRETCH = 4
"""Times are drawn at equal steps if their longest step is this many of the shortest."""


def time_title(data: Expression, label: str = "Time") -> str:
    """Return the title of a time axis."""
    return f"{label} ({data.time_unit})" if data.time_unit else label


class TimeAxis:
    """Times to scale or, where that would crowd the early ones, in order at equal steps."""

    def __init__(self, data: Expression, *, to_scale: bool = False) -> None:
        self.times = self.places = np.unique(data.samples["time"].to_numpy(dtype=float))
        steps, self.title = np.diff(self.times), time_title(data)
        self.layout: dict[str, object] = {}
        if not to_scale and steps.max() >= _STRETCH * steps.min() and len(steps) < 3 * MAX_TICKS:
            self.places = np.arange(len(self.times), dtype=float)
            ticks = np.arange(0, len(self.times), len(steps) // MAX_TICKS + 1)
            self.layout = {"tickvals": ticks, "ticktext": [f"{t:g}" for t in self.times[ticks]]}
            self.title += ", at equal steps"

    def at(self, times: Floats) -> Floats:
        """Return the places of times on the axis."""
        places: Floats = np.interp(times, self.times, self.places)
        return places


def night_shades(data: Expression, axis: TimeAxis) -> list[dict[str, object]]:
    """Return a band from hour 12 to hour 24 of each day, if the times are ZT or CT."""
    first, last = axis.times[[0, -1]]
    if "clock" not in data.samples or data.time_unit not in (None, "h"):
        return []
    look = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    look |= {"fillcolor": _NIGHT, "line": {"width": 0}}
    dusks = np.arange(first // 24 * 24 + 12, last, 24)
    spans = (axis.at(np.array([dusk, dusk + 12])) for dusk in dusks if len(dusks) <= _MAX_NIGHTS)
    return [look | {"x0": start, "x1": end} for start, end in spans]


def peak_rose(phases: Mapping[str, Floats], period: float | None, data: Expression) -> Figure:
    """Draw a polar histogram of each condition's phases, which are shares of the cycle.

    Two conditions are overlaid. More would hide each other, and get a circle each.
    """
    middles, apart = (np.arange(_WEDGES) + 0.5) * 360 / _WEDGES, len(phases) > _OVERLAID
    counts = [np.histogram(shares % 1, _WEDGES, (0, 1))[0] for shares in phases.values()]
    circles = [f"polar{n + 1}" if n and apart else "polar" for n in range(len(phases))]
    wedges = [
        Barpolar(
            r=counts[place],
            theta=middles,
            name=name,
            showlegend=bool(name) and not apart,
            subplot=circles[place],
            marker={"color": colour(place), "line": {"color": "white", "width": 0.5}},
            opacity=0.55 if name and not apart else 0.9,
            hovertemplate="%{r} genes<extra></extra>",
        )
        for place, name in enumerate(phases)
    ]
    ticks = np.arange(0, 1, 1 / 4 if apart else 1 / 8)
    labels = [f"{tick * (period or 1):.3g}" for tick in ticks]
    labels[0] += f" {data.time_unit}" if period and data.time_unit else ""
    around = {"tickvals": 360 * ticks, "ticktext": labels, "linecolor": GREY}
    layout: dict[str, Any] = {"margin": {"l": 40, "r": 40, "t": 40, "b": 30}, "legend": {"y": 1.1}}
    for place, circle in enumerate(dict.fromkeys(circles)):
        top = max(np.max(counts[place] if apart else counts) * 1.05, 3)
        if "clock" in data.samples and period == 24:
            night = {"marker": {"color": _NIGHT}, "hoverinfo": "skip", "showlegend": False}
            wedges.append(Barpolar(night, r=[top], theta=[270], width=[180], subplot=circle))
        layout[circle] = {
            "barmode": "overlay",
            "angularaxis": around | {"direction": "clockwise", "rotation": 90},
            "radialaxis": {"range": [0, top], "nticks": 4, "showline": False, "tickfont_size": 10},
        }
    figure = new_figure(*wedges, **layout)
    return (
        figure.update_layout(_in_rows(dict(zip(circles, phases, strict=True)))) if apart else figure
    )


def _in_rows(titles: Mapping[str, str]) -> dict[str, Any]:
    """Lay out polar plots, each under its title."""
    down = -(-len(titles) // _ROSES_ACROSS)
    across = -(-len(titles) // down)
    layout: dict[str, Any] = {"height": 40 + 240 * down, "meta": {"least_width": 200 * across}}
    layout |= {"margin": {"l": 10, "r": 10, "t": 5, "b": 30}, "annotations": []}
    where = {"xref": "paper", "yref": "paper", "xanchor": "center", "yanchor": "bottom"}
    for place, (circle, name) in enumerate(titles.items()):
        left, low = place % across / across, (down - 1 - place // across) / down
        x, y = [left + 0.14 / across, left + 0.86 / across], [low, low + 0.68 / down]
        layout[circle] = {"domain": {"x": x, "y": y}}
        title = {"text": wrapped(name, 22, 1), "x": np.mean(x), "y": y[1], "yshift": 22}
        layout["annotations"].append(where | title | {"showarrow": False})
    return layout


def p_value_bars(p_values: pd.Series, fill: str, name: str = "") -> Trace:
    """Return a histogram of p-values in twentieths."""
    counts, edges = np.histogram(p_values.dropna(), 20, (0, 1))
    return Bar(x=(edges[:-1] + edges[1:]) / 2, y=counts, name=name, marker_color=fill)


def annotation(data: Expression, table: pd.DataFrame) -> pd.DataFrame:
    """Return the first few columns of the genes' annotation that the table does not have."""
    return data.genes[[name for name in data.genes if name not in table][:_MAX_ANNOTATIONS]]


def annotated(table: pd.DataFrame, data: Expression) -> pd.DataFrame:
    """Put some annotation last in a table whose index is each gene's position in ``data``."""
    return pd.concat(
        [table, annotation(data, table).iloc[table.index].set_axis(table.index)], axis=1
    )
