"""The report of a search for regulators."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Ints
from exprlab.regulators.result import ACTIVE, PROBABLE, Regulators
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table, Text
from exprlab.report.courses import TimeAxis, night_shades, time_title
from exprlab.report.figure import Figure, Heatmap, Scatter, Trace, new_figure
from exprlab.report.genes import course_plot, groups_plot, rows_of, subjects_of
from exprlab.report.logo import add_row_logos, padded
from exprlab.report.networks import drawable, network_figure, network_marks
from exprlab.report.rows import row_axis, row_marks
from exprlab.report.style import BLUE, DIVERGING, GREY, RED

_SHOWN, _MAX_LOGOS, _MAX_SITES = 30, 200, 30
_DRAWN_FACTORS, _DRAWN_TARGETS, _NAMED_TARGETS = 8, 7, 8
_MEANINGS = {
    "symbol": ("Regulator", "Choose a row to mark its probable targets throughout the page."),
    "regulator": ("Identifier", "The factor's name in the result's files."),
    "score": ("Score", "The root of the F statistic: the activity's effect over its noise."),
    "n_targets": ("Probable targets", f"Genes whose edge has a probability of {PROBABLE} or more."),
    "likeliest_targets": ("Likeliest targets", "Its best few, whether or not they are probable."),
    "change": ("Change in activity", "The largest from the baseline or from the first time."),
    "p_change": ("p-value over time", "For a change of the activity over time, in some group."),
    "q_change": ("q-value over time", "The false discovery rate for a change over time."),
    "own_correlation": ("Correlation with own mRNA", "How its own gene follows the activity."),
    "sign": ("Sign", "By its mRNA, 1 for an activator and −1 a repressor; 0 if unclear or cyclic."),
    "family": ("Family", "The factors that have nearly the same targets."),
    "favoured": ("Favoured in family", "The one whose own mRNA follows the activity clearly best."),
    "probability": ("Probability", "That of the gene's likeliest edge from an active factor."),
    "regulators": ("Regulators", "Its probable active regulators, with each edge's probability."),
    "sites": ("Sites", "Each factor, and where its sites start; the base next to the gene is −1."),
}


def sections(result: Regulators) -> list[Section]:
    axis = _SampleAxis(result)
    blocks: list[Block] = []
    if result.active.empty:
        blocks.append(Text("No factor is active, so no network is drawn.", caution=True))
    else:
        blocks.append(_heat_map(result, axis))
    if len(result.network):
        blocks.append(_network(result))
    blocks.append(_factors(result, axis))
    if len(result.network):
        blocks.append(_targets(result))
    if result.sites is not None and len(result.sites):
        blocks.append(_sites(result, result.sites))
    return [Section("Regulators", blocks)]


class _SampleAxis:
    """Samples in order of group and time: at their times in one course, or else in a row."""

    def __init__(self, result: Regulators) -> None:
        design, names = result.design, result.activities.columns
        timed = bool(design.named("time"))
        times = design.samples["time"].to_numpy(float) if timed else np.zeros(len(names))
        self.order = np.lexsort((times, design.labels))
        self.names = names[self.order].tolist()
        self.course = result.test in ("cycle", "change")
        self.x = times[self.order] if self.course else np.arange(len(names), dtype=float)
        self.mode = "lines+markers" if self.course and np.diff(self.x).all() else "markers"
        self.title = time_title(result.data) if self.course else "Samples"
        self.ticks: dict[str, object] = {}
        self.borders: list[float] = []
        if design.group:
            sizes = np.bincount(design.labels)
            ends = np.cumsum(sizes) - 0.5
            self.ticks = {"tickvals": ends - sizes / 2, "ticktext": list(design.levels)}
            self.title, self.borders = design.group, ends[:-1].tolist()

    def figure(self, *traces: Trace, y: str = "", height: int = 320) -> Figure:
        figure = new_figure(*traces, x=self.title, y=y, height=height, xaxis=self.ticks)
        line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY}}
        return figure.update_layout(shapes=[line | {"x0": x, "x1": x} for x in self.borders])


def _heat_map(result: Regulators, axis: _SampleAxis) -> Plot:
    shown = result.leaders.head(_SHOWN)
    shown = shown.sort_values(next(c for c in ("peak_time", "change", "score") if c in shown))
    values = result.activities.loc[shown["regulator"]].to_numpy()[:, axis.order]
    limit = float(np.quantile(np.abs(values), 0.98))
    heat = Heatmap(
        z=values.round(2),
        zmin=-limit,
        zmax=limit,
        colorscale=DIVERGING,
        colorbar={"title": {"text": "Activity"}, "thickness": 12},
        hovertemplate="%{z}<extra></extra>",
    )
    figure = axis.figure(heat, height=max(130 + 22 * len(shown), 220))
    figure.update_layout(meta={"least_width": 520})
    if not axis.ticks:
        places = np.arange(0, len(axis.x), len(axis.x) // (12 if axis.course else 24) + 1)
        texts = [f"{axis.x[i]:g}" if axis.course else axis.names[i][:20] for i in places]
        figure.update_xaxes(tickvals=places, ticktext=texts)
    figure.update_yaxes(row_axis(shown["label"]))
    caption = (
        f"Up to {_SHOWN} of the best active factors, one per family. Red means that a factor's "
        "targets are above their own average. Random genes would give values between −2 and 2."
    )
    marks = row_marks(shown["symbol"], of_sets=True)
    return Plot("Activities of the regulators", figure, caption, wide=True, marks=marks)


def _network(result: Regulators) -> Plot:
    leaders = result.leaders.head(_DRAWN_FACTORS)
    edges = result.network[result.network["regulator"].isin(leaders["regulator"])]
    best = edges.groupby("regulator").cumcount() < _DRAWN_TARGETS
    edges = pd.concat([edges[best], edges[~best & edges["target"].isin(leaders["regulator"])]])
    edges = drawable(edges.assign(support=edges["probability"]))
    labels = dict(zip(edges["target"], edges["target_symbol"], strict=True))
    labels |= dict(zip(leaders["regulator"], leaders["label"], strict=True))
    figure = network_figure(list(labels), edges, labels=labels)
    caption = (
        f"The {_DRAWN_TARGETS} likeliest targets of each leading factor, and edges between those "
        "factors. Dotted edges have a probability under 0.5. network.graphml has every edge of "
        f"probability {PROBABLE} or more."
    )
    return Plot(
        "Regulators and their targets", figure, caption, wide=True, marks=network_marks(figure)
    )


def _factors(result: Regulators, axis: _SampleAxis) -> Table:
    table, edges, names = result.table, result.edges, result.table["regulator"]
    best = edges.groupby("regulator").head(_NAMED_TARGETS)
    table = table.assign(
        likeliest_targets=names.map(_joined(best["regulator"], best["target_symbol"]))
    )
    targets = edges[edges["probability"] >= PROBABLE].groupby("regulator")["target"].agg(list)
    first = ["symbol", "q_value", "score", "change", "peak_time", "n_targets", "likeliest_targets"]
    first = [name for name in first if name in table]
    last = ["regulator"] if names.ne(table["symbol"]).any() else []
    when = "highest in the cycle" if result.test == "cycle" else "furthest from its start"
    return Table(
        "Each regulator",
        table[[*first, *table.columns.drop([*first, "regulator"]), *last]],
        f"The best first; those with q < {ACTIVE} are active. Choose a row to see its activity, "
        "and to mark its probable targets throughout the page.",
        _activity(result, axis),
        members=[targets.get(name, []) for name in names],
        meanings=_MEANINGS | {"peak_time": ("Peak time ({time})", f"When the activity is {when}.")},
    )


def _activity(result: Regulators, axis: _SampleAxis) -> RowPlot:
    values, errors = (f.to_numpy()[:, axis.order] for f in (result.activities, result.errors))
    bars = {"thickness": 1, "width": 0}
    look = {"mode": axis.mode, "marker_color": BLUE, "hovertext": axis.names}
    figure = axis.figure(Scatter(x=axis.x, error_y=bars, **look), y="Activity (SD)")
    figure.update_layout(showlegend=False)
    if axis.course and not axis.ticks:
        figure.update_layout(shapes=night_shades(result.data, TimeAxis(result.data, to_scale=True)))
    parts = [RowValues(0, "y", values), RowValues(0, "error_y.array", 1.96 * errors)]
    caption = (
        "In units of what random genes would give, with 95% intervals for the choice of genes."
    )
    if result.matrices:
        names = result.table["regulator"]
        matrices = [result.matrices[n][0] if i < _MAX_LOGOS else None for i, n in enumerate(names)]
        parts += add_row_logos(figure, matrices, xaxis="x2", yaxis="y2")
        figure.update_layout(
            shapes=[shape | {"y1": 0.76} for shape in figure.layout.get("shapes", [])],
            height=400,
            yaxis={"domain": [0, 0.76]},
            xaxis2={"domain": [0.3, 0.7], "anchor": "y2", "visible": False},
            yaxis2={"domain": [0.82, 1], "anchor": "x2", "range": [0, 2], "title": "Bits"},
            yaxis2_tickvals=[0, 2],
        )
        limit = f", if it is among the best {_MAX_LOGOS}" if len(names) > _MAX_LOGOS else ""
        caption += f" Above is the factor's motif{limit}."
    return RowPlot(figure, parts, caption)


def _joined(keys: Iterable[Any], texts: Iterable[str], separator: str = ", ") -> dict[Any, str]:
    """Join the texts of each key, in their order. pandas is slow with many small groups."""
    groups = defaultdict(list)
    for key, text in zip(keys, texts, strict=True):
        groups[key].append(text)
    return {key: separator.join(own) for key, own in groups.items()}


def _targets(result: Regulators) -> Table:
    edges = result.network
    told = edges["regulator_symbol"] + edges["probability"].map(" ({:.2f})".format)
    table = edges.drop_duplicates("target").rename(columns={"target": "gene"})
    table = table[["gene", "probability"]]
    table = table.assign(regulators=table["gene"].map(_joined(edges["target"], told)))
    plot = _expression(result, rows_of(result.data, table["gene"]))
    caption = "The probable targets of active factors, the likeliest first."
    return Table("Each target", table, caption, plot, meanings=_MEANINGS)


def _expression(result: Regulators, rows: Ints) -> RowPlot:
    data, design = result.data, result.design
    subjects, levels = subjects_of(data, result.provenance), design.levels if design.group else ()
    if design.named("time"):
        axis = TimeAxis(data, to_scale=result.test == "cycle")
        return course_plot(
            data, rows, [], labels=design.labels, conditions=levels, subjects=subjects, axis=axis
        )
    order = list(levels) or ["All samples"]
    labels = pd.Series(np.array(order)[design.labels], data.values.columns)
    return groups_plot(data.matrix, rows, labels, order, subjects=subjects)


def _sites(result: Regulators, sites: pd.DataFrame) -> Table:
    """Map each target's sites, on a line for each factor."""
    symbols = result.table.set_index("regulator")["symbol"]
    sites = sites.sort_values("strength", ascending=False, kind="stable")
    sites = sites.drop_duplicates(["target", "regulator", "start"])
    sites = sites.groupby("target").head(_MAX_SITES).sort_values("start", kind="stable")
    starts = (-sites["start"]).map("−{}".format)
    pairs = zip(sites["target"], sites["regulator"].map(symbols), strict=True)
    told = sorted(_joined(pairs, starts).items())
    phrases = (f"{factor} {places}" for (_, factor), places in told)
    genes = result.network["target"].drop_duplicates()
    genes = genes[genes.isin(sites["target"])]
    texts = genes.map(_joined((target for (target, _), _ in told), phrases, "; "))
    factors, rows = symbols[symbols.index.isin(sites["regulator"])], sites.groupby("target").indices
    lines = factors.index.get_indexer(pd.Index(sites["regulator"]))
    places = {"x": sites["start"].to_numpy(float), "y": lines.astype(float)}
    parts = [
        RowValues(0, name, padded([column[rows[gene]] for gene in genes]))
        for name, column in places.items()
    ]
    marker = {"symbol": "square", "size": 9, "color": RED}
    figure = new_figure(
        Scatter(mode="markers", marker=marker, hovertemplate="%{y}: %{x}<extra></extra>"),
        x="Position before the gene (bp)",
        height=max(100 + 15 * len(factors), 200),
        showlegend=False,
        xaxis={"range": [1.03 * sites["start"].min(), 0]},
        yaxis=row_axis(factors) | {"showgrid": True, "tickfont": {"size": 11}},
    )
    caption = f"The sites behind each target's probable edges, up to its {_MAX_SITES} strongest."
    table, plot = pd.DataFrame({"gene": genes, "sites": texts}), RowPlot(figure, parts)
    return Table("Sites in each target", table, caption, plot, meanings=_MEANINGS)
