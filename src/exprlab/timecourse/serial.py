"""Allow for noise that persists from one time of a subject to the next.

Such noise is smooth, so a curve takes up more of it than the residuals do, and F is too large. For
each candidate autocorrelation, Box's approximation rescales F and its degrees of freedom. A gene's
p-value is the average over the candidates, by their posterior probability.

Differences in level and in shape then have different noise, so they are tested apart and joined by
Simes's rule.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv, fdtrc

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.autoregression import AUTOCORRELATIONS, ar1_correlation, noise_posterior
from exprlab._stats.averages import level_means
from exprlab._stats.covariance import Covariance
from exprlab._stats.gene_tests import Test
from exprlab._stats.projection import less_fit, orthonormal, project_out
from exprlab._stats.ranks import evenly
from exprlab.timecourse.model import CourseModel

_MIN_DF = 2
"""With fewer degrees of freedom within subjects, residuals say nothing of autocorrelation."""
_MAX_CELLS_SHARE = 0.5
"""Noise is learnt beside a mean for each time, so that a curve's misfit does not pass for it,
unless those means would use up more than this share of the samples."""
_MAX_SAMPLES = 400
"""The work grows with the cube of the samples. This many give a gene's autocorrelation to about
0.05, a third of the step between candidates."""


@dataclass(frozen=True)
class SerialNoise:
    """Candidate correlations of the ``chosen`` samples, and genes × their probabilities."""

    model: CourseModel
    courses: Ints
    chosen: Ints
    levels: Floats
    correlations: list[Covariance]
    posterior: Floats
    mean: float

    @classmethod
    def of(cls, values: Floats, usable: Bools, model: CourseModel) -> Self | None:
        """Learn the autocorrelation of all genes together; None if they show none."""
        if model.courses is None:
            return None
        chosen = _some_courses(model.courses, model.labels)
        values, times, design = values[:, chosen], model.times[chosen], model.matrix[chosen]
        courses, cells = (
            np.unique(codes[chosen], return_inverse=True)[1]
            for codes in (model.courses, model.cells)
        )
        levels = np.eye(courses.max() + 1)[courses]
        if cells.max() < _MAX_CELLS_SHARE * len(design):
            design = np.hstack([np.eye(cells.max() + 1)[cells], model.nuisance[chosen]])
        white = project_out(np.hstack([design, levels]))
        rows = usable & (np.isnan(values).sum(axis=1) <= white.df - _MIN_DF)
        if not rows.any():
            return None
        # Noise may fade with the time that passes or, where sampling follows the pace, by steps.
        steps = np.unique(times, return_inverse=True)[1].astype(float)
        clocks = [steps] if np.ptp(np.diff(np.unique(times))) < 1e-9 else [steps, times]
        rhos = np.array([0, *AUTOCORRELATIONS[1:] * len(clocks)])
        candidates = [Covariance.within(np.arange(len(steps)))]
        candidates += [
            ar1_correlation(clock, rho, courses) for clock in clocks for rho in AUTOCORRELATIONS[1:]
        ]
        learnt = noise_posterior(
            values[rows], np.zeros(rows.sum(), np.int64), white, [None, *candidates[1:]]
        )
        prior = learnt.mean(axis=0)
        if not prior[1:].any():
            return None
        posterior = np.tile(prior, (len(values), 1))
        posterior[rows] = learnt
        used = np.flatnonzero(prior)
        correlations, mean = [candidates[k] for k in used], float(prior @ rhos)
        return cls(model, model.courses, chosen, levels, correlations, posterior[:, used], mean)

    def p_values(self, test: Test, reduced: Floats) -> Floats:
        """Correct a test of the terms that the model has beyond ``reduced``, never downwards."""
        matrix = self.model.matrix[self.chosen]
        tested = orthonormal(less_fit(matrix, np.hstack([reduced[self.chosen], self.levels])))
        if not tested.shape[1]:
            return test.p_value
        fitted = orthonormal(np.hstack([matrix, self.levels]))
        n_terms = self._rank_within(self.model.matrix) - self._rank_within(reduced)
        # The F that gives the test's own p-value, which may be that of a more cautious variance.
        share = betaincinv(test.df / 2, n_terms / 2, np.maximum(test.p_value, 1e-300))
        f, corrected = (1 / share - 1) * test.df / n_terms, np.zeros(len(share))
        for correlation, weights in zip(self.correlations, self.posterior.T, strict=True):
            root = correlation.colour.backward(tested.T)
            above, kept = _box(np.square(root).sum(), np.square(root @ root.T).sum(), len(root))
            below, left = _box(*correlation.left_by(fitted), len(fitted) - fitted.shape[1])
            corrected += weights * fdtrc(kept * n_terms, left * test.df, f * below / above)
        cautious: Floats = np.maximum(corrected, test.p_value)
        return cautious

    def _rank_within(self, design: Floats) -> int:
        return len(orthonormal(design - level_means(design, self.courses)[self.courses]).T)


def _some_courses(courses: Ints, labels: Ints) -> Ints:
    """Return all samples or, if they are many, those of some courses from every condition."""
    by_condition = np.argsort(labels[np.unique(courses, return_index=True)[1]], kind="stable")
    count = max(len(by_condition) * _MAX_SAMPLES // len(courses), 2 * (labels.max() + 1))
    return np.flatnonzero(np.isin(courses, by_condition[evenly(len(by_condition), count)]))


def _box(trace: float, of_square: float, df: int) -> tuple[float, float]:
    """Return a covariance's mean variance and the share of its df that remains, from its traces."""
    return trace / df, trace**2 / of_square / df
