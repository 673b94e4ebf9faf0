"""The covariance of samples in order of time, at a cost that grows only as fast as they do.

It is a sum of terms, each of which fades exponentially within groups of samples. All that the past
then says about the future passes through a few numbers, one for each group that goes on. So the
Cholesky factor is found and applied a stretch of samples at a time, as in a Kalman filter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks

_STRETCH = 64
"""Samples: enough for matrix products to run at their speed. No answer depends on it."""
_MOST_STATES = 128
"""More groups side by side, such as subjects, are taken one after another. That gives other
simulated noise, just as right, so it is kept to sizes at which the order of time is slow."""


@dataclass(frozen=True, eq=False)
class Triangle:
    """A triangular matrix, as steps: each maps a stretch and a state to their successors."""

    stretches: Sequence[slice | Ints]
    steps: list[Floats]

    def forward(self, rows: Floats) -> Floats:
        """Return ``rows @ matrix.T``."""
        return _sweep(rows, self.stretches, [step.T for step in self.steps])

    def backward(self, rows: Floats) -> Floats:
        """Return ``rows @ matrix``."""
        return _sweep(rows, self.stretches[::-1], self.steps[::-1])


def _sweep(rows: Floats, stretches: Sequence[slice | Ints], steps: list[Floats]) -> Floats:
    result, state = np.empty(rows.shape), rows[:, :0]
    for stretch, step in zip(stretches, steps, strict=True):
        own = rows[:, stretch]
        mapped = (np.hstack([own, state]) if state.shape[1] else own) @ step
        if len(steps) == 1:
            return mapped
        result[:, stretch], state = mapped[:, : own.shape[1]], mapped[:, own.shape[1] :]
    return result


@dataclass(frozen=True, eq=False)
class Covariance:
    """A sum of terms. Each field is terms × samples.

    In a term, two samples of one of the ``groups`` covary by the product of ``signs``, their
    ``scales`` and exp(-distance on the ``clocks``), which must not run backwards within a group.

    >>> white = Covariance.within(np.arange(3))
    >>> (white + Covariance.within(np.array([0, 0, 1]), 2.0)).matrix().tolist()
    [[5.0, 4.0, 0.0], [4.0, 5.0, 0.0], [0.0, 0.0, 5.0]]
    """

    groups: Ints
    scales: Floats
    clocks: Floats
    signs: Floats

    @classmethod
    def within(
        cls,
        groups: Ints,
        scales: Floats | float = 1.0,
        clock: Floats | float = 0.0,
        sign: float = 1,
    ) -> Self:
        """Return a single term. Without a clock, it is noise that a group has in common."""
        ones = np.ones((1, len(groups)))
        return cls(groups[None], scales * ones, clock * ones, sign * ones)

    def __add__(self, other: Self) -> Self:
        pairs = zip(self._fields(), other._fields(), strict=True)
        return type(self)(*map(np.vstack, pairs))

    def scaled(self, scales: Floats | float) -> Self:
        """Return the covariance of the samples times these factors."""
        return replace(self, scales=self.scales * scales)

    def on_samples(self, keep: Bools | Ints | slice) -> Self:
        return type(self)(*(field[:, keep] for field in self._fields()))

    def _fields(self) -> tuple[Any, ...]:
        return self.groups, self.scales, self.clocks, self.signs

    def matrix(self) -> Floats:
        """Return samples × samples."""
        groups, scales, clocks, signs = (field[..., None] for field in self._fields())
        fading = np.exp(-np.abs(clocks - clocks.mT)) * (groups == groups.mT)
        return np.asarray(np.sum(signs * scales * fading * scales.mT, axis=0))

    def along(self, rows: Floats) -> float:
        """Add up the variances of some combinations of the samples."""
        return float(np.square(self.colour.backward(rows)).sum())

    @property
    def trace(self) -> float:
        return float(np.sum(self.signs * self.scales**2))

    def left_by(self, basis: Floats) -> tuple[float, float]:
        """Return the trace of what an orthonormal basis leaves, and that of its square."""
        across = self.colour.forward(self.colour.backward(basis.T))
        inside = across @ basis
        squares = self._squares - 2 * np.square(across).sum()
        return self.trace - float(np.trace(inside)), float(squares + np.square(inside).sum())

    @cached_property
    def _squares(self) -> float:
        """The sum of the squared entries: those of each stretch, and twice those with its past."""
        total, past = 0.0, np.empty((0, 0))
        for _, (own, read, write, keep) in self._stretches():
            total += np.square(own).sum() + 2 * np.sum(read @ past * read)
            past = keep @ past @ keep.T + write @ write.T
        return float(total)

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

    def precision(self) -> Floats:
        """Return the inverse of `matrix`."""
        n = self.groups.shape[1]
        inverse = np.eye(n)
        for rows in blocks(n, 4 * _STRETCH):
            inverse[rows] = self.whiten.backward(self.whiten.forward(inverse[rows]))
        return inverse

    @cached_property
    def _factors(self) -> tuple[Triangle, Triangle, float]:
        stretches, colour, whiten, log_determinant, known = [], [], [], 0.0, np.empty((0, 0))
        for stretch, (own, read, write, keep) in self._stretches():
            stretches.append(stretch)
            # ``known`` is the covariance of the part of the state that the past has revealed.
            factor = np.linalg.cholesky(own - read @ known @ read.T)
            inverse = np.linalg.inv(factor)
            gain = (write - keep @ known @ read.T) @ inverse.T
            known = keep @ known @ keep.T + gain @ gain.T
            colour.append(np.vstack([np.hstack([factor, read]), np.hstack([gain, keep])]))
            undo = np.hstack([inverse, -inverse @ read])
            whiten.append(np.vstack([undo, gain @ undo + np.hstack([0 * gain, keep])]))
            log_determinant += 2 * float(np.log(factor.diagonal()).sum())
        return Triangle(stretches, colour), Triangle(stretches, whiten), log_determinant

    def _stretches(self) -> Iterator[tuple[slice | Ints, tuple[Floats, Floats, Floats, Floats]]]:
        """Yield the samples of each stretch, and its `_links`."""
        parts = blocks(self.groups.shape[1], _STRETCH)
        if (states := self._states()).sum() > _MOST_STATES:
            order = np.argsort(self.groups[states.argmax()], kind="stable")
            if (grouped := self.on_samples(order))._states().sum() < states.sum():
                return ((order[part], grouped._links(part)) for part in parts)
        return ((part, self._links(part)) for part in parts)

    def _states(self) -> Ints:
        """Count each term's groups that go on past the middle sample."""
        middle = self.groups.shape[1] // 2
        return np.asarray((self._following[:, :middle] >= middle).sum(axis=1))

    def _links(self, stretch: slice) -> tuple[Floats, Floats, Floats, Floats]:
        """Return a stretch's covariance, and how it reads, writes and keeps the state."""
        own = self.on_samples(stretch)
        before, after = (
            np.nonzero(self._following[:, :end] >= end) for end in (stretch.start, stretch.stop)
        )

        def reach(state: tuple[Ints, ...], samples: Ints | slice) -> Floats:
            """Correlate each number of a state with some samples, in its own term."""
            groups, clocks = self.groups[:, samples][state[0]], self.clocks[:, samples][state[0]]
            fading = np.exp(-np.abs(clocks - self.clocks[state][:, None]))
            return np.asarray(fading * (groups == self.groups[state][:, None]))

        read = reach(before, stretch) * (own.signs * own.scales)[before[0]]
        keep = reach(after, before[1]) * (after[0][:, None] == before[0])
        return own.matrix(), read.T, reach(after, stretch) * own.scales[after[0]], keep

    @cached_property
    def _following(self) -> Ints:
        """The next sample of each one's group, or -1. A state stands for the last ones so far."""
        order, following = np.argsort(self.groups, kind="stable"), np.full(self.groups.shape, -1)
        terms = np.arange(len(order))[:, None]
        goes_on = np.diff(self.groups[terms, order]) == 0
        following[terms, order[:, :-1]] = np.where(goes_on, order[:, 1:], -1)
        return following
