"""The covariance of samples in order of time, at a cost that grows only as fast as they do.

It is a sum of terms, each of which fades exponentially within groups of samples. All that the past
then says about the future passes through a few numbers, one for each group that goes on. So the
Cholesky factor is found and applied a stretch of samples at a time, as in a Kalman filter.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks

_STRETCH = 64
"""Samples: enough for matrix products to run at their speed. No answer depends on it."""


@dataclass(frozen=True, eq=False)
class Term:
    """Within a group, two samples covary by ``sign``, their scales and exp(-distance on the clock).

    The clock must not run backwards within a group.
    """

    scales: Floats
    groups: Ints
    clock: Floats
    sign: float = 1.0

    def correlation(self, rows: Ints, columns: Ints) -> Floats:
        fading: Floats = np.exp(-np.abs(self.clock[rows, None] - self.clock[columns]))
        fading *= self.groups[rows, None] == self.groups[columns]
        return fading

    def between(self, samples: Ints) -> Floats:
        scales = self.scales[samples]
        covariance: Floats = (
            self.sign * scales[:, None] * self.correlation(samples, samples) * scales
        )
        return covariance

    def carried(self, boundary: int) -> Ints:
        """Return the last sample before a boundary of each group that goes on after it."""
        return np.flatnonzero(self._following[:boundary] >= boundary)

    @cached_property
    def _following(self) -> Ints:
        order, following = np.argsort(self.groups, kind="stable"), np.full(len(self.groups), -1)
        following[order[:-1]] = np.where(np.diff(self.groups[order]) == 0, order[1:], -1)
        return following


@dataclass(frozen=True, eq=False)
class Triangle:
    """A lower triangular matrix, as steps: each maps a stretch and a state to their successors."""

    stretches: list[slice]
    steps: list[Floats]

    def forward(self, rows: Floats) -> Floats:
        """Return ``rows @ matrix.T``."""
        return _sweep(rows, self.stretches, [step.T for step in self.steps])

    def backward(self, rows: Floats) -> Floats:
        """Return ``rows @ matrix``."""
        return _sweep(rows, self.stretches[::-1], self.steps[::-1])


def _sweep(rows: Floats, stretches: list[slice], steps: list[Floats]) -> Floats:
    result, state = np.empty(rows.shape), rows[:, :0]
    for stretch, step in zip(stretches, steps, strict=True):
        size = stretch.stop - stretch.start
        given = np.hstack([rows[:, stretch], state]) if state.size else rows[:, stretch]
        np.matmul(given, step[:, :size], out=result[:, stretch])
        state = given @ step[:, size:]
    return result


@dataclass(frozen=True, eq=False)
class Covariance:
    """A sum of terms.

    >>> white = Covariance.within(np.arange(3))
    >>> (white + Covariance.within(np.array([0, 0, 1]), 2.0)).matrix().tolist()
    [[5.0, 4.0, 0.0], [4.0, 5.0, 0.0], [0.0, 0.0, 5.0]]
    """

    terms: tuple[Term, ...]

    @classmethod
    def within(
        cls,
        groups: Ints,
        scales: Floats | float = 1.0,
        clock: Floats | float = 0.0,
        sign: float = 1,
    ) -> Self:
        """Return a single `Term`. Without a clock, it is noise that a group has in common."""
        ones = np.ones(len(groups))
        return cls((Term(scales * ones, groups, clock * ones, sign),))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.terms + other.terms)

    def scaled(self, scales: Floats | float) -> Self:
        """Return the covariance of the samples times these factors."""
        terms = (Term(t.scales * scales, t.groups, t.clock, t.sign) for t in self.terms)
        return type(self)(tuple(terms))

    def on_samples(self, keep: Bools) -> Self:
        terms = (Term(t.scales[keep], t.groups[keep], t.clock[keep], t.sign) for t in self.terms)
        return type(self)(tuple(terms))

    def matrix(self) -> Floats:
        """Return samples × samples."""
        return np.asarray(sum(term.between(np.arange(len(term.groups))) for term in self.terms))

    def along(self, rows: Floats) -> float:
        """Add up the variances of some combinations of the samples."""
        return float(np.square(self.colour.backward(rows)).sum())

    @property
    def trace(self) -> float:
        return float(sum(term.sign * term.scales @ term.scales for term in self.terms))

    def left_by(self, basis: Floats) -> tuple[float, float]:
        """Return the trace of what an orthonormal basis leaves, and that of its square."""
        across = self.colour.forward(self.colour.backward(basis.T))
        inside = across @ basis
        squares = np.square(self.matrix()).sum() - 2 * np.square(across).sum()
        return self.trace - float(np.trace(inside)), float(squares + np.square(inside).sum())

    @property
    def colour(self) -> Triangle:
        """The Cholesky factor, which gives white noise this covariance."""
        return self._factors[0]

    @property
    def whiten(self) -> Triangle:
        """The inverse of `colour`."""
        return self._factors[1]

    @property
    def log_determinant(self) -> float:
        return self._factors[2]

    @cached_property
    def precision(self) -> Floats:
        """The inverse of `matrix`."""
        return self.whiten.backward(self.whiten.forward(np.eye(len(self.terms[0].groups))))

    @cached_property
    def _factors(self) -> tuple[Triangle, Triangle, float]:
        stretches = blocks(len(self.terms[0].groups), _STRETCH)
        colour, whiten, log_determinant, known = [], [], 0.0, np.empty((0, 0))
        for stretch in stretches:
            # ``known`` is the covariance of the part of the state that the past has revealed.
            own, read, write, keep = self._links(stretch)
            factor = np.linalg.cholesky(own - read @ known @ read.T)
            inverse = np.linalg.inv(factor)
            gain = (write - keep @ known @ read.T) @ inverse.T
            known = keep @ known @ keep.T + gain @ gain.T
            colour.append(np.block([[factor, read], [gain, keep]]))
            undo = np.hstack([inverse, -inverse @ read])
            whiten.append(np.vstack([undo, gain @ undo + np.hstack([0 * gain, keep])]))
            log_determinant += 2 * float(np.log(factor.diagonal()).sum())
        return Triangle(stretches, colour), Triangle(stretches, whiten), log_determinant

    def _links(self, stretch: slice) -> tuple[Floats, Floats, Floats, Floats]:
        """Return a stretch's covariance, and how it reads, writes and keeps the state."""
        samples = np.arange(stretch.start, stretch.stop)
        own, reads, writes, keep = np.zeros((len(samples),) * 2), [], [], np.empty((0, 0))
        for term in self.terms:
            before, after = term.carried(stretch.start), term.carried(stretch.stop)
            own += term.between(samples)
            reads.append(term.sign * term.scales[samples, None] * term.correlation(samples, before))
            writes.append(term.correlation(after, samples) * term.scales[samples])
            earlier, keep = keep, np.zeros((len(keep) + len(after), keep.shape[1] + len(before)))
            keep[: len(earlier), : earlier.shape[1]] = earlier
            keep[len(earlier) :, earlier.shape[1] :] = term.correlation(after, before)
        return own, np.hstack(reads), np.vstack(writes), keep
