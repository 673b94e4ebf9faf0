"""The methods of study."""

from exprlab.report.methods.kinds import paragraphs_of
from exprlab.study.result import Study


def paragraphs(result: Study) -> list[str]:
    return [text for stage in result.results.values() for text in paragraphs_of(stage)]
