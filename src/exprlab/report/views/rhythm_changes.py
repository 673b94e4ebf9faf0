"""The report of a comparison of rhythms."""

import numpy as np
import pandas as pd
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
from exprlab.report.courses import gene_table, p_value_bars, time_title
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, GREEN, GREY, ORANGE, RED, colour, new_figure
from exprlab.rhythm.changes import RhythmChanges, count_classes

_COLOURS = {"same": BLUE, "gain": GREEN, "loss": RED, "altered": ORANGE}
_MAX_POINTS = 600
_CURVE_POINTS_PER_CYCLE = 20
_MAX_CURVE_POINTS = 200


def sections(result: RhythmChanges) -> list[Section]:
    parts = result.by_comparison()
    blocks: list[Block] = [_classes(result), _p_values(result)]
    for other, part in parts.items():
        blocks += [_against_baseline(result, other, part, "amplitude")]
        blocks += [_against_baseline(result, other, part, "peak_time")]
    blocks += [_genes(result), *([_sharing(result)] if len(parts) > 1 else []), _alone(result)]
    parameters = result.provenance.parameters
    return [
        Section("Rhythms compared between conditions", blocks),
        *(sections_of(result.gene_sets) if result.gene_sets else []),
        quality_section(result.data, group=parameters["compare"]),
    ]


def _classes(result: RhythmChanges) -> Plot:
    parts, bars = result.by_comparison(), []
    for label, (name, part) in enumerate(parts.items(), start=1):
        counts = count_classes(part)
        numbers, fills = list(counts.values()), [_COLOURS.get(kind, GREY) for kind in counts]
        bar = go.Bar(x=list(counts), y=numbers, text=numbers, textposition="outside", name=name)
        bars.append(
            bar.update(cliponaxis=False, marker_color=colour(label) if len(parts) > 1 else fills)
        )
    caption = (
        f"Gain and loss are relative to '{result.conditions[0]}'. 'Same' rules out a twofold "
        f"change of amplitude and a shift of {result.period.low / 9:.2g}; 'undecided' means that "
        "the data cannot tell. A change of mean alone does not count."
    )
    return Plot("Classes", new_figure(*bars, y="Genes"), caption)


def _sharing(result: RhythmChanges) -> Table:
    columns = result.overall[["rhythmic_in", "shared_by"]].dropna(subset="rhythmic_in")
    caption = (
        "Where each gene shows a rhythm, and the conditions in which it is shown to be the same; "
        "a semicolon parts two such groups. compare_overall.tsv names the genes."
    )
    counts = columns.fillna("").value_counts().rename("genes").reset_index()
    return Table("Which conditions share a rhythm", counts, caption)


def _alone(result: RhythmChanges) -> KeyValues:
    lines = {
        name: f"{each.own_findings()[0]} See {result.stems[name]}.tsv."
        for name, each in result.rhythms.items()
    }
    lines |= {name: f"Not tested. {why}" for name, why in result.refused.items()}
    return KeyValues({f"{name}, tested alone": lines[name] for name in result.conditions})


def _p_values(result: RhythmChanges) -> Plot:
    figure = new_figure(p_value_bars(result.table["p_value"], BLUE), x="p-value", y="Genes")
    caption = (
        "Unchanged genes spread evenly, and changes pile up on the left. A slope that rises to the "
        "right suggests a batch or subject that the model lacks."
    )
    return Plot("P-values for a difference", figure, caption)


def _against_baseline(
    result: RhythmChanges, other: str, part: pd.DataFrame, figure_name: str
) -> Plot:
    baseline, peaks = result.conditions[0], figure_name == "peak_time"
    symbols = result.data.gene_index.symbols
    traces, top = [], result.period.low if peaks else 0.0
    for change in ("same", "altered") if peaks else _COLOURS:
        rows = result.overall.loc[part.index[part["change"] == change]]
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
            result.overall.loc[rows, [f"{name}:{column}"]].to_numpy()
            for column in ("mean", "amplitude", "peak_time")
        )
        wave = mean + amplitude * np.cos(2 * np.pi * (grid - peak) / period)
        curves += [result.adjusted[rows][:, own], wave]
    figure = new_figure(*traces, x=time_title(result.data), y="log2 expression")
    values = [RowValues(trace, "y", curve) for trace, curve in enumerate(curves)]
    below = (
        "Dots are samples, less any subject and covariate effects; lines are the compared waves."
    )
    caption = (
        f"Differences are from '{result.conditions[0]}', in log2 or in time. Brackets hold 95% "
        f"intervals; a peak time has one only if both conditions show a wave.{note}"
    )
    return Table("Every gene", _brief(shown), caption, RowPlot(figure, values, below))


def _brief(table: pd.DataFrame) -> pd.DataFrame:
    kept = table[
        [name for name in table if ":" not in str(name) and "_difference_" not in str(name)]
    ]
    for name in ("mean", "amplitude", "peak_time"):
        column = f"{name}_difference"
        ends = zip(table[f"{column}_lower"], table[f"{column}_upper"], strict=True)
        texts = ["" if np.isnan(low) else f"[{low:.2f}, {high:.2f}]" for low, high in ends]
        kept.insert(list(kept).index(column) + 1, f"{name} interval", texts)
        kept = kept.rename(columns={column: f"Δ {name}"})
    return kept
