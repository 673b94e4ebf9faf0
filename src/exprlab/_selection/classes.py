"""The model for classes: probit for two, softmax for more, with a normal slab."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr, log_softmax, softmax

from exprlab._runtime.arrays import Floats, Ints
from exprlab._selection.kernels import ClassProblem
from exprlab._selection.posterior import Draws, SetPrior

FIXED_VARIANCE = 10.0
"""The prior variance of the intercept and of each forced covariate's coefficient."""


@dataclass(frozen=True)
class Slab:
    """The prior variance c of an included candidate's coefficient.

    log c is normal, with median ``variance`` and standard deviation ``spread``; 0 fixes c.
    """

    variance: float = 1.0
    spread: float = 1.0


@dataclass(frozen=True)
class ClassModel:
    """Data and priors. With two classes, each sample's values are multiplied by its sign."""

    problem: ClassProblem

    @classmethod
    def of(
        cls,
        candidates: Floats,
        labels: Ints,
        n_classes: int,
        forced: Floats,
        sets: SetPrior,
        slab: Slab,
    ) -> Self:
        """Lay out observations × candidates for the kernels."""
        parts = candidates.T, np.ones((1, len(labels))), forced.T
        rows = np.ascontiguousarray(np.concatenate(parts, dtype=np.float32))
        is_class = (np.arange(n_classes)[:, None] == labels).astype(np.float32)
        if n_classes == 2:
            rows *= is_class[1] - is_class[0]
        slab_prior = math.log(slab.variance), float(slab.spread)
        return cls(
            ClassProblem(rows, is_class, 1 + forced.shape[1], FIXED_VARIANCE, *slab_prior, *sets)
        )

    @property
    def n_candidates(self) -> int:
        return len(self.problem.log_odds)

    @property
    def width(self) -> int:
        """The number of linear predictors."""
        n_classes = len(self.problem.is_class)
        return 1 if n_classes == 2 else n_classes

    def predictors(self, draws: Draws) -> Floats:
        """Return draws × predictors × samples."""
        rows, p = self.problem.rows, self.n_candidates
        return draws.predictors(rows[:p], rows[p:])

    def log_likelihood(self, eta: Floats) -> Floats:
        """Return the log likelihood of each predictors × samples matrix."""
        terms = log_ndtr(eta) if self.width == 1 else log_softmax(eta, -2) * self.problem.is_class
        total: Floats = terms.sum(axis=(-2, -1))
        return total

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return the log likelihood's first derivatives in ``eta``, and minus its second."""
        if self.width == 1:
            hazard = np.exp(-0.5 * eta**2 - log_ndtr(eta)) / math.sqrt(2 * math.pi)
            return hazard, hazard * (hazard + eta)
        shares = softmax(eta, axis=-2)
        return self.problem.is_class - shares, shares * (1 - shares)
