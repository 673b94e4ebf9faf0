"""What is read from a fit: tables of genes, sets and substitutes, and whether it beats chance."""

from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats, Ints
from exprlab._selection import Posterior
from exprlab.markers.fitting import Fit

_STRONG_BAYES_FACTOR = 10
"""The conventional bar for strong evidence."""
_SURE_GENE = 0.95
"""A convention: one gene that reaches this probability counts as beyond chance."""

MIN_CORRELATION = 0.6
"""A convention: a lower limit lets less similar genes count as standing in for each other."""
MIN_PROBABILITY = 0.005
"""A convention: rarer genes are in too few draws to tell which others they replace."""
_MAX_OVERLAP = 0.8
"""A convention, as is the correlation. Independent genes overlap by 1, and true twins by 0."""

_LEADING = 300
_SETS_LISTED = 100
_REPEATED = "merged into the first row of this name"


def tabulate(found: Fit, training: Expression, given: Expression) -> dict[str, Any]:
    """Return the tables of `Markers`, by field. The main one has a row for each of ``given``."""
    posterior, names = found.posterior, training.values.index[found.candidates]
    ranked = np.argsort(-posterior.probability, kind="stable")
    leading = ranked[:_LEADING]
    scores = found.model.preprocessing.apply(training.matrix[found.used])
    scores = scores[np.searchsorted(found.used, found.candidates[leading])]
    members = substitute_groups(posterior, leading, np.nan_to_num(scores))
    members.sort(key=lambda group: -posterior.any_of(group))
    groups = pd.DataFrame(
        {
            "group": np.arange(1, len(members) + 1),
            "probability": np.array([posterior.any_of(group) for group in members]),
            "size": np.array([len(group) for group in members], dtype=np.int64),
            "lead": [names[group[0]] for group in members],
            "genes": [", ".join(names[group]) for group in members],
        }
    )
    genes = _gene_table(found, members, groups["probability"].to_numpy()).set_axis(names)
    status = pd.Series(found.status, training.values.index)
    runs = pd.DataFrame(posterior.by_run.T[ranked], names[ranked])
    return {
        "table": _every_row(genes, status, given),
        "runs": runs.rename(columns=lambda run: f"run{run + 1}").reset_index(),
        "sets": _set_table(found, names),
        "groups": groups,
        "profiles": pd.DataFrame(scores, names[leading], training.values.columns),
    }


def _gene_table(found: Fit, members: list[Ints], group_probability: Floats) -> pd.DataFrame:
    posterior, classes = found.posterior, found.model.classes
    probability = posterior.probability
    effects = posterior.coefficients / np.where(probability > 0, probability, np.nan)[:, None]
    headers = [f"effect_{name}" for name in classes] if len(classes) > 2 else ["effect"]
    group = np.zeros(len(probability), dtype=np.int64)
    for number, positions in enumerate(members, start=1):
        group[positions] = number
    return pd.DataFrame(
        {
            "probability": probability,
            "mc_error": posterior.error,
            "renormalized": posterior.renormalized,
            "prior": found.prior,
            **dict(zip(headers, effects.T, strict=True)),
            "group": pd.Series(group, dtype="Int64").mask(group == 0),
            "group_probability": np.append(np.nan, group_probability)[group],
        }
    )


def _every_row(genes: pd.DataFrame, status: pd.Series, given: Expression) -> pd.DataFrame:
    names = given.values.index
    repeated = names.duplicated()
    table = genes.reindex(names).rename_axis("gene").reset_index()
    table.loc[repeated, genes.columns] = np.nan
    table["status"] = np.where(repeated, _REPEATED, status[names])
    return given.gene_index.with_symbols(table).sort_values(
        ["probability", "gene"], ascending=[False, True]
    )


def _set_table(found: Fit, names: pd.Index) -> pd.DataFrame:
    sets, weights = found.posterior.sets
    best = sets.take(np.arange(min(len(sets), _SETS_LISTED)))
    genes = [", ".join(names[np.sort(members)]) for members in best.member_lists()]
    return pd.DataFrame({"probability": weights[: len(best)], "size": best.sizes, "genes": genes})


def substitute_groups(posterior: Posterior, ranked: Ints, scores: Floats) -> list[Ints]:
    """Group the ``ranked`` candidates, whose standardized values are the rows of ``scores``.

    The most probable gene that is left starts a group. Another joins if it correlates with that
    gene, and is in the model together with the group clearly less often than chance would have it.
    Genes that are needed side by side therefore stay apart.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    similar = np.abs(centred @ centred.T) >= MIN_CORRELATION
    inclusion, weights = posterior.inclusion, posterior.weights
    holding = [inclusion.indices[inclusion.indptr[j] : inclusion.indptr[j + 1]] for j in ranked]
    probability = posterior.probability[ranked]
    free, groups = probability >= MIN_PROBABILITY, []
    for lead in range(len(ranked)):
        if not free[lead]:
            continue
        free[lead], members, covered = False, [lead], np.zeros(len(weights))
        covered[holding[lead]] = weights[holding[lead]]
        for other in np.flatnonzero(free & similar[lead]):
            together = covered[holding[other]].sum()
            if together <= _MAX_OVERLAP * probability[other] * covered.sum():
                free[other], covered[holding[other]] = False, weights[holding[other]]
                members.append(int(other))
        groups.append(ranked[members])
    return groups


def beyond_chance(posterior: Posterior, prior: Floats, *, learn_size: bool) -> bool | None:
    """Tell whether the data clearly prefer some genes to none; None if the draws cannot say.

    The prior all but rules out the empty set, so with few samples even noise gives some genes and
    groups a high probability. The Bayes factor against the empty set is free of that. It is low
    also where one gene is sure and the prior expects many more, so such a gene is enough.
    """
    if (posterior.probability[prior < 0.5] >= _SURE_GENE).any():
        return True
    rate = prior.mean()
    before = (1 - rate) / (1 - rate + prior.sum()) if learn_size else np.prod(1 - prior)
    bar = before / (before + _STRONG_BAYES_FACTOR * (1 - before))
    if posterior.weights[posterior.draws.sizes == 0].sum() > bar:
        return False
    # Where the prior expects dozens of genes, the empty set is never drawn, whatever the data.
    return True if posterior.enumerated or bar * len(posterior.draws) >= 1 else None
