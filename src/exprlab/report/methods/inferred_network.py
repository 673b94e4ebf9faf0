"""The methods of inferred network."""

from exprlab.network.inference.coexpression import DAMPED_DIRECTIONS
from exprlab.network.inference.controls import THRESHOLD_SHIFT
from exprlab.network.inference.result import CREDIBLE, InferredNetwork
from exprlab.report.methods.kinds import paragraphs_of


def _methods(result: InferredNetwork) -> str:
    options = result.provenance.parameters
    text = _rule_methods(result) if result.n_transitions else ""
    if result.method == "bayes":
        text += (
            "Co-expression was measured by correlations after damping up to "
            f"{DAMPED_DIRECTIONS} principal components, and each squared correlation was "
            "standardized among those of its regulator and of its target, as in CLR. "
        )
    if result.same_time_share is not None:
        text += (
            "Each edge got the larger of its probabilities across steps and at the same time, "
            "weighted by which explained its target better (the same time for "
            f"{result.same_time_share:.0%} of the genes). Exported rules use only edges with a "
            f"probability of {CREDIBLE} or more. "
        )
    if options["prior"]:
        text += f"Prior probabilities were given for {options['prior']:,} edges. "
    tests = {"predict each other": result.chance, "vary together": result.same_time_chance}
    for claim, chance in tests.items():
        if chance is not None:
            text += (
                f"The evidence that genes {claim} was compared with that in "
                f"{len(chance.surrogates):,} surrogates, made by {chance.description} "
                f"(p = {chance.p_value:.2g}). "
            )
    return text.strip()


def _rule_methods(result: InferredNetwork) -> str:
    options = result.provenance.parameters
    text = (
        f"A Boolean network of {len(result.genes):,} genes was inferred from "
        f"{result.n_transitions:,} transitions between consecutive times. "
    )
    if options["binarize"]:
        text += f"Each gene was binarized by the {options['binarize']} rule. "
    kind = (
        "" if options["function_class"] == "all" else f" of the class {options['function_class']}"
    )
    text += (
        f"Rules{kind} with up to {options['max_inputs']} regulators were found by "
        f"{'an exact' if result.exact else 'a screened'} Best-Fit search (Lähdesmäki, Shmulevich "
        "and Yli-Harja, 2003), and the number of regulators was chosen by minimum description "
        "length. "
    )
    if result.method == "bayes":
        text += (
            "Edges were ranked by Bayesian averaging over sets of up to "
            f"{min(options['max_inputs'], 2)} regulators beside each target's previous value, as "
            "the geometric mean of their probabilities under a linear model (Zellner's g prior) "
            f"and under BDeu scores of {options['binarizations']} random binarizations, weighted "
            "towards regulators with other targets. "
        )
    if options["binarize"]:
        text += (
            "The search for rules was repeated with thresholds moved at random by up to "
            f"{THRESHOLD_SHIFT:.0%} of each gene's range. "
        )
    return text


def paragraphs(result: InferredNetwork) -> list[str]:
    return [_methods(result), *paragraphs_of(result.probabilistic)]
