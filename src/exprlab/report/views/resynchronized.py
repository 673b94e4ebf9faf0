"""The report of a correction for asynchrony."""

import numpy as np
import pandas as pd

from exprlab.asynchrony import Population, PopulationFit, Resynchronized
from exprlab.asynchrony.population import WAITING_STATES
from exprlab.report.blocks import Block, Marks, Plot, RowPlot, RowValues, Section, Table
from exprlab.report.columns import interval
from exprlab.report.courses import annotated, time_title
from exprlab.report.figure import Bar, Heatmap, Scatter, new_figure
from exprlab.report.heat_maps import Panel, side_by_side
from exprlab.report.style import (
    BLUE,
    GREY,
    INK,
    RED,
    SEQUENTIAL,
    SKY,
    colour,
)

_MAX_HEATMAP_GENES = 300
_PARAMETERS = {
    "period": "The length of the cycle (with branching, a mother's)",
    "recovery": "The time until the average cell reaches phase 0",
    "initial_spread": "The cells' standard deviation at release, in time",
    "drift": "The standard deviation of their speeds, as a share",
    "daughter_delay": "The time that daughters wait before their first cycle",
    "bud_phase": "The phase at which buds appear",
    "budded_floor": "The share of cells that are always budded",
    "s_start": "The phase at which S begins",
    "s_end": "The phase at which S ends",
    "dna_floor": "The share of cells that fall in any gate",
}
_MEANINGS = {
    "parameter": ("Parameter", "Its name in parameters.tsv."),
    "value": ("Value", "Times are in the unit of the samples' times, and phases in cycles."),
    **interval("Value", "95% bootstrap"),
    "source": ("Source", "What it was estimated from, unless it was fixed."),
    "meaning": ("Meaning", "What the parameter is."),
    "peak_phase": ("Peak phase (cycles)", "Where in one cell's cycle it is highest, from 0 to 1."),
    "peak_lower": ("Peak phase, from", "The lower 95% limit; it may lie in the cycle before."),
    "peak_upper": ("Peak phase, to", "The upper 95% limit; it may lie in the cycle after."),
    "peak_time": (
        "Peak time ({time})",
        "When the average cell reaches that phase in its first cycle.",
    ),
    "cycle_share": ("Share in the cycle", "The share of its variance that the cycle explains."),
    "response_share": ("Share in slow change", "The share of its variance that does not repeat."),
}


def sections(result: Resynchronized) -> list[Section]:
    blocks: list[Block] = [_spread(result), _detail(result)]
    if result.fit is not None:
        if result.fit.curves is not None:
            blocks.append(_cell_counts(result, result.fit.curves))
        blocks.append(_parameters(result.fit))
    drawn = [_heatmaps(result)] if result.genes["peak_phase"].count() else []
    return [
        Section("The population of cells", blocks),
        Section("Corrected profiles", [*drawn, _genes(result)]),
    ]


def _spread(result: Resynchronized) -> Plot:
    times, bins = result.shares.index.to_numpy(), result.profiles.shape[1]
    shares = result.shares
    if isinstance(result.population, Population):
        shares = result.population.shares(np.linspace(times[0], times[-1], 120), bins=bins)
    cycling = shares.to_numpy()[:, :bins].T
    waiting = [
        Scatter(x=shares.index, y=shares[name], name=name.capitalize(), yaxis="y2", mode="lines")
        for name in WAITING_STATES
        if shares[name].max() > 0.01
    ]
    picture = Heatmap(
        x=shares.index,
        y=result.profiles.columns,
        z=cycling,
        zmin=0,
        zmax=np.quantile(cycling, 0.99),
        colorscale=SEQUENTIAL,
        showscale=False,
    )
    figure = new_figure(
        picture, *waiting, x=time_title(result.data), y="Phase (cycles)", showlegend=True
    )
    caption = "Where the cells are in their cycle. Stripes blur as they lose their synchrony."
    if waiting:
        below = {"domain": [0, 0.22], "range": [0, 1], "title": "Share", "nticks": 3}
        figure.update_layout(xaxis_anchor="y2", yaxis_domain=[0.3, 1], yaxis2=below)
        caption += " Below: the share of cells that wait outside the cycle."
    return Plot("The population over time", figure, caption)


def _detail(result: Resynchronized) -> Plot:
    detail = result.detail
    bars = (
        ("left_at_start", "Early samples", SKY),
        ("left_at_end", "The last sample", GREY),
        ("recovered", "After correction", RED),
    )
    figure = new_figure(
        *(Bar(x=detail["harmonic"], y=detail[c], name=n, marker_color=f) for c, n, f in bars),
        x="Peaks per cycle",
        y="Share of the amplitude",
        yaxis_range=[0, 1],
    )
    caption = (
        "How much of a single cell's wave reaches the samples, and how much the correction returns "
        "for a clearly cycling gene. Where red is low, a profile's shape comes from the smoothing."
    )
    return Plot("How much detail the data support", figure, caption)


def _cell_counts(result: Resynchronized, curves: pd.DataFrame) -> Plot:
    traces = []
    for index, (stage, rows) in enumerate(curves.groupby("stage", sort=False)):
        look = {"x": rows["time"], "marker_color": colour(index), "name": stage}
        traces += [
            Scatter(y=rows["measured"], mode="markers", showlegend=False, **look),
            Scatter(y=rows["fitted"], mode="lines", **look),
        ]
    figure = new_figure(*traces, x=time_title(result.data), y="Share of cells", showlegend=True)
    caption = "Dots are measured, lines are the model. If they part, distrust the profiles."
    return Plot("The fit to the cell counts", figure, caption, wide=True)


def _parameters(fit: PopulationFit) -> Table:
    table = fit.table.round(4)
    caption = "With 95% bootstrap intervals."
    if fit.population.model == "branching" and "period" in fit.estimates:
        caption += " A shorter period and a longer delay fit almost alike, so read them together."
    table = table.assign(meaning=table["parameter"].map(_PARAMETERS))
    return Table("Parameters", table, caption, meanings=_MEANINGS)


def _heatmaps(result: Resynchronized) -> Plot:
    corrected = result.genes.dropna(subset="peak_phase").head(_MAX_HEATMAP_GENES)
    rows = corrected.sort_values("peak_phase").index
    by_time = result.data.values.iloc[rows].T.groupby(result.data.samples["time"]).mean().T
    level = by_time.abs().mean(axis=1).to_numpy()[:, None]
    times, phases = by_time.columns.to_numpy(float), result.profiles.columns.to_numpy(float)
    panels = [
        Panel("Measured", by_time.to_numpy() / level, times, time_title(result.data)),
        Panel(
            "Corrected", result.profiles.to_numpy()[rows] / level, phases.round(2), "Phase (cycles)"
        ),
    ]
    names = result.data.gene_index.symbols[rows].tolist()
    figure = side_by_side(panels, names, y="Genes, by peak phase", unit="× mean", limits=(0, 2))
    caption = f"The {len(rows):,} genes that cycle most clearly, each relative to its mean."
    marks = Marks(result.genes["gene"][rows], np.arange(len(rows)))
    return Plot("Measured and corrected", figure, caption, wide=True, marks=marks)


def _genes(result: Resynchronized) -> Table:
    data, phases = result.data, result.profiles.columns.to_numpy()
    times = data.samples["time"].to_numpy()
    peak = ["peak_phase", "peak_lower", "peak_upper"]
    if "peak_time" in result.genes:
        peak[1:] = ["peak_time", "peak_time_lower", "peak_time_upper"]
    kept = ["gene", *peak, "cycle_share", "response_share", "status"]
    table = result.genes[kept].dropna(axis="columns", how="all")
    traces = [
        Scatter(x=times, mode="markers", name="Measured", marker={"color": INK, "size": 5}),
        Scatter(x=times, mode="lines", name="Fitted", line_color=BLUE),
    ]
    curves = [data.values, result.predict(times)]
    look = {"x": phases, "xaxis": "x2", "mode": "lines"}
    if result.lower is not None and result.upper is not None:
        edge = look | {"line_width": 0, "showlegend": False, "name": "95% band"}
        traces += [Scatter(**edge)]
        traces += [Scatter(fill="tonexty", fillcolor="rgba(213,94,0,0.18)", **edge)]
        curves += [result.lower, result.upper]
    traces.append(Scatter(name="One cell", line_color=RED, **look))
    curves.append(result.profiles)
    figure = new_figure(
        *traces,
        x=time_title(data),
        y="Linear expression",
        xaxis_domain=[0, 0.6],
        xaxis2={"domain": [0.66, 1], "title": "Phase (cycles)", "range": [0, 1]},
        yaxis_rangemode="tozero",
    )
    values = [RowValues(i, "y", curve.to_numpy()) for i, curve in enumerate(curves)]
    below = "Left: the culture, and the fit with its slow response. Right: one cell's cycle."
    caption = "The shares are no tests. A peak's limits may reach into the cycle before or after."
    plot, shown = RowPlot(figure, values, below, table.index.to_numpy()), annotated(table, data)
    return Table("Genes by how clearly they cycle", shown, caption, plot, meanings=_MEANINGS)
