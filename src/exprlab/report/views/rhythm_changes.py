"""The report of a comparison of rhythms."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._prepare.courses import times_of
from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table
from exprlab.report.courses import gene_table, p_value_bars, time_title
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, GREEN, GREY, ORANGE, RED, colour, new_figure
from exprlab.rhythm import RhythmChanges

_COLOURS = {"same": GREY, "gain": GREEN, "loss": RED, "altered": ORANGE}
_MAX_POINTS = 600
_CURVE_POINTS_PER_CYCLE = 20
_MAX_CURVE_POINTS = 200


def sections(result: RhythmChanges) -> list[Section]:
    blocks: list[Block] = [_classes(result), _p_values(result)]
    for other in result.conditions[1:]:
        blocks += [_against_baseline(result, other, "amplitude")]
        blocks += [_against_baseline(result, other, "peak_time")]
    parameters = result.provenance.parameters
    methods = (
        f"Log2 expression was fitted with a mean and a sine and cosine wave (period "
        f"{result.period.describe(result.data.time_unit)}) for each condition"
        + (f", allowing for {', '.join(result.terms)}" if result.terms else "")
        + (", with precision weights for counts" if result.weighted else "")
        + ". Differences between the conditions' waves were tested by an F-test with empirical "
        f"Bayes moderation of the variances, and corrected by the "
        f"{CORRECTION_NAMES[parameters['fdr']]} method. Genes with q < 0.05 were classed as gain, "
        "loss or altered by which conditions had a wave at p < 0.05, and the others as same or "
        "arrhythmic by a test of the average wave."
    )
    return [
        Section("Rhythms compared between conditions", [*blocks, _genes(result)], methods),
        quality_section(result.data, group=parameters["compare"]),
    ]


def _classes(result: RhythmChanges) -> Plot:
    counts = result.counts
    fills = [_COLOURS.get(change, "#d9dee4") for change in counts]
    numbers = list(counts.values())
    bars = go.Bar(
        x=list(counts), y=numbers, text=numbers, textposition="outside", marker_color=fills
    )
    caption = (
        f"Gain and loss are relative to '{result.conditions[0]}'. 'Same' means that no change was "
        "shown, not that there is none. A change of mean alone does not count."
    )
    return Plot("Classes", new_figure(bars.update(cliponaxis=False), y="Genes"), caption)


def _p_values(result: RhythmChanges) -> Plot:
    figure = new_figure(p_value_bars(result.table["p_value"], BLUE), x="p-value", y="Genes")
    caption = (
        "Unchanged genes spread evenly, and changes pile up on the left. A slope that rises to the "
        "right suggests a batch or subject that the model lacks."
    )
    return Plot("P-values for a difference", figure, caption)


def _against_baseline(result: RhythmChanges, other: str, figure_name: str) -> Plot:
    baseline, peaks = result.conditions[0], figure_name == "peak_time"
    symbols = result.data.gene_index.symbols
    traces, top = [], result.period.low if peaks else 0.0
    for change in ("same", "altered") if peaks else _COLOURS:
        rows = result.table[result.table["change"] == change]
        rows = rows.iloc[:: len(rows) // _MAX_POINTS + 1]
        x, y = (rows[f"{name}:{figure_name}"] for name in (baseline, other))
        marker = {"color": _COLOURS[change], "size": 5, "opacity": 0.7}
        traces.append(
            go.Scatter(
                x=x, y=y, text=symbols[rows.index], mode="markers", name=change, marker=marker
            )
        )
        top = max([top, *x, *y])
    equal = go.Scatter(x=[0, top], y=[0, top], mode="lines", line_color=GREY, showlegend=False)
    label = "Peak time" if peaks else "Amplitude (log2)"
    figure = new_figure(equal, *traces, x=f"{label}: {baseline}", y=f"{label}: {other}")
    caption = (
        "Genes above the line peak later. Time wraps round, so the corners are close to the line."
        if peaks
        else "Rhythmic genes, thinned if many. Those below the line are weaker than at baseline."
    )
    return Plot(f"{'Peak times' if peaks else 'Amplitudes'}: {other}", figure, caption)


def _genes(result: RhythmChanges) -> Table:
    times, period = times_of(result.data), result.period.low
    n_points = min(round(_CURVE_POINTS_PER_CYCLE * np.ptp(times) / period), _MAX_CURVE_POINTS)
    grid = np.linspace(times.min(), times.max(), n_points + 2)
    size = len(times) + len(grid) * len(result.conditions)
    shown, rows, note = gene_table(result.table, result.data, size, "compare.tsv")
    traces, curves = [], []
    for label, name in enumerate(result.conditions):
        own = result.labels == label
        look = {"marker_color": colour(label), "name": name}
        traces += [go.Scatter(x=times[own], mode="markers", showlegend=False, **look)]
        traces += [go.Scatter(x=grid, mode="lines", line_shape="spline", **look)]
        mean, amplitude, peak = (
            shown[[f"{name}:{column}"]].to_numpy() for column in ("mean", "amplitude", "peak_time")
        )
        wave = mean + amplitude * np.cos(2 * np.pi * (grid - peak) / period)
        curves += [result.adjusted[rows][:, own], wave]
    figure = new_figure(*traces, x=time_title(result.data), y="log2 expression")
    values = [RowValues(trace, "y", curve) for trace, curve in enumerate(curves)]
    below = (
        "Dots are samples, less any subject and covariate effects; lines are the compared waves."
    )
    caption = (
        f"Differences are from '{result.conditions[0]}', in log2 or in time. A difference in peak "
        f"time means something only if both conditions have a rhythm.{note}"
    )
    return Table("Every gene", _brief(shown), caption, RowPlot(figure, values, below))


def _brief(table: pd.DataFrame) -> pd.DataFrame:
    kept = table[[name for name in table if ":" not in str(name)]]
    figures = ("mean", "amplitude", "peak_time")
    return kept.rename(columns={f"{name}_difference": f"Δ {name}" for name in figures})
