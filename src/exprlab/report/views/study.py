"""The report of a whole study: each stage's own sections, under its findings."""

from dataclasses import replace

from exprlab._data.result import Result
from exprlab.report.blocks import Block, Section, Text, sections_of
from exprlab.report.quality import quality_section
from exprlab.study.result import STAGES, Study

_UNSUPPORTED = (
    "These attractors belong to a network that fits no better than chance. They describe its "
    "rules, and are no evidence about the cells."
)


def sections(result: Study) -> list[Section]:
    quality = quality_section(result.data)
    found = [quality]
    for name, stage in result.results.items():
        first, *rest = (part for part in sections_of(stage) if part.title != quality.title)
        found += [replace(first, blocks=[*_opening(name, stage, result), *first.blocks]), *rest]
    return found


def _opening(name: str, stage: Result, study: Study) -> list[Block]:
    """Return the findings that the summary left out."""
    blocks: list[Block] = []
    if name == "attractors" and not study.results["network"].summary()["better_than_chance"]:
        blocks.append(Text(_UNSUPPORTED, caution=True))
    if further := stage.own_findings()[STAGES[name].headlines :]:
        blocks.append(Text(" ".join(further)))
    return blocks
