"""The steps of a wavelet analysis, one at a time."""

import math

import numpy as np
import pandas as pd
from scipy.fft import fft, fftfreq, ifft

from exprlab._data.convert import ExpressionLike
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.harmonic import waves
from exprlab.normalize.options import Between
from exprlab.wavelet import modwt
from exprlab.wavelet.modwt import choose_levels, find_filter
from exprlab.wavelet.options import Boundary, Interval, Threshold, WaveletOptions
from exprlab.wavelet.result import Transform
from exprlab.wavelet.series import Series, fill_gaps, make_series
from exprlab.wavelet.shrinkage import Shrinkage
from exprlab.wavelet.variance import BLOCK_VALUES, variance_table

_CYCLES = 6.0
"""The Morlet wavelet's frequency in radians per standard deviation: the customary value."""
_PERIODS_PER_OCTAVE = 8
"""A convention: neighbouring periods differ by at most 9%, and a finer grid takes longer."""
_GRID_STEP, _GRID_REACH = 0.38, 18
"""In standard deviations, and in such steps. Both leave an error of the size of rounding."""


@documented_by(WaveletOptions)
def transform(
    data: ExpressionLike,
    *,
    filter: str = "haar",
    levels: int | None = None,
    between: Between | None = None,
) -> Transform:
    """Take the maximal-overlap wavelet transform of every gene, as ``waveslim::modwt`` does.

    The times may be any in number; uneven ones are taken in order. Values are logged, replicates
    averaged and missing values interpolated first.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[1.0, -1.0, 1.0, -1.0]], ["zigzag"], [0, 10, 20, 30])
    >>> transform(table).scalogram().round(6).to_dict("records")
    [{'level_1': 4.0, 'level_2': 0.0, 'smooth': 0.0}]
    """
    series = make_series(data, WaveletOptions.of(locals()), mean_curve=True)
    bank = find_filter(filter)
    levels = choose_levels(bank, len(series.times), levels, wrap=True)
    return Transform(series, bank, modwt.forward(fill_gaps(series.values), bank, levels))


@documented_by(WaveletOptions)
def estimate_variance(
    data: ExpressionLike,
    *,
    filter: str = "haar",
    levels: int | None = None,
    interval: Interval = "chi-square",
    confidence: float = 0.95,
    between: Between | None = None,
) -> pd.DataFrame:
    """Estimate each gene's variance at each level, as ``waveslim::wave.variance`` does.

    Coefficients that wrap round the ends or touch a missing value are left out. The intervals
    assume that a gene's variability does not change over time.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[1.0, -1.0, 1.0, -1.0]], ["zigzag"], [0, 10, 20, 30])
    >>> estimate_variance(table)["variance"].round(6).tolist()
    [1.0, 0.0]
    """
    series = make_series(data, WaveletOptions.of(locals()), mean_curve=True)
    bank = find_filter(filter)
    levels = choose_levels(bank, len(series.times), levels)
    return variance_table(series, bank, levels, interval=interval, confidence=confidence)


@documented_by(WaveletOptions)
def denoise(
    data: ExpressionLike,
    *,
    filter: str = "haar",
    levels: int | None = None,
    threshold: Threshold = "adaptive",
    boundary: Boundary = "mirror",
    between: Between | None = None,
) -> pd.DataFrame:
    """Return denoised log2 values, as genes × times. Noise is taken to be white.

    With ``threshold="hard"`` or ``"soft"`` and ``boundary="wrap"``, this is
    ``waveslim::universal.thresh.modwt``.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[0.1, -0.1, 0.1, -0.1, 5.1, 4.9, 5.1, 4.9]], ["switch"])
    >>> denoise(table, threshold="hard").round().astype(int).loc["switch"].tolist()
    [0, 0, 0, 0, 5, 5, 5, 5]
    """
    series = make_series(data, WaveletOptions.of(locals()), mean_curve=True)
    bank = find_filter(filter)
    levels = choose_levels(bank, len(series.times), levels, wrap=True)
    shrinkage = Shrinkage(bank, levels, threshold, boundary)
    return series.frame(take_apart(series, shrinkage)[0])


@documented_by(WaveletOptions)
def map_periods(data: ExpressionLike, gene: str, *, between: Between | None = None) -> pd.DataFrame:
    """Return one gene's amplitude by ``time`` and ``period``, from the Morlet wavelet.

    ``near_end`` marks values that the ends of the series pull down. Where uneven times are too
    sparse for a period, its amplitude is NaN. In R, compare ``WaveletComp::analyze.wavelet``.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> table = pd.DataFrame([2 * np.sin(np.arange(64) * np.pi / 4)], ["clock"])
    >>> picture = map_periods(table, "clock")
    >>> picture.nlargest(1, "amplitude")[["period", "amplitude"]].round(1).to_dict("records")
    [{'period': 8.0, 'amplitude': 2.0}]
    """
    series = make_series(data, WaveletOptions.of(locals()), mean_curve=True)
    return map_row(series, find_row(series, gene))


def map_row(series: Series, row: int) -> pd.DataFrame:
    """Return the Morlet amplitudes of the gene at a row."""
    if series.even:
        return morlet_amplitudes(fill_gaps(series.values[[row]])[0], series.times, series.step)
    return _uneven_amplitudes(series.values[row], series.times)


def find_row(series: Series, gene: str) -> int:
    """Find the first usable row of a gene, by identifier or annotation, in any letter case."""
    found = series.data.gene_index.find(
        [gene.strip()], sources=(flag("gene"), "the table"), minimum=0
    ).every_right
    if len(found) == 0:
        example = series.data.values.index[0]
        raise InputError(f"The table has no gene '{gene}'. Its genes are named like '{example}'.")
    if not series.usable[found].any():
        reason = series.status[found[0]]
        raise InputError(f"The gene '{gene}' cannot be analysed ({reason}). Choose another.")
    return int(found[series.usable[found]][0])


def take_apart(series: Series, shrinkage: Shrinkage) -> Floats:
    """Return the denoised series and then their components, each as genes × times."""
    rows = blocks(len(series.values), BLOCK_VALUES // len(series.times))
    shared = (series.values, None if series.even else series.times, shrinkage)
    parts = run_tasks(_take_apart, rows, shared=shared, label="Denoising")
    return np.concatenate(parts, axis=1)


def _take_apart(values: Floats, times: Floats | None, shrinkage: Shrinkage, rows: slice) -> Floats:
    filled = fill_gaps(values[rows])
    components = modwt.components(shrinkage.transform(filled), shrinkage.bank)
    denoised = shrinkage.denoise(filled, times=times)
    return np.concatenate([denoised[None], components[..., : values.shape[1]]])


def morlet_amplitudes(curve: Floats, times: Floats, step: float) -> pd.DataFrame:
    """Return the local amplitude at each time and period, and whether the ends distort it.

    A long sine wave gives its own amplitude, at its own period.
    """
    n_times = len(curve)
    periods = _periods(2, n_times)
    widths = _CYCLES * periods[:, None] / (2 * np.pi)
    size = 8 * n_times
    windows = 2 * np.exp(-0.5 * (2 * np.pi * fftfreq(size) * widths - _CYCLES) ** 2)
    amplitudes = np.abs(ifft(fft(curve - curve.mean(), size) * windows))[:, :n_times]
    from_end = np.minimum(np.arange(n_times), np.arange(n_times)[::-1])
    return _picture(times, periods * step, amplitudes, from_end < math.sqrt(2) * widths)


def _uneven_amplitudes(curve: Floats, times: Floats) -> pd.DataFrame:
    """Sum the wavelet over the measured values in real time, each for the time that it covers."""
    values, at = curve[~np.isnan(curve)], times[~np.isnan(curve)]
    covered = np.gradient(at)
    values = covered * (values - np.average(values, weights=covered))
    periods = _periods(2 * covered.min(), covered.sum())
    widths = _CYCLES * periods / (2 * np.pi)
    amplitudes = []
    for period, width in zip(periods, widths, strict=True):
        terms = np.vstack([values * waves(at, period).T, covered, covered**2])
        sine, cosine, plain, squared = (
            _gaussian_sums(terms, (at - at[0]) / width, (times - at[0]) / width) / width
        )
        # With under two samples a period, the wave could as well be a slower one.
        resolved = 2 * squared < (1 + 1e-9) * period * plain
        amplitudes.append(np.where(resolved, 2 * np.hypot(sine, cosine), np.nan))
    from_end = np.minimum(times - times[0], times[-1] - times)
    return _picture(times, periods, np.array(amplitudes), from_end < math.sqrt(2) * widths[:, None])


def _gaussian_sums(terms: Floats, sources: Floats, targets: Floats) -> Floats:
    """Sum each row over its ``sources``, weighted by the normal density of the way to each target.

    That density is the convolution of two narrower ones. So the terms are spread to nearby points
    of a grid and gathered from there, and no pair of a source and a target is ever formed.
    """
    places = np.concatenate([sources, targets])[:, None] / _GRID_STEP
    near = np.round(places) + np.arange(-_GRID_REACH, _GRID_REACH + 1)
    spread, gather = np.split(np.exp(-np.square((near - places) * _GRID_STEP)), [len(sources)])
    nodes, which = np.unique(near, return_inverse=True)
    into, out_of = np.split(which.reshape(near.shape), [len(sources)])
    grids = (
        np.bincount(into.ravel(), (row[:, None] * spread).ravel(), len(nodes)) for row in terms
    )
    sums: Floats = np.array([np.einsum("tk,tk->t", grid[out_of], gather) for grid in grids])
    return sums * (_GRID_STEP / np.pi)


def _periods(shortest: float, longest: float) -> Floats:
    count = math.ceil(_PERIODS_PER_OCTAVE * math.log2(longest / shortest)) + 1
    return np.geomspace(shortest, longest, count)


def _picture(times: Floats, periods: Floats, amplitudes: Floats, near_end: Bools) -> pd.DataFrame:
    columns = {
        "time": np.tile(times, len(periods)),
        "period": np.repeat(periods, len(times)),
        "amplitude": amplitudes.ravel(),
        "near_end": near_end.ravel().astype(int),
    }
    return pd.DataFrame(columns)
