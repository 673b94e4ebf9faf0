"""The report of gene sets by peak time."""

import numpy as np
import plotly.graph_objects as go

from exprlab._prepare.gene_sets import distinct
from exprlab.report.blocks import Block, Plot, Section, Table
from exprlab.report.style import BLUE, new_figure
from exprlab.rhythm.gene_sets import PeakingSets

_SETS_DRAWN = 20


def sections(result: PeakingSets) -> list[Section]:
    blocks: list[Block] = [_timeline(result)] if len(result.enriched) else []
    caption = (
        "Observed and expected count the set's rhythmic genes that peak within its best window. "
        "A window that ends past the period wraps round to its start."
    )
    blocks.append(Table("Every gene set", result.table, caption))
    return [Section("Gene sets", blocks)]


def _timeline(result: PeakingSets) -> Plot:
    best = distinct(result.table).head(_SETS_DRAWN).sort_values("peak_time", ascending=False)
    sizes = 8 + 16 * np.sqrt(best["observed"] / best["observed"].max())
    points = go.Scatter(
        x=best["peak_time"], y=best["set"], mode="markers", marker={"size": sizes, "color": BLUE}
    )
    figure = new_figure(points, x="Mean peak time", height=140 + 24 * len(best))
    figure.update_layout(xaxis_range=[0, result.cycle], yaxis_type="category")
    caption = (
        "The most enriched sets through the cycle, without those that a better one represents. "
        "Larger points have more rhythmic genes."
    )
    return Plot("When each set peaks", figure, caption, wide=True)
