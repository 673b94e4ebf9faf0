"""The report of gene sets that differ between groups."""

import pandas as pd
import plotly.graph_objects as go

from exprlab._prepare.gene_sets import distinct
from exprlab.differential.gene_sets import ChangedSets
from exprlab.report.blocks import Block, Plot, Section, Table
from exprlab.report.style import BLUE, RED, new_figure

_SETS_DRAWN, _COMPARISONS_DRAWN, _MAX_ROWS, _NAME_LENGTH = 20, 6, 5000, 60


def sections(result: ChangedSets) -> list[Section]:
    parts = list(distinct(result.table).groupby("comparison", sort=False))[:_COMPARISONS_DRAWN]
    blocks: list[Block] = [_bars(str(name), part, result.table) for name, part in parts]
    caption = (
        "A set is called only if it moves beyond its variation between samples, and more than "
        "other genes do. Sets that owe their result to the same genes are represented by the best."
    )
    best = result.table.sort_values("p_value", kind="stable").head(_MAX_ROWS)
    if len(best) < len(result.table):
        caption += f" These are the best {len(best):,} rows; gene_sets.tsv has all."
    return [Section("Gene sets", [*blocks, Table("Gene sets", best, caption)])]


def _bars(name: str, leaders: pd.DataFrame, table: pd.DataFrame) -> Plot:
    best = leaders.head(_SETS_DRAWN)[::-1]
    others = table[table["comparison"] == name]["represented_by"].value_counts() - 1
    labels = [
        label[:_NAME_LENGTH] + (f" (+{others[label]})" if others[label] else "")
        for label in best["set"]
    ]
    bars = go.Bar(
        x=best["log2_fold_change"],
        orientation="h",
        marker_color=[RED if way == "up" else BLUE for way in best["direction"]],
        customdata=best[["q_value", "size"]],
        hovertemplate="q = %{customdata[0]:.2g}, %{customdata[1]} genes<extra></extra>",
    )
    figure = new_figure(
        bars,
        x="Mean log2 fold change",
        height=120 + 24 * len(best),
        yaxis={"tickvals": list(range(len(best))), "ticktext": labels},
    )
    caption = "The surest set is at the top. In brackets, the overlapping sets that it represents."
    return Plot(f"Gene sets that differ: {name}", figure, caption, wide=True)
