"""The report of several experiments' rhythms, combined."""

import numpy as np
import plotly.graph_objects as go

from exprlab._prepare.courses import times_of
from exprlab.report.blocks import (
    Block,
    KeyValues,
    Plot,
    RowPlot,
    RowValues,
    Section,
    Table,
    sections_of,
)
from exprlab.report.courses import annotation
from exprlab.report.style import BLUE, SEQUENTIAL, colour, new_figure
from exprlab.rhythm import CombinedRhythms

_TOP_GENES = 300


def sections(result: CombinedRhythms) -> list[Section]:
    blocks: list[Block] = [_support(result), _overlap(result), _genes(result)]
    found = [Section("The experiments combined", blocks)]
    for name, experiment in result.experiments.items():
        # Each experiment's full table is in its subfolder; the combined one draws its genes.
        parts = sections_of(experiment)
        own = [b for p in parts for b in p.blocks if not (isinstance(b, Table) and b.row_plot)]
        blocks = [KeyValues(experiment.data.describe()), *own]
        found.append(Section(name, blocks))
    return found


def _support(result: CombinedRhythms) -> Plot:
    counts = np.bincount(result.rhythmic["n_rhythmic"], minlength=len(result.experiments) + 1)
    figure = new_figure(
        go.Bar(y=counts, text=counts, textposition="outside", cliponaxis=False, marker_color=BLUE),
        x="Experiments that call the gene alone",
        y="Genes with combined q < 0.05",
        xaxis_dtick=1,
    )
    caption = "Genes at 0 are found only by combining. Those at 1 may rest on a single experiment."
    return Plot("Support for the combined calls", figure, caption)


def _overlap(result: CombinedRhythms) -> Plot:
    names = list(result.experiments)
    count = min(_TOP_GENES, max(len(result.table) // 10, 1))
    ranks = result.table[[f"{name}:score" for name in names]].rank(ascending=False, method="first")
    leading = (ranks <= count).to_numpy().astype(int)
    picture = go.Heatmap(
        x=names,
        y=names,
        z=leading.T @ leading,
        zmin=0,
        colorscale=SEQUENTIAL,
        texttemplate="%{z}",
        showscale=False,
    )
    caption = (
        f"Genes that two experiments share among their best {count}; chance gives about "
        f"{count**2 / len(result.table):.0f}. An experiment near that adds mostly noise."
    )
    return Plot("Agreement", new_figure(picture, yaxis_autorange="reversed"), caption)


def _genes(result: CombinedRhythms) -> Table:
    figure = new_figure(y="log2, less the mean", showlegend=True)
    values, width = [], 1 / len(result.experiments)
    table = result.table[[name for name in result.table.columns if ":" not in name]]
    first, experiment = next(iter(result.experiments.items()))
    known = annotation(experiment.data, table).reset_index(drop=True)
    table = (
        table.filter(["gene", "symbol"])
        .join(known.reindex(result.rows[first]).set_axis(table.index))
        .join(table.drop(columns=["gene", "symbol"], errors="ignore"))
    )
    for index, (name, experiment) in enumerate(result.experiments.items()):
        data, rows = experiment.data, result.rows[name].to_numpy()
        centred = data.values.sub(data.values.mean(axis="columns"), axis="index").to_numpy()
        values.append(RowValues(index, "y", np.where(rows[:, None] < 0, np.nan, centred[rows])))
        replicated = data.samples["time"].duplicated().any()
        figure.add_scatter(
            x=times_of(data),
            xaxis=f"x{index + 1}",
            mode="markers" if replicated else "lines+markers",
            name=name,
            marker={"color": colour(index), "size": 5},
        )
        axis = {"domain": [index * width, (index + 0.92) * width], "title": "Time", "anchor": "y"}
        figure.update_layout({f"xaxis{index + 1}": axis})
    caption = (
        "A score of 1 is an average gene's. The p-value is for a rhythm in at least one "
        "experiment; n_rhythmic counts those that call the gene alone."
    )
    return Table(
        "Every gene", table, caption, RowPlot(figure, values, "The gene in each experiment.")
    )
