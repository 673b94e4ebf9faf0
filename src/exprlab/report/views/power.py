"""The report of a power table."""

from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.figure import Scatter, new_figure
from exprlab.report.style import GREY
from exprlab.study.power import GOOD_POWER, Power

_MEANINGS = {
    "times": ("Times", "How many evenly spaced times are sampled."),
    "replicates": ("Replicates", "The samples at each time."),
    "samples": ("Samples", "Times × replicates."),
    "power": ("Power", "The share of the rhythmic genes that have q < 0.05 among all genes."),
    "power_single_gene": ("Power for one gene", "The chance of p < 0.05, if chosen beforehand."),
    "peak_time_error": ("Error of peak time (cycles)", "The median over the rhythmic genes."),
}


def sections(result: Power) -> list[Section]:
    lines = [
        Scatter(x=rows["samples"], y=rows["power"], name=f"{times} times", mode="lines+markers")
        for times, rows in result.table.groupby("times")
    ]
    figure = new_figure(
        *lines, x="Samples in all", y="Share of rhythmic genes found", yaxis_range=[0, 1.03]
    )
    figure.add_hline(GOOD_POWER, line={"color": GREY, "dash": "dash"})
    caption = f"Each point adds a replicate at every time. The dashed line is {GOOD_POWER:.0%}."
    plot = Plot("Power at q < 0.05", figure.update_layout(showlegend=True), caption, wide=True)
    table = Table("Designs", result.table, "Each was simulated and tested.", meanings=_MEANINGS)
    return [Section("Power", [plot, table])]
