"""Learn everything from the training samples, and learn it again without each fold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.status import OK, Statuses, describe_status
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.progress import listening, track
from exprlab._selection import Draws, Posterior, Sampling, Slab, select_classes, select_linear
from exprlab._selection.posterior import resample
from exprlab.markers.alignment import Alignment, Effects
from exprlab.markers.dense import Dense, learn_dense
from exprlab.markers.model import MarkerModel, forecast
from exprlab.markers.options import MarkerOptions
from exprlab.markers.preprocessing import (
    MIN_GENES_TO_SCALE,
    blank_samples,
    covariate_rows,
    learn_covariates,
    learn_preprocessing,
)
from exprlab.markers.result import CROSS_VALIDATION
from exprlab.markers.training import Training, means_by

MIN_OBSERVATIONS = 4
"""A convention: a mean and one marker leave two degrees of freedom in four samples."""
_MODEL_DRAWS = 4000
_BEST_SET_DRAWS = 1000
"""The draws that a model keeps. They bound its size, and the time of a prediction."""
_QUIET_PRIOR = 0.1
"""A convention: the prior of the least variable genes, as a share of the others'."""
_SURE = 1 - 1e-12
"""Stands for a prior of 1, whose log odds would be infinite."""
_BRIEF_RUNS, _BRIEF_TOLERANCE = 2, 0.05
"""Predictions average over genes, so they settle long before each gene's probability does."""
_DENSE_BUDGET = 1_000_000
"""Beside the dense term the sets matter little, and this many proposals settle the predictions."""
_ROUGH_ERROR = 0.05
"""A convention: the error to settle for, where the default budget cannot meet the tolerance."""


@dataclass(frozen=True)
class Fit:
    """A model, with the posterior that gives each gene its probability.

    ``used`` are the table's rows that the model holds, ``candidates`` those among them that
    could be selected, and ``status`` says why each row is one or not.
    """

    model: MarkerModel
    posterior: Posterior
    used: Ints
    candidates: Ints
    prior: Floats
    status: Statuses

    def predict(self, data: Expression, *, check: bool) -> tuple[pd.DataFrame, Alignment | None]:
        """Predict samples of the training table, each alone. ``check`` marks another platform's."""
        values = data.matrix[self.used]
        values[:, blank_samples(values, data.scale)] = np.nan
        return forecast(self.model, self.model.draws, values, data, align=False if check else None)


def fit(training: Training, priors: Floats, options: MarkerOptions, fold: int | None = None) -> Fit:
    """Fit a model: in full, or briefly for a fold. ``priors`` are NaN where none was given."""
    data, outcome, units = training.data, training.outcome, training.units
    if (count := units.max() + 1) < MIN_OBSERVATIONS:
        raise InputError(
            f"Markers need {MIN_OBSERVATIONS} or more independent training samples, not {count}."
        )
    smallest = pd.Series(outcome).value_counts().min() if training.classes else len(outcome)
    min_samples = int(min(smallest, math.ceil(len(outcome) / 5)))
    preprocessing, status = learn_preprocessing(
        data, min_samples=min_samples, scale_samples=options.scale_samples
    )
    used = np.flatnonzero(status == OK)
    status[used[priors[used] == 0]] = "excluded"
    offered = np.flatnonzero(priors[used] != 0)
    if not offered.size:
        raise InputError(f"No usable gene is left: {describe_status(status)}.")
    scores = preprocessing.apply(data.matrix if len(used) == len(status) else data.matrix[used])
    scores = np.nan_to_num(scores, copy=False)
    prior = _prior(preprocessing.sds[offered], priors[used[offered]], options.expected_size)
    covariates = learn_covariates(data, training.covariates)
    forced, batches = covariate_rows(data, covariates), training.batch_terms
    n_classes = len(training.classes)
    effects = Effects.of(scores, outcome, n_classes, forced, batches, int(count))
    if len(batches):
        scores -= effects.batches @ batches
    dense, held = Dense.none(len(used)), np.empty((0, len(outcome)))
    if options.dense:
        targets = np.eye(n_classes)[:, outcome.astype(int)] if n_classes > 2 else outcome[None]
        each, known = np.zeros(len(used)), np.vstack([forced, batches])
        each[offered] = prior
        subjects, few = training.subjects, options.expected_size
        dense, held = learn_dense(scores, targets, known, subjects, each, few)
    scores = scores if len(offered) == len(used) else scores[offered]
    x, y = (means_by(units, values).T for values in (scores, outcome))

    def sampled(terms: Floats, seed: tuple[int, ...], *, brief: bool) -> Posterior:
        z = means_by(units, np.vstack([terms, batches])).T
        sampling = _sampling(options, brief=brief, dense=len(terms) > len(forced))
        stream = (options.seed, *seed)
        return _posterior(x, y, z, prior, n_classes, options, sampling, stream, brief=brief)

    def stored(draws: Draws, terms: Floats) -> tuple[Draws, float]:
        """Leave out the batches' terms: a batch's share of each class is no evidence."""
        noise = 0.0
        if not n_classes:  # The noise is that of single samples, as new ones will be.
            draws, noise = _with_fixed_terms(draws, scores, terms, outcome)
        fixed = np.zeros((len(draws), 1 + len(forced) + len(dense), draws.fixed.shape[2]))
        fixed[:, : 1 + len(terms)] = draws.fixed[:, : 1 + len(terms)]
        return replace(draws, members=offered[draws.members], fixed=fixed), noise

    # Genes get their probabilities without the dense term, which would stand in for all of them.
    # A fold only predicts.
    terms = np.vstack([forced, held])
    if fold is None:
        posterior = sampled(forced, (1,), brief=False)
        predictive = sampled(terms, (3,), brief=True) if len(dense) else posterior
    else:
        posterior = predictive = sampled(terms, (2, fold), brief=True)
    kept = predictive.draws.take(resample(predictive.weights, _MODEL_DRAWS))
    draws, residual_sd = stored(kept, terms)
    best, best_set_sd = stored(_best(posterior).spread(_BEST_SET_DRAWS if n_classes else 1), forced)
    symbols = tuple(data.gene_index.symbols.iloc[used])
    model = MarkerModel(
        training.column,
        training.classes,
        residual_sd,
        preprocessing,
        covariates,
        draws,
        best,
        max(best_set_sd, residual_sd) if len(dense) else residual_sd,
        dense,
        effects,
        () if symbols == preprocessing.genes else symbols,
    )
    return Fit(model, posterior, used, used[offered], prior, status)


def cross_validate(
    training: Training, folds: pd.Series, priors: Floats, options: MarkerOptions
) -> Iterator[pd.DataFrame]:
    """Predict each fold from a model whose filters, scaling and genes were learned without it."""
    names = sorted(folds.unique())
    for number, name in enumerate(track(names, label="Cross-validating", total=len(names))):
        inside = (folds == name).to_numpy()
        if np.ptp(training.outcome[~inside]) == 0:
            raise InputError(
                f"Without the fold '{name}', all training samples have the same "
                f"'{training.column}'. Choose {flag('folds')} that cut across it."
            )
        try:
            with listening(None):
                found = fit(training.take(~inside), priors, options, number)
        except InputError as error:
            raise InputError(f"Without the fold '{name}': {error}") from error
        made = found.predict(training.data.take_samples(inside), check=False)[0]
        yield made.assign(role=CROSS_VALIDATION, fold=name)


def _prior(sds: Floats, given: Floats, expected_size: float) -> Floats:
    """Share the expected size among the genes. Those that vary little get less, but not nothing.

    A hard filter would lose a quiet marker however strong its evidence.
    """
    median, upper = np.quantile(sds, [0.5, 0.75])
    quiet = (sds < min(median, 0.8 * upper)) & (len(sds) >= MIN_GENES_TO_SCALE)
    shares = np.where(quiet, _QUIET_PRIOR, 1.0)
    default = np.minimum(expected_size * shares / shares.sum(), 0.5)
    return np.minimum(np.where(np.isnan(given), default, given), _SURE)


def _sampling(options: MarkerOptions, *, brief: bool, dense: bool) -> Sampling:
    runs, tolerance, budget = options.runs, options.tolerance, options.budget
    if brief:
        budget = budget * _BRIEF_RUNS // runs if budget else _DENSE_BUDGET if dense else None
        runs, tolerance = _BRIEF_RUNS, max(tolerance, _BRIEF_TOLERANCE)
    rough = 0.0 if options.changed("tolerance", "budget") else _ROUGH_ERROR
    return Sampling(
        runs=runs, chains=options.chains, tolerance=tolerance, budget=budget, settle_for=rough
    )


def _posterior(
    x: Floats,
    y: Floats,
    forced: Floats,
    prior: Floats,
    n_classes: int,
    options: MarkerOptions,
    sampling: Sampling,
    seed: tuple[int, ...],
    *,
    brief: bool,
) -> Posterior:
    shared: dict[str, Any] = {"prior": prior, "forced": forced, "sampling": sampling, "seed": seed}
    sampler, learn_size = options.sampler, options.learn_size
    if not n_classes:
        return select_linear(x, y, learn_size=learn_size, method=sampler, **shared)
    return select_classes(
        x,
        y.astype(np.int64),
        n_classes=n_classes,
        learn_size=learn_size,
        slab=Slab(options.slab, options.slab_spread),
        renormalized=not brief,
        method="direct" if sampler == "auto" else sampler,
        **shared,
    )


def _best(posterior: Posterior) -> Draws:
    """Return the draws of the most probable set."""
    members = posterior.sets[0].take(np.arange(1)).members
    shared = posterior.inclusion[members].sum(axis=0)
    same = (shared == len(members)) & (posterior.draws.sizes == len(members))
    return posterior.draws.take(np.flatnonzero(same))


def _with_fixed_terms(
    draws: Draws, scores: Floats, forced: Floats, response: Floats
) -> tuple[Draws, float]:
    """Give linear draws their intercept and covariate terms, and return the predictive noise."""
    n = len(response)
    design = np.vstack([np.ones(n), forced]).T
    left = response - draws.predictors(scores, np.empty((0, n)))[:, 0]
    fixed, _, rank, _ = np.linalg.lstsq(design, left.T, rcond=1e-10)
    terms = draws.sizes + rank
    variances = ((left - (design @ fixed).T) ** 2).sum(axis=1) / np.maximum(n - terms, 1)
    noise = math.sqrt(np.mean(variances * (1 + terms / n)))
    return replace(draws, fixed=fixed.T[:, :, None]), noise
