"""The report of a smoothed time course."""

import numpy as np
import pandas as pd

from exprlab.network.probabilistic.smoothing import Smoothing
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table
from exprlab.report.figure import Scatter, new_figure
from exprlab.report.networks import clear_symbols, gene_rows
from exprlab.report.style import BLUE, GREY, RED

_DRAWN_SAMPLES = 200
_MEANINGS = {
    "readings": ("Readings", "The samples in which the gene was measured."),
    "overruled": ("Readings overruled", "Those for which the other value is likelier."),
    "certainty": ("Certainty", "The mean probability of the likelier value, from 0.5 to 1."),
}
_AXIS = {"tickangle": -90, "tickfont": {"size": 10}, "ticks": ""}


def sections(result: Smoothing) -> list[Section]:
    observed, filtered, smoothed = (
        _separated(table.iloc[:, :_DRAWN_SAMPLES], result.samples["series"])
        for table in (result.observed, result.filtered, result.smoothed)
    )
    part = f" The first {_DRAWN_SAMPLES} samples are shown." * (
        len(result.samples) > _DRAWN_SAMPLES
    )
    labels = clear_symbols(result, result.network.genes)
    readings, posterior = (
        shared.probability_map(table.rename(index=labels), x="Sample").update_xaxes(_AXIS)
        for table in (observed, smoothed)
    )
    readings.update_layout(plot_bgcolor="#f3dcc8")
    marks = gene_rows(result.network, smoothed.index)
    names = list(smoothed.columns)
    course = new_figure(
        Scatter(x=names, y=smoothed.iloc[0], name="Smoothed", line_color=BLUE, mode="lines"),
        Scatter(
            x=names,
            y=filtered.iloc[0],
            name="Filtered",
            line={"color": GREY, "dash": "dot"},
            mode="lines",
        ),
        Scatter(x=names, y=observed.iloc[0], name="Reading", marker_color=RED, mode="markers"),
        x="Sample",
        y="Probability of being on",
        xaxis=_AXIS,
    ).update_yaxes(range=[-0.05, 1.05])
    values = [RowValues(i, "y", t.to_numpy()) for i, t in enumerate((smoothed, filtered, observed))]
    genes = result.observed.count(axis="columns").to_frame("readings")
    genes["overruled"] = ((result.observed - result.smoothed).abs() > 0.5).sum(axis="columns")
    genes["certainty"] = (result.smoothed - 0.5).abs().mean(axis="columns") + 0.5
    blocks: list[Block] = [
        Plot(
            "The readings",
            readings,
            f"Dark is on, pale is off, and orange is missing.{part}",
            wide=True,
            marks=marks,
        ),
        Plot(
            "What the network makes of them",
            posterior,
            f"Dark is surely on; middle shades are uncertain.{part}",
            wide=True,
            marks=marks,
        ),
        Table(
            "Genes",
            genes.reset_index(),
            "How far the network agrees with each gene's readings.",
            RowPlot(course, values, "Smoothing uses the whole series; filtering only its past."),
            meanings=_MEANINGS,
        ),
    ]
    return [Section("The smoothed series", blocks), shared.model_section(result.network, labels)]


def _separated(table: pd.DataFrame, series: pd.Series) -> pd.DataFrame:
    """Put an empty column between series. Each needs a name of its own, so blanks are counted."""
    starts = np.flatnonzero(np.diff(pd.factorize(series[table.columns])[0])) + 1
    blanks = ["\u200b" * (count + 1) for count in range(len(starts))]
    return table.reindex(columns=np.insert(table.columns.to_numpy(object), starts, blanks))
