"""Pictures of networks and of their states."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.assignment import cheapest_assignment
from exprlab.report.blocks import Marks, Plot, Section, Table
from exprlab.report.figure import Figure, Heatmap, Scatter, Trace, new_figure
from exprlab.report.genes import symbols_of
from exprlab.report.rows import row_axis, row_marks
from exprlab.report.style import BLUE, GREY, INK, RED

if TYPE_CHECKING:
    from exprlab.network.model.boolean import BooleanNetwork
    from exprlab.network.model.levels import Genes

MAX_DRAWN_EDGES = 150
MAX_DRAWN_GENES = 60
_CIRCLE = 16
_SIDES = (
    *("middle right", "top right", "top center", "top left"),
    *("middle left", "bottom left", "bottom center", "bottom right"),
)
_HALO = "1px 1px 1px white, -1px 1px 1px white, 1px -1px 1px white, -1px -1px 1px white"
_ON_OFF = ((0.0, "#e9eef3"), (1.0, BLUE))
_STYLES = {1: ("activates", BLUE), -1: ("represses", RED), 0: ("does either", GREY)}
RULE_MEANINGS = {
    "rule": ("Rule", "The gene is on at the next step if this is true now."),
    "level": ("Level", "The rule says when the gene goes to this level or above."),
}
CONTEXT_MEANING = {"context": ("Inputs", "The values at which the model's inputs are held.")}


def drawable(edges: pd.DataFrame) -> pd.DataFrame:
    """Return as many of the first edges as one picture can hold."""
    ends = pd.Series(edges[["regulator", "target"]].head(MAX_DRAWN_EDGES).to_numpy().ravel())
    n_genes = (~ends.duplicated()).cumsum().to_numpy()[1::2]
    return edges.head(int((n_genes <= MAX_DRAWN_GENES).sum()))


def network_figure(
    genes: Sequence[str], edges: pd.DataFrame, *, labels: Mapping[str, str] | None = None
) -> Figure:
    """Draw `drawable` edges: ``regulator``, ``target``, ``sign`` and perhaps ``support`` in [0, 1].

    Genes without an edge are drawn only in small networks.
    """
    linked = {*edges["regulator"], *edges["target"]}
    shown = pd.Index([gene for gene in genes if gene in linked or len(genes) <= 24])
    ends = np.array([shown.get_indexer(pd.Index(edges[end])) for end in ("regulator", "target")]).T
    height = max(340 + 12 * len(shown), 420) if len(shown) <= _CIRCLE else 640
    places, radius = _layout(len(shown), ends), 13 * max(2.4 / (height - 75), 3.6 / 900)
    support = edges["support"].to_numpy() if "support" in edges else np.full(len(edges), 0.5)
    levels, traces = np.digitize(support, [0.5, 0.9]), []
    signed = bool(edges["sign"].any())
    for sign, (name, colour) in _STYLES.items():
        for count, level in enumerate(np.unique(levels[edges["sign"] == sign])[::-1]):
            chosen = ends[(edges["sign"] == sign) & (levels == level)]
            curves = [_curve(places[a], places[b], radius) for a, b in chosen]
            traces += _edge_traces(curves, sign, level, name, colour, legend=signed and count == 0)
    names = [(labels or {}).get(gene, gene) for gene in shown]
    sides = [_SIDES[int(eighth)] for eighth in np.round(np.angle(places) / (np.pi / 4))]
    nodes = Scatter(
        x=places.real,
        y=places.imag,
        mode="markers+text",
        text=[name if len(name) <= 24 else f"{name[:23]}…" for name in names],
        textposition=sides if len(shown) <= _CIRCLE else "top center",
        textfont={"size": 13 if len(shown) <= _CIRCLE else 12, "shadow": _HALO},
        hovertext=names,
        customdata=list(shown),
        hoverinfo="text",
        marker={"size": 16, "color": "white", "line": {"color": INK, "width": 2}},
        cliponaxis=False,
        showlegend=False,
    )
    return new_figure(
        *traces,
        nodes,
        height=height,
        xaxis={"visible": False, "range": [-1.8, 1.8]},
        yaxis={"visible": False, "range": [-1.2, 1.2], "scaleanchor": "x"},
        margin={"l": 10, "r": 10},
        meta={"least_width": 860 if len(shown) > _CIRCLE else 500 * any(len(x) > 9 for x in names)},
    )


def network_marks(figure: Figure) -> Marks:
    """Mark the genes of a `network_figure`."""
    nodes = figure.data[-1]
    return Marks(list(nodes["customdata"]), nodes["y"], nodes["x"], labelled=True)


def clear_symbols(result: Result, genes: Sequence[str]) -> dict[str, str]:
    """Return the symbols by identifier that name one gene each, and so can stand in a rule."""
    symbols = symbols_of(result).reindex(list(genes)).dropna()
    clear = symbols[~symbols.duplicated(keep=False) & ~symbols.isin(genes)]
    return dict(zip(clear.index, clear, strict=True))


def held_genes(text: str) -> list[tuple[str, str]]:
    """Read the name of a mutant or of a state.

    >>> held_genes("RB1=0,TP53=1"), held_genes("wild type")
    ([('RB1', '0'), ('TP53', '1')], [])
    """
    return re.findall(r"(.+?)=(\d+)(?:, ?|$)", text)


def owners(network: "Genes", names: Iterable[str]) -> list[str]:
    """Name the modeller's gene for each name, which may be that of one of its levels."""
    own = {network.genes[at]: gene for gene, places in network.components.items() for at in places}
    return [own.get(name, name) for name in names]


def gene_rows(network: "Genes", names: Iterable[str]) -> Marks:
    """Mark a figure's rows, which are genes of a model or their levels."""
    return row_marks(owners(network, names))


def by_owner(network: "Genes", table: pd.DataFrame, column: str = "gene") -> pd.DataFrame:
    """List the levels of a gene under its name, so that they are selected with it."""
    genes = pd.Series(owners(network, table[column]), table.index, dtype=str)
    if (plain := genes == table[column]).all():
        return table
    levels = table[column].str.rpartition(":")[2].mask(plain, "1").astype(int)
    named = table.assign(**{column: genes})
    named.insert(list(named).index(column) + 1, "level", levels)
    return named


def _layout(n: int, ends: Ints) -> Any:
    """Return places as complex numbers: a circle, or for many genes the least stressed layout."""
    places = np.exp(1j * (np.pi / 2 - 2 * np.pi * np.arange(n) / max(n, 1)))
    if n <= _CIRCLE:
        return places
    distances = np.where(np.eye(n), 0, np.inf)
    distances[ends, ends[:, ::-1]] = ends != ends[:, ::-1]
    for via in range(n):  # Floyd and Warshall's shortest paths.
        distances = np.minimum(distances, distances[:, [via]] + distances[via])
    joined = np.isfinite(distances)
    distances = np.where(joined, distances, distances[joined].max() + 1) ** 0.6
    weights = 1 / np.where(np.eye(n), np.inf, distances)
    for _ in range(200):
        apart = places[:, None] - places
        wanted = places + distances * apart / np.maximum(np.abs(apart), 1e-9)
        places = (places + (weights * wanted).sum(axis=1) / weights.sum(axis=1)) / 2
    places -= places.mean()
    wide, tall = (part / np.abs(part).max() for part in (places.real, places.imag))
    return _on_grid(1.6 * wide + 1.1j * tall)


def _on_grid(places: Any) -> Any:
    """Move each gene to its own place on a staggered grid, where labels cannot overlap."""
    row, column = np.divmod(np.arange(max(12, len(places) // 7 + 1) * 7), 7)
    grid = 0.47 * (column + 0.5 * (row % 2) - 3.25) + 1.1j * (2 * row / row.max() - 1)
    return grid[cheapest_assignment(np.abs(places[:, None] - grid) ** 2)]


def _curve(start: complex, end: complex, radius: float) -> Any:
    """Bend each edge to its left, so that two opposite edges stay apart."""
    if start == end:
        inward = -start / abs(start) if start else 1j
        return start + inward * 1.5 * radius * (1 - np.exp(1j * np.linspace(0.7, 5.55, 14)))
    margin = min(radius / abs(end - start), 0.4)
    along = np.linspace(0.6 * margin, 1 - margin, 14)
    return start + (end - start) * (along + 0.25j * along * (1 - along))


def _edge_traces(
    curves: list[Any], sign: int, level: int, name: str, colour: str, *, legend: bool
) -> list[Trace]:
    points = np.concatenate([np.r_[curve, complex(np.nan, np.nan)] for curve in curves])
    tips = np.array([curve[-1] for curve in curves])
    heading = 90 - np.angle([curve[-1] - curve[-2] for curve in curves], deg=True)
    width = (1.2, 2.2, 3.6)[level]
    common = {"legendgroup": name, "hoverinfo": "skip", "opacity": (0.55, 0.85, 1)[level]}
    line = {"color": colour, "width": width, "dash": "solid" if level else "dot"}
    head = {
        "symbol": {1: "triangle-up", -1: "line-ew", 0: "diamond"}[sign],
        "angle": (heading + 180) % 360 - 180,
        "size": 8 + width,
        "color": colour,
        "line": {"color": colour, "width": width + 1 if sign < 0 else 0},
    }
    return [
        Scatter(
            x=points.real,
            y=points.imag,
            mode="lines",
            line=line,
            name=name,
            showlegend=legend,
            **common,
        ),
        Scatter(x=tips.real, y=tips.imag, mode="markers", marker=head, showlegend=False, **common),
    ]


def state_figure(
    genes: Sequence[str],
    values: Floats,
    *,
    x: str,
    ticks: Mapping[float, str] | None = None,
    tops: Mapping[str, int] | None = None,
) -> Figure:
    """Draw genes × states from 0 (off) to 1 (on), or to the level in ``tops``. NaN is blank."""
    gap = 1 if values.shape[1] <= 80 else 0
    heat = Heatmap(
        z=values / np.array([[(tops or {}).get(gene, 1)] for gene in genes]),
        customdata=values,
        y=np.arange(len(genes)),
        zmin=0,
        zmax=1,
        colorscale=_ON_OFF,
        showscale=False,
        xgap=gap,
        ygap=gap,
        hoverongaps=False,
        hovertemplate="%{customdata:.2g}<extra></extra>",
    )
    plain = {"showgrid": False, "showline": False, "zeroline": False, "ticks": ""}
    # A few states would otherwise be stretched across the page.
    spare = 0.5 * max(0.7 - values.shape[1] / 24, 0)
    span = {"range": [-0.5, values.shape[1] - 0.5], "domain": [spare, 1 - spare]}
    figure = new_figure(heat, x=x, height=110 + len(genes) * (20 if len(genes) <= 30 else 14))
    figure.update_yaxes(plain | row_axis(genes), tickfont_size=13 if len(genes) <= 30 else 11)
    figure.update_layout(meta={"least_width": 680 * (values.shape[1] > 12)})
    ticks = ticks or {
        float(i): str(i) for i in range(0, values.shape[1], values.shape[1] // 25 + 1)
    }
    return figure.update_xaxes(plain | span, tickvals=list(ticks), ticktext=list(ticks.values()))


def model_section(network: "BooleanNetwork") -> Section:
    """Draw a model, and list its rules."""
    edges, rules = network.edges(), by_owner(network, network.rule_table())
    drawn = drawable(edges)
    caption = "Arrows activate and bars repress. Choose a gene to find its rule below."
    if len(drawn) < len(edges):
        caption += f" Shown are the first {len(drawn)} of {len(edges):,} edges."
    figure = network_figure(network.genes, drawn)
    nodes = network_marks(figure)
    marks = replace(nodes, names=owners(network, nodes.names))
    plot = Plot("Who regulates whom", figure, caption, wide=True, marks=marks)
    caption = "Each gene is on at the next step if its rule is true now."
    return Section("The model", [plot, Table("Rules", rules, caption, meanings=RULE_MEANINGS)])
