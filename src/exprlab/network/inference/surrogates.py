"""Copies of time courses in which no gene regulates another."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab._stats.harmonic import trend_column, waves
from exprlab._stats.period import dominant_period
from exprlab._stats.projection import orthonormal
from exprlab._stats.timecourse import median_step
from exprlab.network.inference.coexpression import unit_length
from exprlab.network.inference.courses import Courses
from exprlab.network.inference.transitions import carry_forward

_MIN_EXCHANGED_SERIES = 4
"""A convention: four series have 24 orders; with fewer, two genes would often get the same."""
_LONGEST_PIECE = 400
"""A convention: finding a piece's oscillations is cubic in its length, so longer series are cut."""
_MIN_TIMES_FOR_WAVE = 6
"""A convention: a wave's mean, amplitude, phase and period take four, leaving two for noise."""
_MIN_FREE_MODES = 4
"""A convention: an added curve must leave four oscillations, whose signs give a gene 16 copies."""
_CURVE_RATIO = 2.5
"""A curve counts as shared if it explains this many times more than the average oscillation."""
_RHYTHM_RATIO = 1.5
"""A wave counts as a rhythm if it explains this many times more than any other oscillation."""
_CLOCK_SHARE = 2 / 3
"""A convention: one clock must explain twice as much of the series' waves as all else does."""
_NOISE_SCALES = (1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.45, 0.3, 0.01)
"""A convention: small steps first, to keep the most noise; the last leaves almost none."""


class _Piece(NamedTuple):
    """A stretch of one series, as a wave that is kept and as oscillations about it.

    Attributes
    ----------
    modes, coefficients
        States × oscillations, and each gene's part in them.
    wave, gaps_last
        The wave, with 0 in the gaps, and with infinity there.
    by_value, ascending, clarity
        A gene's states in order of value, those values, and how well they follow its wave.
    """

    states: slice
    modes: Floats
    coefficients: Floats
    wave: Floats
    gaps_last: Floats
    by_value: Ints
    ascending: Floats
    clarity: Floats


@dataclass(frozen=True, eq=False)
class Surrogates:
    """Draws copies that keep each gene's values, its autocorrelation and any shared rhythm.

    Given four or more series of one length, each gene's series change places, unless they differ
    by a shared rhythm. Otherwise each gene keeps its wave at the period that the genes share best,
    with any drift and damping, and what is left gets random signs in a basis that diagonalises
    its autocorrelation. With ``keep_shared``, it also keeps its part in the strongest pattern that
    is left: an artefact that lasts or alternates between samples lets any genes predict each other.
    """

    courses: Courses
    n_genes: int
    ranks: Ints
    exchanged: list[Ints]
    pieces: list[_Piece]
    keep_shared: bool = False

    @classmethod
    def of(cls, courses: Courses, *, keep_shared: bool = False) -> Self:
        """Prepare to draw surrogates of these time courses."""
        genes = courses, len(courses.genes), courses.name_ranks
        if not courses.timed:
            alike = [np.argwhere(courses.strata == each) for each in np.unique(courses.strata)]
            return cls(*genes, alike, [])
        by_length: dict[int, list[slice]] = {}
        for span in courses.spans():
            by_length.setdefault(span.stop - span.start, []).append(span)
        filled = carry_forward(courses.values, courses)
        exchanged, pieces = [], []
        for length, spans in by_length.items():
            grid = np.array([np.arange(s.start, s.stop) for s in spans])
            exchangeable = len(spans) >= _MIN_EXCHANGED_SERIES and not keep_shared
            if exchangeable and not _out_of_step(
                filled[courses.usable][:, grid], courses.times[spans[0]]
            ):
                exchanged.append(grid)
                continue
            parts = blocks(length, -(-length // -(-length // _LONGEST_PIECE)))
            states = [slice(s.start + p.start, s.start + p.stop) for s in spans for p in parts]
            pieces += [_split(filled, courses, piece, keep_shared) for piece in states]
        return cls(*genes, exchanged, pieces, keep_shared)

    @property
    def description(self) -> str:
        """How the copies are made, as a phrase."""
        if not self.courses.timed:
            alike = " of like batch and depth" if self.courses.strata.any() else ""
            return f"shuffling each gene's values among the samples{alike}"
        ways = ["exchanging each gene's series"] if self.exchanged else []
        if self.pieces:
            shared = "and its part in the noise that all share, " if self.keep_shared else ""
            ways.append(
                "keeping each gene's values, autocorrelation and wave at the best shared period, "
                f"with any drift and damping, {shared}and randomising the signs of its remaining "
                "oscillations"
            )
        return ", or by ".join(ways)

    def take(self, rows: Ints) -> Self:
        """Copy only some genes, each as it would be copied among all."""
        pieces = [_Piece._make([*x[:2], *(part[rows] for part in x[2:])]) for x in self.pieces]
        return replace(self, courses=self.courses.take(rows), ranks=self.ranks[rows], pieces=pieces)

    def draw(self, rng: np.random.Generator) -> Courses:
        """Return one copy."""
        courses = self.courses
        source = np.tile(np.arange(len(courses.times)), (len(self.ranks), 1))
        for states in self.exchanged:
            orders = rng.random((self.n_genes, len(states)))[self.ranks].argsort(axis=1)
            source[:, states] = states[orders]
        genes = np.arange(len(source))[:, None]
        for piece in self.pieces:
            signs = 2 * rng.integers(2, size=(self.n_genes, piece.modes.shape[1]))[self.ranks] - 1
            order = _order(piece, (signs * piece.coefficients) @ piece.modes.T)
            source[genes, piece.states.start + order] = piece.by_value
        source += genes * source.shape[1]
        values, forced = courses.values.take(source), courses.forced.take(source)
        return replace(courses, values=values, forced=forced)


def _order(piece: _Piece, noise: Floats) -> Ints:
    """Return the order of the wave plus noise, in which each gene's own values are to be put.

    Gaps stay where they are. Rearranging blurs the kept wave, above all in 0/1 data, so the noise
    is scaled down until the wave is as clear as it was.
    """
    orders, pending = np.empty(noise.shape, np.int64), np.arange(len(noise))
    for scale in _NOISE_SCALES:
        drawn = piece.gaps_last.take(pending, axis=0) + scale * noise.take(pending, axis=0)
        orders[pending] = order = drawn.argsort(axis=1, kind="stable")
        wave = piece.wave.take(order + noise.shape[1] * pending[:, None])
        clarity = np.einsum("ij,ij->i", piece.ascending.take(pending, axis=0), wave)
        pending = pending[clarity < piece.clarity[pending]]
        if not len(pending):
            break
    return orders


def _split(filled: Floats, courses: Courses, states: slice, keep_shared: bool) -> _Piece:
    values = filled[:, states]
    rows = _unit_rows(values[courses.usable])
    modes = _oscillations(_kept_shapes(rows, courses.times[states], alternation=keep_shared))
    coefficients = values @ modes
    if keep_shared and modes.size:
        leading = np.linalg.svd(unit_length(rows @ modes), full_matrices=False)[2][:1]
        coefficients -= coefficients @ leading.T @ leading
    kept = values - coefficients @ modes.T
    original = np.where(courses.forced[:, states], np.nan, courses.values[:, states])
    gaps = np.isnan(original)
    wave = np.where(gaps, 0, kept - kept.mean(axis=1)[:, None])
    products = np.nan_to_num(original) * wave
    return _Piece(
        states,
        modes,
        coefficients,
        np.ascontiguousarray(wave),
        np.ascontiguousarray(np.where(gaps, np.inf, wave)),
        by_value=states.start + original.argsort(axis=1, kind="stable"),
        ascending=np.ascontiguousarray(np.nan_to_num(np.sort(original, axis=1))),
        clarity=products.sum(axis=1) - 1e-9 * np.abs(products).sum(axis=1),
    )


def _kept_shapes(rows: Floats, times: Floats, *, alternation: bool) -> Floats:
    """Return times × the curves that genes may share without regulating each other.

    A synchronized culture recovers from its release, drifts and loses step, and its genes peak
    sharply. Genes that follow such curves would predict each other.
    """
    design = np.ones((len(times), 1))
    if len(times) < _MIN_TIMES_FOR_WAVE:
        return design
    period, trend = dominant_period(rows, times), trend_column(times)
    harmonics = [design, *(waves(times, period / number) for number in range(1, 5))]
    design = np.hstack(harmonics[: 3 if len(times) >= 16 else 2])
    shapes = [harmonic * trend**power for power in range(4) for harmonic in harmonics]
    if alternation:  # As when every second sample was handled on another day.
        shapes.insert(0, np.cos(np.pi * np.round((times - times[0]) / median_step(times)))[:, None])
    # A small curve may stand out only once the large ones are taken away, so go round twice.
    for shape in 2 * shapes:
        wider = np.hstack([design, shape])
        (before, n_before), (after, n_after) = _left_over(rows, design), _left_over(rows, wider)
        if _MIN_FREE_MODES <= n_after < n_before and (
            (before - after) / (n_before - n_after) > _CURVE_RATIO * after / n_after + 1e-9
        ):
            design = wider
    return design


def _left_over(rows: Floats, design: Floats) -> tuple[float, int]:
    """Return the sum of squares that a design leaves, and its degrees of freedom per row."""
    basis = orthonormal(design)
    return float((rows**2).sum() - ((rows @ basis) ** 2).sum()), len(basis) - basis.shape[1]


def _oscillations(design: Floats) -> Floats:
    """Return an orthonormal basis of what a design leaves, from the slowest to the fastest."""
    basis, sizes, _ = np.linalg.svd(design)
    rest = basis[:, (sizes > 1e-8 * sizes[0]).sum() :]
    differences = np.diff(rest, axis=0)
    modes: Floats = rest @ np.linalg.eigh(differences.T @ differences)[1]
    return modes


def _out_of_step(series: Floats, times: Floats) -> bool:
    """Tell whether genes × series × times differ between series by a shared rhythm.

    Exchanging them would break the timing that a clock alone gives the genes of one series.
    """
    if not _MIN_TIMES_FOR_WAVE <= len(times) <= _LONGEST_PIECE:
        return False
    differences = series - series.mean(axis=1, keepdims=True)
    rows = _unit_rows(differences.reshape(-1, len(times)))
    period = dominant_period(rows, times)
    design = np.hstack([waves(times, period), np.ones((len(times), 1))])
    others = ((rows @ _oscillations(design)) ** 2).sum(axis=0)
    per_mode = ((rows**2).sum() - others.sum()) / 2
    # Under one clock, each wave is its gene's amplitude and phase times those of its series.
    sines, cosines, _ = np.linalg.pinv(design) @ rows.T
    strengths = np.linalg.svdvals((cosines + 1j * sines).reshape(series.shape[:2])) ** 2
    one_clock = strengths[0] > _CLOCK_SHARE * strengths.sum()
    return bool(one_clock and per_mode > _RHYTHM_RATIO * others.max())


def _unit_rows(values: Floats) -> Floats:
    """Centre and scale each row, so that all count alike."""
    return unit_length(values - values.mean(axis=1, keepdims=True))
