"""The methods of combined rhythms."""

from exprlab._stats.fdr import CORRECTION_NAMES
from exprlab.report.methods.kinds import paragraphs_of
from exprlab.rhythm import CombinedRhythms


def _sections_methods(result: CombinedRhythms) -> str:
    return (
        f"{len(result.experiments)} experiments were tested separately. Genes were ranked by the "
        "mean of their scores, each divided by its experiment's mean score. P-values were combined "
        "by Fisher's method and corrected by the "
        f"{CORRECTION_NAMES[result.provenance.parameters['fdr']]} method."
    )


def paragraphs(result: CombinedRhythms) -> list[str]:
    return [
        _sections_methods(result),
        *(
            " ".join([f"{name}:", *paragraphs_of(part)])
            for name, part in result.experiments.items()
        ),
    ]
