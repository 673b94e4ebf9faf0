"""The report of a smoothed time course."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab.network.probabilistic.smoothing import Smoothing
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table
from exprlab.report.style import BLUE, GREY, RED, new_figure

_DRAWN_SAMPLES = 200


def sections(result: Smoothing) -> list[Section]:
    observed, filtered, smoothed = (
        _separated(table.iloc[:, :_DRAWN_SAMPLES], result.samples["series"])
        for table in (result.observed, result.filtered, result.smoothed)
    )
    part = f" The first {_DRAWN_SAMPLES} samples are shown." * (
        len(result.samples) > _DRAWN_SAMPLES
    )
    readings = shared.probability_map(observed, x="Sample").update_layout(plot_bgcolor="#f3dcc8")
    posterior = shared.probability_map(smoothed, x="Sample")
    names = list(smoothed.columns)
    course = new_figure(
        go.Scatter(x=names, y=smoothed.iloc[0], name="Smoothed", line_color=BLUE, mode="lines"),
        go.Scatter(
            x=names,
            y=filtered.iloc[0],
            name="Filtered",
            line={"color": GREY, "dash": "dot"},
            mode="lines",
        ),
        go.Scatter(x=names, y=observed.iloc[0], name="Reading", marker_color=RED, mode="markers"),
        x="Sample",
        y="Probability of being on",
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
        ),
        Plot(
            "What the network makes of them",
            posterior,
            f"Dark is surely on; middle shades are uncertain.{part}",
            wide=True,
        ),
        Table(
            "Genes",
            genes.reset_index(),
            "Certainty is the mean probability of the likelier value.",
            RowPlot(course, values, "Smoothing uses the whole series; filtering only its past."),
        ),
    ]
    return [Section("The smoothed series", blocks), shared.model_section(result.network)]


def _separated(table: pd.DataFrame, series: pd.Series) -> pd.DataFrame:
    """Put an empty column between series. Each needs a name of its own, so blanks are counted."""
    starts = np.flatnonzero(np.diff(pd.factorize(series[table.columns])[0])) + 1
    blanks = ["\u200b" * (count + 1) for count in range(len(starts))]
    return table.reindex(columns=np.insert(table.columns.to_numpy(object), starts, blanks))
