"""From the fitted differences to each gene's class, and to the conditions that share its rhythm.

Two waves are the ``same`` if a one-sided test puts their distance under two thirds of their
average's amplitude.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import peak_time
from exprlab._stats.options import Correction
from exprlab.rhythm.contrasts import Pair
from exprlab.rhythm.differences import Differences, wave_tail
from exprlab.rhythm.result import Q_LIMIT

CHANGES = ("gain", "loss", "altered", "same", "undecided", "arrhythmic")

_DOUBTFUL = 0.2
"""A convention: a gene whose wave has a q-value below this is not said to have none."""
_EVEN_SHARE, _SUGGESTIVE = 0.25, 0.1
"""Conventions. This share of the error rate is spread over all genes, since opposite waves cancel
in their average. The rest goes to genes whose average wave has a p-value below about this."""
_MAX_BESIDE = 8
"""With more conditions, repeating the figures of all in every comparison makes the table huge."""


def comparison_tables(
    found: Differences, names: list[str], period: float, fdr: Correction
) -> tuple[pd.DataFrame | None, list[pd.DataFrame]]:
    """Return the table over three or more conditions, and one for each comparison."""
    figures: dict[str, Floats] = {}
    for k, (name, wave) in enumerate(zip(names, found.waves, strict=True)):
        figures |= {
            f"{name}:mean": found.means[k],
            f"{name}:amplitude": wave.amplitude,
            f"{name}:peak_time": peak_time(wave.sine, wave.cosine, period),
            f"{name}:rhythm_p": found.own_p_values[k],
        }
    own_q = np.array([adjust(p_values, fdr) for p_values in found.own_p_values])
    parts, rhythmic = [], own_q < Q_LIMIT
    with_baseline = np.zeros_like(rhythmic)
    for k in range(1, len(names)):
        pair, p_value = found.pair(0, k), found.change_p_values[k - 1]
        own = np.array([found.own_p_values[0], found.own_p_values[k]])
        # A heavy weight could otherwise put q below p.
        q_value = np.maximum(adjust(p_value, fdr, weights=_weights(pair)), p_value)
        change, shown = _classes(pair, q_value, own, own_q[[0, k]].min(axis=0))
        rhythmic[[0, k]] |= shown
        with_baseline[k] = change == CHANGES.index("same")
        columns = {
            "p_value": p_value,
            "q_value": q_value,
            "change": pd.array(CHANGES, dtype="str").take(change),
            **({"condition": names[k]} if len(names) > 2 else {}),
        }
        differences = {
            "mean_difference": found.mean_changes[k - 1],
            "amplitude_difference": pair.amplitude(),
            "peak_time_difference": pair.peak_time(period, own.max(axis=0)),
        }
        columns |= {name: each.value for name, each in differences.items()}
        for name, each in differences.items():
            columns |= {f"{name}_lower": each.lower, f"{name}_upper": each.upper}
            columns[f"{name}_p"] = each.p_value
        columns["mean_difference_q"] = adjust(found.mean_changes[k - 1].p_value, fdr)
        parts.append(pd.DataFrame(columns | (figures if len(names) <= _MAX_BESIDE else {})))
        if np.isnan(p_value).any():
            parts[-1].loc[np.isnan(p_value)] = np.nan
    if len(parts) == 1:
        return None, parts
    overall = {
        "p_value": found.p_value,
        "q_value": adjust(found.p_value, fdr),
        "rhythmic_in": _named(np.where(rhythmic, 0, -1), names, least=1),
        "shared_by": _named(_sharing(found, with_baseline, rhythmic, fdr), names, least=2),
    }
    return pd.DataFrame(overall | figures), parts


def _weights(pair: Pair) -> Floats:
    """Favour the genes that have a rhythm, since only those can change it.

    The average wave is judged by noise that includes the difference. Where there is no difference,
    that makes the weights independent of the p-values.
    """
    df = pair.noise.df
    variance = (df * pair.noise.variance + 2 * pair.change.mean_square) / (df + 2)
    of_average = wave_tail(pair.common.mean_square / variance, df + 2)
    promise = np.nan_to_num((1 - of_average) ** (1 / _SUGGESTIVE))
    weights: Floats = _EVEN_SHARE + (1 - _EVEN_SHARE) * promise / max(promise.mean(), 1e-300)
    return weights


def _classes(pair: Pair, q_value: Floats, own: Floats, least_q: Floats) -> tuple[Ints, Bools]:
    """Return places in `CHANGES`, and 2 × genes of the waves that the classes show.

    The direct test decides whether a rhythm differs, and each condition's ``own`` only how.
    """
    differs = q_value < Q_LIMIT
    # Corrected among the genes that differ, or one lost rhythm in twenty would seem to remain.
    before, after = (adjust(np.where(differs, p_values, np.nan)) < Q_LIMIT for p_values in own)
    stronger = pair.second.amplitude > pair.first.amplitude
    same = ~differs & pair.equivalent()
    of_average = adjust(wave_tail(pair.common.mean_square / pair.noise.variance, pair.noise.df))
    doubtful = (np.fmin(np.fmin(least_q, of_average), q_value) < _DOUBTFUL) | ~pair.small()
    rules = [~before & after & stronger, before & ~after & ~stronger, differs, same, doubtful]
    return np.select(rules, range(len(rules)), len(rules)), np.array([before, after]) | same


def _sharing(found: Differences, with_baseline: Bools, rhythmic: Bools, fdr: Correction) -> Ints:
    """Return conditions × genes of the first condition that has the same rhythm, or -1.

    A condition joins the first earlier one that leads a group, and from which it is ``same``.
    """
    leaders = np.where(with_baseline, 0, np.where(rhythmic, np.arange(len(rhythmic))[:, None], -1))
    for second in range(2, len(leaders)):
        for first in range(1, second):
            free = (leaders[first] == first) & (leaders[second] == second)
            if free.any():
                pair = found.pair(first, second)
                p_values = wave_tail(pair.change.mean_square / pair.noise.variance, pair.noise.df)
                same = pair.equivalent() & (adjust(p_values, fdr) >= Q_LIMIT)
                leaders[second, free & same] = first
    return leaders


def _named(groups: Ints, names: list[str], *, least: int) -> NDArray[np.object_]:
    """Spell conditions × genes of group numbers as ``a,b;c,d``, without the smaller groups."""
    texts = np.full(groups.shape[1], None)
    for gene in np.flatnonzero((groups >= 0).sum(axis=0) >= least):
        members = defaultdict(list)
        for name, group in zip(names, groups[:, gene].tolist(), strict=True):
            if group >= 0:
                members[group].append(name)
        listed = (",".join(each) for each in members.values() if len(each) >= least)
        texts[gene] = ";".join(listed) or None
    return texts
