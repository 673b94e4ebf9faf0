"""The methods of network inference."""

from exprlab.network.inference.coexpression import DAMPED_DIRECTIONS
from exprlab.network.inference.controls import THRESHOLD_SHIFT
from exprlab.network.inference.result import CREDIBLE, InferredNetwork
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import BINARIZATIONS, class_name
from exprlab.report.methods.wording import counted, listed, modelled, named, quoted


def write(result: InferredNetwork, draft: Draft) -> None:
    n_states = result.states.shape[1]
    source = f"{counted(n_states, 'sample')} without times"
    if result.n_transitions:
        source = f"{counted(result.n_transitions, 'transition')} between consecutive times"
    draft.add(
        f"A regulatory network of {_nodes(result)} was inferred from {source}.",
        *_knowledge(result),
        *(_ranking(result) if result.method == "bayes" else []),
        *(_rules(result) if result.n_transitions else []),
        *_chance(result),
    )
    draft.describe(result.probabilistic)


def _nodes(result: InferredNetwork) -> str:
    genes, found = counted(len(result.genes), "gene"), modelled(result)
    if "activities" in found:
        return f"the activities of {len(result.genes)} active regulators with distinct targets"
    if "rhythmic genes" in found:
        return f"{genes}, the best rhythmic ones in each part of the cycle,"
    return genes


def _knowledge(result: InferredNetwork) -> list[str]:
    options, sentences = result.provenance.parameters, []
    if result.n_transitions and result.data is not None:
        if result.states.shape[1] < len(result.data.samples):
            how = "mean" if options["binarize"] else "majority"
            sentences.append(f"Replicates of a time were combined by their {how}.")
        if series := named(result, "series", "subject"):
            sentences.append(f"Time courses were told apart by {quoted(*series)}.")
    if "forced genes" in modelled(result):
        sentences.append(
            "Knocked-out and over-expressed genes were held at their lowest and highest level."
        )
    if options["weights"]:
        sentences.append(f"Samples were weighted by {quoted(options['weights'])}.")
    if options["regulators"]:
        sentences.append(
            f"Regulators were limited to {counted(len(options['regulators']), 'listed gene')}."
        )
    if known := [
        f"{len(options[kind]):,} {kind}" for kind in ("required", "forbidden") if options[kind]
    ]:
        sentences.append(f"Some edges were fixed beforehand ({listed(known)}).")
    if options["prior"]:
        origin = (
            "came from the evidence for binding"
            if "activities" in modelled(result)
            else "were supplied"
        )
        sentences.append(f"Prior probabilities of {counted(options['prior'], 'edge')} {origin}.")
    return sentences


def _ranking(result: InferredNetwork) -> list[str]:
    options, timed = result.provenance.parameters, bool(result.n_transitions)
    removed = [quoted(name) for name in named(result, "batch")] * (not timed)
    removed += ["the logarithm of the library size"] * ("depth" in modelled(result))
    sentences = [
        f"The effects of {listed(removed)} were first regressed out of each gene."
        if removed
        else "",
        f"Co-expression was measured by correlation, after damping up to {DAMPED_DIRECTIONS} "
        "leading principal components, and each squared correlation was standardized among those "
        "of its regulator and of its target, as in CLR (Faith et al. 2007).",
    ]
    if timed:
        sentences += [
            "Evidence across time steps came from Bayesian averaging over sets of up to "
            f"{counted(min(options['max_inputs'], 2), 'regulator')} beside each target’s previous "
            "value: it was the geometric mean of an edge’s probabilities under a linear model "
            f"with a g-prior (Zellner 1986) and under BDeu scores of {options['binarizations']} "
            "random binarizations, weighted towards regulators with other targets.",
            "Each edge was given the larger of its two probabilities, weighted by which kind of "
            "evidence explained its target better (co-expression for "
            f"{result.same_time_share or 0:.0%} of the genes).",
        ]
    return [*sentences, f"Edges with a probability of at least {CREDIBLE} were taken as credible."]


def _rules(result: InferredNetwork) -> list[str]:
    options = result.provenance.parameters
    kind = options["function_class"]
    among = "each gene’s credible regulators" if result.method == "bayes" else "all candidates"
    if result.method != "bayes" and not result.exact:
        among = f"{options['candidates']} screened candidates for each gene"
    return [
        f"Each gene was binarized at {BINARIZATIONS[options['binarize']]}."
        if options["binarize"]
        else "",
        f"Boolean rules{'' if kind == 'all' else f' ({class_name(kind)})'} with up to "
        f"{counted(options['max_inputs'], 'input')} were found among {among} by the Best-Fit "
        "search (Lähdesmäki et al. 2003), and the number of inputs was chosen by minimum "
        "description length.",
        "To measure their stability, the search was repeated with thresholds moved at random by "
        f"up to {THRESHOLD_SHIFT:.0%} of each gene’s range."
        if options["binarize"]
        else "",
    ]


def _chance(result: InferredNetwork) -> list[str]:
    tests = {"predicted each other": result.chance, "varied together": result.same_time_chance}
    return [
        f"The evidence that genes {claim} was compared with that in "
        f"{counted(len(chance.surrogates), 'surrogate')}, made by {chance.description} (p = "
        f"{chance.p_value:.2g})."
        for claim, chance in tests.items()
        if chance is not None
    ]
