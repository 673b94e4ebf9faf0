"""The methods of a normalization."""

from exprlab._data.result import Result
from exprlab.report.methods.draft import Draft


def write(result: Result, draft: Draft) -> None:
    """Add nothing: the facts of the table are the whole of it."""
