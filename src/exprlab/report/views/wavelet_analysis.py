"""The report of a wavelet analysis."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._runtime.errors import flag
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table, Text
from exprlab.report.courses import gene_table, p_value_bars, time_title
from exprlab.report.style import BLUE, GREY, INK, RED, SEQUENTIAL, colour, new_figure
from exprlab.wavelet import CurveAnova, WaveletAnalysis
from exprlab.wavelet.result import part_names


def sections(result: WaveletAnalysis) -> list[Section]:
    blocks: list[Block] = [
        _by_level(result),
        _time_period(result),
        _components(result),
        _ranking(result),
    ]
    scales = Section("Variation by time scale", blocks)
    return [scales] if result.anova is None else [_anova(result, result.anova), scales]


def _by_level(result: WaveletAnalysis) -> Plot:
    levels = result.shrinkage.levels
    variance = result.variance["variance"].to_numpy().reshape(-1, levels)
    usable = result.series.usable
    top = result.ranking.index[: max(usable.sum() // 20, 1)]
    bands = [result.band(level) for level in range(1, levels + 1)]
    traces = []
    for name, rows, line in (("All genes", usable, GREY), ("Top 5% of the ranking", top, RED)):
        low, middle, high = pd.DataFrame(variance[rows]).quantile([0.25, 0.5, 0.75]).to_numpy()
        bars = {"array": high - middle, "arrayminus": middle - low, "thickness": 1}
        traces.append(go.Scatter(x=bands, y=middle, name=name, line_color=line, error_y=bars))
    figure = new_figure(*traces, x="Periods of each level", y="Wavelet variance")
    figure.update_yaxes(type="log", dtick=1, exponentformat="none")
    caption = (
        "Medians and quartiles. White noise halves from each level to the next; a cycle raises the "
        "level that holds its period, and a trend raises the last levels."
    )
    return Plot("Variance by level", figure, caption)


def _time_period(result: WaveletAnalysis) -> Plot:
    picture = result.time_period.pivot(index="period", columns="time", values="amplitude")
    clear = result.time_period.query("near_end == 0").groupby("time")["period"].max()
    figure = new_figure(
        go.Heatmap(
            x=picture.columns,
            y=picture.index,
            z=picture.to_numpy(),
            colorscale=SEQUENTIAL,
            colorbar={"title": "log2", "thickness": 12},
        ),
        go.Scatter(x=clear.index, y=clear, mode="lines", line={"color": RED, "dash": "dash"}),
        x=time_title(result.series.data),
        y="Period",
        yaxis_type="log",
        yaxis_tickvals=picture.index[0] * 2.0 ** np.arange(12),
        showlegend=False,
    )
    caption = (
        "The amplitude at each time and period, from the Morlet wavelet. A steady cycle is a level "
        f"band. Above the dashed line, the ends of the series pull it down. {flag('gene')} picks "
        "the gene."
    )
    if not result.series.even:
        caption += " It is blank where the samples are too sparse for a period."
    return Plot(f"Time and period: {result.gene}", figure, caption)


def _components(result: WaveletAnalysis) -> Plot:
    series = result.series
    row = np.flatnonzero((series.data.values.index == result.gene) & series.usable)[0]
    parts = result.components[:, row]
    parts = parts - parts.mean(axis=1, keepdims=True)
    offsets = -1.05 * np.ptp(parts) * np.arange(len(parts))
    names = [result.band(level) for level in range(1, len(parts))] + part_names(0)
    traces = [
        go.Scatter(
            x=series.times,
            y=part + offset,
            customdata=part,
            hovertemplate="%{customdata:.3g}<extra></extra>",
            mode="lines",
            line_color=RED if level == result.cycle_level else BLUE,
        )
        for level, (part, offset) in enumerate(zip(parts, offsets, strict=True), start=1)
    ]
    figure = new_figure(
        *traces,
        x=time_title(series.data),
        yaxis={"tickvals": offsets, "ticktext": names, "zeroline": False},
        showlegend=False,
    )
    caption = (
        "The series split by period, all on one scale. With its mean, the curves add up to the "
        "series. Red is the level that ranks the genes."
    )
    return Plot(f"Components: {result.gene}", figure, caption, wide=True)


def _ranking(result: WaveletAnalysis) -> Table:
    series, levels = result.series, result.shrinkage.levels
    size = len(series.times) * (levels + 2)
    shown, rows, note = gene_table(result.ranking, series.data, size, "ranking.tsv")
    figure = new_figure(
        go.Scatter(x=series.times, mode="markers", name="Measured", marker_color=INK),
        go.Scatter(x=series.times, mode="lines", name="Denoised", line_color=BLUE),
        go.Heatmap(
            x=series.times,
            y=[result.band(level) for level in range(1, levels + 1)],
            yaxis="y2",
            colorscale=SEQUENTIAL,
            showscale=False,
        ),
        x=time_title(series.data),
        y="log2 expression",
        height=440,
        xaxis_anchor="y2",
        yaxis_domain=[0.42, 1],
        yaxis2={"domain": [0, 0.38], "title": "Periods", "type": "category", "automargin": True},
    )
    values = [
        RowValues(0, "y", series.values[rows]),
        RowValues(1, "y", result.denoised.to_numpy()[rows]),
        RowValues(2, "z", result.power(rows)),
    ]
    below = "Below: the squared coefficients. Dark cells show when, and how fast, the gene changes."
    caption = (
        f"Variance at periods of {result.band(result.cycle_level)}, with its interval and its "
        f"share of all levels. It is a ranking, not a test: a jump counts too.{note}"
    )
    title = f"Genes by variance at level {result.cycle_level}"
    return Table(title, shown, caption, RowPlot(figure, values, below))


def _anova(result: WaveletAnalysis, anova: CurveAnova) -> Section:
    bars = [
        p_value_bars(anova.table["p_value"], BLUE, "Wavelet domain"),
        p_value_bars(anova.table["time_domain_p_value"], GREY, "Time by time"),
    ]
    caption = (
        "Genes that do not differ spread evenly. The time-by-time test assumes independent noise: "
        "piles at both ends mean that replicates differ as whole curves, and it calls too many."
    )
    blocks: list[Block] = [
        Text(f"Effects are each group's mean log2 curve less that of '{anova.groups[0]}'."),
        Plot("P-values", new_figure(*bars, x="p-value", y="Genes"), caption, wide=True),
        _effects(result, anova),
    ]
    return Section("Curves that differ between groups", blocks)


def _effects(result: WaveletAnalysis, anova: CurveAnova) -> Table:
    series, n_groups = result.series, len(anova.groups)
    table = anova.table.drop(columns=["statistic", "time_domain_f", "time_domain_p_value"])
    shown, rows, note = gene_table(
        table, series.data, 3 * n_groups * len(series.times), "anova.tsv"
    )
    traces, curves = [], []
    for index, name in enumerate(anova.groups):
        look = {"x": series.times, "marker_color": colour(index), "name": name}
        traces.append(go.Scatter(mode="lines+markers", line_width=1, marker_size=4, **look))
        curves.append(anova.means[rows, index])
        if index:
            look |= {"yaxis": "y2", "showlegend": False}
            traces += [go.Scatter(mode="markers", opacity=0.5, **look)]
            traces += [go.Scatter(mode="lines", **look)]
            curves += [anova.pointwise_effects[rows, index - 1], anova.effects[rows, index - 1]]
    figure = new_figure(
        *traces,
        x=time_title(series.data),
        y="log2 expression",
        height=440,
        xaxis_anchor="y2",
        yaxis_domain=[0.52, 1],
        yaxis2={"domain": [0, 0.46], "title": "Effect"},
    )
    values = [RowValues(trace, "y", curve) for trace, curve in enumerate(curves)]
    below = "Above: the group means. Below: the effect time by time (dots) and denoised (line)."
    caption = f"largest_effect is the denoised log2 difference at the time largest_at.{note}"
    return Table(
        "Genes by evidence of a difference", shown, caption, RowPlot(figure, values, below)
    )
