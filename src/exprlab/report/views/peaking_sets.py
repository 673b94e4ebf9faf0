"""The report of gene sets by peak time."""

import numpy as np

from exprlab._prepare.gene_sets import distinct
from exprlab.report.blocks import Block, Plot, Section
from exprlab.report.columns import MEANINGS
from exprlab.report.figure import Scatter, new_figure
from exprlab.report.set_tables import SETS_DRAWN, set_rows, sets_table
from exprlab.report.style import BLUE
from exprlab.rhythm.gene_sets import PeakingSets


def sections(result: PeakingSets) -> list[Section]:
    unit = f" ({result.data.time_unit})" if result.data and result.data.time_unit else ""
    unit = " (cycles)" if result.cycle == 1 else unit
    meanings = {
        "peak_time": (f"Mean peak time{unit}", "That of the set's rhythmic genes in its window."),
        "observed": ("Observed genes", "The set's rhythmic genes that peak within its window."),
        "expected": MEANINGS["expected"],
        "genes": ("Genes in the window", "The set's rhythmic genes that peak within its window."),
        "window_start": (f"Window, from{unit}", "The part of the cycle that is most enriched."),
        "window_end": (f"Window, to{unit}", "An end past the period wraps round to its start."),
    }
    blocks: list[Block] = [_timeline(result, unit)] if len(result.enriched) else []
    caption = (
        "A set is called if many of its genes cycle, at any time or in one quarter of the cycle."
    )
    blocks.append(sets_table("Every gene set", result.table, result.sets, caption, meanings))
    return [Section("Gene sets", blocks)]


def _timeline(result: PeakingSets, unit: str) -> Plot:
    best = distinct(result.table).head(SETS_DRAWN).sort_values("peak_time")
    points = Scatter(
        x=best["peak_time"],
        y=np.arange(len(best)),
        mode="markers",
        marker={"size": 6 + 16 * np.sqrt(best["observed"] / best["observed"].max()), "color": BLUE},
        customdata=best[["q_value", "observed"]],
        hovertemplate="q = %{customdata[0]:.2g}, %{customdata[1]} genes<extra></extra>",
        cliponaxis=False,
    )
    figure = new_figure(points, x=f"Mean peak time{unit}", xaxis_range=[0, result.cycle])
    caption = (
        "The most enriched sets through the cycle, without those that a better one represents. "
        "Larger points have more rhythmic genes."
    )
    return set_rows("When each set peaks", best["set"].set_axis(best["set"]), figure, caption)
