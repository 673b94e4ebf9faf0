"""The methods of an analysis, as prose for a paper.

Each kind of result has a module, named for its type, with ``write(result, draft)``. The text comes
from fields, parameters, the design and `Provenance.facts`, and never from the sentences of steps.
"""

from dataclasses import dataclass

from exprlab._data.result import Result
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.references import cited_in


@dataclass(frozen=True)
class Methods:
    """Paragraphs of plain text, and the works that they cite."""

    paragraphs: list[str]
    references: list[str]

    def text(self) -> str:
        """Return the paragraphs, then the references."""
        listed = ["References", "\n".join(self.references)] if self.references else []
        return "\n\n".join([*self.paragraphs, *listed])


def methods_of(result: Result) -> Methods:
    """Describe how a result was computed, for the methods section of a paper.

    Returns its ``paragraphs`` and ``references``, and both as one ``text()``.

    Examples
    --------
    >>> import exprlab
    >>> found = exprlab.differential.compare(exprlab.simulate.diff_data().data, group="group")
    >>> methods_of(found).references[0][:45]
    'Benjamini Y, Hochberg Y (1995). Controlling t'
    """
    draft = Draft.of(result)
    paragraphs = [" ".join(sentences) for sentences in draft.finished()]
    return Methods(paragraphs, cited_in(" ".join(paragraphs)))
