"""The report of several experiments' rhythms, combined."""

import numpy as np

from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats
from exprlab.report.blocks import (
    Block,
    KeyValues,
    Marks,
    Plot,
    RowPlot,
    RowValues,
    Section,
    Table,
    sections_of,
)
from exprlab.report.courses import TimeAxis, annotation, night_shades, time_title
from exprlab.report.figure import Bar, Heatmap, Scatter, Trace, new_figure
from exprlab.report.heat_maps import Panel, in_deviations, room_for_genes, side_by_side
from exprlab.report.style import BLUE, SEQUENTIAL, colour, wrapped
from exprlab.rhythm import CombinedRhythms

_TOP_GENES = 300
_MEANINGS = {
    "score": ("Score", "The mean of its scores, each over its experiment's mean: 1 is average."),
    "p_value": ("p-value", "Fisher's combination, for a rhythm in at least one experiment."),
    "n_experiments": ("Tested in", "How many experiments tested the gene."),
    "n_rhythmic": ("Rhythmic in", "How many experiments call the gene alone, at q < 0.05."),
}


def sections(result: CombinedRhythms) -> list[Section]:
    blocks: list[Block] = [_heat_map(result)] if len(result.rhythmic) else []
    blocks += [_support(result), _overlap(result), _genes(result)]
    found = [Section("The experiments combined", blocks)]
    for name, experiment in result.experiments.items():
        # Each experiment's full table is in its subfolder; the combined one draws its genes.
        parts = sections_of(experiment)
        own = [b for p in parts for b in p.blocks if not (isinstance(b, Table) and b.row_plot)]
        blocks = [KeyValues(experiment.data.describe()), *own]
        found.append(Section(name, blocks))
    return found


def _centred(result: CombinedRhythms, name: str) -> Floats:
    """Return an experiment's values less each gene's mean, for each row of the combined table."""
    values, rows = result.experiments[name].data.values, result.rows[name].to_numpy()
    centred = values.sub(values.mean(axis="columns"), axis="index").to_numpy()
    return np.where(rows[:, None] < 0, np.nan, centred[rows])


def _heat_map(result: CombinedRhythms) -> Plot:
    times = {name: times_of(each.data) for name, each in result.experiments.items()}
    shown = result.rhythmic.head(room_for_genes(sum(len(set(own)) for own in times.values())))
    leading = max(times, key=lambda name: len(result.experiments[name].rhythmic))
    shown, panels = shown.sort_values(f"{leading}:peak_time", kind="stable"), []
    for name, own in times.items():
        axis = time_title(result.experiments[name].data)
        values = _centred(result, name)[shown.index]
        panels += in_deviations([Panel.over_time(name, values, own, axis)])
    names = shown.get("symbol", shown["gene"]).tolist()
    which = f"The best {len(shown)}" if len(shown) < len(result.rhythmic) else "The"
    caption = (
        f"{which} genes with combined q < 0.05, in order of their peaks in {leading}, and in "
        "standard deviations within each experiment."
    )
    figure = side_by_side(panels, names, y="Genes, by peak time", unit="SD")
    marks = Marks(shown["gene"], np.arange(len(shown)))
    return Plot("Experiments side by side", figure, caption, wide=True, marks=marks)


def _support(result: CombinedRhythms) -> Plot:
    counts = np.bincount(result.rhythmic["n_rhythmic"], minlength=len(result.experiments) + 1)
    figure = new_figure(
        Bar(y=counts, text=counts, textposition="outside", cliponaxis=False, marker_color=BLUE),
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
    picture = Heatmap(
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
    table = result.table[[name for name in result.table.columns if ":" not in name]]
    first, experiment = next(iter(result.experiments.items()))
    known = annotation(experiment.data, table).reset_index(drop=True)
    table = table.join(known.reindex(result.rows[first]).set_axis(table.index))
    return Table("Every gene", table, "The best first.", _courses(result), meanings=_MEANINGS)


def _courses(result: CombinedRhythms) -> RowPlot:
    traces: list[Trace] = []
    values, shapes, layout = [], [], {}
    width = 1 / len(result.experiments)
    for place, (name, experiment) in enumerate(result.experiments.items()):
        data, centred, n = experiment.data, _centred(result, name), str(place + 1) if place else ""
        times, axis = times_of(data), TimeAxis(data, to_scale=True)
        cells = [np.flatnonzero(times == time).tolist() for time in axis.times]
        look = {"xaxis": f"x{n}", "marker": {"color": colour(place), "size": 5}, "name": name}
        values += [
            RowValues(len(traces), "y", centred),
            RowValues(len(traces) + 1, "y", centred, cells),
        ]
        traces += [Scatter(look, x=times, mode="markers")]
        traces += [Scatter(look, x=axis.times, mode="lines", hoverinfo="skip")]
        shapes += [shade | {"xref": f"x{n}"} for shade in night_shades(data, axis)]
        title = f"{axis.title}\n{wrapped(name, 16, 2)}"
        domain = [place * width, (place + 0.92) * width]
        layout[f"xaxis{n}"] = {"domain": domain, "title": title, "anchor": "y", "zeroline": False}
    figure = new_figure(*traces, y="log2, less the mean", showlegend=False, shapes=shapes)
    figure.update_layout(layout, meta={"least_width": 70 + 130 * len(result.experiments)})
    return RowPlot(figure, values, "Points are samples, and lines join the means of the times.")
