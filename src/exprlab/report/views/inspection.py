"""The report on a table itself."""

from exprlab._prepare.quality import QUANTILES
from exprlab.io.inspection import Inspection
from exprlab.report.blocks import Section, Table
from exprlab.report.quality import quality_section

_MEANINGS = {
    "sample": ("Sample", "Its name in your table."),
    "outlier": ("Outlier", "Whether it is far from every other sample."),
    "distance": ("Distance", "The root-mean-square difference from a near neighbour."),
    "missing": ("Missing (share)", "The share of genes without a value."),
    "total": ("Library size (counts)", "The sum of its counts."),
    "pc1": ("PC1", "Its score on the first principal component."),
    "pc2": ("PC2", "Its score on the second principal component."),
}


def sections(result: Inspection) -> list[Section]:
    tables, unit = result.tables(), result.quality.unit
    meanings = _MEANINGS | {
        name: (
            "Median" if share == 0.5 else f"{100 * share:.0f}th percentile",
            f"{share:.0%} of its genes lie below this ({unit}).",
        )
        for name, share in QUANTILES.items()
    }
    figures = tables["quality"][[name for name in meanings if name in tables["quality"]]]
    blocks = [Table("Figures for each sample", figures, meanings=meanings)]
    if (sheet := tables["samples"]).shape[1] > 1:
        # The sheet's columns are the user's own, whatever they are called.
        own = {name: (name, "") for name in sheet.columns} | {"sample": _MEANINGS["sample"]}
        blocks.append(Table("What is known about each sample", sheet, meanings=own, gene=""))
    return [quality_section(result.data, quality=result.quality), Section("Samples", blocks)]
