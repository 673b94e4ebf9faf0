"""The methods of inspection."""

from exprlab.io.inspection import Inspection


def paragraphs(result: Inspection) -> list[str]:
    return []
