"""Infer a regulatory network from time courses, or from samples without times."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.convert import ExpressionLike
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Float32s, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab.network.inference import controls, tables
from exprlab.network.inference.bestfit.functions import allowed_tables
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.bestfit.search import (
    EXACT_SECONDS,
    Plan,
    Problem,
    Tier,
    plan_search,
    signed_weights,
    solve,
)
from exprlab.network.inference.binarization import thresholds
from exprlab.network.inference.courses import MAX_GENES, Courses, check_gene_count, courses_of
from exprlab.network.inference.knowledge import (
    Constraints,
    constraints_of,
    edge_pairs,
    prior_log_odds,
)
from exprlab.network.inference.options import Binarization, Edges, InferenceMethod, InferOptions
from exprlab.network.inference.ranking import Ranking, rank_edges
from exprlab.network.inference.result import CREDIBLE, InferredNetwork
from exprlab.network.inference.transitions import Transitions, examples_of
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import Rule
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab.network.probabilistic.learning import LearnedNetwork

MAX_TRANSITIONS = 50_000
SHORTLIST = 12
"""The best-ranked regulators among which a rule is sought: more than any rule has inputs."""


@documented_by(InferOptions)
def infer(
    data: ExpressionLike,
    *,
    method: InferenceMethod | None = None,
    max_inputs: int = 3,
    genes: Sequence[str] | None = None,
    binarize: Binarization = "two-means",
    regulators: Sequence[str] | None = None,
    required: Edges = (),
    forbidden: Edges = (),
    prior: pd.DataFrame | None = None,
    weights: str | None = None,
    function_class: str = "all",
    max_error: float | None = None,
    max_ties: int | None = None,
    candidates: int | None = None,
    surrogates: int | None = None,
    shared_noise: bool = False,
    probabilistic: bool = False,
    between: Between | None = None,
    seed: int = 0,
) -> InferredNetwork:
    """Rank regulatory edges, find Boolean rules, and compare the fit with chance.

    Edges are ranked by evidence across time steps and at the same time. Samples without times give
    only the second kind, and no rules. For a whole genome, list the factors as ``regulators``.

    Each step from one time to the next is taken as one update of the network, and replicates are
    averaged. Rules come from the Best-Fit search (Lähdesmäki, Shmulevich and Yli-Harja, 2003): the
    regulators whose best function gets the fewest transitions wrong. An edge means that one gene
    predicts another, which an indirect effect or a common cause does too. The sample sheet's
    columns ``knockout`` and ``overexpressed`` are used if present.
    R equivalent: BoolNet's ``binarizeTimeSeries`` and ``reconstructNetwork(method="bestfit")``.

    Parameters
    ----------
    data
        Time courses or other samples, on any scale or as 0 and 1.

    Examples
    --------
    >>> from exprlab.simulate import network_data
    >>> result = infer(network_data(n_genes=6, boolean=True).data)
    >>> result.chance.beaten, result.network.genes[:3]
    (True, ('G1', 'G2', 'G3'))
    """
    required, forbidden = edge_pairs(required), edge_pairs(forbidden)
    options = InferOptions.of(locals())
    ready, courses = courses_of(data, options, for_ranking=True)
    by_rules = courses.boolean and courses.timed and prior is None
    options = replace(options, method=method or ("best-fit" if by_rules else "bayes"))
    _check(courses, options)
    constraints, warnings = constraints_of(courses, options)
    odds, unmatched = prior_log_odds(courses, constraints, prior)
    courses = replace(courses, provenance=courses.provenance.add(warnings=warnings + unmatched))
    result = (_with_rules if courses.timed else _edges_alone)(courses, constraints, odds, options)
    result = _against_chance(result, courses, constraints, odds, options)

    chance = result.chance or result.same_time_chance
    settled = ("binarize", "binarizations", "max_ties", "candidates")
    resolved = {name: result.provenance.parameters.get(name) for name in settled}
    resolved |= {x: getattr(options, x) for x in ("genes", "regulators", "required", "forbidden")}
    resolved["prior"] = None if prior is None else len(prior)
    resolved["surrogates"] = len(chance.surrogates) if chance else 0
    edges, named = result.edges, courses.gene_index.with_symbols
    for end in ("regulator", "target"):
        edges = named(edges, end).rename(columns={"symbol": f"{end}_symbol"})
    return replace(
        result,
        provenance=result.provenance.with_options(options, **resolved, seed=seed),
        data=ready.data,
        normalization=ready.normalization,
        edges=edges,
        rules=named(result.rules, "target"),
        genes=named(result.genes),
        functions=None if result.functions is None else named(result.functions, "target"),
    )


def _check(courses: Courses, options: InferOptions) -> None:
    if not courses.usable.any():
        raise InputError(
            f"No gene varies over time and has enough values ({courses.symbols(~courses.usable)}). "
            "Choose other genes or samples."
        )
    if len(courses.starts) > MAX_TRANSITIONS:
        raise InputError(
            f"Up to {MAX_TRANSITIONS:,} transitions are supported, not {len(courses.starts):,}. "
            f"Choose some series with {flag('where')}."
        )
    if courses.boolean and options.binarize != "two-means":
        raise InputError(
            f"The values are already 0 and 1, so {flag('binarize')} has no use. Leave it out."
        )
    best_fit = options.method == "best-fit"
    of_rules = options.changed("probabilistic", "max_error", "function_class")
    if not courses.timed and (best_fit or of_rules):
        asked = flag("method", "best-fit") if best_fit else flag(of_rules[0])
        raise InputError(
            f"{asked} is about rules, which need time courses, and these samples have no times. "
            f"Give a sample sheet with a 'time' column, using {flag('samples')}, or leave it out."
        )
    if best_fit or options.changed("probabilistic", "max_error"):
        check_gene_count(len(courses.genes))


def _edges_alone(
    courses: Courses, constraints: Constraints, odds: Float32s, options: InferOptions
) -> InferredNetwork:
    """Rank the edges of samples without times. Each gene's rule is to stay as it is."""
    ranking = _rank(courses, constraints, odds, options)
    network = BooleanNetwork(
        courses.genes, tuple(map(Rule.copy_of, courses.genes)), courses.provenance
    )
    axes = constraints.active, constraints.regulators
    edges, left_out = tables.edge_table(network, _edge_columns(ranking), axes, None)
    return InferredNetwork(
        provenance=courses.provenance.add(warnings=left_out),
        method="bayes",
        edges=edges,
        rules=pd.DataFrame(columns=tables.RULE_COLUMNS),
        genes=pd.DataFrame({"gene": courses.genes, "status": courses.status}),
        network=network,
        states=tables.state_table(courses, thresholds(courses.values, options.binarize)),
    )


def _with_rules(
    courses: Courses, constraints: Constraints, odds: Float32s, options: InferOptions
) -> InferredNetwork:
    bayes = options.method == "bayes"
    measured = examples_of(courses, prefer_complete=not bayes)
    cuts = thresholds(courses.values, options.binarize)
    examples = measured.binarized(cuts)
    problem = _problem(examples, constraints, options)
    plan = _plan(problem, options)
    functions, cut_short = _list_functions(examples, problem, plan, options)
    learned = _learn(courses, examples, problem) if options.probabilistic else None
    ranking = _rank(courses, constraints, odds, options) if bayes else None

    if ranking is not None and plan.candidates is not None:
        found = constraints.shortlists(ranking.score, plan.candidates).solve(problem)
    else:
        found = solve(problem, plan)
    optima, credible = [tiers[-1] for tiers in found], None
    if ranking is None:
        chosen = controls.chosen_tiers(problem, found)
        network = tables.build_network(examples, chosen, None, options.function_class)
        score, sign = tables.rank_by_ties(problem, optima, chosen, network)
        columns: dict[str, NDArray[Any]] = {"score": score, "sign": sign}
        axes = np.arange(len(score)), np.arange(len(score))
    else:
        merit = ranking.score * (ranking.probability >= CREDIBLE)
        credible = constraints.shortlists(merit, plan.candidates or SHORTLIST)
        chosen = [credible.shortest(problem, *each) for each in enumerate(credible.solve(problem))]
        support = partial(_support, ranking, constraints)
        network = tables.build_network(examples, chosen, support, options.function_class)
        columns, axes = _edge_columns(ranking), (constraints.active, constraints.regulators)
    stability = None
    if not courses.boolean:
        own, seed = tables.network_edges(network), (options.seed, 1)
        stability = controls.threshold_stability(
            courses, measured, problem, cuts, own, credible, seed
        )
    edges, left_out = tables.edge_table(network, columns, axes, stability)

    resolved = {
        "binarize": None if courses.boolean else options.binarize,
        "binarizations": ranking and ranking.n_draws,
        "max_ties": problem.max_ties,
        "candidates": plan.candidates,
    }
    record = _noted((learned or examples).provenance, courses, cuts, plan, ranking, optima)
    return InferredNetwork(
        provenance=record.add(warnings=cut_short + left_out, parameters=resolved),
        method="bayes" if bayes else "best-fit",
        edges=edges,
        rules=tables.rule_table(examples, optima, options.function_class),
        genes=tables.gene_table(courses, examples, cuts, network, optima, chosen),
        network=network,
        states=tables.state_table(courses, cuts),
        functions=functions,
        probabilistic=learned,
        exact=plan.candidates is None,
        n_transitions=int(examples.weights.any(axis=0).sum()),
        log10_networks=sum(math.log10(min(tier.n_functions, 1e308)) for tier in optima),
        same_time_share=None if ranking is None else ranking.same_time_share,
    )


def _against_chance(
    result: InferredNetwork,
    courses: Courses,
    constraints: Constraints,
    odds: Float32s,
    options: InferOptions,
) -> InferredNetwork:
    """Test each kind of evidence on its own, so that co-expression cannot vouch for the rules."""
    if options.surrogates == 0:
        return result
    rows, count, seed = constraints.active, options.surrogates, (options.seed, 2)
    active = replace(courses.take(rows), shared_noise=options.shared_noise and courses.timed)
    places = constraints.places
    chance = same_time = None
    if options.method == "best-fit":
        examples = examples_of(active).binarized(thresholds(active.values, options.binarize))
        fewer = replace(
            constraints,
            regulators=places,
            matrix=constraints.matrix[rows],
            own=constraints.own[rows],
        )
        problem = _problem(examples, fewer, options)
        chance = controls.rules_against_chance(
            active, problem, options.binarize, count=count, seed=seed
        )
    elif courses.timed:
        chance = controls.steps_against_chance(active, places, odds, count=count, seed=seed)
    if not courses.timed or result.n_same_time:
        same_time = controls.same_time_against_chance(
            active, places, odds, count=count, seed=(options.seed, 3)
        )
    return replace(result, chance=chance, same_time_chance=same_time)


def _problem(examples: Transitions, constraints: Constraints, options: InferOptions) -> Problem:
    n = len(examples.genes)
    top = min(options.max_inputs, n)
    members = allowed_tables(options.function_class, top)
    share = max(tables.LISTED_ROWS // n, 1)
    max_ties = min(options.max_ties or share, 20 * share)
    # Larger tables are searched by shortlists, which bring their own constraints.
    square = constraints.square() if n <= MAX_GENES else np.empty((n, 0), np.int8)
    return Problem(examples.before, signed_weights(examples), square, top, members, max_ties)


def _plan(problem: Problem, options: InferOptions) -> Plan:
    """Search among all genes if that can be afforded, and else among the best-ranked."""
    plan = plan_search(problem, budget=EXACT_SECONDS, candidates=options.candidates)
    whole = plan.candidates is None and len(problem.inputs) <= MAX_GENES
    if whole or options.method == "best-fit":
        return plan
    return replace(plan, exact_inputs=0, candidates=options.candidates or SHORTLIST)


def _learn(courses: Courses, examples: Transitions, problem: Problem) -> "LearnedNetwork":
    from exprlab.network.probabilistic.learning import learn_from_examples

    allowed, required = problem.constraints != FORBIDDEN, problem.constraints == REQUIRED
    return learn_from_examples(
        examples, courses, max_inputs=problem.max_inputs, allowed=allowed, required=required
    )


def _list_functions(
    examples: Transitions, problem: Problem, plan: Plan, options: InferOptions
) -> tuple[pd.DataFrame | None, list[str]]:
    if options.max_error is None:
        return None, []
    if plan.candidates is not None:
        raise InputError(
            f"{flag('max_error')} needs an exact search. Lower {flag('max_inputs')}, choose fewer "
            f"{flag('genes')}, or set {flag('candidates')} to the number of genes."
        )
    listing = replace(problem, max_error=options.max_error)
    functions, complete = tables.function_table(examples, listing, options.function_class)
    warning = (
        f"The list of functions is partial. Lower {flag('max_error')}, or raise {flag('max_ties')}."
    )
    return functions, [] if complete else [warning]


def _rank(
    courses: Courses, constraints: Constraints, odds: Float32s, options: InferOptions
) -> Ranking:
    """Rank the edges of the active genes, and put the required ones first."""
    active, seed = constraints.active, (options.seed, 0)
    top = min(options.max_inputs, len(active))
    ranking = rank_edges(courses.take(active), constraints.places, odds, max_inputs=top, seed=seed)
    known = constraints.matrix[active] == REQUIRED
    ranking.probability[known], ranking.score[known] = 1, ranking.score.max(initial=1)
    ranking.lag[known] = courses.timed
    return ranking


def _support(ranking: Ranking, constraints: Constraints, target: int, sets: Ints) -> Floats:
    """Return the score of each gene of these sets as a regulator, and 1 for the target itself."""
    scores = np.zeros(len(constraints.own))
    scores[constraints.regulators] = ranking.score[constraints.active.searchsorted(target)]
    scores[target] = 1
    return scores[sets]


def _edge_columns(ranking: Ranking) -> dict[str, NDArray[Any]]:
    return {name: getattr(ranking, name) for name in ("score", "sign", "probability", "lag")}


def _noted(
    record: Provenance,
    courses: Courses,
    cuts: Floats,
    plan: Plan,
    ranking: Ranking | None,
    optima: Sequence[Tier],
) -> Provenance:
    """Record where the answer is less than complete."""
    steps, warnings = [], []
    if plan.candidates is not None and ranking is not None:
        warnings.append(
            f"Rules were sought among each gene's {plan.candidates} best-ranked regulators, so "
            f"better ones may exist. See {flag('candidates')}."
        )
    elif plan.candidates is not None:
        warnings.append(
            f"Rules with more than {plan.exact_inputs} inputs were sought among {plan.candidates} "
            f"screened candidates per gene, so better ones may exist. See {flag('candidates')}."
        )
    if ranking is not None and 0 < ranking.n_leaders < ranking.score.shape[1] - 2:
        steps.append(
            f"Edges were ranked over all single regulators, and over the pairs that include one of "
            f"each gene's {ranking.n_leaders} best."
        )
    if cut := courses.symbols(np.array([tier.n_sets > len(tier.sets) for tier in optima])):
        warnings.append(f"Only the first tied sets are listed for: {cut}. See {flag('max_ties')}.")
    if unsplit := courses.symbols(np.isnan(cuts) & courses.usable):
        warnings.append(f"These genes have no threshold, and count as off: {unsplit}.")
    return record.add(steps=steps, warnings=warnings)
