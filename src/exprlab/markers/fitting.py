"""Learn everything from the training samples: the preparation, the priors and the posterior."""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import Seed
from exprlab._selection import Draws, Posterior, Sampling, Slab, select_classes, select_linear
from exprlab._selection.posterior import resample
from exprlab.markers.facts import MIN_SAMPLES, covariate_rows, learn_covariates
from exprlab.markers.model import MarkerModel
from exprlab.markers.recipe import MIN_GENES_TO_SCALE, KnownScale, learn_recipe

SamplerName: TypeAlias = Literal["auto", "direct", "collapsed", "enumerate"]

_MODEL_DRAWS = 4000
_BEST_SET_DRAWS = 1000
_QUIET_PRIOR = 0.1
_SURE = 1 - 1e-12


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The checked options of `select`.

    ``priors`` has an entry for each row of the table: 0 excludes it, and NaN leaves the default.
    """

    column: str
    classes: tuple[str, ...]
    covariates: tuple[str, ...]
    priors: Floats
    expected_size: float
    learn_size: bool
    slab: Slab
    sampler: SamplerName
    sampling: Sampling
    scale_samples: bool
    renormalized: bool = True


@dataclass(frozen=True)
class Fit:
    """A model with the posterior behind it.

    ``used`` are the table's rows that the recipe holds, ``candidates`` those among them that
    could be selected, and ``status`` says why each row is one or not.
    """

    model: MarkerModel
    posterior: Posterior
    used: Ints
    candidates: Ints
    prior: Floats
    status: np.ndarray


def fit(data: Expression, outcome: Floats, settings: Settings, seed: Seed) -> Fit:
    """Fit to training samples. ``outcome`` holds class numbers, or the continuous response."""
    if len(outcome) < MIN_SAMPLES:
        raise InputError(
            f"Markers need {MIN_SAMPLES} or more training samples, not {len(outcome)}."
        )
    smallest = pd.Series(outcome).value_counts().min() if settings.classes else len(outcome)
    recipe, status = learn_recipe(
        data.matrix,
        list(data.values.index),
        cast("KnownScale", data.scale),
        min_samples=int(min(smallest, math.ceil(len(outcome) / 5))),
        scale_samples=settings.scale_samples,
    )
    recipe = replace(recipe, log_base=data.origin.log_base)
    used = np.flatnonzero(status == "ok")
    status[used[settings.priors[used] == 0]] = "excluded"
    offered = np.flatnonzero(settings.priors[used] != 0)
    if not offered.size:
        raise InputError(
            f"No usable gene is left by {flag('genes')} and {flag('priors')}. Allow more genes."
        )
    scores = recipe.apply(data.matrix if len(used) == len(status) else data.matrix[used])
    scores = np.nan_to_num(scores if len(offered) == len(used) else scores[offered], copy=False)
    prior = _prior(recipe.sds[offered], settings.priors[used[offered]], settings.expected_size)
    covariates = learn_covariates(data, settings.covariates)
    forced = covariate_rows(data, covariates)

    posterior = _posterior(scores, outcome, forced, prior, settings, seed)
    draws, best = posterior.draws.take(resample(posterior.weights, _MODEL_DRAWS)), _best(posterior)
    residual_sd = 0.0
    if not settings.classes:
        draws, residual_sd = _with_fixed_terms(draws, scores, forced, outcome)
        best = _with_fixed_terms(best.spread(1), scores, forced, outcome)[0]
    draws, best = (replace(part, members=offered[part.members]) for part in (draws, best))
    model = MarkerModel(
        settings.column, settings.classes, residual_sd, recipe, covariates, draws, best
    )
    return Fit(model, posterior, used, used[offered], prior, status)


def _prior(sds: Floats, given: Floats, expected_size: float) -> Floats:
    """Share the expected size among the genes. Those that vary little get less, but not nothing.

    A hard filter would lose a quiet marker however strong its evidence.
    """
    median, upper = np.quantile(sds, [0.5, 0.75])
    quiet = (sds < min(median, 0.8 * upper)) & (len(sds) >= MIN_GENES_TO_SCALE)
    shares = np.where(quiet, _QUIET_PRIOR, 1.0)
    default = np.minimum(expected_size * shares / shares.sum(), 0.5)
    return np.minimum(np.where(np.isnan(given), default, given), _SURE)


def _posterior(
    scores: Floats, outcome: Floats, forced: Floats, prior: Floats, settings: Settings, seed: Seed
) -> Posterior:
    sampler = settings.sampler
    if settings.classes:
        return select_classes(
            scores.T,
            outcome.astype(np.int64),
            n_classes=len(settings.classes),
            prior=prior,
            forced=forced.T,
            learn_size=settings.learn_size,
            slab=settings.slab,
            renormalized=settings.renormalized,
            method="direct" if sampler == "auto" else sampler,
            sampling=settings.sampling,
            seed=seed,
        )
    return select_linear(
        scores.T,
        outcome,
        prior=prior,
        forced=forced.T,
        learn_size=settings.learn_size,
        method="auto" if sampler == "auto" else "enumerate" if sampler == "enumerate" else "sample",
        sampling=settings.sampling,
        seed=seed,
    )


def _best(posterior: Posterior) -> Draws:
    """Return the draws of the most probable set."""
    members = posterior.sets[0].take(np.arange(1)).members
    shared = posterior.inclusion[members].sum(axis=0)
    same = (shared == len(members)) & (posterior.draws.sizes == len(members))
    return posterior.draws.take(np.flatnonzero(same)).spread(_BEST_SET_DRAWS)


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
