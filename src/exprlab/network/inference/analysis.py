"""Infer a regulatory network from time courses."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.convert import ExpressionLike
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab.network.inference import tables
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
from exprlab.network.inference.controls import (
    chosen_tiers,
    compare_with_chance,
    threshold_stability,
)
from exprlab.network.inference.courses import Courses, courses_of
from exprlab.network.inference.knowledge import constraint_matrix, edge_pairs, prior_log_odds
from exprlab.network.inference.options import Binarization, Edges, InferenceMethod, InferOptions
from exprlab.network.inference.ranking import Ranking, rank_edges
from exprlab.network.inference.result import InferredNetwork
from exprlab.network.inference.transitions import Transitions, examples_of
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab.network.probabilistic.learning import LearnedNetwork

MAX_TRANSITIONS = 50_000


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
    probabilistic: bool = False,
    between: Between | None = None,
    seed: int = 0,
) -> InferredNetwork:
    """Rank regulatory edges, find Boolean rules, and compare the fit with chance.

    Each step from one time to the next is taken as one update of the network, and replicates are
    averaged. Rules come from the Best-Fit search (Lähdesmäki, Shmulevich and Yli-Harja, 2003): the
    regulators whose best function gets the fewest transitions wrong. An edge means that one gene
    predicts another, which an indirect effect or a common cause does too. The sample sheet's
    columns ``knockout`` and ``overexpressed`` are used if present.
    R equivalent: BoolNet's ``binarizeTimeSeries`` and ``reconstructNetwork(method="bestfit")``.

    Parameters
    ----------
    data
        Time courses, on any scale or as 0 and 1.

    Examples
    --------
    >>> from exprlab.simulate import network_data
    >>> result = infer(network_data(n_genes=6, boolean=True).data)
    >>> result.chance.beaten, result.network.genes[:3]
    (True, ('G1', 'G2', 'G3'))
    """
    required, forbidden = edge_pairs(required), edge_pairs(forbidden)
    options = InferOptions.of(locals())
    ready, courses = courses_of(data, options)
    _check_size(courses)
    if courses.boolean and binarize != "two-means":
        raise InputError(
            f"The values are already 0 and 1, so {flag('binarize')} has no use. Leave it out."
        )
    default: InferenceMethod = "best-fit" if courses.boolean and prior is None else "bayes"
    result = _infer(courses, replace(options, method=method or default))
    return replace(result, data=ready.data, normalization=ready.normalization)


def _infer(courses: Courses, options: InferOptions) -> InferredNetwork:
    bayes, seed = options.method == "bayes", options.seed
    measured = examples_of(courses, prefer_complete=not bayes)
    cuts = thresholds(courses.values, options.binarize)
    examples = measured.binarized(cuts)
    problem, warnings = _problem(courses, examples, options)
    odds, unmatched = prior_log_odds(courses, problem.constraints != FORBIDDEN, options.prior)
    plan = plan_search(problem, budget=EXACT_SECONDS, candidates=options.candidates)
    functions, cut_short = _list_functions(examples, problem, plan, options)
    learned = _learn(courses, examples, problem) if options.probabilistic else None

    found = solve(problem, plan)
    optima, chosen = [tiers[-1] for tiers in found], chosen_tiers(problem, found)
    # Genes that cannot be analysed must not change the others' priors or random draws.
    known = problem.constraints == REQUIRED
    rows = np.flatnonzero(courses.usable | known.any(axis=0) | known.any(axis=1))
    active = courses.take(rows)
    odds = odds[np.ix_(rows, rows)]
    ranking = _rank(active, problem, odds, rows, seed) if bayes else None
    network = tables.build_network(examples, chosen, ranking, options.function_class)
    stability = chance = None
    if not courses.boolean:
        own = tables.network_edges(network)
        stability = threshold_stability(courses, measured, problem, cuts, own, (seed, 1))
    if options.surrogates != 0:
        rule, count = None if bayes else options.binarize, options.surrogates
        inputs, signed = problem.inputs[rows], problem.signed[rows]
        constraints = problem.constraints[np.ix_(rows, rows)]
        fewer = replace(problem, inputs=inputs, signed=signed, constraints=constraints)
        chance = compare_with_chance(
            active, fewer, odds, binarize=rule, count=count, seed=(seed, 2)
        )
    columns = _edge_columns(problem, ranking, optima, chosen, network)
    edges, left_out = tables.edge_table(network, columns, stability)

    record = _noted((learned or examples).provenance, courses, cuts, plan, ranking, optima)
    record = record.add(warnings=warnings + unmatched + cut_short + left_out).with_options(
        options,
        **{
            name: getattr(options, name)
            for name in ("genes", "regulators", "required", "forbidden")
        },
        prior=None if options.prior is None else len(options.prior),
        binarize=None if courses.boolean else options.binarize,
        binarizations=ranking and ranking.n_draws,
        max_ties=problem.max_ties,
        candidates=plan.candidates,
        surrogates=len(chance.surrogates) if chance else 0,
        seed=seed,
    )
    named = courses.gene_index.with_symbols
    for end in ("regulator", "target"):
        edges = named(edges, end).rename(columns={"symbol": f"{end}_symbol"})
    return InferredNetwork(
        provenance=record,
        method="bayes" if bayes else "best-fit",
        edges=edges,
        rules=named(tables.rule_table(examples, optima, options.function_class), "target"),
        genes=named(tables.gene_table(courses, examples, cuts, network, optima, chosen)),
        network=network,
        states=tables.state_table(courses, cuts),
        functions=None if functions is None else named(functions, "target"),
        probabilistic=learned,
        chance=chance,
        exact=plan.candidates is None,
        n_transitions=int(examples.weights.any(axis=0).sum()),
        log10_networks=sum(math.log10(min(tier.n_functions, 1e308)) for tier in optima),
    )


def _problem(
    courses: Courses, examples: Transitions, options: InferOptions
) -> tuple[Problem, list[str]]:
    top = min(options.max_inputs, len(courses.genes))
    constraints, warnings = constraint_matrix(courses, options)
    members = allowed_tables(options.function_class, top)
    share = tables.LISTED_ROWS // len(courses.genes)
    max_ties = min(options.max_ties or share, 20 * share)
    signed = signed_weights(examples)
    return Problem(examples.before, signed, constraints, top, members, max_ties), warnings


def _learn(courses: Courses, examples: Transitions, problem: Problem) -> "LearnedNetwork":
    from exprlab.network.probabilistic.learning import learn_from_examples

    allowed, required = problem.constraints != FORBIDDEN, problem.constraints == REQUIRED
    return learn_from_examples(
        examples, courses, max_inputs=problem.max_inputs, allowed=allowed, required=required
    )


def _check_size(courses: Courses) -> None:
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


def _rank(active: Courses, problem: Problem, odds: Floats, rows: Ints, seed: int) -> Ranking:
    """Rank the edges among the genes at ``rows``. All other edges score 0."""
    among = np.ix_(rows, rows)
    ranking = rank_edges(
        examples_of(active, prefer_complete=False),
        odds,
        max_inputs=min(problem.max_inputs, len(rows)),
        name_ranks=active.name_ranks,
        seed=(seed, 0),
    )
    if len(rows) < len(problem.constraints):
        wide: dict[str, Any] = {}
        for name in ("score", "probability", "sign"):
            wide[name] = np.zeros_like(getattr(ranking, name), shape=problem.constraints.shape)
            wide[name][among] = getattr(ranking, name)
        ranking = replace(ranking, **wide)
    known = problem.constraints == REQUIRED
    ranking.probability[known], ranking.score[known] = 1, max(ranking.score.max(), 1)
    return ranking


def _edge_columns(
    problem: Problem,
    ranking: Ranking | None,
    optima: Sequence[Tier],
    chosen: Sequence[Tier],
    network: BooleanNetwork,
) -> dict[str, NDArray[Any]]:
    if ranking is not None:
        return {"score": ranking.score, "sign": ranking.sign, "probability": ranking.probability}
    score, sign = tables.rank_by_ties(problem, optima, chosen, network)
    return {"score": score, "sign": sign}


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
    if plan.candidates is not None:
        warnings.append(
            f"Rules with more than {plan.exact_inputs} inputs were sought among {plan.candidates} "
            f"screened candidates per gene, so better ones may exist. See {flag('candidates')}."
        )
    if ranking is not None and 0 < ranking.n_leaders < courses.usable.sum() - 2:
        steps.append(
            f"Edges were ranked over all single regulators, and over the pairs that include one of "
            f"each gene's {ranking.n_leaders} best."
        )
    if cut := courses.symbols(np.array([tier.n_sets > len(tier.sets) for tier in optima])):
        warnings.append(f"Only the first tied sets are listed for: {cut}. See {flag('max_ties')}.")
    if unsplit := courses.symbols(np.isnan(cuts) & courses.usable):
        warnings.append(f"These genes have no threshold, and count as off: {unsplit}.")
    return record.add(steps=steps, warnings=warnings)
