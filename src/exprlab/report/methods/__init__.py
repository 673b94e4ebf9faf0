"""The methods of an analysis, as prose for a paper. One module per kind of result."""

from dataclasses import dataclass

from exprlab._data.result import Result
from exprlab._runtime.version import __version__
from exprlab.report.methods.kinds import paragraphs_of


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
    """Describe how a result was computed, for the methods section of a paper."""
    provenance = result.provenance
    seed = "" if provenance.seed is None else f" with random seed {provenance.seed}"
    opening = " ".join([f"The analysis used exprlab {__version__}{seed}.", *provenance.steps])
    return Methods(list(dict.fromkeys([opening, *paragraphs_of(result)])), [])
