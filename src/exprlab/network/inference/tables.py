"""Turn searches and rankings into tables."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab.network.inference.bestfit.functions import best_tables, functions_within, table_texts
from exprlab.network.inference.bestfit.kernel import REQUIRED
from exprlab.network.inference.bestfit.search import Problem, Tier, search
from exprlab.network.inference.courses import Courses
from exprlab.network.inference.transitions import Transitions
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import SIGNS, Rule

MAX_EDGE_ROWS = 1_000_000
LISTED_ROWS = 300_000
"""The tied sets that are listed by default, shared evenly among the genes."""
RULE_COLUMNS = ["target", "regulators", "table", "error"]


def rule_table(examples: Transitions, optima: Sequence[Tier], function_class: str) -> pd.DataFrame:
    """Return a row for each listed set that reaches its target's least error."""
    rows: list[tuple[str, str, str, float]] = []
    for target, (gene, tier) in enumerate(zip(examples.genes, optima, strict=True)):
        error = tier.error if examples.weights[target].any() else np.nan
        tables = best_tables(examples, target, tier.sets, function_class)
        pairs = zip(_set_names(examples, tier.sets), tables, strict=True)
        rows += [(gene, names, table, error) for names, table in pairs]
    return pd.DataFrame(rows, columns=RULE_COLUMNS)


def function_table(
    examples: Transitions, problem: Problem, function_class: str
) -> tuple[pd.DataFrame, bool]:
    """Return every function within the problem's ``max_error``, and whether none is left out."""
    rows: list[tuple[str, str, str, float]] = []
    complete = True
    for target, tiers in enumerate(search(problem)):
        start = len(rows)
        for tier in tiers:
            owners, tables, errors, whole = functions_within(
                examples,
                target,
                tier.sets,
                max_error=problem.max_error or 0,
                required=problem.constraints[target] == REQUIRED,
                function_class=function_class,
                limit=problem.max_ties - (len(rows) - start),
            )
            complete &= whole and tier.n_sets == len(tier.sets)
            listed = _set_names(examples, tier.sets[owners]), table_texts(tables), errors.tolist()
            rows += [(examples.genes[target], *row) for row in zip(*listed, strict=True)]
    return pd.DataFrame(rows, columns=RULE_COLUMNS), complete


def _set_names(examples: Transitions, sets: NDArray[Any]) -> list[str]:
    return [",".join([examples.genes[gene] for gene in row]) for row in sets.tolist()]


def build_network(
    examples: Transitions,
    tiers: Sequence[Tier],
    support: Callable[[int, Ints], Floats] | None,
    function_class: str,
) -> BooleanNetwork:
    """Take one set from each tier: that with most ``support`` of its edges, or else the first.

    Ties, among sets and among ways to fill a table, go by name and not by the order of the rows.
    """
    rules, by_name = [], np.argsort(examples.genes)
    ranks = np.argsort(by_name)
    for target, (gene, tier) in enumerate(zip(examples.genes, tiers, strict=True)):
        places = np.sort(ranks[tier.sets], axis=1)
        sets = by_name[places[np.lexsort(places.T[::-1])] if tier.size else places]
        best = 0
        if support is not None and len(sets) > 1:
            best = int(support(target, sets).sum(axis=1).argmax())
        table = best_tables(examples, target, sets[[best]], function_class)[0]
        rule = Rule.from_table([examples.genes[i] for i in sets[best]], table)
        rules.append(rule if tier.size or examples.weights[target].any() else Rule.copy_of(gene))
    return BooleanNetwork(examples.genes, tuple(rules), examples.provenance)


def network_edges(network: BooleanNetwork) -> tuple[Ints, Ints]:
    """Return the positions of each edge's target and regulator."""
    targets = np.repeat(np.arange(len(network.genes)), [len(row) for row in network.parents])
    return targets, np.array([gene for row in network.parents for gene in row], dtype=np.int64)


def rank_by_ties(
    problem: Problem, optima: Sequence[Tier], chosen: Sequence[Tier], network: BooleanNetwork
) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
    """Score each edge by its share of the tied sets, at the optimum and at the chosen size."""
    pairs = zip(optima, chosen, strict=True)
    score = np.array([(a.usage / a.n_sets + b.usage / b.n_sets) / 2 for a, b in pairs], np.float32)
    weights = np.abs(problem.signed)
    balance = problem.signed.sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
    centred = np.round((problem.signed - balance[:, None] * weights) / weights.max(), 12)
    sign = np.sign(centred.astype(np.float32) @ problem.inputs.T).astype(np.int8)
    effects = [effect for rule in network.rules for effect in rule.signs()]
    sign[network_edges(network)] = [SIGNS[effect] for effect in effects]
    return score, sign


def edge_table(
    network: BooleanNetwork,
    columns: dict[str, NDArray[Any]],
    axes: tuple[Ints, Ints],
    stability: Floats | None,
) -> tuple[pd.DataFrame, list[str]]:
    """List edges with a ``score``, best first, and warn if some had to be left out.

    ``columns`` holds arrays of targets × regulators, and ``axes`` the genes that those are.
    """
    score, n = columns["score"], len(network.genes)
    listed = score > 0
    total = int(listed.sum())
    if total > MAX_EDGE_ROWS:
        listed[:] = False
        listed.flat[np.argpartition(score, -MAX_EDGE_ROWS, axis=None)[-MAX_EDGE_ROWS:]] = True
    own = network_edges(network)
    # A ranking takes each gene's own past for granted, so it has no edges from a gene to itself.
    others = own[0] != own[1]
    listed[axes[0].searchsorted(own[0][others]), axes[1].searchsorted(own[1][others])] = True
    order = np.argsort(-score[listed], kind="stable")
    cells = tuple(axis[order] for axis in np.nonzero(listed))
    targets, regulators = axes[0][cells[0]], axes[1][cells[1]]
    names = pd.array(network.genes, dtype="str")
    table: dict[str, Any] = {"regulator": names.take(regulators), "target": names.take(targets)}
    for name, values in columns.items():
        table[name] = values[cells].astype(float if values.dtype.kind == "f" else int)
    places = pd.Index(own[0] * n + own[1]).get_indexer(targets * n + regulators)
    table["in_network"] = (places >= 0).astype(int)
    table["stability"] = np.nan if stability is None else np.r_[stability, np.nan][places]
    if "lag" in table:
        table["lag"] = table.pop("lag")
    warning = f"Only the best {MAX_EDGE_ROWS:,} of {total:,} edges are listed."
    return pd.DataFrame(table), [warning] if total > MAX_EDGE_ROWS else []


def gene_table(
    courses: Courses,
    examples: Transitions,
    cuts: Floats,
    network: BooleanNetwork,
    optima: Sequence[Tier],
    chosen: Sequence[Tier],
) -> pd.DataFrame:
    """Return each gene's rule with its errors, ties, threshold and status."""
    totals = examples.weights.sum(axis=1)
    status = np.where(courses.usable & np.isnan(cuts), "no threshold", courses.status)
    return network.rule_table().assign(
        examples=totals,
        error=np.where(totals > 0, [tier.error for tier in chosen], np.nan),
        tied_sets=[tier.n_sets for tier in chosen],
        optimal_inputs=[tier.size for tier in optima],
        optimal_error=np.where(totals > 0, [tier.error for tier in optima], np.nan),
        optimal_sets=[tier.n_sets for tier in optima],
        threshold=cuts,
        status=np.where(courses.usable & (totals == 0), "no examples", status),
    )


def state_table(courses: Courses, cuts: Floats) -> pd.DataFrame:
    """Return the binarized states."""
    bits = np.where(np.isnan(courses.values), np.nan, courses.values > cuts[:, None])
    series = np.array(courses.series_names)[courses.series]
    columns = pd.MultiIndex.from_arrays([series, courses.times], names=["series", "time"])
    return pd.DataFrame(bits, pd.Index(courses.genes, name="gene"), columns)
