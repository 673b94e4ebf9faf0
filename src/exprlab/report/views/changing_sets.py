"""The report of gene sets by change of rhythm."""

from exprlab._prepare.gene_sets import distinct
from exprlab.report.blocks import Block, Section
from exprlab.report.columns import MEANINGS
from exprlab.report.set_tables import SETS_DRAWN, set_bars, sets_table
from exprlab.report.style import BLUE, GREEN, ORANGE, RED
from exprlab.rhythm.changing_sets import ChangingSets

_COLOURS = {"gain": GREEN, "loss": RED, "altered": ORANGE, "any": BLUE}
_MEANINGS = {
    "condition": ("Condition", "The one that is compared with the baseline."),
    "change": ("Change", "The kind that was counted: gain, loss, altered, or any of them."),
    "observed": ("Observed genes", "The set's genes with that kind of change."),
    "expected": MEANINGS["expected"],
    "genes": ("Changed genes", "The set's genes with that kind of change."),
}


def sections(result: ChangingSets) -> list[Section]:
    blocks: list[Block] = []
    several = result.table["condition"].nunique() > 1
    if len(best := distinct(result.table).head(SETS_DRAWN)):
        best = best.assign(
            label=best["condition"] + ": " + best["set"] if several else best["set"],
            length=best["observed"] / best["expected"],
            kind=best["change"],
        )
        title, axis = "Gene sets rich in changed rhythms", "Observed / expected genes"
        blocks.append(set_bars(title, best, axis, _COLOURS, "The surest set is at the top."))
    caption = "Sets with no more changes than expected are only in compare_gene_sets.tsv."
    rows = result.table.query("observed > expected").drop(columns=[] if several else ["condition"])
    blocks.append(sets_table("Gene sets by change", rows, result.sets, caption, _MEANINGS))
    return [Section("Gene sets that change their rhythms", blocks)]
