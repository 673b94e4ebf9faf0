"""Turn a fit into the tables of a result."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats, Ints
from exprlab.markers.fitting import Fit
from exprlab.markers.substitutes import substitute_groups

_LEADING = 300
_SETS_LISTED = 100
_REPEATED = "merged into the first row of this name"


@dataclass(frozen=True)
class Tables:
    """The fields of `Markers` with these names."""

    table: pd.DataFrame
    runs: pd.DataFrame
    sets: pd.DataFrame
    groups: pd.DataFrame
    profiles: pd.DataFrame


def tabulate(found: Fit, training: Expression, given: Expression) -> Tables:
    """Tabulate a fit to ``training``. The gene table gets a row for each row of ``given``."""
    posterior, names = found.posterior, training.values.index[found.candidates]
    ranked = np.argsort(-posterior.probability, kind="stable")
    leading = ranked[:_LEADING]
    scores = found.model.recipe.apply(training.matrix[found.used])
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
    return Tables(
        table=_every_row(genes, status, given),
        runs=runs.rename(columns=lambda run: f"run{run + 1}").reset_index(),
        sets=_set_table(found, names),
        groups=groups,
        profiles=pd.DataFrame(scores, names[leading], training.values.columns),
    )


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
    return table.sort_values(["probability", "gene"], ascending=[False, True])


def _set_table(found: Fit, names: pd.Index) -> pd.DataFrame:
    sets, weights = found.posterior.sets
    best = sets.take(np.arange(min(len(sets), _SETS_LISTED)))
    genes = [", ".join(names[np.sort(members)]) for members in best.member_lists()]
    return pd.DataFrame({"probability": weights[: len(best)], "size": best.sizes, "genes": genes})
