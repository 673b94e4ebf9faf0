"""The report of a whole study: each stage's own sections, under its findings."""

from dataclasses import replace

from exprlab.report.blocks import Section, Text, sections_of
from exprlab.report.quality import quality_section
from exprlab.study.result import STAGES, Study


def sections(result: Study) -> list[Section]:
    quality = quality_section(result.data)
    found = [quality]
    for name, stage in result.reported().items():
        first, *rest = (part for part in sections_of(stage) if part.title != quality.title)
        further = result.stage_findings(name)[result.headlines(name) :]
        opening = [Text(" ".join(further))] if further else []
        if name == "corrected":
            first = replace(first, title=STAGES[name].title, view="corrected_regulators")
        found += [replace(first, blocks=[*opening, *first.blocks]), *rest]
    return found
