"""The methods of learning a probabilistic network."""

from exprlab.network.probabilistic.learning import LearnedNetwork
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import BINARIZATIONS
from exprlab.report.methods.wording import counted


def write(result: LearnedNetwork, draft: Draft) -> None:
    options, data = result.provenance.parameters, result.data
    binarized = data is not None and data.scale != "boolean"
    draft.add(
        "A probabilistic Boolean network (Shmulevich et al. 2002) of "
        f"{counted(len(result.network.genes), 'gene')} was learned from the transitions between "
        "consecutive times.",
        f"Each gene was binarized at {BINARIZATIONS[options['binarize']]}." if binarized else "",
        f"For each gene, up to {counted(options['max_inputs'], 'regulator')} were chosen by "
        "Bayesian marginal likelihood, with all numbers of regulators equally probable "
        "beforehand.",
        "Conditional probabilities were posterior means under Jeffreys’ prior, and were split "
        "into threshold rules.",
    )
