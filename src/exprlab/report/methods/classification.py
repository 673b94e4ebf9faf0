"""The methods of a classification of rules."""

from exprlab.network.functions.classification import Classification
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import held
from exprlab.report.methods.wording import counted

_ENRICHMENT = (
    "Counts among rules with two or more effective inputs were compared, by one-sided "
    "Poisson-binomial tests without adjustment, with those expected of uniformly random "
    "functions of as many effective inputs, and of those that also had the same bias.",
    "Those expectations were enumerated for up to four inputs, and sampled for more.",
)


def write(result: Classification, draft: Draft) -> None:
    draft.add(
        f"The model’s {counted(len(result.functions), 'rule')} were tested for membership in the "
        "canalizing, nested canalizing and Post classes, through their Walsh–Hadamard and zeta "
        "spectra.",
        held(result),
        *(_ENRICHMENT if len(result.enrichment) else ()),
    )
