"""The methods of learned network."""

from exprlab.network.probabilistic.learning import LearnedNetwork
from exprlab.report.methods.probabilistic import model_methods


def _sections_methods(result: LearnedNetwork) -> str:
    return (
        f"For each gene, up to {result.provenance.parameters['max_inputs']} regulators were chosen "
        "by their Bayesian marginal likelihood, with all numbers of regulators equally likely "
        "beforehand. Conditional probabilities are posterior means under Jeffreys' prior, and were "
        "split into threshold rules to give a probabilistic Boolean network."
    )


def paragraphs(result: LearnedNetwork) -> list[str]:
    return [_sections_methods(result), model_methods(result.network)]
