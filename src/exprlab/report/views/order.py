"""The report of order and chaos."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._runtime.arrays import Bools
from exprlab.network.order.result import Order
from exprlab.report.blocks import Block, Plot, Section, Table
from exprlab.report.style import BLUE, GREY, RED, colour, new_figure


def sections(result: Order) -> list[Section]:
    derrida = _curves(result.derrida, "distance", "next_distance")
    diagonal = {"mode": "lines", "line": {"color": GREY, "dash": "dash"}, "showlegend": False}
    derrida.add_scatter(x=[0, 0.5], y=[0, 0.5], hoverinfo="skip", **diagonal)
    derrida.update_layout(xaxis_title="Share of genes that differ", yaxis_title="One step later")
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
        Plot(
            "One damaged run",
            _panels(result.spreads, RED, square=False),
            "Up to 100 genes (rows) over time (columns). Red marks where the two copies differ.",
            wide=True,
        ),
    ]
    if len(result.frozen):
        caption = "The share of random starts after which each gene stops changing."
        blocks.append(Table("Frozen genes", result.frozen, caption))
    lattice = [_percolation(result)] if result.lattices else []
    return [Section("How differences spread", blocks), *lattice]


def _percolation(result: Order) -> Section:
    caption = (
        "Each cell has a random rule and reads its nearest cells. Blue cells are frozen: where "
        "they connect, they wall in the islands that keep changing."
    )
    blocks: list[Block] = [
        Plot("Frozen cells", _panels(result.lattices, BLUE, square=True), caption, wide=True),
        Table("Percolation", result.percolation, "Lower and upper bound 95% intervals."),
    ]
    return Section("Percolation on a lattice", blocks)


def _curves(table: pd.DataFrame, x: str, y: str) -> go.Figure:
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


def _panels(pictures: Mapping[str, Bools], ink: str, *, square: bool) -> go.Figure:
    figure = new_figure(height=300).set_subplots(
        1, len(pictures), subplot_titles=list(pictures), horizontal_spacing=0.1 / len(pictures)
    )
    scale = {"colorscale": [(0, "#f1f4f7"), (1, ink)], "zmin": 0, "zmax": 1, "showscale": False}
    for column, picture in enumerate(pictures.values(), start=1):
        figure.add_heatmap(z=picture.astype(np.uint8), hoverinfo="skip", row=1, col=column, **scale)
        if square:
            figure.update_yaxes(scaleanchor=f"x{column if column > 1 else ''}", col=column)
    return figure.update_xaxes(visible=not square, zeroline=False).update_yaxes(visible=False)
