"""The methods of normalized."""

from exprlab.normalize.result import Normalized


def paragraphs(result: Normalized) -> list[str]:
    return []
