"""Learn a probabilistic network from time courses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb, log
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, betaln

from exprlab._data.convert import ExpressionLike
from exprlab._data.result import Result
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.network.inference.binarization import thresholds
from exprlab.network.inference.courses import Courses, courses_of
from exprlab.network.inference.options import Binarization, LearnOptions
from exprlab.network.inference.transitions import Transitions, examples_of
from exprlab.network.probabilistic.from_dbn import threshold_predictors
from exprlab.network.probabilistic.influence import influences
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.normalize.options import Between

PRIOR_COUNT = 0.5
"""Jeffreys' prior: this much of an example of each outcome is added to every row."""

_CELLS_PER_SIZE = 4e8
"""Trades time for how many regulator sets of one size are extended. The value is a convention."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedNetwork(Result):
    """A probabilistic network that was learnt from time courses.

    Attributes
    ----------
    network
        The independent network whose rules reproduce the probabilities.
    probabilities
        A row per ``target`` and ``state`` of its ``regulators``: the weights ``n_off`` and
        ``n_on`` of what followed, and the ``probability`` of on with its 95% interval.
    """

    command = "network infer"

    network: ProbabilisticNetwork
    probabilities: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "probabilities": self.probabilities,
            "predictors": self.network.rule_table(),
            "influence": influences(self.network),
        }

    def summary(self) -> dict[str, Any]:
        rows = self.probabilities
        return {
            "n_genes": len(self.network.genes),
            "n_edges": sum(map(len, self.network.parents)),
            "n_probabilities": len(rows),
            "n_uncertain": int((rows["upper"] - rows["lower"] > 0.3).sum()),
        }

    def own_findings(self) -> list[str]:
        figures = self.summary()
        return [
            f"The probabilistic network has {figures['n_edges']:,} edges among "
            f"{figures['n_genes']:,} genes.",
            f"{figures['n_uncertain']:,} of its {figures['n_probabilities']:,} conditional "
            "probabilities rest on few transitions: their 95% interval is wider than 0.3.",
        ]


@documented_by(LearnOptions)
def learn_pbn(
    data: ExpressionLike,
    *,
    max_inputs: int = 3,
    genes: Sequence[str] | None = None,
    binarize: Binarization = "two-means",
    weights: str | None = None,
    between: Between | None = None,
) -> LearnedNetwork:
    """Learn each gene's regulators, and its chance of being on for each of their states.

    Regulators are chosen by their Bayesian score, which admits one only if it earns its place.
    All sets are scored where that is quick; otherwise the best sets of each size are extended.
    The data decide the probabilities, but not how they divide into rules.

    Parameters
    ----------
    data
        One or more time courses.

    Examples
    --------
    >>> blinking = pd.DataFrame([[0, 1] * 10], index=["A"])
    >>> learn_pbn(blinking).network.rule_table()["rule"][0]
    'NOT A'
    """
    options = LearnOptions.of(locals())
    ready, courses = courses_of(data, options)
    examples = examples_of(courses).binarized(thresholds(courses.values, binarize))
    learnt = learn_from_examples(examples, courses, max_inputs=max_inputs)
    record = learnt.provenance.with_options(options)
    return replace(learnt, provenance=record, data=ready.data, normalization=ready.normalization)


def learn_from_examples(
    examples: Transitions,
    courses: Courses,
    *,
    max_inputs: int,
    allowed: Bools | None = None,
    required: Bools | None = None,
) -> LearnedNetwork:
    """Learn from binarized transitions. Constraints are masks of targets × regulators.

    Probabilities rest on observed regulators alone: filled gaps would blur them.
    """
    shape = (len(examples.genes),) * 2
    allowed = np.broadcast_to(examples.usable, shape) & (True if allowed is None else allowed)
    required = np.zeros(shape, dtype=bool) if required is None else required
    shared = (examples, allowed & ~required, required, max_inputs)
    chosen = run_tasks(_regulators, range(shape[0]), shared=shared, label="Learning probabilities")
    gaps = np.isnan(courses.values[:, courses.starts])
    predictors, parts = [], []
    for target, (regulators, _) in enumerate(chosen):
        names = [examples.genes[regulator] for regulator in regulators]
        weights = np.where(gaps[regulators].any(axis=0), 0, examples.weights[target])
        observed = replace(examples, weights=np.broadcast_to(weights, gaps.shape))
        counts = observed.row_counts(target, regulators)
        parts.append(_estimates(examples.genes[target], names, *counts))
        predictors.append(threshold_predictors(names, parts[-1]["probability"].to_numpy()))
    screened = "Not every set of regulators could be scored: the best of each size were extended."
    record = examples.provenance.add(
        steps=[] if all(complete for _, complete in chosen) else [screened],
        parameters={"probabilistic": True, "max_inputs": max_inputs},
    )
    return LearnedNetwork(
        provenance=record,
        network=ProbabilisticNetwork(examples.genes, tuple(predictors), provenance=record),
        probabilities=courses.gene_index.with_symbols(
            pd.concat(parts, ignore_index=True), "target"
        ),
    )


def _regulators(
    examples: Transitions, allowed: Bools, required: Bools, max_inputs: int, target: int
) -> tuple[Ints, bool]:
    """Return the set with the highest posterior, and whether all sets were scored."""
    # Alphabetical order settles ties whatever the order of the table.
    by_name = np.argsort(examples.genes)
    candidates, forced = by_name[allowed[target, by_name]], np.flatnonzero(required[target])
    n_genes, n_examples = examples.before.shape
    width = max(int(_CELLS_PER_SIZE / (n_genes * n_examples * max(len(candidates), 1))), 2)
    sets = np.empty((1, 0), dtype=np.int64)
    best, best_score, complete = forced, -np.inf, True
    for size in range(min(max(max_inputs - len(forced), 0), len(candidates)) + 1):
        if size:
            complete &= len(sets) <= width
            sets = _extended(sets[:width], len(candidates))
        members = np.hstack([np.broadcast_to(forced, (len(sets), len(forced))), candidates[sets]])
        # Every size is equally likely beforehand, and so is every set of one size.
        scores = _scores(examples, target, members).round(9) - log(comb(len(candidates), size))
        order = np.argsort(-scores, kind="stable")
        if scores[order[0]] > best_score:
            best, best_score = members[order[0]], scores[order[0]]
        sets = sets[order]
    return np.sort(best), complete


def _extended(sets: Ints, n_candidates: int) -> Ints:
    added = np.tile(np.arange(n_candidates), len(sets))
    grown = np.sort(np.column_stack([np.repeat(sets, n_candidates, axis=0), added]), axis=1)
    grown = grown[(np.diff(grown, axis=1) > 0).all(axis=1)]
    grown = grown[np.lexsort(grown.T[::-1])]
    return grown[np.diff(grown, axis=0, prepend=-1).any(axis=1)]


def _scores(examples: Transitions, target: int, sets: Ints) -> Floats:
    """Return the log marginal likelihood of each set."""
    scores = np.empty(len(sets))
    for part in blocks(len(sets), (1 << 17) // examples.before.shape[1]):
        n0, n1 = examples.row_counts(target, sets[part])
        terms = betaln(n0 + PRIOR_COUNT, n1 + PRIOR_COUNT) - betaln(PRIOR_COUNT, PRIOR_COUNT)
        scores[part] = terms.sum(axis=1)
    return scores


def _estimates(target: str, names: list[str], n0: Floats, n1: Floats) -> pd.DataFrame:
    on, off = n1 + PRIOR_COUNT, n0 + PRIOR_COUNT
    states = [
        ", ".join(f"{name}={row >> (len(names) - 1 - i) & 1}" for i, name in enumerate(names))
        for row in range(len(n0))
    ]
    return pd.DataFrame(
        {
            "target": target,
            "regulators": ",".join(names),
            "state": states,
            "n_off": n0,
            "n_on": n1,
            "probability": on / (on + off),
            "lower": np.where(n1 > 0, betaincinv(on, off, 0.025), 0),
            "upper": np.where(n0 > 0, betaincinv(on, off, 0.975), 1),
        }
    )
