"""The report of order and chaos."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools
from exprlab.network.order.result import Order
from exprlab.report.blocks import Block, Plot, Section, Table
from exprlab.report.figure import Figure, Heatmap, new_figure
from exprlab.report.rows import row_axis, row_marks
from exprlab.report.style import BLUE, GREY, RED, colour

_NAMED_GENES = 60
_MEANINGS = {
    "frozen": ("Frozen (share of starts)", "How often the gene stops changing."),
    "class": ("Rules", "The model's own rules, or the class that they are drawn from."),
    "frozen_fraction": ("Frozen share", "The mean share of a lattice's cells that stop changing."),
    "spanning_probability": ("Spanning", "The chance that frozen cells join opposite sides."),
    "frozen_lower": ("Frozen share, from", "The lower end of its 95% interval."),
    "frozen_upper": ("Frozen share, to", "The upper end of its 95% interval."),
    "spanning_lower": ("Spanning, from", "The lower end of its 95% interval."),
    "spanning_upper": ("Spanning, to", "The upper end of its 95% interval."),
}


def sections(result: Order) -> list[Section]:
    derrida = _curves(result.derrida, "distance", "next_distance")
    diagonal = {"mode": "lines", "line": {"color": GREY, "dash": "dash"}, "showlegend": False}
    derrida.add_scatter(x=[0, 0.5], y=[0, 0.5], hoverinfo="skip", **diagonal)
    derrida.update_layout(
        xaxis_title="Share of genes that differ", yaxis_title="Share one step later"
    )
    damage = _curves(result.damage, "step", "damage")
    damage.update_layout(xaxis_title="Step", yaxis_title="Share of genes that differ")
    blocks: list[Block] = [
        Plot(
            "Derrida curve",
            derrida,
            "Above the diagonal, differences between random states grow. Bands are 95% intervals.",
        ),
        Plot(
            "Long-run damage",
            damage,
            "A few genes were flipped at the start. In an ordered network the damage dies out, "
            "even if it grows at first.",
        ),
        _damaged_run(result),
    ]
    if len(result.frozen):
        caption = "The share of random starts after which each gene stops changing."
        blocks.append(Table("Frozen genes", result.frozen, caption, meanings=_MEANINGS))
    lattice = [_percolation(result)] if result.lattices else []
    return [Section("How differences spread", blocks), *lattice]


def _damaged_run(result: Order) -> Plot:
    figure, marks = _panels(result.spreads, RED, square=False).update_xaxes(title="Step"), None
    if len(result.frozen):
        genes = result.frozen["gene"].head(len(next(iter(result.spreads.values()))))
        named = len(genes) <= _NAMED_GENES
        marks = replace(row_marks(genes), labelled=named)
        figure.update_yaxes(row_axis(genes), visible=named, tickfont_size=11)
        figure.update_layout(height=max(300, 100 + 14 * len(genes) * named))
    caption = "Up to 100 genes (rows) over time (columns). Red marks where the two copies differ."
    return Plot("One damaged run", figure, caption, wide=True, marks=marks)


def _percolation(result: Order) -> Section:
    caption = (
        "Each cell has a random rule and reads its nearest cells. Blue cells are frozen: where "
        "they connect, they wall in the islands that keep changing."
    )
    blocks: list[Block] = [
        Plot("Frozen cells", _panels(result.lattices, BLUE, square=True), caption, wide=True),
        Table("Percolation", result.percolation, meanings=_MEANINGS),
    ]
    return Section("Percolation on a lattice", blocks)


def _curves(table: pd.DataFrame, x: str, y: str) -> Figure:
    figure = new_figure()
    for index, (name, rows) in enumerate(table.groupby("class", sort=False)):
        figure.add_scatter(
            x=np.concatenate([rows[x], rows[x][::-1]]),
            y=np.concatenate([rows["upper"], rows["lower"][::-1]]),
            mode="none",
            fill="toself",
            fillcolor=colour(index),
            opacity=0.2,
            hoverinfo="skip",
            showlegend=False,
        )
        figure.add_scatter(x=rows[x], y=rows[y], name=name, mode="lines", line_color=colour(index))
    return figure.update_yaxes(rangemode="tozero")


def _panels(pictures: Mapping[str, Bools], ink: str, *, square: bool) -> Figure:
    figure, titles, gap = new_figure(height=300), [], 0.1 / len(pictures)
    width = (1 + gap) / len(pictures) - gap
    scale = {"colorscale": [(0, "#f1f4f7"), (1, ink)], "zmin": 0, "zmax": 1, "showscale": False}
    above = {"xref": "paper", "yref": "paper", "y": 1, "xanchor": "center", "yanchor": "bottom"}
    for place, (title, picture) in enumerate(pictures.items()):
        n, left = str(place + 1) if place else "", place * (width + gap)
        look = {"xaxis": f"x{n}", "yaxis": f"y{n}", "hoverinfo": "skip"}
        figure.data.append(Heatmap(look, scale, z=picture.astype(np.uint8)))
        across = {"anchor": f"y{n}", "domain": [left, min(left + width, 1)]}
        up = {"anchor": f"x{n}", "scaleanchor": f"x{n}" if square else None}
        figure.update_layout({f"xaxis{n}": across, f"yaxis{n}": up})
        titles.append(above | {"text": title, "x": left + width / 2})
    figure.update_layout(annotations=[t | {"showarrow": False, "font_size": 16} for t in titles])
    figure.update_layout(meta={"least_width": 160 * len(pictures)})
    return figure.update_xaxes(visible=not square, zeroline=False).update_yaxes(visible=False)
