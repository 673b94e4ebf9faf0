"""BoolNet's files of probabilistic networks: a line of ``gene, rule, probability`` each.

Two things that BoolNet lacks are added. A comment ``# perturbation 0.01 flip`` carries the
perturbation. A first line ``dependent`` says that all genes use their first rule together, or
their second, and so on; it is no comment, so that other programs refuse what they would misread.
"""

import re
from collections import defaultdict

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError
from exprlab.io.networks.bnet import RuleLine, format_lines, parse_lines
from exprlab.network.probabilistic.model import (
    NetworkLike,
    Predictor,
    ProbabilisticNetwork,
    as_probabilistic,
)

_DEPENDENT = re.compile(r'(?im)^[ \t"]*+dependent[ \t\xa0",;\r]*+(?:#.*)?$')
_PERTURBATION = re.compile(
    r'(?im)^[ \t"]*+# *+perturbation[ :=]++([-+]?\d*+[.,]?\d++(?:e[-+]?\d++)?) ++(flip|noise)\b'
)


def parse_pbn(
    text: str, *, source: str = "The model", provenance: Provenance | None = None
) -> ProbabilisticNetwork:
    r"""Read the text of a probabilistic network. A rule without a probability has 1.

    >>> parse_pbn("targets, factors, probabilities\nA, !A, 0.2\nA, A, 0.8").predictors[0][0]
    Predictor(rule=Rule('!A'), probability=0.2)
    """
    text, dependent = _DEPENDENT.subn("", text)
    rules: dict[str, list[Predictor]] = defaultdict(list)
    for row in parse_lines(text, source=source):
        weight = 1.0 if row.probability is None else row.probability
        if not 0 <= weight <= 1:
            raise InputError(
                f"{source}, line {row.line}: the rule of {row.gene} has the probability "
                f"{weight:g}. It must be from 0 to 1, and not negative."
            )
        rules[row.gene].append(Predictor(row.rule, weight))
    try:
        network = ProbabilisticNetwork.from_rules(
            rules, dependent=dependent > 0, provenance=provenance
        )
        if found := _PERTURBATION.search(text):
            rate = float(found[1].replace(",", "."))
            return network.perturbed(rate, "flip" if found[2].lower() == "flip" else "noise")
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error
    return network


def format_pbn(network: NetworkLike) -> str:
    """Return text that exprlab reads and, unless the network is dependent, BoolNet too."""
    model = as_probabilistic(network)
    model.require_two_levels("Writing a file")
    pairs = zip(model.genes, model.predictors, strict=True)
    text = format_lines([RuleLine(gene, *choice) for gene, choices in pairs for choice in choices])
    if model.perturbation:
        text += f"# perturbation {float(model.perturbation)!r} {model.perturbation_model}\n"
    return "dependent\n" * model.dependent + text
