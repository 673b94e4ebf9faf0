"""The report of a time course."""

import numpy as np
import pandas as pd

from exprlab.report.blocks import Block, Marks, Plot, Section, Table, Text, sections_of
from exprlab.report.courses import TimeAxis, annotated, p_value_bars, time_title
from exprlab.report.figure import Bar, Scatter, new_figure
from exprlab.report.genes import course_plot, subjects_of
from exprlab.report.heat_maps import Panel, room_for_genes, side_by_side
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, GREY, RED, colour
from exprlab.timecourse.result import Q_LIMIT, TimeCourse

_PANELS_ACROSS = 3
_MEANINGS = {
    "p_value": ("p-value", "For a change over time, in any condition."),
    "log2_fold_change": ("Largest change (log2)", "The largest fitted change from the first time."),
    "peak_time": ("Peak time ({time})", "The sampled time of the largest change, up or down."),
    "condition": ("Condition", "The one with the largest change, which onset and peak describe."),
    "cluster": ("Cluster", "The number of the shape; those that rise come first."),
    "p_difference": ("Difference, p-value", "For any difference between the conditions' courses."),
    "q_difference": ("Difference, q-value", "The false discovery rate for any difference."),
    "p_interaction": ("Interaction, p-value", "For curves that differ by more than an offset."),
    "q_interaction": ("Interaction, q-value", "The false discovery rate for an interaction."),
    "log2_difference": ("Largest difference (log2)", "The largest fitted one from the baseline."),
    "difference_time": ("Time of difference ({time})", "When the largest difference is found."),
    "difference_condition": ("Differing condition", "The one furthest from the baseline."),
    "n_genes": ("Genes", "How many genes have this shape."),
    "genes": ("Clearest genes", "Those with the strongest evidence of a change."),
    "symbol": ("Regulator", "A factor whose activity responds."),
    "n_targets": ("Targets in the cluster", "The factor's probable targets that have this shape."),
    "correlation": ("Correlation", "How well its activity follows the cluster's mean."),
}


def sections(result: TimeCourse) -> list[Section]:
    axis = TimeAxis(result.data)
    blocks: list[Block] = []
    if len(result.clusters):
        blocks += [_shapes(result, axis), _heat_map(result), _onsets(result, axis)]
        blocks += [_p_values(result), _clusters(result)]
    else:
        said = f"No cluster of genes changes at q < {Q_LIMIT}, so no shapes are drawn."
        blocks += [Text(said), _p_values(result)]
    if result.cluster_regulators is not None and len(result.cluster_regulators):
        blocks.append(_regulators(result.cluster_regulators, result.cluster_targets))
    quality = quality_section(result.data, group=result.provenance.parameters["group"])
    found = [Section("Change over time", [*blocks, _genes(result, axis)])]
    for part in (result.gene_sets, result.motifs, result.regulators):
        found += [s for s in sections_of(part) if s.title != quality.title] if part else []
    return [*found, quality]


def _clusters(result: TimeCourse) -> Table:
    members = result.table.groupby("cluster")["gene"].agg(list).tolist()
    caption = "The figures are those of each mean curve. Choose a row to mark its genes."
    return Table(
        "Clusters of shapes", result.clusters, caption, members=members, meanings=_MEANINGS
    )


def _regulators(table: pd.DataFrame, members: list[list[str]]) -> Table:
    caption = "Factors that respond, and whose probable targets gather in a cluster."
    shown = table[["symbol", "cluster", "n_targets", "correlation"]]
    return Table("Regulators of the clusters", shown, caption, members=members, meanings=_MEANINGS)


def _shapes(result: TimeCourse, axis: TimeAxis) -> Plot:
    curves, count = result.curves, len(result.clusters)
    across = min(count, _PANELS_ACROSS)
    down = -(-count // across)
    lines, titles, axes = [], [], {}
    for place, size in enumerate(result.clusters["n_genes"]):
        n = str(place + 1) if place else ""
        lines += [
            Scatter(
                x=axis.at(curves.times[cells]),
                y=result.shapes[place, cells].round(3),
                name=(result.conditions or ["mean"])[label],
                legendgroup=str(label),
                showlegend=bool(result.conditions) and not place,
                mode="lines+markers",
                marker={"color": colour(label), "size": 5},
                xaxis=f"x{n}",
                yaxis=f"y{n}",
            )
            for label, cells in enumerate(curves.conditions())
        ]
        last, left = place >= count - across, place % across == 0
        axes[f"xaxis{n}"] = axis.layout | {"title": axis.title if last else None, "zeroline": False}
        axes[f"yaxis{n}"] = {"title": "log2 change" if left else None}
        where = {"xref": f"x{n} domain", "yref": f"y{n} domain", "x": 0, "y": 1}
        look = {"text": f"Cluster {place + 1}: {size:,} genes", "yanchor": "bottom"}
        titles.append(where | look | {"showarrow": False})
    figure = new_figure(*lines, height=90 + 170 * down, margin_t=60 if result.conditions else 30)
    figure.update_layout(
        axes,
        grid={"rows": down, "columns": across, "pattern": "independent", "xgap": 0.2, "ygap": 0.42},
        annotations=titles,
        legend_y=1 + 0.16 / down,
        meta={"least_width": 70 + 210 * across},
    )
    caption = (
        "Each cluster's mean change from the first time. Shapes often shade into each other, so "
        "the clusters are a summary and no claim of separate classes."
    )
    return Plot("Shapes of the response", figure, caption, wide=True)


def _heat_map(result: TimeCourse) -> Plot:
    curves, members = result.curves, result.table.dropna(subset="cluster")
    shown = members.head(room_for_genes(len(curves.times)))
    shown = shown.sort_values(["cluster", "onset_time"], kind="stable")
    changes = curves.changes(shown.index.to_numpy())
    limit, axis = float(np.nanquantile(np.abs(changes), 0.98)), time_title(result.data)
    panels = [
        Panel(name, changes[:, cells], curves.times[cells], axis)
        for name, cells in zip(result.conditions or [""], curves.conditions(), strict=True)
    ]
    figure = side_by_side(
        panels,
        result.data.gene_index.symbols[shown.index].tolist(),
        y="Genes, by cluster and onset",
        unit="log2",
        limits=(-limit, limit),
        kinds=shown["cluster"].astype(str).tolist(),
    )
    which = f"The {len(shown):,} clearest" if len(shown) < len(members) else "The changing"
    caption = f"{which} genes, a row each: the fitted change from the first time. Red is a rise."
    marks = Marks(shown["gene"], np.arange(len(shown)))
    return Plot("Changing genes", figure, caption, wide=True, marks=marks)


def _onsets(result: TimeCourse, axis: TimeAxis) -> Plot:
    genes = result.changing.dropna(subset="onset_time")
    edges = np.linspace(axis.places[0], axis.places[-1], 21)
    rising = genes["log2_fold_change"] > 0
    bars = [
        Bar(
            x=(edges[:-1] + edges[1:]) / 2,
            y=np.histogram(axis.at(genes["onset_time"][rows].to_numpy()), edges)[0],
            name=name,
            marker_color=fill,
        )
        for name, rows, fill in (("rise", rising, RED), ("fall", ~rising, BLUE))
    ]
    figure = new_figure(*bars, x=axis.title, y="Genes", barmode="stack", xaxis=axis.layout)
    return Plot("Onset times", figure, "When each changing gene is half way to its largest change.")


def _p_values(result: TimeCourse) -> Plot:
    bars = [p_value_bars(result.table["p_value"], BLUE, "change over time")]
    if result.conditions:
        bars.append(p_value_bars(result.table["p_difference"], GREY, "difference"))
    caption = "Unchanged genes spread evenly, and changes pile up on the left."
    return Plot("P-values over time", new_figure(*bars, x="p-value", y="Genes"), caption)


def _genes(result: TimeCourse, axis: TimeAxis) -> Table:
    table, curves = result.table, result.curves
    plot = course_plot(
        result.data,
        table.index.to_numpy(),
        [(curves.times[cells], curves.values[:, cells]) for cells in curves.conditions()],
        labels=result.labels,
        conditions=result.conditions,
        subjects=subjects_of(result.data, result.provenance),
        axis=axis,
    )
    first = ["gene", "q_value", "log2_fold_change", "onset_time", "peak_time", "cluster"]
    first += ["q_difference", "q_interaction"] if result.conditions else []
    rest = [name for name in table.columns.drop([*first, "status"]) if ":" not in name]
    frame, caption = (
        annotated(table[[*first, *rest, "status"]], result.data),
        "The clearest change first.",
    )
    return Table("Course of each gene", frame, caption, plot, meanings=_MEANINGS)
