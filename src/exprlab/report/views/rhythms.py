"""The report of rhythm detection."""

import numpy as np
import pandas as pd

from exprlab._data.status import OK
from exprlab._prepare.courses import times_of
from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab._stats.timecourse import average_replicates
from exprlab.report.blocks import (
    Block,
    KeyValues,
    Marks,
    Plot,
    Section,
    Table,
    Text,
    sections_of,
)
from exprlab.report.courses import annotated, peak_rose, time_title
from exprlab.report.figure import Bar, Heatmap, Scatter, new_figure
from exprlab.report.genes import course_plot, subjects_of
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, DIVERGING, GREY, RED, colour
from exprlab.rhythm.result import Q_LIMIT, Rhythms

_HEAT_MAP_GENES = 600
_LABELLED_GENES = 30
_SPECTRA_SHOWN = 5
_SHOWN_COLUMNS = ("q_value", "p_value", "amplitude", "peak_time", "period", "score", "pve", "g")


def sections(result: Rhythms) -> list[Section]:
    if result.untested:
        said = Text(" ".join(result.own_findings()))
        return [quality_section(result.data), Section("Rhythms", [said])]
    blocks: list[Block] = []
    if len(result.rhythmic):
        blocks += [_heat_map(result), _peak_times(result)]
    else:
        blocks.append(Text(f"No gene was called rhythmic at q < {Q_LIMIT}, so none is drawn here."))
    blocks.append(_p_values(result))
    if result.period is not None and result.period.scan is not None:
        blocks.append(_period_scan(result, result.period.scan.table()))
    if result.spectrum is not None:
        blocks.append(_spectra(result, result.spectrum))
    if result.noise is not None and result.noise["autocorrelation"].any():
        blocks.append(_noise(result.noise))
    calls = {CORRECTION_NAMES[name]: f"{n:,} genes" for name, n in result.corrections.items()}
    used = CORRECTION_NAMES[result.fdr]
    blocks += [
        Text(f"Calls at {Q_LIMIT} under each correction. The q-values use {used}."),
        KeyValues(calls),
    ]
    return [
        quality_section(result.data),
        Section("Rhythms", blocks),
        *(sections_of(result.gene_sets) if result.gene_sets else []),
        Section("Every gene", [_gene_table(result)]),
    ]


def _heat_map(result: Rhythms) -> Plot:
    called = result.rhythmic
    shown = called.head(_HEAT_MAP_GENES)
    shown = shown.iloc[np.argsort((shown["peak_time"] / shown["period"]).to_numpy())]
    times, which = np.unique(times_of(result.data), return_inverse=True)
    values = pd.DataFrame(average_replicates(result.data.matrix[shown.index], which))
    scaled = values.sub(values.mean(axis=1), axis=0).div(values.std(axis=1), axis=0)
    names = result.names(shown)
    heat = Heatmap(
        x=times,
        z=scaled.to_numpy(dtype=np.float32),
        text=[[name] * len(times) for name in names],
        zmin=-2,
        zmax=2,
        colorscale=DIVERGING,
        colorbar={"title": "SD", "thickness": 12},
        hovertemplate="%{text}<br>time %{x}: %{z:.2f}<extra></extra>",
    )
    figure = new_figure(heat, x=time_title(result.data), y="Genes, by peak time", height=480)
    ticks = names if len(names) <= _LABELLED_GENES else []
    figure.update_yaxes(autorange="reversed", tickvals=list(range(len(ticks))), ticktext=ticks)
    figure.update_yaxes(showgrid=False, zeroline=False)
    which_genes = (
        f"The best {len(shown)} rhythmic genes"
        if len(shown) < len(called)
        else "The rhythmic genes"
    )
    caption = (
        f"{which_genes}, a row each, in standard deviations from the gene's mean. "
        "Diagonal bands are waves of expression passing through the cycle."
    )
    marks = Marks(shown["gene"], np.arange(len(shown)))
    return Plot("Rhythmic genes in order of peak time", figure, caption, wide=True, marks=marks)


def _peak_times(result: Rhythms) -> Plot:
    called, period = result.rhythmic.dropna(subset="peak_time"), result.shared_period
    phases = (called["peak_time"] / called["period"]).to_numpy()
    figure = peak_rose({"": phases}, period, result.data)
    unit = time_title(result.data, "time") if period else "shares of each gene's period"
    caption = (
        f"When in the cycle the rhythmic genes are highest, clockwise in {unit} from time zero. "
        "The length of a wedge is the number of genes."
    )
    return Plot("Peak times", figure, caption)


def _p_values(result: Rhythms) -> Plot:
    p_values = result.table["p_value"].dropna()
    counts, edges = np.histogram(p_values, 20, (0, 1))
    bars = Bar(x=edges[:-1] + 0.025, y=counts, marker_color=[BLUE] + [GREY] * 19)
    figure = new_figure(bars, x="p-value", y="Genes", bargap=0.08)
    figure.add_hline(len(p_values) / 20, line={"color": RED, "dash": "dash", "width": 1.5})
    caption = (
        "Without any rhythm the bars would follow the dashed line. A tall first bar is signal."
    )
    return Plot("P-values", figure, caption)


def _period_scan(result: Rhythms, scan: pd.DataFrame) -> Plot:
    line = Scatter(x=scan["period"], y=scan["explained"], mode="lines")
    figure = new_figure(line, x=time_title(result.data, "Period"), y="Variance explained")
    if result.shared_period is not None:
        figure.add_vline(result.shared_period, line={"color": RED, "dash": "dash", "width": 1.5})
    if interval := result.period_interval:
        band = {"type": "rect", "xref": "x", "yref": "y domain", "y0": 0, "y1": 1, "line_width": 0}
        figure.add_shape(x0=interval[0], x1=interval[1], fillcolor=RED, opacity=0.1, **band)
    caption = (
        "How well a wave of each period fits the genes that follow it best. "
        "The narrower the peak, the surer the period. Any band is its 95% interval."
    )
    return Plot("The search for the period", figure, caption)


def _spectra(result: Rhythms, spectrum: pd.DataFrame) -> Plot:
    frequencies, values = spectrum.columns[1:].astype(float), spectrum.iloc[:, 1:]
    shares = values.div(values.sum(axis=1), axis=0)
    best = result.table[result.table["status"] == OK].head(_SPECTRA_SHOWN)
    lines = [
        Scatter(x=frequencies, y=shares.loc[row], name=name, mode="lines", line_color=colour(i))
        for i, (row, name) in enumerate(zip(best.index, result.names(best), strict=True))
    ]
    average = {"color": GREY, "dash": "dash"}
    lines.append(
        Scatter(x=frequencies, y=shares.mean(), name="all genes", mode="lines", line=average)
    )
    axis = f"Frequency (cycles per {result.data.time_unit or 'unit of time'})"
    caption = "The best genes' spectra. The g test asks whether one peak holds too large a share."
    return Plot("Spectra", new_figure(*lines, x=axis, y="Share of the spectrum"), caption)


def _noise(noise: pd.DataFrame) -> Plot:
    bars = Bar(x=noise["variability group"], y=noise["autocorrelation"], marker_color=GREY)
    figure = new_figure(bars, x="Genes, from least to most variable", y="Mean autocorrelation")
    figure.update_layout(xaxis_dtick=1, yaxis_range=[0, 1])
    caption = (
        "How much the noise at one time resembles that at the next. Slow drift can pass for a "
        "rhythm, so the higher the bar, the more evidence the test asks for."
    )
    return Plot("Correlated noise", figure, caption)


def _gene_table(result: Rhythms) -> Table:
    table, times = result.table, times_of(result.data)
    hidden = ["period"] if table["period"].nunique() <= 1 else []
    figures = [name for name in _SHOWN_COLUMNS if name in table and name not in hidden]
    names = [name + end for name in figures for end in ("", "_lower", "_upper")]
    shown = table[["gene", *(name for name in names if name in table), "status"]]
    cycles = np.ptp(times) / table["period"].min()
    dense = np.linspace(times.min(), times.max(), int(np.clip(12 * np.nan_to_num(cycles), 25, 240)))
    curves = [(dense, result.fitted(dense)[np.argsort(table.index)])]
    subjects = subjects_of(result.data, result.provenance)
    plot = course_plot(result.data, table.index.to_numpy(), curves, subjects=subjects)
    score = {
        "score": ("Score", "What the genes are ranked by: the higher, the clearer the rhythm.")
    }
    frame = annotated(shown, result.data)
    return Table("Rhythm of each gene", frame, "The best first.", plot, meanings=score)
