"""Variable selection for two or more classes."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import Seed
from exprlab._selection.classes import ClassModel, Slab
from exprlab._selection.collapsed import CollapsedSampler
from exprlab._selection.direct import DirectSampler
from exprlab._selection.integration import enumerate_classes
from exprlab._selection.laplace import log_marginals, typical_slab
from exprlab._selection.posterior import Posterior
from exprlab._selection.prior import renormalize, set_prior
from exprlab._selection.runs import Sampling, sample

ClassMethod: TypeAlias = Literal["direct", "collapsed", "enumerate"]
_SETS_RENORMALIZED = 10_000
_RENORMALIZING_WORK = 2e8


def select_classes(
    candidates: Floats,
    labels: Ints,
    *,
    prior: float | Floats,
    n_classes: int | None = None,
    forced: Floats | None = None,
    learn_size: bool = False,
    slab: Slab | None = None,
    method: ClassMethod = "direct",
    renormalized: bool = True,
    sampling: Sampling | None = None,
    seed: Seed = 0,
) -> Posterior:
    """Find the sets of columns that tell classes apart. See `select_linear` for shared options.

    Parameters
    ----------
    candidates, forced
        Observations × columns, finite and standardized: the priors assume unit variance.
    labels
        Each observation's class, from 0. With two classes, the predictor favours class 1.
    renormalized
        Also weigh the most visited sets by Laplace's approximation of their evidence.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(60, 3))
    >>> found = select_classes(x, (x[:, 1] > 0).astype(int), prior=0.1, method="enumerate")
    >>> (found.probability > 0.5).tolist()
    [False, True, False]
    """
    (n, p), n_classes = candidates.shape, n_classes or int(labels.max()) + 1
    sets = set_prior(prior, p, learn_size=learn_size)
    forced = np.empty((n, 0)) if forced is None else forced
    model = ClassModel.of(candidates, labels, n_classes, forced, sets, slab or Slab())
    if method == "enumerate":
        return enumerate_classes(model, seed)
    if method == "collapsed" and n_classes > 2:
        raise InputError(f"The collapsed sampler is for two classes. Leave out {flag('sampler')}.")
    sampler = CollapsedSampler(model) if method == "collapsed" else DirectSampler(model)
    posterior = sample(sampler, sampling or Sampling(), seed)
    if not renormalized:
        return posterior
    visited = posterior.sets[0]
    work = n * ((visited.sizes + model.problem.n_fixed) * model.width) ** 2
    affordable = int(np.searchsorted(np.cumsum(work), _RENORMALIZING_WORK))
    visited = visited.take(np.arange(min(max(affordable, 1), _SETS_RENORMALIZED)))
    scores = log_marginals(model, visited, typical_slab(model, posterior.draws))
    return replace(posterior, renormalized=renormalize(sets, visited, scores))
