"""The methods of rhythms in several experiments."""

from itertools import chain, zip_longest

from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import CORRECTIONS, led_by, quoted
from exprlab.rhythm.combination import CombinedRhythms
from exprlab.rhythm.result import Q_LIMIT


def write(result: CombinedRhythms, draft: Draft) -> None:
    own = {name: Draft.of(each).finished() for name, each in result.experiments.items()}
    for paragraphs in own.values():
        del paragraphs[0][0]  # The software has been named.
    draft.paragraphs[0].append(
        f"The experiments {quoted(*own)} were first analysed separately, and alike unless one is "
        "named."
    )
    for place, parts in enumerate(zip_longest(*own.values(), fillvalue=[])):
        sentences = []
        for sentence in dict.fromkeys(filter(None, chain(*zip_longest(*parts)))):
            users = [name for name, part in zip(own, parts, strict=True) if sentence in part]
            shared = len(users) == len(own)
            sentences.append(sentence if shared else led_by(f"In {quoted(*users)}", sentence))
        if place:
            draft.add(*sentences)
        else:
            draft.paragraphs[0] += sentences
    draft.add(
        "Genes were then matched across the experiments and ranked by the mean of their rhythm "
        "scores, each divided by its experiment’s mean score.",
        "Their p-values were combined by Fisher’s method and adjusted by "
        f"{CORRECTIONS[result.provenance.parameters['fdr']]}; q < {Q_LIMIT} was taken to show a "
        "rhythm in at least one experiment.",
    )
