"""The report of a power table."""

import plotly.graph_objects as go

from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.style import GREY, new_figure
from exprlab.study.power import GOOD_POWER, Power


def sections(result: Power) -> list[Section]:
    lines = [
        go.Scatter(x=rows["samples"], y=rows["power"], name=f"{times} times", mode="lines+markers")
        for times, rows in result.table.groupby("times")
    ]
    figure = new_figure(
        *lines, x="Samples in all", y="Share of rhythmic genes found", yaxis_range=[0, 1.03]
    )
    figure.add_hline(GOOD_POWER, line={"color": GREY, "dash": "dash"})
    plot = Plot(
        "Power at q < 0.05", figure, "Each point adds a replicate at every time.", wide=True
    )
    caption = (
        "power is at q < 0.05 among all genes; power_single_gene is at p < 0.05 for a gene chosen "
        "beforehand; peak_time_error is the median error as a share of the cycle."
    )
    return [Section("Power", [plot, Table("Designs", result.table, caption)])]
