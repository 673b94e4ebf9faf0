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
from exprlab._stats.averages import level_means
from exprlab._stats.projection import decompose
from exprlab.differential.contrasts import parse_contrast
from exprlab.differential.formula import Coefficient, Formula
from exprlab.differential.options import DiffOptions

MAX_GROUPS = MAX_CONTRASTS = 200
"""Each adds a row per gene to the result. More suggest that a column of names was given."""
CHANNELS = ("cy3", "cy5")


@dataclass(frozen=True)
class Model:
    """A linear model of the samples, and the questions put to it.

    ``matrix`` is samples × terms and ``contrasts`` is comparisons × terms. ``labels`` has each
    sample's group, its quantity or, for two colours, its pair of samples. ``subjects`` numbers the
    units of replication, if any was sampled more than once.
    """

    matrix: Floats
    contrasts: Floats
    comparisons: tuple[str, ...]
    baseline: str | None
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


def build_model(
    data: Expression, design: Design, options: DiffOptions, formula: Formula | None
) -> Model:
    """Model a formula, a tested column or, without one, the two samples on each array."""
    group = design.group
    if group is not None and _has_channels(data.samples):
        _require_one_orientation(data, group)
    if formula is not None:
        model = _formula_model(design, options, formula)
    elif group is not None and not design.columns[group].is_label:
        model = _slope_model(design, group)
    else:
        model = _group_model(data, design, options)
    matrix, (basis, inverse) = model.matrix, decompose(model.matrix)
    # Terms may overlap, as patients do with their arms, so long as the questions have answers.
    asked = model.contrasts / np.abs(model.contrasts).max(axis=1, keepdims=True)
    answered = np.isclose(asked @ inverse @ matrix, asked, atol=1e-7).all(axis=1)
    if group and not answered.all():
        _refuse_confounded(design, np.array(model.comparisons)[~answered].tolist())
    if len(matrix) <= basis.shape[1]:
        fitted = [*(design.named("tested") or ["sample"]), *design.covariates]
        raise InputError(
            f"The {len(matrix)} samples leave no replicates to estimate noise from, since the "
            f"model of {preview(fitted)} has as many terms. "
            "Add replicates, or use fewer groups or covariates."
        )
    return model


def _group_model(data: Expression, design: Design, options: DiffOptions) -> Model:
    group, nuisance = design.group, design.terms()
    if group is None:
        green, red = _channels(data)
        question = Question(baseline=options.baseline, max_groups=MAX_GROUPS)
        levels = list(group_levels(pd.concat([green, red]), "sample", question))
        effects = _indicators(red, levels) - _indicators(green, levels)
        matrix = _ratio_matrix(effects, levels, nuisance, options.dye_effect)
        labels = red + " / " + green
    else:
        levels, labels = list(design.levels), level_names(data.samples[group])
        terms = [_indicators(labels, levels), *nuisance.values(), np.ones((len(labels), 1))]
        matrix = np.hstack(terms)
    comparisons, weights = _comparisons(levels, options.contrasts)
    contrasts = np.pad(weights[:, 1:], ((0, 0), (0, matrix.shape[1] - len(levels) + 1)))
    sizes = _sizes(labels)
    steps = [f"Groups of '{group}': {sizes}." if group else f"Arrays, as Cy5 / Cy3: {sizes}."]
    if not options.contrasts:
        chosen = "" if options.baseline is not None else f" ({flag('baseline')} changes it)"
        steps.append(f"Fold changes are relative to '{levels[0]}'{chosen}.")
    if group and len(levels) > 2 and pd.api.types.is_numeric_dtype(data.samples[group]):
        steps.append(f"Each number is a group; {flag('formula', group)} fits a slope instead.")
    if options.dye_effect:
        steps.append("A dye effect was fitted for each gene.")
    subjects = _subjects(design, len(levels))
    return Model(matrix, contrasts, comparisons, levels[0], labels, subjects, tuple(steps))


def _slope_model(design: Design, name: str) -> Model:
    numbers, terms = design.samples[name].astype(float), design.terms([name, *design.covariates])
    matrix = np.hstack([*terms.values(), np.ones((len(numbers), 1))])
    contrasts = np.eye(1, matrix.shape[1]) / numbers.std(ddof=0)
    step = (
        f"'{name}' was tested as a quantity, so a fold change is that for each unit of it "
        f"({flag('factors', [name])} makes groups of it)."
    )
    return Model(matrix, contrasts, (name,), None, numbers, _subjects(design, 2), (step,))


def _formula_model(design: Design, options: DiffOptions, formula: Formula) -> Model:
    """Test the coefficients of the asked terms, or contrasts between combinations of levels."""
    own, coefficients = formula.matrix(design, options.baseline)
    found = design.terms(name for name in design.covariates if name not in formula.covariates)
    matrix = np.hstack([own, *found.values()])
    factors = [name for name in formula.tested if design.columns[name].is_label]
    if not factors and (options.contrasts or options.baseline is not None):
        raise InputError(
            f"{flag('contrasts')} and {flag('baseline')} name groups, but the formula tests only "
            f"quantities. If they are labels, say so with {flag('factors', formula.tested)}."
        )
    if options.contrasts:
        comparisons, weights = _comparisons(list(design.levels), options.contrasts)
        of_groups = [set(each.term) <= set(factors) for each in coefficients]
        contrasts = weights @ level_means(own * of_groups, design.labels)
    else:
        asked = [k for k, c in enumerate(coefficients) if set(c.term) in map(set, formula.asked)]
        if not 0 < len(asked) <= MAX_CONTRASTS:
            raise InputError(
                f"The formula gives {len(asked):,} comparisons, and 1 to {MAX_CONTRASTS} can be "
                f"tested. Name the column to test with {flag('group')}."
            )
        comparisons = _distinct([coefficients[k] for k in asked])
        contrasts = np.diag([each.unit for each in coefficients])[asked]
    contrasts = np.pad(contrasts, ((0, 0), (0, matrix.shape[1] - own.shape[1])))
    steps = [f"Tested, by the formula: {preview(map(' × '.join, formula.asked), 12)}."]
    if factors:
        labels = pd.Series(np.array(design.levels)[design.labels], design.samples.index)
        steps.append(f"Groups of {preview(map(repr, factors))}: {_sizes(labels)}.")
    else:
        labels = design.samples[formula.tested[0]].astype(float)
    if slopes := [name for name in formula.tested if name not in factors]:
        steps.append(f"Fold changes with {preview(map(repr, slopes))} are those for each unit.")
    subjects = _subjects(design, max(len(design.levels), 2))
    baseline = design.levels[0] if factors else None
    return Model(matrix, contrasts, comparisons, baseline, labels, subjects, tuple(steps))


def _distinct(coefficients: list[Coefficient]) -> tuple[str, ...]:
    """Name the columns too, if levels such as yes and no do not tell comparisons apart."""
    names = tuple(each.name for each in coefficients)
    if len(set(names)) == len(names):
        return names
    return tuple(f"{' × '.join(each.term)}: {each.name}" for each in coefficients)


def _sizes(labels: pd.Series) -> str:
    return preview((f"{label} ({n})" for label, n in sorted(labels.value_counts().items())), 12)


def _refuse_confounded(design: Design, comparisons: list[str]) -> None:
    for name in design.named("block"):
        if design.samples[design.group].groupby(design.codes(name)).nunique().max() == 1:
            raise InputError(
                f"The design is confounded: each '{name}' lies within one '{design.group}', so "
                f"there are no pairs to compare. If they were sampled repeatedly, give "
                f"{flag('subject', name)} in place of {flag('pair')}."
            )
    require_identifiable(design.terms([*design.named("tested"), *design.covariates]))
    raise InputError(
        f"The design is confounded: these samples cannot estimate {preview(comparisons)}. An "
        "interaction needs samples of every combination of its levels."
    )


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
