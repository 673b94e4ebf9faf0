"""All that is needed to predict new samples."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.parallel import blocks
from exprlab._selection.classes import class_probabilities
from exprlab._selection.posterior import Draws
from exprlab.markers.facts import Covariate, covariate_rows
from exprlab.markers.recipe import Recipe

GENES_MISSING = "marker genes missing"
COVARIATE_MISSING = "covariate missing or new"
UNLIKE = "unlike the training samples"
NO_VALUES = "no values"

_MIN_COMPLETE = 0.05
_MAX_DISTANCE = 2.0
_MIN_GENES_FOR_DISTANCE = 5


@dataclass(frozen=True, eq=False, repr=False)
class MarkerModel:
    """A posterior over gene sets and coefficients, with the preparation that it assumes.

    Attributes
    ----------
    column
        The sample fact that is predicted.
    classes
        The classes, or none for a continuous response.
    residual_sd
        What the genes leave unexplained of a continuous response.
    recipe, covariates
        How genes and forced covariates are prepared.
    draws, best_set
        Equally weighted draws of all sets, and of the most probable one. Their members are
        positions in ``recipe.genes``.
    provenance
        The file that the model was read from, if any.
    """

    column: str
    classes: tuple[str, ...]
    residual_sd: float
    recipe: Recipe
    covariates: tuple[Covariate, ...]
    draws: Draws
    best_set: Draws
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<MarkerModel for {self.column}: {len(self.draws):,} draws of gene sets>"


def forecast(model: MarkerModel, draws: Draws, values: Floats, facts: Expression) -> pd.DataFrame:
    """Predict each column of ``values``, which has a row for each gene of the recipe.

    A sample that lacks some genes is predicted by the sets that do without them. If too few do,
    the training mean stands in for those genes, and the ``status`` says so.
    """
    forced = covariate_rows(facts, model.covariates)
    parts = [
        _forecast_block(model, draws, values[:, block], forced[:, block])
        for block in blocks(values.shape[1], max(200 // max(len(model.classes), 1), 1))
    ]
    return pd.concat(parts).set_axis(facts.values.columns)


def _forecast_block(
    model: MarkerModel, draws: Draws, values: Floats, forced: Floats
) -> pd.DataFrame:
    scores = model.recipe.apply(values)
    absent = np.isnan(scores)
    scores[absent] = 0
    complete = draws.matrix(len(scores)) @ absent.astype(np.float64) == 0
    too_few = complete.mean(axis=0) < _MIN_COMPLETE
    weights = (complete | too_few) / (complete | too_few).sum(axis=0)
    eta = draws.predictors(scores, np.vstack([np.ones(values.shape[1]), np.nan_to_num(forced)]))
    if model.classes:
        shares = np.einsum("tcs,ts->sc", class_probabilities(eta), weights)
        table = pd.DataFrame(shares, columns=[f"p_{name}" for name in model.classes])
        table.insert(0, "predicted", np.array(model.classes, dtype=object)[shares.argmax(axis=1)])
    else:
        mean = (eta[:, 0] * weights).sum(axis=0)
        variance = ((eta[:, 0] - mean) ** 2 * weights).sum(axis=0) + model.residual_sd**2
        table = pd.DataFrame({"predicted": mean, "sd": np.sqrt(variance)})
    blank = absent.all(axis=0)
    table.loc[blank] = np.nan
    problems = [blank, too_few, _unlike(scores, absent), np.isnan(forced).any(axis=0)]
    texts = [NO_VALUES, GENES_MISSING, UNLIKE, COVARIATE_MISSING]
    return table.assign(status=np.select(problems, texts, "ok"))


def _unlike(scores: Floats, absent: Bools) -> Bools:
    """Find samples whose genes mostly lie over two standard deviations from the training mean."""
    seen = (~absent).sum(axis=0)
    far = (np.abs(scores) > _MAX_DISTANCE).sum(axis=0)
    unlike: Bools = (2 * far > seen) & (seen >= _MIN_GENES_FOR_DISTANCE)
    return unlike
