"""The report of gene sets that differ between groups."""

import pandas as pd

from exprlab._prepare.gene_sets import distinct
from exprlab.differential.gene_sets import ChangedSets
from exprlab.report.blocks import Block, Plot, Section
from exprlab.report.set_tables import SETS_DRAWN, set_bars, sets_table
from exprlab.report.style import BLUE, RED

_COMPARISONS_DRAWN = 6
_MEANINGS = {
    "comparison": ("Comparison", "The groups that were compared, or the term that was tested."),
    "direction": ("Direction", "Whether the set's genes rise or fall on average."),
    "log2_fold_change": ("Mean fold change (log2)", "The average over the set's genes."),
    "genes": ("Leading genes", "Those that clearly move with the set, the strongest first."),
}


def sections(result: ChangedSets) -> list[Section]:
    parts = list(distinct(result.table).groupby("comparison", sort=False))[:_COMPARISONS_DRAWN]
    blocks: list[Block] = [_bars(str(name), part, result.table) for name, part in parts]
    caption = (
        "A set is called only if it moves beyond its variation between samples, and more than "
        "other genes do. Sets that owe their result to the same genes are represented by the best."
    )
    best = result.table.sort_values("p_value", kind="stable")
    if best["comparison"].nunique() == 1:
        best = best.drop(columns="comparison")
    table = sets_table("Gene sets", best, result.sets, caption, _MEANINGS)
    return [Section("Gene sets", [*blocks, table])]


def _bars(name: str, leaders: pd.DataFrame, table: pd.DataFrame) -> Plot:
    best = leaders.head(SETS_DRAWN)
    others = table[table["comparison"] == name]["represented_by"].value_counts() - 1
    best = best.assign(
        label=[f"{each} (+{others[each]})" if others[each] else each for each in best["set"]],
        length=best["log2_fold_change"],
        kind=best["direction"].str.capitalize(),
    )
    caption = "The surest set is at the top. In brackets, the overlapping sets that it represents."
    title, colours = f"Gene sets that differ: {name}", {"Down": BLUE, "Up": RED}
    return set_bars(title, best, "Mean log2 fold change", colours, caption)
