"""The report of a wavelet analysis."""

import numpy as np
import pandas as pd

from exprlab._runtime.errors import flag
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table, Text
from exprlab.report.columns import interval
from exprlab.report.courses import TimeAxis, annotated, night_shades, p_value_bars, time_title
from exprlab.report.figure import Heatmap, Scatter, new_figure
from exprlab.report.style import BLUE, GREY, INK, RED, SEQUENTIAL, colour
from exprlab.wavelet import CurveAnova, WaveletAnalysis
from exprlab.wavelet.result import part_names

_MEANINGS = {
    "variance": ("Wavelet variance (log2²)", "The gene's variance at the periods of this level."),
    **interval("Variance", "confidence"),
    "share": ("Share of all levels", "This level's part of the variance of all levels."),
    "n_filled": ("Values filled", "Missing values that were interpolated, but not for variances."),
    "largest_effect": ("Largest effect (log2)", "The largest denoised one, from the baseline."),
    "largest_at": ("Time of effect ({time})", "When the largest effect is found."),
    "time_domain_q_value": ("q-value, time by time", "By ANOVA without wavelets, to compare with."),
}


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
        traces.append(Scatter(x=bands, y=middle, name=name, line_color=line, error_y=bars))
    figure = new_figure(*traces, x="Periods of each level", y="Wavelet variance (log2²)")
    figure.update_yaxes(type="log", dtick=1, exponentformat="none")
    caption = (
        "Medians and quartiles. White noise halves from each level to the next; a cycle raises the "
        "level that holds its period, and a trend raises the last levels."
    )
    return Plot("Variance by level", figure, caption)


def _gene_title(result: WaveletAnalysis) -> dict[str, object]:
    data = result.series.data
    symbol = data.gene_index.symbols[data.values.index == result.gene].iloc[0]
    return {"text": symbol, "font": {"size": 14}, "x": 0.5, "xref": "paper"}


def _time_period(result: WaveletAnalysis) -> Plot:
    picture = result.time_period.pivot(index="period", columns="time", values="amplitude")
    clear = result.time_period.query("near_end == 0").groupby("time")["period"].max()
    figure = new_figure(
        Heatmap(
            x=picture.columns,
            y=picture.index,
            z=picture.to_numpy(),
            colorscale=SEQUENTIAL,
            colorbar={"title": "log2", "thickness": 12},
        ),
        Scatter(x=clear.index, y=clear, mode="lines", line={"color": RED, "dash": "dash"}),
        x=time_title(result.series.data),
        y=time_title(result.series.data, "Period"),
        yaxis_type="log",
        yaxis_tickvals=picture.index[0] * 2.0 ** np.arange(12),
        showlegend=False,
        title=_gene_title(result),
    )
    caption = (
        "The amplitude at each time and period, from the Morlet wavelet. A steady cycle is a level "
        f"band. Above the dashed line, the ends of the series pull it down. {flag('gene')} picks "
        "the gene."
    )
    if not result.series.even:
        caption += " It is blank where the samples are too sparse for a period."
    return Plot("Time and period", figure, caption)


def _components(result: WaveletAnalysis) -> Plot:
    series = result.series
    row = np.flatnonzero((series.data.values.index == result.gene) & series.usable)[0]
    parts = result.components[:, row]
    parts = parts - parts.mean(axis=1, keepdims=True)
    offsets = -1.05 * np.ptp(parts) * np.arange(len(parts))
    names = [result.band(level) for level in range(1, len(parts))] + part_names(0)
    traces = [
        Scatter(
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
        title=_gene_title(result),
    )
    caption = (
        "The series split by period, all on one scale. With its mean, the curves add up to the "
        "series. Red is the level that ranks the genes."
    )
    return Plot("Components", figure, caption, wide=True)


def _ranking(result: WaveletAnalysis) -> Table:
    series, levels = result.series, result.shrinkage.levels
    shown, rows = annotated(result.ranking, series.data), result.ranking.index.to_numpy()
    figure = new_figure(
        Scatter(x=series.times, mode="markers", name="Measured", marker_color=INK),
        Scatter(x=series.times, mode="lines", name="Denoised", line_color=BLUE),
        Heatmap(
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
        shapes=_nights(result, 0.42),
    )
    values = [
        RowValues(0, "y", series.values),
        RowValues(1, "y", result.denoised.to_numpy()),
        RowValues(2, "z", result.power(np.arange(len(series.values)))),
    ]
    below = "Below: the squared coefficients. Dark cells show when, and how fast, the gene changes."
    caption = (
        f"The variance at level {result.cycle_level}, which has periods of "
        f"{result.band(result.cycle_level)}. It is a ranking, not a test: a jump counts too."
    )
    plot = RowPlot(figure, values, below, rows)
    return Table("Genes by wavelet variance", shown, caption, plot, meanings=_MEANINGS)


def _nights(result: WaveletAnalysis, low: float = 0) -> list[dict[str, object]]:
    data = result.series.data
    return [shade | {"y0": low} for shade in night_shades(data, TimeAxis(data, to_scale=True))]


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
    series = result.series
    table = anova.table.drop(columns=["statistic", "time_domain_f", "time_domain_p_value"])
    traces, curves = [], []
    for index, name in enumerate(anova.groups):
        look = {"x": series.times, "marker_color": colour(index), "name": name}
        traces.append(Scatter(mode="lines+markers", line_width=1, marker_size=4, **look))
        curves.append(anova.means[:, index])
        if index:
            look |= {"yaxis": "y2", "showlegend": False}
            traces += [Scatter(mode="markers", opacity=0.5, **look)]
            traces += [Scatter(mode="lines", **look)]
            curves += [anova.pointwise_effects[:, index - 1], anova.effects[:, index - 1]]
    figure = new_figure(
        *traces,
        x=time_title(series.data),
        y="log2 expression",
        height=440,
        xaxis_anchor="y2",
        yaxis_domain=[0.52, 1],
        yaxis2={"domain": [0, 0.46], "title": "Effect (log2)"},
        shapes=_nights(result),
    )
    values = [RowValues(trace, "y", curve) for trace, curve in enumerate(curves)]
    below = "Above: the group means. Below: the effect time by time (dots) and denoised (line)."
    plot = RowPlot(figure, values, below, table.index.to_numpy())
    title, shown = "Genes by evidence of a difference", annotated(table, series.data)
    return Table(title, shown, "The clearest first.", plot, meanings=_MEANINGS)
