"""The linear model and contrasts for a comparison of groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.design import (
    Design,
    level_names,
    require_identifiable,
)
from exprlab._data.expression import Expression
from exprlab._data.spots import Spots
from exprlab._prepare.question import Question, group_levels
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.projection import orthonormal
from exprlab.differential.contrasts import parse_contrast
from exprlab.differential.options import DiffOptions

MAX_GROUPS = MAX_CONTRASTS = 200
"""Each adds a row per gene to the result. More suggest that a column of names was given."""
CHANNELS = ("cy3", "cy5")


@dataclass(frozen=True)
class Model:
    """A linear model of the samples, and the questions put to it.

    ``matrix`` is samples × terms and ``contrasts`` is comparisons × terms. ``labels`` has each
    sample's group or, for two colours, its pair of samples. ``subjects`` numbers the units of
    replication, if any was sampled more than once.
    """

    matrix: Floats
    contrasts: Floats
    comparisons: tuple[str, ...]
    baseline: str
    labels: pd.Series
    subjects: Ints | None
    steps: tuple[str, ...]


def require_groups(data: Expression | Spots, group: str | None) -> None:
    """Refuse, before any work, samples that name neither groups nor the two sides of a ratio."""
    if isinstance(data, Spots) and group is None and not data.two_colour:
        raise InputError(
            f"These arrays have one colour. Give {flag('group')}, a column of the targets file."
        )
    sheet = data.targets if isinstance(data, Spots) else data.samples
    if group is None and not _has_channels(sheet):
        known = preview(sheet.columns, 12)
        raise InputError(
            f"Say which samples to compare: give {flag('group')}, a column of the sample sheet"
            + (f" ({known})." if known else f" that {flag('samples')} names.")
            + " Two-colour arrays need the columns Cy3 and Cy5 instead."
        )


def build_model(data: Expression, design: Design, options: DiffOptions) -> Model:
    """Model a column of groups or, without one, the ``cy3`` and ``cy5`` samples of each array."""
    group, nuisance = design.group, design.terms()
    if group is None:
        green, red = _channels(data)
        question = Question(baseline=options.baseline, max_groups=MAX_GROUPS)
        levels = list(group_levels(pd.concat([green, red]), "sample", question))
        effects = _indicators(red, levels) - _indicators(green, levels)
        matrix = _ratio_matrix(effects, levels, nuisance, options.dye_effect)
        labels = red + " / " + green
    else:
        if _has_channels(data.samples):
            _require_one_orientation(data, group)
        levels, labels = list(design.levels), level_names(data.samples[group])
        terms = {group: _indicators(labels, levels), **nuisance}
        matrix = np.hstack([*terms.values(), np.ones((len(labels), 1))])
    comparisons, weights = _comparisons(levels, options.contrasts)
    contrasts = np.pad(weights[:, 1:], ((0, 0), (0, matrix.shape[1] - len(levels) + 1)))
    # Terms may overlap, as patients do with their arms, so long as the questions have answers.
    row_space = orthonormal(matrix.T)
    if group and not np.allclose(contrasts @ row_space @ row_space.T, contrasts, atol=1e-7):
        _refuse_confounded(terms, design)
    if len(matrix) <= row_space.shape[1]:
        raise InputError(
            f"The {len(matrix)} samples leave no replicates to estimate noise from, since the "
            f"model of {preview([group or 'sample', *nuisance])} has as many terms. "
            "Add replicates, or use fewer groups or covariates."
        )
    sizes = preview((f"{label} ({n})" for label, n in sorted(labels.value_counts().items())), 12)
    steps = [f"Groups of '{group}': {sizes}." if group else f"Arrays, as Cy5 / Cy3: {sizes}."]
    if not options.contrasts:
        chosen = "" if options.baseline is not None else f" ({flag('baseline')} changes it)"
        steps.append(f"Fold changes are relative to '{levels[0]}'{chosen}.")
    if options.dye_effect:
        steps.append("A dye effect was fitted for each gene.")
    subjects = _subjects(design, len(levels))
    return Model(matrix, contrasts, comparisons, levels[0], labels, subjects, tuple(steps))


def _refuse_confounded(terms: dict[str, Floats], design: Design) -> None:
    for name in design.named("block"):
        if design.samples[design.group].groupby(design.codes(name)).nunique().max() == 1:
            raise InputError(
                f"The design is confounded: each '{name}' lies within one '{design.group}', so "
                f"there are no pairs to compare. If they were sampled repeatedly, give "
                f"{flag('subject', name)} in place of {flag('pair')}."
            )
    require_identifiable(terms)


def _subjects(design: Design, n_groups: int) -> Ints | None:
    if design.subject is None or (codes := design.units(design.subject)).max() + 1 == len(codes):
        return None
    if codes.max() < n_groups and not design.separates(design.subject):
        raise InputError(
            f"Each group has only one '{design.subject}', so there are no replicates to tell a "
            "difference between the groups from one between those. Add some."
        )
    return codes


def _indicators(labels: pd.Series, levels: list[str]) -> Floats:
    return np.asarray(labels.to_numpy(str)[:, None] == levels[1:], dtype=float)


def _has_channels(sheet: pd.DataFrame) -> bool:
    return set(CHANNELS) <= {str(name).casefold() for name in sheet}


def _require_one_orientation(data: Expression, group: str) -> None:
    """Groups of log-ratios mean what they seem to only if Cy3 always holds the reference."""
    green, red = (set(level_names(data.sample_column(channel))) - {""} for channel in CHANNELS)
    if green & red or len(red) == 1 < len(green) or group.strip().casefold() == "cy3":
        raise InputError(
            f"{flag('group')} would give wrong fold changes, since Cy3 is not the reference on all "
            "these arrays. Leave it out, and name the groups in the Cy3 and Cy5 columns."
        )


def _channels(data: Expression) -> list[pd.Series]:
    sides = [level_names(data.sample_column(channel)) for channel in CHANNELS]
    if (unnamed := (sides[0] == "") | (sides[1] == "")).any():
        lacking = preview(unnamed.index[unnamed])
        raise InputError(f"These arrays lack a Cy3 or Cy5 sample: {lacking}. Name both.")
    return sides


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


def _comparisons(levels: list[str], contrasts: Sequence[str]) -> tuple[tuple[str, ...], Floats]:
    if not contrasts:
        unit = np.eye(len(levels))
        return tuple(f"{level} vs {levels[0]}" for level in levels[1:]), unit[1:] - unit[0]
    texts = tuple(dict.fromkeys(text.strip() for text in contrasts))
    if len(texts) > MAX_CONTRASTS:
        raise InputError(f"At most {MAX_CONTRASTS} contrasts can be tested, not {len(texts):,}.")
    return texts, np.array([parse_contrast(text, levels) for text in texts])
