"""The report on a table itself."""

from exprlab.io.inspection import Inspection
from exprlab.report.blocks import Section, Table
from exprlab.report.quality import quality_section


def sections(result: Inspection) -> list[Section]:
    tables = result.tables()
    caption = (
        "'missing' is a share of the genes, 'p05' to 'p95' are quantiles, and 'distance' is the "
        "root-mean-square difference from a near neighbour among the other samples."
    )
    blocks = [Table("Figures for each sample", tables["quality"], caption)]
    if tables["samples"].shape[1] > 1:
        blocks.append(Table("What is known about each sample", tables["samples"]))
    return [quality_section(result.data, quality=result.quality), Section("Samples", blocks)]
