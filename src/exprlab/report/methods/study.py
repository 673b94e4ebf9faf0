"""The methods of a whole study."""

from exprlab._data.facts import Selected
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.preparation import selection
from exprlab.report.methods.wording import listed
from exprlab.study.result import Study

_SUBJECTS = {
    "compare": "the comparison of rhythms",
    "rhythm": "the rhythm test",
    "gene_sets": "the gene sets by peak time",
    "timecourse": "the test for change over time",
    "diff": "differential expression",
    "unmix": "deconvolution",
    "cluster": "clustering",
    "markers": "marker selection",
    "motifs": "motif discovery",
    "regulators": "the activities of regulators",
    "network": "the network",
    "attractors": "its attractors",
    "resync": "the correction for asynchrony",
}
"""The stages, each after those whose results it uses."""


def write(result: Study, draft: Draft) -> None:
    reported = result.reported()
    names = [name for name in _SUBJECTS if name in reported]
    restricted: dict[Selected, list[str]] = {}
    for name in names:
        for fact in result.results[name].provenance.facts:
            if isinstance(fact, Selected) and fact not in draft.told:
                restricted.setdefault(fact, []).append(_SUBJECTS[name])
    draft.told.update(restricted)
    for name in names:
        draft.describe(result.results[name])
    draft.paragraphs[0] += [
        f"Only {selection(fact)} were used for {listed(users)}."
        for fact, users in restricted.items()
    ]
    if "corrected" in result.results:
        draft.paragraphs[-1].append(
            "The activities of regulators were also estimated from the corrected profiles, with "
            "each sample’s residual added back, and tested for a cycle at the population’s "
            "period."
        )
