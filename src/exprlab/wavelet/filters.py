"""Wavelet filters, under the names that waveslim gives them."""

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
    if not isinstance(levels, int | np.integer) or levels < 1:
        raise InputError(f"{flag('levels')} must be a whole number, 1 or more, not {levels}.")
    if levels > deepest:
        remedies = [f"{flag('levels')} {deepest} or fewer"] if deepest else []
        remedies += [] if bank.name == "haar" or wrap else ["a shorter filter, such as haar"]
        reach = f"reaches level {deepest}, not {levels}" if deepest else "is too long"
        raise InputError(
            f"With {n_times} times, the {bank.name} filter {reach}. Use {' or '.join(remedies)}."
        )
    return int(levels)
