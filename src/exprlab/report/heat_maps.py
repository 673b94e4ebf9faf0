"""Heat maps with a row per gene, and conditions side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._stats.timecourse import average_replicates
from exprlab.report.figure import Figure, Heatmap, new_figure
from exprlab.report.style import DIVERGING, INK, wrapped

_MAX_GENES, _MAX_CELLS, _FEWEST_GENES = 600, 150_000, 50
_LABELLED_GENES, _TICKS, _TITLE_WIDTH = 30, 10, 16
_MARGINS, _LETTER = 190, 7.5
"""In pixels: what the axis and the colour bar take, and a letter."""


@dataclass(frozen=True)
class Panel:
    """Genes × columns. ``columns`` are times, some of which become ticks, or names of samples."""

    title: str
    values: Floats
    columns: Sequence[str] | Floats
    axis: str = ""

    @classmethod
    def over_time(cls, title: str, values: Floats, times: Floats, axis: str) -> "Panel":
        """Average the replicates, and centre each gene."""
        distinct, which = np.unique(times, return_inverse=True)
        means = pd.DataFrame(average_replicates(values, which))
        return cls(title, means.sub(means.mean(axis=1), axis=0).to_numpy(), distinct, axis)


def room_for_genes(n_columns: int) -> int:
    """Count the rows that a heat map may have, so that it is quick to draw."""
    return min(_MAX_GENES, max(_MAX_CELLS // n_columns, _FEWEST_GENES))


def categories(names: Sequence[str]) -> list[str]:
    """Pad names with spaces where an axis would merge them, or take them for places."""
    repeats = pd.Series(names).groupby(np.array(names, dtype=object)).cumcount()
    return [name + " " * (n + name.isdigit()) for name, n in zip(names, repeats, strict=True)]


def in_deviations(panels: Sequence[Panel]) -> list[Panel]:
    """Divide each gene by one standard deviation, that of all the panels together."""
    spread = pd.DataFrame(np.hstack([panel.values for panel in panels])).std(axis=1).to_numpy()
    scale = np.where(spread > 0, spread, np.nan)[:, None]
    return [replace(panel, values=panel.values / scale) for panel in panels]


def side_by_side(
    panels: Sequence[Panel],
    names: Sequence[str],
    *,
    y: str,
    unit: str,
    limits: tuple[float, float] = (-2, 2),
    kinds: Sequence[str] = (),
) -> Figure:
    """Draw the same genes in each panel, on one scale. Runs of ``kinds`` are ruled off."""
    sizes = np.array([len(panel.columns) for panel in panels])
    shares = np.maximum(sizes, sizes.mean() / 2)
    shares, gap = shares / shares.sum(), min(0.02, 0.12 / len(panels))
    widths, genes = shares * (1 - gap * (len(panels) - 1)), categories(names)
    starts = np.cumsum(widths + gap) - widths - gap
    traces, titles, least = [], [], 0.0
    layout: dict[str, Any] = {}
    for place, (panel, start, width) in enumerate(zip(panels, starts, widths, strict=True)):
        n, timed = str(place + 1) if place else "", isinstance(panel.columns, np.ndarray)
        x = categories([f"{column:.4g}" if timed else str(column) for column in panel.columns])
        hover = "%{y}<br>%{x}: %{z:.2f}<extra></extra>"
        look = {"coloraxis": "coloraxis", "xaxis": f"x{n}", "hovertemplate": hover}
        traces.append(Heatmap(look, x=x, y=genes, z=panel.values.astype(np.float32)))
        most = int(np.clip(_TICKS * width, 2, 8))
        ticks = [x[i] for i in range(0, len(x), -(-len(x) // most))] if timed else []
        axis = {"domain": [max(start, 0), min(start + width, 1)], "type": "category"}
        layout[f"xaxis{n}"] = axis | {"tickmode": "array", "tickvals": ticks, "tickangle": 0}
        layout[f"xaxis{n}"] |= {"title": panel.axis, "showgrid": False, "showline": False}
        text = wrapped(panel.title, _TITLE_WIDTH, 3)
        where = {"xref": f"x{n} domain", "yref": "paper", "x": 0.5, "y": 1, "yanchor": "bottom"}
        titles.append(where | {"text": text, "showarrow": False})
        letters = max(map(len, [*text.split("\n"), panel.axis]))
        least = max(least, _LETTER * max(letters, len(ticks) * (max(map(len, x)) + 1)) / width)
    runs = pd.Series(kinds, dtype=str)
    firsts = np.flatnonzero(runs != runs.shift())
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": INK, "width": 1}}
    rows = {"type": "category", "range": [len(genes) - 0.5, -0.5], "showgrid": False}
    scale = {"colorscale": DIVERGING, "cmin": limits[0], "cmax": limits[1]}
    return new_figure(
        *traces,
        y=y,
        height=int(np.clip(150 + 16 * len(genes), 260, 620)),
        yaxis=rows | _row_ticks(genes, runs),
        coloraxis=scale | {"colorbar": {"title": unit, "thickness": 12, "len": 0.6}},
        annotations=[title for title in titles if title["text"]],
        shapes=[rule | {"y0": first - 0.5, "y1": first - 0.5} for first in firsts[1:]],
        margin_t=30 + 17 * max(str(title["text"]).count("\n") for title in titles),
        meta={"least_width": round(_MARGINS + least)},
        **layout,
    )


def _row_ticks(genes: list[str], kinds: pd.Series) -> dict[str, Any]:
    """Name a few genes each, and many by their kinds, where the labels have room."""
    if len(genes) <= _LABELLED_GENES:
        return {"tickvals": genes, "ticktext": genes}
    ticks: dict[int, str] = {}
    for _, run in kinds.groupby((kinds != kinds.shift()).cumsum()):
        middle = int(np.median(run.index))
        if middle - max(ticks, default=-len(genes)) >= len(genes) / _LABELLED_GENES:
            ticks[middle] = wrapped(run.iloc[0], _TITLE_WIDTH, 1)
    places = [genes[place] for place in ticks]
    return {"tickmode": "array", "tickvals": places, "ticktext": list(ticks.values())}
