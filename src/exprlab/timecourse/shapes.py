"""Describe fitted curves: when they start and peak, and which of them look alike."""

from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.projection import unit_rows
from exprlab._stats.ranks import evenly

MOST_CLUSTERS = 12
"""A convention: more shapes cannot be read from one figure."""
ALIKE = 0.85
"""Two shapes that correlate better are one. Noise alone splits a cluster of called genes into
halves that correlate at about 0.95."""
_MERGED = 0.9
"""Above `ALIKE`, since the neighbours in a continuum draw together once genes may move."""
_FEWEST_GENES = 5
"""A convention: fewer genes are no cluster."""
_FALSE_SHARE, _TIGHT = 0.03, 0.9
"""False calls alone can make a cluster of this share of the calls, but only a loose one, whose
genes correlate less than this with its centre."""
_FITS = 0.5
"""A convention: a gene whose cluster explains under a quarter of its curve is in none."""
_MAX_POINTS = 1500
"""The genes that place the centres: over a hundred for each."""
_STEPS = 30
"""A convention: Lloyd's k-means has nearly settled by then."""


class Landmarks(NamedTuple):
    """Each curve's largest change from its start, and the times of half of it and all of it."""

    change: Floats
    onset_time: Floats
    peak_time: Floats


def landmarks(curves: Floats, times: Floats) -> Landmarks:
    """Describe curves × times. The peak is a sampled time, and the onset lies between two.

    >>> found = landmarks(np.array([[5.0, 5, 4, 1, 3]]), np.array([0.0, 1, 2, 5, 8]))
    >>> [float(figure[0]) for figure in found]
    [-4.0, 3.0, 5.0]
    """
    changes, rows = curves - curves[:, :1], np.arange(len(curves))
    peaks = np.abs(np.nan_to_num(changes)).argmax(axis=1)
    change = changes[rows, peaks]
    shares = changes / np.where(change == 0, np.nan, change)[:, None]
    after = np.maximum((shares >= 0.5).argmax(axis=1), 1)
    low, high = shares[rows, after - 1], shares[rows, after]
    onset = times[after - 1] + (0.5 - low) / (high - low) * (times[after] - times[after - 1])
    return Landmarks(change, onset, np.where(np.isnan(onset), np.nan, times[peaks]))


def cluster_shapes(shapes: Floats, count: int | None) -> Ints:
    """Divide centred curves by their correlation, with bisecting k-means.

    The cluster whose division gains most is divided next, and all genes then move to their
    nearest centre. Without a ``count`` this stops when no cluster has two distinct halves. Shapes
    usually form a continuum, so the clusters summarize it and are no claim of separate classes.
    A gene that is like no centre then gets -1.
    """
    every = unit_rows(shapes)
    points = every[evenly(len(every), _MAX_POINTS)]
    fewest = 1 if count else _FEWEST_GENES
    labels, centres = np.zeros(len(points), np.int64), unit_rows(points.sum(axis=0, keepdims=True))
    halves = {0: _halves(points, fewest)}
    while len(centres) < (count or MOST_CLUSTERS):
        allowed = {k: h for k, h in halves.items() if h and (count or h[1][0] @ h[1][1] < ALIKE)}
        if not allowed:
            break
        chosen = max(allowed, key=lambda k: allowed[k][0])
        centres = np.vstack([centres, allowed[chosen][1][1:]])
        centres[chosen] = allowed[chosen][1][0]
        members = np.flatnonzero(labels == chosen)
        labels[members[points[members] @ (centres[-1] - centres[chosen]) > 0]] = len(centres) - 1
        for k in (chosen, len(centres) - 1):
            halves[k] = _halves(points[labels == k], fewest)
    labels, centres = _lloyd(points, centres)
    while not count and (idle := _idle_cluster(points, labels, centres)) is not None:
        labels, centres = _lloyd(points, np.delete(centres, idle, axis=0))
    likeness = every @ centres.T
    fits, found = likeness.max(axis=1) >= (-np.inf if count else _FITS), np.full(len(every), -1)
    found[fits] = np.unique(likeness[fits].argmax(axis=1), return_inverse=True)[1]
    return found


def _idle_cluster(points: Floats, labels: Ints, centres: Floats) -> int | None:
    """Find a cluster that chance could give, or the smaller half of one that was cut in two."""
    if len(centres) < 2:
        return None
    sizes = np.bincount(labels, minlength=len(centres))
    fits = np.bincount(labels, np.einsum("ij,ij->i", points, centres[labels]), len(centres))
    idle = (sizes < _FEWEST_GENES) | (sizes < _FALSE_SHARE * len(points)) & (fits < _TIGHT * sizes)
    idle |= (centres @ centres.T - 2 * np.eye(len(centres))).max(axis=1) >= _MERGED
    return int(np.flatnonzero(idle)[sizes[idle].argmin()]) if idle.any() else None


def _halves(points: Floats, fewest: int) -> tuple[float, Floats] | None:
    """Return what two centres gain over one, and those centres; None if a half is too small."""
    if len(points) < 2 * fewest:
        return None
    spread = points - points.mean(axis=0)
    if len(spread) < spread.shape[1]:  # The first principal component, from the smaller side.
        side = np.linalg.eigh(spread @ spread.T)[1][:, -1] > 0
    else:
        side = spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1] > 0
    labels, centres = _lloyd(points, unit_rows(np.array([side, ~side]) @ points))
    if np.bincount(labels, minlength=2).min() < fewest:
        return None
    gain = (points @ centres.T).max(axis=1).sum() - np.linalg.norm(points.sum(axis=0))
    return float(gain), centres


def _lloyd(points: Floats, centres: Floats) -> tuple[Ints, Floats]:
    labels = (points @ centres.T).argmax(axis=1)
    for _ in range(_STEPS):
        centres = unit_rows((labels == np.arange(len(centres))[:, None]) @ points)
        labels, before = (points @ centres.T).argmax(axis=1), labels
        if (labels == before).all():
            break
    return labels, centres
