"""Spot quality: which spots to trust, and what to do with replicate spots."""

import numpy as np
import pandas as pd

from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab.normalize.options import SpotOptions

_SATURATED_SHARE = 0.5
"""With half of its pixels saturated, a spot's median is at the scanner's limit too."""
_BLANK_NAMES = ["", "-", "na", "blank", "empty", "unknown"]


def failed_spots(spots: Spots, options: SpotOptions) -> dict[str, Bools]:
    """Return, for each filter that is on, its description and the spots × arrays that fail."""
    failed = {f"were flagged below {options.min_flag}": spots.flags < options.min_flag}
    if options.saturation is not None:
        # A spot whose pixels are mostly saturated can still have a mean below the ceiling.
        signs = [share >= _SATURATED_SHARE for share in spots.saturation.values()]
        for measure in (spots.foreground, spots.foreground_median):
            signs += [channel >= options.saturation for channel in measure.values()]
        failed["were saturated"] = np.logical_or.reduce(signs)
    if options.min_snr is not None:
        if set(spots.background_sd) != set(spots.foreground):
            raise InputError(
                f"{flag('min_snr')} needs the background's SD, which these files lack."
            )
        # A gene that is on in one sample and off in the other is a finding, not a bad spot.
        faint = [
            foreground - spots.background[colour] < options.min_snr * spots.background_sd[colour]
            for colour, foreground in spots.intensities.items()
        ]
        failed[f"had a signal under {options.min_snr:g} times the noise"] = np.all(faint, axis=0)
    return failed


def replicate_groups(spots: Spots) -> Ints:
    """Number the genes in order of appearance. Controls and nameless spots each stand alone."""
    names = spots.genes.index.astype(str)
    alone = (spots.genes["control_type"] != "").to_numpy() | names.str.lower().isin(_BLANK_NAMES)
    codes = np.where(alone, -1 - np.arange(len(names)), pd.factorize(names)[0])
    return np.asarray(pd.factorize(codes)[0])


def discordant(logs: Floats, weights: Floats, groups: Ints, max_cv: float) -> Bools:
    """Find the replicate spots whose linear values vary too much within an array."""
    replicates = pd.DataFrame(np.where(weights > 0, np.exp2(logs), np.nan)).groupby(groups)
    return np.asarray((replicates.std() / replicates.mean() > max_cv).to_numpy()[groups])


def average(values: Floats, weights: Floats, groups: Ints) -> Floats:
    """Average each gene's good spots or, if it has none, all of them."""
    good = pd.DataFrame(np.where(weights > 0, values, np.nan)).groupby(groups).mean()
    return np.asarray(good.fillna(pd.DataFrame(values).groupby(groups).mean()).to_numpy())
