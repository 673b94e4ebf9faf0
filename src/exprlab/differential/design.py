"""The linear model and contrasts for a comparison of groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.design import (
    covariate_columns,
    describe_covariates,
    level_name,
    order_levels,
    require_identifiable,
)
from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.differential.contrasts import parse_contrast

MAX_GROUPS = 200
MAX_CONTRASTS = 200
CHANNELS = ("cy3", "cy5")


@dataclass(frozen=True)
class Design:
    """A model of the samples, and the questions put to it.

    ``matrix`` is samples × terms and ``contrasts`` is comparisons × terms. ``labels`` has each
    sample's group or, for two colours, its pair of samples.
    """

    matrix: Floats
    contrasts: Floats
    comparisons: tuple[str, ...]
    labels: pd.Series
    steps: tuple[str, ...]
    parameters: Mapping[str, Any]

    @property
    def smallest_group(self) -> int:
        return int(self.labels.value_counts().min())


def grouped_samples(data: Expression, group: str | None) -> Expression:
    """Leave out the samples that have no values or belong to no group, and say so."""
    empty = np.isnan(data.matrix).all(axis=0)
    if empty.any() and not empty.all():
        left_out = preview(data.values.columns[empty])
        warning = f"These samples have no values and were left out: {left_out}."
        data = data.take_samples(np.flatnonzero(~empty)).noted(warnings=[warning])
    if group is None:
        return data
    known = (_text(data.fact(group)) != "").to_numpy()
    if known.all():
        return data
    if not known.any():
        raise InputError(f"The column '{group}' is empty. Give each sample a group.")
    left_out = preview(data.values.columns[~known])
    warning = f"These samples have no '{group}' and were left out: {left_out}."
    return data.take_samples(known).noted(warnings=[warning])


def build_design(
    data: Expression,
    *,
    group: str | None,
    baseline: str | float | None,
    covariates: Sequence[str] | str,
    pair: str | None,
    contrasts: Sequence[str] | str,
    dye_effect: bool,
) -> Design:
    """Model a column of groups or, without one, the ``cy3`` and ``cy5`` samples of each array."""
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    contrasts = [contrasts] if isinstance(contrasts, str) else list(contrasts)
    if contrasts and baseline is not None:
        raise InputError("A --contrast says what is compared with what. Leave --baseline out.")
    if group and _has_channels(data):
        _require_one_orientation(data, group)
    sides = [_text(data.fact(group))] if group else _channels(data)
    name = group or "sample"
    levels = _levels(pd.concat(sides), name, baseline)
    indicators = [(side.to_numpy(str)[:, None] == levels[1:]).astype(float) for side in sides]
    nuisance = _nuisance_terms(data, name, covariates, pair)
    if group is None:
        matrix = _ratio_matrix(indicators[1] - indicators[0], levels, nuisance, dye_effect)
        labels = sides[1] + " / " + sides[0]
    elif dye_effect:
        raise InputError("--dye-effect needs two-colour arrays, compared without --group.")
    else:
        matrix = np.roll(require_identifiable({name: indicators[0], **nuisance}), -1, axis=1)
        labels = sides[0]
    if len(matrix) <= matrix.shape[1]:
        raise InputError(
            f"The {len(matrix)} samples leave no replicates to estimate noise from, since the "
            f"model of {preview([name, *nuisance])} has as many terms. "
            "Add replicates, or use fewer groups or covariates."
        )
    comparisons, weights = _comparisons(levels, contrasts)
    sizes = preview((f"{label} ({n})" for label, n in sorted(labels.value_counts().items())), 12)
    steps = [f"Groups of '{group}': {sizes}." if group else f"Arrays, as Cy5 / Cy3: {sizes}."]
    if not contrasts:
        chosen = "" if baseline is not None else " (--baseline changes it)"
        steps.append(f"Fold changes are relative to '{levels[0]}'{chosen}.")
    steps += describe_covariates(data, covariates)
    steps += [f"Samples were paired by '{pair}'."] * (pair is not None)
    steps += ["A dye effect was fitted for each gene."] * dye_effect
    return Design(
        matrix,
        np.pad(weights[:, 1:], ((0, 0), (0, matrix.shape[1] - len(levels) + 1))),
        comparisons,
        labels,
        tuple(steps),
        {"group": group, "baseline": levels[0], "covariates": covariates, "pair": pair}
        | {"contrasts": contrasts, "dye_effect": dye_effect},
    )


def _text(fact: pd.Series) -> pd.Series:
    return fact.astype(object).map(level_name).astype(str)


def _has_channels(data: Expression) -> bool:
    return set(CHANNELS) <= {str(name).casefold() for name in data.samples}


def _require_one_orientation(data: Expression, group: str) -> None:
    """Groups of log-ratios mean what they seem to only if Cy3 always holds the reference."""
    green, red = (set(_text(data.fact(channel))) - {""} for channel in CHANNELS)
    if green & red or len(red) == 1 < len(green) or group.strip().casefold() == "cy3":
        raise InputError(
            "--group would give wrong fold changes, since Cy3 is not the reference on all these "
            "arrays. Leave it out, and name the groups in the Cy3 and Cy5 columns."
        )


def _channels(data: Expression) -> list[pd.Series]:
    if not _has_channels(data):
        known = preview(data.samples.columns, 12)
        raise InputError(
            "Say which samples to compare: give --group, a column of the sample sheet"
            + (f" ({known})." if known else " that --samples names.")
            + " Two-colour arrays need the columns Cy3 and Cy5 instead."
        )
    sides = [_text(data.fact(channel)) for channel in CHANNELS]
    if (unnamed := (sides[0] == "") | (sides[1] == "")).any():
        lacking = preview(unnamed.index[unnamed])
        raise InputError(f"These arrays lack a Cy3 or Cy5 sample: {lacking}. Name both.")
    return sides


def _levels(labels: pd.Series, name: str, baseline: str | float | None) -> list[str]:
    """List the groups in natural order, with the baseline first."""
    levels = sorted(labels.unique())
    if not 2 <= len(levels) <= MAX_GROUPS:
        raise InputError(
            f"A comparison needs 2 to {MAX_GROUPS} groups, but '{name}' has {len(levels):,}: "
            f"{preview(levels)}. Choose another column."
        )
    return order_levels(levels, name, baseline)


def _nuisance_terms(
    data: Expression, name: str, covariates: list[str], pair: str | None
) -> dict[str, Floats]:
    named = [name, *covariates, *([pair] if pair else [])]
    folded = pd.Index(named).str.strip().str.casefold()
    if folded.has_duplicates:
        raise InputError(
            f"The design is confounded: '{named[folded.duplicated().argmax()]}' is given twice "
            "among the group, the covariates and the pairs. Give it once."
        )
    terms = covariate_columns(data, covariates)
    if pair:
        pairs = _text(data.fact(pair))
        if (pairs == "").any():
            lacking = preview(pairs.index[pairs == ""])
            raise InputError(f"These samples have no '{pair}' to be paired by: {lacking}.")
        terms[pair] = pd.get_dummies(pairs, drop_first=True).to_numpy(float)
    return terms


def _ratio_matrix(
    effects: Floats, levels: list[str], nuisance: dict[str, Floats], dye_effect: bool
) -> Floats:
    """Log-ratios have no intercept but the dye effect, so covariates are centred."""
    linked = np.isclose(np.diag(np.linalg.pinv(effects) @ effects), 1)
    if not linked.all():
        raise InputError(
            f"No chain of arrays links {preview(np.array(levels[1:])[~linked])} to "
            f"'{levels[0]}', so they cannot be compared. Check the Cy3 and Cy5 columns."
        )
    terms = {"sample": effects} | {name: x - x.mean(axis=0) for name, x in nuisance.items()}
    if dye_effect:
        terms["dye"] = np.ones((len(effects), 1))
    # Mirrored rows make the intercept that the check adds orthogonal to every term.
    require_identifiable({name: np.vstack([x, -x]) for name, x in terms.items()})
    return np.hstack(list(terms.values()))


def _comparisons(levels: list[str], contrasts: list[str]) -> tuple[tuple[str, ...], Floats]:
    if not contrasts:
        unit = np.eye(len(levels))
        return tuple(f"{level} vs {levels[0]}" for level in levels[1:]), unit[1:] - unit[0]
    texts = tuple(dict.fromkeys(text.strip() for text in contrasts))
    if len(texts) > MAX_CONTRASTS:
        raise InputError(f"At most {MAX_CONTRASTS} contrasts can be tested, not {len(texts):,}.")
    return texts, np.array([parse_contrast(text, levels) for text in texts])
