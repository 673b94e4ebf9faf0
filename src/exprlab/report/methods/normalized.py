"""The methods of a normalization."""

from exprlab.normalize.result import Normalized
from exprlab.report.methods.draft import Draft


def write(result: Normalized, draft: Draft) -> None:
    """Add to the facts of the table, which are nearly the whole of it."""
    if not result.expressed.all():
        draft.paragraphs[0].append(
            "The genes below the filter took no part in the normalization, but stayed in the "
            "table as log2 counts per million with a prior count of 2."
        )
