"""The methods of a look at the samples."""

from exprlab._data.result import Result
from exprlab.report.methods.draft import Draft


def write(result: Result, draft: Draft) -> None:
    draft.add(
        "Sample quality was assessed from the distribution of each sample’s values, the "
        "correlations between samples, and their principal components."
    )
