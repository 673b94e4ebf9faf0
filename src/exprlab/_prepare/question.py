"""The columns of the sample sheet that the user named: check them, and find their groups."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from exprlab._data.design import level_names, order_levels
from exprlab._data.expression import Expression
from exprlab._data.facts import LeftOut
from exprlab._data.numbers import parse_number
from exprlab._data.provenance import Role
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, flag, preview

_MAX_NUMBERED_GROUPS = 12
"""Doses and stages have fewer levels than this, and ages more."""
_STRAY_MARKS = re.compile(r"""^[\s_,;:'"]+|[\s_.,;:'"]+$|(?<=[a-z])[\s_.-]+(?=[a-z]{2})""")


@dataclass(frozen=True, kw_only=True)
class Question:
    """The columns that the user named for an analysis.

    Attributes
    ----------
    group, baseline
        The tested column, and its reference level.
    crossed
        Further tested columns. The groups are then the combinations of all their levels.
    slopes
        Which tested columns of numbers are quantities: none, those without replicates, or all.
    covariates, pair, subject
        Columns to fit, the blocks within which samples are compared, and the unit of replication.
    response
        A measurement that is studied in place of groups.
    max_groups
        More levels than this mean that the wrong column was named.
    signed
        Whether the results are changes from the baseline, whose sign depends on its choice.
    """

    group: str | None = None
    baseline: str | float | None = None
    crossed: Sequence[str] = ()
    slopes: Literal["none", "unreplicated", "all"] = "none"
    covariates: Sequence[str] = ()
    pair: str | None = None
    subject: str | None = None
    response: str | None = None
    max_groups: int = 50
    signed: bool = True

    def roles(self, data: Expression) -> dict[str, Role]:
        """Return the role of each named column, under the sheet's own spelling."""
        stated = next((name for name, role in data.roles.items() if role == "subject"), None)
        subject = str(data.sample_column(self.subject).name) if self.subject else stated
        named: list[tuple[str | None, Role]] = [(self.group, "tested"), (self.pair, "block")]
        named += [(name, "tested") for name in self.crossed]
        named += [(name, "covariate") for name in self.covariates]
        roles: dict[str, Role] = {}
        for name, role in ((str(data.sample_column(n).name), role) for n, role in named if n):
            if name in roles or (name, role) == (subject, "tested"):
                raise InputError(
                    f"The design is confounded: '{name}' is given twice among the group, the "
                    "covariates, the pairs and the subjects. Give it once."
                )
            if data.roles.get(name) == "unused":
                raise InputError(
                    f"'{name}' is part of the model, so {flag('ignore')} cannot have it."
                )
            roles[name] = role
        if subject is not None and roles.get(subject) != "block":
            roles[subject] = "subject"
        return roles

    def is_slope(self, column: pd.Series) -> bool:
        """Tell whether a tested column is a quantity. Two values are always two groups."""
        n_levels = column.nunique()
        if self.slopes == "none" or n_levels < 3 or not pd.api.types.is_numeric_dtype(column):
            return False
        if np.isinf(column).any():
            raise InputError(f"The column '{column.name}' has an infinite value. Give a number.")
        return self.slopes == "all" or n_levels > min(len(column) / 2, _MAX_NUMBERED_GROUPS)


def labelled_samples(data: Expression, question: Question) -> Expression:
    """Leave out the samples that lack a value in a column of the model, and say so."""
    for name, role in question.roles(data).items():
        names = level_names(data.samples[name])
        known = (names != "").to_numpy()
        if not known.any():
            raise InputError(f"The column '{name}' is empty. Give each sample a value.")
        if not pd.api.types.is_numeric_dtype(data.samples[name]):
            _require_one_spelling(names[known], name)
        numbers = role == "covariate" or (role == "tested" and question.slopes == "all")
        if numbers and not isinstance(data.samples[name].dtype, pd.CategoricalDtype):
            _require_numbers_or_labels(names[known], name)
        if not known.all():
            left_out = preview(data.values.columns[~known])
            warning = (
                f"{(~known).sum():,} of {len(known):,} samples have no '{name}' and were left "
                f"out: {left_out}."
            )
            data = data.recorded(LeftOut(tuple(data.values.columns[~known]), name))
            data = data.take_samples(known).noted(warnings=[warning])
    return data


def group_levels(names: pd.Series, column: str, question: Question) -> tuple[str, ...]:
    """List the groups in natural order, with the baseline first."""
    levels = sorted(names.unique())
    if not 2 <= len(levels) <= question.max_groups:
        raise InputError(
            f"A comparison needs 2 to {question.max_groups} groups, but '{column}' has "
            f"{len(levels):,}: {preview(levels)}. Name the column that tells the conditions apart."
        )
    _require_one_spelling(names, column)
    return tuple(order_levels(levels, column, question.baseline))


def tested_groups(columns: pd.DataFrame, question: Question) -> tuple[tuple[str, ...], Ints]:
    """Name the combinations of some columns' levels, the baseline first, and number the samples."""
    levels, labels = [""], np.zeros(len(columns), dtype=np.int64)
    for place, (column, values) in enumerate(columns.items()):
        names = level_names(values)
        asked = replace(question, baseline=None) if place else question
        own = group_levels(names, str(column), asked)
        codes = labels * len(own) + pd.Index(own).get_indexer(pd.Index(names))
        found, labels = np.unique(codes, return_inverse=True)
        levels = [
            f"{levels[n // len(own)]}{'_' if place else ''}{own[n % len(own)]}" for n in found
        ]
    return tuple(levels), labels


def _require_one_spelling(names: pd.Series, column: str) -> None:
    """Refuse labels that a slip of the hand would turn into levels of their own."""
    spellings: dict[str, str] = {}
    for level in names.value_counts().index:
        usual = spellings.setdefault(_STRAY_MARKS.sub("", level.casefold()) or level, level)
        if usual != level:
            how = "letter case" if usual.casefold() == level.casefold() else "punctuation"
            raise InputError(
                f"In the column '{column}', {names.index[names == level][0]} has '{level}' where "
                f"others have '{usual}': they differ only in {how}. Spell them alike if they are "
                "one level, or rename them if they are not."
            )


def _require_numbers_or_labels(names: pd.Series, column: str) -> None:
    """Refuse a quantity that one cell, such as ``>69``, would turn into dozens of levels."""
    levels = names.unique()
    words = [level for level in levels if parse_number(level.replace(",", ".")) is None]
    if 0 < 3 * len(words) < len(levels):
        raise InputError(
            f"The column '{column}' holds numbers, but {names.index[names == words[0]][0]} has "
            f"'{words[0]}'. Give a number or NA there; or, if these are labels, say so with "
            f"{flag('factors', [column])}."
        )
