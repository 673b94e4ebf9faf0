"""The maximal-overlap discrete wavelet transform of many series at once, and its filters.

Time is the last axis. A transform has one more axis in front: the wavelet coefficients of each
level, finest first, and then the scaling coefficients of the last level. Filters have the names
that waveslim gives them.
"""

from dataclasses import dataclass

import numpy as np
import pywt

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, require_choice

# PyWavelets' name for each filter, and which of its two orientations is the usual one.
_SOURCES = {
    "haar": ("haar", "rec_lo"),
    "d4": ("db2", "rec_lo"),
    "d6": ("db3", "rec_lo"),
    "d8": ("db4", "rec_lo"),
    "d16": ("db8", "rec_lo"),
    "la8": ("sym4", "dec_lo"),
    "la16": ("sym8", "dec_lo"),
}
_ALIASES = {"d2": "haar", "db1": "haar"} | {source: name for name, (source, _) in _SOURCES.items()}


@dataclass(frozen=True, eq=False)
class Filter:
    """A pair of filters, scaled for the maximal-overlap transform."""

    name: str
    scaling: Floats
    wavelet: Floats

    def wrapped(self, level: int) -> int:
        """Return how many coefficients of a level wrap round the end of a series."""
        return ((1 << level) - 1) * (len(self.scaling) - 1)

    def deepest_level(self, n_times: int) -> int:
        """Return the last level that has a coefficient which does not wrap round."""
        return ((n_times - 1) // (len(self.scaling) - 1) + 1).bit_length() - 1

    def delay(self, level: int) -> int:
        """Return the steps by which a level's coefficients lag, from the centres of energy."""
        taps = np.arange(len(self.scaling))
        scaling, wavelet = (2 * taps @ part**2 for part in (self.scaling, self.wavelet))
        stride = 1 << (level - 1)
        return round(float((stride - 1) * scaling + stride * wavelet))


def find_filter(name: str) -> Filter:
    """Return a filter by waveslim's or PyWavelets' name, in any letter case."""
    name = str(name).strip().lower()
    name = _ALIASES.get(name, name)
    require_choice("filter", name, _SOURCES)
    source, orientation = _SOURCES[name]
    scaling = np.array(getattr(pywt.Wavelet(source), orientation)) / np.sqrt(2)
    return Filter(name, scaling, scaling[::-1] * (-1.0) ** np.arange(len(scaling)))


def choose_levels(bank: Filter, n_times: int, levels: int | None, *, wrap: bool = False) -> int:
    """Return the number of levels: by default, all that have a variance.

    With ``wrap``, levels whose coefficients all wrap round may be asked for too.
    """
    clear = bank.deepest_level(n_times)
    deepest = n_times.bit_length() - 1 if wrap else clear
    if levels is None:
        levels = max(clear, 1)
    if levels > deepest:
        remedies = [f"{flag('levels', deepest)} or fewer"] if deepest else []
        remedies += [] if bank.name == "haar" or wrap else ["a shorter filter, such as haar"]
        reach = f"reaches level {deepest}, not {levels}" if deepest else "is too long"
        raise InputError(
            f"With {n_times} times, the {bank.name} filter {reach}. Use {' or '.join(remedies)}."
        )
    return int(levels)


def forward(values: Floats, bank: Filter, levels: int) -> Floats:
    """Transform series of any length, wrapping round their ends."""
    coefficients = np.empty((levels + 1, *values.shape))
    for level in range(levels):
        coefficients[level] = _convolve(values, bank.wavelet, 1 << level)
        values = _convolve(values, bank.scaling, 1 << level)
    coefficients[levels] = values
    return coefficients


def inverse(coefficients: Floats, bank: Filter) -> Floats:
    """Undo `forward`."""
    values: Floats = coefficients[-1]
    for level in reversed(range(len(coefficients) - 1)):
        values = _convolve(values, bank.scaling, -(1 << level))
        values += _convolve(coefficients[level], bank.wavelet, -(1 << level))
    return values


def components(coefficients: Floats, bank: Filter) -> Floats:
    """Invert each level alone. The parts add up to the series, and none is shifted in time."""
    levels = len(coefficients) - 1
    parts = coefficients.copy()
    for level in reversed(range(levels)):
        parts[level] = _convolve(parts[level], bank.wavelet, -(1 << level))
        parts[level + 1 :] = _convolve(parts[level + 1 :], bank.scaling, -(1 << level))
    return parts


def aligned(coefficients: Floats, bank: Filter) -> Floats:
    """Return the wavelet coefficients, moved to the times that they describe."""
    details = enumerate(coefficients[:-1], start=1)
    return np.stack([np.roll(detail, -bank.delay(level), axis=-1) for level, detail in details])


def mirrored(values: Floats) -> Floats:
    """Append each series' mirror image, so that its two ends no longer meet."""
    return np.concatenate([values, values[..., ::-1]], axis=-1)


def _convolve(values: Floats, taps: Floats, stride: int) -> Floats:
    total: Floats = taps[0] * values
    for lag in range(1, len(taps)):
        moved = np.roll(values, lag * stride, axis=-1)
        moved *= taps[lag]
        total += moved
    return total
