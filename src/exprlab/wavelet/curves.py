"""Arrange samples as replicate curves in groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.design import split_groups
from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, analysis_name, preview
from exprlab.wavelet.series import Series

_CURVE_FACTS = ("series", "subject", "replicate")


@dataclass(frozen=True, eq=False)
class Curves:
    """Genes × curves × times, NaN where nothing was measured.

    ``labels`` gives each curve's place in ``groups``, whose first is the baseline. ``step`` says
    how samples were joined into curves.
    """

    values: Floats
    labels: Ints
    groups: list[str]
    step: str


def replicate_curves(
    series: Series, *, group: str, baseline: str | None, subject: str | None
) -> Curves:
    """Join each group's samples into curves."""
    data = series.data
    groups, labels = split_groups(data, group, baseline=baseline)
    for label, name in enumerate(groups):
        n_times = len(np.unique(series.positions[labels == label]))
        if n_times < 2 * len(series.times) / 3:
            raise InputError(
                f"Curves can be compared only at times that they share, but {group} '{name}' has "
                f"samples at {n_times} of the {len(series.times)} times."
            )
    cells = pd.DataFrame({"label": labels, "position": series.positions})
    if cells.duplicated().sum() < len(series.times) / 2:
        raise InputError(
            f"Comparing curves needs replicates, to measure the noise, but each {group} has only "
            f"one sample at most times. {analysis_name('rhythm --compare', 'rhythm.compare')} "
            "needs none."
        )
    members, step = _members(data, cells, subject)
    keys, curve = np.unique(np.column_stack([labels, members]), axis=0, return_inverse=True)
    values = np.full((len(data.values), len(keys), len(series.times)), np.nan)
    values[:, curve, series.positions] = data.matrix
    return Curves(values, keys[:, 0], groups, step)


def _members(data: Expression, cells: pd.DataFrame, subject: str | None) -> tuple[Ints, str]:
    """Number the curve that each sample belongs to, within its group."""
    known = [str(name) for name in data.samples if str(name).casefold() in _CURVE_FACTS]
    by_name = cells.groupby(["label", "position"]).cumcount().to_numpy()
    for name in known if subject is None else [subject]:
        fact = data.sample_column(name)
        members = pd.factorize(fact.astype(str), sort=True)[0]
        unclear = cells.assign(member=members).duplicated().to_numpy() | fact.isna().to_numpy()
        # Animals that were sampled once each are replicates, but not curves.
        followed = len(fact) >= 0.5 * cells["position"].nunique() * fact.nunique()
        if followed and not unclear.any():
            return members, f"Samples with the same '{name}' were taken as one curve."
        if subject is not None and unclear.any():
            raise InputError(
                f"Each '{name}' needs one sample per time and group, but these samples repeat one "
                f"or have none: {preview(fact.index[unclear])}."
            )
    return by_name, "Replicates were joined into curves in the order of their names."
